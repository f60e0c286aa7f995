/* The library's own readers of B-trees and heaps beside H5Dread, on files that are made with the
 * creation and access properties which move those structures. */
#include "sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE = 960, CHUNK = 8, REWRITTEN = 40 };

enum {
    USER_BLOCK,
    BLOCK_ADDED_LATER,
    SHORT_ADDRESSES,
    SHORT_LENGTHS,
    SMALL_NODES,
    SHARED_MESSAGES,
    PAGES,
    KEPT_FREE_SPACE,
    ALIGNMENT,
    METADATA_BLOCKS,
    FORMAT_1_8,
    LATEST_FORMAT,
    CACHE_IMAGE,
    PROPERTIES
};

static bool has(unsigned properties, int property) {
    return (properties >> property & 1) != 0;
}

static hid_t creation_list(unsigned p) {
    hid_t list = H5Pcreate(H5P_FILE_CREATE);
    assert_hdf5(H5Pset_userblock(list, has(p, USER_BLOCK) ? 4096 : 0));
    size_t address_bytes = has(p, SHORT_ADDRESSES) ? 4 : 8;
    /* HDF5 overruns its buffers if the two sizes differ in the oldest format. */
    assert_hdf5(H5Pset_sizes(list, address_bytes, has(p, SHORT_LENGTHS) ? 4 : address_bytes));
    if (has(p, SMALL_NODES)) {
        assert_hdf5(H5Pset_istore_k(list, 2));
        assert_hdf5(H5Pset_sym_k(list, 2, 2));
    }
    if (has(p, SHARED_MESSAGES)) {
        assert_hdf5(H5Pset_shared_mesg_nindexes(list, 1));
        assert_hdf5(H5Pset_shared_mesg_index(list, 0, H5O_SHMESG_ALL_FLAG, 1));
    }
    /* HDF5 1.10 crashes as it writes a file that keeps free space and has one of these. */
    bool is_fragile = has(p, SHORT_ADDRESSES) || has(p, SHORT_LENGTHS) || has(p, CACHE_IMAGE);
    assert_hdf5(H5Pset_file_space_strategy(
        list, has(p, PAGES) ? H5F_FSPACE_STRATEGY_PAGE : H5F_FSPACE_STRATEGY_FSM_AGGR,
        has(p, KEPT_FREE_SPACE) && !is_fragile, 1));
    return list;
}

static hid_t access_list(unsigned p, bool leaves_image) {
    hid_t list = H5Pcreate(H5P_FILE_ACCESS);
    if (has(p, ALIGNMENT)) {
        assert_hdf5(H5Pset_alignment(list, 1, 512));
    }
    if (has(p, METADATA_BLOCKS)) {
        assert_hdf5(H5Pset_meta_block_size(list, 65536));
        assert_hdf5(H5Pset_small_data_block_size(list, 0));
    }
    H5F_libver_t oldest = has(p, FORMAT_1_8) || has(p, SHORT_LENGTHS) || has(p, CACHE_IMAGE)
                              ? H5F_LIBVER_V18
                              : H5F_LIBVER_EARLIEST;
    assert_hdf5(H5Pset_libver_bounds(list, has(p, LATEST_FORMAT) ? H5F_LIBVER_LATEST : oldest,
                                     H5F_LIBVER_LATEST));
    H5AC_cache_image_config_t image = {H5AC__CURR_CACHE_IMAGE_CONFIG_VERSION, true, false,
                                       H5AC__CACHE_IMAGE__ENTRY_AGEOUT__NONE};
    assert_hdf5(leaves_image ? H5Pset_mdc_image_config(list, &image) : 0);
    return list;
}

static const char *const columns[] = {"first", "second", "strings", "chunked_strings"};

static hid_t type_of(size_t column) {
    return column < 2 ? H5Tcopy(H5T_NATIVE_INT32) : string_type(H5T_VARIABLE);
}

/* Later values are longer, and compress less, so that they cannot stay where they were. */
static void write_values(hid_t file, size_t column, hsize_t count, bool is_later) {
    static char texts[SIZE][24];
    const char *strings[SIZE];
    int32_t numbers[SIZE];
    for (size_t i = 0; i < count; i++) {
        numbers[i] = is_later ? sample_value(i) * 7919 % 1000003 : (int32_t)(i / CHUNK + column);
        snprintf(texts[i], sizeof texts[i], is_later ? "the later %d" : "%d", numbers[i]);
        strings[i] = texts[i];
    }
    hid_t dataset = H5Dopen2(file, columns[column], H5P_DEFAULT);
    hid_t space = H5Dget_space(dataset);
    hid_t type = type_of(column);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){0}, NULL, &count, NULL);
    assert_hdf5(H5Dwrite(dataset, type, space, space, H5P_DEFAULT,
                         column < 2 ? (void *)numbers : (void *)strings));
    H5Tclose(type);
    H5Sclose(space);
    H5Dclose(dataset);
}

static void put_block_before(const char *path) {
    enum { BLOCK = 8192, LARGEST_FILE = 1 << 22 };
    char *bytes = test_allocate(LARGEST_FILE, 1);
    FILE *stream = fopen(path, "rb");
    assert_that(stream != NULL, "cannot open %s", path);
    size_t size = fread(bytes + BLOCK, 1, LARGEST_FILE - BLOCK, stream);
    assert_true(feof(stream));
    fclose(stream);
    write_bytes(path, 0, bytes, BLOCK + size);
    free(bytes);
}

/* The file is written, and then opened again to rewrite a part of each dataset. */
static void write_file(const char *path, unsigned p) {
    hid_t creation = creation_list(p);
    hid_t access = access_list(p, false);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    assert_hdf5(file);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        hid_t layout = i == 2 ? H5Pcreate(H5P_DATASET_CREATE)
                              : chunked_layout(1, (hsize_t[]){CHUNK}, WITH_GZIP);
        hid_t type = type_of(i);
        write_dataset(file, columns[i], type, 1, (hsize_t[]){SIZE}, layout, NULL);
        write_values(file, i, SIZE, false);
        H5Tclose(type);
        H5Pclose(layout);
    }
    close_file(file);
    H5Pclose(access);
    access = access_list(p, has(p, CACHE_IMAGE));
    file = H5Fopen(path, H5F_ACC_RDWR, access);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        write_values(file, i, REWRITTEN, true);
    }
    write_string_attribute(file, "first", "title", "an attribute");
    close_file(file);
    H5Pclose(access);
    H5Pclose(creation);
    if (has(p, BLOCK_ADDED_LATER) && !has(p, USER_BLOCK)) {
        put_block_before(path);
    }
}

static void compare_column(hid_t plain, h5reader_file *file, size_t column) {
    static union {
        int32_t numbers[SIZE];
        char *strings[SIZE];
    } theirs, ours;
    hid_t dataset = H5Dopen2(plain, columns[column], H5P_DEFAULT);
    hid_t type = type_of(column);
    assert_hdf5(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, &theirs));
    H5Tclose(type);
    H5Dclose(dataset);
    h5reader_dataset *own = test_dataset(file, columns[column]);
    assert_ok(read_all(own, H5READER_NATIVE, &ours, sizeof ours));
    for (size_t i = 0; i < SIZE; i++) {
        assert_that(column < 2 ? ours.numbers[i] == theirs.numbers[i]
                               : strcmp(ours.strings[i], theirs.strings[i]) == 0,
                    "element %zu of %s differs", i, columns[column]);
        H5free_memory(column < 2 ? NULL : theirs.strings[i]);
    }
    h5reader_free_values(own, &ours, SIZE);
    h5reader_close_dataset(own);
}

static void compare_file(unsigned properties) {
    test_context("properties %#x", properties);
    const char *path = scratch_path("varied.h5");
    write_file(path, properties);
    hid_t plain = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    assert_hdf5(plain);
    h5reader_file *file = test_open(path, "backend=serial");
    for (size_t column = 0; column < COUNT_OF(columns); column++) {
        compare_column(plain, file, column);
    }
    char *title = NULL;
    assert_ok(h5reader_read_attribute(file, "first", "title", H5READER_STRING, (void *)&title,
                                      sizeof title));
    assert_string_equal(title, "an attribute");
    h5reader_free_strings(&title, 1);
    h5reader_close_file(file);
    close_file(plain);
}

static void each_property_alone_reads_as_in_hdf5(void **state) {
    (void)state;
    for (int property = 0; property < PROPERTIES; property++) {
        compare_file(1U << property);
    }
}

static void mixed_properties_read_as_in_hdf5(void **state) {
    (void)state;
    for (uint64_t seed = test_first_seed(); seed < test_first_seed() + test_seed_count(30);
         seed++) {
        test_random random = {seed};
        uint64_t some = random_below(&random, 1U << PROPERTIES);
        compare_file((unsigned)(some & random_below(&random, 1U << PROPERTIES)));
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_property_alone_reads_as_in_hdf5),
        cmocka_unit_test(mixed_properties_read_as_in_hdf5),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
