#include "parallel.h"

#include "baselines.h"

#include <math.h>

#if H5READER_HAVE_PARALLEL_HDF5
static void use_mpi_io(hid_t access) {
    checked(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
    checked(H5Pset_all_coll_metadata_ops(access, true));
}

static void transfer_collectively(hid_t transfer) {
    checked(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
}
#else
static void use_mpi_io(hid_t access) {
    (void)access;
    die("collective H5Dread needs parallel HDF5");
}

static void transfer_collectively(hid_t transfer) {
    (void)transfer;
}
#endif

hid_t open_collectively(const char *path) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    use_mpi_io(access);
    hid_t file = checked(H5Fopen(path, H5F_ACC_RDONLY, access));
    H5Pclose(access);
    return file;
}

collective_rows select_rows(hid_t dataset, const picks *rows) {
    hid_t whole = checked(H5Dget_space(dataset));
    hsize_t shape[2];
    int axis_count = (int)checked(H5Sget_simple_extent_dims(whole, shape, NULL));
    shape[0] = rows->row_size;
    collective_rows selected = {.transfer = H5Pcreate(H5P_DATASET_XFER),
                                .space = select_union(whole, rows, INFINITY),
                                .memory = checked(H5Screate_simple(axis_count, shape, NULL))};
    transfer_collectively(selected.transfer);
    H5Sclose(whole);
    return selected;
}

void read_rows(hid_t dataset, const collective_rows *rows, hid_t type, void *out) {
    checked(H5Dread(dataset, type, rows->memory, rows->space, rows->transfer, out));
}

void close_rows(const collective_rows *rows) {
    H5Pclose(rows->transfer);
    H5Sclose(rows->space);
    H5Sclose(rows->memory);
}
