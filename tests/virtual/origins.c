/* Joined datasets whose parts lie at given origins, against a plain loop that paints them. */
#include "sample.h"

#include <h5reader/joined.h>
#include <string.h>

enum { AXES = 2, PARTS = 7, ABSENT_PART = 3, SIDE = 16, FILL = -7 };

typedef struct {
    uint64_t origins[PARTS][AXES];
    uint64_t reach[AXES];
    int32_t values[SIDE][SIDE];
} picture;

static void write_part(size_t part, const hsize_t *shape, const int32_t *values) {
    hid_t file = create_file(scratch_path("rank.%zu.h5", part));
    hid_t creation = part % 2 == 1 && shape[0] * shape[1] > 0
                         ? chunked_layout(AXES, (hsize_t[]){1, shape[1]}, WITH_GZIP)
                         : H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_fill_value(creation, H5T_NATIVE_INT32, &(int32_t){part == 0 ? FILL : 0});
    write_dataset(file, part == ABSENT_PART ? "other" : "u", H5T_NATIVE_INT32, AXES, shape,
                  creation, part == ABSENT_PART ? NULL : values);
    H5Pclose(creation);
    close_file(file);
}

/* Parts may overlap, leave holes, or be empty. */
static void write_parts(test_random *random, picture *p) {
    *p = (picture){0};
    for (size_t i = 0; i < SIDE * SIDE; i++) {
        p->values[i / SIDE][i % SIDE] = FILL;
    }
    test_barrier();
    for (size_t part = 0; part < PARTS; part++) {
        hsize_t shape[AXES];
        int32_t values[SIDE * SIDE];
        const uint64_t *origin = p->origins[part];
        for (size_t k = 0; k < AXES; k++) {
            p->origins[part][k] = random_below(random, SIDE / 2);
            shape[k] = random_below(random, SIDE / 2);
            if (part != ABSENT_PART && origin[k] + shape[k] > p->reach[k]) {
                p->reach[k] = origin[k] + shape[k];
            }
        }
        for (size_t i = 0; part != ABSENT_PART && i < shape[0] * shape[1]; i++) {
            values[i] = (int32_t)(1000 * part + i);
            p->values[origin[0] + i / shape[1]][origin[1] + i % shape[1]] = values[i];
        }
        if (test_rank() == 0) {
            write_part(part, shape, values);
        }
    }
    test_barrier();
}

static h5reader_join_options placing(const picture *p) {
    return (h5reader_join_options){.struct_size = sizeof(h5reader_join_options),
                                   .skip_absent = true,
                                   .origins = p->origins[0],
                                   .origin_count = PARTS,
                                   .origin_axes = AXES};
}

static h5reader_dataset *join(const char *backend, h5reader_join_options options) {
    h5reader *reader = test_reader("backend=%s", backend);
    h5reader_dataset *joined =
        h5reader_open_joined(reader, (const char *[]){scratch_path("rank.*.h5")}, 1, "u", &options);
    h5reader_destroy(reader);
    return joined;
}

static void check_picture(const char *backend, const picture *p, const uint64_t *given_shape) {
    h5reader_join_options options = placing(p);
    options.shape = given_shape;
    h5reader_dataset *joined = join(backend, options);
    assert_made(joined);
    const uint64_t *shape = h5reader_describe(joined)->shape;
    assert_memory_equal(shape, given_shape != NULL ? given_shape : p->reach, sizeof p->reach);
    h5reader_range range;
    assert_contains(h5reader_joined_part(joined, ABSENT_PART, &range), "rank.4.h5");
    assert_int_equal(range.begin, p->origins[ABSENT_PART + 1][0]);

    int32_t out[SIDE * SIDE];
    uint64_t first = shape[0] * (uint64_t)test_rank() / (uint64_t)test_rank_count();
    assert_ok(read_range(joined, first, shape[0], H5READER_INT32, out, sizeof out));
    for (uint64_t row = first; row < shape[0]; row++) {
        assert_memory_equal(out + (row - first) * shape[1], p->values[row], shape[1] * sizeof *out);
    }
    h5reader_close_dataset(joined);
}

static void later_parts_hold_and_holes_have_the_first_fill_value(void **state) {
    (void)state;
    for (uint64_t seed = test_first_seed(); seed < test_first_seed() + test_seed_count(10);
         seed++) {
        picture p;
        const char *backend = test_backends[seed % TEST_BACKEND_COUNT];
        test_context("seed %llu, backend %s", (unsigned long long)seed, backend);
        write_parts(&(test_random){seed}, &p);
        check_picture(backend, &p, NULL);
        check_picture(backend, &p, (uint64_t[]){SIDE, SIDE});
    }
}

static void origins_that_do_not_fit_are_refused_on_all_ranks(void **state) {
    (void)state;
    picture p;
    write_parts(&(test_random){1}, &p);
    h5reader_join_options o = placing(&p);
    o.origin_count--;
    assert_refused(join("auto", o), H5READER_ERROR_ARGUMENT, "6 origins for 7 files");
    o = placing(&p);
    o.origin_axes = 1;
    assert_refused(join("auto", o), H5READER_ERROR_ARGUMENT, "2 axes, but the origins have 1");
    o = placing(&p);
    o.new_axis = is_last_rank();
    assert_refused(join("auto", o), H5READER_ERROR_ARGUMENT, "along an axis");
    o = placing(&p);
    o.shape = (uint64_t[]){SIDE, p.reach[1] - 1};
    assert_refused(join("auto", o), H5READER_ERROR_ARGUMENT, "on axis 1");
    o.origins = NULL;
    assert_refused(join("auto", o), H5READER_ERROR_ARGUMENT, "origins are NULL");
    p.origins[1][0] = UINT64_MAX;
    assert_refused(join("auto", placing(&p)), H5READER_ERROR_LIMIT, "2^63");
    p.origins[1][0] = is_last_rank();
    if (test_rank_count() > 1) {
        assert_refused(join("auto", placing(&p)), H5READER_ERROR_MISMATCH, "");
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_parts_hold_and_holes_have_the_first_fill_value),
        cmocka_unit_test(origins_that_do_not_fit_are_refused_on_all_ranks),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
