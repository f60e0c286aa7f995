#include "plan/projection.h"

#include "selection/sort.h"

#include <inttypes.h>

static h5reader_status fail_short(const geometry *source, size_t k, uint64_t end) {
    return FAIL(H5READER_ERROR_FORMAT,
                "axis %zu has %" PRIu64 " elements, but is mapped as far as %" PRIu64, k,
                source->shape[k], end);
}

/* The same elements, as flat indices of the source and as positions in the selection. */
typedef struct {
    stride source, placement;
} run_entry;

typedef struct {
    const projection_task *task;
    region mapped, taken; /* the two sides, folded */
    size_t last_axis; /* of the source, after which elements follow one another in its flat order */
    uint64_t row_size; /* under one index of that axis */
    buffer entries;    /* of run_entry */
    buffer order;      /* of keyed: an entry's first flat index, and its place */
    uint64_t run_count;
    bool has_met_overlap;
} run_list;

static uint64_t frame_extent(const hyperslab *h, size_t k) {
    return h->bounds[k].end;
}

static void find_rows(run_list *list) {
    const geometry *g = list->task->source;
    size_t k = g->axis_count - 1;
    list->row_size = 1;
    while (k > 0 && frame_extent(list->task->source_side, k) == g->shape[k] &&
           (!g->chunked || g->chunk_shape[k] == g->shape[k])) {
        list->row_size *= g->shape[k--];
    }
    list->last_axis = k;
}

/* Turns a run of indices of the source side into a run of flat indices, which may be shorter. */
static h5reader_status locate_in_source(const run_list *list, stride *run) {
    const geometry *g = list->task->source;
    const hyperslab *taken = list->task->source_side;
    uint64_t at[H5READER_MAX_AXES];
    uint64_t rest = run->first;
    for (size_t k = g->axis_count; k-- > 0;) {
        at[k] = rest % frame_extent(taken, k);
        rest /= frame_extent(taken, k);
        if (at[k] >= g->shape[k]) {
            return fail_short(g, k, frame_extent(taken, k));
        }
    }
    size_t k = list->last_axis;
    uint64_t rows = smaller(frame_extent(taken, k), g->shape[k]) - at[k];
    if (g->chunked) {
        rows = smaller(rows, g->chunk_shape[k] - at[k] % g->chunk_shape[k]);
    }
    run->length = smaller(run->length, rows * list->row_size - run->first % list->row_size);
    run->first = geometry_flat_index(g, at);
    return H5READER_OK;
}

static size_t entry_count(const run_list *list) {
    return list->entries.size / sizeof(run_entry);
}

static h5reader_status add_entry(run_list *list, run_entry entry) {
    list->run_count += entry.source.count;
    TRY(buffer_append(&list->order, &(keyed){entry.source.first, entry_count(list)},
                      sizeof(keyed)));
    return buffer_append(&list->entries, &entry, sizeof entry);
}

/* Lists as much of a shared run as there is room for, and says in `*done` how much that was. */
static h5reader_status list_shared_run(run_list *list, shared_run shared, uint64_t *done) {
    coverage *c = list->task->coverage;
    for (*done = 0; *done < shared.length && list->run_count < MOST_RUNS;) {
        uint64_t position = shared.positions[0] + *done;
        uint64_t covered = coverage_skip(c, position, shared.length - *done);
        *done += covered;
        if (covered == 0) {
            stride run =
                region_stride_at(&list->taken, shared.positions[1] + *done, shared.length - *done);
            TRY(locate_in_source(list, &run));
            uint64_t length =
                coverage_take_run(c, (h5reader_range){position, position + run.length}).end -
                position;
            TRY(add_entry(list,
                          (run_entry){one_run(run.first, length), one_run(position, length)}));
            *done += length;
        }
    }
    return H5READER_OK;
}

/* How many runs of a stride lie within `room` indices of its start. */
static uint64_t runs_within(stride s, uint64_t room) {
    return room < s.length ? 0 : smaller(s.count, (room - s.length) / s.step + 1);
}

/* A shared run may begin a stride of the selection that lies in one run of the mapping, or the
 * reverse. If so, this lists the stride at once. `*done` is how far it reaches, or else 0. */
static h5reader_status list_shared_stride(run_list *list, shared_run shared, uint64_t *done) {
    uint64_t room = list->task->slab->span.end - shared.index;
    stride wanted = region_stride_at(list->task->wanted, shared.positions[0], room);
    stride mapped = region_stride_at(&list->mapped, shared.positions[1], room);
    bool follows_mapping = mapped.length < wanted.length;
    stride s = follows_mapping ? mapped : wanted;
    s.count =
        smaller(runs_within(s, larger(mapped.length, wanted.length)), MOST_RUNS - list->run_count);
    *done = 0;
    if (s.count < 2 || list->has_met_overlap ||
        coverage_skip(list->task->coverage, shared.positions[0], 1) > 0) {
        return H5READER_OK;
    }
    stride run = region_stride_at(&list->taken, shared.positions[1], room);
    TRY(locate_in_source(list, &run));
    run_entry entry = {{run.first, s.length, follows_mapping ? s.length : s.step, s.count},
                       {shared.positions[0], s.length, follows_mapping ? s.step : s.length, 0}};
    uint64_t count = entry.source.count = entry.placement.count =
        runs_within(entry.source, run.length);
    if (count < 2) {
        return H5READER_OK;
    }
    axis positions = {.count = count,
                      .first = shared.positions[0],
                      .step = entry.placement.step,
                      .length = s.length,
                      .scale = 1};
    list->has_met_overlap =
        !coverage_take_all(list->task->coverage, &(region){.axis_count = 1, .axes = &positions});
    if (list->has_met_overlap) {
        return H5READER_OK;
    }
    *done = (count - 1) * s.step + s.length;
    return add_entry(list, entry);
}

static h5reader_status list_runs(run_list *list, uint64_t *cursor) {
    const projection_task *task = list->task;
    h5reader_range span = {larger(*cursor, task->slab->span.begin), task->slab->span.end};
    while (list->run_count < MOST_RUNS && span.begin < span.end) {
        shared_run shared = next_shared_run(task->wanted, &list->mapped, span);
        uint64_t done = 0;
        TRY(shared.length > 0 ? list_shared_stride(list, shared, &done) : H5READER_OK);
        TRY(done == 0 ? list_shared_run(list, shared, &done) : H5READER_OK);
        span.begin = shared.length > 0 ? shared.index + done : span.end;
    }
    *cursor = span.begin < span.end ? span.begin : NO_INDEX;
    return H5READER_OK;
}

static h5reader_status build_flat(run_list *list, projection *p) {
    const geometry *g = list->task->source;
    TRY(projection_allocate(p, 1, 1));
    p->source.is_flat = true;
    if (g->chunked) {
        TRY(sort_by_key((keyed **)&list->order.data, entry_count(list)));
    }
    axis_builder source = {0};
    axis_builder placement = {0};
    for (size_t i = 0; i < entry_count(list); i++) {
        size_t place = ((const keyed *)list->order.data)[i].value;
        run_entry entry = ((const run_entry *)list->entries.data)[place];
        axis_builder_add(&source, entry.source);
        axis_builder_add(&placement, entry.placement);
        p->size += entry.source.count * entry.source.length;
    }
    h5reader_status status =
        projection_finish_axis(p, &source, geometry_flat_extent(g), p->source.axes);
    h5reader_status placed = projection_finish_axis(p, &placement, UINT64_MAX, p->placement.axes);
    return status != H5READER_OK ? status : placed;
}

h5reader_status project_runs(const projection_task *task, uint64_t *cursor, projection *p) {
    axis room[2][H5READER_MAX_AXES];
    run_list list = {.task = task,
                     .mapped = folded_copy(&task->virtual_side->indices, room[0]),
                     .taken = folded_copy(&task->source_side->indices, room[1])};
    find_rows(&list);
    h5reader_status status = list_runs(&list, cursor);
    if (status == H5READER_OK && list.run_count > 0) {
        status = build_flat(&list, p);
    }
    buffer_free(&list.order);
    buffer_free(&list.entries);
    return status;
}
