/* What an application wants, in the plain arrays from which each reader builds its selection. */
#ifndef BENCH_PICKS_H
#define BENCH_PICKS_H

#include "tables.h"

#include <h5reader.h>

/* Indices or ranges of the last axis, ascending and disjoint unless `shuffled`. */
typedef struct {
    uint64_t *indices;
    h5reader_range *ranges;
    size_t count;
    uint64_t row_size; /* elements that they name */
    bool shuffled;
    uint64_t row_count; /* 0: one axis. Else rows 0, row_step, 2 * row_step, ... */
    uint64_t row_step;
} picks;

static inline h5reader_range pick_at(const picks *of, size_t place) {
    return of->indices ? (h5reader_range){of->indices[place], of->indices[place] + 1}
                       : of->ranges[place];
}

static inline uint64_t picked_rows(const picks *of) {
    return of->row_count > 0 ? of->row_count : 1;
}

static inline uint64_t picked_elements(const picks *of) {
    return picked_rows(of) * of->row_size;
}

/* The range at *place, joined with those that touch it. Moves *place past them. */
h5reader_range next_run(const picks *of, size_t *place);

picks pick_range(uint64_t begin, uint64_t end);
picks pick_regularly(uint64_t length, uint64_t width, uint64_t spacing);
picks pick_indices(uint64_t length, uint64_t count);

/* A random one in `odds` of the blocks of `width`, dealt round-robin: one array for each hand. */
picks *deal_blocks(uint64_t length, uint64_t width, double odds, size_t hand_count);

/* A quarter of the cells of 400 edges, dealt likewise. */
picks *deal_synapses(const table *of, size_t ranks);

/* The hand at `kept`. Frees the others. */
picks keep_hand(picks *hands, size_t hand_count, size_t kept);

/* Repeats a tenth of the indices, and puts them all in random order. */
void shuffle_picks(picks *indices);

void free_picks(picks *of);

h5reader_selection *select_picks(const picks *of);

/* The values that a read must give, column after column; to free. */
uint32_t *expected_values(const table *from, const picks *of);

#endif
