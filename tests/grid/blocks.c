/* Blocks with halos: their extents, and their values on every backend. */
#include "support.h"

#include <h5reader/grid.h>
#include <stdlib.h>

enum { AXES = 3, CELLS = 13 * 3 * 22 };

static const uint64_t shape[AXES] = {13, 3, 22};
static const char *const dataset_names[] = {"contiguous", "chunked", "compressed"};
static const char *mesh_path;

/* Each cell holds one more than its index, so that a zero is never right. */
static void write_mesh(const char *path) {
    int32_t values[CELLS];
    for (int i = 0; i < CELLS; i++) {
        values[i] = i + 1;
    }
    const hsize_t extents[AXES] = {shape[0], shape[1], shape[2]};
    const hsize_t chunk[AXES] = {4, 2, 5};
    hid_t file = create_file(path);
    for (size_t i = 0; i < COUNT_OF(dataset_names); i++) {
        hid_t layout = i == 0 ? H5Pcreate(H5P_DATASET_CREATE)
                              : chunked_layout(AXES, chunk, i == 2 ? WITH_SHUFFLE | WITH_GZIP : 0);
        write_dataset(file, dataset_names[i], H5T_NATIVE_INT32, AXES, extents, layout, values);
        H5Pclose(layout);
    }
    close_file(file);
}

static int set_up(void **state) {
    (void)state;
    mesh_path = scratch_file("mesh.h5", write_mesh);
    return 0;
}

typedef struct {
    uint64_t extent;
    int blocks, coord;
    uint64_t halo;
    int wraps;
    uint64_t chunk;
} line_block;

static h5reader_selection *select_line(line_block line, h5reader_block_axis *axis) {
    h5reader_block block = {sizeof block, 1,          &line.extent, &line.blocks,
                            &line.coord,  &line.halo, &line.wraps,  &line.chunk};
    return h5reader_select_block(&block, axis);
}

static void divides_wraps_clips_and_aligns(void **state) {
    (void)state;
    const uint64_t most = UINT64_MAX;
    const struct {
        line_block line;
        h5reader_block_axis expected;
    } cases[] = {{{10, 3, 0, 0, 0, 1}, {{0, 4}, 0, 0, 4}},
                 {{10, 3, 2, 0, 0, 1}, {{7, 10}, 0, 0, 3}},
                 {{10, 3, 1, 2, 0, 1}, {{4, 7}, 2, 2, 7}},
                 {{10, 3, 1, most, 0, 1}, {{4, 7}, 4, 3, 10}},
                 {{10, 3, 0, 2, 1, 1}, {{0, 4}, 2, 2, 8}},
                 {{1, 1, 0, 3, 1, 1}, {{0, 1}, 3, 3, 7}},
                 {{10, 2, 0, 0, 0, 4}, {{0, 8}, 0, 0, 8}},
                 {{10, 2, 1, 1, 0, 4}, {{8, 10}, 1, 0, 3}},
                 {{10, 4, 3, 1, 1, 4}, {{10, 10}, 0, 0, 0}},
                 {{2, 5, 2, 1, 1, 1}, {{2, 2}, 0, 0, 0}},
                 {{0, 1, 0, 1, 1, 1}, {{0, 0}, 0, 0, 0}},
                 {{most, 2, 1, 1, 1, most - 1}, {{most - 1, most}, 1, 1, 3}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        test_context("case %zu", i);
        h5reader_block_axis axis;
        h5reader_selection *selection = select_line(cases[i].line, &axis);
        assert_made(selection);
        assert_memory_equal(&axis, &cases[i].expected, sizeof axis);
        assert_int_equal(h5reader_selection_size(selection), axis.size);
        h5reader_selection_free(selection);
    }
}

static void refuses_bad_blocks(void **state) {
    (void)state;
    const h5reader_status bad = H5READER_ERROR_ARGUMENT;
    assert_refused(h5reader_select_block(NULL, NULL), bad, "NULL");
    h5reader_block block = {0};
    assert_refused(h5reader_select_block(&block, NULL), bad, "struct_size");
    block.struct_size = sizeof block;
    assert_refused(h5reader_select_block(&block, NULL), bad, "axes, not 0");
    block.axis_count = 1;
    assert_refused(h5reader_select_block(&block, NULL), bad, "shape");
    assert_refused(select_line((line_block){10, 0, 0, 0, 0, 1}, NULL), bad, "0 blocks");
    assert_refused(select_line((line_block){10, 3, 3, 0, 0, 1}, NULL), bad, "coords[0] is 3");
    assert_refused(select_line((line_block){10, 3, -1, 0, 0, 1}, NULL), bad, "coords[0] is -1");
    assert_refused(select_line((line_block){10, 3, 0, 0, 0, 0}, NULL), bad, "chunk_shape[0]");
    assert_refused(select_line((line_block){10, 3, 0, 10241, 1, 1}, NULL), H5READER_ERROR_LIMIT,
                   "1024 times");
    assert_refused(select_line((line_block){UINT64_MAX, 1, 0, 1, 1, 1}, NULL), H5READER_ERROR_LIMIT,
                   "overflows");
    assert_refused(h5reader_select_padded_block(NULL, NULL), bad, "NULL");
    block = (h5reader_block){
        sizeof block, 1, shape, (int[]){1}, (int[]){0}, &(uint64_t){UINT64_MAX}, NULL, NULL};
    assert_refused(h5reader_select_padded_block(&block, NULL), H5READER_ERROR_LIMIT, "");
}

/* Checks each value by where it should have come from, and gives the sum of the owned ones. */
static uint64_t check_values(const int32_t *values, const h5reader_block_axis *axes) {
    uint64_t owned_sum = 0;
    for (uint64_t at = 0; at < axes[0].size * axes[1].size * axes[2].size; at++) {
        uint64_t local[AXES] = {at / axes[2].size / axes[1].size, at / axes[2].size % axes[1].size,
                                at % axes[2].size};
        uint64_t cell = 0;
        bool owned = true;
        for (int i = 0; i < AXES; i++) {
            uint64_t index = axes[i].owned.begin + local[i] - axes[i].halo_before;
            owned = owned && index >= axes[i].owned.begin && index < axes[i].owned.end;
            cell = cell * shape[i] + (index + 8 * shape[i]) % shape[i];
        }
        assert_int_equal(values[at], cell + 1);
        owned_sum += owned ? cell + 1 : 0;
    }
    return owned_sum;
}

/* Collective. Gives the count of cells that this rank read. */
static size_t read_block(h5reader_dataset *dataset, const h5reader_block *block) {
    const uint64_t *chunk = block->chunk_shape;
    h5reader_block_axis axes[AXES];
    for (int i = 0; i < AXES; i++) {
        axes[i] = (h5reader_block_axis){.owned = {0, shape[i]}, .size = shape[i]};
    }
    h5reader_selection *selection = h5reader_select_block(block, axes);
    assert_made(selection);
    for (int i = 0; chunk && i < AXES; i++) {
        assert_true(axes[i].size == 0 || axes[i].owned.begin % chunk[i] == 0);
    }
    size_t size = axes[0].size * axes[1].size * axes[2].size;
    int32_t *values = test_allocate(size, sizeof *values);
    assert_ok(
        h5reader_read_selection(dataset, selection, H5READER_INT32, values, size * sizeof *values));
    assert_int_equal(test_sum(check_values(values, axes)), CELLS * (CELLS + 1) / 2);
    free(values);
    h5reader_selection_free(selection);
    return size;
}

/* What a padded array's cell must hold. A cell beyond a wall stays 0. */
static int32_t padded_value(const h5reader_block *block, const h5reader_block_axis *axes,
                            const uint64_t *local) {
    uint64_t cell = 0;
    for (size_t i = 0; i < AXES; i++) {
        bool is_split = i < block->axis_count;
        uint64_t index = axes[i].owned.begin + local[i] - (is_split ? block->halo[i] : 0);
        if (axes[i].owned.begin == axes[i].owned.end || (index >= shape[i] && !block->periods[i])) {
            return 0;
        }
        cell = cell * shape[i] + (index + 8 * shape[i]) % shape[i];
    }
    return (int32_t)cell + 1;
}

/* Collective. */
static void read_padded_block(h5reader_dataset *dataset, const h5reader_block *block) {
    h5reader_block_axis axes[AXES];
    for (int i = 0; i < AXES; i++) {
        axes[i] = (h5reader_block_axis){.owned = {0, shape[i]}, .size = shape[i]};
    }
    h5reader_selection *selection = h5reader_select_padded_block(block, axes);
    assert_made(selection);
    for (size_t i = 0; i < block->axis_count; i++) {
        assert_int_equal(axes[i].size,
                         axes[i].owned.end - axes[i].owned.begin + 2 * block->halo[i]);
    }
    size_t size = axes[0].size * axes[1].size * axes[2].size;
    int32_t *values = test_allocate(size, sizeof *values);
    assert_ok(
        h5reader_read_selection(dataset, selection, H5READER_INT32, values, size * sizeof *values));
    for (uint64_t at = 0; at < size; at++) {
        uint64_t local[AXES] = {at / axes[2].size / axes[1].size, at / axes[2].size % axes[1].size,
                                at % axes[2].size};
        assert_int_equal(values[at], padded_value(block, axes, local));
    }
    free(values);
    h5reader_selection_free(selection);
}

static void read_random_blocks(h5reader_dataset *dataset, test_random *random) {
    size_t axis_count = random_between(random, 1, AXES);
    double weights[AXES];
    uint64_t halo[AXES];
    int periods[AXES];
    for (int i = 0; i < AXES; i++) {
        weights[i] = (double)random_between(random, 1, 9);
        halo[i] = random_below(random, 5);
        periods[i] = random_one_in(random, 2);
    }
    int dims[AXES] = {0};
    int coords[AXES];
    assert_ok(h5reader_cart_create_weighted(MPI_COMM_WORLD, (int)axis_count, weights, periods, dims,
                                            coords, NULL));
    const uint64_t *chunk =
        random_one_in(random, 2) ? h5reader_describe(dataset)->chunk_shape : NULL;
    h5reader_block block = {sizeof block, axis_count, shape, dims, coords, halo, periods, chunk};
    read_block(dataset, &block);
    read_padded_block(dataset, &block);
}

/* OMPIO 4.1.4 gives zeros for some reads that overlap between ranks, as halos do. */
static void overlapping_halos_read_right_on_every_backend(void **state) {
    (void)state;
    for (int backend = 0; backend < TEST_BACKEND_COUNT; backend++) {
        h5reader_file *file = test_open(mesh_path, "backend=%s", test_backends[backend]);
        for (uint64_t i = 0; i < test_seed_count(18); i++) {
            test_random random = {test_first_seed() + i};
            const char *name = dataset_names[random.state % COUNT_OF(dataset_names)];
            test_context("%s, %s, seed %llu", test_backends[backend], name,
                         (unsigned long long)random.state);
            h5reader_dataset *dataset = h5reader_open_dataset(file, name);
            assert_made(dataset);
            read_random_blocks(dataset, &random);
            h5reader_close_dataset(dataset);
        }
        h5reader_close_file(file);
    }
}

/* On four ranks, the last gets none of the three cells of axis 1. */
static void a_rank_without_cells_takes_part(const char *backend) {
    h5reader_file *file = test_open(mesh_path, "backend=%s", backend);
    for (size_t i = 0; i < COUNT_OF(dataset_names); i++) {
        h5reader_dataset *dataset = h5reader_open_dataset(file, dataset_names[i]);
        const h5reader_block block = {.struct_size = sizeof block,
                                      .axis_count = AXES,
                                      .shape = shape,
                                      .dims = (int[]){1, test_rank_count(), 1},
                                      .coords = (int[]){0, test_rank(), 0},
                                      .halo = (uint64_t[]){1, 1, 1},
                                      .periods = (int[]){0, 1, 1}};
        assert_int_equal(read_block(dataset, &block) == 0, test_rank() >= 3);
        read_padded_block(dataset, &block);
        h5reader_close_dataset(dataset);
    }
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(divides_wraps_clips_and_aligns), cmocka_unit_test(refuses_bad_blocks),
        cmocka_unit_test(overlapping_halos_read_right_on_every_backend),
        on_every_backend(a_rank_without_cells_takes_part)};
    return RUN_TESTS_ON_RANKS(argc, argv, tests, set_up);
}
