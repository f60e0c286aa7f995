add_library(sonata_fixtures STATIC fixtures.c edge_files.c every_kind.c node_files.c output_files.c)
target_link_libraries(sonata_fixtures PUBLIC test_support h5reader_mpi)

foreach(part columns edges reports spikes)
  h5reader_add_mpi_test(sonata_${part} SOURCES test_${part}.c RANKS 1 3
                        LIBRARIES sonata_fixtures sonata_circuit h5reader::h5reader)
endforeach()

h5reader_add_test(selection_sets SOURCES test_selection_sets.c)

h5reader_add_mpi_test(sonata_ranks SOURCES test_ranks.c RANKS 2 4
                      LIBRARIES sonata_fixtures h5reader::h5reader)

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
                  ARGS $<TARGET_FILE_DIR:load_circuit> ${ranks} ${H5READER_TEST_DATA})

h5reader_add_mpi_test(sonata_faults SOURCES test_faults.c RANKS 1 2
                      LIBRARIES sonata_fixtures fault_injection)
target_include_directories(sonata_faults PRIVATE ../faults)
