/* Each option that tunes collective reading has its effect, on four ranks. */
#include "job.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void aggregators_fixes_their_number(void **state) {
    (void)state;
    static const char *const options[] = {"aggregators=1", "aggregators=2", "aggregators=3",
                                          "aggregators=99"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        cost seen = cost_of_dense(options[i]);
        assert_int_equal(seen.readers, i + 1);
        assert_int_equal(seen.most.aggregators, i + 1);
    }
}

static void the_cost_model_follows_the_work(void **state) {
    (void)state;
    assert_int_equal(cost_of_interleaved("", "contiguous", 4, &(h5reader_range){0, 64}, 1).readers,
                     1);
    assert_int_equal(cost_of_dense("grouping=cost").readers, 4);
}

static void the_cutoff_and_the_ratio_hold_the_cost_model_back(void **state) {
    (void)state;
    assert_int_equal(cost_of_dense("aggregator_cutoff=60").readers, 1);
    assert_int_equal(cost_of_dense("ranks_per_aggregator=2").readers, 2);
    assert_int_equal(cost_of_dense("ranks_per_aggregator=8").readers, 1);
}

static void bytes_per_aggregator_sets_their_number(void **state) {
    (void)state;
    assert_int_equal(cost_of_dense("grouping=volume,bytes_per_aggregator=4MiB").readers, 1);
    assert_int_equal(cost_of_dense("grouping=volume,bytes_per_aggregator=2MiB").readers, 2);
    assert_int_equal(cost_of_dense("grouping=volume,bytes_per_aggregator=1KiB").readers, 4);
}

static void max_request_bounds_an_aggregators_requests(void **state) {
    (void)state;
    cost seen = cost_of_dense("aggregators=2,max_request=128KiB");
    assert_between(test_max(seen.trace->largest), 64 * KIB, 128 * KIB);
    assert_between(seen.total.requests, 32, 36);
}

static void max_gap_decides_which_holes_are_read(void **state) {
    (void)state;
    const h5reader_range apart[] = {{0, 4 * KIB}, {68 * KIB, 72 * KIB}};
    assert_int_equal(cost_of_interleaved("aggregators=1,max_gap=256KiB", "contiguous", 64, apart, 2)
                         .total.requests,
                     1);
    assert_int_equal(cost_of_interleaved("aggregators=1,max_gap=255KiB", "contiguous", 64, apart, 2)
                         .total.requests,
                     2);
}

/* Stretches of 1200, 200 and 600 KiB, far apart; an aggregator should take 900. */
static void check_grouping(const char *grouping, const uint64_t expected_kib[3]) {
    const h5reader_range stretches[] = {
        {0, 300 * KIB}, {500 * KIB, 550 * KIB}, {874 * KIB, 1024 * KIB}};
    char options[128];
    snprintf(options, sizeof options,
             "grouping=%s,bytes_per_aggregator=900KiB,block_size=4KiB,max_gap=0", grouping);
    cost seen = cost_of_interleaved(options, "contiguous", 64, stretches, COUNT_OF(stretches));

    /* Aggregators are told apart by where their domains begin. */
    uint64_t begin = seen.trace->count > 0 ? seen.trace->requests[0].begin : UINT64_MAX;
    uint64_t begins[4];
    MPI_Allgather(&begin, 1, MPI_UINT64_T, begins, 1, MPI_UINT64_T, MPI_COMM_WORLD);
    size_t place = 0;
    for (size_t rank = 0; rank < COUNT_OF(begins); rank++) {
        place += begins[rank] < begin;
    }
    uint64_t expected = place < 3 ? expected_kib[place] : 0;
    assert_between(seen.own.bytes_read / KIB + 12, expected, expected + 24);
}

static void each_grouping_cuts_the_domains_its_own_way(void **state) {
    (void)state;
    check_grouping("volume", (uint64_t[]){900, 900, 200});
    check_grouping("uniform", (uint64_t[]){667, 667, 667});
    check_grouping("contiguous", (uint64_t[]){1200, 800, 0});
    check_grouping("hybrid", (uint64_t[]){1200, 200, 600});
    check_grouping("unrefined", (uint64_t[]){1200, 200, 600});
}

static void timing_logs_a_summary_over_the_ranks(void **state) {
    (void)state;
    h5reader_file *file = test_open(wide_path(), "backend=collective,timing=true");
    h5reader_dataset *column = test_dataset(file, "gzip");
    capture_begin();
    assert_ok(sample_read_comb(column, 64 * (uint64_t)test_rank(), 64, 256, WIDE_SIZE));
    h5reader_statistics total = test_total_statistics(file);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
    char *log = capture_end();
    static const char *const words[] = {"plan", "decode", "exchange", "min", "mean", "max"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        assert_int_equal(strstr(log, words[i]) != NULL, test_rank() == 0);
    }
    free(log);
    assert_true(total.plan_nanoseconds > 0 && total.io_nanoseconds > 0);
    assert_true(total.decode_nanoseconds > 0 && total.exchange_nanoseconds > 0);
    assert_int_equal(cost_of_dense("").total.io_nanoseconds, 0);
}

static void job_statistics_summarise_the_ranks(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=serial");
    h5reader_dataset *column = test_dataset(file, "contiguous");
    assert_ok(sample_read(column, 0, 10 * (uint64_t)(test_rank() + 1)));
    h5reader_statistics least;
    h5reader_statistics total;
    h5reader_statistics most;
    assert_ok(h5reader_job_statistics(file, &least, &total, &most, sizeof most));
    assert_true(least.bytes_wanted == 40 && total.bytes_wanted == 400 && most.bytes_wanted == 160);
    assert_true(total.collective_reads == 0 && total.independent_reads == 4);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

static void a_rank_uses_one_thread_unless_told(void **state) {
    (void)state;
    const h5reader_range everything = {0, WIDE_SIZE};
    assert_between(cost_of_interleaved("aggregators=1", "gzip", 64, &everything, 1).most.threads, 0,
                   1);
    assert_int_equal(
        cost_of_interleaved("aggregators=1,threads=2", "gzip", 64, &everything, 1).most.threads, 2);
}

static void concurrent_requests_gives_an_aggregator_that_many_threads(void **state) {
    (void)state;
    assert_int_equal(cost_of_dense("aggregators=1,max_request=256KiB").most.threads, 1);
    assert_int_equal(
        cost_of_dense("aggregators=1,max_request=256KiB,concurrent_requests=3").most.threads, 3);
}

static void check_winner(const char *path, const char *options, const char *winner) {
    test_context("%s with %s", path, options);
    h5reader_file *file = test_open(path, "%s", options);
    assert_string_equal(h5reader_backend_name(file), winner);
    assert_null(h5reader_fallback_reason(file));
    h5reader_dataset *column = test_dataset(file, "gzip");
    assert_ok(sample_read(column, (uint64_t)test_rank(), 900));
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

static void backends_bid_by_file_system_and_communicator(void **state) {
    (void)state;
    check_winner(sample_path(), "file_system=local", "serial");
    check_winner(sample_path(), "file_system=gpfs", "collective");
    check_winner(sample_path(), "file_system=nfs,collective_transfer=false", "aggregating");

    h5reader *alone = h5reader_create_mpi(MPI_COMM_SELF, "file_system=lustre");
    h5reader_file *file = h5reader_open_file(alone, sample_path());
    assert_made(file);
    assert_string_equal(h5reader_backend_name(file), "aggregating");
    h5reader_close_file(file);
    h5reader_destroy(alone);
}

static void priorities_change_the_winner(void **state) {
    (void)state;
    check_winner(sample_path(), "file_system=gpfs,serial_priority=99", "serial");
    check_winner(sample_path(), "file_system=local,aggregating_priority=99", "aggregating");
    check_winner(sample_path(), "file_system=local,collective_priority=99", "collective");
    check_winner(sample_path(), "file_system=gpfs,collective_priority=0", "aggregating");
    check_winner(sample_path(), "file_system=gpfs,phdf5_priority=99",
                 h5reader_build()->parallel_hdf5 ? "phdf5" : "collective");
}

static void a_prefix_names_the_file_system(void **state) {
    (void)state;
    static const char *const prefixes[] = {"lustre:", "GPFS:", "local:"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s%s", prefixes[i], sample_path());
        check_winner(path, "", i < 2 ? "collective" : "serial");
    }
}

/* MPI-IO libraries take what precedes a colon for a file system. */
static void a_file_with_a_colon_in_its_name_opens(const char *backend) {
    scratch_file("lustre:run 12:30.h5", write_sample);
    assert_int_equal(chdir(scratch_path(".")), 0);
    h5reader_file *file = test_open("lustre:run 12:30.h5", "backend=%s", backend);
    assert_int_equal(chdir("/"), 0);
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_dataset *column = test_dataset(file, sample_columns[i]);
        assert_ok(
            sample_read(column, 100 * (uint64_t)test_rank(), 100 * (uint64_t)test_rank() + 100));
        h5reader_close_dataset(column);
    }
    h5reader_close_file(file);
}

static void verbose_logs_the_bids_on_rank_0(void **state) {
    (void)state;
    capture_begin();
    h5reader_close_file(
        test_open(sample_path(), "verbose=true,file_system=gpfs,serial_priority=37"));
    char *log = capture_end();
    static const char *const words[] = {"sample.h5", "gpfs",        "serial",
                                        "37",        "aggregating", "collective"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        assert_int_equal(strstr(log, words[i]) != NULL, test_rank() == 0);
    }
    free(log);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aggregators_fixes_their_number),
        cmocka_unit_test(the_cost_model_follows_the_work),
        cmocka_unit_test(the_cutoff_and_the_ratio_hold_the_cost_model_back),
        cmocka_unit_test(bytes_per_aggregator_sets_their_number),
        cmocka_unit_test(max_request_bounds_an_aggregators_requests),
        cmocka_unit_test(max_gap_decides_which_holes_are_read),
        cmocka_unit_test(each_grouping_cuts_the_domains_its_own_way),
        cmocka_unit_test(timing_logs_a_summary_over_the_ranks),
        cmocka_unit_test(job_statistics_summarise_the_ranks),
        cmocka_unit_test(a_rank_uses_one_thread_unless_told),
        cmocka_unit_test(concurrent_requests_gives_an_aggregator_that_many_threads),
        cmocka_unit_test(backends_bid_by_file_system_and_communicator),
        cmocka_unit_test(priorities_change_the_winner),
        cmocka_unit_test(a_prefix_names_the_file_system),
        on_every_backend(a_file_with_a_colon_in_its_name_opens),
        cmocka_unit_test(verbose_logs_the_bids_on_rank_0),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, job_setup);
}
