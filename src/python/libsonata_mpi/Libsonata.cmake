# Looks for libsonata, and for the HighFive headers that its own include. If both are there, enables
# C++ and sets libsonata_libraries to what a user of <h5reader/libsonata.hpp> links. Otherwise
# libsonata_missing says what was not found.
find_package(sonata QUIET CONFIG PATH_SUFFIXES share/sonata/CMake)
find_path(HIGHFIVE_INCLUDE_DIR highfive/H5File.hpp HINTS "${sonata_DIR}/../../../include")
set(libsonata_missing "")
if(NOT sonata_FOUND)
  set(libsonata_missing "libsonata's C++ library was not found; add its prefix to CMAKE_PREFIX_PATH")
elseif(NOT HIGHFIVE_INCLUDE_DIR)
  set(libsonata_missing "HighFive was not found; add its prefix to CMAKE_PREFIX_PATH")
else()
  enable_language(CXX)
  include_directories(SYSTEM "${HIGHFIVE_INCLUDE_DIR}")
  add_compile_definitions(OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  set(libsonata_libraries sonata::sonata_shared h5reader::h5reader h5reader_hdf5 h5reader_mpi)
endif()
