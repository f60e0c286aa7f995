/* Turns the caller's ranges or indices into a canonical axis, and keeps the way back. */
#ifndef H5READER_SELECTION_CANONICAL_H
#define H5READER_SELECTION_CANONICAL_H

#include "base/memory.h"
#include "selection/axis.h"

#include <stdatomic.h>

/* A stretch of the caller's order whose values also stand at an earlier-filled stretch. */
typedef struct {
    uint64_t from, to, length;
} repeat;

/* The canonical positions are cut into pieces, each with one place in the caller's order. The
 * repeats, applied in turn, fill in the rest. */
typedef struct {
    uint64_t piece_count;
    uint64_t *piece_positions; /* piece_count + 1 of them; NULL: each piece is one index */
    uint64_t *piece_places;    /* NULL: the caller's order is the canonical one */
    buffer repeats;
} caller_order;

/* Shared by every selection that uses it. */
typedef struct {
    atomic_size_t references;
    bool whole; /* "all": `runs` and `size` come from the dataset */
    axis runs;
    uint64_t size; /* in the caller's order, repeats included */
    caller_order order;
} selected_axis;

/* Each fills a zeroed `a`. After a failure it still needs selected_axis_clear. */
h5reader_status canonical_from_ranges(selected_axis *a, const h5reader_range *ranges, size_t count);
h5reader_status canonical_from_indices(selected_axis *a, const uint64_t *indices, size_t count);
void selected_axis_clear(selected_axis *a);

/* The caller's place for a canonical position; `*length` places from there follow in step. */
static inline uint64_t caller_place(const caller_order *order, uint64_t position,
                                    uint64_t *length) {
    if (order->piece_places == NULL) {
        *length = UINT64_MAX;
        return position;
    }
    if (order->piece_positions == NULL) {
        *length = 1;
        return order->piece_places[position];
    }
    uint64_t piece = count_up_to(order->piece_positions, order->piece_count, position) - 1;
    *length = order->piece_positions[piece + 1] - position;
    return order->piece_places[piece] + (position - order->piece_positions[piece]);
}

#endif
