h5reader_add_mpi_test(shared_results SOURCES shared_results.c RANKS 1 3)
h5reader_add_mpi_test(shared_results_nodes COMMAND shared_results RANKS 5 NODES 2
                      ARGS "*one_copy*")
h5reader_add_test(shared_pages SOURCES pages.c LIBRARIES h5reader_internal)

h5reader_add_mpi_test(default_sizes SOURCES default_sizes.c LIBRARIES h5reader_internal RANKS 1 3)
target_link_options(default_sizes PRIVATE LINKER:--wrap=default_memory_limit)
