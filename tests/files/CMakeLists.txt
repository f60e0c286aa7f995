# Opening files: users' sources, and files that are locked, replaced, copied or still being written.

# Runs in a process that never starts MPI, and with MPI on each count of RANKS.
function(add_files_test name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "RANKS")
  h5reader_add_test(files_${name} SOURCES ${name}.c ENVIRONMENT H5READER_TEST_ALONE=1)
  if(H5READER_HAVE_MPI AND given_RANKS)
    h5reader_add_mpi_test(files_${name} COMMAND files_${name} RANKS ${given_RANKS}
                          ${given_UNPARSED_ARGUMENTS})
  endif()
endfunction()

add_files_test(user_sources RANKS 3)
add_files_test(writers RANKS 2)
add_files_test(references RANKS 2)
add_files_test(zeroed_sectors LABELS no-sanitizer RANKS 2)
# HDF5 leaks when a read of an object's header fails, as it does once the file has changed.
set(leak_rules "LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/faults/hdf5_leaks.supp")
h5reader_add_test(files_changes SOURCES changes.c ENVIRONMENT H5READER_TEST_ALONE=1 "${leak_rules}")
if(H5READER_HAVE_MPI)
  h5reader_add_mpi_test(files_changes COMMAND files_changes RANKS 3 ENVIRONMENT "${leak_rules}")
endif()

add_files_test(own_writer RANKS 2)
add_files_test(file_properties)
add_files_test(unusual_opens)
add_files_test(cold_reads)

h5reader_add_test(files_chunk_tree SOURCES chunk_tree.c LIBRARIES h5reader_internal)

if(H5READER_HAVE_MPI)
  h5reader_add_mpi_test(files_one_version SOURCES one_version.c RANKS 4 NODES 2)
  h5reader_add_mpi_test(files_open_counts SOURCES open_counts.c RANKS 6)
endif()

h5reader_add_test(files_example COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/example.sh"
  ARGS $<TARGET_FILE:sum_in_tar> $<TARGET_FILE:sum_dataset> $<TARGET_FILE:make_circuit>)
