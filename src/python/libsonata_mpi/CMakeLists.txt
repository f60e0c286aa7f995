# Installing this module changes how every program in that environment reads through libsonata. So
# it is built apart, in <build>/libsonata, and installed only on request.
option(H5READER_INSTALL_LIBSONATA_MPI "Install the Python module libsonata_mpi" OFF)

include(Libsonata.cmake)
if(libsonata_libraries)
  find_package(Python QUIET COMPONENTS Interpreter Development.Module)
endif()
if(libsonata_libraries AND Python_FOUND)
  find_package(pybind11 QUIET CONFIG)
endif()
if(NOT pybind11_FOUND)
  set(needs "libsonata_mpi, which needs libsonata, HighFive, pybind11 and Python's headers")
  if(H5READER_INSTALL_LIBSONATA_MPI)
    message(FATAL_ERROR "Cannot build ${needs}; name their prefixes in CMAKE_PREFIX_PATH")
  endif()
  message(STATUS "h5reader: no ${needs}")
  return()
endif()

set(built "${PROJECT_BINARY_DIR}/libsonata/libsonata_mpi")
configure_file(__init__.py "${built}/__init__.py" COPYONLY)
pybind11_add_module(libsonata_mpi NO_EXTRAS adapter.cpp)
target_link_libraries(libsonata_mpi PRIVATE ${libsonata_libraries})
add_dependencies(libsonata_mpi h5reader_python)
# It needs no path to libh5reader, which the h5reader module has loaded by then.
set_target_properties(libsonata_mpi PROPERTIES
  OUTPUT_NAME _adapter LIBRARY_OUTPUT_DIRECTORY "${built}" INSTALL_RPATH_USE_LINK_PATH ON)

if(H5READER_INSTALL_LIBSONATA_MPI)
  set(installed "${H5READER_INSTALL_PYTHONDIR}/libsonata_mpi")
  install(TARGETS libsonata_mpi DESTINATION "${installed}")
  install(FILES __init__.py DESTINATION "${installed}")
  if(SKBUILD)
    add_dependencies(h5reader_wheel libsonata_mpi)
  endif()
endif()
