/* What serial and aggregating promise about their requests, as the trace and statistics show. */
#include "sample.h"
#include "trace.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { SIZE = 1 << 20, CHUNK = 1 << 14, PAGE = 4096, KIB = 1024, RANGES = 300 };

static const char *path;
static uint64_t data_offset;

static void write_columns(const char *name) {
    int32_t *values = sample_values(SIZE);
    hid_t file = create_file(name);
    write_vector(file, "unaligning", H5T_NATIVE_UINT8, 3001, values);
    write_vector(file, "contiguous", H5T_NATIVE_INT32, SIZE, values);
    hid_t creation = chunked_layout(1, (hsize_t[]){CHUNK}, WITH_SHUFFLE | WITH_GZIP);
    write_dataset(file, "gzip", H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, creation, values);
    H5Pclose(creation);
    creation = chunked_layout(1, (hsize_t[]){CHUNK}, 0);
    write_dataset(file, "chunked", H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, creation, values);
    H5Pset_scaleoffset(creation, H5Z_SO_INT, H5Z_SO_INT_MINBITS_DEFAULT);
    write_dataset(file, "scale_offset", H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, creation, values);
    H5Pclose(creation);
    close_file(file);
    free(values);
}

static int write_files(void **state) {
    (void)state;
    path = scratch_file("columns.h5", write_columns);
    data_offset = dataset_offset(path, "contiguous");
    return 0;
}

typedef struct {
    const request_trace *trace;
    h5reader_statistics statistics;
} outcome;

static outcome traced_read(const char *options, const char *name, const h5reader_range *ranges,
                           size_t count) {
    test_context("%s on %s", options, name);
    h5reader_file *file = test_open(path, "trace=true,%s", options);
    h5reader_dataset *column = test_dataset(file, name);
    capture_begin();
    assert_ok(sample_read_ranges(column, ranges, count));
    outcome seen = {capture_end_trace(), test_statistics(file)};
    assert_int_equal(seen.trace->count, seen.statistics.requests);
    assert_int_equal(seen.trace->bytes, seen.statistics.bytes_read);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
    return seen;
}

/* Short, unsorted and partly repeated, at distances of about a page. */
static const h5reader_range *scattered_ranges(uint64_t seed, uint64_t span) {
    static h5reader_range ranges[RANGES];
    test_random random = {seed};
    for (size_t i = 0; i < RANGES; i++) {
        uint64_t begin = random_below(&random, span - 40);
        ranges[i] = (h5reader_range){begin, begin + random_between(&random, 1, 40)};
    }
    ranges[RANGES - 1] = ranges[0];
    return ranges;
}

/* Marks the units of the file, or of the dataset, that hold a selected byte; gives their number. */
static uint64_t mark_units(const h5reader_range *ranges, uint64_t offset, uint64_t unit,
                           bool *marks) {
    uint64_t count = 0;
    for (size_t i = 0; i < RANGES; i++) {
        for (uint64_t byte = 4 * ranges[i].begin; byte < 4 * ranges[i].end; byte++) {
            count += !marks[(offset + byte) / unit];
            marks[(offset + byte) / unit] = true;
        }
    }
    return count;
}

static void check_only_marked_units_read(const char *options, uint64_t unit) {
    uint64_t first = test_first_seed();
    for (uint64_t seed = first; seed < first + test_seed_count(10); seed++) {
        const h5reader_range *ranges = scattered_ranges(seed, SIZE / 4);
        bool *marks = test_allocate((data_offset + 4 * SIZE) / unit + 1, sizeof *marks);
        mark_units(ranges, data_offset, unit, marks);
        const request_trace *trace = traced_read(options, "contiguous", ranges, RANGES).trace;
        for (const h5reader_range *at = trace->requests; at < trace->requests + trace->count;
             at++) {
            assert_true(at == trace->requests || at[-1].end <= at->begin);
            for (uint64_t place = at->begin / unit; place <= (at->end - 1) / unit; place++) {
                assert_true(marks[place]);
            }
        }
        free(marks);
    }
}

static void serial_reads_no_page_without_a_selected_byte(void **state) {
    (void)state;
    check_only_marked_units_read("backend=serial", PAGE);
}

static void serial_without_gaps_reads_no_unselected_byte(void **state) {
    (void)state;
    check_only_marked_units_read("backend=serial,max_gap=0", 1);
    outcome seen =
        traced_read("backend=serial,max_gap=0", "contiguous", scattered_ranges(1, 9000), RANGES);
    assert_int_equal(seen.statistics.bytes_read, seen.statistics.bytes_wanted);
}

/* The chunks are small enough that several fit in the gap that contiguous reads may cross. */
static void serial_reads_no_chunk_without_a_selected_byte(void **state) {
    (void)state;
    static const char *const names[] = {"chunked", "gzip", "scale_offset"};
    const h5reader_range first = {5, CHUNK};
    const h5reader_range third = {2 * CHUNK, 3 * CHUNK - 5};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        uint64_t apart = traced_read("backend=serial", names[i], &first, 1).statistics.bytes_read +
                         traced_read("backend=serial", names[i], &third, 1).statistics.bytes_read;
        outcome seen = traced_read("backend=serial", names[i], (h5reader_range[]){third, first}, 2);
        assert_between(seen.statistics.bytes_read, 1, apart);
    }
}

static void each_chunk_is_fetched_and_decoded_once_in_any_order(void **state) {
    (void)state;
    static const char *const options[] = {"backend=serial", "backend=serial,buffer_size=1KiB",
                                          "backend=aggregating,threads=3"};
    const h5reader_range *ranges = scattered_ranges(3, SIZE);
    bool marks[SIZE / CHUNK] = {0};
    uint64_t touched = mark_units(ranges, 0, 4 * CHUNK, marks);
    for (size_t i = 0; i < 2 * COUNT_OF(options); i++) {
        outcome seen = traced_read(options[i / 2], i % 2 ? "scale_offset" : "gzip", ranges, RANGES);
        if (i % 2 == 0) {
            assert_int_equal(seen.statistics.chunks_decoded, touched);
        }
        assert_between(seen.trace->count, 1, touched);
        for (size_t k = 1; k < seen.trace->count; k++) {
            assert_true(seen.trace->requests[k - 1].end <= seen.trace->requests[k].begin);
        }
    }
}

static void aggregating_merges_into_few_requests(void **state) {
    (void)state;
    static const char *const names[] = {"contiguous", "chunked", "gzip"};
    const h5reader_range *ranges = scattered_ranges(4, SIZE);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_between(traced_read("backend=aggregating", names[i], ranges, RANGES).trace->count, 1,
                       2);
    }
    assert_between(traced_read("backend=serial", "contiguous", ranges, RANGES).trace->count, 100,
                   RANGES);
}

enum { TILE_ROWS = 8192, TILE_COLUMNS = 6, TILE = 4 };

/* One column after another, as a simulation appends its steps. */
static void write_by_column(const char *name) {
    hid_t file = create_file(name);
    hid_t creation = chunked_layout(2, (hsize_t[]){TILE, 1}, 0);
    write_dataset(file, "steps", H5T_NATIVE_INT32, 2,
                  (hsize_t[]){(hsize_t)TILE_ROWS * TILE, TILE_COLUMNS}, creation, NULL);
    hid_t steps = H5Dopen2(file, "steps", H5P_DEFAULT);
    for (hsize_t column = 0; column < TILE_COLUMNS; column++) {
        for (hsize_t row = 0; row < (hsize_t)TILE_ROWS * TILE; row += TILE) {
            int32_t tile[TILE];
            for (size_t i = 0; i < TILE; i++) {
                tile[i] = sample_value((row + i) * TILE_COLUMNS + column);
            }
            assert_hdf5(
                H5Dwrite_chunk(steps, H5P_DEFAULT, 0, (hsize_t[]){row, column}, sizeof tile, tile));
        }
    }
    H5Dclose(steps);
    H5Pclose(creation);
    close_file(file);
}

static void aggregating_does_not_read_scrambled_chunks_over_and_over(void **state) {
    (void)state;
    const size_t count = (size_t)TILE_ROWS * TILE * TILE_COLUMNS;
    const char *name = scratch_file("steps.h5", write_by_column);
    h5reader_file *file = test_open(name, "backend=aggregating");
    h5reader_dataset *steps = test_dataset(file, "steps");
    int32_t *expected = sample_values(count);
    int32_t *out = test_allocate(count, sizeof *out);
    assert_ok(read_all(steps, H5READER_INT32, out, count * sizeof *out));
    assert_memory_equal(out, expected, count * sizeof *out);
    struct stat facts;
    assert_int_equal(stat(name, &facts), 0);
    assert_between(test_statistics(file).bytes_read, 1, 3 * (uint64_t)facts.st_size);
    free(out);
    free(expected);
    h5reader_close_dataset(steps);
    h5reader_close_file(file);
}

/* Each request but the first begins with the first element that starts in some block. */
static void aggregating_aligns_requests_to_blocks(void **state) {
    (void)state;
    const char *options = "backend=aggregating,block_size=256KiB,max_request=512KiB";
    const h5reader_range all = {0, SIZE};
    for (int dense = 0; dense < 2; dense++) {
        const request_trace *trace =
            traced_read(options, "contiguous", dense ? &all : scattered_ranges(5, SIZE),
                        dense ? 1 : RANGES)
                .trace;
        assert_between(trace->count, 8, 9);
        for (size_t i = 1; i < trace->count; i++) {
            assert_between(trace->requests[i].begin % (256 * KIB), 0, 3);
        }
    }
}

static void requests_keep_to_max_request_and_the_buffer(void **state) {
    (void)state;
    static const char *const options[] = {
        "backend=serial,max_request=40KiB,max_gap=1MiB", "backend=aggregating,max_request=40KiB",
        "backend=serial,buffer_size=40KiB,max_gap=1MiB", "backend=aggregating,buffer_size=40KiB"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        outcome seen = traced_read(options[i], "contiguous", scattered_ranges(6, SIZE / 4), RANGES);
        assert_between(seen.trace->largest, PAGE, 40 * KIB);
    }
}

static void max_gap_is_the_largest_hole_read_through(void **state) {
    (void)state;
    const h5reader_range apart[] = {{0, 10}, {10010, 10020}};
    assert_int_equal(
        traced_read("backend=aggregating,max_gap=40000,block_size=1", "contiguous", apart, 2)
            .trace->count,
        1);
    assert_int_equal(
        traced_read("backend=aggregating,max_gap=39999,block_size=1", "contiguous", apart, 2)
            .trace->count,
        2);
}

/* The costs are given here, so that nothing depends on the speed of this machine. */
static void auto_reads_through_the_gaps_that_cost_less_than_a_request(void **state) {
    (void)state;
    const h5reader_range *ranges = scattered_ranges(8, SIZE);
    assert_between(
        traced_read("file_system=shared,latency=1000,bandwidth=1GB", "contiguous", ranges, RANGES)
            .trace->count,
        1, 2);
    assert_between(
        traced_read("file_system=shared,latency=1000,bandwidth=1MB", "contiguous", ranges, RANGES)
            .trace->count,
        100, RANGES);
    /* With measured costs the policy changes in mid-read, and still no byte is read twice. */
    const request_trace *trace =
        traced_read("file_system=shared,threads=1", "contiguous", ranges, RANGES).trace;
    for (size_t k = 1; k < trace->count; k++) {
        assert_true(trace->requests[k - 1].end <= trace->requests[k].begin);
    }
}

static void verbose_says_what_auto_chose_and_why(void **state) {
    (void)state;
    capture_begin();
    h5reader_file *file = test_open(path, "file_system=shared,latency=200,bandwidth=1GB,verbose");
    h5reader_dataset *column = test_dataset(file, "contiguous");
    assert_ok(sample_read(column, 0, 10));
    char *log = capture_end();
    assert_contains(log, "takes 200 us (known) and moves 1000 MB/s (known), so max_gap=19999");
    free(log);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

static void write_pair(const char *name) {
    hid_t file = create_file(name);
    hid_t creation = chunked_layout(1, (hsize_t[]){TILE}, WITH_CHECKSUM);
    int32_t *values = sample_values(16 * TILE);
    write_dataset(file, "a", H5T_NATIVE_INT32, 1, (hsize_t[]){16 * TILE}, creation, values);
    write_dataset(file, "b", H5T_NATIVE_INT32, 1, (hsize_t[]){16 * TILE}, creation, values);
    free(values);
    H5Pclose(creation);
    close_file(file);
}

static void chunks_of_different_datasets_share_a_request(void **state) {
    (void)state;
    h5reader_file *file = test_open(scratch_file("pair.h5", write_pair), "backend=aggregating");
    h5reader_selection *all = h5reader_select_all();
    int32_t out[2][16 * TILE];
    const h5reader_read reads[] = {
        {test_dataset(file, "b"), all, H5READER_INT32, out[0], sizeof *out, 0},
        {test_dataset(file, "a"), all, H5READER_INT32, out[1], sizeof *out, 0}};
    assert_ok(h5reader_read_many(file, reads, 2));
    assert_int_equal(test_statistics(file).requests, 1);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(out[i][16 * TILE - 1], sample_value(16 * TILE - 1));
        h5reader_close_dataset(reads[i].dataset);
    }
    h5reader_selection_free(all);
    h5reader_close_file(file);
}

static void only_large_reads_start_threads(void **state) {
    (void)state;
    const h5reader_range small = {0, 100};
    const h5reader_range all = {0, SIZE};
    assert_between(traced_read("threads=3", "gzip", &small, 1).statistics.threads, 0, 1);
    assert_between(traced_read("threads=3", "contiguous", &small, 1).statistics.threads, 0, 1);
    assert_between(traced_read("threads=3", "gzip", &all, 1).statistics.threads, 2, 3);
    assert_between(traced_read("threads=1", "gzip", &all, 1).statistics.threads, 0, 1);
}

static void aggregating_keeps_several_requests_in_flight(void **state) {
    (void)state;
    const h5reader_range all = {0, SIZE};
    const char *const options[] = {
        "backend=aggregating,max_request=256KiB,threads=1,concurrent_requests=1",
        "backend=aggregating,max_request=256KiB,threads=1,concurrent_requests=3"};
    assert_between(traced_read(options[0], "contiguous", &all, 1).statistics.threads, 0, 1);
    assert_int_equal(traced_read(options[1], "contiguous", &all, 1).statistics.threads, 3);
}

static void warm_reads_give_no_hints(void **state) {
    (void)state;
    outcome seen = traced_read("backend=serial", "contiguous", scattered_ranges(7, SIZE), RANGES);
    assert_int_equal(seen.statistics.read_ahead_hints, 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(serial_reads_no_page_without_a_selected_byte),
        cmocka_unit_test(serial_without_gaps_reads_no_unselected_byte),
        cmocka_unit_test(serial_reads_no_chunk_without_a_selected_byte),
        cmocka_unit_test(each_chunk_is_fetched_and_decoded_once_in_any_order),
        cmocka_unit_test(aggregating_merges_into_few_requests),
        cmocka_unit_test(aggregating_does_not_read_scrambled_chunks_over_and_over),
        cmocka_unit_test(aggregating_aligns_requests_to_blocks),
        cmocka_unit_test(requests_keep_to_max_request_and_the_buffer),
        cmocka_unit_test(max_gap_is_the_largest_hole_read_through),
        cmocka_unit_test(auto_reads_through_the_gaps_that_cost_less_than_a_request),
        cmocka_unit_test(verbose_says_what_auto_chose_and_why),
        cmocka_unit_test(chunks_of_different_datasets_share_a_request),
        cmocka_unit_test(only_large_reads_start_threads),
        cmocka_unit_test(aggregating_keeps_several_requests_in_flight),
        cmocka_unit_test(warm_reads_give_no_hints),
    };
    return RUN_TESTS(argc, argv, tests, write_files);
}
