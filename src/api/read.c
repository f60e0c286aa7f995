/* The dispatcher: validates a batch once, hands it to the backend, and checks what came back. */
#include "api/dataset.h"
#include "api/delegate.h"
#include "api/metadata.h"
#include "hdf5/virtual.h"

#include <inttypes.h>

typedef struct {
    h5reader_file *file;
    rank_group *group; /* NULL if reads are not collective calls */
    bound_request *requests;
    size_t count;
    h5reader_request **for_backend; /* all but those that are in memory already */
    size_t backend_count;
    uint64_t signature;
} batch;

static h5reader_status check_shape(const h5reader_dataset *dataset,
                                   const h5reader_selection *selection, uint64_t *elements) {
    const geometry *g = &dataset->whole->stored.geometry;
    return selection_check(selection, g->axis_count, g->shape, elements);
}

h5reader_status h5reader_read_size(const h5reader_dataset *dataset,
                                   const h5reader_selection *selection, uint64_t *elements) {
    if (dataset == NULL || selection == NULL) {
        return h5reader_fail_null(dataset == NULL ? "the dataset" : "the selection");
    }
    if (elements == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "`elements` is NULL");
    }
    return stored_blame(&dataset->whole->stored, check_shape(dataset, selection, elements));
}

static h5reader_status bind_checked(bound_request *r, const h5reader_read *read) {
    const h5reader_dataset *whole = read->dataset->whole;
    stored_dataset *d = &read->dataset->whole->stored;
    const geometry *g = &d->geometry;
    TRY(output_open(&r->output, g, read->dataset->part, read));
    output_clear(&r->output);
    r->wanted = (wanted_read){.dataset = d, .selection = read->selection, .sink = &r->output.base};
    TRY(wanted_read_bind(&r->wanted));
    bool lies_in_order =
        d->route == ROUTE_FILE && !g->chunked && d->storage == whole->file->storage;
    r->base = (h5reader_request){.dataset = whole,
                                 .axis_count = g->axis_count,
                                 .shape = g->shape,
                                 .size = r->wanted.footprint.size,
                                 .element_bytes = g->element_bytes,
                                 .file_offset = lies_in_order ? g->offset : H5READER_NO_OFFSET,
                                 .hdf5_dataset = d->id,
                                 .hdf5_type = d->memory_type};
    return H5READER_OK;
}

static h5reader_status bind_request(batch *b, bound_request *r, const h5reader_read *read) {
    if (read->dataset == NULL || read->selection == NULL) {
        return h5reader_fail_null(read->dataset == NULL ? "the dataset" : "the selection");
    }
    h5reader_status status =
        read->dataset->file == b->file
            ? bind_checked(r, read)
            : FAIL(H5READER_ERROR_ARGUMENT, "it was not opened from the batch's file, %s",
                   b->file->path);
    TRY(stored_blame(&read->dataset->whole->stored, status));
    b->signature = hash_number(b->signature, read->dataset->signature);
    if (r->wanted.dataset->route != ROUTE_MEMORY) {
        b->for_backend[b->backend_count++] = &r->base;
    }
    return H5READER_OK;
}

static h5reader_status bind_batch(batch *b, const h5reader_read *reads, size_t count) {
    if (reads == NULL && count > 0) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the array of %zu reads is NULL", count);
    }
    b->requests = allocate_zeroed(count, sizeof(bound_request));
    b->for_backend = allocate(count, sizeof(h5reader_request *));
    if (b->requests == NULL || b->for_backend == NULL) {
        return H5READER_ERROR_MEMORY;
    }
    b->count = count;
    for (size_t i = 0; i < count; i++) {
        TRY(bind_request(b, &b->requests[i], &reads[i]));
    }
    return H5READER_OK;
}

static h5reader_status complete(batch *b, bound_request *r) {
    if (r->wanted.dataset->route == ROUTE_MEMORY) {
        TRY(transfer_own(&r->wanted, (transfer){.meter = &b->file->meter}));
    }
    uint64_t delivered = atomic_load(&r->output.base.taken);
    if (delivered != r->base.size) {
        h5reader_fail(H5READER_ERROR_IO,
                      "backend '%s' delivered %" PRIu64 " of %" PRIu64 " elements",
                      h5reader_backend_name(b->file), delivered, r->base.size);
        last_failure()->is_consequence = true;
        return H5READER_ERROR_IO;
    }
    if (atomic_load(&r->delivered_from_outside)) {
        TRY(virtual_check_sources(r->wanted.dataset, &r->wanted.footprint.elements));
    }
    return output_fill_repeats(&r->output);
}

static h5reader_status run_batch(batch *b) {
    if (b->backend_count > 0) {
        /* For a backend's own HDF5 calls. */
        watch w;
        watch_begin(&w, &b->file->meter, b->file->hdf5.owner);
        TRY(watch_end(&w,
                      h5reader_delegate_read(b->file->backend, b->for_backend, b->backend_count)));
    }
    for (size_t i = 0; i < b->count; i++) {
        TRY(stored_blame(b->requests[i].wanted.dataset, complete(b, &b->requests[i])));
    }
    return H5READER_OK;
}

static const char *why_independent(const h5reader_file *file) {
    if (file->reader->group == NULL) {
        return "the reader has no communicator";
    }
    return file->site.base.collective_transfer ? "this backend reads independently"
                                               : "the option collective_transfer is false";
}

static void count_batch(const batch *b) {
    meter *m = &b->file->meter;
    const char *reason = NULL;
    for (size_t i = 0; i < b->backend_count; i++) {
        const bound_request *r = bound(b->for_backend[i]);
        meter_add(m, STATISTIC(bytes_wanted), r->base.size * r->base.element_bytes);
        meter_add(m, r->was_collective ? STATISTIC(collective_reads) : STATISTIC(independent_reads),
                  1);
        if (reason == NULL) {
            reason = r->detour != NULL || r->was_collective ? r->detour : why_independent(b->file);
        }
    }
    if (b->backend_count > 0) {
        atomic_store(&b->file->independent_reason, reason);
    }
}

static h5reader_status agreed(const batch *b, h5reader_status status, uint64_t signature) {
    size_t outer = meter_enter(&b->file->meter, STATISTIC(exchange_nanoseconds));
    status = group_agree(b->group, status, signature);
    meter_leave(&b->file->meter, outer);
    return status;
}

/* `status` is that of the caller's preparations. */
static h5reader_status read_batch(h5reader_file *file, rank_group *group,
                                  const h5reader_read *reads, size_t count,
                                  h5reader_status status) {
    batch b = {.file = file, .group = group, .signature = call_signature(file, "read", NULL)};
    uint64_t earlier_calls = group_call_count(group);
    if (status == H5READER_OK) {
        status = bind_batch(&b, reads, count);
    }
    status = agreed(&b, status, b.signature);
    if (status == H5READER_OK) {
        status = run_batch(&b);
        if (status != H5READER_OK) {
            failure_locate(file->path, NULL);
        }
        status = agreed(&b, status, 0);
    }
    meter_add(&file->meter, STATISTIC(collective_calls), group_call_count(group) - earlier_calls);
    if (status == H5READER_OK) {
        count_batch(&b);
    }
    for (size_t i = 0; i < b.count; i++) {
        if (status != H5READER_OK) {
            output_discard(&b.requests[i].output);
        }
        footprint_free(&b.requests[i].wanted.footprint);
    }
    free(b.requests);
    free((void *)b.for_backend);
    return status;
}

h5reader_status h5reader_read_many(h5reader_file *file, const h5reader_read *reads, size_t count) {
    if (file == NULL) {
        return h5reader_fail_null("the file");
    }
    h5reader *reader = file->reader;
    return read_batch(file, h5reader_reads_are_collective(reader) ? reader->group : NULL, reads,
                      count, H5READER_OK);
}

h5reader_status h5reader_read_selection(h5reader_dataset *dataset,
                                        const h5reader_selection *selection, h5reader_type type,
                                        void *out, size_t out_bytes) {
    if (dataset == NULL) {
        return h5reader_fail_null("the dataset");
    }
    h5reader_read read = {dataset, selection, type, out, out_bytes, 0};
    return h5reader_read_many(dataset->file, &read, 1);
}

void h5reader_free_read(const h5reader_read *read) {
    output o = {0};
    if (read != NULL && read->dataset != NULL && read->selection != NULL &&
        output_open(&o, &read->dataset->whole->stored.geometry, read->dataset->part, read) ==
            H5READER_OK) {
        output_discard(&o);
    }
}

h5reader_status h5reader_read_attribute(h5reader_file *file, const char *object, const char *name,
                                        h5reader_type type, void *out, size_t out_bytes) {
    h5reader_dataset *value = dataset_open_value(file, object, name);
    if (value == NULL) {
        return h5reader_last_status();
    }
    h5reader_selection *all = h5reader_select_all();
    h5reader_read read = {value, all, type, out, out_bytes, 0};
    h5reader_status status = read_batch(file, file->reader->group, &read, 1, allocated(all));
    h5reader_selection_free(all);
    h5reader_close_dataset(value);
    return status;
}
