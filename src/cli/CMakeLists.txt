find_path(JANSSON_INCLUDE_DIR jansson.h)
find_library(JANSSON_LIBRARY jansson)
if(NOT JANSSON_INCLUDE_DIR OR NOT JANSSON_LIBRARY)
  message(STATUS "h5reader: no h5reader command, which needs Jansson (libjansson-dev on Debian)")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(h5reader_cli ${sources})
target_include_directories(h5reader_cli SYSTEM PRIVATE "${JANSSON_INCLUDE_DIR}")
target_include_directories(h5reader_cli PRIVATE ..)
# The shared library hides its buffers, sort and number conversion. The linker takes those from the
# archive, and all that is public from the shared library, which stands first.
add_dependencies(h5reader_cli h5reader_internal)
set_property(TARGET h5reader_cli PROPERTY LINK_DEPENDS $<TARGET_FILE:h5reader_internal>)
target_link_libraries(h5reader_cli PRIVATE h5reader::h5reader $<TARGET_FILE:h5reader_internal>
                      h5reader_mpi "${JANSSON_LIBRARY}" Threads::Threads m)

file(RELATIVE_PATH to_library "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(h5reader_cli PROPERTIES
  OUTPUT_NAME h5reader RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
  INSTALL_RPATH "$ORIGIN/${to_library}" INSTALL_RPATH_USE_LINK_PATH ON)
if(H5READER_INSTALL)
  install(TARGETS h5reader_cli)
endif()
