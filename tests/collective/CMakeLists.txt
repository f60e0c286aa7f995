# What holds between the ranks of a job.
if(NOT H5READER_HAVE_MPI)
  return()
endif()

add_library(collective_job STATIC job.c)
target_include_directories(collective_job PUBLIC .)
target_link_libraries(collective_job PUBLIC test_support)

function(add_collective_test name)
  h5reader_add_mpi_test(collective_${name} SOURCES ${name}.c
                        LIBRARIES collective_job h5reader::h5reader ${ARGN})
endfunction()

add_collective_test(one_outcome RANKS 3 IO ompio romio)
add_collective_test(library_faults RANKS 3 IO ompio romio)
add_collective_test(life_cycle RANKS 2 IO ompio romio)
add_collective_test(mpi_io RANKS 3 IO ompio romio)
add_collective_test(mpi_io_faults RANKS 3 IO ompio romio)
add_collective_test(one_rank_differs RANKS 3)
add_collective_test(sessions RANKS 2)
add_collective_test(threads RANKS 2 ARGS "multiple_*" ENVIRONMENT H5READER_TEST_MPI_THREADS=1)
h5reader_add_mpi_test(collective_funneled COMMAND collective_threads ARGS "funneled_*" RANKS 2)
add_collective_test(two_phase RANKS 4)
add_collective_test(records RANKS 4)
add_collective_test(started RANKS 4 NODES 2)
add_collective_test(uneven RANKS 5 NODES 2)
add_collective_test(aggregator_options RANKS 4 IO romio)
add_collective_test(metadata RANKS 16)

# Nodes of three, three and one ranks; then two nodes of two sockets of two ranks.
add_collective_test(nodes RANKS 7 NODES 3 ARGS "nodes_*")
h5reader_add_mpi_test(collective_sockets COMMAND collective_nodes RANKS 8 NODES 2 SOCKETS 2)

# A pattern that matches no test must not pass.
h5reader_add_test(collective_unknown_test_name COMMAND collective_one_outcome ARGS "no_such_*"
                  ENVIRONMENT H5READER_TEST_ALONE=1)
set_tests_properties(collective_unknown_test_name PROPERTIES WILL_FAIL ON)
