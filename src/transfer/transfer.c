#include "transfer/transfer.h"

#include "hdf5/reading.h"
#include "hdf5/virtual.h"

/* Starting a thread takes about a tenth of the time of copying this much. */
#define COST_A_THREAD MIB

/* malloc starts a large block 16 bytes into a page. On AMD's Zen, the kernel's copy from the start
 * of a page to such an address runs at a third of its usual speed. */
#define BUFFER_ALIGNMENT (4 * KIB)

void workspace_free(workspace *w) {
    pool_free(w->threads);
    for (size_t i = 0; i < w->worker_count; i++) {
        buffer_free(&w->workers[i].request);
        decoder_free(&w->workers[i].decoder);
    }
    free(w->workers);
    *w = (workspace){0};
}

uint64_t workspace_bytes(const workspace *w) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < w->worker_count; i++) {
        bytes += w->workers[i].request.capacity;
    }
    return bytes;
}

static h5reader_status workspace_prepare(workspace *w, const policy *rules) {
    size_t count = larger(rules->threads, rules->concurrent_requests);
    if (count > w->worker_count) {
        workspace_free(w);
        w->workers = allocate_zeroed(count, sizeof *w->workers);
        TRY(allocated(w->workers));
        w->worker_count = count;
    }
    return H5READER_OK;
}

h5reader_status request_buffer(const transfer *t, size_t worker, uint64_t bytes,
                               unsigned char **memory) {
    buffer *b = &t->workspace->workers[worker].request;
    if (is_dry(t)) {
        b->capacity = larger(b->capacity, bytes);
        *memory = NULL;
        return H5READER_OK;
    }
    unsigned char *start = buffer_scratch(b, saturating_sum(bytes, BUFFER_ALIGNMENT));
    TRY(allocated(start));
    *memory = start + -(uintptr_t)start % BUFFER_ALIGNMENT;
    return H5READER_OK;
}

h5reader_status run_tasks(const transfer *t, size_t most, uint64_t cost, size_t count,
                          pool_task task, void *context) {
    size_t workers = is_dry(t) ? 1 : clamped(cost / COST_A_THREAD, 1, most);
    return pool_run(&t->workspace->threads, workers, count, task, context);
}

h5reader_status next_own_block(const transfer *t, block_planner *planner, block *next) {
    while (block_planner_next(planner, next)) {
        if (!next->left_to_owner) {
            return H5READER_OK;
        }
        TRY(t->leave_to_owner(t->sinks[next->clients[0]], next->units));
    }
    next->client_count = 0;
    return H5READER_OK;
}

h5reader_status deliver_block(const transfer *t, const block *b, const fetched *from) {
    static const fetched nothing = {.form = FETCHED_NOTHING};
    const geometry *g = &t->dataset->geometry;
    from = is_dry(t) ? &nothing : from;
    size_t outer = meter_enter(t->meter, STATISTIC(decode_nanoseconds));
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; i < b->client_count && status == H5READER_OK; i++) {
        const region *wanted = &t->footprints[b->clients[i]].elements;
        sink *to = t->sinks[b->clients[i]];
        status = g->chunked ? gather_chunk(g, wanted, b->units.begin, from, to)
                            : gather_span(g, wanted, b->units, from, to);
    }
    meter_leave(t->meter, outer);
    return status;
}

static h5reader_status transfer_block_through_hdf5(const transfer *t, const block *b) {
    stored_dataset *d = t->dataset;
    uint64_t bytes = (b->units.end - b->units.begin) * d->geometry.unit_bytes;
    unsigned char *memory = NULL;
    TRY(request_buffer(t, 0, bytes, &memory));
    fetched from = {.data = memory, .first = d->geometry.chunked ? 0 : b->units.begin};
    meter_add(t->meter, STATISTIC(chunks_decoded), d->geometry.chunked);
    if (is_dry(t)) {
        meter_request(t->meter, H5READER_NO_OFFSET, bytes);
        TRY(t->fetcher->fetch(t->fetcher->context, d, H5READER_NO_OFFSET, bytes, NULL));
        return deliver_block(t, b, &from);
    }
    size_t outer = meter_enter(t->meter, STATISTIC(decode_nanoseconds));
    h5reader_status status = read_units(d, b->units, memory);
    meter_leave(t->meter, outer);
    if (status == H5READER_OK) {
        status = deliver_block(t, b, &from);
    }
    release_units(d, b->units, memory);
    return status;
}

static h5reader_status transfer_through_hdf5(const transfer *t, block_planner *planner) {
    block b;
    TRY(next_own_block(t, planner, &b));
    while (b.client_count > 0) {
        TRY(transfer_block_through_hdf5(t, &b));
        TRY(next_own_block(t, planner, &b));
    }
    return H5READER_OK;
}

static h5reader_status transfer_from_memory(const transfer *t) {
    stored_dataset *d = t->dataset;
    if (d->route == ROUTE_FILL) {
        TRY(load_fill_value(d));
    }
    fetched from = {.form = d->route == ROUTE_FILL ? FETCHED_CONSTANT : FETCHED_PACKED,
                    .data = d->values};
    for (size_t client = 0; client < t->client_count; client++) {
        TRY(deliver_block(t, &(block){t->window, false, &client, 1}, &from));
    }
    return H5READER_OK;
}

/* HDF5 caches few chunks and no large one, so each block of a virtual dataset decodes anew the
 * source chunks that it cuts through. */
static void follow_source_chunks(const stored_dataset *d, policy *rules) {
    uint64_t chunk = saturating_product(d->source_chunk, d->geometry.element_bytes);
    uint64_t row = saturating_product(d->source_chunk_row, d->geometry.element_bytes);
    bool aggregates = rules->owner_read_size > 0;
    uint64_t room = larger(rules->buffer_size / (aggregates ? 4 : 1), chunk);
    uint64_t stretch = smaller(row, room);
    if (stretch > 64 * KIB) {
        rules->block_bytes = stretch;
        rules->max_request = larger(rules->max_request, stretch);
        rules->max_gap = larger(rules->max_gap, chunk);
        rules->owner_read_size = aggregates ? larger(rules->owner_read_size, stretch) : 0;
    }
}

/* A call to H5Dread costs as much as copying tens of kilobytes, but each variable-length value in a
 * gap is another read, of a size that nothing bounds. */
static policy adapted_policy(const transfer *t) {
    policy rules = *t->rules;
    const stored_dataset *d = t->dataset;
    if (t->leave_to_owner == NULL) {
        rules.owner_read_size = 0;
    }
    if (d->route == ROUTE_HDF5) {
        rules.whole_blocks = false;
        rules.max_gap = larger(rules.max_gap, 64 * KIB);
        follow_source_chunks(d, &rules);
    }
    if (d->type->info.holds_pointers) {
        rules.max_request = smaller(rules.max_request, 8192 * d->geometry.element_bytes);
        rules.max_gap = d->type->info.type_class == H5READER_CLASS_STRING ? 64 * sizeof(char *) : 0;
    }
    return rules;
}

static h5reader_status transfer_by_route(const transfer *t) {
    const stored_dataset *d = t->dataset;
    if (d->route == ROUTE_FILL || d->route == ROUTE_MEMORY) {
        return transfer_from_memory(t);
    }
    for (size_t client = 0; client < t->client_count && !is_dry(t); client++) {
        TRY(virtual_check_sources(t->dataset, &t->footprints[client].elements));
    }
    TRY(workspace_prepare(t->workspace, t->rules));
    policy rules = adapted_policy(t);
    bool direct = d->route == ROUTE_FILE && t->sinks[0]->direct != NULL;
    block_planner planner;
    h5reader_status status = block_planner_start(&planner, &d->geometry, &rules, t->footprints,
                                                 t->client_count, t->window, direct);
    if (status == H5READER_OK && d->route == ROUTE_HDF5) {
        status = transfer_through_hdf5(t, &planner);
    } else if (status == H5READER_OK) {
        status = d->geometry.chunked ? transfer_chunks(t, &planner) : transfer_spans(t, &planner);
    }
    block_planner_free(&planner);
    meter_raise(t->meter, STATISTIC(threads), pool_size(t->workspace->threads));
    return status;
}

h5reader_status transfer_run(const transfer *t) {
    size_t outer = meter_enter(t->meter, STATISTIC(plan_nanoseconds));
    h5reader_status status = transfer_by_route(t);
    meter_leave(t->meter, outer);
    return stored_blame(t->dataset, status);
}

bool can_go_in_step(const stored_dataset *a, const stored_dataset *b) {
    return a->route == ROUTE_FILE && b->route == ROUTE_FILE && !a->geometry.chunked &&
           !b->geometry.chunked && a->geometry.unit_count == b->geometry.unit_count;
}

static h5reader_status relay_in_step(const transfer *columns, block_planner *planners,
                                     size_t count) {
    TRY(workspace_prepare(columns->workspace, columns->rules));
    for (size_t i = 0; i < count; i++) {
        const transfer *t = &columns[i];
        TRY(block_planner_start(&planners[i], &t->dataset->geometry, t->rules, t->footprints,
                                t->client_count, t->window, false));
    }
    for (;;) {
        size_t hindmost = 0;
        for (size_t i = 1; i < count; i++) {
            if (block_planner_upcoming(&planners[i]) <
                block_planner_upcoming(&planners[hindmost])) {
                hindmost = i;
            }
        }
        if (block_planner_upcoming(&planners[hindmost]) == NO_INDEX) {
            return H5READER_OK;
        }
        const transfer *t = &columns[hindmost];
        TRY(stored_blame(t->dataset, relay_next_span(t, &planners[hindmost])));
    }
}

h5reader_status transfer_in_step(const transfer *columns, size_t count) {
    block_planner planners[MOST_IN_STEP] = {0};
    size_t outer = meter_enter(columns->meter, STATISTIC(plan_nanoseconds));
    h5reader_status status = relay_in_step(columns, planners, count);
    meter_leave(columns->meter, outer);
    for (size_t i = 0; i < count; i++) {
        block_planner_free(&planners[i]);
    }
    return status;
}

h5reader_status transfer_own(const wanted_read *read, transfer setting) {
    if (read->footprint.size == 0) {
        return H5READER_OK;
    }
    setting.dataset = read->dataset;
    setting.footprints = &read->footprint;
    setting.sinks = &read->sink;
    setting.client_count = 1;
    if (setting.window.end == 0) {
        setting.window.end = read->dataset->geometry.unit_count;
    }
    return transfer_run(&setting);
}

h5reader_status wanted_read_bind(wanted_read *read) {
    const geometry *g = &read->dataset->geometry;
    axis axes[H5READER_MAX_AXES];
    for (size_t k = 0; k < g->axis_count; k++) {
        axes[k] = selection_bind(read->selection, k, g->shape[k]);
    }
    return footprint_create(&read->footprint, g, axes);
}
