# Values placed with a stride on each axis, against a plain model with guard bytes.
h5reader_add_test(placement SOURCES placement.c LIBRARIES h5reader_internal
                  ENVIRONMENT H5READER_TEST_ALONE=1)
if(H5READER_HAVE_MPI)
  h5reader_add_mpi_test(placement COMMAND placement RANKS 3)
endif()
