/* Shuffled ids make every block of the output touch every chunk. So that a chunk is decoded once,
 * the ids are read in ascending order into a temporary file, and the output is put together from
 * that. */
#ifndef CLI_REORDER_H
#define CLI_REORDER_H

#include "region.h"

#include <stdio.h>

typedef struct {
    region sorted; /* with distinct, ascending ids on `axis` */
    size_t axis;
    uint64_t *ids;    /* of `sorted` */
    uint64_t *places; /* for each of the user's ids, its place among those */
    uint64_t count;   /* of the user's ids */
    uint64_t run;     /* the elements that one id selects in a row */
    FILE *file;       /* for the values of `sorted`; on rank 0 only */
} reordering;

/* The first axis whose ids neither ascend nor descend, or SIZE_MAX. */
size_t find_shuffled_axis(const region *selected);

/* `order` starts zeroed, and is freed after a failure too. */
h5reader_status start_reordering(const region *selected, size_t axis, reordering *order);
void free_reordering(reordering *order);

/* Copies a block of the user's region from the file. */
h5reader_status fetch_reordered(const reordering *order, const region_block *block,
                                size_t element_bytes, char *out);

#endif
