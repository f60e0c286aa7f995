/* Dataspaces built by any sequence of HDF5's operations, against a plain model of sets. */
#include "support.h"

#include <h5reader/interop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_AXES = 3, MOST_ELEMENTS = 60, GUARD = 256, FIRST_VALUE = 100, UNTOUCHED = -1 };

static const hsize_t shapes[MOST_AXES][MOST_AXES] = {{14, 1, 1}, {6, 5, 1}, {4, 3, 5}};
static const char *const names[MOST_AXES][2] = {
    {"line", "gzip_line"}, {"plane", "gzip_plane"}, {"cube", "gzip_cube"}};
static const char *path;

typedef struct {
    hsize_t start[MOST_AXES], stride[MOST_AXES], count[MOST_AXES], block[MOST_AXES];
} slab;

/* A dataspace, and what it should select. */
typedef struct {
    hid_t id;
    int axis_count;
    bool has[MOST_ELEMENTS];
    bool has_only_unions;
} modelled_space;

typedef struct {
    int before[GUARD], values[MOST_ELEMENTS], after[GUARD];
} guarded;

static void write_datasets(const char *file_path) {
    int values[MOST_ELEMENTS];
    for (int i = 0; i < MOST_ELEMENTS; i++) {
        values[i] = FIRST_VALUE + i;
    }
    hid_t file = create_file(file_path);
    for (int k = 0; k < MOST_AXES; k++) {
        hid_t creation = chunked_layout(k + 1, (hsize_t[]){4, 2, 3}, WITH_GZIP);
        write_dataset(file, names[k][0], H5T_NATIVE_INT, k + 1, shapes[k], H5P_DEFAULT, values);
        write_dataset(file, names[k][1], H5T_NATIVE_INT, k + 1, shapes[k], creation, values);
        H5Pclose(creation);
    }
    close_file(file);
}

static modelled_space empty_space(int axis_count) {
    return (modelled_space){H5Screate_simple(axis_count, shapes[axis_count - 1], NULL), axis_count,
                            .has_only_unions = true};
}

static void apply(modelled_space *space, H5S_seloper_t how, const slab *s) {
    assert_that(space->axis_count >= 1 && space->axis_count <= MOST_AXES, "no such space");
    const hsize_t *shape = shapes[space->axis_count - 1];
    assert_hdf5(H5Sselect_hyperslab(space->id, how, s->start, s->stride, s->count, s->block));
    for (hsize_t i = 0; i < shape[0] * shape[1] * shape[2]; i++) {
        const hsize_t at[] = {i / shape[2] / shape[1], i / shape[2] % shape[1], i % shape[2]};
        bool in = true;
        for (int k = 0; k < space->axis_count; k++) {
            in = in && at[k] >= s->start[k] && (at[k] - s->start[k]) / s->stride[k] < s->count[k] &&
                 (at[k] - s->start[k]) % s->stride[k] < s->block[k];
        }
        bool had = space->has[i];
        const bool results[] = {[H5S_SELECT_SET] = in,          [H5S_SELECT_OR] = had || in,
                                [H5S_SELECT_AND] = had && in,   [H5S_SELECT_XOR] = had != in,
                                [H5S_SELECT_NOTB] = had && !in, [H5S_SELECT_NOTA] = in && !had};
        space->has[i] = results[how];
    }
    space->has_only_unions =
        how == H5S_SELECT_SET || (how == H5S_SELECT_OR && space->has_only_unions);
}

static modelled_space random_space(test_random *random, int axis_count) {
    static const H5S_seloper_t operations[] = {H5S_SELECT_OR,  H5S_SELECT_OR,   H5S_SELECT_OR,
                                               H5S_SELECT_OR,  H5S_SELECT_SET,  H5S_SELECT_AND,
                                               H5S_SELECT_XOR, H5S_SELECT_NOTB, H5S_SELECT_NOTA};
    modelled_space space = empty_space(axis_count);
    for (uint64_t step = 0, steps = random_between(random, 1, 5); step < steps; step++) {
        slab s;
        for (int k = 0; k < axis_count; k++) {
            hsize_t extent = shapes[axis_count - 1][k];
            s.start[k] = random_below(random, extent);
            s.block[k] = random_between(random, 1, s.start[k] + 2 < extent ? 3 : 1);
            s.stride[k] = s.block[k] + random_below(random, 3);
            hsize_t most = 1 + (extent - s.start[k] - s.block[k]) / s.stride[k];
            s.count[k] = random_one_in(random, 2) ? 1 : random_between(random, 1, most);
        }
        apply(&space, step == 0 ? H5S_SELECT_SET : RANDOM_ITEM(random, operations), &s);
    }
    return space;
}

static guarded untouched_buffer(void) {
    guarded g;
    memset(&g, UNTOUCHED, sizeof g);
    return g;
}

/* The space selects in the file, in memory, or in both. A side without it has a plain run. */
typedef enum { IN_FILE, IN_MEMORY, IN_BOTH } side;

static guarded modelled_read(const modelled_space *space, side where) {
    guarded g = untouched_buffer();
    for (int i = 0, taken = 0; i < MOST_ELEMENTS; i++) {
        if (space->has[i]) {
            g.values[where == IN_FILE ? taken : i] = FIRST_VALUE + (where == IN_MEMORY ? taken : i);
            taken++;
        }
    }
    return g;
}

static hid_t first_points(hid_t dataset, int axis_count, hsize_t count) {
    hsize_t points[MOST_ELEMENTS * MOST_AXES];
    for (hsize_t i = 0; i < count; i++) {
        hsize_t rest = i;
        for (int k = axis_count; k-- > 0; rest /= shapes[axis_count - 1][k]) {
            points[i * (hsize_t)axis_count + (hsize_t)k] = rest % shapes[axis_count - 1][k];
        }
    }
    hid_t space = H5Dget_space(dataset);
    assert_hdf5(count > 0 ? H5Sselect_elements(space, H5S_SELECT_SET, count, points)
                          : H5Sselect_none(space));
    return space;
}

/* Returns whether the read gave the model's values. If it did not, HDF5 itself has lost the set,
 * by an operation on a wrong description, and the read must give what H5Dread does. */
static bool check_read(h5reader *reader, hid_t file, const modelled_space *space, bool has_gzip,
                       side where) {
    hid_t dataset = H5Dopen2(file, names[space->axis_count - 1][has_gzip], H5P_DEFAULT);
    hsize_t count = (hsize_t)H5Sget_select_npoints(space->id);
    hid_t run = where == IN_FILE ? H5Screate_simple(1, &count, NULL)
                                 : first_points(dataset, space->axis_count, count);
    hid_t memory = where == IN_FILE ? run : (where == IN_MEMORY ? space->id : H5S_ALL);
    hid_t selected = where == IN_MEMORY ? run : space->id;
    guarded got = untouched_buffer();
    guarded expected = modelled_read(space, where);
    assert_ok(h5reader_read_hdf5(reader, dataset, H5T_NATIVE_INT, memory, selected, got.values));
    bool is_right = memcmp(&got, &expected, sizeof got) == 0;
    assert_that(is_right || !space->has_only_unions, "a union gave other values than the model");
    assert_memory_equal(got.before, expected.before, sizeof got.before);
    assert_memory_equal(got.after, expected.after, sizeof got.after);
    if (!is_right) {
        expected = untouched_buffer();
        assert_hdf5(
            H5Dread(dataset, H5T_NATIVE_INT, memory, selected, H5P_DEFAULT, expected.values));
        assert_that(memcmp(&got, &expected, sizeof got) == 0, "neither the model's nor H5Dread's");
    }
    H5Sclose(run);
    H5Dclose(dataset);
    return is_right;
}

static void unions_that_hdf5_describes_wrongly_give_their_values(const char *backend) {
    static const slab unions[][3] = {
        {{{9}, {1}, {1}, {1}}, {{5}, {1}, {1}, {1}}, {{4}, {1}, {1}, {1}}},
        {{{2}, {3}, {1}, {3}}, {{1}, {2}, {2}, {1}}},
        {{{11}, {3}, {1}, {3}}, {{5}, {3}, {3}, {2}}, {{3}, {3}, {1}, {3}}},
        {{{3}, {1}, {1}, {1}}, {{1}, {1}, {1}, {1}}, {{0}, {1}, {1}, {1}}}};
    h5reader *reader = test_reader("backend=%s,serve_small_reads", backend);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    for (size_t i = 0; strcmp(backend, "phdf5") != 0 && i < 6 * COUNT_OF(unions); i++) {
        test_context("case %zu on %s", i, backend);
        modelled_space space = empty_space(1);
        for (size_t step = 0; step < 3 && unions[i / 6][step].count[0] > 0; step++) {
            apply(&space, step == 0 ? H5S_SELECT_SET : H5S_SELECT_OR, &unions[i / 6][step]);
        }
        assert_true(check_read(reader, file, &space, i % 2, (side)(i % 3)));
        H5Sclose(space.id);
    }
    H5Fclose(file);
    h5reader_destroy(reader);
}

static void any_sequence_of_operations_gives_its_set(void **state) {
    (void)state;
    h5reader *reader = test_reader("backend=collective,serve_small_reads");
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    uint64_t seeds = test_seed_count(test_rank_count() > 1 ? 200 : 6000);
    uint64_t right = 0;
    for (uint64_t seed = test_first_seed(); seed < test_first_seed() + seeds; seed++) {
        test_context("seed %llu", (unsigned long long)seed);
        test_random shared = {seed};
        test_random own = {random_next(&shared) + (uint64_t)test_rank()};
        int axis_count = random_one_in(&shared, 2) ? 1 : (int)random_between(&shared, 2, MOST_AXES);
        modelled_space space = random_space(&own, axis_count);
        right += check_read(reader, file, &space, random_one_in(&shared, 2),
                            (side)random_below(&own, 3));
        H5Sclose(space.id);
    }
    assert_between(right, seeds - seeds / 100, seeds);
    H5Fclose(file);
    h5reader_destroy(reader);
}

static int set_up(void **state) {
    (void)state;
    path = scratch_file("sets.h5", write_datasets);
    return 0;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(unions_that_hdf5_describes_wrongly_give_their_values),
        cmocka_unit_test(any_sequence_of_operations_gives_its_set),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, set_up);
}
