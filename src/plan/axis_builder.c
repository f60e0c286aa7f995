#include "plan/axis_builder.h"

static void list_runs(axis_builder *b, stride runs) {
    if (runs.count == 0 || b->status != H5READER_OK) {
        return;
    }
    uint64_t bytes = saturating_product(runs.count, sizeof(uint64_t));
    uint64_t *starts = buffer_extend(&b->starts, bytes);
    uint64_t *positions = starts != NULL ? buffer_extend(&b->positions, bytes) : NULL;
    b->status = allocated(positions);
    for (uint64_t i = 0; positions != NULL && i < runs.count; i++) {
        starts[i] = runs.first + i * runs.step;
        positions[i] = b->size;
        b->size += runs.length;
    }
}

static void store_runs(axis_builder *b, stride runs) {
    stride *r = &b->regular;
    if (runs.count == 0) {
        return;
    }
    if (r->count == 0 && b->starts.size == 0) {
        *r = runs;
        return;
    }
    uint64_t step = r->count == 1 ? runs.first - r->first : r->step;
    if (r->count > 0 && runs.first > r->first && runs.length == r->length &&
        runs.first == r->first + r->count * step && (runs.count == 1 || runs.step == step)) {
        r->step = step;
        r->count += runs.count;
        return;
    }
    list_runs(b, *r);
    r->count = 0;
    list_runs(b, runs);
}

static void add_run(axis_builder *b, uint64_t first, uint64_t length) {
    if (b->last.count > 0 && b->last.first + b->last.length == first) {
        b->last = one_run(b->last.first, b->last.length + length);
    } else {
        store_runs(b, b->last);
        b->last = one_run(first, length);
    }
}

void axis_builder_add(axis_builder *b, stride runs) {
    if (runs.count == 0 || runs.length == 0) {
        return;
    }
    if (runs.count == 1 || runs.step == runs.length) {
        add_run(b, runs.first, runs.count * runs.length);
        return;
    }
    add_run(b, runs.first, runs.length);
    store_runs(b, b->last);
    store_runs(b, (stride){runs.first + runs.step, runs.length, runs.step, runs.count - 2});
    b->last = one_run(runs.first + (runs.count - 1) * runs.step, runs.length);
}

h5reader_status axis_builder_finish(axis_builder *b, uint64_t extent, axis *built) {
    store_runs(b, b->last);
    if (b->starts.size > 0 && b->status == H5READER_OK) {
        b->status = buffer_append(&b->positions, &b->size, sizeof b->size);
    }
    *built = (axis){.count = b->regular.count + axis_builder_listed(b),
                    .starts = b->starts.data,
                    .positions = b->positions.data,
                    .first = b->regular.first,
                    .step = larger(b->regular.step, 1),
                    .length = larger(b->regular.length, 1),
                    .scale = 1,
                    .extent = extent};
    return b->status;
}

void axis_free_arrays(axis *a) {
    free((void *)a->starts);
    free((void *)a->positions);
    a->starts = a->positions = NULL;
}
