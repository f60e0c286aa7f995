#include "tables.h"

#include "codecs.h"
#include "random.h"
#include "team.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { CHUNKS_A_WRITE = 256 };

const char *const column_names[MOST_COLUMNS] = {"0", "1", "2", "3",  "4",  "5",  "6",
                                                "7", "8", "9", "10", "11", "12", "13"};

const table edge_columns = {"edges", VALUES_SMALL_INTEGERS, 8, 0, 16000000, 0, NULL};
const table gzip_edge_columns = {"gzip-edges", VALUES_SMALL_INTEGERS, 8, 0, 2000000, 16384, "gzip"};

hid_t value_type(value_kind values) {
    return values == VALUES_SMALL_INTEGERS || values == VALUES_COUNTS ? H5T_NATIVE_UINT32
                                                                      : H5T_NATIVE_FLOAT;
}

static float normal_value(uint64_t bits) {
    float radius = sqrtf(-2 * logf((float)((bits >> 40U) + 1) * 0x1p-24F));
    float angle = (float)(bits & 0xFFFFFFU) * 0x1p-24F * 2 * (float)M_PI;
    return rintf(radius * cosf(angle) * 100) / 100;
}

static uint32_t poisson_value(uint64_t bits) {
    const double mean = 0.3;
    double left = (double)(bits >> 40U) * 0x1p-24;
    double probability = exp(-mean);
    uint32_t count = 0;
    while (left >= probability) {
        left -= probability;
        probability *= mean / ++count;
    }
    return count;
}

uint32_t value_at(value_kind values, size_t column, uint64_t place) {
    uint64_t bits = random_next(&(test_random){place * MOST_COLUMNS + column});
    if (values == VALUES_COUNTS) {
        return poisson_value(bits);
    }
    if (values == VALUES_SMALL_INTEGERS) {
        return (uint32_t)(bits & 0xFFFFFU);
    }
    float value =
        values == VALUES_NORMAL_FLOATS ? normal_value(bits) : (float)(bits >> 40U) * 0x1p-24F;
    uint32_t stored = 0;
    memcpy(&stored, &value, sizeof stored);
    return stored;
}

static hid_t creation_properties(const table *of) {
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    checked(H5Pset_alloc_time(creation, of->chunk ? H5D_ALLOC_TIME_INCR : H5D_ALLOC_TIME_EARLY));
    checked(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    if (of->chunk) {
        checked(H5Pset_chunk(creation, 1, (hsize_t[]){least_of(of->chunk, of->length)}));
    }
    if (of->codec) {
        add_codec(creation, of->codec, least_of(of->chunk, of->length) * ELEMENT_BYTES);
    }
    return creation;
}

static void write_values(const table *of, size_t column, hid_t dataset, hid_t space) {
    uint64_t step = of->chunk ? of->chunk * CHUNKS_A_WRITE : 4 * MIB;
    uint32_t *values = allocate(step, sizeof *values);
    int skipped = of->row_count == 0;
    for (uint64_t row = 0; row == 0 || row < of->row_count; row++) {
        for (uint64_t begin = 0; begin < of->length; begin += step) {
            hsize_t start[] = {row, begin};
            hsize_t count[] = {1, least_of(step, of->length - begin)};
            for (uint64_t index = 0; index < count[1]; index++) {
                values[index] = value_at(of->values, column, row * of->length + begin + index);
            }
            hid_t memory = H5Screate_simple(2 - skipped, count + skipped, NULL);
            checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, start + skipped, NULL,
                                        count + skipped, NULL));
            checked(H5Dwrite(dataset, value_type(of->values), memory, space, H5P_DEFAULT, values));
            H5Sclose(memory);
        }
    }
    free(values);
}

static void write_table(const char *path, const void *context) {
    const table *of = context;
    hid_t file = checked(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t creation = creation_properties(of);
    hsize_t shape[] = {of->row_count, of->length};
    int skipped = of->row_count == 0;
    hid_t space = H5Screate_simple(2 - skipped, shape + skipped, NULL);
    for (size_t column = 0; column < of->column_count; column++) {
        hid_t dataset = checked(H5Dcreate2(file, column_names[column], value_type(of->values),
                                           space, H5P_DEFAULT, creation, H5P_DEFAULT));
        write_values(of, column, dataset, space);
        checked(H5Dclose(dataset));
    }
    H5Sclose(space);
    H5Pclose(creation);
    checked(H5Fclose(file));
}

/* Dirty pages could not be evicted, and writing them back would disturb the timing. */
static void flush_to_disk(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    require(descriptor >= 0 && fsync(descriptor) == 0);
    close(descriptor);
}

static void copy_file(const char *path, const void *original) {
    int from = open(original, O_RDONLY | O_CLOEXEC);
    int to = creat(path, 0644);
    require(from >= 0 && to >= 0);
    while (checked(sendfile(to, from, NULL, 64 * MIB)) > 0) {
    }
    require(close(to) == 0);
    close(from);
}

static char *file_in(const char *folder, const char *name, uint64_t size,
                     void (*write)(const char *path, const void *context), const void *context) {
    char *path = NULL;
    require(asprintf(&path, "%s/%s-%" PRIu64 ".h5", folder, name, size) > 0);
    if (team_rank() == 0 && access(path, F_OK) != 0) {
        char *draft = NULL;
        require(asprintf(&draft, "%s.%d.draft", path, (int)getpid()) > 0);
        write(draft, context);
        flush_to_disk(draft);
        require(rename(draft, path) == 0);
        free(draft);
    }
    team_wait();
    return path;
}

char *cached_file(const settings *with, const char *name, uint64_t size,
                  void (*write)(const char *path, const void *context), const void *context) {
    char *original = file_in(with->folder, name, size, write, context);
    if (with->copies == NULL) {
        return original;
    }
    char *copy = file_in(with->copies, name, size, copy_file, original);
    free(original);
    return copy;
}

char *table_file(const settings *with, const table *of) {
    return cached_file(with, of->name, of->length, write_table, of);
}
