#include "plan/slab.h"

bool slab_takes_axes(const slab *s, const region *wanted) {
    return !wanted->is_flat || s->dataset->axis_count == 1;
}

axis slab_wanted_axis(const slab *s, const region *wanted, size_t k) {
    axis a = k < wanted->axis_count ? wanted->axes[k] : axis_of_range(0, s->dataset->shape[k]);
    a.scale = 1;
    return a;
}

region folded_copy(const region *r, axis *room) {
    region copy = *r;
    copy.axes = memcpy(room, r->axes, r->axis_count * sizeof *room);
    region_fold(&copy, NULL);
    return copy;
}

/* The regions take turns to skip ahead. */
shared_run next_shared_run(const region *first, const region *second, h5reader_range span) {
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
    if (!slab_takes_axes(s, wanted) || mapped->axis_count != s->dataset->axis_count) {
        axis room[H5READER_MAX_AXES];
        region rows = folded_copy(mapped, room);
        return next_shared_run(wanted, &rows, s->span).length > 0;
    }
    for (size_t k = 0; k < mapped->axis_count; k++) {
        axis a = slab_wanted_axis(s, wanted, k);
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
