#include "plan/projection.h"

#include "selection/sort.h"

#include <inttypes.h>

/* A projection lists no more runs than this, beyond those that the selection lists itself. */
enum { MOST_RUNS = 65536 };

static bool is_product(const slab *s, const region *wanted) {
    return !wanted->is_flat || s->dataset->axis_count == 1;
}

/* Undoes region_fold. */
static axis wanted_along(const slab *s, const region *wanted, size_t k) {
    axis a = k < wanted->axis_count ? wanted->axes[k] : axis_of_range(0, s->dataset->shape[k]);
    a.scale = 1;
    return a;
}

static region folded(const region *r, axis *room) {
    region copy = *r;
    copy.axes = memcpy(room, r->axes, r->axis_count * sizeof *room);
    region_fold(&copy, NULL);
    return copy;
}

/* Consecutive elements that two regions share, and where they start in each. */
typedef struct {
    uint64_t index, length;
    uint64_t positions[2];
} shared_run;

/* The first within the span; of length 0 if there is none. The regions take turns to skip ahead. */
static shared_run next_shared(const region *first, const region *second, h5reader_range span) {
    const region *regions[] = {first, second};
    shared_run run = {.index = span.begin, .length = UINT64_MAX};
    for (size_t turn = 0, agreed = 0; agreed < 2; turn ^= 1) {
        uint64_t position = region_count_before(regions[turn], run.index);
        if (position == region_size(regions[turn])) {
            return (shared_run){0};
        }
        stride next = region_stride_at(regions[turn], position, span.end - run.index);
        if (next.first >= span.end) {
            return (shared_run){0};
        }
        agreed = next.first == run.index ? agreed + 1 : 1;
        run.length = smaller(next.length, agreed > 1 ? run.length : span.end - next.first);
        run.index = next.first;
        run.positions[turn] = position;
    }
    return run;
}

static bool axes_meet(const axis *a, const axis *b, h5reader_range within) {
    for (uint64_t index = within.begin; index < within.end;) {
        uint64_t in_a = axis_run_from(a, index);
        uint64_t in_b = axis_run_from(b, index);
        if (in_a == a->count || in_b == b->count) {
            return false;
        }
        uint64_t next = larger(axis_start(a, in_a), axis_start(b, in_b));
        if (next <= index) {
            return true;
        }
        index = next;
    }
    return false;
}

static bool meets_region(const slab *s, const region *wanted, const region *mapped) {
    if (!is_product(s, wanted) || mapped->axis_count != s->dataset->axis_count) {
        axis room[H5READER_MAX_AXES];
        region rows = folded(mapped, room);
        return next_shared(wanted, &rows, s->span).length > 0;
    }
    for (size_t k = 0; k < mapped->axis_count; k++) {
        axis a = wanted_along(s, wanted, k);
        if (!axes_meet(&a, &mapped->axes[k], (h5reader_range){s->box.begin[k], s->box.end[k]})) {
            return false;
        }
    }
    return true;
}

bool slab_touches(const slab *s, const region *wanted, const h5reader_range *bounds) {
    axis axes[H5READER_MAX_AXES];
    for (size_t k = 0; k < s->dataset->axis_count; k++) {
        if (bounds[k].begin >= smaller(bounds[k].end, s->box.end[k]) ||
            bounds[k].end <= s->box.begin[k]) {
            return false;
        }
        axes[k] = axis_of_range(bounds[k].begin, bounds[k].end);
        axes[k].extent = s->dataset->shape[k];
    }
    return meets_region(s, wanted, &(region){.axis_count = s->dataset->axis_count, .axes = axes});
}

bool slab_meets(const slab *s, const region *wanted, const hyperslab *mapped) {
    return mapped->size > 0 && meets_region(s, wanted, &mapped->indices);
}

static h5reader_status fail_short(const geometry *source, size_t k, uint64_t end) {
    return FAIL(H5READER_ERROR_FORMAT,
                "axis %zu has %" PRIu64 " elements, but is mapped as far as %" PRIu64, k,
                source->shape[k], end);
}

static h5reader_status allocate_axes(projection *p, size_t source_axes, size_t placement_axes) {
    axis *axes = allocate_zeroed(source_axes + placement_axes, sizeof *axes);
    TRY(allocated(axes));
    p->source = (region){.axis_count = source_axes, .axes = axes};
    p->placement = (region){.axis_count = placement_axes, .axes = axes + source_axes};
    return H5READER_OK;
}

static h5reader_status finish_axis(projection *p, axis_builder *b, uint64_t extent, axis *built) {
    p->listed_runs += axis_builder_listed(b);
    return axis_builder_finish(b, extent, built);
}

void projection_free(projection *p) {
    for (size_t k = 0; k < p->source.axis_count + p->placement.axis_count; k++) {
        axis_free_arrays(&p->source.axes[k]);
    }
    free(p->source.axes);
    *p = (projection){0};
}

/* ---- Axis by axis, where both sides of the mapping have the same shape ---- */

/* From `index` on, the whole runs of a regular axis that end by `end`. None unless one starts
 * there. */
static stride whole_runs(const axis *a, uint64_t run, uint64_t index, uint64_t end) {
    bool has_some = a->starts == NULL && axis_start(a, run) == index && end - index > a->length;
    uint64_t count =
        has_some ? smaller((end - index - a->length) / a->step + 1, a->count - run) : 0;
    /* A stride that follows others is listed, so it comes in parts that is_too_long can stop. */
    return (stride){index, a->length, a->step, smaller(count, MOST_RUNS)};
}

/* Adds the indices of `a` at `count` positions from `position` on. */
static void add_indices(axis_builder *b, const axis *a, uint64_t position, uint64_t count) {
    region line = {.axis_count = 1, .axes = (axis *)a};
    for (uint64_t end = position + count; position < end;) {
        stride s = region_stride_at(&line, position, end - position);
        axis_builder_add(b, s);
        position += s.count * s.length;
    }
}

/* One axis of the selection, of the virtual side and of the source side; and what comes of them. */
typedef struct {
    axis wanted;
    const axis *mapped, *taken;
    axis_builder placement, source;
} axis_projection;

static bool is_too_long(const axis_projection *x) {
    return larger(axis_builder_listed(&x->placement), axis_builder_listed(&x->source)) >
           MOST_RUNS + (x->wanted.starts != NULL ? x->wanted.count : 0);
}

/* Handles the next shared indices, from `index` on, and returns where they end. A stride of one
 * axis that lies within a run of the other is taken at once. */
static uint64_t project_next_runs(axis_projection *x, uint64_t index, uint64_t end) {
    const axis *wanted = &x->wanted;
    uint64_t in_wanted = axis_run_from(wanted, index);
    uint64_t in_mapped = axis_run_from(x->mapped, index);
    if (in_wanted == wanted->count || in_mapped == x->mapped->count) {
        return end;
    }
    index = larger(index, larger(axis_start(wanted, in_wanted), axis_start(x->mapped, in_mapped)));
    uint64_t wanted_end = smaller(axis_end(wanted, in_wanted), end);
    uint64_t mapped_end = smaller(axis_end(x->mapped, in_mapped), end);
    if (index >= smaller(wanted_end, mapped_end)) {
        return index;
    }
    uint64_t placed = axis_count_before(wanted, in_wanted, index);
    uint64_t mapped = axis_count_before(x->mapped, in_mapped, index);

    stride s = whole_runs(wanted, in_wanted, index, mapped_end);
    if (s.count > 1 && x->taken->count == 1) {
        axis_builder_add(&x->placement, one_run(placed, s.count * s.length));
        axis_builder_add(&x->source,
                         (stride){axis_start(x->taken, 0) + mapped, s.length, s.step, s.count});
        return index + (s.count - 1) * s.step + s.length;
    }
    s = whole_runs(x->mapped, in_mapped, index, wanted_end);
    if (s.count == 0) {
        s = one_run(index, smaller(wanted_end, mapped_end) - index);
    }
    s.length = x->taken->count > 1 ? smaller(s.length, MOST_RUNS) : s.length;
    s.count = s.length == x->mapped->length ? s.count : 1;
    axis_builder_add(&x->placement, (stride){placed, s.length, s.step, s.count});
    add_indices(&x->source, x->taken, mapped, s.count * s.length);
    return index + (s.count - 1) * s.step + s.length;
}

static h5reader_status project_axis(const projection_task *task, size_t k, size_t partner,
                                    projection *p, bool *fits) {
    const slab *s = task->slab;
    axis single = axis_of_range(0, 1);
    bool has_partner = partner != SIZE_MAX;
    axis_projection x = {.wanted = wanted_along(s, task->wanted, k),
                         .mapped = &task->virtual_side->indices.axes[k],
                         .taken =
                             has_partner ? &task->source_side->indices.axes[partner] : &single};
    for (uint64_t index = s->box.begin[k]; index < s->box.end[k] && *fits;) {
        index = project_next_runs(&x, index, s->box.end[k]);
        *fits = !is_too_long(&x);
    }
    h5reader_status status =
        finish_axis(p, &x.placement, axis_size(&x.wanted), &p->placement.axes[k]);
    h5reader_status source_status =
        finish_axis(p, &x.source, 0, has_partner ? &p->source.axes[partner] : &single);
    return status != H5READER_OK ? status : source_status;
}

/* Leaves the projection's size 0 where it must go run by run instead. */
static h5reader_status project_product(const projection_task *task, projection *p) {
    const hyperslab *taken = task->source_side;
    size_t axis_count = task->virtual_side->axis_count;
    size_t partners[H5READER_MAX_AXES];
    bool fits = is_product(task->slab, task->wanted) &&
                hyperslab_pair_axes(task->virtual_side, taken, partners);
    if (!fits) {
        return H5READER_OK;
    }
    TRY(allocate_axes(p, taken->axis_count, axis_count));
    for (size_t j = 0; j < taken->axis_count; j++) {
        p->source.axes[j] = axis_of_range(taken->bounds[j].begin, taken->bounds[j].end);
    }
    for (size_t k = 0; k < axis_count && fits; k++) {
        TRY(project_axis(task, k, partners[k], p, &fits));
    }
    fits = fits && region_size(&p->placement) > 0;
    for (size_t j = 0; j < taken->axis_count && fits; j++) {
        axis *a = &p->source.axes[j];
        a->extent = task->source->shape[j];
        fits = axis_end(a, a->count - 1) <= a->extent;
    }
    if (fits) {
        region_fold(&p->placement, NULL); /* the axes that it drops have no arrays to free */
        p->size = coverage_take_all(task->coverage, &p->placement) ? region_size(&p->placement) : 0;
    }
    return H5READER_OK;
}

/* ---- Run by run, for any mapping and any selection ---- */

typedef struct {
    const projection_task *task;
    region taken;
    size_t last_axis; /* of the source, after which elements follow one another in its flat order */
    uint64_t row_size; /* under one index of that axis */
    buffer order;      /* of keyed: a run's flat index in the source, and its place in `runs` */
    buffer runs;       /* of h5reader_range: positions in the selection */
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

static size_t run_count(const run_list *list) {
    return list->runs.size / sizeof(h5reader_range);
}

/* Lists as much of a shared run as there is room for, and says in `*done` how much that was. */
static h5reader_status list_shared_run(run_list *list, shared_run shared, uint64_t *done) {
    for (*done = 0; *done < shared.length && run_count(list) < MOST_RUNS;) {
        uint64_t position = shared.positions[0] + *done;
        uint64_t length = shared.length - *done;
        uint64_t covered = coverage_skip(list->task->coverage, position, length);
        if (covered > 0) {
            *done += covered;
            continue;
        }
        stride run = region_stride_at(&list->taken, shared.positions[1] + *done, length);
        TRY(locate_in_source(list, &run));
        h5reader_range taken = coverage_take_run(list->task->coverage,
                                                 (h5reader_range){position, position + run.length});
        TRY(buffer_append(&list->order, &(keyed){run.first, run_count(list)}, sizeof(keyed)));
        TRY(buffer_append(&list->runs, &taken, sizeof taken));
        *done += taken.end - taken.begin;
    }
    return H5READER_OK;
}

static h5reader_status list_runs(run_list *list, uint64_t *cursor) {
    const projection_task *task = list->task;
    axis room[H5READER_MAX_AXES];
    region mapped = folded(&task->virtual_side->indices, room);
    h5reader_range span = {larger(*cursor, task->slab->span.begin), task->slab->span.end};
    while (run_count(list) < MOST_RUNS) {
        shared_run shared =
            span.begin < span.end ? next_shared(task->wanted, &mapped, span) : (shared_run){0};
        if (shared.length == 0) {
            *cursor = NO_INDEX;
            return H5READER_OK;
        }
        uint64_t done = 0;
        TRY(list_shared_run(list, shared, &done));
        span.begin = shared.index + done;
    }
    *cursor = span.begin;
    return H5READER_OK;
}

static h5reader_status build_flat(run_list *list, projection *p) {
    const geometry *g = list->task->source;
    TRY(allocate_axes(p, 1, 1));
    p->source.is_flat = true;
    if (g->chunked) {
        TRY(sort_by_key((keyed **)&list->order.data, run_count(list)));
    }
    axis_builder source = {0};
    axis_builder placement = {0};
    for (size_t i = 0; i < run_count(list); i++) {
        keyed next = ((const keyed *)list->order.data)[i];
        h5reader_range run = ((const h5reader_range *)list->runs.data)[next.value];
        axis_builder_add(&source, one_run(next.key, run.end - run.begin));
        axis_builder_add(&placement, one_run(run.begin, run.end - run.begin));
        p->size += run.end - run.begin;
    }
    h5reader_status status = finish_axis(p, &source, geometry_flat_extent(g), p->source.axes);
    h5reader_status placed = finish_axis(p, &placement, UINT64_MAX, p->placement.axes);
    return status != H5READER_OK ? status : placed;
}

h5reader_status project(const projection_task *task, uint64_t *cursor, projection *p) {
    if (*cursor == 0) {
        TRY(project_product(task, p));
        if (p->size > 0) {
            *cursor = NO_INDEX;
            return H5READER_OK;
        }
        projection_free(p);
    }
    axis room[H5READER_MAX_AXES];
    run_list list = {.task = task, .taken = folded(&task->source_side->indices, room)};
    find_rows(&list);
    h5reader_status status = list_runs(&list, cursor);
    if (status == H5READER_OK && run_count(&list) > 0) {
        status = build_flat(&list, p);
    }
    buffer_free(&list.order);
    buffer_free(&list.runs);
    return status;
}

h5reader_status project_holes(coverage *c, uint64_t *cursor, projection *p) {
    TRY(allocate_axes(p, 1, 1));
    axis_builder holes = {0};
    h5reader_range rest = {larger(*cursor, c->positions.begin), c->positions.end};
    while (rest.begin < rest.end && axis_builder_listed(&holes) < MOST_RUNS) {
        h5reader_range hole = coverage_take_run(c, rest);
        axis_builder_add(&holes, one_run(hole.begin, hole.end - hole.begin));
        p->size += hole.end - hole.begin;
        rest.begin = hole.end;
    }
    *cursor = rest.begin < rest.end ? rest.begin : NO_INDEX;
    p->source.axes[0] = axis_of_range(0, p->size);
    p->source.axes[0].extent = INT64_MAX;
    return finish_axis(p, &holes, UINT64_MAX, p->placement.axes);
}
