/* Fails the Nth allocation or read of a whole session, for every N, on the first, a middle and the
 * last rank. Each call gives all ranks one status, works when it is repeated, and leaks nothing. */
#include "injection.h"
#include "sample.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { PICKS = 6 };

/* One of each path through the library; the field of "records" is the last column. */
static const char *const names[] = {"strings", "contiguous", "gzip", "virtual", "records"};
enum { COLUMNS = COUNT_OF(names) };

static bool is_started; /* every batch */

typedef struct {
    const char *options;
    h5reader *reader;
    h5reader_file *file;
    h5reader_dataset *datasets[COLUMNS], *field;
} session;

static h5reader_status status_of(const void *made) {
    return made ? H5READER_OK : h5reader_last_status();
}

static h5reader_status create_reader(session *s) {
    s->reader = test_mpi_running() ? h5reader_create_mpi(MPI_COMM_WORLD, s->options)
                                   : h5reader_create(s->options);
    return status_of(s->reader);
}

static h5reader_status open_sample(session *s) {
    s->file = h5reader_open_file(s->reader, sample_path());
    return status_of(s->file);
}

static h5reader_status list_group(session *s) {
    h5reader_listing *listing = h5reader_list_attributes(s->file, "group");
    assert_that(!listing || listing->count == 2, "the listing is incomplete");
    h5reader_status status = status_of(listing);
    h5reader_listing_free(listing);
    return status;
}

static h5reader_status read_title(session *s) {
    char *title = NULL;
    h5reader_status status = h5reader_read_attribute(s->file, "group", "title", H5READER_STRING,
                                                     (void *)&title, sizeof title);
    if (status == H5READER_OK) {
        assert_string_equal(title, "sample");
        h5reader_free_strings(&title, 1);
    }
    return status;
}

static h5reader_status open_columns(session *s) {
    return h5reader_open_datasets(s->file, names, COLUMNS, s->datasets);
}

static h5reader_status open_value_field(session *s) {
    s->field = h5reader_open_field(s->datasets[COLUMNS - 1], "value");
    return status_of(s->field);
}

typedef h5reader_status (*batch_call)(h5reader_file *, const h5reader_read *, size_t);

/* The library's threads meet the fault, unless it is in what only this thread may do. */
static h5reader_status start_and_wait(h5reader_file *file, const h5reader_read *reads,
                                      size_t count) {
    h5reader_pending *pending = h5reader_start_reads(file, reads, count);
    while (test_sum(!h5reader_is_done(pending)) > 0) {
        sched_yield();
    }
    return h5reader_wait(pending);
}

/* A selection that could not be made is passed on as NULL, as the API allows. */
static h5reader_status read_columns_with(session *s, batch_call read) {
    uint64_t own = 10 * (uint64_t)test_rank();
    const uint64_t indices[PICKS] = {19000 + own, own, 9000 + own, own + 1, 19000 + own, 700};
    h5reader_selection *picked = h5reader_select_indices(indices, PICKS);
    char *texts[PICKS];
    int64_t numbers[COLUMNS][PICKS];
    h5reader_read reads[COLUMNS] = {
        {s->datasets[0], picked, H5READER_STRING, (void *)texts, sizeof texts, 0}};
    for (size_t i = 1; i < COLUMNS; i++) {
        reads[i] = (h5reader_read){i + 1 < COLUMNS ? s->datasets[i] : s->field,
                                   picked,
                                   H5READER_INT64,
                                   numbers[i],
                                   sizeof *numbers,
                                   0};
    }
    h5reader_status status = read(s->file, reads, COLUMNS);
    for (size_t k = 0; status == H5READER_OK && k < PICKS; k++) {
        numbers[0][k] = strtoll(texts[k], NULL, 10);
        h5reader_free_strings(&texts[k], 1);
        for (size_t i = 0; i < COLUMNS; i++) {
            assert_that(numbers[i][k] == sample_value(indices[k]), "%s is wrong", names[i]);
        }
    }
    h5reader_selection_free(picked);
    return status;
}

static h5reader_status read_columns(session *s) {
    return read_columns_with(s, is_started ? start_and_wait : h5reader_read_many);
}

/* Large enough for threads, several rounds, and pieces that their owner reads. */
static h5reader_status read_slab(session *s) {
    enum { SLAB = 5000 };
    static int32_t out[2][SLAB];
    uint64_t begin = SLAB * (uint64_t)test_rank();
    h5reader_selection *slab = h5reader_select_ranges(&(h5reader_range){begin, begin + SLAB}, 1);
    const h5reader_read reads[] = {{s->datasets[1], slab, H5READER_INT32, out[0], sizeof *out, 0},
                                   {s->datasets[2], slab, H5READER_INT32, out[1], sizeof *out, 0}};
    memset(out, 0, sizeof out);
    h5reader_status status = (is_started ? start_and_wait : h5reader_read_many)(s->file, reads, 2);
    for (size_t i = 0; status == H5READER_OK && i < SLAB; i++) {
        assert_that(out[0][i] == sample_value(begin + i) && out[1][i] == out[0][i],
                    "the slab is wrong");
    }
    h5reader_selection_free(slab);
    return status;
}

static h5reader_status sum_statistics(session *s) {
    h5reader_statistics total;
    return h5reader_job_statistics(s->file, NULL, &total, NULL, sizeof total);
}

static h5reader_status close_all(session *s) {
    h5reader_close_dataset(s->field);
    for (size_t i = 0; i < COLUMNS; i++) {
        h5reader_close_dataset(s->datasets[i]);
    }
    h5reader_close_file(s->file);
    h5reader_destroy(s->reader);
    return H5READER_OK;
}

static h5reader_status (*const steps[])(session *) = {
    create_reader,    open_sample,  list_group, read_title,     open_columns,
    open_value_field, read_columns, read_slab,  sum_statistics, close_all};

typedef struct {
    const char *options;
    fault kind;
    bool lasting;
    h5reader_status allowed; /* besides success */
    int victim;
} plan;

/* Gives whether the fault was reached; counts the calls that failed. */
static bool run_session(const plan *p, uint64_t number, uint64_t *failures) {
    size_t allocations = live_allocations();
    session s = {.options = p->options};
    bool reached = false;
    inject(test_rank() == p->victim ? p->kind : FAULT_NONE, number, p->lasting);
    for (size_t step = 0; step < COUNT_OF(steps); step++) {
        test_context("%s: fault %d at call %" PRIu64 " on rank %d, step %zu", p->options,
                     (int)p->kind, number, p->victim, step);
        h5reader_status status = steps[step](&s);
        if (status != H5READER_OK) {
            reached |= injection_end();
            assert_fails(status, p->allowed, NULL);
            assert_that(test_max(reached), "failed before the fault: %s", h5reader_error_message());
            ++*failures;
            assert_ok(steps[step](&s));
        }
    }
    reached |= injection_end();
    assert_between(live_allocations(), allocations, allocations);
    assert_int_equal(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_DATASET | H5F_OBJ_GROUP |
                                                       H5F_OBJ_ATTR),
                     0);
    assert_between(test_max(*failures), *failures, *failures);
    return test_max(reached);
}

/* A job's sessions are slow. So where a fault lasts, or all ranks run the same code, the ranks take
 * the calls in turn. */
static uint64_t step_of(const plan *p) {
    bool takes_turns = is_started || (p->lasting && p->kind == FAULT_NO_MEMORY) ||
                       strstr(p->options, "phdf5") != NULL;
    return takes_turns ? (uint64_t)test_rank_count() : 1;
}

static void sweep(plan p) {
    uint64_t step = step_of(&p);
    uint64_t failures = 0;
    uint64_t faults = 0;
    for (p.victim = 0; p.victim < test_rank_count(); p.victim++) {
        for (uint64_t number = 1 + (uint64_t)p.victim % step; run_session(&p, number, &failures);
             number += step) {
            faults++;
        }
    }
    print_message("%s: %" PRIu64 " faults, %" PRIu64 " failed calls\n", p.options, faults,
                  failures);
    assert_true(faults > 0);
    assert_int_equal(failures > 0, p.allowed != H5READER_OK);
}

static const char *options;

static void allocations_fail(void **state) {
    (void)state;
    sweep((plan){options, FAULT_NO_MEMORY, false, H5READER_ERROR_MEMORY, 0});
}

static void allocations_keep_failing(void **state) {
    (void)state;
    sweep((plan){options, FAULT_NO_MEMORY, true, H5READER_ERROR_MEMORY, 0});
}

static void reads_fail(void **state) {
    (void)state;
    sweep((plan){options, FAULT_READ_ERROR, false, H5READER_ERROR_IO, 0});
}

static void reads_find_the_end_of_the_file(void **state) {
    (void)state;
    sweep((plan){options, FAULT_END_OF_FILE, true, H5READER_ERROR_IO, 0});
}

static void mpi_cannot_open_the_file(void **state) {
    (void)state;
    if (!test_mpi_running()) {
        skip();
    }
    sweep((plan){options, FAULT_NO_MPI_FILE, false, H5READER_OK, 0});
}

/* The options come from the environment, so that each backend is a test of its own. */
int main(int argc, char **argv) {
    options = getenv("SWEPT_OPTIONS") ? getenv("SWEPT_OPTIONS") : "";
    is_started = getenv("SWEPT_STARTED") != NULL;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allocations_fail),
        cmocka_unit_test(allocations_keep_failing),
        cmocka_unit_test(mpi_cannot_open_the_file),
        cmocka_unit_test(reads_fail),
        cmocka_unit_test(reads_find_the_end_of_the_file),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
