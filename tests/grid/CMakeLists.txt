h5reader_add_test(grid_dims SOURCES dims.c)
h5reader_add_test(grid_arrange SOURCES arrange.c LIBRARIES h5reader_internal)
h5reader_add_test(grid_without_mpi SOURCES without_mpi.c)
h5reader_add_test(grid_blocks SOURCES blocks.c ENVIRONMENT H5READER_TEST_ALONE=1)
h5reader_add_mpi_test(grid_blocks_job COMMAND grid_blocks RANKS 4 IO ompio romio)

set(example_ranks 1)
if(H5READER_HAVE_MPI)
  set(example_ranks 6)
  # The environment tells the test what the launcher fakes.
  h5reader_add_mpi_test(grid_machine SOURCES machine.c RANKS 1)
  h5reader_add_mpi_test(grid_machine_nodes COMMAND grid_machine RANKS 5 NODES 2
                        ENVIRONMENT FAKED_NODES=2)
  h5reader_add_mpi_test(grid_machine_sockets COMMAND grid_machine RANKS 8 NODES 2 SOCKETS 2
                        ENVIRONMENT FAKED_NODES=2 FAKED_SOCKETS=2)
  h5reader_add_mpi_test(grid_halo_cells SOURCES halo_cells.c RANKS 16 NODES 4)

  h5reader_add_mpi_test(grid_placement SOURCES placement.c RANKS 6 ARGS "generated_*")
  # Every third rank straddles two sockets; then one rank in five does.
  h5reader_add_mpi_test(grid_straddling COMMAND grid_placement ARGS "launched_*"
                        RANKS 6 SOCKETS 4 CORES 2)
  h5reader_add_mpi_test(grid_straddling COMMAND grid_placement ARGS "launched_*"
                        RANKS 5 SOCKETS 2 CORES 8)
endif()

if(H5READER_BUILD_EXAMPLES)
  h5reader_add_test(grid_example COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/example.sh"
                    ARGS $<TARGET_FILE_DIR:read_mesh> ${example_ranks} ${H5READER_TEST_DATA})
  add_dependencies(tests-grid make_series read_mesh count_peaks)
endif()
