/* Damaged chunks and files that shrink are errors that name the dataset, on every rank. */
#include "sample.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 100, SIZE = 4 * CHUNK, DAMAGED = 2 * CHUNK, MOST_BYTES = 8 * CHUNK + 64 };

typedef struct {
    unsigned char bytes[MOST_BYTES];
    size_t size;
} stored_chunk;

/* What HDF5 stores for a chunk of `count` elements under these filters. */
static stored_chunk encode_chunk(hid_t file, hsize_t count, unsigned filters) {
    int32_t *values = sample_values(count);
    hid_t creation = chunked_layout(1, &count, filters);
    write_dataset(file, "model", H5T_NATIVE_INT32, 1, &count, creation, values);
    H5Pclose(creation);
    free(values);

    stored_chunk chunk = {0};
    hsize_t size = 0;
    uint32_t mask = 0;
    hid_t dataset = H5Dopen2(file, "model", H5P_DEFAULT);
    assert_hdf5(H5Dget_chunk_storage_size(dataset, (hsize_t[]){0}, &size));
#if H5_VERSION_GE(2, 0, 0)
    assert_hdf5(H5Dread_chunk1(dataset, H5P_DEFAULT, (hsize_t[]){0}, &mask, chunk.bytes));
#else
    assert_hdf5(H5Dread_chunk(dataset, H5P_DEFAULT, (hsize_t[]){0}, &mask, chunk.bytes));
#endif
    chunk.size = size;
    H5Dclose(dataset);
    assert_hdf5(H5Ldelete(file, "model", H5P_DEFAULT));
    return chunk;
}

typedef struct {
    const char *name;
    unsigned filters;
    hsize_t elements;  /* that the stored chunk holds */
    int flipped_byte;  /* or -1 */
    size_t kept_bytes; /* or 0 for all */
} damage;

static const damage damages[] = {
    {"corrupt_stream", WITH_GZIP, CHUNK, 20, 0},
    {"corrupt_header", WITH_SHUFFLE | WITH_GZIP, CHUNK, 0, 0},
    {"cut_stream", WITH_GZIP, CHUNK, -1, 30},
    {"inflates_short", WITH_GZIP, CHUNK - 1, -1, 0},
    {"inflates_long", WITH_SHUFFLE | WITH_GZIP, CHUNK + 1, -1, 0},
    {"bad_checksum", WITH_CHECKSUM, CHUNK, 4 * CHUNK, 0},
    {"bad_data_under_checksum", WITH_SHUFFLE | WITH_CHECKSUM, CHUNK, 399, 0},
    {"shorter_than_checksum", WITH_CHECKSUM, CHUNK, -1, 3},
    {"short_with_good_checksum", WITH_CHECKSUM, CHUNK / 2, -1, 0},
    {"short_shuffled", WITH_SHUFFLE, CHUNK / 2, -1, 0},
};

static void write_damaged(const char *path) {
    int32_t *values = sample_values(SIZE);
    hid_t file = create_file(path);
    for (const damage *kind = damages; kind < damages + COUNT_OF(damages); kind++) {
        stored_chunk chunk = encode_chunk(file, kind->elements, kind->filters);
        if (kind->flipped_byte >= 0) {
            chunk.bytes[kind->flipped_byte] ^= 0x55U;
        }
        hid_t creation = chunked_layout(1, (hsize_t[]){CHUNK}, kind->filters);
        write_dataset(file, kind->name, H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, creation, values);
        write_raw_chunk(file, kind->name, DAMAGED, 0, chunk.bytes,
                        kind->kept_bytes ? kind->kept_bytes : chunk.size);
        H5Pclose(creation);
    }
    close_file(file);
    free(values);
}

static int write_files(void **state) {
    (void)state;
    scratch_file("damaged.h5", write_damaged);
    return 0;
}

/* Only the last rank touches the damage, and wants only one element of it. */
static void a_damaged_chunk_fails_and_its_neighbours_still_read(const char *backend) {
    const char *path = scratch_path("damaged.h5");
    h5reader_file *file = test_open(path, "backend=%s", backend);
    for (const damage *kind = damages; kind < damages + COUNT_OF(damages); kind++) {
        test_context("backend %s, %s", backend, kind->name);
        h5reader_dataset *dataset = test_dataset(file, kind->name);
        assert_fails(sample_read(dataset, 0, is_last_rank() ? DAMAGED + 1 : CHUNK),
                     H5READER_ERROR_FORMAT, kind->name);
        assert_message_has(path);
        const h5reader_range around[] = {{0, DAMAGED}, {DAMAGED + CHUNK, SIZE}};
        assert_ok(sample_read_ranges(dataset, around, 2));
        h5reader_close_dataset(dataset);
    }
    h5reader_close_file(file);
}

static void cut_file(const char *path, uint64_t size) {
    test_barrier();
    assert_that(test_rank() != 0 || truncate(path, (off_t)size) == 0, "cannot truncate");
    test_barrier();
}

static void a_file_truncated_after_opening_is_an_error(const char *backend) {
    const char *path = scratch_file("shrinking.h5", write_sample);
    uint64_t offset = dataset_offset(path, "contiguous");
    h5reader_file *file = test_open(path, "backend=%s", backend);
    h5reader_dataset *columns[SAMPLE_COLUMN_COUNT];
    assert_ok(h5reader_open_datasets(file, sample_columns, SAMPLE_COLUMN_COUNT, columns));
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        assert_ok(sample_read(columns[i], 0, 10));
    }

    cut_file(path, offset + 4 * 1000 + 2);
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        test_context("backend %s, %s", backend, sample_columns[i]);
        assert_fails(sample_read(columns[i], 0, is_last_rank() ? SAMPLE_SIZE : 0),
                     H5READER_ERROR_CHANGED, "truncated");
    }
    assert_fails(sample_read(columns[0], 1000, 1001), H5READER_ERROR_CHANGED, "truncated");
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_close_dataset(columns[i]);
    }
    h5reader_close_file(file);
}

/* Wherever the cut falls, in data or in metadata, a read gives the right values or an error. */
static void no_cut_gives_a_wrong_value(const char *backend) {
    uint64_t first = test_first_seed();
    for (uint64_t seed = first; seed < first + test_seed_count(2); seed++) {
        test_random random = {seed * 256 + (unsigned char)backend[1]};
        const char *path = scratch_file("shrinking.h5", write_sample);
        struct stat whole;
        assert_that(stat(path, &whole) == 0, "no file");
        uint64_t size = random_below(&random, (uint64_t)whole.st_size);
        test_context("backend %s, cut at %llu", backend, (unsigned long long)size);
        h5reader_file *file = test_open(path, "backend=%s", backend);
        cut_file(path, size);
        for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
            h5reader_dataset *column = h5reader_open_dataset(file, sample_columns[i]);
            if (!column || sample_read_comb(column, 0, 3, 100, SAMPLE_SIZE) != H5READER_OK) {
                assert_fails(h5reader_last_status(), H5READER_ERROR_CHANGED, "truncated");
            }
            h5reader_close_dataset(column);
        }
        h5reader_close_file(file);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        quietly_on_every_backend(a_damaged_chunk_fails_and_its_neighbours_still_read),
        quietly_on_every_backend(a_file_truncated_after_opening_is_an_error),
        quietly_on_every_backend(no_cut_gives_a_wrong_value),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
