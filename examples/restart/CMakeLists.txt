# The same restart in Fortran is in examples/fortran. On its own, against an installed h5reader:
#   cmake -S examples/restart -B build-restart -DCMAKE_PREFIX_PATH=PREFIX
#   cmake --build build-restart
cmake_minimum_required(VERSION 3.22)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(restart_example LANGUAGES C)
  find_package(h5reader 0.3 REQUIRED)
  find_package(MPI REQUIRED)
elseif(NOT H5READER_HAVE_MPI)
  return()
endif()

add_executable(c_restart restart.c)
set_target_properties(c_restart PROPERTIES OUTPUT_NAME restart)
target_link_libraries(c_restart PRIVATE h5reader::h5reader MPI::MPI_C)
