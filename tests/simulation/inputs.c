/* Writes the workloads' files. The large datasets are holes, whose values the storage makes up. */
#include "workloads.h"

#include <h5reader/grid.h>
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECKED(call) checked(call, #call)

static uint64_t dataset_bytes;

static hid_t checked(hid_t result, const char *call) {
    require(result >= 0, "%s failed", call);
    return result;
}

/* NULL `values` leave it unwritten. */
static hid_t put_dataset(hid_t file, const char *name, hid_t type, int axis_count,
                         const hsize_t *shape, hid_t creation, const void *values) {
    const hid_t links = H5Pcreate(H5P_LINK_CREATE);
    const hid_t space = H5Screate_simple(axis_count, shape, NULL);
    H5Pset_create_intermediate_group(links, 1);
    const hid_t dataset =
        CHECKED(H5Dcreate2(file, name, type, space, links, creation, H5P_DEFAULT));
    if (values != NULL) {
        CHECKED(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    }
    H5Sclose(space);
    H5Pclose(links);
    return dataset;
}

/* A dataset gets its place when it is first written to. That comes after all have been made, so
 * they follow the metadata, one after another. */
static void write_holes(const char *path, int count, int axis_count, const hsize_t *shape) {
    const hid_t file = CHECKED(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    const hid_t space = H5Screate_simple(axis_count, shape, NULL);
    hid_t *datasets = zeros((size_t)count, sizeof *datasets);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    for (int i = 0; i < count; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "%d", i);
        datasets[i] = put_dataset(file, name, H5T_NATIVE_UINT32, axis_count, shape, creation, NULL);
    }
    dataset_bytes = 4 * (uint64_t)H5Sget_simple_extent_npoints(space);
    H5Sselect_elements(space, H5S_SELECT_SET, 1, (hsize_t[H5S_MAX_RANK]){0});
    for (int i = 0; i < count; i++) {
        CHECKED(H5Dwrite(datasets[i], H5T_NATIVE_UINT32, space, space, H5P_DEFAULT, &i));
        const uint64_t offset = H5Dget_offset(datasets[i]);
        input.made_up_from = i == 0 ? offset : input.made_up_from;
        require(offset % 4 == 0 && offset == input.made_up_from + (uint64_t)i * dataset_bytes,
                "HDF5 placed the datasets apart");
        H5Dclose(datasets[i]);
    }
    free(datasets);
    H5Sclose(space);
    H5Pclose(creation);
    CHECKED(H5Fclose(file));
}

uint32_t made_up_value(size_t dataset, uint64_t index) {
    return made_up_word(input.made_up_from + dataset * dataset_bytes + 4 * index);
}

void write_columns(const char *path) {
    write_holes(path, COLUMN_COUNT, 1, &(hsize_t){1 << 30});
}

void write_small_columns(const char *path) {
    write_holes(path, SMALL_COLUMN_COUNT, 1, &(hsize_t){SMALL_COLUMN_ROWS});
}

void write_mesh(const char *path) {
    int dims[3] = {0};
    hsize_t shape[3];
    h5reader_dims_create_weighted(job_size, 3, NULL, dims);
    for (int k = 0; k < 3; k++) {
        shape[k] = (hsize_t)dims[k] * BLOCK_EDGE;
    }
    write_holes(path, 1, 3, shape);
}

static double *count_from(uint64_t first, size_t count) {
    double *values = zeros(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = (double)(first + i + 1);
    }
    return values;
}

void write_tables(const char *path) {
    static char texts[STRING_COUNT][8];
    static char *strings[STRING_COUNT];
    static uint32_t numbers[GZIP_ROWS];
    for (int i = 0; i < STRING_COUNT; i++) {
        (void)snprintf(strings[i] = texts[i], sizeof texts[i], "%d", i + 1);
    }
    for (uint32_t i = 0; i < GZIP_ROWS; i++) {
        numbers[i] = i + 1;
    }
    const hid_t file = CHECKED(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    const hid_t text = H5Tcopy(H5T_C_S1);
    H5Pset_chunk(creation, 1, &(hsize_t){4096});
    H5Pset_deflate(creation, 1);
    H5Tset_size(text, H5T_VARIABLE);
    H5Dclose(
        put_dataset(file, "gzip", H5T_NATIVE_UINT32, 1, &(hsize_t){GZIP_ROWS}, creation, numbers));
    H5Dclose(put_dataset(file, "strings", text, 1, &(hsize_t){STRING_COUNT}, H5P_DEFAULT,
                         (void *)strings));
    H5Tclose(text);
    H5Pclose(creation);
    CHECKED(H5Fclose(file));
}

void write_attributes(const char *path) {
    const hid_t file = CHECKED(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    const hid_t space = H5Screate_simple(1, &(hsize_t){ATTRIBUTE_SIZE}, NULL);
    for (int i = 0; i < OBJECT_COUNT; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "objects/%d", i);
        double *values = count_from((uint64_t)i * ATTRIBUTE_SIZE, ATTRIBUTE_SIZE);
        const hid_t dataset =
            put_dataset(file, name, H5T_NATIVE_DOUBLE, 1, &(hsize_t){1}, H5P_DEFAULT, values);
        const hid_t attribute =
            H5Acreate2(dataset, "values", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT);
        CHECKED(H5Awrite(attribute, H5T_NATIVE_DOUBLE, values));
        H5Aclose(attribute);
        H5Dclose(dataset);
        free(values);
    }
    H5Sclose(space);
    CHECKED(H5Fclose(file));
}

void write_zones(const char *path) {
    const hid_t file = CHECKED(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    for (int i = 0; i < job_size * ZONE_FIELDS; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "zones/%d/%d", i / ZONE_FIELDS, i % ZONE_FIELDS);
        double *values = count_from((uint64_t)i * FIELD_SIZE, FIELD_SIZE);
        H5Dclose(put_dataset(file, name, H5T_NATIVE_DOUBLE, 1, &(hsize_t){FIELD_SIZE}, H5P_DEFAULT,
                             values));
        free(values);
    }
    CHECKED(H5Fclose(file));
}

static void put_indices(hid_t file, const char *name, hsize_t count) {
    uint64_t *values = zeros(count, sizeof *values);
    for (uint64_t i = 0; i < count; i++) {
        values[i] = i;
    }
    H5Dclose(put_dataset(file, name, H5T_NATIVE_UINT64, 1, &count, H5P_DEFAULT, values));
    free(values);
}

void write_report(const char *path) {
    const hid_t file = CHECKED(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    double *values = count_from(0, (size_t)REPORT_FRAMES * OUTPUT_NODES);
    H5Dclose(put_dataset(file, "report/cells/data", H5T_NATIVE_DOUBLE, 2,
                         (hsize_t[]){REPORT_FRAMES, OUTPUT_NODES}, H5P_DEFAULT, values));
    H5Dclose(put_dataset(file, "report/cells/mapping/time", H5T_NATIVE_DOUBLE, 1, &(hsize_t){3},
                         H5P_DEFAULT, (double[]){0, REPORT_FRAMES, 1}));
    put_indices(file, "report/cells/mapping/node_ids", OUTPUT_NODES);
    put_indices(file, "report/cells/mapping/index_pointers", OUTPUT_NODES + 1);
    put_indices(file, "report/cells/mapping/element_ids", OUTPUT_NODES);
    free(values);
    CHECKED(H5Fclose(file));
}

void write_spikes(const char *path) {
    const hid_t file = CHECKED(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    double *times = count_from(0, OUTPUT_NODES);
    H5Dclose(put_dataset(file, "spikes/cells/timestamps", H5T_NATIVE_DOUBLE, 1,
                         &(hsize_t){OUTPUT_NODES}, H5P_DEFAULT, times));
    put_indices(file, "spikes/cells/node_ids", OUTPUT_NODES);
    free(times);
    CHECKED(H5Fclose(file));
}
