# Writes HEADER, with the names by which LIBRARY asks the loader for HDF5 and MPI, and its own.
execute_process(COMMAND "${OBJDUMP}" -p "${LIBRARY}" OUTPUT_VARIABLE headers
                COMMAND_ERROR_IS_FATAL ANY)
set(names NEEDED_HDF5 NEEDED_MPI LIBRARY_NAME)
set(patterns "NEEDED +(libhdf5[^\n]*)" "NEEDED +(libmpi[^\n]*)" "SONAME +([^\n]*)")
set(text "")
foreach(name pattern IN ZIP_LISTS names patterns)
  string(REGEX MATCH "${pattern}" line "${headers}")
  string(APPEND text "#define ${name} \"${CMAKE_MATCH_1}\"\n")
endforeach()
file(CONFIGURE OUTPUT "${HEADER}" CONTENT "${text}")
