/* What a backend may ask of a request. */
#include "backends/handles.h"

#include <inttypes.h>

static axis axis_of(const h5reader_request *request, size_t k) {
    if (request == NULL || k >= request->axis_count) {
        return axis_of_range(0, 0);
    }
    return selection_bind(((const bound_request *)request)->wanted.selection, k, request->shape[k]);
}

uint64_t h5reader_request_range_count(const h5reader_request *request, size_t axis_index) {
    return axis_of(request, axis_index).count;
}

static h5reader_range range_of(axis a, uint64_t run) {
    return run < a.count ? (h5reader_range){axis_start(&a, run), axis_end(&a, run)}
                         : (h5reader_range){0, 0};
}

h5reader_range h5reader_request_range(const h5reader_request *request, size_t axis_index,
                                      uint64_t index) {
    return range_of(axis_of(request, axis_index), index);
}

h5reader_status h5reader_deliver(h5reader_request *request, uint64_t position, uint64_t count,
                                 const void *elements) {
    if (request == NULL || (elements == NULL && count > 0)) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the request or the elements to deliver are NULL");
    }
    if (saturating_sum(position, count) > request->size) {
        return FAIL(H5READER_ERROR_BOUNDS,
                    "the backend delivered %" PRIu64 " elements at position %" PRIu64
                    " of %" PRIu64,
                    count, position, request->size);
    }
    if (count == 0) {
        return H5READER_OK;
    }
    atomic_store_explicit(&bound(request)->delivered_from_outside, true, memory_order_relaxed);
    return sink_put(bound(request)->wanted.sink, position, count, elements);
}

void h5reader_count_request(h5reader_file *file, uint64_t offset, uint64_t bytes) {
    if (file != NULL) {
        meter_request(&file->meter, offset, bytes);
    }
}
