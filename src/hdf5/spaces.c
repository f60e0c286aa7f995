#include "hdf5/spaces.h"

#include <hdf5.h>

enum { MOST_BLOCKS = 512, MOST_POINTS = 131072, SHORT_RUN = 16 };

void space_maker_free(space_maker *m) {
    while (m->part_count > 0) {
        hdf5_release(m->parts[--m->part_count].space);
    }
    m->given = 0;
}

static bool has_ended(const space_maker *m) {
    return m->part_count > 0 && m->parts[m->part_count - 1].count == 0;
}

bool have_one_shape(const geometry *a, const geometry *b) {
    return a->axis_count == b->axis_count &&
           memcmp(a->shape, b->shape, a->axis_count * sizeof *a->shape) == 0;
}

void space_maker_start(space_maker *m, const stored_dataset *d, const h5reader_selection *selection,
                       const footprint *f, uint64_t most) {
    if (has_ended(m) && !m->has_dropped_parts && selection == m->selection && most == m->most &&
        have_one_shape(&d->geometry, &m->dataset->geometry)) {
        m->given = 0;
        return;
    }
    space_maker_free(m);
    *m = (space_maker){
        .dataset = d, .selection = selection, .most = most, .next.span.begin = NO_INDEX};
    if (f->size > 0) {
        const axis *last = &f->elements.axes[f->elements.axis_count - 1];
        m->as_points = axis_size(last) / last->count < SHORT_RUN &&
                       f->size / axis_size(last) * last->count > MOST_BLOCKS;
        cursor_start(&m->next, &f->elements, (h5reader_range){0, d->info.size}, 0);
    }
}

/* The next box, of at most `most` elements. */
static uint64_t take_box(space_maker *m, uint64_t most, box *b) {
    const geometry *g = &m->dataset->geometry;
    h5reader_range *span = &m->next.span;
    h5reader_range part = {span->begin, span->begin + smaller(span->end - span->begin, most)};
    uint64_t elements = leading_box(g->axis_count, g->shape, part, b);
    span->begin += elements;
    if (span->begin == span->end) {
        cursor_advance(&m->next);
    }
    return elements;
}

static h5reader_status select_blocks(space_maker *m, uint64_t most, hid_t space, uint64_t *count) {
    for (size_t i = 0; i < MOST_BLOCKS && *count < most && m->next.span.begin != NO_INDEX; i++) {
        box b;
        hsize_t start[H5S_MAX_RANK];
        hsize_t ones[H5S_MAX_RANK];
        hsize_t shape[H5S_MAX_RANK];
        *count += take_box(m, most - *count, &b);
        for (size_t k = 0; k < m->dataset->geometry.axis_count; k++) {
            start[k] = b.begin[k];
            ones[k] = 1;
            shape[k] = b.end[k] - b.begin[k];
        }
        if (H5Sselect_hyperslab(space, i == 0 ? H5S_SELECT_SET : H5S_SELECT_OR, start, NULL, ones,
                                shape) < 0) {
            return hdf5_fail(H5READER_ERROR_MEMORY, "HDF5 cannot build the selection");
        }
    }
    return H5READER_OK;
}

static h5reader_status select_points(space_maker *m, uint64_t most, hid_t space, uint64_t *count) {
    size_t axes = m->dataset->geometry.axis_count;
    most = smaller(most, MOST_POINTS / axes);
    hsize_t *points = allocate(most * axes, sizeof *points);
    TRY(allocated(points));
    while (*count < most && m->next.span.begin != NO_INDEX) {
        box b;
        take_box(m, 1, &b);
        for (size_t k = 0; k < axes; k++) {
            points[*count * axes + k] = b.begin[k];
        }
        ++*count;
    }
    h5reader_status status =
        *count > 0 && H5Sselect_elements(space, H5S_SELECT_SET, *count, points) < 0
            ? hdf5_fail(H5READER_ERROR_MEMORY, "HDF5 cannot build the selection")
            : H5READER_OK;
    free(points);
    return status;
}

static h5reader_status select_part(space_maker *m, selected_part *part) {
    h5reader_lock_hdf5();
    *part = (selected_part){H5Dget_space(m->dataset->id), 0};
    h5reader_status status =
        H5Sselect_none(part->space) < 0
            ? hdf5_fail(H5READER_ERROR_MEMORY, "HDF5 cannot build the selection")
            : H5READER_OK;
    if (status == H5READER_OK) {
        status = m->as_points ? select_points(m, m->most, part->space, &part->count)
                              : select_blocks(m, m->most, part->space, &part->count);
    }
    if (status != H5READER_OK) {
        hdf5_close(part->space);
    }
    h5reader_unlock_hdf5();
    return status;
}

h5reader_status space_make(space_maker *m, selected_part *part) {
    TRY(hdf5_check_alive(m->dataset->file->generation));
    if (m->given == m->part_count && !has_ended(m)) {
        /* Lists of points are large, and quick to build again. */
        if (m->part_count == (m->as_points ? 1 : MOST_KEPT_PARTS)) {
            space_maker_free(m);
            m->has_dropped_parts = true;
        }
        TRY(select_part(m, &m->parts[m->part_count]));
        m->part_count++;
    }
    m->given = smaller(m->given + 1, m->part_count);
    *part = m->parts[m->given - 1];
    return H5READER_OK;
}
