#include "writing.h"

#include <fcntl.h>
#include <unistd.h>

hid_t create_file(const char *path) {
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    assert_hdf5(file);
    return file;
}

void close_file(hid_t file) {
    assert_hdf5(H5Fclose(file));
}

static hid_t links_with_parents(void) {
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    assert_hdf5(H5Pset_create_intermediate_group(links, 1));
    return links;
}

void write_group(hid_t parent, const char *name) {
    hid_t links = links_with_parents();
    assert_hdf5(H5Gclose(H5Gcreate2(parent, name, links, H5P_DEFAULT, H5P_DEFAULT)));
    H5Pclose(links);
}

void write_dataset(hid_t parent, const char *name, hid_t type, int axis_count, const hsize_t *shape,
                   hid_t creation, const void *values) {
    hid_t links = links_with_parents();
    hid_t space = H5Screate_simple(axis_count, shape, NULL);
    hid_t dataset = H5Dcreate2(parent, name, type, space, links, creation, H5P_DEFAULT);
    assert_hdf5(dataset);
    if (values) {
        assert_hdf5(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    }
    assert_hdf5(H5Dclose(dataset));
    H5Sclose(space);
    H5Pclose(links);
}

void write_vector(hid_t parent, const char *name, hid_t type, size_t count, const void *values) {
    write_dataset(parent, name, type, 1, (hsize_t[]){count}, H5P_DEFAULT, values);
}

hid_t string_type(size_t bytes) {
    hid_t type = H5Tcopy(H5T_C_S1);
    assert_hdf5(H5Tset_size(type, bytes));
    return type;
}

void write_strings(hid_t parent, const char *name, size_t count, const char *const *strings) {
    hid_t type = string_type(H5T_VARIABLE);
    write_vector(parent, name, type, count, (const void *)strings);
    H5Tclose(type);
}

void write_attribute(hid_t parent, const char *object, const char *name, hid_t type, size_t count,
                     const void *values) {
    hid_t owner = H5Oopen(parent, object, H5P_DEFAULT);
    hid_t space = H5Screate_simple(count == SCALAR ? 0 : 1, (hsize_t[]){count}, NULL);
    hid_t attribute = H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    assert_hdf5(attribute);
    if (values) {
        assert_hdf5(H5Awrite(attribute, type, values));
    }
    H5Aclose(attribute);
    H5Sclose(space);
    H5Oclose(owner);
}

void write_string_attribute(hid_t parent, const char *object, const char *name, const char *text) {
    hid_t type = string_type(H5T_VARIABLE);
    write_attribute(parent, object, name, type, SCALAR, (const void *)&text);
    H5Tclose(type);
}

hid_t chunked_layout(int axis_count, const hsize_t *chunk_shape, unsigned filters) {
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    assert_hdf5(H5Pset_chunk(creation, axis_count, chunk_shape));
    if (filters & WITH_SHUFFLE) {
        assert_hdf5(H5Pset_shuffle(creation));
    }
    if (filters & WITH_GZIP) {
        assert_hdf5(H5Pset_deflate(creation, 1));
    }
    if (filters & WITH_CHECKSUM) {
        assert_hdf5(H5Pset_fletcher32(creation));
    }
    return creation;
}

uint64_t dataset_offset(const char *path, const char *name) {
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    haddr_t offset = H5Dget_offset(dataset);
    assert_that(offset != HADDR_UNDEF, "%s has no offset", name);
    H5Dclose(dataset);
    close_file(file);
    return offset;
}

void write_bytes(const char *path, uint64_t offset, const void *bytes, size_t count) {
    int file = open(path, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    assert_that(pwrite(file, bytes, count, (off_t)offset) == (ssize_t)count, "cannot write %s",
                path);
    close(file);
}

void write_raw_chunk(hid_t parent, const char *name, hsize_t first, uint32_t filter_mask,
                     const void *bytes, size_t count) {
    hid_t dataset = H5Dopen2(parent, name, H5P_DEFAULT);
    assert_hdf5(H5Dwrite_chunk(dataset, H5P_DEFAULT, filter_mask, &first, count, bytes));
    assert_hdf5(H5Dclose(dataset));
}
