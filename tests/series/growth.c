/* The work and the memory of a long series, in counts. It prints the table of docs/series.md. */
#include "fixtures.h"

#include <stdio.h>

enum { FEW = 1000, MANY = 10000, TABLE_SIZE = 100 };

typedef struct {
    uint64_t requests, held_bytes;
} cost;

static cost cost_of(const char *path, int step_count, const char *object, const char *name) {
    h5reader_series *series = test_series(path, NULL);
    const h5reader_series_info *info = h5reader_describe_series(series);
    assert_int_equal(info->step_count, step_count);
    for (int step = 0; step < step_count; step++) {
        assert_int_equal(info->steps[step], step);
        assert_true(number_at(series, step, object, name) == step + 0.5);
        assert_int_equal(step_near(series, step + 0.75), step);
    }
    const cost found = {info->scan_requests, info->held_bytes};
    if (step_count >= FEW) {
        printf("| %s | %d | %llu | %llu |\n", info->layout, step_count,
               (unsigned long long)found.requests, (unsigned long long)found.held_bytes);
    }
    h5reader_close_series(series);
    return found;
}

/* Each step has a time and, if asked, the same table of numbers. */
static cost openpmd_cost(int step_count, bool with_table) {
    const char *path = scratch_path("openpmd-%d-%d.h5", step_count, with_table);
    hid_t file = create_openpmd(path);
    for (int step = 0; step < step_count; step++) {
        char group[32];
        snprintf(group, sizeof group, "data/%d", step);
        write_group(file, group);
        write_attribute(file, group, "time", H5T_NATIVE_DOUBLE, SCALAR, &(double){step + 0.5});
        if (with_table) {
            write_attribute(file, group, "table", H5T_NATIVE_DOUBLE, TABLE_SIZE,
                            (double[TABLE_SIZE]){1, 2, 3});
        }
    }
    close_file(file);
    return cost_of(path, step_count, ".", "time");
}

static cost h5md_cost(int step_count) {
    static double values[MANY];
    for (int step = 0; step < step_count; step++) {
        values[step] = step + 0.5;
    }
    const char *path = scratch_path("h5md-%d.h5", step_count);
    hid_t file = create_file(path);
    write_group(file, "h5md");
    write_vector(file, "energy/value", H5T_NATIVE_DOUBLE, (size_t)step_count, values);
    write_vector(file, "energy/time", H5T_NATIVE_DOUBLE, (size_t)step_count, values);
    write_dataset(file, "energy/step", H5T_NATIVE_INT, 0, NULL, H5P_DEFAULT, &(int){1});
    close_file(file);
    return cost_of(path, step_count, "energy", NULL);
}

/* A long series outgrows HDF5's cache, so each of the scan's passes over the steps reads their
 * headers again. That is a constant factor; quadratic work would give 100. */
static void requests_and_memory_are_linear_in_the_groups(void **state) {
    (void)state;
    const cost few = openpmd_cost(FEW, false);
    const cost many = openpmd_cost(MANY, false);
    assert_between(many.requests, few.requests, 20 * few.requests);
    assert_between(many.held_bytes, few.held_bytes, 10 * few.held_bytes);
}

static void ten_times_the_rows_take_no_more_requests(void **state) {
    (void)state;
    const cost few = h5md_cost(FEW);
    const cost many = h5md_cost(MANY);
    assert_between(many.requests, 1, few.requests);
    assert_between(many.held_bytes, few.held_bytes, 10 * few.held_bytes);
}

static void a_value_that_does_not_change_is_held_once(void **state) {
    (void)state;
    const uint64_t added = openpmd_cost(100, true).held_bytes - openpmd_cost(100, false).held_bytes;
    assert_between(added, TABLE_SIZE * sizeof(double), TABLE_SIZE * sizeof(double) + 128);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_and_memory_are_linear_in_the_groups),
        cmocka_unit_test(ten_times_the_rows_take_no_more_requests),
        cmocka_unit_test(a_value_that_does_not_change_is_held_once),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
