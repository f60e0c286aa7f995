# Each part runs without a communicator, and then as a job.
foreach(part dataspaces handles set_operations)
  h5reader_add_test(interop_${part} SOURCES ${part}.c ENVIRONMENT H5READER_TEST_ALONE=1)
  h5reader_add_mpi_test(interop_${part}_job COMMAND interop_${part} RANKS 3)
endforeach()
h5reader_add_test(interop_types SOURCES types.c)
h5reader_add_test(interop_changes SOURCES changes.c)

find_package(Threads REQUIRED)
h5reader_add_test(interop_threads SOURCES threads.c LABELS threads
                  LIBRARIES h5reader::h5reader Threads::Threads)

h5reader_add_test(interop_failed_allocations SOURCES failed_allocations.c LIBRARIES fault_injection
                  ENVIRONMENT H5READER_TEST_ALONE=1)
target_include_directories(interop_failed_allocations PRIVATE ../faults)
h5reader_add_mpi_test(interop_failed_allocations_job COMMAND interop_failed_allocations RANKS 2)

h5reader_add_test(interop_stand_in SOURCES stand_in.c LIBRARIES h5reader_internal
                  ENVIRONMENT H5READER_TEST_ALONE=1)
h5reader_add_mpi_test(interop_stand_in_job COMMAND interop_stand_in RANKS 3 IO ompio romio)
