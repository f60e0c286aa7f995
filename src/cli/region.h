/* What the user selected, in a form that can be shared among ranks and cut into blocks. */
#ifndef CLI_REGION_H
#define CLI_REGION_H

#include <h5reader/layer.h>

/* A sequence of indices: `ids`, or else start, start + step, ... Of these it takes `count`: `run`
 * from place `first`, then `run` from first + period, and so on. With run 0 there is one run. */
typedef struct {
    const uint64_t *ids;
    uint64_t start;
    int64_t step;
    uint64_t count;
    uint64_t first, run, period;
    bool dropped; /* a single index, which the result's shape leaves out */
} region_axis;

typedef struct {
    region_axis axes[H5READER_MAX_AXES];
    size_t axis_count;
    uint64_t size; /* elements */
} region;

/* Sets `size` from the axes. */
h5reader_status region_measure(region *whole);

/* The result's shape. Returns its number of axes. */
size_t region_shape(const region *whole, uint64_t *shape);

/* The elements that one index on `axis` selects on the axes after it. */
uint64_t region_size_after(const region *whole, size_t axis);

/* At most how many chunks of this dataset it touches. */
uint64_t region_chunk_count(const region *whole, const h5reader_dataset_info *dataset);

/* Elements in the fewest whole rows of the region that span a chunk on the first axis where a chunk
 * holds several. */
uint64_t region_layer_size(const region *whole, const uint64_t *chunk_shape);

/* A rank's part of the first axis that is not dropped: runs of `deal` in turn, or for 0 a slab. */
region region_share(const region *whole, int rank, int ranks, uint64_t deal);

h5reader_selection *region_select(const region *whole);

/* A region cut, in row-major order, into blocks of at most `limit` elements. */
typedef struct {
    h5reader_selection *selection; /* NULL after a failure */
    uint64_t position;             /* of its first element in the region */
    uint64_t size;
} region_block;

uint64_t region_block_count(const region *whole, uint64_t limit);

/* Past the last block, an empty one. */
region_block region_block_at(const region *whole, uint64_t limit, uint64_t index);

#endif
