/* Lists of points and unions of boxes, on every layout and backend, with other ones on each rank.
 */
#include "sample.h"

#include <h5reader/backend.h>
#include <h5reader/plan.h>
#include <inttypes.h>
#include <stdlib.h>

enum { AXES = 3, MOST_PARTS = 6, MOST_POINTS = 40, SIZE = 13 * 9 * 10, ROOM = MOST_PARTS * SIZE };
static const hsize_t shape[AXES] = {13, 9, 10};
static const hsize_t chunk_shape[AXES] = {4, 3, 4};
static const char *const layouts[] = {"contiguous", "chunked", "gzip", "scale_offset"};

static const char *path;

static void write_cubes(const char *name) {
    int32_t *values = sample_values(SIZE);
    hid_t file = create_file(name);
    hid_t creations[] = {H5Pcreate(H5P_DATASET_CREATE), chunked_layout(AXES, chunk_shape, 0),
                         chunked_layout(AXES, chunk_shape, WITH_SHUFFLE | WITH_GZIP),
                         chunked_layout(AXES, chunk_shape, 0)};
    H5Pset_scaleoffset(creations[3], H5Z_SO_INT, H5Z_SO_INT_MINBITS_DEFAULT);
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        write_dataset(file, layouts[i], H5T_NATIVE_INT32, AXES, shape, creations[i], values);
        H5Pclose(creations[i]);
    }
    close_file(file);
    free(values);
}

static h5reader_status open_relay(void *context, h5reader_file *file, void **state) {
    (void)context;
    *state = h5reader_open_delegate(file, "collective");
    return *state != NULL ? H5READER_OK : h5reader_last_status();
}

/* A backend of the first release: it must see a product of ranges, and as many calls on each rank.
 */
static h5reader_status relay_product(void *state, h5reader_request *request) {
    uint64_t size = 1;
    for (size_t k = 0; k < request->axis_count; k++) {
        uint64_t length = 0;
        for (uint64_t i = 0; i < h5reader_request_range_count(request, k); i++) {
            h5reader_range range = h5reader_request_range(request, k, i);
            length += range.end - range.begin;
        }
        size *= length;
    }
    assert_int_equal(size, request->size);
    return h5reader_delegate_read(state, &request, 1);
}

static int set_up(void **state) {
    const h5reader_backend relay = {
        .struct_size = sizeof relay, .open_file = open_relay, .read_selection = relay_product};
    assert_ok(h5reader_register_backend("relay", &relay, NULL));
    path = scratch_file("cubes.h5", write_cubes);
    return sample_setup(state);
}

/* The row-major indices that a selection should give, in order. */
typedef struct {
    uint64_t indices[ROOM];
    size_t count;
} expectation;

static h5reader_selection *random_points(test_random *random, expectation *expected) {
    uint64_t coordinates[MOST_POINTS * AXES];
    size_t axes = random_one_in(random, 5) ? 2 : AXES; /* two leave the last axis whole */
    size_t count = random_below(random, MOST_POINTS);
    for (size_t i = 0; i < count; i++) {
        bool repeats = i > 0 && random_one_in(random, 6);
        uint64_t index = 0;
        for (size_t k = 0; k < axes; k++) {
            coordinates[i * axes + k] = repeats ? coordinates[k] : random_below(random, shape[k]);
            index = index * shape[k] + coordinates[i * axes + k];
        }
        for (uint64_t rest = axes < AXES ? shape[2] : 1, j = 0; j < rest; j++) {
            expected->indices[expected->count++] = index * rest + j;
        }
    }
    return h5reader_select_points(coordinates, count, axes);
}

static h5reader_selection *random_box(test_random *random, expectation *expected) {
    h5reader_selection *axes[AXES];
    h5reader_range sides[AXES];
    uint64_t step = random_between(random, 1, 2);
    for (size_t k = 0; k < AXES; k++) {
        sides[k].begin = random_one_in(random, 3) ? 0 : random_below(random, shape[k]);
        sides[k].end =
            random_one_in(random, 3) ? shape[k] : random_between(random, sides[k].begin, shape[k]);
        axes[k] = h5reader_select_strided(sides[k].begin, sides[k].end, k == 1 ? step : 1);
    }
    for (uint64_t x = sides[0].begin; x < sides[0].end; x++) {
        for (uint64_t y = sides[1].begin; y < sides[1].end; y += step) {
            for (uint64_t z = sides[2].begin; z < sides[2].end; z++) {
                expected->indices[expected->count++] = (x * shape[1] + y) * shape[2] + z;
            }
        }
    }
    h5reader_selection *box = h5reader_select_product(axes, AXES);
    for (size_t k = 0; k < AXES; k++) {
        h5reader_selection_free(axes[k]);
    }
    return box;
}

/* Points, a box, or a union of such; `budget` bounds how many there are in all. */
static h5reader_selection *random_selection(test_random *random, size_t budget,
                                            expectation *expected) {
    if (budget == 1 || random_one_in(random, 3)) {
        return random_one_in(random, 2) ? random_points(random, expected)
                                        : random_box(random, expected);
    }
    h5reader_selection *parts[MOST_PARTS];
    size_t count = random_between(random, 0, budget);
    for (size_t i = 0; i < count; i++) {
        parts[i] = random_selection(random, budget / count, expected);
    }
    h5reader_selection *all = h5reader_select_union(parts, count);
    for (size_t i = 0; i < count; i++) {
        h5reader_selection_free(parts[i]);
    }
    return all;
}

/* One batch reads each layout: alternately as stored, and converted into every other int64. */
static void check_batch(h5reader_file *file, h5reader_dataset **cubes, test_random *random) {
    static expectation expected;
    static int64_t out[COUNT_OF(layouts)][2 * ROOM];
    expected.count = 0;
    h5reader_selection *selection = random_selection(random, MOST_PARTS, &expected);
    uint64_t size = 0;
    assert_ok(h5reader_read_size(cubes[0], selection, &size));
    assert_int_equal(size, expected.count);
    bool as_stored = random_one_in(random, 2);
    h5reader_read reads[COUNT_OF(layouts)];
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        reads[i] =
            (h5reader_read){cubes[i], selection,   as_stored ? H5READER_INT32 : H5READER_INT64,
                            out[i],   sizeof *out, as_stored ? 0 : 2 * sizeof(int64_t)};
    }
    assert_ok(h5reader_read_many(file, reads, COUNT_OF(reads)));
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        for (size_t j = 0; j < expected.count; j++) {
            int64_t value = as_stored ? ((int32_t *)out[i])[j] : out[i][2 * j];
            assert_that(value == sample_value(expected.indices[j]), "%s: value %zu", layouts[i], j);
        }
    }
    h5reader_selection_free(selection);
}

static void values_come_part_by_part_in_the_callers_order(void **state) {
    (void)state;
    static const char *const options[] = {
        "backend=serial,threads=3",
        "backend=aggregating,cache_size=0",
        "backend=collective",
        "backend=collective,aggregators=3,buffer_size=2KiB,owner_read_size=400,block_size=64",
        "backend=phdf5",
        "backend=relay"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        h5reader_file *file = test_open(path, "%s", options[i]);
        h5reader_dataset *cubes[COUNT_OF(layouts)];
        assert_ok(h5reader_open_datasets(file, layouts, COUNT_OF(layouts), cubes));
        for (uint64_t n = 0; n < test_seed_count(test_mpi_running() && i >= 4 ? 3 : 25); n++) {
            test_random random = {(test_first_seed() + n) * 8 + (uint64_t)test_rank()};
            test_context("%s, seed %" PRIu64, options[i], test_first_seed() + n);
            check_batch(file, cubes, &random);
        }
        for (size_t k = 0; k < COUNT_OF(layouts); k++) {
            h5reader_close_dataset(cubes[k]);
        }
        h5reader_close_file(file);
    }
}

static void a_chunk_that_parts_share_is_decoded_once(void **state) {
    (void)state;
    h5reader_selection *parts[] = {
        h5reader_select_points((uint64_t[]){0, 0, 0, 12, 8, 9}, 2, AXES),
        h5reader_select_points((uint64_t[]){3, 2, 3, 12, 6, 8}, 2, AXES)};
    h5reader_selection *both = h5reader_select_union(parts, 2);
    h5reader_file *file = test_open(path, "backend=collective,cache_size=0");
    h5reader_dataset *cube = test_dataset(file, "gzip");
    int32_t out[4];
    assert_ok(h5reader_read_selection(cube, both, H5READER_INT32, out, sizeof out));
    assert_int_equal(test_total_statistics(file).chunks_decoded, 2);

    const h5reader_selection *selections[] = {both, parts[0]};
    h5reader_plan *plan = h5reader_plan_job(&(h5reader_job){.struct_size = sizeof(h5reader_job),
                                                            .options = "backend=collective",
                                                            .rank_count = 2,
                                                            .datasets = &cube,
                                                            .dataset_count = 1,
                                                            .selections = selections});
    assert_made(plan);
    assert_int_equal(plan->total->chunks_decoded, 2);
    assert_int_equal(plan->total->bytes_wanted, 6 * sizeof(int32_t));
    h5reader_plan_free(plan);
    h5reader_close_dataset(cube);
    h5reader_close_file(file);
    h5reader_selection_free(both);
    h5reader_selection_free(parts[0]);
    h5reader_selection_free(parts[1]);
}

static void strings_of_a_union_are_each_the_callers_own(const char *backend) {
    h5reader_selection *part = h5reader_select_indices((uint64_t[]){7, 7, 3}, 3);
    h5reader_selection *twice = h5reader_select_union((h5reader_selection *[]){part, part}, 2);
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    struct {
        char *text;
        int other;
    } out[6];
    h5reader_read read = {
        test_dataset(file, "strings"), twice, H5READER_STRING, out, sizeof out, sizeof *out};
    assert_ok(h5reader_read_many(h5reader_dataset_file(read.dataset), &read, 1));
    for (size_t i = 0; i < COUNT_OF(out); i++) {
        assert_int_equal(strtol(out[i].text, NULL, 10), sample_value(i % 3 == 2 ? 3 : 7));
    }
    h5reader_free_read(&read);
    assert_true(out[0].text == NULL && out[5].text == NULL);
    h5reader_close_dataset(read.dataset);
    h5reader_close_file(file);
    h5reader_selection_free(twice);
    h5reader_selection_free(part);
}

static h5reader_status read_point(h5reader_dataset *cube, const uint64_t *point, size_t axes,
                                  h5reader_type type) {
    int32_t out = 0;
    h5reader_selection *one = h5reader_select_points(point, is_last_rank(), axes);
    h5reader_status status = h5reader_read_selection(cube, one, type, &out, sizeof out);
    h5reader_selection_free(one);
    return status;
}

static void a_bad_point_on_one_rank_is_an_error_on_all(const char *backend) {
    h5reader_file *file = test_open(path, "backend=%s", backend);
    h5reader_dataset *cube = test_dataset(file, "gzip");
    assert_fails(read_point(cube, (uint64_t[]){1, 9, 1}, AXES, H5READER_INT32),
                 H5READER_ERROR_BOUNDS, "axis 1 has 9");
    assert_fails(read_point(cube, (uint64_t[]){1, UINT64_MAX, 1}, AXES, H5READER_INT32),
                 H5READER_ERROR_BOUNDS, "negative");
    assert_fails(read_point(cube, (uint64_t[]){1, 1, 1, 1}, 4, H5READER_INT32),
                 H5READER_ERROR_BOUNDS, "4 axes");
    assert_fails(read_point(cube, (uint64_t[]){12, 7, 5}, AXES, H5READER_INT8),
                 H5READER_ERROR_CONVERSION, "[12, 7, 5]");
    h5reader_close_dataset(cube);
    h5reader_close_file(file);
}

static void senseless_points_and_unions_are_refused(void **state) {
    (void)state;
    assert_refused(h5reader_select_points(NULL, 1, 2), H5READER_ERROR_ARGUMENT, "NULL");
    assert_refused(h5reader_select_points((uint64_t[]){0}, 1, 0), H5READER_ERROR_ARGUMENT, "not 0");
    assert_refused(h5reader_select_union(NULL, 1), H5READER_ERROR_ARGUMENT, "NULL");
    h5reader_selection *none = h5reader_select_union(NULL, 0);
    assert_int_equal(h5reader_selection_size(none), 0);
    assert_refused(h5reader_select_product(&none, 1), H5READER_ERROR_ARGUMENT, "unions");
    assert_fails(h5reader_selection_indices(none, 1, NULL, 0), H5READER_ERROR_ARGUMENT, "unions");
    h5reader_selection_free(none);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_come_part_by_part_in_the_callers_order),
        cmocka_unit_test(a_chunk_that_parts_share_is_decoded_once),
        on_every_backend(strings_of_a_union_are_each_the_callers_own),
        on_every_backend(a_bad_point_on_one_rank_is_an_error_on_all),
        cmocka_unit_test(senseless_points_and_unions_are_refused),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, set_up);
}
