/* Any selection is either refused for the right reason, or reads what a plain loop gives, from a
 * contiguous dataset and from a chunked one. */
#include "input.h"
#include "sample.h"

#include <string.h>

enum { AXES = 3, MOST_ITEMS = 8, MOST_INDICES = MOST_ITEMS * 40, MOST_ELEMENTS = 1 << 14 };

static const hsize_t shape[AXES] = {40, 5, 12};
static h5reader_dataset *datasets[4];

typedef struct {
    uint64_t indices[MOST_INDICES];
    size_t count;
    bool senseless, out_of_bounds;
    bool undecided; /* an empty range past the end: either outcome is right */
} model;

static void write_cubes(const char *path) {
    int32_t *values = sample_values(shape[0] * shape[1] * shape[2]);
    hid_t creation = chunked_layout(AXES, (hsize_t[]){7, 2, 12}, WITH_SHUFFLE);
    hid_t file = create_file(path);
    write_dataset(file, "contiguous", H5T_NATIVE_INT32, AXES, shape, H5P_DEFAULT, values);
    write_dataset(file, "chunked", H5T_NATIVE_INT32, AXES, shape, creation, values);
    H5Pclose(creation);
    close_file(file);
    free(values);
}

static void open_cubes(void) {
    static const char *const options[] = {"backend=serial,max_gap=8",
                                          "backend=aggregating,max_request=1000"};
    scratch_create();
    const char *path = scratch_file("cubes.h5", write_cubes);
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        h5reader_file *file = test_open(path, "%s", options[i]);
        assert_ok(h5reader_open_datasets(file, (const char *[]){"contiguous", "chunked"}, 2,
                                         datasets + 2 * i));
        h5reader_close_file(file);
    }
    scratch_remove();
}

/* Mostly near the extent, and at times near a power of two. */
static uint64_t take_number(input *in, uint64_t extent) {
    uint8_t byte = take_byte(in);
    return byte < 250 ? byte % (extent + 2) : (UINT64_C(2) << take_byte(in) % 64U) - byte % 3;
}

static void model_range(model *m, uint64_t begin, uint64_t end, uint64_t step, uint64_t extent) {
    m->senseless |= begin > end || step == 0;
    m->undecided |= end > extent;
    for (uint64_t index = begin; !m->senseless && index < end; index += step) {
        if (index >= extent) {
            m->out_of_bounds = true;
            return;
        }
        m->indices[m->count++] = index;
        if (end - index <= step) {
            return;
        }
    }
}

static h5reader_selection *take_axis(input *in, uint64_t extent, model *m) {
    uint8_t kind = take_byte(in);
    size_t count = kind / 4 % (MOST_ITEMS + 1);
    uint64_t numbers[MOST_ITEMS];
    h5reader_range ranges[MOST_ITEMS];
    switch (kind % 4) {
    case 0:
        model_range(m, 0, extent, 1, extent);
        return h5reader_select_all();
    case 1:
        for (size_t i = 0; i < 3; i++) {
            numbers[i] = take_number(in, extent);
        }
        /* An end before the begin makes it empty. */
        model_range(m, numbers[0], numbers[0] < numbers[1] ? numbers[1] : numbers[0], numbers[2],
                    extent);
        return h5reader_select_strided(numbers[0], numbers[1], numbers[2]);
    case 2:
        for (size_t i = 0; i < count; i++) {
            m->indices[m->count++] = numbers[i] = take_number(in, extent);
            m->out_of_bounds |= numbers[i] >= extent;
        }
        return h5reader_select_indices(numbers, count);
    default:
        for (size_t i = 0; i < count; i++) {
            ranges[i].begin = take_number(in, extent);
            ranges[i].end = take_number(in, extent);
            model_range(m, ranges[i].begin, ranges[i].end, 1, extent);
        }
        return h5reader_select_ranges(ranges, count);
    }
}

static void check_read(h5reader_dataset *dataset, const h5reader_selection *selection,
                       const model axes[AXES]) {
    static int32_t out[MOST_ELEMENTS];
    size_t size = axes[0].count * axes[1].count * axes[2].count;
    h5reader_status status =
        h5reader_read_selection(dataset, selection, H5READER_INT32, out, sizeof out);
    bool undecided = axes[0].undecided || axes[1].undecided || axes[2].undecided;
    if (axes[0].out_of_bounds || axes[1].out_of_bounds || axes[2].out_of_bounds) {
        REQUIRE(status == H5READER_ERROR_BOUNDS || status == H5READER_ERROR_LIMIT);
        return;
    }
    if (undecided && status == H5READER_ERROR_BOUNDS) {
        return;
    }
    REQUIRE(status == (size > MOST_ELEMENTS ? H5READER_ERROR_BUFFER : H5READER_OK));
    for (size_t i = 0; status == H5READER_OK && i < size; i++) {
        uint64_t x = axes[0].indices[i / axes[2].count / axes[1].count];
        uint64_t y = axes[1].indices[i / axes[2].count % axes[1].count];
        uint64_t z = axes[2].indices[i % axes[2].count];
        REQUIRE(out[i] == sample_value((x * shape[1] + y) * shape[2] + z));
        out[i] = 0;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!datasets[0]) {
        open_cubes();
    }
    input in = {data, size};
    h5reader_dataset *dataset = datasets[take_byte(&in) % COUNT_OF(datasets)];
    size_t given = 1 + take_byte(&in) % AXES;
    model axes[AXES] = {0};
    h5reader_selection *parts[AXES] = {0};
    for (size_t axis = 0; axis < AXES; axis++) {
        parts[axis] = take_axis(axis < given ? &in : &(input){0}, shape[axis], &axes[axis]);
        bool refusable = axes[axis].senseless || axes[axis].out_of_bounds;
        REQUIRE(parts[axis] ? !axes[axis].senseless : refusable);
    }
    h5reader_selection *product = h5reader_select_product(parts, given);
    if (product) {
        check_read(dataset, product, axes);
    }
    h5reader_selection_free(product);
    for (size_t axis = 0; axis < AXES; axis++) {
        h5reader_selection_free(parts[axis]);
    }
    return 0;
}
