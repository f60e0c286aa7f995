# The library's folders. Each includes only those before it, which .ci/lint checks.
set(core_folders base selection plan codec decode storage hdf5 ranks mpi transfer exchange backends api interop grid)
set(layer_folders sonata circuit series)

list(TRANSFORM core_folders APPEND /*.c OUTPUT_VARIABLE core_patterns)
list(TRANSFORM layer_folders APPEND /*.c OUTPUT_VARIABLE layer_patterns)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
     ${core_patterns} ${layer_patterns})
file(GLOB absent CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" mpi/*_absent.c)
if(H5READER_HAVE_MPI)
  list(FILTER sources EXCLUDE REGEX "^mpi/.*_absent\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "^mpi/")
  list(APPEND sources ${absent})
endif()

set(public_headers "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                   "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")

add_library(h5reader_dependencies INTERFACE)
target_include_directories(h5reader_dependencies INTERFACE . "${PROJECT_SOURCE_DIR}/include")
target_include_directories(h5reader_dependencies SYSTEM INTERFACE "${LIBDEFLATE_INCLUDE_DIR}")
target_link_libraries(h5reader_dependencies INTERFACE
                      h5reader_hdf5 h5reader_mpi h5reader_optional "${LIBDEFLATE_LIBRARY}"
                      Threads::Threads m)

# Compiled once, for all three libraries.
add_library(h5reader_objects OBJECT ${sources})
set_target_properties(h5reader_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION OFF)
target_compile_options(h5reader_objects PRIVATE -Wmissing-prototypes -fno-semantic-interposition)
# GCC would clear and copy structs with `rep` instructions, which cost a fifth of a small read.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(h5reader_objects PRIVATE -mstringop-strategy=libcall)
endif()
target_link_libraries(h5reader_objects PRIVATE h5reader_dependencies)

# nodelete: HDF5 keeps pointers to the file driver that the library registers.
set(version_script "${PROJECT_SOURCE_DIR}/cmake/h5reader.map")
add_library(h5reader SHARED $<TARGET_OBJECTS:h5reader_objects>)
add_library(h5reader::h5reader ALIAS h5reader)
set_target_properties(h5reader PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS "${version_script}"
  INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(h5reader INTERFACE ${public_headers})
target_link_libraries(h5reader PRIVATE h5reader_dependencies)
target_link_options(h5reader PRIVATE
  "LINKER:--version-script=${version_script}" LINKER:-z,nodelete LINKER:--as-needed)
if(NOT H5READER_SANITIZE AND NOT H5READER_FUZZ)
  target_link_options(h5reader PRIVATE LINKER:--no-undefined)
endif()

# An archive ignores visibility, so internal names would collide with an application's. Linking the
# objects into one lets those names be made local.
add_custom_command(OUTPUT h5reader.o
  COMMAND "${CMAKE_LINKER}" -r -o h5reader.o $<TARGET_OBJECTS:h5reader_objects>
  COMMAND "${CMAKE_OBJCOPY}" --localize-hidden h5reader.o
  DEPENDS h5reader_objects $<TARGET_OBJECTS:h5reader_objects>
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(h5reader_static STATIC h5reader.o)
add_library(h5reader::static ALIAS h5reader_static)
set_target_properties(h5reader_static PROPERTIES
  OUTPUT_NAME h5reader EXPORT_NAME static LINKER_LANGUAGE C)
target_include_directories(h5reader_static INTERFACE ${public_headers})
target_link_libraries(h5reader_static PRIVATE ${H5READER_STATIC_DEPENDENCIES})

# For tests that call internal functions, or wrap the library's own calls with --wrap.
add_library(h5reader_internal STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:h5reader_objects>)
target_link_libraries(h5reader_internal PUBLIC h5reader_dependencies)

if(H5READER_BUILD_CLI AND EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/cli/CMakeLists.txt")
  add_subdirectory(cli)
endif()
if(H5READER_BUILD_PYTHON AND EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/python/CMakeLists.txt")
  add_subdirectory(python)
endif()
foreach(folder preload fortran)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()
