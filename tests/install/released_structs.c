/* Each struct with a struct_size, at the size that it had when first released. It lies at the end
 * of a page, so the library crashes if it touches a member that was added since. */
#include "sample.h"

#include <fcntl.h>
#include <h5reader/backend.h>
#include <h5reader/codec.h>
#include <h5reader/grid.h>
#include <h5reader/joined.h>
#include <h5reader/plan.h>
#include <h5reader/series.h>
#include <h5reader/sonata.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The size of a struct that ends with `last`, with its padding. */
#define SIZE_UP_TO(type, last)                                                                     \
    ((offsetof(type, last) + sizeof(((type *)NULL)->last) + _Alignof(type) - 1) / _Alignof(type) * \
     _Alignof(type))

/* NOLINTBEGIN(bugprone-sizeof-expression): some last members are pointers */
enum {
    BACKEND_SIZE = SIZE_UP_TO(h5reader_backend, fallback),
    BLOCK_SIZE = SIZE_UP_TO(h5reader_block, chunk_shape),
    CODEC_SIZE = SIZE_UP_TO(h5reader_codec, examine),
    COLUMN_SIZE = SIZE_UP_TO(h5reader_column, default_value),
    JOB_SIZE = SIZE_UP_TO(h5reader_job, context),
    JOIN_OPTIONS_SIZE = SIZE_UP_TO(h5reader_join_options, skip_absent),
    SERIES_OPTIONS_SIZE = SIZE_UP_TO(h5reader_series_options, max_held_bytes),
    SOURCE_SIZE = SIZE_UP_TO(h5reader_source, thread_safe),
    STATISTICS_SIZE = SIZE_UP_TO(h5reader_statistics, exchange_nanoseconds),
    STEP_VALUE_SIZE = SIZE_UP_TO(h5reader_step_value_info, row)
};
/* NOLINTEND(bugprone-sizeof-expression) */

/* A copy of the first `size` bytes of `whole`, or zeros, before a page that cannot be touched. */
static void *at_page_end(const void *whole, size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_that(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0, "no pages");
    char *copy = pages + page - size;
    return whole != NULL ? memcpy(copy, whole, size) : copy;
}

static h5reader_status open_through_serial(void *context, h5reader_file *file, void **state) {
    (void)context;
    *state = h5reader_open_delegate(file, "serial");
    return *state != NULL ? H5READER_OK : h5reader_last_status();
}

static h5reader_status read_through_serial(void *state, h5reader_request *request) {
    return h5reader_delegate_read(state, &request, 1);
}

static void a_backend_its_statistics_and_a_job_work(void **state) {
    (void)state;
    h5reader_backend backend = {.struct_size = BACKEND_SIZE,
                                .open_file = open_through_serial,
                                .read_selection = read_through_serial};
    assert_ok(h5reader_register_backend("released", at_page_end(&backend, BACKEND_SIZE), NULL));
    h5reader_file *file = test_open(sample_path(), "backend=released");
    h5reader_dataset *column = test_dataset(file, "contiguous");
    assert_ok(sample_read(column, 0, 100));

    h5reader_statistics *own = at_page_end(NULL, STATISTICS_SIZE);
    h5reader_statistics *total = at_page_end(NULL, STATISTICS_SIZE);
    assert_ok(h5reader_file_statistics(file, own, STATISTICS_SIZE));
    assert_ok(h5reader_job_statistics(file, NULL, total, NULL, STATISTICS_SIZE));
    assert_true(own->bytes_wanted == 400 && total->bytes_wanted == 400);

    h5reader_selection *rows = h5reader_select_strided(0, 10, 1);
    const h5reader_selection *selections[] = {rows};
    h5reader_job job = {.struct_size = JOB_SIZE,
                        .options = "backend=serial",
                        .rank_count = 1,
                        .datasets = &column,
                        .dataset_count = 1,
                        .selections = selections};
    h5reader_plan *plan = h5reader_plan_job(at_page_end(&job, JOB_SIZE));
    assert_made(plan);
    assert_int_equal(plan->total->bytes_wanted, 40);
    h5reader_plan_free(plan);
    h5reader_selection_free(rows);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

static void a_block_works(void **state) {
    (void)state;
    h5reader_block block = {.struct_size = BLOCK_SIZE,
                            .axis_count = 1,
                            .shape = (uint64_t[]){12},
                            .dims = (int[]){2},
                            .coords = (int[]){0},
                            .chunk_shape = (uint64_t[]){4}};
    h5reader_selection *cells = h5reader_select_block(at_page_end(&block, BLOCK_SIZE), NULL);
    assert_int_equal(h5reader_selection_size(cells), 8);
    h5reader_selection_free(cells);
}

static void write_nodes(const char *path) {
    hid_t file = create_file(path);
    write_vector(file, "nodes/cells/node_type_id", H5T_NATIVE_INT, 2, (int[]){5, 6});
    write_vector(file, "nodes/cells/node_group_id", H5T_NATIVE_INT, 2, (int[]){0, 1});
    write_vector(file, "nodes/cells/node_group_index", H5T_NATIVE_INT, 2, (int[]){0, 0});
    write_vector(file, "nodes/cells/0/x", H5T_NATIVE_INT, 1, (int[]){7});
    write_vector(file, "nodes/cells/1/y", H5T_NATIVE_INT, 1, (int[]){8});
    close_file(file);
}

/* The second column starts where a released struct ends. */
static void an_array_of_columns_works(void **state) {
    (void)state;
    static const char *const names[] = {"x", "y"};
    int32_t out[2][2] = {{0}};
    const int32_t absent = -1;
    char *columns = at_page_end(NULL, 2 * (size_t)COLUMN_SIZE);
    for (size_t i = 0; i < 2; i++) {
        h5reader_column column = {.struct_size = COLUMN_SIZE,
                                  .name = names[i],
                                  .type = H5READER_INT32,
                                  .out = out[i],
                                  .out_bytes = sizeof out[i],
                                  .default_value = &absent};
        memcpy(columns + i * COLUMN_SIZE, &column, COLUMN_SIZE);
    }
    h5reader_file *file = test_open(scratch_file("nodes.h5", write_nodes), "backend=serial");
    h5reader_population *cells = h5reader_open_nodes(file, NULL);
    h5reader_selection *all = h5reader_select_all();
    assert_ok(h5reader_read_columns(cells, all, (const h5reader_column *)(void *)columns, 2));
    assert_memory_equal(out, ((int32_t[]){7, -1, -1, 8}), sizeof out);
    h5reader_selection_free(all);
    h5reader_close_population(cells);
    h5reader_close_file(file);
}

static void write_steps(const char *path) {
    hid_t file = create_file(path);
    write_vector(file, "at_3/small", H5T_NATIVE_INT, 2, (int[]){1, 2});
    close_file(file);
}

static void series_options_and_a_description_work(void **state) {
    (void)state;
    h5reader_series_options options = {.struct_size = SERIES_OPTIONS_SIZE,
                                       .group_pattern = "/at_%T"};
    h5reader *reader = make_default_reader();
    h5reader_series *series = h5reader_open_series(reader, scratch_file("steps.h5", write_steps),
                                                   at_page_end(&options, SERIES_OPTIONS_SIZE));
    h5reader_step_value_info *info = at_page_end(NULL, STEP_VALUE_SIZE);
    assert_ok(h5reader_describe_step_value(series, 3, "small", NULL, info, STEP_VALUE_SIZE));
    assert_true(info->size == 2 && info->row == -1);
    h5reader_close_series(series);
    h5reader_destroy(reader);
}

static void join_options_work(void **state) {
    (void)state;
    h5reader_join_options options = {.struct_size = JOIN_OPTIONS_SIZE, .new_axis = true};
    const char *path = scratch_file("steps.h5", write_steps);
    h5reader *reader = make_default_reader();
    h5reader_dataset *joined =
        h5reader_open_joined(reader, (const char *[]){path, path}, 2, "at_3/small",
                             at_page_end(&options, JOIN_OPTIONS_SIZE));
    int32_t out[4] = {0};
    assert_ok(h5reader_read_rows(joined, 0, 2, H5READER_INT32, out, sizeof out));
    assert_memory_equal(out, ((int32_t[]){1, 2, 1, 2}), sizeof out);
    h5reader_close_dataset(joined);
    h5reader_destroy(reader);
}

static h5reader_status size_of_file(void *descriptor, uint64_t *bytes) {
    *bytes = (uint64_t)lseek(*(int *)descriptor, 0, SEEK_END);
    return H5READER_OK;
}

static h5reader_status read_from_file(void *descriptor, const h5reader_extent *extents,
                                      size_t count, uint64_t *bytes_read) {
    *bytes_read = 0;
    for (const h5reader_extent *e = extents; e < extents + count; e++) {
        *bytes_read += (uint64_t)pread(*(int *)descriptor, e->out, e->bytes, (off_t)e->offset);
    }
    return H5READER_OK;
}

static h5reader_status drop_checksum(void *calls, const h5reader_decoding *job,
                                     h5reader_decoded *result) {
    ++*(int *)calls;
    *result = (h5reader_decoded){job->in, job->in_bytes - sizeof(uint32_t)};
    return H5READER_OK;
}

static void write_checked_chunk(const char *path) {
    hid_t file = create_file(path);
    hid_t layout = chunked_layout(1, (hsize_t[]){2}, WITH_CHECKSUM);
    write_dataset(file, "pair", H5T_NATIVE_INT, 1, (hsize_t[]){2}, layout, (int[]){3, 4});
    H5Pclose(layout);
    close_file(file);
}

static void a_source_and_a_codec_work(void **state) {
    (void)state;
    static int calls;
    h5reader_codec codec = {.struct_size = CODEC_SIZE, .decode = drop_checksum};
    assert_ok(h5reader_register_codec(H5Z_FILTER_FLETCHER32, "released",
                                      at_page_end(&codec, CODEC_SIZE), &calls));
    int descriptor = open(scratch_file("checked.h5", write_checked_chunk), O_RDONLY | O_CLOEXEC);
    h5reader_source source = {
        .struct_size = SOURCE_SIZE, .size = size_of_file, .read = read_from_file};
    h5reader *reader = make_default_reader();
    h5reader_file *file =
        h5reader_open_source(reader, "checked", at_page_end(&source, SOURCE_SIZE), &descriptor);
    h5reader_dataset *pair = test_dataset(file, "pair");
    int32_t out[2] = {0};
    assert_ok(h5reader_read_rows(pair, 0, 2, H5READER_INT32, out, sizeof out));
    assert_true(out[0] == 3 && out[1] == 4 && calls == 1);
    h5reader_close_dataset(pair);
    h5reader_close_file(file);
    h5reader_destroy(reader);
    close(descriptor);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backend_its_statistics_and_a_job_work),
        cmocka_unit_test(a_block_works),
        cmocka_unit_test(an_array_of_columns_works),
        cmocka_unit_test(series_options_and_a_description_work),
        cmocka_unit_test(join_options_work),
        cmocka_unit_test(a_source_and_a_codec_work),
    };
    return RUN_TESTS(argc, argv, tests, sample_setup);
}
