/* What the planner knows of a dataset. It works in units, numbered row-major: the chunks of a
 * chunked dataset, and the elements of any other. */
#ifndef H5READER_PLAN_GEOMETRY_H
#define H5READER_PLAN_GEOMETRY_H

#include "base/error.h"
#include "selection/region.h"

typedef struct {
    size_t axis_count; /* at least 1 */
    uint64_t shape[H5READER_MAX_AXES];
    size_t element_bytes;
    uint64_t offset; /* of element 0 in the file, if the elements lie there in order; else 0 */
    bool chunked, filtered;
    uint64_t chunk_shape[H5READER_MAX_AXES];
    uint64_t grid[H5READER_MAX_AXES]; /* units along each axis */
    uint64_t unit_count, unit_bytes;
} geometry;

/* Derives the last three members from the others. */
h5reader_status geometry_complete(geometry *g);

/* The first element's coordinates. */
void geometry_chunk_origin(const geometry *g, uint64_t chunk, uint64_t *origin);

/* Flat indices number all elements on one axis: row-major, or for a chunked dataset chunk by chunk,
 * with edge chunks at their full size. So any set of elements is a selection of one axis, whose
 * chunks follow one another. The extent of that axis saturates. */
uint64_t geometry_flat_extent(const geometry *g);
uint64_t geometry_flat_index(const geometry *g, const uint64_t *coordinates);
void geometry_flat_coordinates(const geometry *g, uint64_t index, uint64_t *coordinates);

/* "[3, 14]", for messages. */
void format_coordinates(char *text, size_t capacity, const uint64_t *coordinates, size_t count);

/* The first element that starts in a new block of the file: the last such at or before `unit`, or
 * the first at or after it. The dataset's ends count as such. Chunks are their own blocks. */
uint64_t geometry_align_down(const geometry *g, uint64_t unit, uint64_t block_bytes);
uint64_t geometry_align_up(const geometry *g, uint64_t unit, uint64_t block_bytes);

/* One selection on one dataset: its elements, and the units that hold them. */
typedef struct {
    region elements, units;
    uint64_t size;
    size_t owned_axes; /* of `units`, those with arrays of their own */
} footprint;

/* `axes` are bound to the shape; their arrays must outlive it. Free it after a failure too. */
h5reader_status footprint_create(footprint *f, const geometry *g, const axis *axes);
h5reader_status footprint_create_flat(footprint *f, const geometry *g, axis indices);
void footprint_free(footprint *f);

#endif
