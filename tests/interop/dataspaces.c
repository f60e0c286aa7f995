/* h5reader_read_hdf5 against H5Dread, on generated dataspaces and types. */
#include "support.h"

#include <h5reader/interop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_AXES = 4, MOST_ELEMENTS = 4096, WIDEST = 16, LAYOUT_COUNT = 3, TYPE_COUNT = 5 };

static const hsize_t shapes[MOST_AXES][MOST_AXES] = {{500}, {23, 31}, {9, 8, 11}, {5, 4, 6, 5}};
static const char *path;

static const char *name_of(uint64_t axis_count, uint64_t layout, uint64_t type) {
    static char name[64];
    snprintf(name, sizeof name, "axes%d/layout%d/type%d", (int)axis_count, (int)layout, (int)type);
    return name;
}

static void write_datasets(const char *file_path) {
    const hid_t types[TYPE_COUNT] = {H5T_STD_I32LE, H5T_STD_I16BE, H5T_STD_U64LE, H5T_IEEE_F32LE,
                                     H5T_IEEE_F64BE};
    hid_t file = create_file(file_path);
    for (int axis_count = 1; axis_count <= MOST_AXES; axis_count++) {
        for (uint64_t i = 0; i < (uint64_t)LAYOUT_COUNT * TYPE_COUNT; i++) {
            uint64_t layout = i / TYPE_COUNT;
            double values[MOST_ELEMENTS];
            for (size_t at = 0; at < MOST_ELEMENTS; at++) {
                values[at] = 1.25 * (double)at - 200;
            }
            hid_t type = types[i % TYPE_COUNT];
            assert_hdf5(
                H5Tconvert(H5T_NATIVE_DOUBLE, type, MOST_ELEMENTS, values, NULL, H5P_DEFAULT));
            hid_t creation = layout == 0 ? H5Pcreate(H5P_DATASET_CREATE)
                                         : chunked_layout(axis_count, (hsize_t[]){4, 3, 5, 2},
                                                          layout == 2 ? WITH_GZIP : 0);
            write_dataset(file, name_of((uint64_t)axis_count, layout, i % TYPE_COUNT), type,
                          axis_count, shapes[axis_count - 1], creation, values);
            H5Pclose(creation);
        }
    }
    close_file(file);
}

static void add_hyperslab(test_random *random, hid_t space, H5S_seloper_t how, bool is_strided) {
    hsize_t shape[MOST_AXES];
    hsize_t start[MOST_AXES];
    hsize_t stride[MOST_AXES];
    hsize_t count[MOST_AXES];
    hsize_t block[MOST_AXES];
    int axis_count = H5Sget_simple_extent_dims(space, shape, NULL);
    for (int axis = 0; axis < axis_count; axis++) {
        start[axis] = random_one_in(random, 3) ? 0 : random_below(random, shape[axis]);
        hsize_t room = shape[axis] - start[axis];
        block[axis] = random_between(random, 1, is_strided && room > 3 ? 3 : room);
        stride[axis] = block[axis] + random_below(random, 3);
        count[axis] =
            is_strided ? random_between(random, 1, 1 + (room - block[axis]) / stride[axis]) : 1;
    }
    assert_hdf5(H5Sselect_hyperslab(space, how, start, stride, count, block));
}

static void select_points(test_random *random, hid_t space, size_t count, bool are_distinct) {
    hsize_t shape[MOST_AXES];
    int axis_count = H5Sget_simple_extent_dims(space, shape, NULL);
    uint64_t size = (uint64_t)H5Sget_simple_extent_npoints(space);
    hsize_t *points = test_allocate(count * MOST_AXES, sizeof *points);
    for (size_t i = 0; i < count; i++) {
        uint64_t place = are_distinct ? size - 1 - i * (size / count) : random_below(random, size);
        for (int axis = axis_count; axis-- > 0; place /= shape[axis]) {
            points[i * (size_t)axis_count + (size_t)axis] = place % shape[axis];
        }
    }
    assert_hdf5(H5Sselect_elements(space, H5S_SELECT_SET, count, points));
    free(points);
}

/* Moves the selection to the origin, with an offset. */
static void shift(hid_t space) {
    hsize_t low[MOST_AXES] = {0};
    hsize_t high[MOST_AXES];
    hssize_t offset[MOST_AXES];
    assert_hdf5(H5Sget_select_bounds(space, low, high));
    for (size_t axis = 0; axis < MOST_AXES; axis++) {
        offset[axis] = -(hssize_t)low[axis];
    }
    assert_hdf5(H5Soffset_simple(space, offset));
}

static hid_t random_file_space(test_random *random, hid_t dataset, bool may_shift) {
    uint64_t kind = random_below(random, 12);
    if (kind == 0) {
        return H5S_ALL;
    }
    hid_t space = H5Dget_space(dataset);
    if (kind == 1) {
        H5Sselect_none(space);
    } else if (kind < 4) {
        select_points(random, space, random_between(random, 1, 40), false);
    } else if (kind < 11) {
        add_hyperslab(random, space, H5S_SELECT_SET, kind < 6);
    }
    for (uint64_t more = kind >= 7 && kind < 11 ? random_between(random, 1, 6) : 0; more > 0;
         more--) {
        add_hyperslab(random, space, random_one_in(random, 4) ? H5S_SELECT_XOR : H5S_SELECT_OR,
                      false);
    }
    if (may_shift && kind >= 2 && kind < 11 && H5Sget_select_npoints(space) > 0 &&
        random_one_in(random, 4)) {
        shift(space);
    }
    return space;
}

/* Every space has at most MOST_ELEMENTS. */
static hid_t random_memory_space(test_random *random, int file_axes, hsize_t count) {
    uint64_t kind = random_below(random, 5);
    if (kind == 0) {
        return H5S_ALL;
    }
    if (kind == 1 || count == 0) {
        return H5Screate_simple(1, &count, NULL);
    }
    if (kind == 4) {
        /* HDF5 1.10 overruns its own memory when points have another number of axes. */
        hid_t points = H5Screate_simple(file_axes, (hsize_t[]){count + 2, 2, 1, 1}, NULL);
        select_points(random, points, count, true);
        return points;
    }
    hsize_t width = count % 3 == 0 ? 3 : 1;
    hsize_t ghost = kind == 2;
    hid_t space = H5Screate_simple(2, (hsize_t[]){count / width + 2, width + 2 * ghost}, NULL);
    assert_hdf5(H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){1, ghost}, NULL,
                                    (hsize_t[]){count / width, width}, NULL));
    return space;
}

static void compare_reads(h5reader *reader, hid_t dataset, hid_t type, hid_t memory, hid_t space) {
    unsigned char *got = test_allocate(2 * (size_t)MOST_ELEMENTS, WIDEST);
    unsigned char *expected = got + (size_t)MOST_ELEMENTS * WIDEST;
    memset(got, 0xA5, 2 * (size_t)MOST_ELEMENTS * WIDEST);
    assert_hdf5(H5Dread(dataset, type, memory, space, H5P_DEFAULT, expected));
    assert_ok(h5reader_read_hdf5(reader, dataset, type, memory, space, got));
    assert_that(memcmp(got, expected, (size_t)MOST_ELEMENTS * WIDEST) == 0, "the values differ");
    free(got);
}

static void generated_reads_give_what_h5dread_gives(const char *backend) {
    const hid_t wanted[] = {H5T_NATIVE_INT32, H5T_NATIVE_INT8,  H5T_NATIVE_UINT32,
                            H5T_NATIVE_INT64, H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE,
                            H5T_STD_I32BE};
    h5reader *reader = test_reader("backend=%s", backend);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    uint64_t seeds = test_seed_count(test_rank_count() > 1 ? 30 : 400);
    for (uint64_t seed = test_first_seed(); seed < test_first_seed() + seeds; seed++) {
        test_context("seed %llu on %s", (unsigned long long)seed, backend);
        test_random shared = {seed + 1000 * (uint64_t)*backend};
        test_random own = {random_next(&shared) + (uint64_t)test_rank()};
        uint64_t axis_count = random_between(&shared, 1, MOST_AXES);
        uint64_t layout = random_below(&shared, LAYOUT_COUNT);
        hid_t dataset = H5Dopen2(
            file, name_of(axis_count, layout, random_below(&shared, TYPE_COUNT)), H5P_DEFAULT);
        /* H5Dread itself mishandles an offset on chunks. */
        hid_t space = random_file_space(&own, dataset, layout == 0);
        hid_t whole = H5Dget_space(dataset);
        hid_t memory =
            random_memory_space(&own, (int)axis_count,
                                (hsize_t)H5Sget_select_npoints(space == H5S_ALL ? whole : space));
        hid_t stored = H5Dget_type(dataset);
        bool converts = random_one_in(&shared, 3);
        compare_reads(reader, dataset, converts ? RANDOM_ITEM(&own, wanted) : stored, memory,
                      space);
        bool may_repeat = test_max(memory == H5S_ALL && space != H5S_ALL &&
                                   H5Sget_select_type(space) == H5S_SEL_POINTS);
        const char *reason = h5reader_hdf5_reason(reader);
        bool is_few_elements = reason != NULL && strstr(reason, "selection is small") &&
                               space != H5S_ALL && H5Sget_select_npoints(space) <= 16;
        assert_that(reason == NULL || converts || may_repeat || strstr(reason, "one box") ||
                        is_few_elements || strcmp(backend, "phdf5") == 0,
                    "it went to H5Dread: %s", reason);
        const hid_t opened[] = {space, memory, whole, stored, dataset};
        for (size_t i = 0; i < COUNT_OF(opened); i++) {
            assert_true(opened[i] == H5S_ALL || H5Idec_ref(opened[i]) == 0);
        }
    }
    h5reader_statistics statistics;
    assert_ok(h5reader_hdf5_statistics(reader, &statistics, sizeof statistics));
    if (strcmp(backend, "phdf5") != 0) {
        assert_between(statistics.collective_reads + statistics.independent_reads, seeds / 3,
                       seeds);
    }
    H5Fclose(file);
    h5reader_destroy(reader);
}

static void one_ranks_bad_argument_fails_on_all(const char *backend) {
    h5reader *reader = test_reader("backend=%s", backend);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(file, name_of(1, 2, 0), H5P_DEFAULT);
    hid_t other = H5Dopen2(file, name_of(1, 1, 0), H5P_DEFAULT);
    hid_t outside = H5Dget_space(dataset);
    H5Sselect_hyperslab(outside, H5S_SELECT_SET, (hsize_t[]){499}, NULL, (hsize_t[]){2}, NULL);
    hid_t small = H5Screate_simple(1, (hsize_t[]){3}, NULL);
    int out[MOST_ELEMENTS];
    const hid_t good[] = {dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL};
    const struct {
        size_t place;
        hid_t value;
    } bad[] = {{0, file},  {0, -1}, {1, -1},      {1, file},
               {2, small}, {2, -1}, {3, outside}, {3, file}};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        test_context("case %zu on %s", i, backend);
        hid_t given[COUNT_OF(good)];
        memcpy(given, good, sizeof good);
        given[bad[i].place] = is_last_rank() ? bad[i].value : good[bad[i].place];
        assert_fails(h5reader_read_hdf5(reader, given[0], given[1], given[2], given[3], out),
                     H5READER_ERROR_ARGUMENT, "");
    }
    assert_fails(h5reader_read_hdf5(reader, dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL,
                                    is_last_rank() ? NULL : out),
                 H5READER_ERROR_ARGUMENT, "H5Dread");
    assert_refused(h5reader_open_hdf5_dataset(reader, is_last_rank() ? file : dataset),
                   H5READER_ERROR_ARGUMENT, "handle");
    if (test_rank_count() > 1) {
        hid_t mine = is_last_rank() ? other : dataset;
        assert_fails(h5reader_read_hdf5(reader, mine, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, out),
                     H5READER_ERROR_MISMATCH, "");
        assert_refused(h5reader_open_hdf5_dataset(reader, mine), H5READER_ERROR_MISMATCH, "");
    }
    compare_reads(reader, dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL);
    const hid_t opened[] = {small, outside, other, dataset, file};
    for (size_t i = 0; i < COUNT_OF(opened); i++) {
        H5Idec_ref(opened[i]);
    }
    h5reader_destroy(reader);
}

static int set_up(void **state) {
    (void)state;
    path = scratch_file("datasets.h5", write_datasets);
    return 0;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(generated_reads_give_what_h5dread_gives),
        quietly_on_every_backend(one_ranks_bad_argument_fails_on_all),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, set_up);
}
