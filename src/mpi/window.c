#include "mpi/window.h"

#include "base/arithmetic.h"
#include "base/linux.h"
#include "base/memory.h"
#include "mpi/communicator.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

/* MPI_Finalize unmaps a window, and a program may well use its results after that. So we use the
 * pages through a mapping of our own. Its first page counts the ranks that have abandoned it. */
struct window {
    MPI_Win handle;
    char *pages;
    size_t bytes;
    int rank_count;
    pid_t process;
};

/* Sets `*holds` to whether it holds on every rank. */
static h5reader_status holds_on_all(rank_group *node, bool *holds) {
    uint64_t least = *holds;
    h5reader_status status = group_reduce(node, REDUCE_MIN, &least, 1);
    *holds = status == H5READER_OK && least > 0;
    return status;
}

/* The first rank asks for all of it, with a page to spare, since MPI need not align it. */
static bool map_window(window *w, rank_group *node) {
    size_t page = page_bytes();
    char *base = NULL;
    MPI_Aint size = group_rank(node) == 0 ? (MPI_Aint)(w->bytes + page) : 0;
    int unit = 1;
    group_count_call(node);
    if (MPI_Win_allocate_shared(size, unit, MPI_INFO_NULL, group_comm(node), (void *)&base,
                                &w->handle) != MPI_SUCCESS) {
        w->handle = MPI_WIN_NULL;
        return false;
    }
    MPI_Win_set_errhandler(w->handle, MPI_ERRORS_RETURN);
    if (MPI_Win_shared_query(w->handle, 0, &size, &unit, (void *)&base) == MPI_SUCCESS) {
        w->pages = map_again(base + (page - (uintptr_t)base % page) % page, w->bytes);
    }
    return w->pages != NULL;
}

/* Each rank takes an equal part. That is quicker, and spreads the pages over the sockets. */
static bool commit_own_part(const window *w, const rank_group *node) {
    size_t part = divide_up(w->bytes / page_bytes(), (uint64_t)w->rank_count) * page_bytes();
    size_t begin = smaller(part * (size_t)group_rank(node), w->bytes);
    return commit_pages(w->pages + begin, smaller(part, w->bytes - begin));
}

/* Open MPI hangs if the first rank cannot make the window, so the room is checked beforehand. It
 * needs a little more for itself, and the job's messages must still find some. */
static h5reader_status acquire(window *w, rank_group *node, const char **shortage) {
    bool holds = w != NULL && shared_memory_fits(saturating_sum(w->bytes, w->bytes / 16 + MIB));
    *shortage = "the node has too little shared memory free, in /dev/shm";
    TRY(holds_on_all(node, &holds));
    if (!holds || w == NULL) {
        return H5READER_OK;
    }
    bool is_mapped = map_window(w, node);
    holds = is_mapped && commit_own_part(w, node);
    TRY(holds_on_all(node, &holds));
    if (holds) {
        *shortage = NULL;
    } else if (!is_mapped) {
        *shortage = "MPI could not make a shared window";
    }
    return H5READER_OK;
}

h5reader_status window_open(rank_group *node, size_t bytes, window **opened,
                            const char **shortage) {
    window *w = allocate(1, sizeof *w);
    if (w != NULL) {
        *w = (window){.handle = MPI_WIN_NULL,
                      .bytes = saturating_product(divide_up(bytes, page_bytes()) + 1, page_bytes()),
                      .rank_count = group_size(node),
                      .process = getpid()};
    }
    h5reader_status status = acquire(w, node, shortage);
    if (*shortage != NULL) {
        window_close(w);
        w = NULL;
    }
    *opened = w;
    return status;
}

void *window_memory(const window *w) {
    return w->pages + page_bytes();
}

static void unmap(window *w) {
    if (w->pages != NULL) {
        munmap(w->pages, w->bytes);
    }
    free(w);
}

void window_close(window *w) {
    if (w == NULL) {
        return;
    }
    if (w->handle != MPI_WIN_NULL && w->process == getpid() && mpi_is_running()) {
        MPI_Win_free(&w->handle);
    }
    unmap(w);
}

/* The child of a fork is not counted, or its exit would take the pages from the ranks. */
void window_abandon(window *w) {
    if (w == NULL) {
        return;
    }
    atomic_int *abandoned = (void *)w->pages;
    if (w->process == getpid() && atomic_fetch_add(abandoned, 1) + 1 == w->rank_count) {
        discard_pages(w->pages, w->bytes);
    }
    unmap(w);
}
