#include "backends/handles.h"

local_read *list_reads(h5reader_request *const *requests, size_t count) {
    local_read *reads = allocate(count, sizeof *reads);
    for (size_t i = 0; reads != NULL && i < count; i++) {
        reads[i] = bound(requests[i])->read;
    }
    return reads;
}
