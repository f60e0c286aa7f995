# Views, and what opening and describing cost.

h5reader_add_test(views_local SOURCES local.c ENVIRONMENT H5READER_TEST_ALONE=1)
if(NOT H5READER_HAVE_MPI)
  return()
endif()

h5reader_add_mpi_test(views_local COMMAND views_local RANKS 3)
h5reader_add_mpi_test(views_same_answers SOURCES same_answers.c tree_file.c RANKS 3)
h5reader_add_mpi_test(views_costs SOURCES costs.c tree_file.c LIBRARIES h5reader_internal RANKS 3)
h5reader_add_mpi_test(views_collective_calls SOURCES collective_calls.c LIBRARIES h5reader_internal
                      RANKS 3)
h5reader_add_mpi_test(views_failures SOURCES failures.c tree_file.c LIBRARIES fault_injection RANKS 2
  ENVIRONMENT "LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/faults/hdf5_leaks.supp")
