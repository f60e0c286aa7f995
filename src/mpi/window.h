/* Memory that the ranks of a node share. */
#ifndef H5READER_MPI_WINDOW_H
#define H5READER_MPI_WINDOW_H

#include "mpi/group.h"

typedef struct window window;

/* Collective over `node`. Where the memory cannot be had, `*opened` is NULL on all its ranks, and
 * `*shortage` says why. Otherwise every page exists, so that using it cannot raise SIGBUS. */
h5reader_status window_open(rank_group *node, size_t bytes, window **opened, const char **shortage);

/* It starts a page, and stays valid after MPI_Finalize. */
void *window_memory(const window *w);

/* Collective over the node; harmless after MPI_Finalize. */
void window_close(window *w);

/* Local, and calls no MPI. The last rank of the node to call it gives the pages back. */
void window_abandon(window *w);

#endif
