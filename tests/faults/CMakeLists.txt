# Faults are injected into the library's own calls, by linking its objects with --wrap.
set(wrapped malloc calloc realloc strdup free pread preadv2 posix_fadvise pthread_create
            MPI_File_open MPI_File_read_at)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
add_library(fault_injection OBJECT injection.c)
target_link_libraries(fault_injection PUBLIC h5reader_internal)
target_link_options(fault_injection INTERFACE ${wrapped})

h5reader_add_test(faults_hindered_reads SOURCES hindered_reads.c LIBRARIES fault_injection
                  ENVIRONMENT H5READER_TEST_ALONE=1)
h5reader_add_mpi_test(faults_hindered_reads COMMAND faults_hindered_reads RANKS 3 ARGS "ranks_*")

set(leak_rules "LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/hdf5_leaks.supp")
h5reader_add_test(faults_sweep SOURCES sweep.c LIBRARIES fault_injection
                  ENVIRONMENT H5READER_TEST_ALONE=1 SWEPT_OPTIONS=backend=serial "${leak_rules}")
h5reader_add_test(faults_sweep_aggregating COMMAND faults_sweep
                  ENVIRONMENT H5READER_TEST_ALONE=1 SWEPT_OPTIONS=backend=aggregating "${leak_rules}")
h5reader_add_test(faults_sweep_started COMMAND faults_sweep LABELS threads
                  ENVIRONMENT H5READER_TEST_ALONE=1 SWEPT_OPTIONS=threads=2 SWEPT_STARTED=1 "${leak_rules}")

function(add_job_sweep name options)
  h5reader_add_mpi_test(faults_sweep_${name} COMMAND faults_sweep RANKS 3 TIMEOUT 300
                        ENVIRONMENT SWEPT_OPTIONS=${options} "${leak_rules}" ${ARGN})
endfunction()

add_job_sweep(collective backend=collective,aggregators=3,buffer_size=16KiB,owner_read_size=4KiB)
add_job_sweep(relayed backend=collective,aggregators=2,buffer_size=16KiB,relay=always
              ARGS "allocations_fail")
add_job_sweep(started backend=collective,aggregators=2,buffer_size=16KiB,owner_read_size=4KiB
              SWEPT_STARTED=1 ARGS "*_fail")
add_job_sweep(phdf5 backend=phdf5 LABELS no-sanitizer)

h5reader_add_test(faults_memory_bounds SOURCES memory_bounds.c LIBRARIES h5reader_internal
                  ENVIRONMENT H5READER_TEST_ALONE=1 ARGS "alone_*")
target_link_options(faults_memory_bounds PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)
h5reader_add_mpi_test(faults_memory_bounds COMMAND faults_memory_bounds RANKS 8 ARGS "together_*")
