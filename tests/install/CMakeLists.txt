set(here "${CMAKE_CURRENT_SOURCE_DIR}")

h5reader_add_test(install.exports LABELS no-sanitizer
  COMMAND "${here}/exports" "${PROJECT_SOURCE_DIR}/include"
          $<TARGET_FILE:h5reader> $<TARGET_FILE:h5reader_static>)

h5reader_add_test(released_structs SOURCES released_structs.c)

h5reader_add_test(install.abi LABELS slow COMMAND "${here}/abi" check $<TARGET_FILE:h5reader>)
add_custom_target(update-abi COMMAND "${here}/abi" update $<TARGET_FILE:h5reader> VERBATIM)

if(H5READER_HAVE_MPI AND H5READER_INSTALL AND H5READER_BUILD_CLI)
  foreach(way find_package pkg_config deb fetch_with_serial_hdf5 fetch_without_mpi other_mpi
              compiler_wrapper release_0_1 release_0_2 restarts tutorial)
    h5reader_add_test(install.${way} LABELS slow TIMEOUT 300
      COMMAND "${here}/check" ${way} "${PROJECT_BINARY_DIR}")
  endforeach()
endif()
