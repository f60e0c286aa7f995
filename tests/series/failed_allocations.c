/* Series and grids under a failed allocation, at each place and on each rank in turn. */
#include "fixtures.h"
#include "injection.h"

#include <h5reader/grid.h>

static h5reader *reader;
static h5reader_series *opened;
static const char *path;

static h5reader_status open_series(void) {
    h5reader_series *series = h5reader_open_series(reader, path, NULL);
    if (series == NULL) {
        return h5reader_last_status();
    }
    assert_true(h5reader_describe_series(series)->times[0] >= 0);
    h5reader_close_series(series);
    return H5READER_OK;
}

/* A series keeps the file open, so each attempt has its own. */
static h5reader_status open_dataset(void) {
    h5reader_series *series = h5reader_open_series(reader, path, NULL);
    h5reader_dataset *dataset = h5reader_open_step_dataset(series, 20, "particles/position");
    h5reader_close_dataset(dataset);
    h5reader_close_series(series);
    return dataset != NULL ? H5READER_OK : h5reader_last_status();
}

static h5reader_status create_grid(void) {
    return h5reader_cart_create_weighted(MPI_COMM_WORLD, 2, NULL, NULL, (int[2]){0}, NULL, NULL);
}

/* The next two are local, so the failure is shared here. */
static h5reader_status read_strings(void) {
    char *unit = NULL;
    h5reader_status status = h5reader_read_step_value(opened, 0, "particles/position/value", "unit",
                                                      H5READER_STRING, (void *)&unit, sizeof unit);
    h5reader_free_strings(&unit, 1);
    return (h5reader_status)test_max(status);
}

static h5reader_status select_block(void) {
    const h5reader_block block = {.struct_size = sizeof block,
                                  .axis_count = 2,
                                  .shape = (uint64_t[]){4, 5},
                                  .dims = (int[]){2, 1},
                                  .coords = (int[]){1, 0}};
    h5reader_selection *selection = h5reader_select_block(&block, NULL);
    h5reader_selection_free(selection);
    return (h5reader_status)test_max(selection != NULL ? H5READER_OK : h5reader_last_status());
}

/* All ranks must get the same status, and nothing may leak. */
static void fail_each_allocation(h5reader_status (*call)(void)) {
    assert_ok(call());
    const size_t live = live_allocations();
    for (int victim = 0; victim < test_rank_count(); victim++) {
        uint64_t number = 0;
        uint64_t refused = 0;
        for (bool reached = true; reached;) {
            test_context("allocation %d on rank %d", (int)++number, victim);
            inject(test_rank() == victim ? FAULT_NO_MEMORY : FAULT_NONE, number, false);
            const h5reader_status status = call();
            reached = test_max(injection_end()) != 0;
            assert_that(status == H5READER_OK || (reached && status == H5READER_ERROR_MEMORY),
                        "status %d: %s", (int)status, h5reader_error_message());
            assert_int_equal(test_max(status), status);
            assert_true(live_allocations() <= live); /* a failure may drop what the reader kept */
            refused += status != H5READER_OK;
        }
        assert_true(refused > 0);
    }
}

static void write_one_step(const char *file_path) {
    hid_t file = create_openpmd(file_path);
    write_openpmd_step(file, 1);
    close_file(file);
}

static void a_series_survives_any_failed_allocation(void **state) {
    (void)state;
    reader = test_reader("backend=collective");
    scratch_file("step_1.h5", write_one_step);
    path = scratch_path("step_%%T.h5");
    fail_each_allocation(open_series);
    path = scratch_file("h5md.h5", write_h5md);
    opened = h5reader_open_series(reader, path, NULL);
    fail_each_allocation(read_strings);
    fail_each_allocation(open_dataset);
    h5reader_close_series(opened);
    h5reader_destroy(reader);
}

static void a_grid_survives_any_failed_allocation(void **state) {
    (void)state;
    fail_each_allocation(create_grid);
    fail_each_allocation(select_block);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_series_survives_any_failed_allocation),
                                       cmocka_unit_test(a_grid_survives_any_failed_allocation)};
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
