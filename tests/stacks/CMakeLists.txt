if(H5READER_MPI_KIND STREQUAL "mpich")
  add_library(yield_when_idle MODULE yield_when_idle.c)
  target_link_libraries(yield_when_idle PRIVATE ${CMAKE_DL_LIBS})
endif()

if(H5READER_MPI_KIND MATCHES "^openmpi")
  h5reader_add_mpi_test(stacks_own_session_folder RANKS 2 NODES 2
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/own_session_folder.sh")
endif()
