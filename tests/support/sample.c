#include "sample.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT_BYTES = 12 };

const char *const sample_columns[SAMPLE_COLUMN_COUNT] = {
    "contiguous", "chunked", "gzip", "scale_offset", "virtual", "strings", "fixed_strings"};

static const char *written_path;

int32_t sample_value(uint64_t index) {
    return (int32_t)(7 * index + 1);
}

int32_t *sample_values(size_t count) {
    int32_t *values = test_allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = sample_value(i);
    }
    return values;
}

/* Closes `creation`. */
static void write_column(hid_t file, const char *name, hid_t creation, const int32_t *values) {
    write_dataset(file, name, H5T_NATIVE_INT32, 1, (hsize_t[]){SAMPLE_SIZE}, creation, values);
    H5Pclose(creation);
}

static void write_numbers(hid_t file, const int32_t *values) {
    const hsize_t chunk[] = {SAMPLE_CHUNK};
    write_vector(file, "contiguous", H5T_NATIVE_INT32, SAMPLE_SIZE, values);
    write_column(file, "chunked", chunked_layout(1, chunk, 0), values);
    write_column(file, "gzip", chunked_layout(1, chunk, WITH_SHUFFLE | WITH_GZIP | WITH_CHECKSUM),
                 values);

    hid_t creation = chunked_layout(1, chunk, 0);
    assert_hdf5(H5Pset_scaleoffset(creation, H5Z_SO_INT, H5Z_SO_INT_MINBITS_DEFAULT));
    write_column(file, "scale_offset", creation, values);

    creation = H5Pcreate(H5P_DATASET_CREATE);
    hid_t space = H5Screate_simple(1, (hsize_t[]){SAMPLE_SIZE}, NULL);
    assert_hdf5(H5Pset_virtual(creation, space, ".", "contiguous", space));
    H5Sclose(space);
    write_column(file, "virtual", creation, NULL);

    write_dataset(file, "matrix", H5T_NATIVE_INT32, 2, (hsize_t[]){SAMPLE_ROWS, SAMPLE_WIDTH},
                  H5P_DEFAULT, values);
}

static void write_texts(hid_t file, const int32_t *values) {
    char(*texts)[TEXT_BYTES] = test_allocate(SAMPLE_SIZE, TEXT_BYTES);
    const char **pointers = test_allocate(SAMPLE_SIZE, sizeof *pointers);
    for (size_t i = 0; i < SAMPLE_SIZE; i++) {
        snprintf(texts[i], TEXT_BYTES, "%" PRId32, values[i]);
        pointers[i] = texts[i];
    }
    write_strings(file, "strings", SAMPLE_SIZE, pointers);
    hid_t type = string_type(TEXT_BYTES);
    write_vector(file, "fixed_strings", type, SAMPLE_SIZE, texts);
    H5Tclose(type);
    free((void *)pointers);
    free(texts);
}

static void write_records(hid_t file, const int32_t *values) {
    typedef struct {
        int32_t value;
        double half;
    } record;
    record *records = test_allocate(SAMPLE_SIZE, sizeof *records);
    for (size_t i = 0; i < SAMPLE_SIZE; i++) {
        records[i].value = values[i];
        records[i].half = values[i] / 2.0;
    }
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(record));
    H5Tinsert(type, "value", offsetof(record, value), H5T_NATIVE_INT32);
    H5Tinsert(type, "half", offsetof(record, half), H5T_NATIVE_DOUBLE);
    write_vector(file, "records", type, SAMPLE_SIZE, records);
    H5Tclose(type);
    free(records);
}

void write_sample(const char *path) {
    hid_t file = create_file(path);
    write_group(file, "group");
    write_attribute(file, "group", "count", H5T_NATIVE_INT32, SCALAR, &(int32_t){SAMPLE_SIZE});
    write_string_attribute(file, "group", "title", "sample");
    int32_t *values = sample_values(SAMPLE_SIZE);
    write_numbers(file, values);
    write_texts(file, values);
    write_records(file, values);
    free(values);
    close_file(file);
}

int sample_setup(void **state) {
    (void)state;
    written_path = scratch_file("sample.h5", write_sample);
    return 0;
}

const char *sample_path(void) {
    return written_path;
}

h5reader_dataset *test_dataset(h5reader_file *file, const char *name) {
    h5reader_dataset *dataset = h5reader_open_dataset(file, name);
    assert_made(dataset);
    return dataset;
}

typedef union {
    int64_t number;
    char *text;
} cell;

static void check_cells(cell *cells, bool texts, const h5reader_range *ranges, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (uint64_t index = ranges[i].begin; index < ranges[i].end; index++, cells++) {
            int64_t got = texts ? strtoll(cells->text, NULL, 10) : cells->number;
            assert_that(got == sample_value(index), "element %" PRIu64 " reads as %" PRId64, index,
                        got);
            if (texts) {
                h5reader_free_strings(&cells->text, 1);
            }
        }
    }
}

h5reader_status sample_read_ranges(h5reader_dataset *column, const h5reader_range *ranges,
                                   size_t count) {
    h5reader_selection *selection = h5reader_select_ranges(ranges, count);
    size_t size = h5reader_selection_size(selection);
    bool texts = h5reader_describe(column)->element->type == H5READER_STRING;
    cell *cells = test_allocate(size, sizeof *cells);
    h5reader_status status = h5reader_read_selection(
        column, selection, texts ? H5READER_STRING : H5READER_INT64, cells, size * sizeof *cells);
    if (status == H5READER_OK) {
        check_cells(cells, texts, ranges, count);
    }
    free(cells);
    h5reader_selection_free(selection);
    return status;
}

h5reader_status sample_read(h5reader_dataset *column, uint64_t begin, uint64_t end) {
    return sample_read_ranges(column, &(h5reader_range){begin, end}, 1);
}

h5reader_status sample_read_comb(h5reader_dataset *column, uint64_t first, uint64_t length,
                                 uint64_t step, uint64_t end) {
    h5reader_range *ranges = test_allocate(end / step + 1, sizeof *ranges);
    size_t count = 0;
    for (uint64_t begin = first; begin + length <= end; begin += step) {
        ranges[count++] = (h5reader_range){begin, begin + length};
    }
    h5reader_status status = sample_read_ranges(column, ranges, count);
    free(ranges);
    return status;
}

static h5reader_status read_and_free(h5reader_dataset *dataset, h5reader_selection *selection,
                                     h5reader_type type, void *out, size_t bytes) {
    h5reader_status status = h5reader_read_selection(dataset, selection, type, out, bytes);
    h5reader_selection_free(selection);
    return status;
}

h5reader_status read_all(h5reader_dataset *dataset, h5reader_type type, void *out, size_t bytes) {
    return read_and_free(dataset, h5reader_select_all(), type, out, bytes);
}

h5reader_status read_range(h5reader_dataset *dataset, uint64_t begin, uint64_t end,
                           h5reader_type type, void *out, size_t bytes) {
    return read_and_free(dataset, h5reader_select_ranges(&(h5reader_range){begin, end}, 1), type,
                         out, bytes);
}
