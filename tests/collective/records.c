/* Columns that fill large records, on four ranks: replies are too long for one message. */
#include "job.h"

enum { RUN = 64, OWN = WIDE_SIZE / 4, MEMBERS = 4 };

typedef struct {
    double wide;
    int64_t whole;
    float narrow;
    int32_t stored;
} record;

/* Each rank reads every fourth run of one column into all the members, last run first. */
static h5reader_statistics fill_records(const char *name, const char *options) {
    static h5reader_range runs[OWN / RUN];
    static record out[OWN];
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        uint64_t begin = ((COUNT_OF(runs) - 1 - i) * 4 + (uint64_t)test_rank()) * RUN;
        runs[i] = (h5reader_range){begin, begin + RUN};
    }
    for (size_t i = 0; i < OWN; i++) {
        out[i] = (record){0};
    }
    h5reader_file *file = test_open(wide_path(), "backend=collective,%s", options);
    h5reader_dataset *column = test_dataset(file, name);
    h5reader_selection *own = h5reader_select_ranges(runs, COUNT_OF(runs));
    const h5reader_read reads[MEMBERS] = {
        {column, own, H5READER_FLOAT64, &out->wide, sizeof out, sizeof *out},
        {column, own, H5READER_INT64, &out->whole, sizeof out, sizeof *out},
        {column, own, H5READER_FLOAT32, &out->narrow, sizeof out, sizeof *out},
        {column, own, H5READER_INT32, &out->stored, sizeof out, sizeof *out}};
    assert_ok(h5reader_read_many(file, reads, MEMBERS));
    for (size_t i = 0; i < OWN; i++) {
        int32_t value = sample_value(runs[i / RUN].begin + i % RUN);
        assert_that(out[i].wide == value && out[i].whole == value &&
                        out[i].narrow == (float)value && out[i].stored == value,
                    "record %zu is wrong", i);
    }
    h5reader_statistics seen = test_statistics(file);
    h5reader_selection_free(own);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
    return seen;
}

static void every_member_is_right_however_the_replies_are_cut(void **state) {
    (void)state;
    static const char *const options[] = {"aggregators=1", "aggregators=2,buffer_size=1MiB",
                                          "aggregators=3,buffer_size=3MiB,overlap=false",
                                          "aggregators=4,buffer_size=12MiB"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        fill_records("contiguous", options[i]);
        fill_records("gzip", options[i]);
    }
}

static void serial_fills_them_a_stretch_of_rows_at_a_time(void **state) {
    (void)state;
    h5reader_statistics seen = fill_records("contiguous", "backend=serial,file_system=local");
    assert_between(seen.requests, MEMBERS * WIDE_BYTES / (32 * KIB),
                   MEMBERS * WIDE_BYTES / (31 * KIB));
    fill_records("contiguous", "backend=serial,file_system=local,threads=2,max_gap=0");
    fill_records("gzip", "backend=serial,file_system=local");
}

static void auto_decodes_each_chunk_once_on_a_local_disk_too(void **state) {
    (void)state;
    enum { CHUNKS = MEMBERS * WIDE_SIZE / WIDE_CHUNK };
    const char *options = "backend=auto,file_system=local,cache_size=0";
    assert_int_equal(test_sum(fill_records("gzip", options).chunks_decoded), CHUNKS);
    assert_int_equal(fill_records("contiguous", options).collective_reads, 0);
    options = "backend=auto,file_system=local,cache_size=0,serial_priority=40";
    assert_int_equal(fill_records("gzip", options).chunks_decoded, CHUNKS);

    /* One rank's large read takes the others' along. A small one stays local. */
    h5reader_file *file = test_open(wide_path(), "file_system=local");
    h5reader_dataset *column = test_dataset(file, "gzip");
    assert_ok(sample_read(column, 0, is_last_rank() ? WIDE_SIZE : 0));
    assert_ok(sample_read(column, 0, WIDE_CHUNK));
    assert_int_equal(test_statistics(file).collective_reads, 1);
    assert_int_equal(test_statistics(file).independent_reads, 1);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

static void columns_read_in_step_are_still_read_once(void **state) {
    (void)state;
    h5reader_statistics seen = fill_records("contiguous", "aggregators=1,buffer_size=16MiB");
    assert_int_equal(test_sum(seen.bytes_read), MEMBERS * WIDE_BYTES);
    assert_between(test_sum(seen.requests), 4 * MEMBERS, 5 * MEMBERS);
}

/* Each aggregator's 4 MiB of replies fit its buffer, but the job's 16 MiB do not. */
static void a_job_past_one_buffer_sends_while_it_reads(void **state) {
    (void)state;
    assert_between(fill_records("contiguous", "aggregators=4,buffer_size=12MiB").rounds, 4, 9);
    assert_int_equal(
        fill_records("contiguous", "aggregators=4,buffer_size=12MiB,overlap=false").rounds, 1);
    assert_int_equal(fill_records("contiguous", "aggregators=4,buffer_size=17MiB").rounds, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_member_is_right_however_the_replies_are_cut),
        cmocka_unit_test(serial_fills_them_a_stretch_of_rows_at_a_time),
        cmocka_unit_test(auto_decodes_each_chunk_once_on_a_local_disk_too),
        cmocka_unit_test(columns_read_in_step_are_still_read_once),
        cmocka_unit_test(a_job_past_one_buffer_sends_while_it_reads),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, job_setup);
}
