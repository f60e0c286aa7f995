# Tests on the distributed file system of ./run. They are "slow", so the default suite needs none of
# its privileges.
if(NOT H5READER_MPI_KIND MATCHES "^openmpi")
  return()
endif()

add_executable(cluster_lost_server lost_server.c)
target_link_libraries(cluster_lost_server PRIVATE collective_job h5reader::h5reader)

foreach(name quickstart conformance lost_server)
  h5reader_add_test(cluster.${name} LABELS slow TIMEOUT 300
    ENVIRONMENT H5READER_CLUSTER_TIMEOUT=$<IF:$<STREQUAL:${name},lost_server>,6,60>
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run" "${CMAKE_CURRENT_SOURCE_DIR}/check" ${name}
            "${PROJECT_BINARY_DIR}")
endforeach()
# Its client gives up soon, also on writing the file if the machine is busy.
set_tests_properties(cluster.lost_server PROPERTIES RUN_SERIAL ON)
add_custom_target(tests-cluster)
add_dependencies(tests-cluster cluster_lost_server make_circuit conformance_generated
                 collective_one_outcome collective_nodes collective_one_rank_differs)
