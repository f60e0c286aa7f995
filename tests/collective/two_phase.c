/* What the collective backend promises about bytes, chunks and messages, on four ranks. */
#include "job.h"

#include <inttypes.h>
#include <stdlib.h>

static const h5reader_range everything = {0, WIDE_SIZE};

/* Collective. No two requests of the job overlap. */
static void check_no_byte_read_twice(const request_trace *own) {
    static request_trace other;
    for (int rank = 0; rank < test_rank_count(); rank++) {
        other = *own;
        MPI_Bcast(&other, sizeof other, MPI_BYTE, rank, MPI_COMM_WORLD);
        for (size_t i = 0; i < own->count; i++) {
            for (size_t k = 0; k < other.count; k++) {
                h5reader_range a = own->requests[i];
                h5reader_range b = other.requests[k];
                assert_that((rank == test_rank() && i == k) || a.end <= b.begin || b.end <= a.begin,
                            "[%" PRIu64 ", %" PRIu64 ") overlaps [%" PRIu64 ", %" PRIu64
                            ") of rank %d",
                            a.begin, a.end, b.begin, b.end, rank);
            }
        }
    }
}

static void the_job_reads_each_byte_once(void **state) {
    (void)state;
    static const char *const options[] = {"", "aggregators=3", "aggregators=4,owner_read_size=4KiB",
                                          "aggregators=2,buffer_size=256KiB,owner_read_size=16KiB"};
    uint64_t first = test_first_seed();
    for (uint64_t seed = first; seed < first + test_seed_count(8); seed++) {
        test_random random = {seed * 4 + (uint64_t)test_rank()};
        h5reader_range ranges[12];
        for (size_t i = 0; i < COUNT_OF(ranges); i++) {
            uint64_t begin = random_below(&random, WIDE_SIZE - 40000);
            ranges[i] = (h5reader_range){begin, begin + random_below(&random, i % 2 ? 40000 : 100)};
        }
        const char *chosen = options[seed % COUNT_OF(options)];
        check_no_byte_read_twice(
            cost_of_ranges(chosen, "contiguous", ranges, COUNT_OF(ranges)).trace);
        check_no_byte_read_twice(cost_of_ranges(chosen, "gzip", ranges, COUNT_OF(ranges)).trace);
    }
    assert_int_equal(cost_of_ranges("", "contiguous", &everything, 1).total.bytes_read, WIDE_BYTES);
}

static void the_job_decodes_each_chunk_once(void **state) {
    (void)state;
    static const char *const options[] = {"", "aggregators=3", "aggregators=2,buffer_size=16KiB"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        cost seen = cost_of_interleaved(options[i], "gzip", 100, &everything, 1);
        assert_int_equal(seen.total.chunks_decoded, WIDE_SIZE / WIDE_CHUNK);
    }
}

static void interleaved_ranks_make_few_large_requests(void **state) {
    (void)state;
    cost seen = cost_of_dense("");
    assert_between(seen.total.requests, 1, 4);
    assert_int_equal(seen.own.collective_reads, 1);
    assert_int_equal(seen.own.independent_reads, 0);
}

static void only_what_was_asked_for_is_sent_back(void **state) {
    (void)state;
    h5reader_range ranges[100];
    for (uint64_t i = 0; i < COUNT_OF(ranges); i++) {
        uint64_t begin = i * 10000 + 100 * (uint64_t)test_rank();
        ranges[i] = (h5reader_range){begin, begin + 50};
    }
    cost seen = cost_of_ranges("aggregators=1", "contiguous", ranges, COUNT_OF(ranges));
    assert_between(seen.total.data_bytes_sent, 3 * 20000, 3 * 20000 + KIB);
}

static void a_large_unshared_piece_is_read_by_its_owner(void **state) {
    (void)state;
    uint64_t slab = WIDE_SIZE / 4;
    h5reader_range own = {slab * (uint64_t)(3 - test_rank()), slab * (uint64_t)(4 - test_rank())};
    cost seen = cost_of_ranges("aggregators=1", "contiguous", &own, 1);
    assert_int_equal(seen.own.bytes_read, 4 * slab);
    assert_between(seen.total.data_bytes_sent, 0, KIB);

    seen = cost_of_ranges("aggregators=1,owner_read_size=2MiB", "contiguous", &own, 1);
    assert_int_equal(seen.readers, 1);

    seen = cost_of_ranges("aggregators=1,owner_read_size=2MiB", "gzip", &own, 1);
    assert_int_equal(seen.own.chunks_decoded, slab / WIDE_CHUNK);
}

static void a_slab_that_domains_cut_is_still_one_request(void **state) {
    (void)state;
    uint64_t slab = WIDE_SIZE / 4 - 1000;
    h5reader_range own = {slab * (uint64_t)test_rank(), slab * (uint64_t)(test_rank() + 1)};
    cost seen = cost_of_ranges("aggregators=3,owner_read_size=512KiB", "contiguous", &own, 1);
    assert_int_equal(seen.own.requests, 1);
    assert_int_equal(seen.own.bytes_read, 4 * slab);
}

static void domains_follow_the_wanted_bytes_and_skip_holes(void **state) {
    (void)state;
    const h5reader_range lopsided[] = {{0, 96 * KIB}, {WIDE_SIZE - 32 * KIB, WIDE_SIZE}};
    cost seen = cost_of_interleaved("aggregators=4,block_size=4KiB", "contiguous", 64, lopsided, 2);
    assert_between(seen.own.bytes_read, 112 * KIB, 144 * KIB);
    seen = cost_of_interleaved("aggregators=1,block_size=4KiB", "contiguous", 64, lopsided, 2);
    assert_between(seen.total.bytes_read, 512 * KIB, 528 * KIB);
}

static void domains_align_to_stripes(void **state) {
    (void)state;
    uint64_t start = dataset_offset(wide_path(), "contiguous");
    cost seen = cost_of_dense("aggregators=3,block_size=256KiB");
    assert_int_equal(seen.readers, 3);
    for (size_t i = 0; i < seen.trace->count; i++) {
        uint64_t begin = seen.trace->requests[i].begin;
        assert_true(begin == start || begin % (256 * KIB) < 4);
    }
}

/* Each rank's piece lies in one domain: one selection goes out, and one reply comes back. */
static void a_rank_talks_only_to_aggregators_of_its_data(void **state) {
    (void)state;
    uint64_t begin = (uint64_t)(3 - test_rank()) * (WIDE_SIZE / 4) + 100000;
    const h5reader_range own = {begin, begin + 100};
    cost seen = cost_of_ranges("aggregators=4,grouping=unrefined", "contiguous", &own, 1);
    assert_int_equal(seen.readers, 4);
    assert_between(seen.own.messages_sent, 0, 2);
    assert_between(seen.total.messages_sent, 2, 8);
}

static void collective_calls_do_not_grow_with_the_ranges(void **state) {
    (void)state;
    const char *options = "aggregators=2,buffer_size=256KiB";
    uint64_t few = cost_of_interleaved(options, "contiguous", 1, &(h5reader_range){0, 4}, 1)
                       .own.collective_calls;
    assert_int_equal(few, 4); /* the first batch also lists the nodes */
    assert_int_equal(
        cost_of_interleaved(options, "contiguous", 4, &everything, 1).own.collective_calls, few);
}

static h5reader_statistics cost_of_batch(size_t count, bool shared) {
    static int32_t out[3][SAMPLE_SIZE];
    uint64_t indices[500];
    for (uint64_t i = 0; i < COUNT_OF(indices); i++) {
        indices[i] = 40 * i + (i * i + (uint64_t)test_rank()) % 37;
    }
    h5reader_file *file = test_open(sample_path(), "backend=collective,aggregators=2");
    h5reader_read reads[3];
    for (size_t i = 0; i < count; i++) {
        const h5reader_selection *selection =
            shared && i > 0 ? reads[0].selection
                            : h5reader_select_indices(indices, COUNT_OF(indices));
        reads[i] = (h5reader_read){test_dataset(file, sample_columns[i]),
                                   selection,
                                   H5READER_INT32,
                                   out[i],
                                   sizeof *out,
                                   0};
    }
    assert_ok(h5reader_read_many(file, reads, count));
    h5reader_statistics most;
    assert_ok(h5reader_job_statistics(file, NULL, NULL, &most, sizeof most));
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(out[i][499], sample_value(indices[499]));
        h5reader_close_dataset(reads[i].dataset);
        h5reader_selection_free(shared && i > 0 ? NULL : (h5reader_selection *)reads[i].selection);
    }
    h5reader_close_file(file);
    return most;
}

static void a_batch_sends_a_shared_selection_once_and_takes_one_round(void **state) {
    (void)state;
    h5reader_statistics one = cost_of_batch(1, true);
    h5reader_statistics shared = cost_of_batch(3, true);
    h5reader_statistics apart = cost_of_batch(3, false);
    assert_between(shared.selection_bytes_sent, 1, one.selection_bytes_sent * 3 / 2);
    assert_between(apart.selection_bytes_sent, 2 * one.selection_bytes_sent, UINT64_MAX);
    assert_int_equal(shared.rounds, 1);
    assert_int_equal(shared.collective_calls, one.collective_calls);
}

static void a_small_buffer_means_more_rounds(void **state) {
    (void)state;
    assert_int_equal(cost_of_dense("aggregators=1").most.rounds, 1);
    cost seen = cost_of_dense("aggregators=1,buffer_size=256KiB");
    assert_between(seen.most.rounds, WIDE_BYTES / (256 * KIB), WIDE_BYTES / (16 * KIB));
    assert_between(seen.trace->largest, 0, 256 * KIB);
}

static void aggregators_also_read_what_goes_through_hdf5(void **state) {
    (void)state;
    static const char *const names[] = {"strings", "scale_offset", "virtual"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        test_context("%s", names[i]);
        h5reader_file *file = test_open(sample_path(), "backend=collective,aggregators=1");
        h5reader_dataset *column = test_dataset(file, names[i]);
        h5reader_statistics before = test_statistics(file);
        assert_ok(sample_read_comb(column, 5 * (uint64_t)test_rank(), 5, 20, SAMPLE_SIZE));
        h5reader_statistics after = test_statistics(file);
        bool has_read =
            after.requests + after.metadata_requests > before.requests + before.metadata_requests;
        assert_between(test_sum(has_read), 1, 1);
        assert_int_equal(after.collective_reads, 1);
        h5reader_close_dataset(column);
        h5reader_close_file(file);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_job_reads_each_byte_once),
        cmocka_unit_test(the_job_decodes_each_chunk_once),
        cmocka_unit_test(interleaved_ranks_make_few_large_requests),
        cmocka_unit_test(only_what_was_asked_for_is_sent_back),
        cmocka_unit_test(a_large_unshared_piece_is_read_by_its_owner),
        cmocka_unit_test(a_slab_that_domains_cut_is_still_one_request),
        cmocka_unit_test(domains_follow_the_wanted_bytes_and_skip_holes),
        cmocka_unit_test(domains_align_to_stripes),
        cmocka_unit_test(a_rank_talks_only_to_aggregators_of_its_data),
        cmocka_unit_test(collective_calls_do_not_grow_with_the_ranges),
        cmocka_unit_test(a_batch_sends_a_shared_selection_once_and_takes_one_round),
        cmocka_unit_test(a_small_buffer_means_more_rounds),
        cmocka_unit_test(aggregators_also_read_what_goes_through_hdf5),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, job_setup);
}
