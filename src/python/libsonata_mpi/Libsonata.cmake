# Looks for libsonata, and for the HighFive headers that its own include. If both are there, enables
# C++ and sets libsonata_libraries to what a user of <h5reader/libsonata.hpp> links.
find_package(sonata QUIET CONFIG PATH_SUFFIXES share/sonata/CMake)
find_path(HIGHFIVE_INCLUDE_DIR highfive/H5File.hpp)
set(libsonata_libraries "")
if(sonata_FOUND AND HIGHFIVE_INCLUDE_DIR)
  enable_language(CXX)
  include_directories(SYSTEM "${HIGHFIVE_INCLUDE_DIR}")
  add_compile_definitions(OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  set(libsonata_libraries sonata::sonata_shared h5reader::h5reader h5reader_hdf5 h5reader_mpi)
endif()
