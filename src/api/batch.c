#include "api/batch.h"

#include "api/metadata.h"
#include "api/request.h"
#include "backends/auto.h"
#include "base/stopping.h"

static bool is_built_in(const h5reader_pending *p) {
    return p->batch.file->backend->entry->is_built_in;
}

/* A user's backend gets no mapped dataset. H5Dread cannot read a joined one, and makes up fill
 * values for a source dataset that it does not find. */
static bool goes_to_backend(const h5reader_pending *p, const stored_dataset *d) {
    return d->route == ROUTE_MAPPED ? is_built_in(p) : d->route != ROUTE_MEMORY;
}

/* ---- Opening ---- */

static h5reader_status bind_request(h5reader_pending *p, const h5reader_read *read,
                                    h5reader_request **for_backend) {
    read_batch *b = &p->batch;
    if (read->dataset == NULL || read->selection == NULL) {
        p->got_null = true;
        return h5reader_fail_null(read->dataset == NULL ? "the dataset" : "the selection");
    }
    const stored_dataset *d = &read->dataset->whole->stored;
    const h5reader_file *home = read->dataset->file;
    if (home != b->file && home->origin != b->file) {
        return stored_blame(d, FAIL(H5READER_ERROR_ARGUMENT,
                                    "it was not opened from the batch's file, %s, or a view of it",
                                    b->file->path));
    }
    b->has_views |= home != b->file;
    bound_request *r = &p->requests[p->count++];
    memset(r, 0, sizeof *r);
    if (p->holds_handles) {
        r->held_dataset = read->dataset;
        atomic_fetch_add(&read->dataset->references, 1);
        r->held_selection = selection_retain(read->selection);
    }
    TRY(stored_blame(d, request_bind(r, read, goes_to_backend(p, d) && !is_built_in(p))));
    if (goes_to_backend(p, d)) {
        for_backend[b->count++] = &r->base;
    }
    if (d->route == ROUTE_HDF5 && b->in_background) {
        b->blocking_reason = "a dataset is left to H5Dread, which needs the calling thread";
    }
    return H5READER_OK;
}

static h5reader_status bind_batch(h5reader_pending *p, const h5reader_read *reads, size_t count) {
    if (reads == NULL && count > 0) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the array of %zu reads is NULL", count);
    }
    p->requests = count <= 1 ? &p->only.request : allocate(count, sizeof(request_room));
    TRY(allocated(p->requests));
    h5reader_request **for_backend = (h5reader_request **)(p->requests + count);
    p->batch.requests = for_backend;
    for (size_t i = 0; i < count; i++) {
        TRY(bind_request(p, &reads[i], for_backend));
    }
    return H5READER_OK;
}

/* ---- Completing ---- */

static h5reader_status complete_request(const h5reader_pending *p, bound_request *r) {
    TRY(goes_to_backend(p, r->wanted.dataset) ? H5READER_OK : read_alone(p->batch.file, &r->base));
    return request_complete(r);
}

static h5reader_status complete(h5reader_pending *p) {
    read_batch *b = &p->batch;
    h5reader_status status =
        p->is_running ? delegate_finish(b->file->backend, b) : failure_raise(&p->failure);
    p->is_running = false;
    for (size_t i = 0; i < p->count && status == H5READER_OK; i++) {
        status = stored_blame(p->requests[i].wanted.dataset, complete_request(p, &p->requests[i]));
    }
    if (status != H5READER_OK) {
        failure_locate(b->file->path, NULL);
    }
    return status;
}

static const char *why_independent(const h5reader_file *file) {
    if (file->reader->group == NULL) {
        return "the reader has no communicator";
    }
    return file->site.base.collective_transfer ? "this backend reads independently"
                                               : "the option collective_transfer is false";
}

static void count_batch(const read_batch *b) {
    meter *m = &b->file->meter;
    const char *reason = NULL;
    for (size_t i = 0; i < b->count; i++) {
        const bound_request *r = bound(b->requests[i]);
        meter_add(m, STATISTIC(bytes_wanted), r->base.size * r->base.element_bytes);
        meter_add(m, r->was_collective ? STATISTIC(collective_reads) : STATISTIC(independent_reads),
                  1);
        meter_add(m, STATISTIC(hdf5_reads), r->wanted.dataset->route == ROUTE_HDF5);
        if (reason == NULL) {
            reason = r->independent_reason != NULL || r->was_collective ? r->independent_reason
                                                                        : why_independent(b->file);
        }
    }
    if (b->count > 0) {
        atomic_store_explicit(&b->file->independent_reason, reason, memory_order_release);
    }
}

/* So that a later NULL handle is not blamed on a failure that has nothing to do with it. */
static void note_outcome_of_read(h5reader_status status, bool got_null) {
    failure *last = last_failure();
    if (status != H5READER_OK && !got_null) {
        last->bearing = EXPLAINS_NO_NULL;
    } else if (status == H5READER_OK && last->bearing == EXPLAINS_NULL) {
        last->bearing = MAY_EXPLAIN_NULL;
    }
}

/* ---- The three steps ---- */

/* Each step is bracketed by these two. The first gives the collective calls made so far. */
static uint64_t enter(const read_batch *b) {
    allow_stopping(b->group == NULL || group_size(b->group) == 1);
    return b->group != NULL ? group_call_count(b->group) : 0;
}

static void leave(const read_batch *b, uint64_t earlier_calls) {
    allow_stopping(false);
    if (b->group != NULL) {
        meter_add(&b->file->meter, STATISTIC(collective_calls),
                  group_call_count(b->group) - earlier_calls);
    }
}

static h5reader_status start(h5reader_pending *p) {
    read_batch *b = &p->batch;
    if (b->count == 0 && !b->is_uneven) {
        return H5READER_OK;
    }
    if (!is_built_in(p) && !b->has_views) {
        return read_part_by_part(b, (uint64_t *)(b->requests + p->count));
    }
    TRY(delegate_start(b->file->backend, b));
    p->is_running = true;
    return H5READER_OK;
}

/* It is left asking for nothing, in case the other ranks go on to read together. */
static h5reader_status read_before_agreeing(h5reader_pending *p) {
    failure_keep_first(&p->failure, start(p));
    h5reader_status status = complete(p);
    p->failure.status = H5READER_OK;
    for (size_t i = 0; i < p->count; i++) {
        p->requests[i].read.transfer.client_count = 0;
    }
    return status;
}

/* One collective call tells whether all ranks are in this call and have bound the same datasets.
 * Ranks that read for themselves do so first, so that it carries the outcome too. */
static h5reader_status agree_on_batch(h5reader_pending *p, const h5reader_read *reads,
                                      h5reader_status status) {
    read_batch *b = &p->batch;
    uint64_t datasets = HASH_SEED;
    for (size_t i = 0; status == H5READER_OK && i < p->count; i++) {
        datasets = hash_number(datasets, reads[i].dataset->signature);
    }
    bool has_read = status == H5READER_OK && backend_vote(b) && !p->holds_handles;
    status = has_read ? read_before_agreeing(p) : status;
    enum { IS_UNREAD, HAS_VIEWS, VOTE, HIGHEST, LOWEST };
    uint64_t most[] = {!has_read, b->has_views, b->vote, datasets >> 1, ~datasets >> 1};
    uint64_t signature = call_signature(b->file, p->holds_handles ? "start_reads" : "read", NULL);
    size_t outer = meter_enter(&b->file->meter, STATISTIC(exchange_nanoseconds));
    status = group_agree_on(b->group, status, signature, most, LENGTH_OF(most));
    meter_leave(&b->file->meter, outer);
    TRY(status);
    b->has_views = most[HAS_VIEWS];
    b->vote = most[VOTE];
    b->is_uneven = most[HIGHEST] + most[LOWEST] != UINT64_MAX >> 1;
    TRY(b->is_uneven && !b->has_views ? group_agree(b->group, H5READER_OK, datasets) : H5READER_OK);
    p->is_open = most[IS_UNREAD];
    p->number = ++b->file->reader->batches_agreed;
    return H5READER_OK;
}

void batch_begin(h5reader_pending *p, h5reader_file *file, rank_group *group,
                 const h5reader_read *reads, size_t count, bool is_started,
                 h5reader_status status) {
    memset(p, 0, offsetof(h5reader_pending, only));
    p->failure.status = H5READER_OK;
    p->holds_handles = is_started;
    p->generation = fork_generation();
    read_batch *b = &p->batch;
    b->file = is_started ? h5reader_retain_file(file) : file;
    b->group = group;
    /* With a group, the ranks have agreed on that when they made the reader. */
    b->in_background =
        is_started && file->reader->may_start_threads && (group != NULL || mpi_allows_threads());
    if (is_started && !b->in_background) {
        b->blocking_reason = "MPI runs at MPI_THREAD_SINGLE, which allows no other thread";
    }
    uint64_t calls = enter(b);
    if (status == H5READER_OK) {
        status = bind_batch(p, reads, count);
    }
    p->is_open = group == NULL && status == H5READER_OK;
    status = group != NULL ? agree_on_batch(p, reads, status) : status;
    failure_keep_first(&p->failure, p->is_open ? start(p) : status);
    leave(b, calls);
}

bool batch_progress(h5reader_pending *p) {
    uint64_t calls = enter(&p->batch);
    bool is_done = !p->is_running || delegate_progress(p->batch.file->backend, &p->batch);
    leave(&p->batch, calls);
    return is_done;
}

h5reader_status batch_end(h5reader_pending *p) {
    read_batch *b = &p->batch;
    uint64_t calls = enter(b);
    h5reader_status status = p->is_open ? complete(p) : failure_raise(&p->failure);
    if (p->is_open && b->group != NULL && p->generation == fork_generation()) {
        size_t outer = meter_enter(&b->file->meter, STATISTIC(exchange_nanoseconds));
        status = group_agree(b->group, status, p->number);
        meter_leave(&b->file->meter, outer);
    }
    leave(b, calls);
    note_outcome_of_read(status, p->got_null);
    if (status == H5READER_OK) {
        count_batch(b);
    }
    for (size_t i = 0; i < p->count; i++) {
        request_release(&p->requests[i], status);
    }
    if (p->requests != &p->only.request) {
        free(p->requests);
    }
    if (p->holds_handles) {
        h5reader_close_file(b->file);
    }
    return status;
}
