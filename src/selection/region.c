#include "selection/region.h"

uint64_t region_size(const region *r) {
    uint64_t size = 1;
    for (size_t k = 0; k < r->axis_count; k++) {
        size *= axis_size(&r->axes[k]);
    }
    return size;
}

void region_fold(region *r, const uint64_t *chunk_shape) {
    for (size_t k = r->axis_count - 1; k > 0; k--) {
        const axis *inner = &r->axes[k];
        if (axis_size(inner) != inner->extent ||
            (chunk_shape != NULL && chunk_shape[k] * inner->scale != inner->extent)) {
            return;
        }
        r->axes[k - 1].scale = inner->extent;
        r->axes[k - 1].extent *= inner->extent;
        r->axis_count = k;
    }
}

/* The first coordinate is not wrapped, so an index past the end stays past the end. */
static void split_index(const region *r, uint64_t index, uint64_t *coordinates) {
    for (size_t k = r->axis_count - 1; k > 0; k--) {
        coordinates[k] = index % r->axes[k].extent;
        index /= r->axes[k].extent;
    }
    coordinates[0] = index;
}

uint64_t region_count_before(const region *r, uint64_t index) {
    uint64_t coordinates[H5READER_MAX_AXES];
    split_index(r, index, coordinates);
    uint64_t count = 0;
    bool inside = true;
    for (size_t k = 0; k < r->axis_count; k++) {
        const axis *a = &r->axes[k];
        count *= axis_size(a);
        if (inside) {
            uint64_t run = axis_run_from(a, coordinates[k]);
            count += axis_count_before(a, run, coordinates[k]);
            inside = run < a->count && axis_start(a, run) <= coordinates[k];
        }
    }
    return count;
}

uint64_t region_index_at(const region *r, uint64_t position) {
    uint64_t index = 0;
    uint64_t stride = 1;
    for (size_t k = r->axis_count - 1; k > 0; k--) {
        const axis *a = &r->axes[k];
        index += axis_index_at(a, position % axis_size(a)) * stride;
        position /= axis_size(a);
        stride *= a->extent;
    }
    return index + axis_index_at(&r->axes[0], position) * stride;
}

uint64_t region_next(const region *r, uint64_t index) {
    uint64_t position = region_count_before(r, index);
    return position < region_size(r) ? region_index_at(r, position) : NO_INDEX;
}

uint64_t leading_box(size_t axis_count, const uint64_t *shape, h5reader_range span, box *b) {
    uint64_t rest = span.begin;
    for (size_t k = axis_count; k-- > 0;) {
        b->begin[k] = k == 0 ? rest : rest % shape[k];
        b->end[k] = b->begin[k] + 1;
        rest = k == 0 ? 0 : rest / shape[k];
    }
    uint64_t elements = 1;
    for (size_t k = axis_count; k-- > 0;) {
        uint64_t length = smaller(shape[k] - b->begin[k], (span.end - span.begin) / elements);
        b->end[k] = b->begin[k] + length;
        elements *= length;
        if (length < shape[k]) {
            break;
        }
    }
    return elements;
}
