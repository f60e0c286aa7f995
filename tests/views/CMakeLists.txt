# Views, and what opening and describing cost.

h5reader_add_test(views_local SOURCES local.c ENVIRONMENT H5READER_TEST_ALONE=1)
if(H5READER_HAVE_MPI)
  h5reader_add_mpi_test(views_local COMMAND views_local RANKS 3)
endif()
