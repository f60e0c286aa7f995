/* Waiting for other ranks. MPI's own waits spin, and so take a core from the ranks that still work
 * and from the file system's client. */
#ifndef H5READER_MPI_WAITING_H
#define H5READER_MPI_WAITING_H

#include "mpi/library.h"

/* Starts as zeros. Set it to zeros again whenever something has happened. */
typedef struct {
    unsigned polls;
    double start;
} idleness;

/* Call it between polls. It returns at once at first, then yields, and then sleeps for a small part
 * of the time that has passed. So waiting adds little to a short delay or to a long one. A large
 * message moves only while both its ranks poll, so with `moves_data` the sleeps stay short. */
void back_off(idleness *idle, bool moves_data);

/* Completes the request for `bytes` that `call` has started, unless that returned an error as
 * `code`. */
h5reader_status mpi_wait(int code, MPI_Request *request, const char *call, size_t bytes);

#endif
