/* Batches in which each rank names its own datasets, of a view. */
#include "job.h"
#include "writing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ZONES = 60, ZONE_SIZE = 256 };

static void write_zones(const char *path) {
    int32_t *values = sample_values((size_t)ZONES * ZONE_SIZE);
    hid_t file = create_file(path);
    for (size_t zone = 0; zone < ZONES; zone++) {
        char name[32];
        snprintf(name, sizeof name, "zone%zu/x", zone);
        write_vector(file, name, H5T_NATIVE_INT32, ZONE_SIZE, values + zone * ZONE_SIZE);
    }
    close_file(file);
    free(values);
}

/* The zones are dealt to all ranks but the first, which names nothing. Gives the job's requests. */
static uint64_t read_own_zones(const char *options, bool is_started) {
    static int32_t out[ZONES][ZONE_SIZE];
    h5reader_file *file = test_open(scratch_file("zones.h5", write_zones), "%s", options);
    h5reader_file *view = h5reader_open_view(file, "/");
    h5reader_selection *all = h5reader_select_all();
    h5reader_read reads[ZONES];
    size_t count = 0;
    size_t step = (size_t)test_rank_count() - 1;
    for (size_t zone = (size_t)test_rank() - 1; zone < ZONES; zone += step) {
        char name[32];
        snprintf(name, sizeof name, "zone%zu/x", zone);
        out[zone][0] = out[zone][ZONE_SIZE - 1] = 0;
        reads[count++] = (h5reader_read){
            test_dataset(view, name), all, H5READER_INT32, out[zone], sizeof *out, 0};
    }
    assert_ok(is_started ? h5reader_wait(h5reader_start_reads(file, reads, count))
                         : h5reader_read_many(file, reads, count));
    for (size_t i = 0; i < count; i++) {
        size_t zone = (size_t)test_rank() - 1 + i * step;
        for (size_t k = 0; k < ZONE_SIZE; k++) {
            assert_int_equal(out[zone][k], sample_value(zone * ZONE_SIZE + k));
        }
        h5reader_close_dataset(reads[i].dataset);
    }
    uint64_t requests = test_total_statistics(file).requests;
    h5reader_selection_free(all);
    h5reader_close_file(view);
    h5reader_close_file(file);
    return requests;
}

static void each_rank_reads_its_own_zones(const char *backend) {
    char options[64];
    snprintf(options, sizeof options, "backend=%s", backend);
    read_own_zones(options, false);
    read_own_zones(options, true);
}

static void neighbours_share_a_request_whoever_wants_them(void **state) {
    (void)state;
    assert_between(read_own_zones("file_system=gpfs", false), 1, 2);
    assert_int_equal(read_own_zones("backend=collective,aggregators=3,relay=always", true), 3);
}

/* Each pair of ranks names another column. */
static void datasets_of_every_kind_may_be_named(void **state) {
    (void)state;
    static const char *const options[] = {"", "aggregators=3,buffer_size=16KiB",
                                          "aggregators=2,relay=always"};
    for (size_t i = 0; i < COUNT_OF(options) * SAMPLE_COLUMN_COUNT; i++) {
        const char *name = sample_columns[(i + (size_t)test_rank() / 2) % SAMPLE_COLUMN_COUNT];
        test_context("%s with %s", name, options[i / SAMPLE_COLUMN_COUNT]);
        h5reader_file *file =
            test_open(sample_path(), "backend=collective,%s", options[i / SAMPLE_COLUMN_COUNT]);
        h5reader_file *view = h5reader_open_view(file, NULL);
        h5reader_dataset *column = test_dataset(view, name);
        bool is_text = strstr(name, "strings") != NULL;
        uint64_t first = (uint64_t)test_rank();
        h5reader_selection *own = h5reader_select_strided(first, SAMPLE_SIZE, SAMPLE_SIZE / 100);
        union {
            int32_t numbers[100];
            char *strings[100];
        } out;
        h5reader_read read = {column, own,        is_text ? H5READER_STRING : H5READER_INT32,
                              &out,   sizeof out, 0};
        assert_ok(h5reader_read_many(file, &read, 1));
        for (uint64_t k = 0; k < 100; k++) {
            assert_int_equal(is_text ? strtol(out.strings[k], NULL, 10) : out.numbers[k],
                             sample_value(first + k * (SAMPLE_SIZE / 100)));
        }
        h5reader_free_read(&read);
        h5reader_selection_free(own);
        h5reader_close_dataset(column);
        h5reader_close_file(view);
        h5reader_close_file(file);
    }
}

static void a_chunk_that_some_ranks_share_is_decoded_once(void **state) {
    (void)state;
    static int32_t out[WIDE_SIZE / 2];
    h5reader_file *file = test_open(wide_path(), "backend=collective");
    h5reader_file *view = h5reader_open_view(file, NULL);
    h5reader_selection *own = h5reader_select_strided((uint64_t)test_rank() % 2, WIDE_SIZE, 2);
    h5reader_read read = {test_dataset(view, "gzip"), own, H5READER_INT32, out, sizeof out, 0};
    assert_ok(h5reader_read_many(file, &read, test_rank() >= 3));
    assert_true(test_rank() < 3 || out[1000] == sample_value(2000 + (uint64_t)test_rank() % 2));
    assert_int_equal(test_total_statistics(file).chunks_decoded, WIDE_SIZE / WIDE_CHUNK);
    h5reader_selection_free(own);
    h5reader_close_dataset(read.dataset);
    h5reader_close_file(view);
    h5reader_close_file(file);
}

static void write_damaged(const char *path) {
    hid_t file = create_file(path);
    hid_t creation = chunked_layout(1, (hsize_t[]){100}, WITH_GZIP);
    write_dataset(file, "damaged", H5T_NATIVE_INT32, 1, (hsize_t[]){100}, creation, NULL);
    write_raw_chunk(file, "damaged", 0, 0, "no gzip", 7);
    H5Pclose(creation);
    close_file(file);
}

static void an_aggregator_names_a_dataset_that_it_has_not_opened(void **state) {
    (void)state;
    int32_t out[100];
    h5reader_file *file =
        test_open(scratch_file("damaged.h5", write_damaged), "backend=collective,aggregators=1");
    h5reader_file *view = h5reader_open_view(file, NULL);
    h5reader_selection *all = h5reader_select_all();
    h5reader_read read = {is_last_rank() ? test_dataset(view, "damaged") : NULL,
                          all,
                          H5READER_INT32,
                          out,
                          sizeof out,
                          0};
    check_one_outcome(h5reader_read_many(file, &read, is_last_rank()), H5READER_ERROR_FORMAT, 0,
                      "'damaged'");
    h5reader_selection_free(all);
    h5reader_close_dataset(read.dataset);
    h5reader_close_file(view);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(each_rank_reads_its_own_zones),
        cmocka_unit_test(neighbours_share_a_request_whoever_wants_them),
        cmocka_unit_test(datasets_of_every_kind_may_be_named),
        cmocka_unit_test(a_chunk_that_some_ranks_share_is_decoded_once),
        cmocka_unit_test(an_aggregator_names_a_dataset_that_it_has_not_opened),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, job_setup);
}
