/* Streams and dry runs on a memory source, with datasets described by hand and no HDF5. */
#include "transfer/stream.h"
#include "decode/output.h"
#include "support.h"

#include <sched.h>

enum { COLUMNS = 3, ROWS = 5000, MOST_RANGES = 30 };

typedef struct {
    uint32_t image[COLUMNS][ROWS]; /* each word is its own index */
    storage *source;
    value_type type;
    stored_dataset columns[COLUMNS];
    request_queue *queue;
} table;

static table stored;

static int set_up(void **state) {
    (void)state;
    stored.type = (value_type){.info = {.type = H5READER_UINT32, .native_bytes = 4},
                               .bytes = 4,
                               .verbatim = true,
                               .number = format_of(H5READER_UINT32)};
    assert_ok(storage_from_memory(stored.image, sizeof stored.image, &stored.source));
    for (uint32_t c = 0; c < COLUMNS; c++) {
        for (uint32_t row = 0; row < ROWS; row++) {
            stored.image[c][row] = c * ROWS + row;
        }
        stored.columns[c] = (stored_dataset){.route = ROUTE_FILE,
                                             .geometry = {.axis_count = 1,
                                                          .shape = {ROWS},
                                                          .element_bytes = 4,
                                                          .offset = c * sizeof *stored.image},
                                             .type = &stored.type,
                                             .storage = stored.source};
        assert_ok(geometry_complete(&stored.columns[c].geometry));
    }
    assert_ok(queue_create(MIB, MIB, &stored.queue));
    return 0;
}

/* One selection of every column, as uint64 or as stored. */
typedef struct {
    h5reader_selection *selection;
    h5reader_type type;
    bool in_step, needs_calling_thread;
    output outputs[COLUMNS];
    footprint footprints[COLUMNS];
    sink *sinks[COLUMNS];
    transfer transfers[COLUMNS];
    uint64_t out[COLUMNS][ROWS];
} column_batch;

static void bind_batch(column_batch *b) {
    for (size_t c = 0; c < COLUMNS; c++) {
        stored_dataset *d = &stored.columns[c];
        h5reader_read read = {NULL, b->selection, b->type, b->out[c], sizeof *b->out, 0};
        assert_ok(output_open(&b->outputs[c], &d->geometry, (element_part){d->type, 0}, &read));
        assert_ok(footprint_of_selection(&b->footprints[c], &d->geometry, b->selection));
        b->sinks[c] = &b->outputs[c].base;
        b->transfers[c] = (transfer){.dataset = d,
                                     .window = {0, ROWS},
                                     .footprints = &b->footprints[c],
                                     .sinks = &b->sinks[c],
                                     .client_count = 1,
                                     .record_bytes = b->in_step ? MIB : 0};
        b->sinks[c]->needs_calling_thread = b->needs_calling_thread;
    }
}

static void check_and_unbind(column_batch *b, bool has_values) {
    static uint64_t rows[ROWS];
    assert_ok(h5reader_selection_indices(b->selection, ROWS, rows, sizeof rows));
    for (size_t c = 0; c < COLUMNS; c++) {
        assert_int_equal(b->sinks[c]->taken, b->footprints[c].size);
        for (size_t i = 0; has_values && i < b->footprints[c].size; i++) {
            uint64_t value = b->type == H5READER_UINT32 ? ((uint32_t *)b->out[c])[i] : b->out[c][i];
            assert_int_equal(value, c * ROWS + rows[i]);
        }
        footprint_free(&b->footprints[c]);
    }
}

static h5reader_status put_off_every_other_time(void *context, bool *may_deliver) {
    (void)context;
    static unsigned calls;
    *may_deliver = calls++ % 2 == 0;
    return H5READER_OK;
}

/* A tuned stream has many short lists. */
static policy keep_policy(void *rules, const request_times *recent) {
    (void)recent;
    return *(const policy *)rules;
}

static void execute(column_batch *b, stream_setup setup, bool polls, meter *m) {
    setup.queue = stored.queue;
    setup.meter = m;
    bind_batch(b);
    stream *s = NULL;
    assert_ok(stream_start(&setup, b->transfers, COLUMNS, &s));
    while (polls && !stream_progress(s)) {
        sched_yield();
    }
    assert_ok(stream_finish(s, H5READER_OK));
    check_and_unbind(b, true);
}

static h5reader_status ignore(sink *self, uint64_t position, uint64_t count,
                              const unsigned char *elements) {
    (void)self, (void)position, (void)count;
    assert_null(elements);
    return H5READER_OK;
}

static void count_only(column_batch *b, stream_setup setup, meter *m) {
    setup.meter = m;
    bind_batch(b);
    for (size_t c = 0; c < COLUMNS; c++) {
        b->sinks[c]->put = ignore;
    }
    assert_ok(stream_run(&setup, b->transfers, COLUMNS));
    check_and_unbind(b, false);
}

static policy random_policy(test_random *random) {
    policy rules = {.max_gap = random_below(random, 2000),
                    .max_chunk_gap = random_below(random, 2000),
                    .max_request = random_between(random, 1, 30000),
                    .block_bytes = random_between(random, 1, 600),
                    .least_column_request = random_between(random, 1, 3000),
                    .request_cost = MIB, /* so that threads are worth waking */
                    .buffer_size = random_one_in(random, 4) ? 1 : MIB,
                    .threads = random_between(random, 1, 3),
                    .concurrent_requests = random_between(random, 1, 3)};
    rules.max_chunk_request = rules.max_direct_request = rules.max_request;
    return rules;
}

static void any_policy_gives_the_values_with_the_requests_that_a_dry_run_counts(void **state) {
    (void)state;
    static column_batch b;
    for (uint64_t seed = 0; seed < test_seed_count(200); seed++) {
        test_random random = {test_first_seed() + seed};
        test_context("seed %llu", (unsigned long long)random.state);
        h5reader_range ranges[MOST_RANGES];
        size_t count = random_between(&random, 1, MOST_RANGES);
        for (size_t i = 0; i < count; i++) {
            uint64_t begin = i * (ROWS / count) + random_below(&random, ROWS / count);
            ranges[i] = (h5reader_range){
                begin, random_between(&random, begin + 1, (i + 1) * (ROWS / count))};
        }
        b.selection = h5reader_select_ranges(ranges, count);
        b.type = random_one_in(&random, 2) ? H5READER_UINT32 : H5READER_UINT64;
        policy rules = random_policy(&random);
        b.in_step = random_one_in(&random, 3);
        b.needs_calling_thread = random_one_in(&random, 3);
        stream_setup setup = {.rules = &rules,
                              .in_background = random_one_in(&random, 2),
                              .context = &rules,
                              .progress =
                                  random_one_in(&random, 2) ? put_off_every_other_time : NULL,
                              .tune = random_one_in(&random, 2) ? keep_policy : NULL};
        meter real = {0};
        meter dry = {0};
        execute(&b, setup, random_one_in(&random, 2), &real);
        count_only(&b, setup, &dry);
        assert_int_equal(dry.values[STATISTIC(requests)], real.values[STATISTIC(requests)]);
        assert_int_equal(dry.values[STATISTIC(bytes_read)], real.values[STATISTIC(bytes_read)]);
        h5reader_selection_free(b.selection);
    }
}

static void neighbouring_columns_share_a_request(void **state) {
    (void)state;
    static column_batch b = {.type = H5READER_UINT64};
    b.selection = h5reader_select_all();
    policy rules = {.max_request = MIB,
                    .max_chunk_request = MIB,
                    .block_bytes = 1,
                    .buffer_size = MIB,
                    .threads = 1,
                    .concurrent_requests = 1};
    meter m = {0};
    execute(&b, (stream_setup){.rules = &rules}, false, &m);
    assert_int_equal(m.values[STATISTIC(requests)], 1);
    h5reader_selection_free(b.selection);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_policy_gives_the_values_with_the_requests_that_a_dry_run_counts),
        cmocka_unit_test(neighbouring_columns_share_a_request),
    };
    int outcome = RUN_TESTS(argc, argv, tests, set_up);
    queue_release(stored.queue);
    storage_release(stored.source);
    return outcome;
}
