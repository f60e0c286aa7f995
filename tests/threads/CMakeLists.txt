find_package(Threads REQUIRED)
h5reader_add_test(threads SOURCES threads.c LIBRARIES h5reader::h5reader Threads::Threads)

h5reader_add_test(threads_background SOURCES background.c LIBRARIES h5reader_internal)
target_link_options(threads_background PRIVATE LINKER:--wrap=lock_take)
