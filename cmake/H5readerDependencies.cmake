# Finds MPI, HDF5, libdeflate and threads, and says what was chosen. Defines:
#
#   H5READER_HAVE_MPI, H5READER_HAVE_PARALLEL_HDF5   0 or 1, in CMake and in C
#   h5reader_mpi    MPI, or in a build without it the definition that keeps <mpi.h> out
#   h5reader_hdf5   HDF5, with MPI if its headers need that

set(H5READER_HAVE_MPI 0)
set(H5READER_HAVE_PARALLEL_HDF5 0)

string(TOUPPER "${H5READER_MPI}" wanted_mpi)
if(wanted_mpi STREQUAL "AUTO")
  find_package(MPI 3.0 COMPONENTS C)
elseif(H5READER_MPI)
  find_package(MPI 3.0 REQUIRED COMPONENTS C)
endif()

add_library(h5reader_mpi INTERFACE)
if(H5READER_MPI AND MPI_C_FOUND)
  set(H5READER_HAVE_MPI 1)
  target_link_libraries(h5reader_mpi INTERFACE MPI::MPI_C)
else()
  target_compile_definitions(h5reader_mpi INTERFACE H5READER_USE_MPI=0)
endif()

set(HDF5_PREFER_PARALLEL OFF)
if(H5READER_HAVE_MPI AND H5READER_PREFER_PARALLEL_HDF5)
  set(HDF5_PREFER_PARALLEL ON)
endif()
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)

# FindHDF5 takes a parallel HDF5 2 for a serial one, so ask the header. Only the compiler can find
# that if it is a wrapper which brings HDF5 along, such as h5pcc or Cray's.
include(CheckSymbolExists)
include(CMakePushCheckState)
cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_INCLUDES ${HDF5_INCLUDE_DIRS})
set(CMAKE_REQUIRED_QUIET ON)
unset(H5READER_HDF5_IS_PARALLEL CACHE)
check_symbol_exists(H5_HAVE_PARALLEL H5pubconf.h H5READER_HDF5_IS_PARALLEL)
cmake_pop_check_state()
set(HDF5_IS_PARALLEL ${H5READER_HDF5_IS_PARALLEL})

set(hdf5_origin "${HDF5_INCLUDE_DIRS}")
if(NOT hdf5_origin)
  set(hdf5_origin "${CMAKE_C_COMPILER}")
endif()

# Unless told otherwise, HDF5's own wrapper may link its archive, which a shared library cannot hold.
if(CMAKE_C_COMPILER MATCHES "/h5p?cc[^/]*$")
  include(CheckLinkerFlag)
  check_linker_flag(C -shlib H5READER_WRAPPER_HAS_SHARED_HDF5)
  add_link_options($<$<AND:$<BOOL:${H5READER_WRAPPER_HAS_SHARED_HDF5}>,$<LINK_LANGUAGE:C>>:-shlib>)
endif()

# HDF5_DEFINITIONS is left out: it repeats the flags that HDF5 itself was compiled with.
add_library(h5reader_hdf5 INTERFACE)
target_include_directories(h5reader_hdf5 SYSTEM INTERFACE ${HDF5_INCLUDE_DIRS})
target_link_libraries(h5reader_hdf5 INTERFACE ${HDF5_C_LIBRARIES})
if(HDF5_IS_PARALLEL AND NOT H5READER_HAVE_MPI)
  message(FATAL_ERROR
    "This build has no MPI, but the HDF5 from ${hdf5_origin} is parallel and needs it. "
    "Install a serial HDF5 (libhdf5-dev on Debian) or name one with -DHDF5_ROOT, and configure "
    "in an empty folder.")
elseif(HDF5_IS_PARALLEL)
  set(H5READER_HAVE_PARALLEL_HDF5 1)
  target_link_libraries(h5reader_hdf5 INTERFACE h5reader_mpi)
endif()

# Older releases of libdeflate ship neither a CMake package nor a pkg-config file.
find_path(LIBDEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(LIBDEFLATE_LIBRARY deflate REQUIRED)
find_package(Threads REQUIRED)

# By path, so that the archive's users link the very HDF5 and MPI that it was compiled for.
set(H5READER_STATIC_DEPENDENCIES ${HDF5_C_LIBRARIES} "${LIBDEFLATE_LIBRARY}" -pthread -lm)
if(H5READER_HAVE_MPI)
  list(APPEND H5READER_STATIC_DEPENDENCIES ${MPI_C_LIBRARIES})
endif()

include(H5readerOptional)

add_compile_definitions(H5READER_HAVE_MPI=${H5READER_HAVE_MPI}
                        H5READER_HAVE_PARALLEL_HDF5=${H5READER_HAVE_PARALLEL_HDF5})

if(H5READER_HAVE_MPI)
  message(STATUS "h5reader: MPI ${MPI_C_VERSION}, from ${MPI_C_LIBRARIES}")
else()
  message(STATUS "h5reader: no MPI (H5READER_MPI=${H5READER_MPI}); collective readers will be serial")
endif()
if(H5READER_HAVE_PARALLEL_HDF5)
  message(STATUS "h5reader: parallel HDF5 ${HDF5_VERSION}, from ${hdf5_origin}")
else()
  message(STATUS "h5reader: serial HDF5 ${HDF5_VERSION}, from ${hdf5_origin}; no phdf5 backend")
endif()
