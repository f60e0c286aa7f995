/* Object references, old and new, and the paths that they name. */
#include "sample.h"

#include <string.h>

enum { COUNT = 4 };
static const char *const targets[COUNT] = {"/group/x", "", "/", "/group"};

/* The references themselves, in records, and in the sequence of an attribute, as netCDF has. */
static void write_forms(hid_t file, const char *kind, hid_t type, const void *references) {
    write_group(file, kind);
    hid_t group = H5Gopen2(file, kind, H5P_DEFAULT);
    write_vector(group, "plain", type, COUNT, references);
    hid_t record = H5Tcreate(H5T_COMPOUND, H5Tget_size(type));
    H5Tinsert(record, "target", 0, type);
    write_vector(group, "records", record, COUNT, references);
    hid_t list = H5Tvlen_create(type);
    write_attribute(group, "plain", "list", list, 1, &(hvl_t){COUNT, (void *)references});
    H5Tclose(list);
    H5Tclose(record);
    H5Gclose(group);
}

/* As MATLAB's cells and JLD2's fields may be, these are reached only through references. */
static void write_cells(hid_t file) {
    hobj_ref_t cells[COUNT];
    for (int32_t i = 0; i < COUNT; i++) {
        hid_t layout = i % 2 ? chunked_layout(1, &(hsize_t){1}, WITH_GZIP) : H5P_DEFAULT;
        write_dataset(file, "cell", H5T_NATIVE_INT32, 1, &(hsize_t){2}, layout,
                      (int32_t[]){i, 100 + i});
        write_attribute(file, "cell", "place", H5T_NATIVE_INT32, SCALAR, &i);
        assert_hdf5(H5Rcreate(&cells[i], file, "cell", H5R_OBJECT, -1));
        hid_t cell = H5Dopen2(file, "cell", H5P_DEFAULT);
        assert_hdf5(H5Oincr_refcount(cell));
        assert_hdf5(H5Ldelete(file, "cell", H5P_DEFAULT));
        H5Dclose(cell);
        assert_hdf5(i % 2 ? H5Pclose(layout) : 0);
    }
    write_vector(file, "old/cells", H5T_STD_REF_OBJ, COUNT, cells);
    write_attribute(file, "old", "cells", H5T_STD_REF_OBJ, COUNT, cells);
}

static void write_references(const char *path) {
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_userblock(creation, 512);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, H5P_DEFAULT);
    write_vector(file, "group/x", H5T_NATIVE_INT32, 1, (int32_t[]){1});
    hobj_ref_t old[COUNT] = {0};
    for (size_t i = 0; i < COUNT; i++) {
        assert_hdf5(*targets[i] ? H5Rcreate(&old[i], file, targets[i], H5R_OBJECT, -1) : 0);
    }
    write_forms(file, "old", H5T_STD_REF_OBJ, old);
    write_cells(file);
#if H5_VERSION_GE(1, 12, 0)
    H5R_ref_t new[COUNT + 1];
    memset(new, 0, sizeof new);
    for (size_t i = 0; i < COUNT; i++) {
        assert_hdf5(*targets[i] ? H5Rcreate_object(file, targets[i], H5P_DEFAULT, &new[i]) : 0);
    }
    assert_hdf5(H5Rcreate_attr(file, "old/plain", "list", H5P_DEFAULT, &new[COUNT]));
    write_forms(file, "new", H5T_STD_REF, new);
    write_vector(file, "attribute_reference", H5T_STD_REF, 1, &new[COUNT]);
    for (size_t i = 0; i <= COUNT; i++) {
        H5Rdestroy(&new[i]);
    }
#endif
    close_file(file);
    H5Pclose(creation);
}

static void write_link(const char *path) {
    hid_t file = create_file(path);
    assert_hdf5(H5Lcreate_external("references.h5", "old", file, "far", H5P_DEFAULT, H5P_DEFAULT));
    close_file(file);
}

static int write_files(void **state) {
    (void)state;
    scratch_file("references.h5", write_references);
    scratch_file("linking.h5", write_link);
    return 0;
}

/* Each rank asks for different ones. */
static void expect_targets(h5reader_dataset *dataset, const uint64_t *references) {
    size_t first = (size_t)test_rank() % COUNT;
    char *paths[COUNT];
    assert_ok(h5reader_reference_paths(dataset, references + first, COUNT - first, paths));
    for (size_t i = first; i < COUNT; i++) {
        assert_string_equal(paths[i - first], targets[i]);
    }
    h5reader_free_strings(paths, COUNT - first);
}

static void check_forms(const char *backend, const char *file_name, const char *group) {
    char name[64];
    h5reader_file *file = test_open(scratch_path("%s", file_name), "backend=%s", backend);
    snprintf(name, sizeof name, "%s/records", group);
    h5reader_dataset *records = test_dataset(file, name);
    snprintf(name, sizeof name, "%s/plain", group);
    h5reader_dataset *columns[] = {test_dataset(file, name),
                                   h5reader_open_field(records, "target")};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        uint64_t references[COUNT];
        assert_ok(read_all(columns[i], H5READER_NATIVE, references, sizeof references));
        expect_targets(columns[i], references);
        h5reader_close_dataset(columns[i]);
    }
    h5reader_dataset *attribute = h5reader_open_attribute(file, name, "list");
    hvl_t list = {0};
    assert_ok(read_all(attribute, H5READER_NATIVE, &list, sizeof list));
    assert_int_equal(list.len, COUNT);
    expect_targets(attribute, list.p);
    h5reader_free_values(attribute, &list, 1);
    h5reader_close_dataset(attribute);
    h5reader_close_dataset(records);
    h5reader_close_file(file);
}

static void old_references_give_their_paths(const char *backend) {
    check_forms(backend, "references.h5", "old");
    check_forms(backend, "linking.h5", "far");
}

#if H5_VERSION_GE(1, 12, 0)
static void new_references_give_their_paths(const char *backend) {
    check_forms(backend, "references.h5", "new");
    h5reader_file *file = test_open(scratch_path("references.h5"), "backend=%s", backend);
    h5reader_dataset *dataset = test_dataset(file, "attribute_reference");
    uint64_t reference = 0;
    char *path = NULL;
    assert_ok(read_all(dataset, H5READER_NATIVE, &reference, sizeof reference));
    assert_fails(h5reader_reference_paths(dataset, &reference, 1, &path),
                 H5READER_ERROR_UNSUPPORTED, "an attribute");
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
}
#endif

static void expect_place(h5reader_dataset *cell, int32_t place) {
    h5reader_listing *names = h5reader_list_attributes_of(cell);
    assert_made(names);
    assert_int_equal(names->count, 1);
    h5reader_dataset *attribute = h5reader_open_attribute_of(cell, names->names[0]);
    assert_int_equal(h5reader_describe(attribute)->is_linked, h5reader_describe(cell)->is_linked);
    int32_t found = -1;
    assert_ok(read_all(attribute, H5READER_INT32, &found, sizeof found));
    assert_int_equal(found, place);
    assert_refused(h5reader_open_attribute_of(cell, "x"), H5READER_ERROR_NOT_FOUND,
                   "attribute 'x'");
    assert_refused(h5reader_list_attributes_of(attribute), H5READER_ERROR_TYPE, "an attribute");
    h5reader_close_dataset(attribute);
    h5reader_listing_free(names);
}

static void expect_cells(h5reader_dataset *cells, int32_t first) {
    uint64_t references[COUNT];
    assert_ok(read_all(cells, H5READER_NATIVE, references, sizeof references));
    for (int32_t i = first; i < COUNT; i++) {
        h5reader_dataset *cell = h5reader_open_reference(cells, references[i]);
        int32_t values[2];
        assert_ok(read_all(cell, H5READER_INT32, values, sizeof values));
        assert_memory_equal(values, ((int32_t[]){i, 100 + i}), sizeof values);
        assert_int_equal(h5reader_describe(cell)->is_linked,
                         strstr(h5reader_describe(cells)->name, "far") != NULL);
        expect_place(cell, i);
        h5reader_close_dataset(cell);
    }
    h5reader_close_dataset(cells);
}

static void check_cells(const char *backend, const char *file_name, const char *group) {
    char name[64];
    snprintf(name, sizeof name, "%s/cells", group);
    h5reader_file *file = test_open(scratch_path("%s", file_name), "backend=%s", backend);
    expect_cells(test_dataset(file, name), 0);
    expect_cells(h5reader_open_attribute(file, group, "cells"), 0);
    h5reader_file *view = h5reader_open_view(file, group);
    expect_cells(test_dataset(view, name), test_rank());
    expect_cells(h5reader_open_attribute(view, group, "cells"), test_rank());
    h5reader_close_file(view);
    h5reader_close_file(file);
}

static void a_reference_opens_a_dataset_that_has_no_path(const char *backend) {
    check_cells(backend, "references.h5", "old");
    check_cells(backend, "linking.h5", "far");
}

static void a_reference_to_no_dataset_is_refused(void **state) {
    (void)state;
    h5reader_file *file = test_open(scratch_path("references.h5"), "backend=auto");
    h5reader_dataset *dataset = test_dataset(file, "old/plain");
    uint64_t references[COUNT];
    assert_ok(read_all(dataset, H5READER_NATIVE, references, sizeof references));
    assert_refused(h5reader_open_reference(dataset, references[1]), H5READER_ERROR_NOT_FOUND,
                   "null");
    assert_refused(h5reader_open_reference(dataset, references[3]), H5READER_ERROR_TYPE,
                   "it is a group");
    assert_refused(h5reader_open_reference(dataset, UINT64_C(1) << 40), H5READER_ERROR_NOT_FOUND,
                   "names no object");
    if (test_rank_count() > 1) {
        assert_refused(h5reader_open_reference(dataset, references[0] + is_last_rank()),
                       H5READER_ERROR_MISMATCH, "different");
    }
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
}

static void a_bad_reference_on_one_rank_is_an_error_on_all(void **state) {
    (void)state;
    h5reader_file *file = test_open(scratch_path("references.h5"), "backend=auto");
    h5reader_dataset *dataset = test_dataset(file, "old/plain");
    const uint64_t references[] = {0, is_last_rank() ? 12345 : 0};
    char *paths[2];
    assert_fails(h5reader_reference_paths(dataset, references, 2, paths), H5READER_ERROR_NOT_FOUND,
                 "12345");
    assert_null(paths[0]);
    assert_fails(h5reader_reference_paths(dataset, references, 1, is_last_rank() ? NULL : paths),
                 H5READER_ERROR_ARGUMENT, "NULL");
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(old_references_give_their_paths),
#if H5_VERSION_GE(1, 12, 0)
        on_every_backend(new_references_give_their_paths),
#endif
        on_every_backend(a_reference_opens_a_dataset_that_has_no_path),
        cmocka_unit_test(a_reference_to_no_dataset_is_refused),
        cmocka_unit_test(a_bad_reference_on_one_rank_is_an_error_on_all),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
