#include "circuit_table.h"

#include <stdio.h>
#include <stdlib.h>

static hid_t table_layout(circuit_writer *writer, hsize_t rows, bool tunable) {
    const circuit_options *options = writer->options;
    const hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
    const hsize_t chunk = options->chunk_rows < rows ? options->chunk_rows : rows;
    if (tunable && chunk > 0) {
        writer->failed |= H5Pset_chunk(layout, 1, &chunk) < 0;
        if (options->gzip_level > 0) {
            writer->failed |= H5Pset_shuffle(layout) < 0;
            writer->failed |= H5Pset_deflate(layout, options->gzip_level) < 0;
        }
    }
    return layout;
}

circuit_table circuit_create_table(circuit_writer *writer, const char *group, const char *name,
                                   hid_t type, hsize_t rows, hsize_t width, bool tunable) {
    circuit_table table = {H5I_INVALID_HID, type, width, 0};
    if (writer->failed) {
        return table;
    }
    char path[128];
    snprintf(path, sizeof path, "%s/%s", group, name);
    const hid_t space = H5Screate_simple(width > 1 ? 2 : 1, (hsize_t[]){rows, width}, NULL);
    const hid_t layout = table_layout(writer, rows, tunable);
    const hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    table.dataset = H5Dcreate2(writer->file, path, type, space, links, layout, H5P_DEFAULT);
    writer->failed |= table.dataset < 0;
    H5Pclose(links);
    H5Pclose(layout);
    H5Sclose(space);
    return table;
}

void circuit_append(circuit_writer *writer, circuit_table *table, hsize_t rows,
                    const void *values) {
    if (writer->failed || rows == 0) {
        return;
    }
    const hsize_t start[] = {table->written, 0};
    const hsize_t shape[] = {rows, table->width};
    const hid_t memory = H5Screate_simple(table->width > 1 ? 2 : 1, shape, NULL);
    const hid_t space = H5Dget_space(table->dataset);
    writer->failed = H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, shape, NULL) < 0 ||
                     H5Dwrite(table->dataset, table->type, memory, space, H5P_DEFAULT, values) < 0;
    table->written += rows;
    H5Sclose(space);
    H5Sclose(memory);
}

void circuit_label(circuit_writer *writer, const circuit_table *table, const char *name,
                   const char *text) {
    if (writer->failed) {
        return;
    }
    const hid_t type = circuit_string_type();
    const hid_t space = H5Screate(H5S_SCALAR);
    const hid_t label = H5Acreate2(table->dataset, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    writer->failed = H5Awrite(label, type, &text) < 0;
    H5Aclose(label);
    H5Sclose(space);
    H5Tclose(type);
}

void circuit_close_table(circuit_writer *writer, const circuit_table *table) {
    if (table->dataset >= 0) {
        writer->failed |= H5Dclose(table->dataset) < 0;
    }
}

hid_t circuit_string_type(void) {
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

void *circuit_allocate(circuit_writer *writer, size_t count, size_t size) {
    void *memory = writer->failed ? NULL : calloc(count + 1, size);
    writer->failed = memory == NULL;
    return memory;
}
