# An application outside the checkout. It fetches h5reader if given a URL, and else finds it.
cmake_minimum_required(VERSION 3.22)
project(application LANGUAGES C)

if(H5READER_URL)
  include(FetchContent)
  FetchContent_Declare(h5reader GIT_REPOSITORY "${H5READER_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(h5reader)
else()
  find_package(h5reader 0.1 REQUIRED)
endif()

add_executable(consumer_plain consumer.c)
target_link_libraries(consumer_plain PRIVATE h5reader::h5reader)

find_package(MPI COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(consumer consumer.c)
  target_link_libraries(consumer PRIVATE h5reader::h5reader MPI::MPI_C)
  add_executable(consumer_static consumer.c)
  target_link_libraries(consumer_static PRIVATE h5reader::static MPI::MPI_C)
endif()
