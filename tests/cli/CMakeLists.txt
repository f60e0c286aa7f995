include(../python/Interpreter.cmake)
if(NOT H5READER_TEST_PYTHON OR NOT TARGET h5reader_cli)
  return()
endif()

foreach(part usage read ids joined ls_and_info plan_and_compare ranks)
  set(labels "")
  if(part STREQUAL ranks AND H5READER_HAVE_MPI)
    set(labels mpi)
  endif()
  h5reader_add_test(cli_${part} LABELS ${labels}
    COMMAND "${H5READER_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/test_${part}.py"
    ENVIRONMENT ${python_environment} "H5READER_COMMAND=$<TARGET_FILE:h5reader_cli>"
                "H5READER_MPI_KIND=${H5READER_MPI_KIND}")
endforeach()
