#include "backends/handles.h"

local_read *list_reads(h5reader_request *const *requests, size_t count) {
    local_read *reads = allocate(count, sizeof *reads);
    for (size_t i = 0; reads != NULL && i < count; i++) {
        reads[i] = bound(requests[i])->read;
    }
    return reads;
}

h5reader_status execute_requests_with(h5reader_file *file, const policy *rules,
                                      h5reader_request *const *requests, size_t count,
                                      request_hook hook, void *context) {
    local_read *reads = count == 1 ? &bound(requests[0])->read : list_reads(requests, count);
    TRY(allocated(reads));
    execution e;
    h5reader_status status = execution_begin(&e, &file->reader->executor, &file->meter);
    e.fetcher.before_request = hook;
    e.fetcher.context = context;
    if (status == H5READER_OK) {
        status = stream_reads(&e.base, rules, reads, count);
    }
    execution_end(&e, rules);
    free(count == 1 ? NULL : reads);
    return status;
}
