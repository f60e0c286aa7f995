#include "job.h"

#include <stdio.h>
#include <stdlib.h>

static const char *written_path;

static void write_wide(const char *path) {
    int32_t *values = sample_values(WIDE_SIZE);
    hid_t file = create_file(path);
    write_vector(file, "contiguous", H5T_NATIVE_INT32, WIDE_SIZE, values);
    hid_t creation = chunked_layout(1, (hsize_t[]){WIDE_CHUNK}, WITH_SHUFFLE | WITH_GZIP);
    write_dataset(file, "gzip", H5T_NATIVE_INT32, 1, (hsize_t[]){WIDE_SIZE}, creation, values);
    H5Pclose(creation);
    close_file(file);
    free(values);
}

int job_setup(void **state) {
    written_path = scratch_file("wide.h5", write_wide);
    return sample_setup(state);
}

const char *wide_path(void) {
    return written_path;
}

void check_one_outcome(h5reader_status status, h5reader_status expected, int rank,
                       const char *text) {
    assert_fails(status, expected, text);
    char words[2048];
    if (rank >= 0) {
        snprintf(words, sizeof words, "rank %d", rank);
        assert_message_has(words);
    }
    snprintf(words, sizeof words, "%s", h5reader_error_message());
    test_broadcast(words, sizeof words);
    assert_string_equal(h5reader_error_message(), words);
}

cost cost_of_ranges(const char *options, const char *name, const h5reader_range *ranges,
                    size_t count) {
    test_context("%s on %s", options, name);
    h5reader_file *file = test_open(wide_path(), "backend=collective,trace=true,%s", options);
    h5reader_dataset *column = test_dataset(file, name);
    capture_begin();
    assert_ok(sample_read_ranges(column, ranges, count));
    cost seen = {.trace = capture_end_trace(), .own = test_statistics(file)};
    assert_ok(h5reader_job_statistics(file, NULL, &seen.total, &seen.most, sizeof seen.total));
    assert_int_equal(seen.trace->count, seen.own.requests);
    assert_int_equal(test_sum(seen.trace->bytes), seen.total.bytes_read);
    seen.readers = test_sum(seen.own.requests > 0);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
    return seen;
}

cost cost_of_interleaved(const char *options, const char *name, uint64_t length,
                         const h5reader_range *stretches, size_t count) {
    uint64_t step = length * (uint64_t)test_rank_count();
    h5reader_range *ranges = test_allocate(WIDE_SIZE / step + count, sizeof *ranges);
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t begin = stretches[i].begin + length * (uint64_t)test_rank();
        for (; begin + length <= stretches[i].end; begin += step) {
            ranges[used++] = (h5reader_range){begin, begin + length};
        }
    }
    cost seen = cost_of_ranges(options, name, ranges, used);
    free(ranges);
    return seen;
}

cost cost_of_dense(const char *options) {
    return cost_of_interleaved(options, "contiguous", 64, &(h5reader_range){0, WIDE_SIZE}, 1);
}
