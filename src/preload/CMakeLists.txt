set(needed "${CMAKE_CURRENT_BINARY_DIR}/needed.h")
add_custom_command(OUTPUT "${needed}"
  COMMAND "${CMAKE_COMMAND}" "-DOBJDUMP=${CMAKE_OBJDUMP}" "-DLIBRARY=$<TARGET_FILE:h5reader>"
          "-DHEADER=${needed}" -P "${CMAKE_CURRENT_SOURCE_DIR}/Needed.cmake"
  DEPENDS h5reader Needed.cmake VERBATIM)

# It loads libh5reader from its own folder, so it is built beside it too.
add_library(h5reader_preload MODULE loading.c objects.c preload.c ../interop/tally.c "${needed}")
set_target_properties(h5reader_preload PROPERTIES
  C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/..")
target_include_directories(h5reader_preload PRIVATE .. "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(h5reader_preload SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS})
target_link_libraries(h5reader_preload PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(h5reader_preload PRIVATE LINKER:--as-needed)

add_library(h5reader_wrap STATIC wrap.c)
set_target_properties(h5reader_wrap PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(h5reader_wrap PRIVATE ..)

if(TARGET h5reader_cli)
  add_dependencies(h5reader_cli h5reader_preload)
endif()
if(H5READER_INSTALL OR SKBUILD)
  install(TARGETS h5reader_preload DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endif()
if(H5READER_INSTALL)
  install(TARGETS h5reader_wrap)
endif()
