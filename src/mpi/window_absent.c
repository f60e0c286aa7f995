/* Without MPI no rank shares a node with another, so these only complete the link. */
#include "mpi/window.h"

h5reader_status window_open(rank_group *node, size_t bytes, window **opened,
                            const char **shortage) {
    (void)node, (void)bytes;
    *opened = NULL;
    *shortage = "h5reader was built without MPI";
    return H5READER_OK;
}

void *window_memory(const window *w) {
    (void)w;
    return NULL;
}

void window_close(window *w) {
    (void)w;
}

void window_abandon(window *w) {
    (void)w;
}
