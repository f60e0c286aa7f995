# Only tests/simulation/run builds this program. It links the library of a build without MPI, and
# transport.c takes the place of that build's stand-ins for src/mpi, since it is linked first.
find_library(SIMGRID_LIBRARY simgrid)
find_path(SIMGRID_INCLUDE_DIR smpi/smpi.h)
if(NOT SIMGRID_LIBRARY OR NOT SIMGRID_INCLUDE_DIR)
  return()
endif()

add_executable(simulate EXCLUDE_FROM_ALL
  main.c workloads.c sonata.c inputs.c rank.c storage.c transport.c memory.c clock_engine.c smpi_engine.c
  "${PROJECT_SOURCE_DIR}/examples/sonata/load.c")
target_compile_definitions(simulate PRIVATE H5READER_USE_MPI=0)
target_include_directories(simulate SYSTEM PRIVATE "${SIMGRID_INCLUDE_DIR}")
target_link_libraries(simulate PRIVATE h5reader_internal sonata_circuit "${SIMGRID_LIBRARY}")
target_link_options(simulate PRIVATE LINKER:--allow-multiple-definition)
