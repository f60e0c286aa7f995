# The module h5reader, as the target h5reader::fortran. A compiled module serves only the compiler
# that made it, so the library beside it is static.
get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
set(is_wanted OFF)
if(PROJECT_IS_TOP_LEVEL OR "Fortran" IN_LIST languages)
  set(is_wanted ON)
endif()
option(H5READER_BUILD_FORTRAN "Build the Fortran module, if there is a compiler" ${is_wanted})
# gfortran cannot link the sanitizers of another compiler.
if(NOT H5READER_BUILD_FORTRAN OR SKBUILD OR H5READER_FUZZ
   OR (H5READER_SANITIZE AND NOT CMAKE_C_COMPILER_ID STREQUAL "GNU"))
  return()
endif()

include(CheckLanguage)
check_language(Fortran)
if(NOT CMAKE_Fortran_COMPILER)
  message(STATUS "h5reader: no Fortran compiler, so no Fortran module")
  return()
endif()
enable_language(Fortran)

# The layout of a descriptor is the Fortran compiler's own, so its header is the one to use.
list(TRANSFORM CMAKE_Fortran_IMPLICIT_LINK_DIRECTORIES APPEND /include OUTPUT_VARIABLE folders)
find_file(H5READER_FORTRAN_BINDING_HEADER ISO_Fortran_binding.h NO_DEFAULT_PATH
          PATHS ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES} ${folders})
if(NOT H5READER_FORTRAN_BINDING_HEADER OR
   (CMAKE_Fortran_COMPILER_ID STREQUAL "GNU" AND CMAKE_Fortran_COMPILER_VERSION VERSION_LESS 12))
  message(STATUS "h5reader: no Fortran module, which needs the C descriptors of Fortran 2018: "
                 "gfortran 12, or another compiler and -DH5READER_FORTRAN_BINDING_HEADER")
  return()
endif()
configure_file("${H5READER_FORTRAN_BINDING_HEADER}" binding/ISO_Fortran_binding.h COPYONLY)

add_library(h5reader_fortran STATIC h5reader.f90 arguments.c handles.c reads.c selections.c)
add_library(h5reader::fortran ALIAS h5reader_fortran)
set(modules "${CMAKE_CURRENT_BINARY_DIR}/modules")
set_target_properties(h5reader_fortran PROPERTIES
  EXPORT_NAME fortran POSITION_INDEPENDENT_CODE ON Fortran_MODULE_DIRECTORY "${modules}")
target_include_directories(h5reader_fortran SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/binding")
target_include_directories(h5reader_fortran INTERFACE
  "$<BUILD_INTERFACE:${modules}>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/h5reader>")
target_compile_definitions(h5reader_fortran PRIVATE H5READER_USE_MPI=0)
target_link_libraries(h5reader_fortran PUBLIC h5reader::h5reader)

# For this tree's own Fortran. Its tests and examples take the MPI wrapper beside the C one, since
# a machine may have several.
if(MPI_C_COMPILER MATCHES "^(.*)mpicc([^/]*)$")
  set(MPI_Fortran_COMPILER "${CMAKE_MATCH_1}mpif90${CMAKE_MATCH_2}" CACHE FILEPATH "")
endif()
add_library(h5reader_fortran_warnings INTERFACE)
set(warnings -std=f2018 -Wall -Wextra $<$<BOOL:${H5READER_WERROR}>:-Werror>)
target_compile_options(h5reader_fortran_warnings INTERFACE
  "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:${warnings}>")
target_link_libraries(h5reader_fortran PRIVATE $<BUILD_INTERFACE:h5reader_fortran_warnings>)

if(H5READER_INSTALL)
  install(TARGETS h5reader_fortran EXPORT h5reader)
  install(FILES "${modules}/h5reader.mod" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/h5reader")
endif()
