# Two-phase reading with every rank played by one process, which needs no MPI.
h5reader_add_test(exchange_delivery SOURCES delivery.c LIBRARIES h5reader_internal)
h5reader_add_test(exchange_large_jobs SOURCES large_jobs.c)
