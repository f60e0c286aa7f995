#include "arrays.h"

#include "codecs.h"

#include <stdlib.h>
#include <string.h>

hid_t array_type(const array *of) {
    return of->doubles ? H5T_NATIVE_DOUBLE : value_type(of->values);
}

size_t element_bytes(const array *of) {
    return of->doubles ? sizeof(double) : ELEMENT_BYTES;
}

box whole_box(const array *of) {
    box whole = {0};
    memcpy(whole.count, of->shape, sizeof whole.count);
    return whole;
}

uint64_t box_size(const array *of, const box *part) {
    uint64_t size = 1;
    for (int axis = 0; axis < of->axis_count; axis++) {
        size *= part->count[axis];
    }
    return size;
}

uint64_t place_in_array(const array *of, const box *part, uint64_t place_in_box) {
    uint64_t place = 0;
    uint64_t stride = 1;
    for (int axis = of->axis_count - 1; axis >= 0; axis--) {
        place += (part->start[axis] + place_in_box % part->count[axis]) * stride;
        place_in_box /= part->count[axis];
        stride *= of->shape[axis];
    }
    return place;
}

char *put_value(const array *of, uint64_t place, char *out) {
    uint32_t bits = value_at(of->values, 0, place);
    memcpy(out, &bits, sizeof bits);
    if (of->doubles) {
        float value = 0;
        memcpy(&value, &bits, sizeof value);
        memcpy(out, &(double){value}, sizeof(double));
    }
    return out + element_bytes(of);
}

static void write_array(const char *path, const void *context) {
    const array *of = context;
    box whole = whole_box(of);
    box chunk = {0};
    for (int axis = 0; axis < of->axis_count; axis++) {
        chunk.count[axis] = least_of(of->chunk[axis], of->shape[axis]);
    }
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (of->codec != NULL) {
        checked(H5Pset_chunk(creation, of->axis_count, chunk.count));
        add_codec(creation, of->codec, box_size(of, &chunk) * element_bytes(of));
    }
    hid_t file = checked(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t space = checked(H5Screate_simple(of->axis_count, of->shape, NULL));
    hid_t dataset = checked(H5Dcreate2(file, column_names[0], array_type(of), space, H5P_DEFAULT,
                                       creation, H5P_DEFAULT));
    uint64_t size = box_size(of, &whole);
    char *values = allocate(size, element_bytes(of));
    for (uint64_t place = 0; place < size; place++) {
        put_value(of, place, values + place * element_bytes(of));
    }
    checked(H5Dwrite(dataset, array_type(of), H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    free(values);
    checked(H5Dclose(dataset));
    H5Sclose(space);
    H5Pclose(creation);
    checked(H5Fclose(file));
}

char *array_file(const settings *with, const array *of) {
    return cached_file(with, of->name, of->shape[0], write_array, of);
}
