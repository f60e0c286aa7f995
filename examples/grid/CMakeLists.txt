# The benchmark generates its series with this library too.
add_library(wave_series STATIC wave.c)
target_include_directories(wave_series PUBLIC .)
target_link_libraries(wave_series PRIVATE h5reader_hdf5 m)

add_executable(make_series make_series.c)
target_link_libraries(make_series PRIVATE wave_series)

add_executable(read_mesh read_mesh.c halo_exchange.c)
target_include_directories(read_mesh PRIVATE ../sonata) # job.h
target_link_libraries(read_mesh PRIVATE h5reader::h5reader h5reader_mpi)

add_executable(count_peaks count_peaks.c)
target_include_directories(count_peaks PRIVATE ../sonata)
target_link_libraries(count_peaks PRIVATE h5reader::h5reader h5reader_mpi)
