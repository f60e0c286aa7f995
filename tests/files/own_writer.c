/* A program reads a file that it has open for writing, and has perhaps not flushed. */
#include "sample.h"

#include <h5reader/joined.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { SIZE = 100 };

static const char *const columns[] = {"contiguous", "chunked", "scale_offset"};

typedef struct {
    hid_t file, datasets[COUNT_OF(columns)];
} writer;

/* The last rank writes. The datasets have reached the file, but have no values yet. */
static writer start_writing(const char *path) {
    writer w = {0};
    test_barrier();
    if (is_last_rank()) {
        w.file = create_file(path);
        hid_t chunks = chunked_layout(1, (hsize_t[]){10}, 0);
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            assert_hdf5(i == 2 ? H5Pset_scaleoffset(chunks, H5Z_SO_INT, 0) : 0);
            write_dataset(w.file, columns[i], H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE},
                          i == 0 ? H5P_DEFAULT : chunks, NULL);
            w.datasets[i] = H5Dopen2(w.file, columns[i], H5P_DEFAULT);
        }
        H5Pclose(chunks);
        assert_hdf5(H5Fflush(w.file, H5F_SCOPE_LOCAL));
    }
    test_barrier();
    return w;
}

static void write_values(writer w, size_t first, bool flushes) {
    int32_t *values = sample_values(first + SIZE);
    for (size_t i = 0; is_last_rank() && i < COUNT_OF(columns); i++) {
        assert_hdf5(H5Dwrite(w.datasets[i], H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                             values + first));
        assert_hdf5(flushes ? H5Fflush(w.file, H5F_SCOPE_LOCAL) : 0);
    }
    free(values);
    test_barrier();
}

static void stop_writing(writer w) {
    if (is_last_rank()) {
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            H5Dclose(w.datasets[i]);
        }
        close_file(w.file);
    }
}

static void read_columns(const char *backend, const char *path, h5reader_status expected) {
    struct stat before;
    struct stat after;
    assert_int_equal(stat(path, &before), 0);
    h5reader_file *file = test_open(path, "backend=%s", backend);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        h5reader_dataset *column = test_dataset(file, columns[i]);
        assert_fails(sample_read(column, 0, SIZE), expected,
                     expected == H5READER_OK ? NULL : "flush or close it first");
        h5reader_close_dataset(column);
    }
    assert_true(stat(path, &after) == 0 && after.st_size == before.st_size);
    h5reader_close_file(file);
    test_barrier();
}

/* Other ranks cannot see into the writer's caches. */
static void values_that_were_not_flushed_are_read_or_refused(const char *backend) {
    const char *path = scratch_path("own.h5");
    writer w = start_writing(path);
    write_values(w, 0, false);
    read_columns(backend, path, test_rank_count() == 1 ? H5READER_OK : H5READER_ERROR_IO);
    write_values(w, 0, true);
    read_columns(backend, path, H5READER_OK);
    stop_writing(w);
}

static void one_process_reads_what_it_has_overwritten(void **state) {
    (void)state;
    if (test_rank_count() > 1) {
        return;
    }
    const char *path = scratch_path("own.h5");
    writer w = start_writing(path);
    write_values(w, 1, true);
    write_values(w, 0, false);
    read_columns("auto", path, H5READER_OK);

    h5reader *reader = test_reader("backend=auto");
    const char *paths[] = {path, path};
    h5reader_dataset *joined = h5reader_open_joined(reader, paths, 2, "chunked", NULL);
    assert_ok(sample_read(joined, 0, SIZE));
    h5reader_close_dataset(joined);
    h5reader_destroy(reader);
    stop_writing(w);
}

static void the_program_loses_nothing_whichever_closes_first(void **state) {
    (void)state;
    const char *path = scratch_path("own.h5");
    for (int program_is_first = 0; program_is_first < 2; program_is_first++) {
        writer w = start_writing(path);
        h5reader_file *file = test_open(path, "backend=auto");
        h5reader_dataset *column = test_dataset(file, "chunked");
        h5reader_close_file(file);
        if (!program_is_first) {
            h5reader_close_dataset(column);
        }
        write_values(w, 0, false);
        stop_writing(w);
        test_barrier();
        if (program_is_first) {
            h5reader_close_dataset(column);
        }
        read_columns("auto", path, H5READER_OK);
    }
}

int main(int argc, char **argv) {
    unsetenv("HDF5_USE_FILE_LOCKING");
    const struct CMUnitTest tests[] = {
        on_every_backend(values_that_were_not_flushed_are_read_or_refused),
        cmocka_unit_test(the_program_loses_nothing_whichever_closes_first),
        cmocka_unit_test(one_process_reads_what_it_has_overwritten),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
