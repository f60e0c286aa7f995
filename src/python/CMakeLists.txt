# The module is plain Python, so building it needs no interpreter. It finds the library through
# library_path.txt, a path from the module's own folder.
set(H5READER_INSTALL_PYTHONDIR lib/python3/dist-packages CACHE STRING
    "Where the Python module is installed, from the prefix")

file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" h5reader/*.py
     h5reader/py.typed)

# With PYTHONPATH=<build>/python, it also runs where it was built.
set(built "${PROJECT_BINARY_DIR}/python")
list(TRANSFORM files PREPEND "${built}/" OUTPUT_VARIABLE copies)
add_custom_command(OUTPUT ${copies}
  COMMAND "${CMAKE_COMMAND}" -E copy ${files} "${built}/h5reader"
  DEPENDS ${files} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" VERBATIM)
add_custom_target(h5reader_python ALL DEPENDS ${copies})
add_dependencies(h5reader_python h5reader)
file(GENERATE OUTPUT "${built}/h5reader/library_path.txt"
     CONTENT "$<TARGET_SONAME_FILE:h5reader>\n")

cmake_path(ABSOLUTE_PATH H5READER_INSTALL_PYTHONDIR BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}"
           OUTPUT_VARIABLE installed)
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_LIBDIR BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}"
           OUTPUT_VARIABLE library_folder)
file(RELATIVE_PATH to_library "${installed}/h5reader" "${library_folder}")
cmake_path(APPEND to_library "$<TARGET_SONAME_FILE_NAME:h5reader>")
file(GENERATE OUTPUT library_path.txt CONTENT "${to_library}\n")
if(H5READER_INSTALL OR SKBUILD)
  install(FILES ${files} "${CMAKE_CURRENT_BINARY_DIR}/library_path.txt"
          DESTINATION "${H5READER_INSTALL_PYTHONDIR}/h5reader")
endif()

# Under pip, the library and the command go inside the package, as pyproject.toml lays it out.
if(SKBUILD)
  # A wheel cannot hold symbolic links, so the library's file takes the name that programs ask for.
  set_target_properties(h5reader PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
  add_custom_target(h5reader_wheel DEPENDS h5reader)
  install(TARGETS h5reader LIBRARY NAMELINK_SKIP)
  if(TARGET h5reader_cli)
    add_dependencies(h5reader_wheel h5reader_cli)
    install(TARGETS h5reader_cli)
  endif()
  install(FILES _h5reader_command.py DESTINATION "${H5READER_INSTALL_PYTHONDIR}")
  install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" DESTINATION "${SKBUILD_METADATA_DIR}/licenses")
endif()

add_subdirectory(libsonata_mpi)
