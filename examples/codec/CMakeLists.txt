# This folder also builds on its own, against an installed h5reader.
cmake_minimum_required(VERSION 3.22)
project(sum_differences LANGUAGES C)
if(NOT TARGET h5reader::h5reader)
  find_package(h5reader REQUIRED)
endif()

add_executable(sum_differences sum_differences.c)
target_link_libraries(sum_differences PRIVATE h5reader::h5reader)
