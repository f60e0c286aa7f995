find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET GLOBAL cmocka)

# It leaves the choice of h5reader library (shared, static or internal) to each test.
add_library(test_support STATIC checks.c random.c runner.c sample.c scratch.c trace.c writing.c)
target_include_directories(test_support PUBLIC . "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(test_support PUBLIC PkgConfig::CMOCKA h5reader_hdf5 h5reader_mpi)
