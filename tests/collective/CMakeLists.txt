# What holds between the ranks of a job.
if(NOT H5READER_HAVE_MPI)
  return()
endif()

add_library(collective_job STATIC job.c)
target_link_libraries(collective_job PUBLIC test_support)

function(add_collective_test name)
  h5reader_add_mpi_test(collective_${name} SOURCES ${name}.c
                        LIBRARIES collective_job h5reader::h5reader ${ARGN})
endfunction()

add_collective_test(rules RANKS 3 IO ompio romio)
add_collective_test(traps RANKS 3 IO ompio romio)
add_collective_test(life_cycle RANKS 2 IO ompio romio)
add_collective_test(mpi_io RANKS 3 IO ompio romio)
add_collective_test(two_phase RANKS 4)
add_collective_test(records RANKS 4)
add_collective_test(controls RANKS 4 IO romio)
add_collective_test(metadata RANKS 16)

# Nodes of three, three and one ranks; then two nodes of two sockets of two ranks.
add_collective_test(nodes RANKS 7 NODES 3 ARGS "nodes_*")
h5reader_add_mpi_test(collective_sockets COMMAND collective_nodes RANKS 8 NODES 2 SOCKETS 2)
