/* Files in which each dataset holds one number, its mark, so that a read shows where it came from.
 */
#ifndef TESTS_INTEROP_MARKED_H
#define TESTS_INTEROP_MARKED_H

#include "support.h"

#include <h5reader/interop.h>

enum { MARKED_SIZE = 8 };

static inline void write_marked(hid_t file, const char *name, int mark) {
    int values[MARKED_SIZE];
    for (size_t i = 0; i < MARKED_SIZE; i++) {
        values[i] = mark;
    }
    hid_t creation = chunked_layout(1, (hsize_t[]){MARKED_SIZE}, WITH_GZIP);
    write_dataset(file, name, H5T_NATIVE_INT, 1, (hsize_t[]){MARKED_SIZE}, creation, values);
    H5Pclose(creation);
}

/* Collective. A file whose dataset "values" has this mark. */
static inline const char *marked_file(const char *path, int mark) {
    test_barrier();
    if (test_rank() == 0) {
        hid_t file = create_file(path);
        write_marked(file, "values", mark);
        close_file(file);
    }
    test_barrier();
    return path;
}

/* The file stays open until the dataset is closed. */
static inline hid_t open_values(const char *path, unsigned flags, hid_t access) {
    hid_t file = H5Fopen(path, flags, access);
    hid_t dataset = H5Dopen2(file, "values", H5P_DEFAULT);
    assert_hdf5(dataset);
    H5Fclose(file);
    return dataset;
}

/* -1 after a failure. */
static inline int read_mark(h5reader *reader, hid_t dataset) {
    int values[MARKED_SIZE] = {0};
    h5reader_status status =
        h5reader_read_hdf5(reader, dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, values);
    return status == H5READER_OK ? values[MARKED_SIZE - 1] : -1;
}

#endif
