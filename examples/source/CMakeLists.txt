# This folder also builds on its own, against an installed h5reader.
cmake_minimum_required(VERSION 3.22)
project(tar_source LANGUAGES C)
if(NOT TARGET h5reader::h5reader)
  find_package(h5reader REQUIRED)
endif()

add_executable(sum_in_tar sum_in_tar.c)
target_link_libraries(sum_in_tar PRIVATE h5reader::h5reader)
