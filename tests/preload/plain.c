/* A serial HDF5 program. It reads the file of programs.py, and prints a checksum of each buffer. */
#include "checksum.h"

#include <hdf5.h>

static double grid[SIDE + 2][SIDE + 2];

static void read_grid(hid_t file) {
    hid_t dataset = H5Dopen2(file, "grid", H5P_DEFAULT);
    hid_t memory = H5Screate_simple(2, (hsize_t[]){SIDE + 2, SIDE + 2}, NULL);
    H5Sselect_hyperslab(memory, H5S_SELECT_SET, (hsize_t[]){1, 1}, NULL, (hsize_t[]){SIDE, SIDE},
                        NULL);
    print_read("interior", H5Dread(dataset, H5T_NATIVE_DOUBLE, memory, H5S_ALL, H5P_DEFAULT, grid),
               grid, sizeof grid);
    hid_t space = H5Dget_space(dataset);
    hid_t one = H5Screate(H5S_SCALAR);
    H5Sselect_elements(space, H5S_SELECT_SET, 1, (hsize_t[]){3, 4});
    print_read("element", H5Dread(dataset, H5T_NATIVE_DOUBLE, one, space, H5P_DEFAULT, grid), grid,
               sizeof grid);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){1, 0}, NULL, (hsize_t[]){SIDE, SIDE},
                        NULL);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    print_read("outside", H5Dread(dataset, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, grid),
               grid, sizeof grid);
    printf("errors %d\n", (int)H5Eget_num(H5E_DEFAULT));
    H5Sclose(one);
    H5Sclose(space);
    H5Sclose(memory);
    H5Dclose(dataset);
}

static void read_columns(hid_t file) {
    static int columns[2][ROWS];
    hid_t datasets[] = {H5Dopen2(file, "packed", H5P_DEFAULT), H5Dopen2(file, "ids", H5P_DEFAULT)};
    hid_t spaces[] = {H5S_ALL, H5Dget_space(datasets[1])};
    H5Sselect_hyperslab(spaces[1], H5S_SELECT_SET, (hsize_t[]){1}, (hsize_t[]){5},
                        (hsize_t[]){ROWS / 5}, (hsize_t[]){2});
    hid_t types[] = {H5T_NATIVE_INT, H5T_NATIVE_INT};
    void *outs[] = {columns[0], columns[1]};
#if H5_VERSION_GE(1, 14, 0)
    herr_t result = H5Dread_multi(2, datasets, types, spaces, spaces, H5P_DEFAULT, outs);
#else
    herr_t result = H5Dread(datasets[0], types[0], spaces[0], spaces[0], H5P_DEFAULT, outs[0]) |
                    H5Dread(datasets[1], types[1], spaces[1], spaces[1], H5P_DEFAULT, outs[1]);
#endif
    print_read("columns", result, columns, sizeof columns);
    H5Sclose(spaces[1]);
    H5Dclose(datasets[0]);
    H5Dclose(datasets[1]);
}

/* Further arguments make it print how many objects are still open in the end. */
int main(int argc, char **argv) {
    hid_t file = H5Fopen(argv[1], H5F_ACC_RDONLY, H5P_DEFAULT);
    read_grid(file);
    read_columns(file);
    herr_t result = H5Fclose(file);
    if (argc > 2) {
        printf("open %d\n", (int)H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL));
    }
    return result < 0;
}
