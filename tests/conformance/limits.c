/* Datasets, batches and paths at the edges of what HDF5 and the system allow. */
#include "sample.h"
#include "trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONG_TEXT = 300000, BROAD = 40000, MANY_READS = 1500 };

static const char *const names[] = {"most_axes", "long_strings", "broad_elements", "nested",
                                    "shrunk",    "references",   "pattern",        "interleaved"};

static void write_most_axes(hid_t file, const int32_t *values) {
    hsize_t shape[H5READER_MAX_AXES];
    hsize_t chunk[H5READER_MAX_AXES];
    for (size_t axis = 0; axis < H5READER_MAX_AXES; axis++) {
        shape[axis] = axis % 6 == 1 ? 3 : 1;
        chunk[axis] = axis % 12 == 1 ? 2 : shape[axis];
    }
    hid_t creation = chunked_layout(H5READER_MAX_AXES, chunk, WITH_GZIP);
    write_dataset(file, "most_axes", H5T_NATIVE_INT32, H5READER_MAX_AXES, shape, creation, values);
    H5Pclose(creation);
}

/* Each is larger than most buffers and messages that the trials choose. */
static void write_large_elements(hid_t file, const int32_t *values) {
    char *text = test_allocate(LONG_TEXT + 1, 1);
    for (size_t i = 0; i < LONG_TEXT; i++) {
        text[i] = (char)('a' + i % 23);
    }
    write_strings(file, "long_strings", 4, (const char *[]){text, "", text + 7777, "short"});
    free(text);
    hid_t type = H5Tarray_create2(H5T_STD_I32BE, 1, (hsize_t[]){BROAD});
    write_vector(file, "broad_elements", type, 3, values);
    H5Tclose(type);
}

static void write_nested(hid_t file) {
    typedef struct {
        const char *names[2];
        hvl_t lists;
    } inner;
    typedef struct {
        int16_t id;
        inner part;
    } outer;
    hid_t text = string_type(H5T_VARIABLE);
    hid_t types[] = {text, H5Tarray_create2(text, 1, (hsize_t[]){2}), H5Tvlen_create(text),
                     H5Tcreate(H5T_COMPOUND, sizeof(inner)),
                     H5Tcreate(H5T_COMPOUND, sizeof(outer))};
    H5Tinsert(types[3], "names", offsetof(inner, names), types[1]);
    H5Tinsert(types[3], "lists", offsetof(inner, lists), types[2]);
    H5Tinsert(types[4], "id", offsetof(outer, id), H5T_NATIVE_INT16);
    H5Tinsert(types[4], "part", offsetof(outer, part), types[3]);
    const char *words[] = {"x", "", "yz"};
    const outer values[] = {{1, {{"a", "bc"}, {3, (void *)words}}},
                            {-2, {{"", "d"}, {0, NULL}}},
                            {3, {{"e", "f"}, {1, (void *)(words + 2)}}}};
    write_vector(file, "nested", types[4], COUNT_OF(values), values);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        H5Tclose(types[i]);
    }
}

/* Shrinking and growing again leaves chunks that are part data and part fill. */
static void write_shrunk(hid_t file, const int32_t *values) {
    hid_t creation = chunked_layout(2, (hsize_t[]){4, 5}, WITH_SHUFFLE | WITH_GZIP);
    H5Pset_fill_value(creation, H5T_NATIVE_INT32, &(int32_t){-1});
    write_dataset(file, "shrunk", H5T_NATIVE_INT32, 2, (hsize_t[]){18, 17}, creation, values);
    H5Pclose(creation);
    hid_t dataset = H5Dopen2(file, "shrunk", H5P_DEFAULT);
    assert_hdf5(H5Dset_extent(dataset, (hsize_t[]){7, 11}));
    assert_hdf5(H5Dset_extent(dataset, (hsize_t[]){15, 16}));
    H5Dclose(dataset);
}

static void write_references(hid_t file) {
    hobj_ref_t references[2];
    assert_hdf5(H5Rcreate(&references[0], file, "shrunk", H5R_OBJECT, -1));
    assert_hdf5(H5Rcreate(&references[1], file, "nested", H5R_OBJECT, -1));
    write_vector(file, "references", H5T_STD_REF_OBJ, 2, references);
}

/* "pattern" grows by one source for each name that matches; "interleaved" alternates two. */
static void write_virtuals(hid_t file, const int32_t *values) {
    const hsize_t ten[] = {10};
    const hsize_t unlimited[] = {H5S_UNLIMITED};
    write_vector(file, "part0", H5T_NATIVE_INT32, 10, values);
    write_vector(file, "part1", H5T_STD_U8LE, 10, values + 50);
    hid_t source = H5Screate_simple(1, ten, NULL);
    hid_t space = H5Screate_simple(1, (hsize_t[]){20}, unlimited);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){0}, ten, unlimited, ten);
    assert_hdf5(H5Pset_virtual(creation, space, ".", "part%b", source));
    assert_hdf5(H5Dclose(
        H5Dcreate2(file, "pattern", H5T_NATIVE_INT32, space, H5P_DEFAULT, creation, H5P_DEFAULT)));
    H5Pclose(creation);
    H5Sclose(space);

    space = H5Screate_simple(1, (hsize_t[]){30}, NULL);
    creation = H5Pcreate(H5P_DATASET_CREATE);
    for (hsize_t part = 0; part < 2; part++) {
        H5Sselect_hyperslab(space, H5S_SELECT_SET, &part, (hsize_t[]){3}, ten, NULL);
        assert_hdf5(H5Pset_virtual(creation, space, ".", part ? "part1" : "part0", source));
    }
    write_dataset(file, "interleaved", H5T_NATIVE_INT32, 1, (hsize_t[]){30}, creation, NULL);
    H5Pclose(creation);
    H5Sclose(space);
    H5Sclose(source);
}

static void write_extremes(const char *path) {
    int32_t *values = sample_values(3 * BROAD);
    hid_t file = create_file(path);
    write_most_axes(file, values);
    write_large_elements(file, values);
    write_nested(file);
    write_shrunk(file, values);
    write_references(file);
    write_virtuals(file, values);
    close_file(file);
    free(values);
}

static void unusual_datasets_agree_with_h5dread(void **state) {
    (void)state;
    const char *path = scratch_file("extremes.h5", write_extremes);
    oracle truths[COUNT_OF(names)];
    hid_t source = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_true(oracle_load(source, names[i], &truths[i]));
    }
    close_file(source);
    uint64_t first = test_first_seed();
    for (uint64_t seed = first; seed < first + test_seed_count(3); seed++) {
        trial run = trial_start(seed);
        for (size_t backend = 0; backend < TEST_BACKEND_COUNT; backend++) {
            h5reader_file *file = trial_open(&run, path, test_backends[backend]);
            trial_read(&run, file, truths, COUNT_OF(names), true, 6);
            h5reader_close_file(file);
        }
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        oracle_free(&truths[i]);
    }
}

static h5reader_status read_every_column(h5reader_dataset *const *columns) {
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT && status == H5READER_OK; i++) {
        status = sample_read_comb(columns[i], 7 * (uint64_t)test_rank(), 9, 400, 2000);
    }
    return status;
}

static void close_every_column(h5reader_dataset *const *columns) {
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_close_dataset(columns[i]);
    }
}

static void open_every_column(const char *path, const char *backend, const char *options,
                              h5reader_dataset **columns) {
    h5reader_file *file = test_open(path, "backend=%s,%s", backend, options);
    assert_ok(h5reader_open_datasets(file, sample_columns, SAMPLE_COLUMN_COUNT, columns));
    h5reader_close_file(file);
}

static void check_sample(const char *path, const char *backend, const char *options) {
    h5reader_dataset *columns[SAMPLE_COLUMN_COUNT];
    open_every_column(path, backend, options, columns);
    assert_ok(read_every_column(columns));
    close_every_column(columns);
}

static void options_at_their_limits_work(const char *backend) {
    check_sample(sample_path(), backend, "buffer_size=1,threads=2,aggregators=2");
    check_sample(sample_path(), backend, "max_request=1,block_size=1,owner_read_size=1");
    check_sample(sample_path(), backend,
                 "buffer_size=1TiB,max_request=1TiB,max_gap=1TiB,block_size=1TiB");
}

static void a_batch_may_hold_many_reads(const char *backend) {
    static h5reader_read reads[MANY_READS];
    static int32_t out[MANY_READS];
    h5reader_file *file = test_open(sample_path(), "backend=%s,aggregators=2", backend);
    h5reader_dataset *columns[3];
    assert_ok(h5reader_open_datasets(file, sample_columns, 3, columns));
    for (uint64_t i = 0; i < MANY_READS; i++) {
        uint64_t index = 13 * i + (uint64_t)test_rank();
        reads[i] = (h5reader_read){columns[i % 3], h5reader_select_indices(&index, 1),
                                   H5READER_INT32, out + i,
                                   sizeof *out,    0};
        out[i] = 0;
    }
    assert_ok(h5reader_read_many(file, reads, MANY_READS));
    for (uint64_t i = 0; i < MANY_READS; i++) {
        assert_int_equal(out[i], sample_value(13 * i + (uint64_t)test_rank()));
        h5reader_selection_free((h5reader_selection *)reads[i].selection);
        h5reader_close_dataset(i < 3 ? columns[i] : NULL);
    }
    h5reader_close_file(file);
}

static void a_long_path_with_odd_characters_opens(const char *backend) {
    const char *folder = scratch_path("%0250d", 0);
    const char *path = scratch_path("%0250d/%0200d ü'\"*%%s.h5", 0, 1);
    if (test_rank() == 0 && mkdir(folder, S_IRWXU) == 0) {
        assert_int_equal(link(sample_path(), path), 0);
    }
    test_barrier();
    check_sample(path, backend, "");
}

static void write_zeros(const char *path) {
    write_bytes(path, 1 << 22, "", 1);
}

/* As when a pipeline renames its new output over the file. The old values are still right. */
static void a_file_replaced_after_opening_gives_no_wrong_value(const char *backend) {
    const char *path = scratch_file("replaced.h5", write_sample);
    const char *successor = scratch_file("successor", write_zeros);
    h5reader_dataset *columns[SAMPLE_COLUMN_COUNT];
    open_every_column(path, backend, "aggregators=2", columns);
    test_barrier();
    assert_true(test_rank() != 0 || rename(successor, path) == 0);
    test_barrier();
    assert_ok(read_every_column(columns));
    close_every_column(columns);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unusual_datasets_agree_with_h5dread),
        on_every_backend(options_at_their_limits_work),
        on_every_backend(a_batch_may_hold_many_reads),
        on_every_backend(a_long_path_with_odd_characters_opens),
        on_every_backend(a_file_replaced_after_opening_gives_no_wrong_value),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
