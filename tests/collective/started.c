/* Started collective reads, under MPI_THREAD_FUNNELED. */
#include "job.h"
#include "random.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { RUN = 256, MOST_PENDING = 4 };

static pthread_t main_thread;
static atomic_int calls_from_other_threads;

static void note_thread(void) {
    calls_from_other_threads += !pthread_equal(pthread_self(), main_thread);
}

int MPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request) {
    note_thread();
    return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status) {
    note_thread();
    return PMPI_Test(request, flag, status);
}

int MPI_File_read_at(MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype,
                     MPI_Status *status) {
    note_thread();
    return PMPI_File_read_at(fh, offset, buf, count, datatype, status);
}

/* The ranks take turns at runs of `length`, over the first `end` elements. */
typedef struct {
    h5reader_pending *pending;
    uint64_t length, count;
    int32_t *values;
} comb;

static uint64_t index_in(const comb *c, uint64_t position) {
    uint64_t run = position / c->length * (uint64_t)test_rank_count() + (uint64_t)test_rank();
    return run * c->length + position % c->length;
}

static comb start_comb(h5reader_file *file, const char *name, uint64_t length, uint64_t end,
                       h5reader_type type) {
    size_t runs = end / length / (uint64_t)test_rank_count();
    comb c = {NULL, length, runs * length, test_allocate(runs * length, sizeof(int32_t))};
    h5reader_range *ranges = test_allocate(runs, sizeof *ranges);
    for (size_t i = 0; i < runs; i++) {
        ranges[i] = (h5reader_range){index_in(&c, i * length), index_in(&c, i * length) + length};
    }
    h5reader_selection *own = h5reader_select_ranges(ranges, runs);
    h5reader_read read = {test_dataset(file, name), own, type, c.values, 4 * c.count, 0};
    c.pending = h5reader_start_reads(file, &read, 1);
    assert_made(c.pending);
    assert_null(h5reader_blocking_reason(c.pending));
    h5reader_close_dataset(read.dataset);
    h5reader_selection_free(own);
    free(ranges);
    return c;
}

static void finish_comb(const comb *c) {
    assert_ok(h5reader_wait(c->pending));
    for (uint64_t i = 0; i < c->count; i++) {
        assert_that(c->values[i] == sample_value(index_in(c, i)), "value %" PRIu64 " is wrong", i);
    }
    free(c->values);
}

static void poll_until_done(const comb *c) {
    while (!h5reader_is_done(c->pending)) {
        usleep(100);
    }
}

static void play_calls(uint64_t seed) {
    static const char *const options[] = {"", "buffer_size=64KiB,aggregators=3", "relay=always",
                                          "relay=always,buffer_size=128KiB,threads=2"};
    test_random shared = {seed};
    test_random own = {seed * 16 + (uint64_t)test_rank() + 1};
    h5reader_file *file =
        test_open(wide_path(), "backend=collective,%s", options[seed % COUNT_OF(options)]);
    h5reader_dataset *column = test_dataset(file, "contiguous");
    comb combs[MOST_PENDING];
    size_t count = 0;
    for (int step = 0; step < 12 || count > 0; step++) {
        if (count > 0 && random_one_in(&own, 2)) {
            const comb *polled = &combs[random_below(&own, count)];
            random_one_in(&own, 2) ? poll_until_done(polled)
                                   : (void)h5reader_is_done(polled->pending);
        }
        uint64_t call = step < 12 ? random_below(&shared, 4) : 0;
        if (call == 0 && count > 0) {
            comb *waited = &combs[random_below(&shared, count)];
            finish_comb(waited);
            *waited = combs[--count];
        } else if (call == 1) {
            assert_ok(sample_read_comb(column, 10 * (uint64_t)test_rank(), 10, 500, 5000));
        } else if (count < MOST_PENDING) {
            const char *name = random_one_in(&shared, 2) ? "gzip" : "contiguous";
            combs[count++] = start_comb(file, name, RUN, WIDE_SIZE / 8, H5READER_INT32);
        }
    }
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

static void ranks_may_poll_in_any_order_between_other_calls(void **state) {
    (void)state;
    for (uint64_t seed = test_first_seed(); seed < test_first_seed() + test_seed_count(8); seed++) {
        test_context("seed %" PRIu64, seed);
        play_calls(seed);
    }
    assert_int_equal(calls_from_other_threads, 0);
}

static void a_call_on_another_reader_moves_a_pending_batch(void **state) {
    (void)state;
    h5reader_file *other = test_open(sample_path(), "backend=serial");
    h5reader_file *file = test_open(wide_path(), "backend=collective,buffer_size=256KiB");
    comb c = start_comb(file, "contiguous", RUN, WIDE_SIZE, H5READER_INT32);
    if (is_last_rank()) {
        poll_until_done(&c);
    }
    h5reader_close_dataset(test_dataset(other, "gzip"));
    finish_comb(&c);
    h5reader_close_file(file);
    h5reader_close_file(other);
}

/* The barrier is the program's own, so the ranks in it move nothing. */
static void is_done_does_not_wait_for_a_rank_that_is_away(void **state) {
    (void)state;
    h5reader_file *file = test_open(wide_path(), "backend=collective,buffer_size=64KiB");
    comb first = start_comb(file, "contiguous", RUN, WIDE_SIZE, H5READER_INT32);
    comb second = start_comb(file, "gzip", RUN, WIDE_SIZE / 8, H5READER_INT32);
    for (int i = 0; i < 100 && test_rank() == 0; i++) {
        (void)h5reader_is_done(second.pending);
    }
    test_barrier();
    h5reader_close_file(file);
    finish_comb(&second);
    finish_comb(&first);
}

static void aggregators_read_while_nobody_polls(void **state) {
    (void)state;
    h5reader_file *file = test_open(wide_path(), "backend=collective,aggregators=2");
    comb c = start_comb(file, "contiguous", RUN, WIDE_SIZE, H5READER_INT32);
    for (int tries = 0; test_sum(test_statistics(file).bytes_read) < WIDE_BYTES; tries++) {
        assert_that(tries < 20000, "the aggregators wait for a poll");
        usleep(1000);
    }
    finish_comb(&c);
    h5reader_close_file(file);
}

static void the_wait_gives_all_ranks_the_failure_of_one(void **state) {
    (void)state;
    h5reader_file *file = test_open(wide_path(), "backend=collective,buffer_size=256KiB");
    comb failing =
        start_comb(file, "gzip", RUN, WIDE_SIZE, test_rank() == 2 ? H5READER_INT8 : H5READER_INT32);
    comb sound = start_comb(file, "contiguous", RUN, WIDE_SIZE, H5READER_INT32);
    finish_comb(&sound);
    check_one_outcome(h5reader_wait(failing.pending), H5READER_ERROR_CONVERSION, 2, "gzip");
    free(failing.values);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    main_thread = pthread_self();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_may_poll_in_any_order_between_other_calls),
        cmocka_unit_test(a_call_on_another_reader_moves_a_pending_batch),
        cmocka_unit_test(is_done_does_not_wait_for_a_rank_that_is_away),
        cmocka_unit_test(aggregators_read_while_nobody_polls),
        cmocka_unit_test(the_wait_gives_all_ranks_the_failure_of_one),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, job_setup);
}
