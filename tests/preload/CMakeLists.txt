# The programs here know nothing of h5reader. Each prints what it read, with it and without it.
include(../python/Interpreter.cmake)
if(NOT python_loads_library OR NOT TARGET h5reader_cli)
  return()
endif()

function(add_program name source)
  add_executable(preload_${name} ${source})
  set_target_properties(preload_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(preload_${name} PRIVATE ${ARGN})
  add_dependencies(tests-preload preload_${name})
endfunction()

add_custom_target(tests-preload)
add_dependencies(tests-preload h5reader_cli)
add_program(plain plain.c h5reader_hdf5)
add_program(wrapped plain.c h5reader_wrap h5reader::static h5reader_hdf5)
target_link_options(preload_wrapped PRIVATE LINKER:--wrap=H5Dread)
if(H5READER_HAVE_PARALLEL_HDF5)
  add_program(parallel parallel.c h5reader_hdf5)
endif()

add_library(preload_profiler MODULE profiler.c)
target_link_libraries(preload_profiler PRIVATE h5reader_hdf5 ${CMAKE_DL_LIBS})
add_dependencies(tests-preload preload_profiler)

# Debian's netCDF for its parallel HDF5 has a name of its own.
set(netcdf_names netcdf)
if(H5READER_HAVE_PARALLEL_HDF5 AND H5READER_MPI_KIND MATCHES "^openmpi")
  list(PREPEND netcdf_names netcdf_mpi)
endif()
find_path(NETCDF_INCLUDE_DIR netcdf.h)
find_library(NETCDF_LIBRARY NAMES ${netcdf_names} NAMES_PER_DIR)
if(NETCDF_INCLUDE_DIR AND NETCDF_LIBRARY)
  add_program(netcdf netcdf.c "${NETCDF_LIBRARY}")
  target_include_directories(preload_netcdf SYSTEM PRIVATE "${NETCDF_INCLUDE_DIR}")
endif()

# HDF5's module serves only a gfortran as new as the one that made it, so one beside HDF5 comes first.
list(GET HDF5_C_LIBRARIES 0 hdf5_library)
cmake_path(GET hdf5_library PARENT_PATH hdf5_folder)
find_library(HDF5_FORTRAN_LIBRARY hdf5_fortran PATHS "${hdf5_folder}" NO_DEFAULT_PATH)
find_path(HDF5_MODULE_DIR hdf5.mod PATHS ${HDF5_INCLUDE_DIRS} NO_DEFAULT_PATH)
find_program(HDF5_GFORTRAN gfortran HINTS "${hdf5_folder}/../bin")
if(HDF5_GFORTRAN AND HDF5_FORTRAN_LIBRARY AND HDF5_MODULE_DIR)
  set(compile "${HDF5_GFORTRAN}" -Wall "-I${HDF5_MODULE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}/fortran.f90")
  execute_process(COMMAND ${compile} -fsyntax-only RESULT_VARIABLE failed ERROR_QUIET)
  if(NOT failed)
    add_custom_command(OUTPUT fortran DEPENDS fortran.f90 VERBATIM
      COMMAND ${compile} $<$<BOOL:${H5READER_WERROR}>:-Werror> -o fortran "${HDF5_FORTRAN_LIBRARY}"
              "-Wl,-rpath,${hdf5_folder}" COMMAND_EXPAND_LISTS)
    add_custom_target(preload_fortran ALL DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/fortran")
    add_dependencies(tests-preload preload_fortran)
  endif()
endif()

set(environment ${python_environment} "H5READER_COMMAND=$<TARGET_FILE:h5reader_cli>"
    "H5READER_PROGRAMS=${CMAKE_CURRENT_BINARY_DIR}" "H5READER_MPI_KIND=${H5READER_MPI_KIND}")
foreach(part command programs)
  h5reader_add_test(preload_${part} ENVIRONMENT ${environment}
    COMMAND "${H5READER_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/test_${part}.py" -v)
endforeach()
if(H5READER_HAVE_PARALLEL_HDF5)
  h5reader_add_test(preload_jobs ENVIRONMENT ${environment} LABELS mpi
    COMMAND "${H5READER_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/test_jobs.py" -v)
endif()
