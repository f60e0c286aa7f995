include(Interpreter.cmake)
if(TARGET c_restart)
  h5reader_check_restart(example_restart_c restart c_restart)
endif()
if(NOT python_loads_library)
  return()
endif()

set(here "${CMAKE_CURRENT_SOURCE_DIR}")
h5reader_add_test(python_module
  COMMAND "${H5READER_TEST_PYTHON}" -m unittest test_datasets test_sonata test_loading test_groups
          test_conversions test_selections test_file_objects test_outputs test_started_reads
          test_references test_simulations
  ENVIRONMENT ${python_environment} "H5READER_TEST_DATA=${H5READER_TEST_DATA}")
if(python_ranks GREATER 1)
  h5reader_add_mpi_test(python_ranks RANKS ${python_ranks} ENVIRONMENT ${python_environment}
    COMMAND "${H5READER_TEST_PYTHON}" -m mpi4py "${here}/test_ranks.py")
  h5reader_check_restart(example_restart_python restart "${H5READER_TEST_PYTHON}" -m mpi4py
                         "${PROJECT_SOURCE_DIR}/examples/restart/restart.py")
endif()
if(H5READER_INSTALL)
  h5reader_add_test(python_installed ENVIRONMENT ${python_environment}
    COMMAND "${H5READER_TEST_PYTHON}" "${here}/check_installed.py" "${CMAKE_COMMAND}"
            "${PROJECT_BINARY_DIR}")
endif()
# One unoptimised build, which must find the MPI by itself.
if(H5READER_HAVE_MPI)
  h5reader_add_test(python_pip LABELS slow TIMEOUT 600
    COMMAND "${here}/check_pip" "${PROJECT_SOURCE_DIR}/src/python" "${H5READER_TEST_PYTHON}" 1
            --config-settings=cmake.build-type=None)
endif()
