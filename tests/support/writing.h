/* Writing HDF5 files for tests. Each call asserts that it worked, and makes missing groups on the
 * way to its name. Values are in memory as `type` says. */
#ifndef TESTS_SUPPORT_WRITING_H
#define TESTS_SUPPORT_WRITING_H

#include "checks.h"

#include <hdf5.h>

#define assert_hdf5(call) assert_that((call) >= 0, "HDF5 failed: %s", #call)

hid_t create_file(const char *path);
void close_file(hid_t file);

void write_group(hid_t parent, const char *name);

/* No axes make a scalar. NULL `values` leave it unwritten. `creation` may be H5P_DEFAULT. */
void write_dataset(hid_t parent, const char *name, hid_t type, int axis_count, const hsize_t *shape,
                   hid_t creation, const void *values);

/* One axis, contiguous. */
void write_vector(hid_t parent, const char *name, hid_t type, size_t count, const void *values);
void write_strings(hid_t parent, const char *name, size_t count, const char *const *strings);

/* A `count` of SCALAR makes a scalar. */
#define SCALAR SIZE_MAX
void write_attribute(hid_t parent, const char *object, const char *name, hid_t type, size_t count,
                     const void *values);
void write_string_attribute(hid_t parent, const char *object, const char *name, const char *text);

/* A string type of `bytes`, or of H5T_VARIABLE, for H5Tclose. */
hid_t string_type(size_t bytes);

/* A creation list for H5Pclose. */
enum { WITH_SHUFFLE = 1, WITH_GZIP = 2, WITH_CHECKSUM = 4 };
hid_t chunked_layout(int axis_count, const hsize_t *chunk_shape, unsigned filters);

/* Where a contiguous dataset's first element lies in the file. */
uint64_t dataset_offset(const char *path, const char *name);

/* Writes bytes as they are, into a new file or over part of an old one. */
void write_bytes(const char *path, uint64_t offset, const void *bytes, size_t count);

/* Stores the chunk that starts at element `first` of a one-axis dataset, bypassing its filters. */
void write_raw_chunk(hid_t parent, const char *name, hsize_t first, uint32_t filter_mask,
                     const void *bytes, size_t count);

#endif
