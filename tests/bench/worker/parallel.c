#include "parallel.h"

#include "baselines.h"

#include <math.h>

#if H5READER_HAVE_PARALLEL_HDF5
static void use_mpi_io(hid_t access) {
    checked(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
    checked(H5Pset_all_coll_metadata_ops(access, true));
}

static void match_transfer_to_file(hid_t transfer, hid_t dataset) {
    hid_t file = checked(H5Iget_file_id(dataset));
    hid_t access = checked(H5Fget_access_plist(file));
    if (H5Pget_driver(access) == H5FD_MPIO) {
        checked(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
    }
    H5Pclose(access);
    H5Fclose(file);
}
#else
static void use_mpi_io(hid_t access) {
    (void)access;
    die("collective H5Dread needs parallel HDF5");
}

static void match_transfer_to_file(hid_t transfer, hid_t dataset) {
    (void)dataset;
    (void)transfer;
}
#endif

bool is_overdue(const trial *run) {
    return !is_named(run->reader, "collective") && now_seconds() > run->deadline;
}

hid_t open_on_every_rank(const char *reader, const char *path) {
    if (uses_method(reader, "union") || uses_method(reader, "each")) {
        return open_for_baseline(reader, path);
    }
    if (!is_named(reader, "collective")) {
        die("this workload has no reader named %s", reader);
    }
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    use_mpi_io(access);
    hid_t file = checked(H5Fopen(path, H5F_ACC_RDONLY, access));
    H5Pclose(access);
    return file;
}

hid_t transfer_list_for(hid_t dataset) {
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    match_transfer_to_file(transfer, dataset);
    return transfer;
}

selected_rows select_rows(hid_t dataset, const picks *rows) {
    hid_t whole = checked(H5Dget_space(dataset));
    hsize_t shape[2];
    int axis_count = (int)checked(H5Sget_simple_extent_dims(whole, shape, NULL));
    shape[0] = rows->row_size;
    selected_rows selected = {.transfer = transfer_list_for(dataset),
                              .space = select_union(whole, rows, INFINITY),
                              .memory = checked(H5Screate_simple(axis_count, shape, NULL))};
    H5Sclose(whole);
    return selected;
}

void read_rows(hid_t dataset, const selected_rows *rows, hid_t type, void *out) {
    checked(H5Dread(dataset, type, rows->memory, rows->space, rows->transfer, out));
}

void close_rows(const selected_rows *rows) {
    if (rows->space == 0) {
        return;
    }
    H5Pclose(rows->transfer);
    H5Sclose(rows->space);
    H5Sclose(rows->memory);
}
