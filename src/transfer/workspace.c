#include "transfer/workspace.h"

#include "base/locks.h"

/* malloc starts a large block 16 bytes into a page. On AMD's Zen, the kernel's copy from the start
 * of a page to such an address runs at a third of its usual speed. */
#define BUFFER_ALIGNMENT (4 * KIB)

h5reader_status executor_create(executor *owner, uint64_t cache_size, size_t threads) {
    owner->cache.capacity = cache_size;
    owner->idle = allocate_zeroed(1, sizeof *owner->idle);
    TRY(allocated(owner->idle));
    return pool_lend(&owner->idle->threads, threads);
}

h5reader_status workspace_take(executor *owner, workspace **taken) {
    lock_take(LOCK_CACHE);
    workspace *w = owner->idle;
    owner->idle = w != NULL ? w->next_idle : NULL;
    lock_release(LOCK_CACHE);
    *taken = w != NULL ? w : allocate_zeroed(1, sizeof *w);
    return allocated(*taken);
}

static void free_buffers(workspace *w) {
    for (size_t i = 0; i < w->worker_count; i++) {
        buffer_free(&w->workers[i].bytes);
        buffer_free(&w->workers[i].parts);
        decoder_free(&w->workers[i].decoder);
    }
    free(w->workers);
    w->workers = NULL;
    w->worker_count = w->largest_decoded = 0;
}

void workspace_give_back(executor *owner, workspace *w, uint64_t buffer_size) {
    if (w == NULL) {
        return;
    }
    uint64_t held = 2 * w->largest_decoded * w->worker_count;
    for (size_t i = 0; i < w->worker_count; i++) {
        held += w->workers[i].bytes.capacity + w->workers[i].parts.capacity;
    }
    if (held > buffer_size) {
        free_buffers(w);
    }
    lock_take(LOCK_CACHE);
    w->next_idle = owner->idle;
    owner->idle = w;
    lock_release(LOCK_CACHE);
}

h5reader_status workspace_provide_workers(workspace *w, size_t count) {
    if (count > w->worker_count) {
        free_buffers(w);
        w->workers = allocate_zeroed(count, sizeof *w->workers);
        TRY(allocated(w->workers));
        w->worker_count = count;
    }
    return H5READER_OK;
}

unsigned char *workspace_buffer(workspace *w, size_t worker, uint64_t bytes) {
    unsigned char *start =
        buffer_scratch(&w->workers[worker].bytes, saturating_sum(bytes, BUFFER_ALIGNMENT));
    return start != NULL ? start + -(uintptr_t)start % BUFFER_ALIGNMENT : NULL;
}

void executor_free(executor *owner) {
    for (workspace *w = owner->idle, *next = NULL; w != NULL; w = next) {
        next = w->next_idle;
        pool_free(w->threads);
        free_buffers(w);
        work_list_free(&w->list);
        free(w);
    }
    cache_free(&owner->cache);
}
