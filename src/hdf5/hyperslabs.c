/* HDF5 keeps a hyperslab in two forms: a tree of spans and, if it seems regular, a start, stride,
 * count and block. An OR can leave the second form wrong, as in: select 9, then 5, then 4. HDF5
 * then gives the wrong form to every question, its bounds and its list of blocks too. */
#include "hdf5/hyperslabs.h"

#include "hdf5/library.h"

#include <hdf5.h>

_Static_assert(sizeof(hsize_t) == sizeof(uint64_t), "HDF5 writes coordinates as uint64_t");
_Static_assert(H5S_MAX_RANK <= H5READER_MAX_AXES, "a listing holds any dataspace");

/* Spans take far longer to list than to read. So past this many blocks, a regular form that agrees
 * with the size and the bounds is believed, as H5Dread believes it. */
enum { MOST_BLOCKS_CHECKED = 32 };

#define FAR_AWAY ((hsize_t)1 << 62)

static h5reader_status fail_listing(void) {
    return hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot list a selection");
}

/* Only the bounds show what H5Soffset_simple has set. A negative offset wraps around. */
static bool find_offset(hid_t space, size_t axis_count, hsize_t *offset) {
    const hssize_t none[H5S_MAX_RANK] = {0};
    hsize_t low[H5S_MAX_RANK];
    hsize_t high[H5S_MAX_RANK];
    hid_t unmoved = H5Scopy(space);
    bool found = H5Sget_select_bounds(space, offset, high) >= 0 &&
                 H5Soffset_simple(unmoved, none) >= 0 &&
                 H5Sget_select_bounds(unmoved, low, high) >= 0;
    hdf5_close(unmoved);
    for (size_t k = 0; found && k < axis_count; k++) {
        offset[k] -= low[k];
    }
    return found;
}

/* Then it has no offset, which saves find_offset's copy. */
static bool starts_at_its_bounds(hid_t space, size_t axis_count) {
    hsize_t start[H5S_MAX_RANK];
    hsize_t low[H5S_MAX_RANK];
    hsize_t high[H5S_MAX_RANK];
    return H5Sget_regular_hyperslab(space, start, NULL, NULL, NULL) >= 0 &&
           H5Sget_select_bounds(space, low, high) >= 0 &&
           memcmp(low, start, axis_count * sizeof *low) == 0;
}

static h5reader_status list_points(hid_t space, space_listing *listing) {
    size_t axis_count = listing->axis_count;
    uint64_t count = (uint64_t)H5Sget_select_npoints(space);
    uint64_t *points =
        buffer_extend(&listing->list, saturating_product(count, axis_count * sizeof *points));
    TRY(allocated(points));
    hsize_t low[H5S_MAX_RANK];
    hsize_t high[H5S_MAX_RANK];
    if (H5Sget_select_elem_pointlist(space, 0, count, (void *)points) < 0 ||
        H5Sget_select_bounds(space, low, high) < 0) {
        return fail_listing();
    }
    /* Copying the space for find_offset would take an allocation for each point. */
    for (size_t k = 0; k < axis_count; k++) {
        uint64_t least = UINT64_MAX;
        for (uint64_t i = 0; i < count; i++) {
            least = smaller(least, points[i * axis_count + k]);
        }
        for (uint64_t i = 0; least != low[k] && i < count; i++) {
            points[i * axis_count + k] += low[k] - least;
        }
    }
    return H5READER_OK;
}

/* Gives how many blocks the regular form has: UINT64_MAX if it is unlimited, and 0 if it
 * contradicts the size or the bounds. */
static uint64_t list_strides(hid_t space, const hsize_t *offset, space_listing *listing) {
    hsize_t start[H5S_MAX_RANK];
    hsize_t step[H5S_MAX_RANK];
    hsize_t count[H5S_MAX_RANK];
    hsize_t block[H5S_MAX_RANK];
    if (H5Sget_regular_hyperslab(space, start, step, count, block) < 0) {
        return 0;
    }
    bool is_unlimited = false;
    for (size_t k = 0; k < listing->axis_count; k++) {
        bool has_no_end = count[k] == H5S_UNLIMITED || block[k] == H5S_UNLIMITED;
        bool is_one_run = count[k] == 1 || (step[k] == block[k] && !has_no_end);
        listing->strides[k] = is_one_run ? one_run(start[k], count[k] * block[k])
                                         : (stride){start[k], block[k], step[k], count[k]};
        is_unlimited |= has_no_end;
    }
    hsize_t low[H5S_MAX_RANK];
    hsize_t high[H5S_MAX_RANK];
    if (is_unlimited || H5Sget_select_bounds(space, low, high) < 0) {
        return is_unlimited ? UINT64_MAX : 0;
    }
    uint64_t size = 1;
    uint64_t blocks = 1;
    bool agrees = true;
    for (size_t k = 0; k < listing->axis_count; k++) {
        stride *s = &listing->strides[k];
        s->first += offset[k];
        agrees = agrees && s->step >= s->length && s->first == low[k] &&
                 s->first + (s->count - 1) * s->step + s->length == high[k] + 1;
        size = saturating_product(size, saturating_product(s->count, s->length));
        blocks = saturating_product(blocks, s->count);
    }
    return agrees && size == (uint64_t)H5Sget_select_npoints(space) ? blocks : 0;
}

/* Two unlike blocks make a copy irregular, so that HDF5 has to list its spans. They come last. */
static hid_t irregular_copy(hid_t space) {
    hsize_t start[H5S_MAX_RANK] = {0};
    hsize_t count[H5S_MAX_RANK];
    for (size_t k = 0; k < H5S_MAX_RANK; k++) {
        count[k] = 1;
    }
    hid_t copy = H5Scopy(space);
    for (; copy >= 0 && count[0] <= 2; count[0]++) {
        start[0] = FAR_AWAY + 2 * count[0];
        if (H5Sselect_hyperslab(copy, H5S_SELECT_OR, start, NULL, count, NULL) < 0) {
            hdf5_close(copy);
            return H5I_INVALID_HID;
        }
    }
    return copy;
}

/* `listed` selects the same as `space`, and perhaps more that is far away. */
static h5reader_status list_boxes(hid_t space, hid_t listed, const hsize_t *offset,
                                  space_listing *listing) {
    _Static_assert(sizeof(h5reader_range) == 2 * sizeof(hsize_t), "boxes are converted in place");
    size_t axis_count = listing->axis_count;
    size_t box_bytes = axis_count * sizeof(h5reader_range);
    hssize_t count = H5Sget_select_hyper_nblocks(listed);
    if (count <= 0) {
        return fail_listing();
    }
    h5reader_range *boxes =
        buffer_extend(&listing->list, saturating_product((uint64_t)count, box_bytes));
    TRY(allocated(boxes));
    if (H5Sget_select_hyper_blocklist(listed, 0, (hsize_t)count, (void *)boxes) < 0) {
        return fail_listing();
    }
    uint64_t size = 0;
    size_t kept = 0;
    for (; kept < (size_t)count && boxes->begin < FAR_AWAY; kept++, boxes += axis_count) {
        hsize_t corners[2 * H5S_MAX_RANK];
        memcpy(corners, boxes, box_bytes);
        uint64_t volume = 1;
        for (size_t k = 0; k < axis_count; k++) {
            boxes[k].begin = corners[k] + offset[k];
            boxes[k].end = saturating_sum(corners[axis_count + k] + offset[k], 1);
            volume = saturating_product(volume, boxes[k].end - boxes[k].begin);
        }
        size = saturating_sum(size, volume);
    }
    listing->list.size = kept * box_bytes;
    return size == (uint64_t)H5Sget_select_npoints(space)
               ? H5READER_OK
               : FAIL(H5READER_ERROR_FORMAT, "HDF5's list of a selection contradicts its size");
}

static bool strides_are_the_boxes(const space_listing *listing, uint64_t blocks) {
    size_t axis_count = listing->axis_count;
    const h5reader_range *box = listing->list.data;
    bool same = listing->list.size == blocks * axis_count * sizeof *box;
    for (uint64_t i = 0; same && i < blocks; i++, box += axis_count) {
        uint64_t rest = i;
        for (size_t k = axis_count; same && k-- > 0; rest /= listing->strides[k].count) {
            const stride *s = &listing->strides[k];
            same = box[k].begin == s->first + rest % s->count * s->step &&
                   box[k].end == box[k].begin + s->length;
        }
    }
    return same;
}

static h5reader_status list_regular(hid_t space, const hsize_t *offset, uint64_t most_checked,
                                    space_listing *listing) {
    uint64_t blocks = list_strides(space, offset, listing);
    bool is_one_element = blocks == 1 && H5Sget_select_npoints(space) == 1;
    if (!is_one_element && blocks <= most_checked) {
        hid_t copy = irregular_copy(space);
        h5reader_status status = list_boxes(space, copy, offset, listing);
        hdf5_close(copy);
        if (status != H5READER_OK || !strides_are_the_boxes(listing, blocks)) {
            return status;
        }
        buffer_free(&listing->list);
    }
    listing->kind = TAKES_STRIDES;
    return H5READER_OK;
}

static h5reader_status list(hid_t space, uint64_t most_checked, space_listing *listing) {
    H5S_sel_type type = H5Sget_select_type(space);
    listing->kind = type == H5S_SEL_ALL ? TAKES_ALL : TAKES_NONE;
    listing->axis_count = 0;
    listing->list = (buffer){0};
    if (type == H5S_SEL_ALL || type == H5S_SEL_NONE || H5Sget_select_npoints(space) == 0) {
        return H5READER_OK;
    }
    int axis_count = H5Sget_simple_extent_ndims(space);
    if (axis_count < 1 || axis_count > H5S_MAX_RANK) {
        return fail_listing();
    }
    listing->axis_count = (size_t)axis_count;
    listing->kind = type == H5S_SEL_POINTS ? TAKES_POINTS : TAKES_BOXES;
    if (type == H5S_SEL_POINTS) {
        return list_points(space, listing);
    }
    bool is_regular = H5Sis_regular_hyperslab(space) > 0;
    hsize_t offset[H5S_MAX_RANK] = {0};
    if (!(is_regular && starts_at_its_bounds(space, listing->axis_count)) &&
        !find_offset(space, listing->axis_count, offset)) {
        return fail_listing();
    }
    return is_regular ? list_regular(space, offset, most_checked, listing)
                      : list_boxes(space, space, offset, listing);
}

h5reader_status list_space(h5reader_hid space, space_listing *listing) {
    return list(space, 0, listing);
}

h5reader_status list_built_space(h5reader_hid space, space_listing *listing) {
    return list(space, MOST_BLOCKS_CHECKED, listing);
}
