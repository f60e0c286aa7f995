#include "decode/destination.h"

#include <inttypes.h>

enum { SHORT_ROW = 16, MOST_ROWS_ACROSS = 256 };

static h5reader_status check_room(uint64_t room, size_t bytes) {
    return room >= bytes
               ? H5READER_OK
               : FAIL(H5READER_ERROR_ARGUMENT,
                      "a stride of %" PRIu64 " bytes is less than an element's %zu", room, bytes);
}

static h5reader_status check_placement(const placement *p, const h5reader_read *read, uint64_t size,
                                       size_t bytes) {
    bool holds_cells = p->is_padded && p->size > 0 && size % p->size == 0;
    if (size != p->size && !holds_cells) {
        return FAIL(H5READER_ERROR_ARGUMENT,
                    "the placement's shape holds %" PRIu64 " elements, but %" PRIu64
                    " are selected",
                    p->size, size);
    }
    if (p->is_padded || p->run_places != NULL) {
        return H5READER_OK;
    }
    if (read->out_stride != 0) {
        return FAIL(H5READER_ERROR_ARGUMENT,
                    "a placed selection has its own strides, so out_stride must be 0");
    }
    return check_room(p->room, bytes);
}

/* Gives the bytes from the buffer's start to the first value, and from there to the last. */
static void follow(destination *d, const placement *p, uint64_t size, uint64_t *before,
                   uint64_t *highest) {
    placed_axis last = p->axes[p->axis_count - 1];
    d->outer = p->axes;
    d->outer_count = p->axis_count - 1;
    d->row_length = last.length;
    *highest = p->highest;
    if (p->is_padded) {
        uint64_t cell = size / p->size;
        uint64_t cell_bytes = saturating_product(cell, d->step);
        d->row_length *= cell;
        d->unit = (int64_t)smaller(cell_bytes, INT64_MAX);
        *before = saturating_product(p->origin, cell_bytes);
        *highest = saturating_sum(saturating_product(p->highest, cell_bytes), cell_bytes - d->step);
    } else if (last.stride > 0) {
        d->step = (size_t)last.stride;
    } else { /* conversions only go forwards, so each value is a row */
        d->outer_count++;
        d->row_length = 1;
    }
}

h5reader_status destination_open(destination *d, const h5reader_read *read, uint64_t size,
                                 size_t bytes) {
    const h5reader_selection *s = read->selection;
    const placement *p = s->converter != NULL ? s->elements->placement : s->placement;
    *d = (destination){.origin = read->out,
                       .step = read->out_stride > 0 ? read->out_stride : bytes,
                       .row_length = UINT64_MAX,
                       .unit = 1};
    TRY(check_room(d->step, bytes));
    TRY(p != NULL ? check_placement(p, read, size, bytes) : H5READER_OK);
    if (size == 0) {
        return H5READER_OK;
    }
    uint64_t before = 0;
    uint64_t highest = saturating_product(size - 1, d->step);
    if (p != NULL && p->axis_count > 0) {
        follow(d, p, size, &before, &highest);
    } else if (p != NULL && p->run_places != NULL) {
        d->scattered = p;
        highest = saturating_product(p->highest, d->step);
    }
    uint64_t needed = saturating_sum(saturating_sum(before, highest), bytes);
    if (needed > PTRDIFF_MAX) {
        return FAIL(H5READER_ERROR_LIMIT, "the size in bytes of %" PRIu64 " elements overflows",
                    size);
    }
    if (read->out == NULL || read->out_bytes < needed) {
        return FAIL(H5READER_ERROR_BUFFER,
                    "the buffer %s is too small: %" PRIu64 " elements need %" PRIu64
                    " bytes, not %zu",
                    read->out == NULL ? "is NULL, which" : "given", size, needed,
                    read->out == NULL ? 0 : read->out_bytes);
    }
    d->origin += before;
    return H5READER_OK;
}

unsigned char *destination_among_rows(const destination *d, uint64_t place, uint64_t *in_row) {
    if (d->scattered != NULL) {
        const placement *p = d->scattered;
        uint64_t run = count_up_to(p->run_places, p->run_count, place) - 1;
        *in_row = p->run_places[run + 1] - place;
        return d->origin + (p->run_starts[run] + place - p->run_places[run]) * d->step;
    }
    uint64_t row = place / d->row_length;
    uint64_t within = place % d->row_length;
    int64_t offset = 0;
    for (size_t k = d->outer_count; --k > 0; row /= d->outer[k].length) {
        offset += (int64_t)(row % d->outer[k].length) * d->outer[k].stride;
    }
    offset += (int64_t)row * d->outer[0].stride;
    *in_row = d->row_length - within;
    return d->origin + offset * d->unit + within * d->step;
}

/* Short rows would cost a call for a few values. In Fortran's order, a row touches a cache line
 * for each value, while a column's values are neighbours. */
uint64_t destination_rows_across(const destination *d, uint64_t place, uint64_t count,
                                 size_t *row_step) {
    if (d->outer_count == 0 || count / 2 < d->row_length) {
        return 0;
    }
    placed_axis rows = d->outer[d->outer_count - 1];
    place += d->first_place;
    *row_step = (size_t)(rows.stride * d->unit);
    if (rows.stride < 0 || place % d->row_length != 0 ||
        (d->row_length >= SHORT_ROW && *row_step > d->step)) {
        return 0;
    }
    uint64_t left = rows.length - place / d->row_length % rows.length;
    return smaller(smaller(count / d->row_length, left), MOST_ROWS_ACROSS);
}

size_t destination_record_bytes(const destination *d, size_t bytes) {
    for (size_t k = 0; k < d->outer_count; k++) {
        if (distance_of(d->outer[k].stride * d->unit) < d->step) {
            return 0;
        }
    }
    return d->step > bytes ? d->step : 0;
}
