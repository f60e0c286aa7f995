# Registers tests with CTest. Both functions do nothing unless H5READER_BUILD_TESTS is on.
#
#   h5reader_add_test(NAME <program> [<common>])
#   h5reader_add_mpi_test(NAME <program> RANKS n... [IO ompio|romio...] [NODES n]
#                         [SOCKETS n [CORES n]] [<common>])
#
# <program> is one of
#   SOURCES file... [LIBRARIES target...]   builds the CMocka executable NAME. It links test_support
#                                           and LIBRARIES, by default h5reader::h5reader
#   COMMAND program [argument...]           an executable target, or any command
#
# <common> is [ARGS argument...] [LABELS label...] [ENVIRONMENT name=value...] [TIMEOUT seconds].
#
# An MPI test is registered for each count of RANKS and each IO, as NAME.np3 or NAME.np3.romio. NODES
# spreads the ranks in equal blocks over faked nodes, each of SOCKETS sockets, and binds each rank to
# CORES cores. Without MPI, only a test whose RANKS include 1 is registered, and runs as a plain
# process.
#
# Every test is labelled with its folder's name, and with "mpi" if it is launched. The target
# tests-LABEL builds the programs of the tests with that folder or LABELS. Exit status 77 means
# skipped. A test that starts jobs of its own runs "${H5READER_LAUNCH} -n RANKS PROGRAM...", which
# is also in its environment as H5READER_LAUNCH.

set(H5READER_TEST_TIMEOUT_FACTOR 1 CACHE STRING "Multiplies every test's time limit")

# Sets H5READER_MPI_KIND to none, openmpi4, openmpi5, mpich or other, and writes the launcher.
set(H5READER_MPI_KIND none)
if(H5READER_HAVE_MPI)
  execute_process(COMMAND "${MPIEXEC_EXECUTABLE}" --version
                  OUTPUT_VARIABLE mpiexec_version ERROR_QUIET)
  if(mpiexec_version MATCHES "OpenRTE|Open MPI\\) [1-4]\\.")
    set(H5READER_MPI_KIND openmpi4)
  elseif(mpiexec_version MATCHES "Open MPI")
    set(H5READER_MPI_KIND openmpi5)
  elseif(mpiexec_version MATCHES "HYDRA")
    set(H5READER_MPI_KIND mpich)
  else()
    set(H5READER_MPI_KIND other)
  endif()
endif()
set(H5READER_LAUNCH "${PROJECT_BINARY_DIR}/launch")
configure_file("${CMAKE_CURRENT_LIST_DIR}/launch.in" "${H5READER_LAUNCH}" @ONLY)

if(H5READER_HAVE_MPI AND H5READER_SANITIZE MATCHES "address")
  add_library(h5reader_leak_rules INTERFACE)
  target_sources(h5reader_leak_rules INTERFACE
    "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:${CMAKE_CURRENT_LIST_DIR}/leak_rules.c>")
  link_libraries($<BUILD_INTERFACE:h5reader_leak_rules>)
endif()

# Makes the target tests-LABEL build this program, for its folder's label and for those given.
function(_h5reader_build_with_labels program)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  foreach(label ${folder} ${ARGN})
    if(NOT TARGET tests-${label})
      add_custom_target(tests-${label})
      if(H5READER_MPI_KIND STREQUAL "mpich")
        add_dependencies(tests-${label} yield_when_idle)
      endif()
    endif()
    add_dependencies(tests-${label} ${program})
  endforeach()
endfunction()

# Parses the caller's arguments into test_*, and builds the executable if there are SOURCES.
macro(_h5reader_prepare_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "TIMEOUT;NODES;SOCKETS;CORES"
                        "SOURCES;LIBRARIES;COMMAND;ARGS;LABELS;ENVIRONMENT;RANKS;IO")
  if(test_UNPARSED_ARGUMENTS OR NOT (test_SOURCES OR test_COMMAND))
    message(FATAL_ERROR "${name}: needs SOURCES or COMMAND; unknown: ${test_UNPARSED_ARGUMENTS}")
  endif()
  if(test_SOURCES)
    if(NOT test_LIBRARIES)
      set(test_LIBRARIES h5reader::h5reader)
    endif()
    add_executable(${name} ${test_SOURCES})
    target_link_libraries(${name} PRIVATE test_support ${test_LIBRARIES})
    set(test_COMMAND ${name})
  endif()
  list(POP_FRONT test_COMMAND program)
  if(TARGET ${program})
    _h5reader_build_with_labels(${program} ${test_LABELS})
    set(program $<TARGET_FILE:${program}>)
  endif()
  set(test_COMMAND ${program} ${test_COMMAND} ${test_ARGS})
endmacro()

# Registers test_COMMAND behind the words given after the name.
function(_h5reader_register_test name)
  if(NOT test_TIMEOUT)
    set(test_TIMEOUT 120)
  endif()
  math(EXPR timeout "${test_TIMEOUT} * ${H5READER_TEST_TIMEOUT_FACTOR}")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  list(APPEND test_LABELS ${folder})
  # The empty H5READER_OPTIONS keeps the developer's own out of the test.
  list(PREPEND test_ENVIRONMENT H5READER_OPTIONS= "H5READER_LAUNCH=${H5READER_LAUNCH}")
  add_test(NAME ${name} COMMAND ${ARGN} ${test_COMMAND})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT ${timeout} LABELS "${test_LABELS}" SKIP_RETURN_CODE 77
    ENVIRONMENT "${test_ENVIRONMENT}")
endfunction()

function(h5reader_add_test name)
  if(H5READER_BUILD_TESTS)
    _h5reader_prepare_test(${name})
    _h5reader_register_test(${name})
  endif()
endfunction()

function(h5reader_add_mpi_test name)
  if(NOT H5READER_BUILD_TESTS)
    return()
  endif()
  _h5reader_prepare_test(${name})
  if(NOT test_RANKS)
    message(FATAL_ERROR "${name}: needs RANKS")
  endif()
  if(NOT H5READER_HAVE_MPI)
    if(1 IN_LIST test_RANKS)
      _h5reader_register_test(${name}.np1)
    endif()
    return()
  endif()

  list(APPEND test_LABELS mpi)
  set(launch "${H5READER_LAUNCH}")
  foreach(part NODES SOCKETS CORES)
    if(test_${part})
      string(TOLOWER --${part} flag)
      list(APPEND launch ${flag} ${test_${part}})
    endif()
  endforeach()
  foreach(ranks IN LISTS test_RANKS)
    # Only Open MPI has a choice of MPI-IO library.
    if(test_IO AND H5READER_MPI_KIND MATCHES "^openmpi")
      foreach(io IN LISTS test_IO)
        _h5reader_register_test(${name}.np${ranks}.${io} ${launch} --io ${io} -n ${ranks})
      endforeach()
    else()
      _h5reader_register_test(${name}.np${ranks} ${launch} -n ${ranks})
    endif()
  endforeach()
endfunction()

# Adds every folder here that has a CMakeLists.txt.
function(h5reader_add_folders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory("${folder}")
  endforeach()
endfunction()
