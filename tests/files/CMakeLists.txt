# Opening files: users' sources, and files that are locked, replaced, copied or still being written.

# Runs in a process that never starts MPI, and with MPI on each count of RANKS.
function(add_files_test name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "RANKS")
  h5reader_add_test(files_${name} SOURCES ${name}.c ENVIRONMENT H5READER_TEST_ALONE=1)
  if(H5READER_HAVE_MPI AND given_RANKS)
    h5reader_add_mpi_test(files_${name} COMMAND files_${name} RANKS ${given_RANKS})
  endif()
endfunction()

add_files_test(user_sources)
