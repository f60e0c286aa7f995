cmake_minimum_required(VERSION 3.22)

# The public header holds the one copy of the version.
file(STRINGS include/h5reader.h version REGEX "^#define H5READER_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version "." version)

project(h5reader VERSION ${version} LANGUAGES C
        DESCRIPTION "Reads selections from HDF5 datasets, on one process or many")

set(H5READER_MPI AUTO CACHE STRING "Use MPI: ON, OFF, or AUTO for when it is found")
set_property(CACHE H5READER_MPI PROPERTY STRINGS AUTO ON OFF)
option(H5READER_PREFER_PARALLEL_HDF5 "With MPI, take a parallel HDF5 before a serial one" ON)
option(H5READER_BUILD_CLI "Build the h5reader command" ${PROJECT_IS_TOP_LEVEL})
option(H5READER_BUILD_PYTHON "Build the Python module" ${PROJECT_IS_TOP_LEVEL})
option(H5READER_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(H5READER_BUILD_TESTS "Build the tests and the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(H5READER_INSTALL "Add the library to the install target" ${PROJECT_IS_TOP_LEVEL})
option(H5READER_WERROR "Make compiler warnings errors" OFF)
option(H5READER_FUZZ "Instrument for libFuzzer, and build the fuzz targets (clang)" OFF)
set(H5READER_SANITIZE "" CACHE STRING "A list for -fsanitize=, such as address,undefined")
set(H5READER_TEST_DATA "" CACHE PATH "A folder of public HDF5 files to test on as well")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(GNUInstallDirs)
include(H5readerCompiler)
include(H5readerDependencies)

if(H5READER_BUILD_TESTS)
  enable_testing()
endif()
include(H5readerTesting)

add_subdirectory(src)
# The tests run the examples, and generate their circuits with one.
if(H5READER_BUILD_EXAMPLES OR H5READER_BUILD_TESTS)
  add_subdirectory(examples)
endif()
if(H5READER_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(H5READER_INSTALL)
  include(H5readerInstall)
endif()
