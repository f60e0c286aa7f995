#include "tree_file.h"

#include <stdio.h>
#include <string.h>

static const char *written_path;

const char *zone_path(int32_t zone, char path[ZONE_PATH_CAPACITY]) {
    snprintf(path, ZONE_PATH_CAPACITY, "zones/%d/x", zone);
    return path;
}

static void write_zones(hid_t file) {
    hid_t chunked = chunked_layout(1, &(hsize_t){1}, 0);
    char path[ZONE_PATH_CAPACITY];
    for (int32_t i = 0; i < ZONE_COUNT; i++) {
        write_dataset(file, zone_path(i, path), H5T_NATIVE_INT32, 1, &(hsize_t){1},
                      i % 2 ? chunked : H5P_DEFAULT, &i);
        write_attribute(file, path, "number", H5T_NATIVE_INT32, SCALAR, &i);
    }
    H5Pclose(chunked);
}

/* Two values, in each layout and as an attribute. Closes `type`. */
static void write_kind(hid_t kinds, const char *name, hid_t type, const void *values) {
    hid_t layouts[] = {H5Pcreate(H5P_DATASET_CREATE), H5Pcreate(H5P_DATASET_CREATE),
                       chunked_layout(1, &(hsize_t){1}, WITH_GZIP)};
    H5Pset_layout(layouts[1], H5D_COMPACT);
    char path[64];
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        snprintf(path, sizeof path, "%s%zu", name, i);
        write_dataset(kinds, path, type, 1, &(hsize_t){2}, layouts[i], values);
        H5Pclose(layouts[i]);
    }
    snprintf(path, sizeof path, "unwritten_%s", name);
    write_dataset(kinds, path, type, 2, (hsize_t[]){1, 2}, H5P_DEFAULT, NULL);
    write_attribute(kinds, ".", name, type, 2, values);
    H5Tclose(type);
}

typedef struct {
    int64_t number;
    const char *names[2];
    hvl_t list;
} mixed;

static hid_t mixed_type(void) {
    hid_t text = string_type(H5T_VARIABLE);
    hid_t fields[] = {H5Tarray_create2(text, 1, &(hsize_t){2}), H5Tvlen_create(text)};
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(mixed));
    H5Tinsert(type, "number", offsetof(mixed, number), H5T_NATIVE_INT64);
    H5Tinsert(type, "names", offsetof(mixed, names), fields[0]);
    H5Tinsert(type, "list", offsetof(mixed, list), fields[1]);
    H5Tclose(fields[0]);
    H5Tclose(fields[1]);
    H5Tclose(text);
    return type;
}

static void write_kinds(hid_t file) {
    write_group(file, "kinds");
    hid_t kinds = H5Gopen2(file, "kinds", H5P_DEFAULT);
    const char *texts[] = {"one", "", "three"};
    write_kind(kinds, "double", H5Tcopy(H5T_NATIVE_DOUBLE), (double[]){0.5, -2});
    write_kind(kinds, "swapped", H5Tcopy(H5T_STD_I16BE), (int16_t[]){1, 2});
    write_kind(kinds, "fixed", string_type(3), "ab\0cd");
    write_kind(kinds, "text", string_type(H5T_VARIABLE), (const void *)texts);
    write_kind(kinds, "sequence", H5Tvlen_create(H5T_NATIVE_INT16),
               (hvl_t[]){{3, (int16_t[]){7, 8, 9}}, {0, NULL}});
    write_kind(kinds, "mixed", mixed_type(),
               (mixed[]){{1, {"a", "bc"}, {3, (void *)texts}}, {2, {"", "d"}, {0, NULL}}});
    hid_t colours = H5Tenum_create(H5T_NATIVE_INT8);
    H5Tenum_insert(colours, "red", &(int8_t){-1});
    H5Tenum_insert(colours, "green", &(int8_t){4});
    assert_hdf5(H5Tcommit2(kinds, "colours", colours, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    write_kind(kinds, "enum", colours, (int8_t[]){4, -1});
    write_dataset(kinds, "scalar", H5T_NATIVE_FLOAT, 0, NULL, H5P_DEFAULT, &(float){3});
    write_attribute(kinds, "scalar", "none", H5T_NATIVE_INT8, 0, "");
    H5Gclose(kinds);
}

static void write_links(hid_t file) {
    static const int32_t large[2000] = {1, 2, 3};
    write_group(file, "links/inner");
    write_attribute(file, "links", "large", H5T_NATIVE_INT32, COUNT_OF(large), large);
    assert_hdf5(H5Lcreate_hard(file, "links", file, "links/inner/up", H5P_DEFAULT, H5P_DEFAULT));
    assert_hdf5(H5Lcreate_hard(file, "kinds/text0", file, "links/twin", H5P_DEFAULT, H5P_DEFAULT));
    assert_hdf5(H5Lcreate_soft("/zones/7", file, "links/soft", H5P_DEFAULT, H5P_DEFAULT));
    assert_hdf5(H5Lcreate_soft("nothing", file, "links/broken", H5P_DEFAULT, H5P_DEFAULT));
    assert_hdf5(H5Lcreate_external("far.h5", "kinds", file, "links/far", H5P_DEFAULT, H5P_DEFAULT));
}

static void write_tree(const char *path) {
    hid_t file = create_file(path);
    write_zones(file);
    write_kinds(file);
    write_links(file);
    close_file(file);
}

static void write_far(const char *path) {
    hid_t file = create_file(path);
    write_kinds(file);
    close_file(file);
}

int tree_setup(void **state) {
    (void)state;
    scratch_file("far.h5", write_far);
    written_path = scratch_file("tree.h5", write_tree);
    return 0;
}

const char *tree_path(void) {
    return written_path;
}
