set(module "${PROJECT_SOURCE_DIR}/src/python/libsonata_mpi")

# These need no libsonata.
if(H5READER_HAVE_MPI)
  h5reader_add_mpi_test(libsonata_meeting SOURCES meeting.c "${module}/meeting.c" RANKS 2 11
                        LIBRARIES h5reader::h5reader m)
  target_include_directories(libsonata_meeting PRIVATE "${module}")
endif()
h5reader_add_test(libsonata_missing_parts
  COMMAND sh "${CMAKE_CURRENT_SOURCE_DIR}/missing_parts.sh" "${CMAKE_COMMAND}" "${module}")
include(../python/Interpreter.cmake)
if(python_loads_library)
  h5reader_add_test(libsonata_import ENVIRONMENT ${python_environment}
    COMMAND "${H5READER_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/test_import.py"
            "${module}/__init__.py")
endif()

include("${module}/Libsonata.cmake")
if(libsonata_missing)
  message(STATUS "h5reader: <h5reader/libsonata.hpp> is not tested: ${libsonata_missing}")
  return()
endif()

h5reader_add_mpi_test(libsonata_adapter SOURCES adapter.cpp LIBRARIES ${libsonata_libraries}
                      RANKS 1 3)
set_target_properties(libsonata_adapter PROPERTIES CXX_STANDARD 14)

# For the figures in docs/libsonata.md. It also times libsonata-mpi, where that is found.
if(H5READER_HAVE_MPI)
  add_executable(libsonata_times EXCLUDE_FROM_ALL times.cpp)
  target_link_libraries(libsonata_times PRIVATE ${libsonata_libraries})
  find_library(LIBSONATA_MPI_LIBRARY sonata_mpi)
  if(LIBSONATA_MPI_LIBRARY)
    target_compile_definitions(libsonata_times PRIVATE HAVE_LIBSONATA_MPI)
    target_link_libraries(libsonata_times PRIVATE "${LIBSONATA_MPI_LIBRARY}")
  endif()
endif()

if(TARGET libsonata_mpi AND python_loads_library AND python_ranks GREATER 1)
  # libsonata's own module may be on the developer's PYTHONPATH.
  list(TRANSFORM python_environment APPEND ":${PROJECT_BINARY_DIR}/libsonata:$ENV{PYTHONPATH}"
       REGEX "^PYTHONPATH=")
  h5reader_add_mpi_test(libsonata_python RANKS ${python_ranks} ENVIRONMENT ${python_environment}
    COMMAND "${H5READER_TEST_PYTHON}" -m mpi4py "${CMAKE_CURRENT_SOURCE_DIR}/test_module.py")
endif()
