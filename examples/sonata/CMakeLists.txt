# The tests and the benchmark generate their circuits with this library too.
add_library(sonata_circuit STATIC circuit.c circuit_cells.c circuit_synapses.c circuit_table.c)
target_include_directories(sonata_circuit PUBLIC .)
target_link_libraries(sonata_circuit PRIVATE h5reader_hdf5)

add_executable(make_circuit make_circuit.c)
target_link_libraries(make_circuit PRIVATE sonata_circuit)

add_executable(load_circuit load_circuit.c load.c)
target_link_libraries(load_circuit PRIVATE h5reader::h5reader h5reader_mpi)

add_executable(read_report read_report.c)
target_link_libraries(read_report PRIVATE h5reader::h5reader h5reader_mpi)
