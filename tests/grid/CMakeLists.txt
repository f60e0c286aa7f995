h5reader_add_test(grid_dims SOURCES dims.c)
h5reader_add_test(grid_arrange SOURCES arrange.c LIBRARIES h5reader_internal)
h5reader_add_test(grid_without_mpi SOURCES without_mpi.c)
h5reader_add_mpi_test(grid_blocks SOURCES blocks.c RANKS 1 4 IO ompio romio)

if(H5READER_HAVE_MPI)
  # The environment tells the test what the launcher fakes.
  h5reader_add_mpi_test(grid_machine SOURCES machine.c RANKS 1 4)
  h5reader_add_mpi_test(grid_machine_nodes COMMAND grid_machine RANKS 5 8 NODES 2
                        ENVIRONMENT FAKED_NODES=2)
  h5reader_add_mpi_test(grid_machine_sockets COMMAND grid_machine RANKS 8 NODES 2 SOCKETS 2
                        ENVIRONMENT FAKED_NODES=2 FAKED_SOCKETS=2)
  h5reader_add_mpi_test(grid_halo_cells SOURCES halo_cells.c RANKS 16 NODES 4)
endif()
