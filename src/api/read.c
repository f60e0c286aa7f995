/* The dispatcher: validates a batch once, hands it to the backend, and checks what came back. */
#include "api/dataset.h"
#include "api/delegate.h"
#include "api/metadata.h"
#include "api/request.h"
#include "backends/shared_decoding.h"
#include "base/stopping.h"

typedef struct {
    h5reader_file *file;
    rank_group *group; /* NULL if reads are not collective calls */
    bound_request *requests;
    size_t count;
    h5reader_request **for_backend; /* all but those that the library reads itself */
    size_t backend_count;
    uint64_t *part_counts; /* of those */
    uint64_t signature;
} batch;

h5reader_status h5reader_read_size(const h5reader_dataset *dataset,
                                   const h5reader_selection *selection, uint64_t *elements) {
    if (dataset == NULL || selection == NULL) {
        return h5reader_fail_null(dataset == NULL ? "the dataset" : "the selection");
    }
    if (elements == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "`elements` is NULL");
    }
    const stored_dataset *d = &dataset->whole->stored;
    return stored_blame(
        d, selection_check(selection, d->geometry.axis_count, d->geometry.shape, elements));
}

static bool is_built_in(const batch *b) {
    return b->file->backend->entry->is_built_in;
}

/* A user's backend gets no mapped dataset. H5Dread cannot read a joined one, and makes up fill
 * values for a source that it does not find. */
static bool goes_to_backend(const batch *b, const stored_dataset *d) {
    if (d->route == ROUTE_MAPPED) {
        return is_built_in(b);
    }
    return d->route != ROUTE_MEMORY;
}

static h5reader_status bind_request(batch *b, bound_request *r, const h5reader_read *read) {
    if (read->dataset == NULL || read->selection == NULL) {
        return h5reader_fail_null(read->dataset == NULL ? "the dataset" : "the selection");
    }
    const stored_dataset *d = &read->dataset->whole->stored;
    h5reader_status status =
        read->dataset->file == b->file
            ? request_bind(r, read, goes_to_backend(b, d) && !is_built_in(b))
            : FAIL(H5READER_ERROR_ARGUMENT, "it was not opened from the batch's file, %s",
                   b->file->path);
    TRY(stored_blame(d, status));
    b->signature = b->group != NULL ? hash_number(b->signature, read->dataset->signature) : 0;
    if (goes_to_backend(b, d)) {
        b->for_backend[b->backend_count++] = &r->base;
    }
    return H5READER_OK;
}

static h5reader_status bind_batch(batch *b, const h5reader_read *reads, size_t count) {
    if (reads == NULL && count > 0) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the array of %zu reads is NULL", count);
    }
    size_t bytes = sizeof(bound_request) + sizeof(h5reader_request *) + sizeof(uint64_t);
    b->requests = allocate(count, bytes);
    TRY(allocated(b->requests));
    memset(b->requests, 0, count * bytes);
    b->part_counts = (uint64_t *)(b->requests + count);
    b->for_backend = (h5reader_request **)(b->part_counts + count);
    b->count = count;
    for (size_t i = 0; i < count; i++) {
        TRY(bind_request(b, &b->requests[i], &reads[i]));
    }
    return H5READER_OK;
}

static h5reader_status choose_backend(const batch *b, h5reader_delegate **chosen) {
    h5reader_file *file = b->file;
    *chosen = file->backend;
    if (b->group == NULL || !may_share_decoding(&file->site, file->backend->entry->name)) {
        return H5READER_OK;
    }
    bool is_filtered = false;
    decoding_work work = {0};
    for (size_t i = 0; i < b->backend_count; i++) {
        is_filtered |= has_filters(&bound(b->for_backend[i])->read);
        add_decoding_work(&work, &bound(b->for_backend[i])->read);
    }
    uint64_t shares = is_worth_sharing(work);
    TRY(is_filtered ? group_reduce(b->group, REDUCE_MAX, &shares, 1) : H5READER_OK);
    if (shares && file->shared_decoder == NULL) {
        const backend_entry *entry = NULL;
        TRY(registry_resolve(file->reader, "collective", &entry, &(const char *){NULL}));
        file->shared_decoder = delegate_open(file, entry);
    }
    *chosen = shares ? file->shared_decoder : file->backend;
    return *chosen != NULL ? H5READER_OK : h5reader_last_status();
}

static h5reader_status call_backend(const batch *b, h5reader_request *const *requests,
                                    size_t count) {
    h5reader_delegate *backend = NULL;
    TRY(choose_backend(b, &backend));
    /* For a backend's own HDF5 calls. */
    driver_scope scope;
    scope_begin(&scope, &b->file->meter, b->file->hdf5.owner);
    return scope_end(&scope, h5reader_delegate_read(backend, requests, count));
}

static h5reader_status call_with_views(const batch *b, bound_request *views,
                                       h5reader_request **requests) {
    size_t count = 0;
    for (size_t i = 0; i < b->backend_count; i++) {
        for (size_t part = 0; part < larger(b->part_counts[i], 1); part++, count++) {
            request_view_part(&views[count], bound(b->for_backend[i]), part);
            requests[count] = &views[count].base;
        }
    }
    TRY(call_backend(b, requests, count));
    for (size_t i = 0; i < b->backend_count; views += larger(b->part_counts[i++], 1)) {
        bound(b->for_backend[i])->was_collective = views->was_collective;
        bound(b->for_backend[i])->independent_reason = views->independent_reason;
    }
    return H5READER_OK;
}

/* A user's backend knows only products, so it gets each part as a request. All ranks must make the
 * same calls, so those with fewer parts add empty ones. */
static h5reader_status call_part_by_part(const batch *b) {
    for (size_t i = 0; i < b->backend_count; i++) {
        const bound_request *r = bound(b->for_backend[i]);
        b->part_counts[i] = is_product(r->wanted.selection) ? 0 : larger(r->parts.count, 1);
    }
    TRY(group_reduce(b->group, REDUCE_MAX, b->part_counts, b->backend_count));
    uint64_t count = 0;
    bool has_parts = false;
    for (size_t i = 0; i < b->backend_count; i++) {
        count += larger(b->part_counts[i], 1);
        has_parts |= b->part_counts[i] > 0;
    }
    if (!has_parts) {
        return call_backend(b, b->for_backend, b->backend_count);
    }
    bound_request *views = allocate(count, sizeof(bound_request) + sizeof(h5reader_request *));
    h5reader_status status = group_agree(b->group, allocated(views), 0);
    if (status == H5READER_OK && views != NULL) {
        status = call_with_views(b, views, (h5reader_request **)(views + count));
    }
    free(views);
    return status;
}

static h5reader_status complete(const batch *b, bound_request *r) {
    h5reader_file *file = b->file;
    if (!goes_to_backend(b, r->wanted.dataset)) {
        policy rules = serial_policy(file->site.settings, &file->site.base, file->cores);
        TRY(execute_requests(file, &rules, (h5reader_request *[]){&r->base}, 1));
    }
    return request_complete(r);
}

static h5reader_status run_batch(const batch *b) {
    if (b->backend_count > 0) {
        TRY(is_built_in(b) ? call_backend(b, b->for_backend, b->backend_count)
                           : call_part_by_part(b));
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
        meter_add(m, STATISTIC(hdf5_reads), r->wanted.dataset->route == ROUTE_HDF5);
        if (reason == NULL) {
            reason = r->independent_reason != NULL || r->was_collective ? r->independent_reason
                                                                        : why_independent(b->file);
        }
    }
    if (b->backend_count > 0) {
        atomic_store_explicit(&b->file->independent_reason, reason, memory_order_release);
    }
}

static h5reader_status agreed(const batch *b, h5reader_status status, uint64_t signature) {
    if (b->group == NULL) {
        return status;
    }
    size_t outer = meter_enter(&b->file->meter, STATISTIC(exchange_nanoseconds));
    status = group_agree(b->group, status, signature);
    meter_leave(&b->file->meter, outer);
    return status;
}

static bool passes_on_null(const h5reader_read *reads, size_t count) {
    for (size_t i = 0; reads != NULL && i < count; i++) {
        if (reads[i].dataset == NULL || reads[i].selection == NULL) {
            return true;
        }
    }
    return false;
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

/* `status` is that of the caller's preparations. */
static h5reader_status read_batch(h5reader_file *file, rank_group *group,
                                  const h5reader_read *reads, size_t count,
                                  h5reader_status status) {
    batch b = {.file = file,
               .group = group,
               .signature = group != NULL ? call_signature(file, "read", NULL) : 0};
    uint64_t earlier_calls = group_call_count(group);
    if (status == H5READER_OK) {
        status = bind_batch(&b, reads, count);
    }
    status = agreed(&b, status, b.signature);
    if (status == H5READER_OK) {
        allow_stopping(group_size(group) == 1);
        status = run_batch(&b);
        allow_stopping(false);
        if (status != H5READER_OK) {
            failure_locate(file->path, NULL);
        }
        status = agreed(&b, status, 0);
    }
    note_outcome_of_read(status, passes_on_null(reads, count));
    meter_add(&file->meter, STATISTIC(collective_calls), group_call_count(group) - earlier_calls);
    if (status == H5READER_OK) {
        count_batch(&b);
    }
    for (size_t i = 0; i < b.count; i++) {
        request_release(&b.requests[i], status);
    }
    free(b.requests);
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

h5reader_status h5reader_read_rows(h5reader_dataset *dataset, uint64_t begin, uint64_t end,
                                   h5reader_type type, void *out, size_t out_bytes) {
    h5reader_selection *rows =
        dataset != NULL ? h5reader_select_ranges(&(h5reader_range){begin, end}, 1) : NULL;
    h5reader_status status = h5reader_read_selection(dataset, rows, type, out, out_bytes);
    h5reader_selection_free(rows);
    return status;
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
