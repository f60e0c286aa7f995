# Installation and packages. No installed file names its own prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/h5reader")
install(TARGETS h5reader h5reader_static EXPORT h5reader)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT h5reader NAMESPACE h5reader:: FILE h5readerTargets.cmake
        DESTINATION "${package_folder}")

configure_file(cmake/h5readerConfig.cmake.in h5readerConfig.cmake @ONLY)
write_basic_package_version_file(h5readerConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/h5readerConfig.cmake"
              "${PROJECT_BINARY_DIR}/h5readerConfigVersion.cmake" DESTINATION "${package_folder}")

file(RELATIVE_PATH include_from_library "${CMAKE_INSTALL_FULL_LIBDIR}"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN H5READER_STATIC_DEPENDENCIES " " private_libraries)
configure_file(cmake/h5reader.pc.in h5reader.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/h5reader.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The h5reader contributors")
  set(CPACK_PACKAGE_DESCRIPTION "The library and its headers, the command and the Python module.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS python3-numpy)
  include(CPack)
endif()
