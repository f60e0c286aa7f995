# The circuit and series generators are among the examples.
if(NOT H5READER_BUILD_EXAMPLES)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS worker/*.c)
add_executable(bench_worker ${sources})
target_include_directories(bench_worker SYSTEM PRIVATE "${LIBDEFLATE_INCLUDE_DIR}")
target_link_libraries(bench_worker PRIVATE test_support sonata_circuit wave_series
                      h5reader::h5reader h5reader_mpi h5reader_optional "${LIBDEFLATE_LIBRARY}"
                      Threads::Threads m rt ${CMAKE_DL_LIBS})
# The plugins that MPI loads must find the worker's read calls too.
set_target_properties(bench_worker PROPERTIES ENABLE_EXPORTS ON)

add_custom_target(bench)
add_dependencies(bench bench_worker)
include(../python/Interpreter.cmake)
set(python "")
if(python_loads_library)
  add_dependencies(bench h5reader_python)
  set(python "${H5READER_TEST_PYTHON}")
endif()

set(description "$<CONFIG>, ${CMAKE_C_COMPILER_ID} C ${CMAKE_C_COMPILER_VERSION}, HDF5 ${HDF5_VERSION}")
if(H5READER_HAVE_MPI)
  string(REGEX REPLACE "openmpi." "Open MPI" mpi_name "${H5READER_MPI_KIND}")
  string(REGEX MATCH "[0-9]+\\.[0-9][.0-9]*" mpi_version "${mpiexec_version}")
  string(APPEND description ", ${mpi_name} ${mpi_version}")
endif()

set(build_facts "${CMAKE_CURRENT_BINARY_DIR}/build.json")
file(GENERATE OUTPUT "${build_facts}" CONTENT "{
  \"description\": \"${description}\",
  \"worker\": \"$<TARGET_FILE:bench_worker>\",
  \"command\": \"${PROJECT_BINARY_DIR}/bin/h5reader\",
  \"launch\": \"${H5READER_LAUNCH}\",
  \"mpi\": \"${H5READER_MPI_KIND}\",
  \"parallel_hdf5\": ${H5READER_HAVE_PARALLEL_HDF5},
  \"python\": \"${python}\",
  \"python_path\": \"${PROJECT_BINARY_DIR}/python\"
}\n")

# At tiny sizes these check values and counts, never times.
find_package(Python3 3.9 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  return()
endif()

function(add_bench_test name)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  h5reader_add_test(${name} COMMAND "${Python3_EXECUTABLE}" -B
    "${CMAKE_CURRENT_SOURCE_DIR}/driver/main.py" --build "${build_facts}" --runs 0
    --data "${folder}" --output "${folder}/results.json" ${ARGN})
endfunction()

add_bench_test(bench_one_process --scale 0.002 one-process cells-slow gzip-scatter-slow steps-10x
               sparse-sweep small-reads cells-python shuffled-python)
add_bench_test(bench_small_objects --scale 0.002 objects-alone started-gzip)
add_bench_test(bench_formats --scale 0.002 codecs layouts)
if(H5READER_HAVE_MPI)
  add_bench_test(bench_ranks --scale 0.002 --ranks 3 synapses-slow gzip-synapses circuit
                 started-synapses attributes attributes-in-step zones files LABELS mpi)
  # At this size `auto` looks whether the synapses are cached, and must count that request too.
  add_bench_test(bench_plan_equals_run --scale 0.25 plan-check LABELS mpi)
endif()
