# Codecs, and values that lie in the global heap.

h5reader_add_test(codecs_user SOURCES user_codecs.c LIBRARIES h5reader::h5reader h5reader_optional
                  ENVIRONMENT H5READER_TEST_ALONE=1 LABELS threads)
h5reader_add_test(codecs_heap SOURCES heap_values.c LIBRARIES conformance_oracle h5reader::h5reader
                  ENVIRONMENT H5READER_TEST_ALONE=1 LABELS threads)
h5reader_add_test(codecs_unusual_types SOURCES unusual_types.c ENVIRONMENT H5READER_TEST_ALONE=1)
if(H5READER_HAVE_BLOSC2)
  h5reader_add_test(codecs_blosc2_dictionary SOURCES blosc2_dictionary.c
    LIBRARIES h5reader::h5reader h5reader_optional ENVIRONMENT H5READER_TEST_ALONE=1
    "LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/blosc2_leaks.supp")
endif()
if(H5READER_HAVE_MPI)
  h5reader_add_mpi_test(codecs_heap COMMAND codecs_heap RANKS 3)
  h5reader_add_mpi_test(codecs_user COMMAND codecs_user RANKS 3)
endif()

include(../python/Interpreter.cmake)
if(H5READER_TEST_PYTHON)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/plugin_files")
  h5reader_add_test(codecs_write_plugin_files ENVIRONMENT ${python_environment}
    COMMAND "${H5READER_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/write_plugin_files.py" "${folder}")
  h5reader_add_test(codecs_plugin_files SOURCES plugin_files.c
    LIBRARIES conformance_oracle h5reader_internal
    ENVIRONMENT H5READER_TEST_ALONE=1 HDF5_PLUGIN_PRELOAD=:: "PLUGIN_FILES=${folder}"
                "LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/blosc2_leaks.supp")
  h5reader_add_test(codecs_example ENVIRONMENT ${python_environment}
    COMMAND "${H5READER_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/check_example.py"
            $<TARGET_FILE:sum_differences>)
  set_tests_properties(codecs_write_plugin_files PROPERTIES FIXTURES_SETUP plugin_files)
  set_tests_properties(codecs_plugin_files PROPERTIES FIXTURES_REQUIRED plugin_files)
endif()
