#include "backends/handles.h"

local_read *list_reads(h5reader_request *const *requests, size_t count) {
    local_read *reads = allocate(count, sizeof *reads);
    for (size_t i = 0; reads != NULL && i < count; i++) {
        reads[i] = bound(requests[i])->read;
    }
    return reads;
}

h5reader_status stream_requests(consumer *c, const policy *rules, h5reader_request *const *requests,
                                size_t count) {
    if (count == 1) {
        return stream_reads(c, rules, &bound(requests[0])->read, 1);
    }
    local_read *reads = list_reads(requests, count);
    TRY(allocated(reads));
    h5reader_status status = stream_reads(c, rules, reads, count);
    free(reads);
    return status;
}

h5reader_status execute_requests(h5reader_file *file, const policy *rules,
                                 h5reader_request *const *requests, size_t count) {
    execution e;
    h5reader_status status = execution_begin(&e, &file->reader->executor, &file->meter);
    if (status == H5READER_OK) {
        status = stream_requests(&e.base, rules, requests, count);
    }
    execution_end(&e, rules);
    return status;
}
