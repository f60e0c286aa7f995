/* The model: read the same selection packed, and move each value to its place by a plain loop. */
#include "selection/placement.h"
#include "decode/numbers.h"
#include "sample.h"

#include <stdlib.h>
#include <string.h>

enum { GUARD = 64, UNTOUCHED = 0xa5, MOST_AXES = 4 };

typedef struct {
    size_t axis_count;
    uint64_t shape[MOST_AXES];
    int64_t strides[MOST_AXES];
    size_t origin, bytes; /* of the first value in the array, and of the array */
} layout;

/* Sorted or not, with repeats, or strided. */
static h5reader_selection *random_axis(test_random *random, uint64_t extent, uint64_t most) {
    uint64_t indices[40];
    h5reader_range ranges[3];
    uint64_t begin = random_below(random, extent - most);
    switch (random_below(random, 4)) {
    case 0:
        for (size_t i = 0; i < COUNT_OF(indices); i++) {
            indices[i] = begin + random_below(random, most);
        }
        return h5reader_select_indices(indices, random_below(random, COUNT_OF(indices)));
    case 1:
        for (size_t i = 0; i < COUNT_OF(ranges); i++) {
            ranges[i].begin = begin + random_below(random, most / 2);
            ranges[i].end = ranges[i].begin + random_below(random, most / 2);
        }
        return h5reader_select_ranges(ranges, COUNT_OF(ranges));
    default:
        return h5reader_select_strided(begin, begin + random_below(random, most / 12) * 12,
                                       random_between(random, 1, 2));
    }
}

static h5reader_selection *random_selection(test_random *random, bool is_matrix, bool may_unite) {
    if (may_unite && random_one_in(random, 4)) {
        h5reader_selection *parts[3];
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            parts[i] = random_selection(random, is_matrix, false);
        }
        h5reader_selection *all = h5reader_select_union(parts, COUNT_OF(parts));
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            h5reader_selection_free(parts[i]);
        }
        return all;
    }
    if (!is_matrix) {
        return random_axis(random, SAMPLE_SIZE, 1500);
    }
    if (random_one_in(random, 4)) {
        uint64_t points[2 * 36];
        for (size_t i = 0; i < COUNT_OF(points); i++) {
            points[i] = random_below(random, 12);
        }
        return h5reader_select_points(points, COUNT_OF(points) / 2, 2);
    }
    h5reader_selection *axes[] = {random_axis(random, SAMPLE_ROWS, 40),
                                  random_axis(random, SAMPLE_WIDTH, 60)};
    h5reader_selection *product = h5reader_select_product(axes, random_between(random, 1, 2));
    h5reader_selection_free(axes[0]);
    h5reader_selection_free(axes[1]);
    return product;
}

/* Any factors of `size`, in any order in memory, padded, stepped over or reversed. */
static layout random_layout(test_random *random, uint64_t size, size_t element_bytes) {
    layout l = {.axis_count = random_between(random, 1, MOST_AXES), .bytes = element_bytes};
    size_t order[MOST_AXES] = {0};
    for (size_t k = 0; k < l.axis_count; k++) {
        uint64_t factor = k + 1 < l.axis_count ? random_between(random, 1, 40) : size;
        while (size > 0 && size % factor != 0) {
            factor--;
        }
        l.shape[l.axis_count - 1 - k] = factor;
        size /= factor > 0 ? factor : 1;
        size_t other = random_one_in(random, 2) ? k : random_below(random, k + 1);
        order[k] = order[other];
        order[other] = l.axis_count - 1 - k;
    }
    for (size_t i = 0; i < l.axis_count; i++) {
        size_t k = order[i];
        size_t stride = l.bytes + (random_one_in(random, 2) ? random_below(random, 20) : 0);
        bool reversed = l.shape[k] > 0 && random_one_in(random, 5);
        l.strides[k] = reversed ? -(int64_t)stride : (int64_t)stride;
        l.origin += reversed ? (l.shape[k] - 1) * stride : 0;
        l.bytes = l.shape[k] > 0 ? (l.shape[k] - 1) * stride + l.bytes : l.bytes;
    }
    return l;
}

static size_t offset_of(const layout *l, uint64_t place) {
    int64_t offset = (int64_t)(GUARD + l->origin);
    for (size_t k = l->axis_count; k-- > 0; place /= l->shape[k]) {
        offset += (int64_t)(place % l->shape[k]) * l->strides[k];
    }
    return (size_t)offset;
}

static unsigned char *guarded(size_t bytes) {
    return memset(test_allocate(GUARD + bytes + GUARD, 1), UNTOUCHED, GUARD + bytes + GUARD);
}

/* `read` has all but its buffer. Its `out` is `start` bytes into the array. */
static void check_read(h5reader_read read, const h5reader_selection *plain, const layout *l,
                       size_t start, size_t bytes) {
    uint64_t size = 0;
    assert_ok(h5reader_read_size(read.dataset, read.selection, &size));
    unsigned char *packed = test_allocate(size, bytes);
    unsigned char *got = guarded(l->bytes);
    unsigned char *expected = guarded(l->bytes);
    read.out = got + GUARD + start;
    read.out_bytes = l->bytes - start;
    h5reader_read both[] = {read, {read.dataset, plain, read.type, packed, size * bytes, 0}};
    assert_ok(h5reader_read_many(h5reader_dataset_file(read.dataset), both, 2));
    for (uint64_t i = 0; i < size; i++) {
        if (read.type == H5READER_STRING) {
            const char *text = NULL;
            memcpy((void *)&text, got + offset_of(l, i), sizeof text);
            assert_string_equal(text, ((char **)packed)[i]);
        }
    }
    h5reader_free_read(&both[0]);
    h5reader_free_read(&both[1]);
    for (uint64_t i = 0; i < size; i++) {
        memcpy(expected + offset_of(l, i), packed + i * bytes, bytes);
    }
    assert_that(memcmp(got, expected, GUARD + l->bytes + GUARD) == 0, "a byte is misplaced");
    free(expected);
    free(got);
    free(packed);
}

static void any_strides_place_any_selection(const char *backend) {
    static const h5reader_type numbers[] = {H5READER_INT32, H5READER_FLOAT64, H5READER_INT64};
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    for (uint64_t seed = test_first_seed(); seed < test_first_seed() + test_seed_count(150);
         seed++) {
        test_context("%s, seed %d", backend, (int)seed);
        test_random shared = {seed};
        test_random own = {seed * 64 + (uint64_t)test_rank()};
        bool is_matrix = random_one_in(&shared, 3);
        const char *name =
            random_one_in(&shared, 8) ? "records" : RANDOM_ITEM(&shared, sample_columns);
        h5reader_dataset *dataset = test_dataset(file, is_matrix ? "matrix" : name);
        const h5reader_type_info *element = h5reader_describe(dataset)->element;
        h5reader_type type =
            element->type == H5READER_INT32 ? RANDOM_ITEM(&shared, numbers) : element->type;
        size_t bytes = type == H5READER_NATIVE ? element->native_bytes : h5reader_type_size(type);

        h5reader_selection *plain = random_selection(&own, is_matrix, true);
        uint64_t size = 0;
        assert_ok(h5reader_read_size(dataset, plain, &size));
        layout l = random_layout(&own, size, bytes);
        h5reader_selection *placed =
            h5reader_select_placed(plain, l.shape, l.strides, l.axis_count);
        check_read((h5reader_read){dataset, placed, type, NULL, 0, 0}, plain, &l, l.origin, bytes);
        h5reader_selection_free(plain);
        h5reader_selection_free(placed);
        h5reader_close_dataset(dataset);
    }
    h5reader_close_file(file);
}

static void padding_counts_in_elements_of_any_type_and_stride(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    h5reader_dataset *matrix = test_dataset(file, "matrix");
    for (uint64_t seed = 0; seed < 40; seed++) {
        test_context("%s, seed %d", backend, (int)seed);
        test_random random = {seed};
        size_t padded_axes = random_between(&random, 1, 2);
        uint64_t sizes[] = {random_below(&random, 5), SAMPLE_WIDTH};
        uint64_t before[] = {random_below(&random, 3), 0};
        uint64_t padded[] = {before[0] + sizes[0] + random_below(&random, 2), SAMPLE_WIDTH};
        if (padded_axes == 2) {
            sizes[1] = random_between(&random, 1, 3);
            before[1] = random_below(&random, 2);
            padded[1] = before[1] + sizes[1] + random_below(&random, 2);
        }
        size_t step = random_one_in(&random, 2) ? 8 : 24;
        layout l = {2,
                    {sizes[0], sizes[1]},
                    {(int64_t)(padded[1] * step), (int64_t)step},
                    (before[0] * padded[1] + before[1]) * step,
                    padded[0] * padded[1] * step};
        h5reader_selection *axes[] = {h5reader_select_strided(7, 7 + sizes[0], 1),
                                      h5reader_select_strided(0, sizes[1], 1)};
        h5reader_selection *plain = h5reader_select_product(axes, padded_axes);
        h5reader_selection *placed = selection_padded(plain, sizes, before, padded, padded_axes);
        check_read((h5reader_read){matrix, placed, H5READER_FLOAT64, NULL, 0, step}, plain, &l, 0,
                   8);
        h5reader_selection_free(placed);
        h5reader_selection_free(plain);
        h5reader_selection_free(axes[0]);
        h5reader_selection_free(axes[1]);
    }
    h5reader_close_dataset(matrix);
    h5reader_close_file(file);
}

static h5reader_status negate(const void *context, value_run run) {
    (void)context;
    for (size_t i = 0; i < run.count; i++) {
        int32_t value = 0;
        memcpy(&value, run.from + i * run.from_stride, sizeof value);
        memcpy(run.to + i * run.to_stride, &(int64_t){-(int64_t)value}, sizeof(int64_t));
    }
    return H5READER_OK;
}

static void scattered_runs_fill_in_turn_through_a_converter(const char *backend) {
    static const uint64_t indices[] = {900, 3, 4, 5, 6, 3};
    static const size_t places[] = {7, 8, 1, 2, 3, 5};
    static const h5reader_range runs[] = {{7, 9}, {4, 4}, {1, 4}, {5, 6}};
    int64_t got[10] = {0};
    int64_t expected[10] = {0};
    for (size_t i = 0; i < COUNT_OF(indices); i++) {
        expected[places[i]] = -(int64_t)sample_value(indices[i]);
    }
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    h5reader_dataset *column = test_dataset(file, "contiguous");
    h5reader_selection *plain = h5reader_select_indices(indices, COUNT_OF(indices));
    h5reader_selection *scattered = selection_scattered(plain, runs, COUNT_OF(runs));
    h5reader_selection *negated = selection_converted(scattered, (converter){negate, NULL, 8});
    assert_fails(h5reader_read_selection(column, negated, H5READER_NATIVE, got, 71),
                 H5READER_ERROR_BUFFER, "need 72 bytes");
    assert_ok(h5reader_read_selection(column, negated, H5READER_NATIVE, got, 72));
    assert_memory_equal(got, expected, sizeof got);
    h5reader_selection_free(plain);
    h5reader_selection_free(scattered);
    h5reader_selection_free(negated);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

/* Six elements as 2 x 3. */
static h5reader_status read_six(h5reader_dataset *column, int64_t outer, int64_t inner,
                                size_t out_bytes, size_t out_stride) {
    int32_t out[64];
    h5reader_selection *six = h5reader_select_strided(0, 6, 1);
    h5reader_selection *placed =
        h5reader_select_placed(six, (uint64_t[]){2, 3}, (int64_t[]){outer, inner}, 2);
    h5reader_read read = {column, placed, H5READER_INT32, out + 32, out_bytes, out_stride};
    h5reader_status status = placed != NULL
                                 ? h5reader_read_many(h5reader_dataset_file(column), &read, 1)
                                 : h5reader_last_status();
    h5reader_selection_free(six);
    h5reader_selection_free(placed);
    return status;
}

static void a_placement_that_cannot_hold_the_values_is_refused(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=serial");
    h5reader_dataset *column = test_dataset(file, "gzip");
    assert_ok(read_six(column, 20, 4, 32, 0));
    assert_fails(read_six(column, 20, 4, 31, 0), H5READER_ERROR_BUFFER, "need 32 bytes");
    assert_ok(read_six(column, -20, 4, 12, 0));
    assert_fails(read_six(column, -20, 4, 11, 0), H5READER_ERROR_BUFFER, "need 12 bytes");
    assert_fails(read_six(column, 20, 4, 99, 4), H5READER_ERROR_ARGUMENT, "out_stride");
    assert_fails(read_six(column, 0, 4, 99, 0), H5READER_ERROR_ARGUMENT, "overlap");
    assert_fails(read_six(column, 8, 4, 99, 0), H5READER_ERROR_ARGUMENT, "overlap");
    assert_fails(read_six(column, 11, 4, 99, 0), H5READER_ERROR_ARGUMENT, "less than an element");
    assert_fails(read_six(column, INT64_MIN, 4, 99, 0), H5READER_ERROR_LIMIT, "overflows");

    int32_t out[8];
    h5reader_selection *all = h5reader_select_all();
    h5reader_selection *placed = h5reader_select_placed(all, (uint64_t[]){8}, (int64_t[]){4}, 1);
    assert_fails(h5reader_read_selection(column, placed, H5READER_INT32, out, SIZE_MAX),
                 H5READER_ERROR_ARGUMENT, "holds 8 elements, but 20000 are selected");
    assert_refused(h5reader_select_union(&placed, 1), H5READER_ERROR_ARGUMENT, "placed");
    assert_refused(h5reader_select_product(&placed, 1), H5READER_ERROR_ARGUMENT, "placed");
    assert_refused(h5reader_select_placed(all, NULL, NULL, 1), H5READER_ERROR_ARGUMENT, "NULL");
    h5reader_selection_free(placed);
    h5reader_selection_free(all);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

static void write_one_misfit(const char *path) {
    int32_t values[40][30] = {0};
    values[17][5] = 300;
    hid_t file = create_file(path);
    write_dataset(file, "x", H5T_NATIVE_INT32, 2, (hsize_t[]){40, 30}, H5P_DEFAULT, values);
    close_file(file);
}

static void a_value_that_does_not_fit_is_named_in_fortrans_order_too(void **state) {
    (void)state;
    int8_t out[30][40];
    h5reader_file *file = test_open(scratch_file("misfit.h5", write_one_misfit), "backend=serial");
    h5reader_dataset *x = test_dataset(file, "x");
    h5reader_selection *all = h5reader_select_all();
    h5reader_selection *placed =
        h5reader_select_placed(all, (uint64_t[]){40, 30}, (int64_t[]){1, 40}, 2);
    assert_fails(h5reader_read_selection(x, placed, H5READER_INT8, out, sizeof out),
                 H5READER_ERROR_CONVERSION, "17, 5");
    h5reader_selection_free(placed);
    h5reader_selection_free(all);
    h5reader_close_dataset(x);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(any_strides_place_any_selection),
        on_every_backend(padding_counts_in_elements_of_any_type_and_stride),
        on_every_backend(scattered_runs_fill_in_turn_through_a_converter),
        cmocka_unit_test(a_placement_that_cannot_hold_the_values_is_refused),
        cmocka_unit_test(a_value_that_does_not_fit_is_named_in_fortrans_order_too),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
