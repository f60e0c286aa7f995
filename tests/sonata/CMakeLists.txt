add_library(sonata_fixtures STATIC fixtures.c circuit_files.c edge_files.c node_files.c
            one_file_of_each_kind.c report_and_spike_files.c)
target_include_directories(sonata_fixtures PUBLIC .)
target_link_libraries(sonata_fixtures PUBLIC test_support h5reader_mpi)

foreach(part columns edges irregular_files reports spikes)
  h5reader_add_mpi_test(sonata_${part} SOURCES test_${part}.c RANKS 1 3
                        LIBRARIES sonata_fixtures sonata_circuit h5reader::h5reader)
endforeach()

h5reader_add_test(selection_sets SOURCES test_selection_sets.c)

h5reader_add_mpi_test(sonata_one_rank_differs SOURCES test_one_rank_differs.c RANKS 3
                      LIBRARIES sonata_fixtures h5reader::h5reader)

if(H5READER_HAVE_MPI)
  h5reader_add_mpi_test(sonata_call_counts SOURCES test_call_counts.c RANKS 3
                        LIBRARIES sonata_fixtures h5reader_internal)
  target_compile_definitions(sonata_call_counts PRIVATE
    "H5READER_READS_CIRCUITS=$<AND:${H5READER_HAVE_JANSSON},${H5READER_HAVE_CSV}>")
endif()

if(H5READER_TEST_DATA)
  h5reader_add_mpi_test(sonata_public_files SOURCES test_public_files.c RANKS 1 3
                        LIBRARIES sonata_fixtures h5reader::h5reader
                        ENVIRONMENT "H5READER_TEST_DATA=${H5READER_TEST_DATA}")
endif()

set(ranks 1)
if(H5READER_HAVE_MPI)
  set(ranks 3)
endif()
h5reader_add_test(sonata_examples COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/examples.sh"
                  ARGS $<TARGET_FILE_DIR:load_circuit> ${ranks} ${H5READER_TEST_DATA}
                  ENVIRONMENT
                  "H5READER_READS_CIRCUITS=$<AND:${H5READER_HAVE_JANSSON},${H5READER_HAVE_CSV}>")

h5reader_add_mpi_test(sonata_failed_allocations SOURCES test_failed_allocations.c RANKS 1 2
                      LIBRARIES sonata_fixtures fault_injection)
target_include_directories(sonata_failed_allocations PRIVATE ../faults)
