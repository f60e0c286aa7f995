/* Inputs on which collective H5Dread hangs, or returns wrong values and reports success. Each runs
 * on both MPI backends, with three ranks. */
#include "job.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILL = 7, LONG_PIECE = 64 * KIB * KIB + 1, LONG_START = 1000 };

static void run_on_mpi_backends(void **state) {
    static const char *const backends[] = {"collective", "collective,aggregators=3", "phdf5",
                                           "phdf5,collective_metadata=false"};
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        test_context("backend %s", backends[i]);
        capture_begin();
        (*(backend_test *)*state)(backends[i]);
        capture_end_silent();
    }
}

#define on_mpi_backends(test)                                     \
    {                                                             \
#test, run_on_mpi_backends, NULL, NULL, &(backend_test) { \
            test                                                  \
        }                                                         \
    }

/* Closes `creation`. */
static void write_four(hid_t file, const char *name, hid_t creation, const int32_t *values) {
    assert_hdf5(H5Pset_fill_value(creation, H5T_NATIVE_INT32, &(int32_t){FILL}));
    write_dataset(file, name, H5T_NATIVE_INT32, 1, (hsize_t[]){4}, creation, values);
    H5Pclose(creation);
}

static void write_long_piece(hid_t file) {
    uint8_t *bytes = test_allocate(LONG_START + LONG_PIECE, 1);
    for (size_t i = 0; i < LONG_START + LONG_PIECE; i++) {
        bytes[i] = (uint8_t)(i % 251 + 1);
    }
    write_vector(file, "long", H5T_NATIVE_UINT8, LONG_START + LONG_PIECE, bytes);
    free(bytes);
}

static void write_traps(const char *path) {
    const hsize_t two[] = {2};
    int32_t *values = sample_values(10);
    hid_t file = create_file(path);
    write_vector(file, "ten", H5T_NATIVE_INT32, 10, values);
    write_four(file, "half_written", chunked_layout(1, two, 0), NULL);
    write_raw_chunk(file, "half_written", 0, 0, values, 8);
    write_four(file, "half_written_gzip", chunked_layout(1, two, WITH_GZIP), NULL);
    write_raw_chunk(file, "half_written_gzip", 0, 1, values, 8);
    write_four(file, "masked", chunked_layout(1, two, WITH_SHUFFLE), NULL);
    write_raw_chunk(file, "masked", 0, 0, (uint8_t[8]){(uint8_t)values[0], (uint8_t)values[1]}, 8);
    write_raw_chunk(file, "masked", 2, 1, values + 2, 8);
    write_four(file, "unwritten", H5Pcreate(H5P_DATASET_CREATE), NULL);
    write_four(file, "unwritten_chunks", chunked_layout(1, two, WITH_GZIP), NULL);
    write_four(file, "corrupt", chunked_layout(1, two, WITH_GZIP), values);
    write_raw_chunk(file, "corrupt", 2, 0, "not gzip at all", 15);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_layout(creation, H5D_COMPACT);
    write_four(file, "compact", creation, values);
    creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_external(creation, scratch_path("external.raw"), 0, 16);
    write_four(file, "external", creation, values);
    write_long_piece(file);
    close_file(file);
    free(values);
}

static int write_files(void **state) {
    assert_int_equal(test_rank_count(), 3);
    scratch_file("traps.h5", write_traps);
    return sample_setup(state);
}

static h5reader_dataset *open_trap(const char *backend, const char *path, const char *name) {
    h5reader_file *file = test_open(path ? path : scratch_path("traps.h5"), "backend=%s", backend);
    h5reader_dataset *dataset = test_dataset(file, name);
    h5reader_close_file(file);
    return dataset;
}

/* Each rank reads its range; the first `written` elements hold sample values. */
static h5reader_status read_by_rank(const char *backend, const char *name,
                                    const h5reader_range ranges[3], uint64_t written) {
    h5reader_dataset *dataset = open_trap(backend, NULL, name);
    h5reader_range own = ranges[test_rank()];
    int32_t out[10] = {0};
    h5reader_status status =
        read_range(dataset, own.begin, own.end, H5READER_INT32, out, sizeof out);
    for (uint64_t i = own.begin; status == H5READER_OK && i < own.end; i++) {
        int32_t got = out[i - own.begin];
        assert_that(got == (i < written ? sample_value(i) : FILL), "%s[%d] is %d", name, (int)i,
                    got);
    }
    h5reader_close_dataset(dataset);
    return status;
}

static const h5reader_range halves[] = {{0, 2}, {2, 4}, {0, 0}};

static void a_piece_nested_in_other_ranks_pieces(const char *backend) {
    assert_ok(read_by_rank(backend, "ten", (h5reader_range[]){{0, 10}, {2, 5}, {0, 10}}, 10));
}

/* In the stored type, since a conversion would make HDF5 read independently. */
static void random_overlapping_pieces(const char *backend) {
    h5reader_dataset *column = open_trap(backend, sample_path(), "contiguous");
    test_random random = {test_first_seed() * 3 + (uint64_t)test_rank()};
    for (uint64_t i = 0; i < test_seed_count(60); i++) {
        int32_t out[100] = {0};
        uint64_t begin = random_below(&random, 100);
        uint64_t end = random_between(&random, begin, 100);
        assert_ok(read_range(column, begin, end, H5READER_INT32, out, sizeof out));
        for (uint64_t k = begin; k < end; k++) {
            assert_that(out[k - begin] == sample_value(k), "element %d is wrong", (int)k);
        }
    }
    h5reader_close_dataset(column);
}

static void small_pieces_before_one_above_64_mib(const char *backend) {
    enum { SINGLES = 100 };
    h5reader_range ranges[SINGLES + 1] = {[SINGLES] = {LONG_START, LONG_START + LONG_PIECE}};
    for (uint64_t i = 0; i < SINGLES; i++) {
        ranges[i] = (h5reader_range){2 * i, 2 * i + 1};
    }
    bool reads = test_rank() < (strchr(backend, ',') ? 1 : 2);
    h5reader_selection *selection = h5reader_select_ranges(ranges, reads ? SINGLES + 1 : 0);
    size_t size = h5reader_selection_size(selection);
    uint8_t *out = test_allocate(size, 1);
    h5reader_dataset *dataset = open_trap(backend, NULL, "long");
    assert_ok(h5reader_read_selection(dataset, selection, H5READER_UINT8, out, size));
    for (size_t i = 0; reads && i < SINGLES + 251; i++) {
        size_t index = i < SINGLES ? 2 * i : LONG_START + i - SINGLES;
        assert_that(out[i] == index % 251 + 1, "byte %zu is wrong", index);
    }
    assert_that(!reads || memcmp(out + SINGLES, out + SINGLES + 251, LONG_PIECE - 251) == 0,
                "the long piece is wrong");
    h5reader_close_dataset(dataset);
    h5reader_selection_free(selection);
    free(out);
}

static void one_rank_reads_a_missing_chunk(const char *backend) {
    assert_ok(read_by_rank(backend, "half_written", halves, 2));
    assert_ok(read_by_rank(backend, "half_written_gzip", halves, 2));
}

static void a_chunk_that_skipped_its_filter(const char *backend) {
    assert_ok(read_by_rank(backend, "masked", halves, 4));
}

static void nothing_was_written_and_one_rank_is_empty(const char *backend) {
    assert_ok(read_by_rank(backend, "unwritten", halves, 0));
    assert_ok(read_by_rank(backend, "unwritten_chunks", halves, 0));
}

static void one_rank_is_out_of_bounds(const char *backend) {
    assert_fails(read_by_rank(backend, "ten", (h5reader_range[]){{0, 2}, {9, 11}, {4, 6}}, 10),
                 H5READER_ERROR_BOUNDS, "rank 1");
}

static void ranks_read_different_layouts(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    h5reader_dataset *columns[2];
    assert_ok(h5reader_open_datasets(file, sample_columns, 2, columns));
    assert_fails(sample_read(columns[test_rank() % 2], 0, 10), H5READER_ERROR_MISMATCH, NULL);
    h5reader_close_dataset(columns[0]);
    h5reader_close_dataset(columns[1]);
    h5reader_close_file(file);
}

/* All ranks give the same relative path, but rank 1 stands in an empty folder. */
static void the_file_is_missing_on_one_rank(const char *backend) {
    mkdir(scratch_path("elsewhere"), S_IRWXU);
    assert_that(chdir(scratch_path(test_rank() == 1 ? "elsewhere" : ".")) == 0, "no folder");
    h5reader *reader = test_reader("backend=%s", backend);
    assert_refused(h5reader_open_file(reader, "traps.h5"), H5READER_ERROR_NOT_FOUND, "rank 1");
    h5reader_destroy(reader);
    assert_that(chdir("/") == 0, "no folder");
}

static void write_other_values(const char *path) {
    hid_t file = create_file(path);
    write_vector(file, "padding", H5T_NATIVE_INT32, 4, (int32_t[4]){0});
    write_vector(file, "ten", H5T_NATIVE_INT32, 10, (int32_t[10]){0});
    close_file(file);
}

/* As with a node's own /tmp. */
static void one_path_leads_to_different_files(const char *backend) {
    mkdir(scratch_path("other"), S_IRWXU);
    scratch_file("other/traps.h5", write_other_values);
    assert_that(chdir(scratch_path(test_rank() == 1 ? "other" : ".")) == 0, "no folder");
    h5reader *reader = test_reader("backend=%s", backend);
    assert_refused(h5reader_open_file(reader, "traps.h5"), H5READER_ERROR_MISMATCH,
                   "different files");
    h5reader_destroy(reader);
    assert_that(chdir("/") == 0, "no folder");
}

static void one_rank_reads_a_corrupt_chunk(const char *backend) {
    assert_fails(read_by_rank(backend, "corrupt", halves, 4), H5READER_ERROR_FORMAT, "corrupt");
}

static void a_virtual_dataset(const char *backend) {
    h5reader_dataset *column = open_trap(backend, sample_path(), "virtual");
    assert_ok(sample_read_comb(column, 10 * (uint64_t)test_rank(), 10, 30, 3000));
    h5reader_close_dataset(column);
}

static void the_file_is_truncated_after_opening(const char *backend) {
    const char *path = scratch_file("shrinking.h5", write_sample);
    uint64_t offset = dataset_offset(path, "contiguous");
    h5reader_dataset *columns[] = {open_trap(backend, path, "contiguous"),
                                   open_trap(backend, path, "chunked")};
    test_barrier();
    assert_that(test_rank() != 0 || truncate(path, (off_t)offset + 1000) == 0, "cannot truncate");
    test_barrier();
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        int32_t out[100];
        uint64_t begin = 100 * (uint64_t)test_rank();
        assert_fails(read_range(columns[i], begin, begin + 100, H5READER_INT32, out, sizeof out),
                     H5READER_ERROR_CHANGED, i == 0 ? "contiguous" : "chunked");
        h5reader_close_dataset(columns[i]);
    }
}

/* The read is counted one way or the other on every rank, and an independent one has a reason. */
static void check_mode_is_stated(const char *backend, const char *path, const char *name) {
    h5reader_file *file = test_open(path, "backend=%s", backend);
    h5reader_dataset *column = test_dataset(file, name);
    assert_ok(sample_read(column, (uint64_t)test_rank(), (uint64_t)test_rank() + 1));
    h5reader_statistics seen = test_statistics(file);
    assert_between(seen.collective_reads + seen.independent_reads, 1, 1);
    assert_between(test_sum(seen.collective_reads), 3 * seen.collective_reads,
                   3 * seen.collective_reads);
    assert_that(seen.collective_reads == 1 || h5reader_independent_reason(file),
                "%s: no reason is given", name);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

static void independent_reads_are_never_silent(const char *backend) {
    check_mode_is_stated(backend, sample_path(), "contiguous");
    check_mode_is_stated(backend, sample_path(), "strings");
    check_mode_is_stated(backend, scratch_path("traps.h5"), "compact");
    check_mode_is_stated(backend, scratch_path("traps.h5"), "external");
}

static void descending_single_elements(const char *backend) {
    h5reader_file *file = test_open(sample_path(), "backend=%s", backend);
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_dataset *column = test_dataset(file, sample_columns[i]);
        assert_ok(sample_read_ranges(column, (h5reader_range[]){{3, 4}, {1, 2}, {0, 1}}, 3));
        h5reader_close_dataset(column);
    }
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_mpi_backends(a_piece_nested_in_other_ranks_pieces),
        on_mpi_backends(random_overlapping_pieces),
        on_mpi_backends(small_pieces_before_one_above_64_mib),
        on_mpi_backends(one_rank_reads_a_missing_chunk),
        on_mpi_backends(a_chunk_that_skipped_its_filter),
        on_mpi_backends(nothing_was_written_and_one_rank_is_empty),
        on_mpi_backends(one_rank_is_out_of_bounds),
        on_mpi_backends(ranks_read_different_layouts),
        on_mpi_backends(the_file_is_missing_on_one_rank),
        on_mpi_backends(one_path_leads_to_different_files),
        on_mpi_backends(one_rank_reads_a_corrupt_chunk),
        on_mpi_backends(a_virtual_dataset),
        on_mpi_backends(the_file_is_truncated_after_opening),
        on_mpi_backends(independent_reads_are_never_silent),
        on_mpi_backends(descending_single_elements),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
