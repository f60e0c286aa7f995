#include "trace.h"

#include <stdlib.h>
#include <string.h>

static uint64_t number_after(const char *line, const char *key) {
    assert_contains(line, key);
    return strtoull(strstr(line, key) + strlen(key), NULL, 10);
}

static int compare_requests(const void *a, const void *b) {
    uint64_t first = ((const h5reader_range *)a)->begin;
    uint64_t second = ((const h5reader_range *)b)->begin;
    return (first > second) - (first < second);
}

const request_trace *capture_end_trace(void) {
    static request_trace trace;
    memset(&trace, 0, sizeof trace);
    char *text = capture_end();
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        assert_int_equal(number_after(line, "trace rank="), test_rank());
        assert_that(trace.count < MOST_TRACED, "too many requests");
        uint64_t offset = number_after(line, " offset=");
        uint64_t bytes = number_after(line, " bytes=");
        trace.requests[trace.count++] = (h5reader_range){offset, offset + bytes};
        trace.bytes += bytes;
        trace.largest = bytes > trace.largest ? bytes : trace.largest;
    }
    free(text);
    qsort(trace.requests, trace.count, sizeof *trace.requests, compare_requests);
    return &trace;
}
