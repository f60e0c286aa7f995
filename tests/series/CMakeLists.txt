add_library(series_fixtures STATIC fixtures.c)
target_link_libraries(series_fixtures PUBLIC test_support h5reader_mpi)

# Each part runs without a communicator, and then as a job.
foreach(part attributes layouts links h5md conversions bad_input)
  h5reader_add_test(series_${part} SOURCES ${part}.c LIBRARIES series_fixtures h5reader::h5reader
                    ENVIRONMENT H5READER_TEST_ALONE=1)
  h5reader_add_mpi_test(series_${part}_job COMMAND series_${part} RANKS 3)
endforeach()

h5reader_add_test(series_growth SOURCES growth.c LIBRARIES series_fixtures h5reader::h5reader)

if(H5READER_HAVE_MPI)
  h5reader_add_mpi_test(series_request_counts SOURCES request_counts.c RANKS 8
                        LIBRARIES series_fixtures h5reader_internal)
endif()

h5reader_add_test(series_failed_allocations SOURCES failed_allocations.c LIBRARIES series_fixtures fault_injection
                  ENVIRONMENT H5READER_TEST_ALONE=1)
target_include_directories(series_failed_allocations PRIVATE ../faults)
h5reader_add_mpi_test(series_failed_allocations_job COMMAND series_failed_allocations RANKS 2)

if(H5READER_TEST_DATA)
  h5reader_add_test(series_public_files SOURCES public_files.c
                    LIBRARIES series_fixtures h5reader::h5reader
                    ENVIRONMENT "H5READER_TEST_DATA=${H5READER_TEST_DATA}")
endif()
