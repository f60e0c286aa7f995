#!/bin/sh
# Usage: missing_parts.sh CMAKE MODULE_FOLDER. Configuring the module names the one missing part.
set -eu
cmake=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cat > "$scratch/CMakeLists.txt" << END
cmake_minimum_required(VERSION 3.20)
project(module NONE)
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(CMAKE_FIND_USE_CMAKE_ENVIRONMENT_PATH OFF)
set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)
add_subdirectory("$2" module)
END

refusal() {
    "$cmake" -S "$scratch" -B "$scratch/build" -DH5READER_INSTALL_LIBSONATA_MPI=ON \
        -DCMAKE_PREFIX_PATH="$scratch/sonata" 2>&1 | tr -s '\n ' ' '
}

refusal | grep "libsonata_mpi: libsonata's C++ library was not found"
mkdir -p "$scratch/sonata/share/sonata/CMake"
touch "$scratch/sonata/share/sonata/CMake/sonata-config.cmake"
refusal | grep "libsonata_mpi: HighFive was not found"
