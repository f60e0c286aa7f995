/* The public selection: a product of shared, immutable axes; or a list of points; or a union;
 * or one of those with a placement. */
#ifndef H5READER_SELECTION_SELECTION_H
#define H5READER_SELECTION_SELECTION_H

#include "selection/canonical.h"

typedef struct {
    size_t count, axis_count;
    uint64_t ends[H5READER_MAX_AXES]; /* past the largest coordinate */
    uint64_t coordinates[];
} point_list;

typedef struct placement placement;
typedef struct converter converter;

enum { MOST_PARTS = 1 << 30 };

struct h5reader_selection {
    atomic_size_t references;
    placement *placement;         /* or NULL */
    converter *converter;         /* or NULL */
    h5reader_selection *elements; /* what is placed or converted; such a selection has no axes */
    point_list *points;           /* or NULL */
    h5reader_selection **parts;   /* of a union, none of them a union; or NULL */
    size_t part_count;
    bool is_flat;      /* its one axis holds indices from geometry_flat_index */
    size_t axis_count; /* 0 unless it is a product */
    selected_axis *axes[];
};

/* With one reference, and the rest zeroed. */
h5reader_selection *selection_create(size_t axis_count);

static inline h5reader_selection *selection_retain(const h5reader_selection *s) {
    atomic_fetch_add(&((h5reader_selection *)s)->references, 1);
    return (h5reader_selection *)s;
}

static inline const h5reader_selection *without_placement(const h5reader_selection *s) {
    return s->elements != NULL ? without_placement(s->elements) : s;
}

static inline bool is_product(const h5reader_selection *s) {
    return s->axis_count > 0;
}

/* The selection's own axis `k`; NULL where it takes the dataset's whole. */
static inline const selected_axis *selection_axis(const h5reader_selection *s, size_t k) {
    return k < s->axis_count && !s->axes[k]->whole ? s->axes[k] : NULL;
}

/* Checks it against a shape, and gives the elements that a read returns. */
h5reader_status selection_check(const h5reader_selection *s, size_t axis_count,
                                const uint64_t *shape, uint64_t *elements);

/* Axis `k` of a product, as it applies to a dataset of that extent. */
axis selection_bind(const h5reader_selection *s, size_t k, uint64_t extent);

#endif
