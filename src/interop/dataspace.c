#include "interop/dataspace.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "hdf5/library.h"

#include <hdf5.h>

_Static_assert(sizeof(hsize_t) == sizeof(uint64_t), "HDF5 writes coordinates as uint64_t");

static h5reader_status made(const h5reader_selection *selection) {
    return selection != NULL ? H5READER_OK : h5reader_last_status();
}

static h5reader_status fail_listing(void) {
    return hdf5_fail(H5READER_ERROR_ARGUMENT, "HDF5 cannot list the selection");
}

/* Frees the axes, of which some may be NULL after a failure. */
static h5reader_selection *product_of(h5reader_selection **axes, size_t axis_count) {
    h5reader_selection *product = h5reader_select_product(axes, axis_count);
    for (size_t axis = 0; axis < axis_count; axis++) {
        h5reader_selection_free(axes[axis]);
    }
    return product;
}

/* H5Soffset_simple shifts a selection, and only its bounds show that. So this moves `count` points
 * until their least coordinates are the bounds' `low`. */
static void shift_to(const hsize_t *low, size_t axis_count, uint64_t *points, uint64_t count) {
    for (size_t axis = 0; axis < axis_count; axis++) {
        uint64_t least = UINT64_MAX;
        for (uint64_t i = 0; i < count; i++) {
            least = smaller(least, points[i * axis_count + axis]);
        }
        for (uint64_t i = 0; least != low[axis] && i < count; i++) {
            points[i * axis_count + axis] += low[axis] - least;
        }
    }
}

static h5reader_status from_points(hid_t space, size_t axis_count, uint64_t count,
                                   const hsize_t *low, h5reader_selection **selection) {
    uint64_t *points = allocate(count, axis_count * sizeof *points);
    TRY(allocated(points));
    h5reader_status status = H5READER_OK;
    if (H5Sget_select_elem_pointlist(space, 0, count, (void *)points) < 0) {
        status = fail_listing();
    } else {
        shift_to(low, axis_count, points, count);
        *selection = axis_count == 1 ? h5reader_select_indices(points, count)
                                     : h5reader_select_points(points, count, axis_count);
        status = made(*selection);
    }
    free(points);
    return status;
}

static h5reader_selection *regular_axis(uint64_t start, uint64_t stride, uint64_t count,
                                        uint64_t block) {
    if (count == 1 || stride == block) {
        return h5reader_select_strided(start, start + count * block, 1);
    }
    if (block == 1) {
        return h5reader_select_strided(start, start + (count - 1) * stride + 1, stride);
    }
    h5reader_range *ranges = allocate(count, sizeof *ranges);
    for (uint64_t i = 0; ranges != NULL && i < count; i++) {
        ranges[i] = (h5reader_range){start + i * stride, start + i * stride + block};
    }
    h5reader_selection *axis = ranges != NULL ? h5reader_select_ranges(ranges, count) : NULL;
    free(ranges);
    return axis;
}

static h5reader_status from_regular(hid_t space, size_t axis_count, const hsize_t *low,
                                    h5reader_selection **selection) {
    hsize_t stride[H5S_MAX_RANK];
    hsize_t count[H5S_MAX_RANK];
    hsize_t block[H5S_MAX_RANK];
    if (H5Sget_regular_hyperslab(space, NULL, stride, count, block) < 0) {
        return fail_listing();
    }
    h5reader_selection *axes[H5READER_MAX_AXES] = {0};
    for (size_t axis = 0; axis < axis_count; axis++) {
        axes[axis] = regular_axis(low[axis], stride[axis], count[axis], block[axis]);
    }
    *selection = axis_count == 1 ? axes[0] : product_of(axes, axis_count);
    return made(*selection);
}

/* HDF5 lists an irregular selection as disjoint boxes, sorted by each axis in turn. On any axis,
 * boxes that agree on the earlier axes have either the same range or disjoint ones. So the list is
 * a tree, and each branch that is a product of ranges becomes one part of a union. */
typedef struct {
    size_t axis_count;
    const uint64_t *corners;                  /* of each box, the first and then the last */
    h5reader_range chosen[H5READER_MAX_AXES]; /* on the axes above the branch */
    buffer ranges;                            /* scratch space */
    buffer parts;                             /* h5reader_selection * */
} box_tree;

typedef struct {
    uint64_t first, end; /* boxes */
    size_t axis;         /* they agree on all axes before this one */
} branch;

static h5reader_range range_of(const box_tree *t, uint64_t box, size_t axis) {
    const uint64_t *first = t->corners + 2 * box * t->axis_count + axis;
    return (h5reader_range){*first, first[t->axis_count] + 1};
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
        for (size_t axis = a.axis; alike && axis < t->axis_count; axis++) {
            h5reader_range left = range_of(t, a.first + i, axis);
            h5reader_range right = range_of(t, b.first + i, axis);
            alike = left.begin == right.begin && left.end == right.end;
        }
    }
    return alike;
}

static bool is_product(const box_tree *t, branch b) {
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
    return is_product(t, first);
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
    for (size_t axis = 0; axis < t->axis_count; axis++) {
        if (axis < b.axis) {
            axes[axis] = h5reader_select_ranges(&t->chosen[axis], 1);
        } else {
            axes[axis] = ranges_of_children(t, b);
            b = child_at(t, b, b.first);
        }
    }
    h5reader_selection *part = product_of(axes, t->axis_count);
    TRY(made(part));
    h5reader_status status = buffer_append(&t->parts, (void *)&part, sizeof(h5reader_selection *));
    h5reader_selection_free(status == H5READER_OK ? NULL : part);
    return status;
}

/* Values come in row-major order, so a child that is no product is repeated for each index. */
static h5reader_status add_branch(box_tree *t, branch b) {
    if (is_product(t, b)) {
        return add_product(t, b);
    }
    for (uint64_t box = b.first; box < b.end;) {
        branch child = child_at(t, b, box);
        h5reader_range range = range_of(t, box, b.axis);
        uint64_t step = is_product(t, child) ? range.end - range.begin : 1;
        for (uint64_t index = range.begin; index < range.end; index += step) {
            t->chosen[b.axis] = (h5reader_range){index, index + step};
            TRY(add_branch(t, child));
        }
        box = child.end;
    }
    return H5READER_OK;
}

static h5reader_status from_boxes(hid_t space, size_t axis_count, const hsize_t *low,
                                  h5reader_selection **selection) {
    hssize_t listed = H5Sget_select_hyper_nblocks(space);
    uint64_t box_count = listed > 0 ? (uint64_t)listed : 0;
    uint64_t *corners = allocate(box_count, 2 * axis_count * sizeof *corners);
    TRY(allocated(corners));
    box_tree tree = {.axis_count = axis_count, .corners = corners};
    h5reader_status status = H5READER_OK;
    if (listed <= 0 || H5Sget_select_hyper_blocklist(space, 0, box_count, (void *)corners) < 0) {
        status = fail_listing();
    } else {
        shift_to(low, axis_count, corners, 2 * box_count);
        status = add_branch(&tree, (branch){0, box_count, 0});
    }
    h5reader_selection **parts = tree.parts.data;
    size_t count = tree.parts.size / sizeof(h5reader_selection *);
    if (status == H5READER_OK) {
        *selection = count == 1 ? parts[--count] : h5reader_select_union(parts, count);
        status = made(*selection);
    }
    for (size_t i = 0; i < count; i++) {
        h5reader_selection_free(parts[i]);
    }
    buffer_free(&tree.parts);
    buffer_free(&tree.ranges);
    free(corners);
    return status;
}

h5reader_status selection_from_space(h5reader_hid space, size_t axis_count, uint64_t count,
                                     h5reader_selection **selection) {
    H5S_sel_type kind = space == H5S_ALL ? H5S_SEL_ALL : H5Sget_select_type(space);
    if (count == 0 || kind == H5S_SEL_ALL) {
        *selection = count == 0 ? h5reader_select_indices(NULL, 0) : h5reader_select_all();
        return made(*selection);
    }
    hsize_t low[H5S_MAX_RANK];
    hsize_t high[H5S_MAX_RANK];
    if (H5Sget_select_bounds(space, low, high) < 0) {
        return fail_listing();
    }
    if (kind == H5S_SEL_POINTS) {
        return from_points(space, axis_count, count, low, selection);
    }
    return H5Sis_regular_hyperslab(space) > 0 ? from_regular(space, axis_count, low, selection)
                                              : from_boxes(space, axis_count, low, selection);
}

bool space_is_one_box(h5reader_hid space, uint64_t count) {
    if (count <= 1 || space == H5S_ALL) {
        return true;
    }
    hsize_t low[H5S_MAX_RANK];
    hsize_t high[H5S_MAX_RANK];
    int axis_count =
        H5Sget_select_bounds(space, low, high) < 0 ? 0 : H5Sget_simple_extent_ndims(space);
    uint64_t volume = 1;
    for (int axis = 0; axis < axis_count; axis++) {
        volume = saturating_product(volume, high[axis] - low[axis] + 1);
    }
    return volume == count;
}

bool space_is_one_run(h5reader_hid space, uint64_t count, uint64_t *first) {
    *first = 0;
    H5S_sel_type kind = space == H5S_ALL ? H5S_SEL_ALL : H5Sget_select_type(space);
    if (count == 0 || kind == H5S_SEL_ALL) {
        return true;
    }
    hsize_t shape[H5S_MAX_RANK];
    hsize_t low[H5S_MAX_RANK];
    hsize_t high[H5S_MAX_RANK];
    int axis_count = H5Sget_simple_extent_dims(space, shape, NULL);
    if ((kind == H5S_SEL_POINTS && count > 1) || H5Sget_select_bounds(space, low, high) < 0) {
        return false;
    }
    uint64_t last = 0;
    for (int axis = 0; axis < axis_count; axis++) {
        *first = *first * shape[axis] + low[axis];
        last = last * shape[axis] + high[axis];
    }
    return last - *first + 1 == count;
}
