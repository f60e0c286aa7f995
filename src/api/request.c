#include "api/request.h"

#include "backends/delegate.h"

#include <inttypes.h>

static void read_the_product(bound_request *r) {
    wanted_read *w = &r->wanted;
    transfer all = {.dataset = w->dataset,
                    .window = {0, w->dataset->geometry.unit_count},
                    .footprints = &w->footprint,
                    .sinks = &w->sink,
                    .client_count = w->footprint.size > 0};
    r->read = (local_read){all, &w->selection};
    r->base.size = w->footprint.size;
}

static h5reader_status bind_parts(bound_request *r, bool only_products) {
    stored_dataset *d = r->wanted.dataset;
    TRY(parts_create(&r->parts, &d->geometry, r->wanted.selection, only_products));
    TRY(parts_open_outputs(&r->parts, &r->output));
    r->read = read_of_parts(&r->parts, d);
    for (size_t i = 0; i < r->parts.count; i++) {
        r->base.size += r->parts.footprints[i].size;
    }
    return H5READER_OK;
}

h5reader_status request_bind(bound_request *r, const h5reader_read *read, bool only_products) {
    const h5reader_dataset *whole = read->dataset->whole;
    stored_dataset *d = &read->dataset->whole->stored;
    const geometry *g = &d->geometry;
    TRY(output_open(&r->output, g, read->dataset->part, read));
    output_clear(&r->output);
    r->wanted =
        (wanted_read){.dataset = d, .selection = r->output.selection, .sink = &r->output.base};
    bool lies_in_order =
        d->route == ROUTE_FILE && !g->chunked && d->storage == whole->file->storage;
    r->base = (h5reader_request){
        .dataset = whole,
        .axis_count = g->axis_count,
        .shape = g->shape,
        .element_bytes = g->element_bytes,
        .file_offset = lies_in_order ? g->offset : H5READER_NO_OFFSET,
    };
    if (!d->is_light) { /* as it never is for a backend that uses these; another thread may open it
                         */
        r->base.hdf5_dataset = d->id;
        r->base.hdf5_type = d->memory_type;
    }
    if (is_product(r->wanted.selection)) {
        TRY(footprint_of_selection(&r->wanted.footprint, g, r->wanted.selection));
        read_the_product(r);
    } else {
        TRY(bind_parts(r, only_products));
    }
    element_part part = read->dataset->part;
    r->read.transfer.record_bytes = r->output.base.record_bytes;
    if (part.type != d->type) {
        r->read.transfer.used_bytes = (h5reader_range){part.offset, part.offset + part.type->bytes};
    }
    return H5READER_OK;
}

/* Past the last part it asks for nothing. It needs no release. */
static void request_for_part(bound_request *view, bound_request *r, size_t part) {
    const transfer *t = &r->read.transfer;
    *view = (bound_request){.base = r->base, .wanted = r->wanted};
    view->wanted.footprint = (footprint){0};
    view->is_padding = part >= t->client_count;
    if (!view->is_padding) {
        view->wanted = (wanted_read){t->dataset, r->read.selections[part], t->sinks[part],
                                     t->footprints[part]};
    }
    read_the_product(view);
}

static h5reader_status read_parts(read_batch *b, const uint64_t *part_counts, bound_request *parts,
                                  h5reader_request **requests) {
    read_batch in_parts = *b;
    in_parts.requests = requests;
    in_parts.count = 0;
    for (size_t i = 0; i < b->count; i++) {
        for (size_t part = 0; part < part_counts[i]; part++, in_parts.count++) {
            request_for_part(&parts[in_parts.count], bound(b->requests[i]), part);
            requests[in_parts.count] = &parts[in_parts.count].base;
        }
    }
    h5reader_status status = delegate_start(b->file->backend, &in_parts);
    b->blocking_reason = in_parts.blocking_reason;
    for (size_t i = 0; i < b->count; parts += part_counts[i++]) {
        bound(b->requests[i])->was_collective = parts->was_collective;
        bound(b->requests[i])->independent_reason = parts->independent_reason;
    }
    return status;
}

/* All ranks must make the same calls, so those with fewer parts add empty ones. */
h5reader_status read_part_by_part(read_batch *b, uint64_t *part_counts) {
    for (size_t i = 0; i < b->count; i++) {
        part_counts[i] = larger(bound(b->requests[i])->parts.count, 1);
    }
    TRY(group_reduce(b->group, REDUCE_MAX, part_counts, b->count));
    uint64_t count = 0;
    for (size_t i = 0; i < b->count; i++) {
        count += part_counts[i];
    }
    bound_request *parts = allocate(count, sizeof(bound_request) + sizeof(h5reader_request *));
    h5reader_status status = group_agree(b->group, allocated(parts), 0);
    if (status == H5READER_OK && parts != NULL) {
        status = read_parts(b, part_counts, parts, (h5reader_request **)(parts + count));
    }
    free(parts);
    return status;
}

h5reader_status request_complete(bound_request *r) {
    const transfer *t = &r->read.transfer;
    for (size_t i = 0; i < t->client_count; i++) {
        const footprint *f = &t->footprints[i];
        uint64_t delivered = atomic_load(&t->sinks[i]->taken);
        if (delivered != f->size) {
            h5reader_fail(H5READER_ERROR_IO,
                          "backend '%s' delivered %" PRIu64 " of %" PRIu64 " elements",
                          h5reader_backend_name(r->base.dataset->file), delivered, f->size);
            last_failure()->is_consequence = true;
            return H5READER_ERROR_IO;
        }
        TRY(output_fill_repeats((const output *)t->sinks[i]));
    }
    return H5READER_OK;
}

void request_release(bound_request *r, h5reader_status outcome) {
    if (outcome != H5READER_OK) {
        output_discard(&r->output);
    }
    footprint_free(&r->wanted.footprint);
    if (r->wanted.selection != NULL && !is_product(r->wanted.selection)) {
        parts_free(&r->parts);
    }
    if (r->held_dataset != NULL) {
        h5reader_selection_free(r->held_selection);
        h5reader_close_dataset(r->held_dataset);
    }
}

static axis axis_of(const h5reader_request *request, size_t k) {
    if (request == NULL || k >= request->axis_count ||
        ((const bound_request *)request)->is_padding) {
        return axis_of_range(0, 0);
    }
    return selection_bind(((const bound_request *)request)->wanted.selection, k, request->shape[k]);
}

uint64_t h5reader_request_range_count(const h5reader_request *request, size_t axis_index) {
    return axis_of(request, axis_index).count;
}

static h5reader_range range_of(axis a, uint64_t run) {
    return run < a.count ? (h5reader_range){axis_start(&a, run), axis_end(&a, run)}
                         : (h5reader_range){0, 0};
}

h5reader_range h5reader_request_range(const h5reader_request *request, size_t axis_index,
                                      uint64_t index) {
    return range_of(axis_of(request, axis_index), index);
}

h5reader_status h5reader_deliver(h5reader_request *request, uint64_t position, uint64_t count,
                                 const void *elements) {
    if (request == NULL || (elements == NULL && count > 0)) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the request or the elements to deliver are NULL");
    }
    if (saturating_sum(position, count) > request->size) {
        return FAIL(H5READER_ERROR_BOUNDS,
                    "the backend delivered %" PRIu64 " elements at position %" PRIu64
                    " of %" PRIu64,
                    count, position, request->size);
    }
    if (count == 0) {
        return H5READER_OK;
    }
    return sink_put(bound(request)->wanted.sink, position, count, elements);
}

void h5reader_count_request(h5reader_file *file, uint64_t offset, uint64_t bytes) {
    if (file != NULL) {
        meter_request(&file->meter, offset, bytes);
    }
}
