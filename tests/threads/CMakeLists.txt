find_package(Threads REQUIRED)
h5reader_add_test(threads SOURCES threads.c LIBRARIES h5reader::h5reader Threads::Threads)
