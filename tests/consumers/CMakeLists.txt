# What an application gets with and without MPI. The cases that need a second build of the library,
# or a second MPI, are in tests/install.
enable_language(CXX)

# Each public header must compile alone, as C99 and as C++11, with and without <mpi.h>.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include"
     "${PROJECT_SOURCE_DIR}/include/*.h")
foreach(header IN LISTS headers)
  foreach(suffix c cpp)
    set(unit "${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.${suffix}")
    file(CONFIGURE OUTPUT "${unit}" CONTENT "#include <${header}>\n")
    list(APPEND header_units "${unit}")
  endforeach()
endforeach()
configure_file(consumer.c consumer.cpp COPYONLY)

add_executable(consumer consumer.c)
add_executable(consumer_cxx "${CMAKE_CURRENT_BINARY_DIR}/consumer.cpp" ${header_units})
add_executable(consumer_opted_out consumer.c)
add_executable(consumer_plain consumer.c ${header_units})
target_link_libraries(consumer PRIVATE h5reader::h5reader h5reader_mpi)
target_link_libraries(consumer_cxx PRIVATE h5reader::static h5reader_mpi)
target_link_libraries(consumer_opted_out PRIVATE h5reader::h5reader h5reader_mpi)
target_compile_definitions(consumer_opted_out PRIVATE H5READER_USE_MPI=0)
target_link_libraries(consumer_plain PRIVATE h5reader::h5reader)
set_target_properties(consumer consumer_cxx consumer_opted_out consumer_plain PROPERTIES
  C_STANDARD 99 CXX_STANDARD 11 CXX_EXTENSIONS OFF)

set(edges "${CMAKE_CURRENT_BINARY_DIR}/edges.h5")
h5reader_add_test(consumer.circuit COMMAND make_circuit --cells 40 --synapses 30 "${edges}")

# A fallback gives serial with this reason, and under strict=true an error with the same.
function(add_fallback name program when reason)
  h5reader_add_mpi_test(consumer.${name} RANKS 1
    COMMAND ${program} "${edges}" ${when} serial "${reason}")
  h5reader_add_mpi_test(consumer.${name}.strict RANKS 1 ENVIRONMENT H5READER_OPTIONS=strict=true
    COMMAND ${program} "${edges}" ${when} error "${reason}")
endfunction()

if(H5READER_HAVE_MPI)
  h5reader_add_mpi_test(consumer.running RANKS 3 COMMAND consumer "${edges}" running collective)
  h5reader_add_mpi_test(consumer.cxx_static RANKS 2 ENVIRONMENT H5READER_OPTIONS=strict=true
    COMMAND consumer_cxx "${edges}" running collective)
  h5reader_add_mpi_test(consumer.other_mpi RANKS 1 COMMAND consumer "${edges}" other-mpi error MPICH)
  add_fallback(before_init consumer before-init MPI_Init)
  add_fallback(after_finalize consumer after-finalize MPI_Finalize)
  add_fallback(null_comm consumer null-comm MPI_COMM_NULL)
  add_fallback(opted_out consumer_opted_out running "without MPI")
else()
  add_fallback(cxx_static consumer_cxx running "without MPI")
endif()
add_fallback(no_mpi_header consumer_plain running "without MPI")

get_directory_property(tests TESTS)
list(REMOVE_ITEM tests consumer.circuit)
set_tests_properties(consumer.circuit PROPERTIES FIXTURES_SETUP consumer_circuit)
set_tests_properties(${tests} PROPERTIES FIXTURES_REQUIRED consumer_circuit)

h5reader_add_mpi_test(test_preload SOURCES test_preload.c LIBRARIES preload RANKS 1 3)
