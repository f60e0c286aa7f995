# Two-phase reading with every rank played by one process, which needs no MPI.
h5reader_add_test(exchange_delivery SOURCES delivery.c LIBRARIES h5reader_internal)
h5reader_add_test(exchange_large_jobs SOURCES large_jobs.c)
h5reader_add_test(exchange_planning SOURCES planning.c LIBRARIES h5reader_internal)
h5reader_add_test(exchange_failures SOURCES failures.c LIBRARIES fault_injection)
target_include_directories(exchange_failures PRIVATE ../faults)

if(H5READER_HAVE_MPI)
  h5reader_add_mpi_test(exchange_agreements SOURCES agreements.c LIBRARIES h5reader_internal RANKS 18)
endif()
