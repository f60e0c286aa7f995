#include "region.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <inttypes.h>

static uint64_t place_of(const region_axis *axis, uint64_t i) {
    return axis->first + (axis->run ? i / axis->run * axis->period + i % axis->run : i);
}

static uint64_t index_at(const region_axis *axis, uint64_t i) {
    uint64_t place = place_of(axis, i);
    return axis->ids ? axis->ids[place] : axis->start + place * (uint64_t)axis->step;
}

static h5reader_selection *select_runs(const region_axis *axis, uint64_t from, uint64_t count) {
    h5reader_range *ranges = allocate(count / axis->run + 2, sizeof *ranges);
    if (!ranges) {
        return NULL;
    }
    size_t used = 0;
    for (uint64_t i = from; i < from + count;) {
        uint64_t length = smaller(axis->run - i % axis->run, from + count - i);
        ranges[used++] = (h5reader_range){index_at(axis, i), index_at(axis, i) + length};
        i += length;
    }
    h5reader_selection *selection = h5reader_select_ranges(ranges, used);
    free(ranges);
    return selection;
}

static h5reader_selection *select_one_by_one(const region_axis *axis, uint64_t from,
                                             uint64_t count) {
    uint64_t *indices = allocate(count, sizeof *indices);
    if (!indices) {
        return NULL;
    }
    for (uint64_t i = 0; i < count; i++) {
        indices[i] = index_at(axis, from + i);
    }
    h5reader_selection *selection = h5reader_select_indices(indices, count);
    free(indices);
    return selection;
}

static h5reader_selection *select_part(const region_axis *axis, uint64_t from, uint64_t count) {
    if (count == 0) {
        return h5reader_select_indices(NULL, 0);
    }
    if (axis->ids && !axis->run) {
        return h5reader_select_indices(axis->ids + place_of(axis, from), count);
    }
    if (!axis->ids && axis->step > 0 && axis->run <= 1) {
        uint64_t begin = index_at(axis, from);
        return h5reader_select_strided(begin, index_at(axis, from + count - 1) + 1,
                                       count > 1 ? index_at(axis, from + 1) - begin : 1);
    }
    return !axis->ids && axis->step == 1 ? select_runs(axis, from, count)
                                         : select_one_by_one(axis, from, count);
}

h5reader_status region_measure(region *whole) {
    bool overflows = false;
    whole->size = 1;
    for (size_t a = 0; a < whole->axis_count; a++) {
        overflows |= __builtin_mul_overflow(whole->size, whole->axes[a].count, &whole->size);
    }
    return overflows ? h5reader_fail(H5READER_ERROR_LIMIT, "the selection has over 2^64 elements")
                     : H5READER_OK;
}

size_t region_shape(const region *whole, uint64_t *shape) {
    size_t count = 0;
    for (size_t a = 0; a < whole->axis_count; a++) {
        if (!whole->axes[a].dropped) {
            shape[count++] = whole->axes[a].count;
        }
    }
    return count;
}

uint64_t region_size_after(const region *whole, size_t axis) {
    uint64_t size = 1;
    while (++axis < whole->axis_count) {
        size *= whole->axes[axis].count;
    }
    return size;
}

uint64_t region_chunk_count(const region *whole, const h5reader_dataset_info *dataset) {
    uint64_t chunks = whole->size > 0;
    for (size_t a = 0; dataset->chunk_shape && a < whole->axis_count; a++) {
        const region_axis *axis = &whole->axes[a];
        uint64_t span = saturating_product(axis->count, (uint64_t)imaxabs(axis->step));
        uint64_t along = divide_up(dataset->shape[a], dataset->chunk_shape[a]);
        along = axis->ids ? along : smaller(along, span / dataset->chunk_shape[a] + 2);
        chunks *= smaller(along, axis->count);
    }
    return chunks;
}

uint64_t region_layer_size(const region *whole, const uint64_t *chunk_shape) {
    uint64_t size = whole->size;
    for (size_t a = 0; size > 0 && a < whole->axis_count; a++) {
        const region_axis *axis = &whole->axes[a];
        uint64_t rows =
            smaller(axis->count, divide_up(chunk_shape[a], (uint64_t)imaxabs(axis->step)));
        size /= axis->count;
        if (rows > 1) {
            return rows * size;
        }
    }
    return size;
}

region region_share(const region *whole, int rank, int ranks, uint64_t deal) {
    region share = *whole;
    region_axis *axis = share.axes;
    while (axis < share.axes + share.axis_count && axis->dropped) {
        axis++;
    }
    if (axis == share.axes + share.axis_count || whole->size == 0) {
        share.size = rank == 0 ? whole->size : 0;
        return share;
    }
    uint64_t rows = axis->count;
    uint64_t before = (uint64_t)rank;
    if (deal && ranks > 1) {
        axis->run = deal;
        axis->period = deal * (uint64_t)ranks;
        axis->first = deal * before;
        uint64_t rest = rows % axis->period;
        axis->count = rows / axis->period * deal + smaller(deal, rest - smaller(rest, axis->first));
    } else {
        uint64_t rest = rows % (uint64_t)ranks;
        axis->first = rows / (uint64_t)ranks * before + smaller(before, rest);
        axis->count = rows / (uint64_t)ranks + (before < rest);
    }
    share.size = whole->size / rows * axis->count;
    return share;
}

/* A block has one index on the axes before `axis`, `rows` on it, and all of those after it. */
typedef struct {
    size_t axis;
    uint64_t row_size;
    uint64_t rows;
    uint64_t blocks_along;
} region_cut;

static region_cut cut_region(const region *whole, uint64_t limit) {
    region_cut cut = {.row_size = whole->size / whole->axes[0].count};
    while (cut.row_size > limit) {
        cut.row_size /= whole->axes[++cut.axis].count;
    }
    cut.rows = limit / cut.row_size;
    cut.blocks_along = divide_up(whole->axes[cut.axis].count, cut.rows);
    return cut;
}

uint64_t region_block_count(const region *whole, uint64_t limit) {
    if (whole->size == 0 || whole->axis_count == 0) {
        return whole->size;
    }
    region_cut cut = cut_region(whole, limit);
    return whole->size / cut.row_size / whole->axes[cut.axis].count * cut.blocks_along;
}

region_block region_block_at(const region *whole, uint64_t limit, uint64_t index) {
    if (index >= region_block_count(whole, limit)) {
        return (region_block){h5reader_select_indices(NULL, 0), whole->size, 0};
    }
    if (whole->axis_count == 0) {
        return (region_block){h5reader_select_all(), 0, 1};
    }
    region_cut cut = cut_region(whole, limit);
    uint64_t along = whole->axes[cut.axis].count;
    uint64_t outer = index / cut.blocks_along;
    uint64_t from = index % cut.blocks_along * cut.rows;
    uint64_t rows = smaller(cut.rows, along - from);
    region_block block = {NULL, (outer * along + from) * cut.row_size, rows * cut.row_size};

    h5reader_selection *axes[H5READER_MAX_AXES] = {0};
    for (size_t a = whole->axis_count; a-- > 0;) {
        const region_axis *axis = &whole->axes[a];
        if (a < cut.axis) {
            axes[a] = select_part(axis, outer % axis->count, 1);
            outer /= axis->count;
        } else {
            axes[a] =
                a == cut.axis ? select_part(axis, from, rows) : select_part(axis, 0, axis->count);
        }
    }
    block.selection = h5reader_select_product(axes, whole->axis_count);
    for (size_t a = 0; a < whole->axis_count; a++) {
        h5reader_selection_free(axes[a]);
    }
    return block;
}

h5reader_selection *region_select(const region *whole) {
    return region_block_at(whole, UINT64_MAX, 0).selection;
}
