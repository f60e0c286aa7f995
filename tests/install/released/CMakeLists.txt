# The EXAMPLES of a release, compiled with its headers and linked with today's library.
# RELEASE is a folder with that release's files, and LIBRARY today's libh5reader.so.
cmake_minimum_required(VERSION 3.22)
project(released LANGUAGES C)

set(HDF5_PREFER_PARALLEL ON)
set(H5READER_HAVE_MPI 1)
find_package(MPI REQUIRED COMPONENTS C)
find_package(HDF5 REQUIRED COMPONENTS C)
add_compile_definitions(_GNU_SOURCE)

add_library(h5reader_mpi INTERFACE)
add_library(h5reader_hdf5 INTERFACE)
target_link_libraries(h5reader_mpi INTERFACE MPI::MPI_C)
target_link_libraries(h5reader_hdf5 INTERFACE HDF5::HDF5 MPI::MPI_C)

add_library(h5reader::h5reader SHARED IMPORTED)
set_target_properties(h5reader::h5reader PROPERTIES
  IMPORTED_LOCATION "${LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${RELEASE}/include")

foreach(example IN LISTS EXAMPLES)
  add_subdirectory("${RELEASE}/examples/${example}" ${example})
endforeach()
