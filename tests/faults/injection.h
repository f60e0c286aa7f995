/* Makes the library's own calls fail, through the linker's --wrap. Of the calls made inside HDF5,
 * MPI and libdeflate, it reaches only the collective read. */
#ifndef TESTS_FAULTS_INJECTION_H
#define TESTS_FAULTS_INJECTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    FAULT_NONE,
    FAULT_NO_MEMORY,    /* malloc, calloc, realloc and strdup */
    FAULT_READ_ERROR,   /* pread, preadv2 and MPI_File_read_at, as are the next two */
    FAULT_END_OF_FILE,  /* this read and all later ones give nothing */
    FAULT_PARTIAL_READ, /* half of the bytes: not an error */
    FAULT_INTERRUPTED,  /* EINTR: not an error */
    FAULT_NO_THREAD,    /* not an error */
    FAULT_NO_MPI_FILE   /* MPI_File_open */
} fault;

/* The call of that kind with this number, counted from 1, will fail; if `lasting`, all later too.
 */
void inject(fault kind, uint64_t number, bool lasting);

/* Ends the injection, and says whether the fault was reached. */
bool injection_end(void);

/* What preadv2(RWF_NOWAIT) fails with from now on: EAGAIN stands for a cold cache. 0: it works. */
void refuse_reads_without_waiting(int error);

/* Counted since the process began. */
size_t live_allocations(void);
uint64_t read_ahead_calls(void);

#endif
