#include "interop/dataspace.h"

#include "hdf5/hyperslabs.h"
#include "selection/placement.h"

#include <hdf5.h>

static size_t point_count(const space_listing *listing) {
    return listing->list.size / (listing->axis_count * sizeof(uint64_t));
}

static size_t box_count(const space_listing *listing) {
    return listing->list.size / (listing->axis_count * sizeof(h5reader_range));
}

/* H5Sselect_valid would answer from the description that an OR can leave wrong. */
static bool list_within(hid_t space, space_listing *listing, hsize_t *shape) {
    if (list_built_space(space, listing) != H5READER_OK || listing->kind == TAKES_NONE ||
        H5Sget_simple_extent_dims(space, shape, NULL) < 0) {
        return false;
    }
    const uint64_t *points = listing->list.data;
    const h5reader_range *edges = listing->list.data;
    size_t axis_count = listing->axis_count;
    bool fits = true;
    for (size_t k = 0; k < axis_count; k++) {
        stride s = listing->strides[k];
        if (listing->kind == TAKES_STRIDES) {
            uint64_t span = saturating_sum(saturating_product(s.count - 1, s.step), s.length);
            fits &= saturating_sum(s.first, span) <= shape[k];
        }
        for (size_t i = listing->kind == TAKES_POINTS ? point_count(listing) : 0; i-- > 0;) {
            fits &= points[i * axis_count + k] < shape[k];
        }
        for (size_t i = listing->kind == TAKES_BOXES ? box_count(listing) : 0; i-- > 0;) {
            h5reader_range edge = edges[i * axis_count + k];
            fits &= edge.begin < edge.end && edge.end <= shape[k];
        }
    }
    return fits;
}

/* Frees the axes, of which some may be NULL after a failure. */
static h5reader_selection *product_of(h5reader_selection **axes, size_t axis_count) {
    h5reader_selection *product = h5reader_select_product(axes, axis_count);
    for (size_t k = 0; k < axis_count; k++) {
        h5reader_selection_free(axes[k]);
    }
    return product;
}

static h5reader_selection *from_strides(const space_listing *listing) {
    h5reader_selection *axes[H5READER_MAX_AXES] = {0};
    for (size_t k = 0; k < listing->axis_count; k++) {
        stride s = listing->strides[k];
        if (s.count == 1) {
            axes[k] = h5reader_select_strided(s.first, s.first + s.length, 1);
        } else if ((axes[k] = h5reader_select_strided(s.first, s.first + s.count * s.step,
                                                      s.step)) != NULL) {
            /* An axis can hold strided blocks without a list, though no public call makes one. */
            axes[k]->axes[0]->runs.length = s.length;
            axes[k]->axes[0]->size *= s.length;
        }
    }
    return listing->axis_count == 1 ? axes[0] : product_of(axes, listing->axis_count);
}

/* HDF5 lists an irregular selection as disjoint boxes, sorted by each axis in turn. On any axis,
 * boxes that agree on the earlier axes have either the same range or disjoint ones. So the list is
 * a tree, and each branch that is a product of ranges becomes one part of a union. */
typedef struct {
    size_t axis_count;
    const h5reader_range *boxes;
    h5reader_range chosen[H5READER_MAX_AXES]; /* on the axes above the branch */
    buffer ranges;                            /* scratch space */
    buffer parts;                             /* h5reader_selection * */
} box_tree;

typedef struct {
    uint64_t first, end; /* boxes */
    size_t axis;         /* they agree on all axes before this one */
} branch;

static h5reader_range range_of(const box_tree *t, uint64_t box, size_t k) {
    return t->boxes[box * t->axis_count + k];
}

/* The boxes of `parent` from `first` on that share their range on its axis. */
static branch child_at(const box_tree *t, branch parent, uint64_t first) {
    branch child = {first, first, parent.axis + 1};
    while (child.end < parent.end &&
           range_of(t, child.end, parent.axis).begin == range_of(t, first, parent.axis).begin) {
        child.end++;
    }
    return child;
}

static bool are_alike(const box_tree *t, branch a, branch b) {
    bool alike = a.end - a.first == b.end - b.first;
    for (uint64_t i = 0; alike && i < a.end - a.first; i++) {
        for (size_t k = a.axis; alike && k < t->axis_count; k++) {
            h5reader_range left = range_of(t, a.first + i, k);
            h5reader_range right = range_of(t, b.first + i, k);
            alike = left.begin == right.begin && left.end == right.end;
        }
    }
    return alike;
}

static bool is_a_product(const box_tree *t, branch b) {
    if (b.axis + 1 >= t->axis_count) {
        return true;
    }
    branch first = child_at(t, b, b.first);
    for (branch child = first; child.end < b.end;) {
        child = child_at(t, b, child.end);
        if (!are_alike(t, first, child)) {
            return false;
        }
    }
    return is_a_product(t, first);
}

static h5reader_selection *ranges_of_children(box_tree *t, branch b) {
    h5reader_range *ranges = buffer_scratch(&t->ranges, (b.end - b.first) * sizeof *ranges);
    size_t count = 0;
    for (uint64_t box = b.first; ranges != NULL && box < b.end; box = child_at(t, b, box).end) {
        ranges[count++] = range_of(t, box, b.axis);
    }
    return ranges != NULL ? h5reader_select_ranges(ranges, count) : NULL;
}

static h5reader_status add_product(box_tree *t, branch b) {
    h5reader_selection *axes[H5READER_MAX_AXES] = {0};
    for (size_t k = 0; k < t->axis_count; k++) {
        if (k < b.axis) {
            axes[k] = h5reader_select_ranges(&t->chosen[k], 1);
        } else {
            axes[k] = ranges_of_children(t, b);
            b = child_at(t, b, b.first);
        }
    }
    h5reader_selection *part = product_of(axes, t->axis_count);
    TRY(part != NULL ? H5READER_OK : h5reader_last_status());
    h5reader_status status = buffer_append(&t->parts, (void *)&part, sizeof(h5reader_selection *));
    h5reader_selection_free(status == H5READER_OK ? NULL : part);
    return status;
}

/* Values come in row-major order, so a child that is no product is repeated for each index. */
static h5reader_status add_branch(box_tree *t, branch b) {
    if (is_a_product(t, b)) {
        return add_product(t, b);
    }
    for (uint64_t box = b.first; box < b.end;) {
        branch child = child_at(t, b, box);
        h5reader_range range = range_of(t, box, b.axis);
        uint64_t step = is_a_product(t, child) ? range.end - range.begin : 1;
        for (uint64_t index = range.begin; index < range.end; index += step) {
            t->chosen[b.axis] = (h5reader_range){index, index + step};
            TRY(add_branch(t, child));
        }
        box = child.end;
    }
    return H5READER_OK;
}

static h5reader_selection *from_boxes(const space_listing *listing) {
    box_tree tree = {.axis_count = listing->axis_count, .boxes = listing->list.data};
    h5reader_status status = add_branch(&tree, (branch){0, box_count(listing), 0});
    h5reader_selection **parts = tree.parts.data;
    size_t count = tree.parts.size / sizeof(h5reader_selection *);
    h5reader_selection *selection = NULL;
    if (status == H5READER_OK) {
        selection = count == 1 ? parts[--count] : h5reader_select_union(parts, count);
    }
    for (size_t i = 0; i < count; i++) {
        h5reader_selection_free(parts[i]);
    }
    buffer_free(&tree.parts);
    buffer_free(&tree.ranges);
    return selection;
}

static h5reader_selection *from_listing(const space_listing *listing) {
    switch (listing->kind) {
    case TAKES_STRIDES:
        return from_strides(listing);
    case TAKES_BOXES:
        return from_boxes(listing);
    case TAKES_POINTS:
        return h5reader_select_points(listing->list.data, point_count(listing),
                                      listing->axis_count);
    default:
        return h5reader_select_all();
    }
}

h5reader_selection *selection_from_space(h5reader_hid space) {
    hsize_t shape[H5S_MAX_RANK];
    space_listing listing;
    h5reader_selection *selection =
        list_within(space, &listing, shape) ? from_listing(&listing) : NULL;
    buffer_free(&listing.list);
    return selection;
}

/* Each axis of the hyperslab is two of the placement: its blocks, and the indices of a block. */
static h5reader_selection *place_by_strides(const h5reader_selection *values,
                                            const space_listing *listing, const hsize_t *shape,
                                            size_t element_bytes, uint64_t *first_byte) {
    uint64_t lengths[2 * H5READER_MAX_AXES];
    int64_t steps[2 * H5READER_MAX_AXES];
    uint64_t index_bytes = element_bytes;
    for (size_t k = listing->axis_count; k-- > 0; index_bytes *= shape[k]) {
        stride s = listing->strides[k];
        *first_byte += s.first * index_bytes;
        lengths[2 * k] = s.count;
        steps[2 * k] = (int64_t)(s.step * index_bytes);
        lengths[2 * k + 1] = s.length;
        steps[2 * k + 1] = (int64_t)index_bytes;
    }
    return h5reader_select_placed(values, lengths, steps, 2 * listing->axis_count);
}

/* The rows of a box from axis k on. `place` numbers its indices on the axes before that. */
static h5reader_status add_rows(buffer *runs, const h5reader_range *box, const hsize_t *shape,
                                size_t axes_left, uint64_t place) {
    place *= *shape;
    if (axes_left == 1) {
        h5reader_range row = {place + box->begin, place + box->end};
        return buffer_append(runs, &row, sizeof row);
    }
    for (uint64_t index = box->begin; index < box->end; index++) {
        TRY(add_rows(runs, box + 1, shape + 1, axes_left - 1, place + index));
    }
    return H5READER_OK;
}

static int compare_runs(const void *a, const void *b) {
    uint64_t left = ((const h5reader_range *)a)->begin;
    uint64_t right = ((const h5reader_range *)b)->begin;
    return (left > right) - (left < right);
}

static void sort_runs(h5reader_range *runs, size_t count) {
    for (size_t i = 1; i < count; i++) {
        if (runs[i].begin < runs[i - 1].begin) {
            qsort(runs, count, sizeof *runs, compare_runs);
            return;
        }
    }
}

static h5reader_selection *place_by_list(const h5reader_selection *values,
                                         const space_listing *listing, const hsize_t *shape) {
    size_t axis_count = listing->axis_count;
    bool has_boxes = listing->kind == TAKES_BOXES;
    buffer found = {0};
    h5reader_status status = H5READER_OK;
    size_t listed = has_boxes ? box_count(listing) : point_count(listing);
    for (size_t i = 0; status == H5READER_OK && i < listed; i++) {
        h5reader_range box[H5READER_MAX_AXES];
        for (size_t k = 0; k < axis_count; k++) {
            const uint64_t *index = (uint64_t *)listing->list.data + i * axis_count + k;
            box[k] = has_boxes ? ((const h5reader_range *)listing->list.data)[i * axis_count + k]
                               : (h5reader_range){*index, *index + 1};
        }
        status = add_rows(&found, box, shape, axis_count, 0);
    }
    h5reader_range *runs = found.data;
    size_t count = status == H5READER_OK ? found.size / sizeof *runs : 0;
    /* Boxes are filled in row-major order, and points in their own. */
    sort_runs(runs, has_boxes ? count : 0);
    h5reader_selection *placed = count > 0 ? selection_scattered(values, runs, count) : NULL;
    sort_runs(runs, count);
    for (size_t i = 1; placed != NULL && i < count; i++) {
        if (runs[i].begin < runs[i - 1].end) {
            h5reader_selection_free(placed);
            placed = NULL;
        }
    }
    buffer_free(&found);
    return placed;
}

h5reader_selection *selection_placed_by_space(const h5reader_selection *values, h5reader_hid space,
                                              size_t element_bytes, uint64_t *first_byte) {
    hsize_t shape[H5S_MAX_RANK];
    space_listing listing;
    h5reader_selection *placed = NULL;
    *first_byte = 0;
    if (list_within(space, &listing, shape)) {
        if (listing.kind == TAKES_ALL) {
            placed = selection_retain(values);
        } else if (listing.kind == TAKES_STRIDES) {
            placed = place_by_strides(values, &listing, shape, element_bytes, first_byte);
        } else {
            placed = place_by_list(values, &listing, shape);
        }
    }
    buffer_free(&listing.list);
    return placed;
}
