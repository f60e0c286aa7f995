/* The caller's memory: the address of each place in the caller's order.
 *
 * It is a set of rows, within which the values are evenly spaced. A packed buffer and a field of
 * records are one row each. A placed selection gives the rows their strides. */
#ifndef H5READER_DECODE_DESTINATION_H
#define H5READER_DECODE_DESTINATION_H

#include "selection/placement.h"

typedef struct {
    unsigned char *origin;
    uint64_t first_place; /* of this output, where it is one part of a union */
    size_t step;          /* bytes from one value of a row to the next */
    uint64_t row_length;
    const placed_axis *outer; /* the axes that number the rows */
    size_t outer_count;
    int64_t unit;               /* the bytes that their strides count */
    const placement *scattered; /* or NULL; its runs are the rows */
} destination;

static inline bool is_one_row(const destination *d) {
    return d->outer_count == 0 && d->scattered == NULL;
}

/* Checks that the read's buffer holds `size` values of `bytes` each. */
h5reader_status destination_open(destination *d, const h5reader_read *read, uint64_t size,
                                 size_t bytes);

unsigned char *destination_among_rows(const destination *d, uint64_t place, uint64_t *in_row);

/* `*in_row` values, from this one on, are `step` apart. */
static inline unsigned char *destination_at(const destination *d, uint64_t place,
                                            uint64_t *in_row) {
    place += d->first_place;
    if (is_one_row(d)) {
        *in_row = UINT64_MAX;
        return d->origin + place * d->step;
    }
    return destination_among_rows(d, place, in_row);
}

/* How many whole rows, of the `count` values from `place` on, are best filled a column at a time;
 * 0 if none. `*row_step` is then the bytes from one of them to the next. */
uint64_t destination_rows_across(const destination *d, uint64_t place, uint64_t count,
                                 size_t *row_step);

/* The size of the records that each hold one of the values; 0 if there are no such records. */
size_t destination_record_bytes(const destination *d, size_t bytes);

#endif
