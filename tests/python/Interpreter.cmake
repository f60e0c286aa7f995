# Sets H5READER_TEST_PYTHON to an interpreter that has NumPy and h5py, with which these tests write
# their files, and python_environment to what they run in.
if(NOT H5READER_TEST_PYTHON)
  foreach(candidate python3 /usr/bin/python3)
    execute_process(COMMAND ${candidate} -c "import h5py, sys; print(sys.executable, end='')"
                    OUTPUT_VARIABLE found ERROR_QUIET)
    if(found)
      break()
    endif()
  endforeach()
  set(H5READER_TEST_PYTHON "${found}" CACHE FILEPATH "A Python with NumPy and h5py" FORCE)
endif()
if(NOT H5READER_TEST_PYTHON)
  message(STATUS "h5reader: no Python with NumPy and h5py; no tests in ${CMAKE_CURRENT_SOURCE_DIR}")
endif()

set(python_environment PYTHONDONTWRITEBYTECODE=1 OPENBLAS_NUM_THREADS=1
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python:${CMAKE_CURRENT_LIST_DIR}")

# Python cannot load a sanitized library, and Debian's mpi4py is built for Debian's own Open MPI.
set(python_loads_library OFF)
set(python_ranks 1)
if(H5READER_TEST_PYTHON AND TARGET h5reader_python AND NOT H5READER_SANITIZE AND NOT H5READER_FUZZ)
  set(python_loads_library ON)
  if(NOT DEFINED H5READER_MPI4PY_KIND)
    execute_process(COMMAND "${H5READER_TEST_PYTHON}" "${CMAKE_CURRENT_LIST_DIR}/mpi4py_kind.py"
                    OUTPUT_VARIABLE kind OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    set(H5READER_MPI4PY_KIND "${kind}" CACHE INTERNAL "The MPI that mpi4py is built for")
  endif()
  if(H5READER_MPI4PY_KIND STREQUAL H5READER_MPI_KIND)
    set(python_ranks 3)
  endif()
endif()

# Registers a run of an example whose ranks each print a sum; check_example.py names the jobs.
function(h5reader_check_example name job ranks)
  if(H5READER_TEST_PYTHON)
    h5reader_add_test(${name} ENVIRONMENT ${python_environment}
      COMMAND "${H5READER_TEST_PYTHON}" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_example.py"
              ${job} ${ranks} ${ARGN})
  endif()
endfunction()

# The same for a restart or a mesh load; check_restart.py names the jobs. A target is built first.
function(h5reader_check_restart name job program)
  if(TARGET ${program})
    _h5reader_build_with_labels(${program})
    set(program $<TARGET_FILE:${program}>)
  endif()
  if(H5READER_TEST_PYTHON)
    h5reader_add_test(${name} ENVIRONMENT ${python_environment} LABELS mpi
      COMMAND "${H5READER_TEST_PYTHON}" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_restart.py"
              ${job} ${program} ${ARGN})
  endif()
endfunction()
