if(NOT H5READER_HAVE_JANSSON OR NOT H5READER_HAVE_CSV)
  h5reader_add_test(circuit_missing_libraries SOURCES test_missing_libraries.c
                    LIBRARIES sonata_fixtures h5reader::h5reader)
  return()
endif()

set(libraries sonata_fixtures h5reader::h5reader)
h5reader_add_test(circuit_configs SOURCES test_configs.c LIBRARIES ${libraries})
h5reader_add_test(circuit_type_tables SOURCES test_type_tables.c LIBRARIES ${libraries})
h5reader_add_mpi_test(circuit_node_sets SOURCES test_node_sets.c RANKS 1 3 LIBRARIES ${libraries})

include("${PROJECT_SOURCE_DIR}/tests/python/Interpreter.cmake")
if(python_loads_library)
  set(environment ${python_environment} "H5READER_TEST_DATA=${H5READER_TEST_DATA}")
  if(TARGET h5reader_cli)
    list(APPEND environment "H5READER_COMMAND=$<TARGET_FILE:h5reader_cli>")
  endif()
  set(script "${CMAKE_CURRENT_SOURCE_DIR}/test_circuits.py")
  h5reader_add_test(circuit_python COMMAND "${H5READER_TEST_PYTHON}" "${script}"
                    ENVIRONMENT ${environment})
  if(python_ranks GREATER 1)
    h5reader_add_mpi_test(circuit_python RANKS 4 ENVIRONMENT ${environment}
                          COMMAND "${H5READER_TEST_PYTHON}" -m mpi4py "${script}")
  endif()
endif()
