# On its own, against an installed h5reader:
#   cmake -S examples/fortran -B build-fortran -DCMAKE_PREFIX_PATH=PREFIX
#   cmake --build build-fortran
cmake_minimum_required(VERSION 3.22)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(fortran_examples LANGUAGES Fortran)
  find_package(h5reader 0.3 REQUIRED)
  find_package(MPI REQUIRED)
elseif(TARGET h5reader::fortran AND H5READER_HAVE_MPI)
  enable_language(Fortran)
  find_package(MPI QUIET COMPONENTS Fortran)
  if(NOT MPI_Fortran_HAVE_F08_MODULE)
    return()
  endif()
  link_libraries(h5reader_fortran_warnings)
else()
  return()
endif()

foreach(name restart load_mesh)
  add_executable(fortran_${name} ${name}.f90)
  set_target_properties(fortran_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(fortran_${name} PRIVATE h5reader::fortran MPI::MPI_Fortran)
endforeach()
