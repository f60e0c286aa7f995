# Virtual and joined datasets.

# Runs in a process that never starts MPI, and on 3 ranks.
function(add_virtual_test name)
  h5reader_add_test(virtual_${name} SOURCES ${name}.c ${ARGN}
                    LIBRARIES conformance_oracle h5reader::h5reader
                    ENVIRONMENT H5READER_TEST_ALONE=1)
  if(H5READER_HAVE_MPI)
    h5reader_add_mpi_test(virtual_${name} COMMAND virtual_${name} RANKS 3)
  endif()
endfunction()

add_virtual_test(random_mappings mapping_generator.c)
add_virtual_test(source_files)
add_virtual_test(joined)
add_virtual_test(origins)

h5reader_add_test(virtual_many_parts SOURCES many_parts.c ENVIRONMENT H5READER_TEST_ALONE=1
                  LABELS no-sanitizer)
if(H5READER_HAVE_MPI)
  h5reader_add_mpi_test(virtual_copies SOURCES copies.c RANKS 4 NODES 2)
endif()

h5reader_add_test(virtual_coverage SOURCES coverage.c LIBRARIES h5reader_internal)

find_package(Threads REQUIRED)
h5reader_add_test(virtual_threads SOURCES threads.c LIBRARIES h5reader::h5reader Threads::Threads
                  LABELS threads)
