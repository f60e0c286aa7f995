# This folder also builds on its own, against an installed h5reader.
cmake_minimum_required(VERSION 3.22)
project(preload LANGUAGES C)
if(NOT TARGET h5reader::h5reader)
  find_package(h5reader REQUIRED)
endif()

add_library(preload STATIC preload.c)
target_include_directories(preload PUBLIC .)
target_link_libraries(preload PUBLIC h5reader::h5reader)

add_executable(sum_dataset sum_dataset.c)
target_link_libraries(sum_dataset PRIVATE preload)
