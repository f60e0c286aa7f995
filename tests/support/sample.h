/* One file with the same known column stored in many ways, and reads that check themselves. */
#ifndef TESTS_SUPPORT_SAMPLE_H
#define TESTS_SUPPORT_SAMPLE_H

#include "support.h"

enum { SAMPLE_SIZE = 20000, SAMPLE_CHUNK = 500, SAMPLE_ROWS = 100, SAMPLE_WIDTH = 200 };

/* "contiguous", "chunked", "gzip" (with shuffle and a checksum), "scale_offset", "virtual",
 * "strings" and "fixed_strings". The numbers are int32, and the strings spell them.
 *
 * The file also has "matrix" (the column, row-major), "records" (fields "value" and "half"), and
 * the group "group" with the attributes "count" (SAMPLE_SIZE) and "title" ("sample"). */
enum { SAMPLE_COLUMN_COUNT = 7 };
extern const char *const sample_columns[SAMPLE_COLUMN_COUNT];

/* Never 0, so that bytes which were not read are noticed. */
int32_t sample_value(uint64_t index);

/* The first `count` values, for free(). */
int32_t *sample_values(size_t count);

void write_sample(const char *path);

/* A group set-up that writes the file, and its path from then on. */
int sample_setup(void **state);
const char *sample_path(void);

/* Collective; never NULL. */
h5reader_dataset *test_dataset(h5reader_file *file, const char *name);

/* Collective. Reads from a dataset that holds sample values, and asserts them if it succeeds. */
h5reader_status sample_read_ranges(h5reader_dataset *column, const h5reader_range *ranges,
                                   size_t count);
h5reader_status sample_read(h5reader_dataset *column, uint64_t begin, uint64_t end);

/* Collective. Runs of `length` from `first` on, one in every `step`, as far as `end`. */
h5reader_status sample_read_comb(h5reader_dataset *column, uint64_t first, uint64_t length,
                                 uint64_t step, uint64_t end);

/* Collective. Reads a whole dataset, or one range of it. */
h5reader_status read_all(h5reader_dataset *dataset, h5reader_type type, void *out, size_t bytes);
h5reader_status read_range(h5reader_dataset *dataset, uint64_t begin, uint64_t end,
                           h5reader_type type, void *out, size_t bytes);

#endif
