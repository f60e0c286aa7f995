# What every backend must do, through the public API. H5READER_TEST_SEEDS=1000 in the environment
# runs more seeds than usual, from H5READER_TEST_FIRST_SEED on.

add_library(conformance_oracle STATIC oracle.c pick.c trial.c)
target_include_directories(conformance_oracle PUBLIC .)
target_link_libraries(conformance_oracle PUBLIC test_support m)

# Runs in a process that never starts MPI, and with MPI on each count of RANKS.
function(add_conformance_test name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "SOURCES;RANKS")
  h5reader_add_test(conformance_${name} SOURCES ${name}.c ${given_SOURCES}
                    LIBRARIES conformance_oracle h5reader::h5reader
                    ENVIRONMENT H5READER_TEST_ALONE=1 ${given_UNPARSED_ARGUMENTS})
  if(H5READER_HAVE_MPI AND given_RANKS)
    h5reader_add_mpi_test(conformance_${name} COMMAND conformance_${name} RANKS ${given_RANKS}
                          ${given_UNPARSED_ARGUMENTS})
  endif()
endfunction()

add_conformance_test(generated SOURCES generator.c random_values.c RANKS 1 2 3 4)
add_conformance_test(bad_input RANKS 3)
add_conformance_test(handles RANKS 2)
add_conformance_test(types RANKS 2)
add_conformance_test(conversions RANKS 2)
add_conformance_test(objects RANKS 2)
add_conformance_test(storage RANKS 2)
add_conformance_test(sources RANKS 2)
add_conformance_test(damage RANKS 3)
add_conformance_test(user_backends RANKS 3)
add_conformance_test(limits RANKS 3)
add_conformance_test(request_counts)
add_conformance_test(points_and_unions RANKS 3)
add_conformance_test(chunk_cache RANKS 3)
add_conformance_test(backend_services)
add_conformance_test(started RANKS 3)
add_conformance_test(wasted_work RANKS 4)

add_conformance_test(large ARGS "sparse_*" RANKS 2)
h5reader_add_mpi_test(conformance_huge COMMAND conformance_large ARGS "*huge*" RANKS 2
                      LABELS large slow TIMEOUT 300)

if(H5READER_TEST_DATA)
  set(data "H5READER_TEST_DATA=${H5READER_TEST_DATA}")
  add_conformance_test(public_data ENVIRONMENT "${data}" ARGS "ordinary_*" RANKS 3)
  h5reader_add_mpi_test(conformance_public_huge COMMAND conformance_public_data ARGS "huge_*"
                        ENVIRONMENT "${data}" RANKS 1 LABELS large slow TIMEOUT 300)
endif()

if(H5READER_HAVE_MPI)
  h5reader_add_mpi_test(conformance_one_thread SOURCES one_thread.c RANKS 2)
endif()
