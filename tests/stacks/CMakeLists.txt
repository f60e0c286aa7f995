if(H5READER_MPI_KIND STREQUAL "mpich")
  add_library(yield_when_idle MODULE yield_when_idle.c)
  target_link_libraries(yield_when_idle PRIVATE ${CMAKE_DL_LIBS})
endif()
