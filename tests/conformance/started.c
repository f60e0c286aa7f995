/* Started reads give what blocking ones give, on every backend. */
#include "sample.h"

#include <stdlib.h>
#include <string.h>

enum { RUN = 7, STEP = 40, PICKED = SAMPLE_SIZE / STEP * RUN };

/* Some of every column, and each rank another part. */
typedef struct {
    uint64_t first;
    int32_t numbers[SAMPLE_COLUMN_COUNT][PICKED];
    char *texts[SAMPLE_COLUMN_COUNT][PICKED];
    h5reader_pending *pending;
} table;

static bool is_text(size_t column) {
    return strstr(sample_columns[column], "strings") != NULL;
}

static uint64_t index_of(const table *t, size_t place) {
    return t->first + place / RUN * STEP + place % RUN;
}

/* Nothing that it passes to the library outlasts it. */
static table *start_table(h5reader_file *file, uint64_t first) {
    table *t = test_allocate(1, sizeof *t);
    t->first = first + (uint64_t)test_rank();
    uint64_t indices[PICKED];
    for (size_t i = 0; i < PICKED; i++) {
        indices[i] = index_of(t, i);
    }
    h5reader_selection *picked = h5reader_select_indices(indices, PICKED);
    h5reader_dataset *columns[SAMPLE_COLUMN_COUNT];
    assert_ok(h5reader_open_datasets(file, sample_columns, SAMPLE_COLUMN_COUNT, columns));
    h5reader_read reads[SAMPLE_COLUMN_COUNT];
    for (size_t c = 0; c < SAMPLE_COLUMN_COUNT; c++) {
        reads[c] = is_text(c)
                       ? (h5reader_read){columns[c],          picked,           H5READER_STRING,
                                         (void *)t->texts[c], sizeof *t->texts, 0}
                       : (h5reader_read){columns[c],         picked, H5READER_INT32, t->numbers[c],
                                         sizeof *t->numbers, 0};
    }
    t->pending = h5reader_start_reads(file, reads, SAMPLE_COLUMN_COUNT);
    assert_made(t->pending);
    memset(reads, 0, sizeof reads);
    h5reader_selection_free(picked);
    for (size_t c = 0; c < SAMPLE_COLUMN_COUNT; c++) {
        h5reader_close_dataset(columns[c]);
    }
    return t;
}

static void wait_and_check(table *t) {
    assert_ok(h5reader_wait(t->pending));
    for (size_t c = 0; c < SAMPLE_COLUMN_COUNT; c++) {
        for (size_t i = 0; i < PICKED; i++) {
            int64_t value = is_text(c) ? strtoll(t->texts[c][i], NULL, 10) : t->numbers[c][i];
            assert_that(value == sample_value(index_of(t, i)), "%s is wrong", sample_columns[c]);
        }
        h5reader_free_strings(t->texts[c], PICKED);
    }
    free(t);
}

static void asking_alone_brings_it_to_an_end(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s,buffer_size=32KiB", backend);
    table *t = start_table(file, 0);
    while (test_sum(!h5reader_is_done(t->pending)) > 0) {
    }
    assert_true(h5reader_is_done(t->pending));
    wait_and_check(t);
    h5reader_close_file(file);
}

static void several_are_pending_among_other_calls(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s,threads=2", backend);
    table *tables[] = {start_table(file, 0), start_table(file, 9), start_table(file, 20)};
    h5reader_dataset *column = test_dataset(file, "gzip");
    assert_ok(sample_read(column, 100, 9000));
    wait_and_check(tables[2]);
    (void)h5reader_is_done(tables[1]->pending);
    assert_ok(sample_read(column, 9000, 9100));
    wait_and_check(tables[0]);
    wait_and_check(tables[1]);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

static void its_file_and_reader_may_be_closed(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    table *t = start_table(file, 3);
    h5reader_close_file(file);
    wait_and_check(t);
    assert_int_equal(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_DATASET), 0);
}

static h5reader_pending *start_range(h5reader_file *file, const char *name, uint64_t end,
                                     h5reader_type type) {
    static int32_t out[SAMPLE_SIZE + 1];
    h5reader_dataset *column = test_dataset(file, name);
    h5reader_selection *range = h5reader_select_ranges(&(h5reader_range){0, end}, 1);
    h5reader_read read = {column, range, type, out, sizeof out, 0};
    h5reader_pending *pending = h5reader_start_reads(file, &read, 1);
    assert_made(pending);
    h5reader_selection_free(range);
    h5reader_close_dataset(column);
    return pending;
}

static void errors_come_from_the_wait_on_all_ranks(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    h5reader_pending *bounds =
        start_range(file, "gzip", is_last_rank() ? SAMPLE_SIZE + 1 : 10, H5READER_INT32);
    h5reader_pending *range =
        start_range(file, "gzip", is_last_rank() ? SAMPLE_SIZE : 0, H5READER_INT8);
    table *sound = start_table(file, 0);
    assert_true(h5reader_is_done(bounds));
    assert_fails(h5reader_wait(range), H5READER_ERROR_CONVERSION, "gzip");
    assert_fails(h5reader_wait(bounds), H5READER_ERROR_BOUNDS, "gzip");
    wait_and_check(sound);
    h5reader_close_file(file);
}

static void ranks_that_wait_in_different_orders_are_told_so(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    h5reader_pending *both[] = {start_range(file, "gzip", 10, H5READER_INT32),
                                start_range(file, "gzip", 0, H5READER_INT32)};
    h5reader_status expected = test_rank_count() > 1 ? H5READER_ERROR_MISMATCH : H5READER_OK;
    assert_fails(h5reader_wait(both[is_last_rank()]), expected, NULL);
    assert_fails(h5reader_wait(both[!is_last_rank()]), expected, NULL);
    h5reader_close_file(file);
}

static void one_that_cannot_overlap_says_so(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    h5reader_pending *pending = start_range(file, "contiguous", SAMPLE_SIZE, H5READER_INT32);
    assert_int_equal(h5reader_blocking_reason(pending) != NULL,
                     strcmp(h5reader_backend_name(file), "phdf5") == 0);
    assert_ok(h5reader_wait(pending));
    pending = start_range(file, "scale_offset", SAMPLE_SIZE, H5READER_INT32);
    assert_non_null(h5reader_blocking_reason(pending));
    assert_ok(h5reader_wait(pending));
    h5reader_close_file(file);
}

static void an_empty_batch_and_null_are_harmless(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    assert_ok(h5reader_wait(h5reader_start_reads(file, NULL, 0)));
    assert_fails(h5reader_wait(h5reader_start_reads(file, NULL, 1)), H5READER_ERROR_ARGUMENT,
                 "NULL");
    assert_fails(h5reader_wait(h5reader_start_reads(NULL, NULL, 0)), H5READER_ERROR_ARGUMENT,
                 "file");
    assert_true(h5reader_is_done(NULL));
    assert_null(h5reader_blocking_reason(NULL));
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(asking_alone_brings_it_to_an_end),
        on_every_backend(several_are_pending_among_other_calls),
        on_every_backend(its_file_and_reader_may_be_closed),
        on_every_backend(errors_come_from_the_wait_on_all_ranks),
        on_every_backend(ranks_that_wait_in_different_orders_are_told_so),
        on_every_backend(one_that_cannot_overlap_says_so),
        on_every_backend(an_empty_batch_and_null_are_harmless),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
