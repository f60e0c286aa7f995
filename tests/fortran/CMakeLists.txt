include("${PROJECT_SOURCE_DIR}/tests/python/Interpreter.cmake")
if(NOT TARGET h5reader::fortran OR NOT H5READER_TEST_PYTHON)
  return()
endif()
enable_language(Fortran)

# Always optimised: that is where a compiler exploits what an interface promises.
add_executable(fortran_module module.F90)
target_compile_options(fortran_module PRIVATE -O2)
target_link_libraries(fortran_module PRIVATE h5reader::fortran h5reader_fortran_warnings)
_h5reader_build_with_labels(fortran_module)

set(ranks 1)
if(TARGET fortran_restart)
  find_package(MPI QUIET COMPONENTS Fortran)
  target_compile_definitions(fortran_module PRIVATE USE_MPI)
  target_link_libraries(fortran_module PRIVATE MPI::MPI_Fortran)
  set(ranks 4)
  h5reader_check_restart(example_restart_fortran restart fortran_restart)
  h5reader_check_restart(example_load_mesh_fortran mesh fortran_load_mesh)

  # The first program of the manual.
  set(source "${PROJECT_SOURCE_DIR}/docs/fortran.md")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  file(READ "${source}" page)
  string(REGEX MATCH "```fortran\n(program [^`]*)```" block "${page}")
  file(CONFIGURE OUTPUT manual.f90 CONTENT "${CMAKE_MATCH_1}" @ONLY)
  add_executable(fortran_manual "${CMAKE_CURRENT_BINARY_DIR}/manual.f90")
  target_link_libraries(fortran_manual PRIVATE h5reader::fortran MPI::MPI_Fortran)
  _h5reader_build_with_labels(fortran_manual)
  set(manual $<TARGET_FILE:fortran_manual>)
endif()
# Fortran starts MPI past cmake/leak_rules.c, so MPI's leaks must be told by their whole stacks.
h5reader_add_test(fortran_module
  ENVIRONMENT ${python_environment} ASAN_OPTIONS=fast_unwind_on_malloc=0
  COMMAND "${H5READER_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/check_module.py"
          $<TARGET_FILE:fortran_module> ${ranks} ${manual})
