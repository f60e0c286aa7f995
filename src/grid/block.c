/* A block of a decomposed dataset, with its halo, as a selection. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "selection/placement.h"

#include <h5reader/grid.h>
#include <inttypes.h>
#include <string.h>

static h5reader_status check_block(const h5reader_block *block) {
    if (!block) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "the block is NULL");
    }
    if (block->struct_size < offsetof(h5reader_block, chunk_shape) + sizeof block->chunk_shape) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "the block's struct_size is %zu; set it to sizeof(h5reader_block)",
                             block->struct_size);
    }
    if (block->axis_count < 1 || block->axis_count > H5READER_MAX_AXES) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "a block has 1 to %d axes, not %zu",
                             H5READER_MAX_AXES, block->axis_count);
    }
    if (!block->shape || !block->dims || !block->coords) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "a block needs its shape, dims and coords");
    }
    for (size_t k = 0; k < block->axis_count; k++) {
        if (block->coords[k] < 0 || block->coords[k] >= block->dims[k]) {
            return h5reader_fail(H5READER_ERROR_ARGUMENT,
                                 "coords[%zu] is %d, outside the %d blocks of dims[%zu]", k,
                                 block->coords[k], block->dims[k], k);
        }
        if (block->chunk_shape && block->chunk_shape[k] == 0) {
            return h5reader_fail(H5READER_ERROR_ARGUMENT, "chunk_shape[%zu] is 0", k);
        }
    }
    return H5READER_OK;
}

/* The first cell of the block at `coord`, which may be one past the last block. */
static uint64_t first_cell(const h5reader_block *block, size_t k, uint64_t coord) {
    uint64_t extent = block->shape[k];
    uint64_t unit = block->chunk_shape ? block->chunk_shape[k] : 1;
    uint64_t units = divide_up(extent, unit);
    uint64_t blocks = (uint64_t)block->dims[k];
    uint64_t first = coord * (units / blocks) + smaller(coord, units % blocks);
    return first == units ? extent : first * unit;
}

static h5reader_status add_halo(const h5reader_block *block, size_t k, h5reader_block_axis *part) {
    uint64_t extent = block->shape[k];
    uint64_t width = block->halo[k];
    bool wraps = block->periods && block->periods[k];
    part->halo_before = wraps ? width : smaller(width, part->owned.begin);
    part->halo_after = wraps ? width : smaller(width, extent - part->owned.end);
    if (wraps && width > 0 && (width - 1) / H5READER_MAX_HALO_LAPS >= extent) {
        return h5reader_fail(H5READER_ERROR_LIMIT,
                             "halo[%zu] is %" PRIu64 ", more than %d times the axis of %" PRIu64, k,
                             width, H5READER_MAX_HALO_LAPS, extent);
    }
    if (__builtin_add_overflow(part->size, part->halo_before, &part->size) ||
        __builtin_add_overflow(part->size, part->halo_after, &part->size)) {
        return h5reader_fail(H5READER_ERROR_LIMIT, "halo[%zu] is %" PRIu64 ", which overflows", k,
                             width);
    }
    return H5READER_OK;
}

static h5reader_status measure_block(const h5reader_block *block, h5reader_block_axis *parts) {
    bool empty = false;
    for (size_t k = 0; k < block->axis_count; k++) {
        uint64_t coord = (uint64_t)block->coords[k];
        h5reader_range owned = {first_cell(block, k, coord), first_cell(block, k, coord + 1)};
        parts[k] = (h5reader_block_axis){.owned = owned, .size = owned.end - owned.begin};
        empty = empty || parts[k].size == 0;
    }
    for (size_t k = 0; block->halo && !empty && k < block->axis_count; k++) {
        TRY(add_halo(block, k, &parts[k]));
    }
    return H5READER_OK;
}

/* `size` cells from the halo's start, going around the axis as often as that takes. */
static h5reader_selection *select_axis(const h5reader_block_axis *part, uint64_t extent) {
    if (part->size == 0) {
        return h5reader_select_ranges(NULL, 0);
    }
    h5reader_range *ranges = allocate(part->size / extent + 2, sizeof *ranges);
    if (!ranges) {
        return NULL;
    }
    uint64_t back = part->halo_before % extent;
    uint64_t first = part->owned.begin;
    uint64_t begin = back <= first ? first - back : extent - (back - first);
    size_t count = 0;
    for (uint64_t left = part->size; left > 0; begin = 0) {
        uint64_t length = smaller(left, extent - begin);
        ranges[count++] = (h5reader_range){begin, begin + length};
        left -= length;
    }
    h5reader_selection *selection = h5reader_select_ranges(ranges, count);
    free(ranges);
    return selection;
}

h5reader_selection *h5reader_select_block(const h5reader_block *block, h5reader_block_axis *axes) {
    h5reader_block_axis parts[H5READER_MAX_AXES];
    if (check_block(block) != H5READER_OK || measure_block(block, parts) != H5READER_OK) {
        return NULL;
    }
    h5reader_selection *factors[H5READER_MAX_AXES];
    size_t made = 0;
    for (; made < block->axis_count; made++) {
        factors[made] = select_axis(&parts[made], block->shape[made]);
        if (!factors[made]) {
            break;
        }
    }
    h5reader_selection *selection =
        made == block->axis_count ? h5reader_select_product(factors, made) : NULL;
    if (selection && axes) {
        memcpy(axes, parts, made * sizeof *parts);
    }
    for (size_t k = 0; k < made; k++) {
        h5reader_selection_free(factors[k]);
    }
    return selection;
}

h5reader_selection *h5reader_select_padded_block(const h5reader_block *block,
                                                 h5reader_block_axis *axes) {
    h5reader_block_axis parts[H5READER_MAX_AXES];
    h5reader_selection *cells = h5reader_select_block(block, parts);
    if (!cells) {
        return NULL;
    }
    uint64_t sizes[H5READER_MAX_AXES];
    uint64_t skipped[H5READER_MAX_AXES];
    uint64_t padded_sizes[H5READER_MAX_AXES];
    for (size_t k = 0; k < block->axis_count; k++) {
        h5reader_block_axis *part = &parts[k];
        uint64_t width = block->halo ? block->halo[k] : 0;
        sizes[k] = part->size;
        skipped[k] = width - part->halo_before;
        padded_sizes[k] = part->size =
            saturating_sum(part->owned.end - part->owned.begin, saturating_product(2, width));
    }
    h5reader_selection *placed =
        selection_padded(cells, sizes, skipped, padded_sizes, block->axis_count);
    h5reader_selection_free(cells);
    if (placed && axes) {
        memcpy(axes, parts, block->axis_count * sizeof *parts);
    }
    return placed;
}
