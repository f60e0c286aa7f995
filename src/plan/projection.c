#include "plan/projection.h"

h5reader_status projection_allocate(projection *p, size_t source_axes, size_t placement_axes) {
    axis *axes = allocate_zeroed(source_axes + placement_axes, sizeof *axes);
    TRY(allocated(axes));
    p->source = (region){.axis_count = source_axes, .axes = axes};
    p->placement = (region){.axis_count = placement_axes, .axes = axes + source_axes};
    return H5READER_OK;
}

h5reader_status projection_finish_axis(projection *p, axis_builder *b, uint64_t extent,
                                       axis *built) {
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
    axis_projection x = {.wanted = slab_wanted_axis(s, task->wanted, k),
                         .mapped = &task->virtual_side->indices.axes[k],
                         .taken =
                             has_partner ? &task->source_side->indices.axes[partner] : &single};
    for (uint64_t index = s->box.begin[k]; index < s->box.end[k] && *fits;) {
        index = project_next_runs(&x, index, s->box.end[k]);
        *fits = !is_too_long(&x);
    }
    h5reader_status status =
        projection_finish_axis(p, &x.placement, axis_size(&x.wanted), &p->placement.axes[k]);
    h5reader_status source_status =
        projection_finish_axis(p, &x.source, 0, has_partner ? &p->source.axes[partner] : &single);
    return status != H5READER_OK ? status : source_status;
}

/* As region_fold, but wherever a whole axis is, which makes strides longer. Such an axis has no
 * arrays to free. */
static void fold_whole_axes(region *r) {
    for (size_t k = r->axis_count - 1; k > 0; k--) {
        if (axis_size(&r->axes[k]) == r->axes[k].extent) {
            r->axes[k - 1].scale = r->axes[k].extent;
            r->axes[k - 1].extent *= r->axes[k].extent;
            memmove(&r->axes[k], &r->axes[k] + 1, (--r->axis_count - k) * sizeof(axis));
        }
    }
}

h5reader_status project_axes(const projection_task *task, projection *p) {
    const hyperslab *taken = task->source_side;
    size_t axis_count = task->virtual_side->axis_count;
    size_t partners[H5READER_MAX_AXES];
    bool fits = slab_takes_axes(task->slab, task->wanted) &&
                hyperslab_pair_axes(task->virtual_side, taken, partners);
    if (!fits) {
        return H5READER_OK;
    }
    TRY(projection_allocate(p, taken->axis_count, axis_count));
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
        fold_whole_axes(&p->placement);
        p->size = coverage_take_all(task->coverage, &p->placement) ? region_size(&p->placement) : 0;
    }
    return H5READER_OK;
}

h5reader_status project_holes(coverage *c, uint64_t *cursor, projection *p) {
    TRY(projection_allocate(p, 1, 1));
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
    return projection_finish_axis(p, &holes, UINT64_MAX, p->placement.axes);
}
