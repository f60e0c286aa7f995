#include "reorder.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "ranks.h"
#include "selection/sort.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

size_t find_shuffled_axis(const region *selected) {
    for (size_t a = 0; a < selected->axis_count; a++) {
        const region_axis *axis = &selected->axes[a];
        bool rises = false;
        bool falls = false;
        for (uint64_t i = 1; axis->ids && i < axis->count; i++) {
            rises |= axis->ids[i] > axis->ids[i - 1];
            falls |= axis->ids[i] < axis->ids[i - 1];
        }
        if (rises && falls) {
            return a;
        }
    }
    return SIZE_MAX;
}

static h5reader_status open_temporary(FILE **file) {
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/h5reader.XXXXXX", folder && *folder ? folder : "/tmp");
    int descriptor = mkstemp(path);
    *file = descriptor >= 0 && unlink(path) == 0 ? fdopen(descriptor, "w+b") : NULL;
    return *file ? H5READER_OK
                 : FAIL(H5READER_ERROR_IO, "cannot create %s: %s; set TMPDIR, or sort the ids",
                        path, strerror(errno));
}

static h5reader_status sort_ids(const region_axis *axis, reordering *order) {
    uint64_t *origins = allocate(axis->count, sizeof *origins);
    order->ids = allocate(axis->count, sizeof *order->ids);
    order->places = allocate(axis->count, sizeof *order->places);
    h5reader_status status = origins && order->ids && order->places
                                 ? sort_with_places(axis->ids, axis->count, order->ids, origins)
                                 : H5READER_ERROR_MEMORY;
    uint64_t distinct = 0;
    for (uint64_t i = 0; !status && i < axis->count; i++) {
        distinct += distinct == 0 || order->ids[i] != order->ids[distinct - 1];
        order->ids[distinct - 1] = order->ids[i];
        order->places[origins[i]] = distinct - 1;
    }
    free(origins);
    order->sorted.axes[order->axis] =
        (region_axis){.ids = order->ids, .step = 1, .count = distinct};
    return status;
}

h5reader_status start_reordering(const region *selected, size_t axis, reordering *order) {
    *order = (reordering){.sorted = *selected,
                          .axis = axis,
                          .count = selected->axes[axis].count,
                          .run = region_size_after(selected, axis)};
    TRY(sort_ids(&selected->axes[axis], order));
    TRY(region_measure(&order->sorted));
    return this_rank() == 0 ? open_temporary(&order->file) : H5READER_OK;
}

void free_reordering(reordering *order) {
    if (order->file) {
        fclose(order->file);
    }
    free(order->ids);
    free(order->places);
}

h5reader_status fetch_reordered(const reordering *order, const region_block *block,
                                size_t element_bytes, char *out) {
    uint64_t distinct = order->sorted.axes[order->axis].count;
    uint64_t end = block->position + block->size;
    for (uint64_t position = block->position; position < end;) {
        uint64_t row = position / order->run;
        uint64_t within = position % order->run;
        uint64_t sorted_row = row / order->count * distinct + order->places[row % order->count];
        uint64_t length = smaller(order->run - within, end - position);
        size_t bytes = length * element_bytes;
        off_t offset = (off_t)((sorted_row * order->run + within) * element_bytes);
        if (pread(fileno(order->file), out, bytes, offset) != (ssize_t)bytes) {
            return FAIL(H5READER_ERROR_IO, "cannot read the temporary file: %s", strerror(errno));
        }
        out += bytes;
        position += length;
    }
    return H5READER_OK;
}
