/* A netCDF-4 program: it writes a compressed variable, opens the file again, and reads. */
#include "checksum.h"

#include <netcdf.h>

int main(int argc, char **argv) {
    static float values[SIDE][SIDE];
    static double wide[SIDE][SIDE];
    for (int i = 0; i < SIDE * SIDE; i++) {
        values[i / SIDE][i % SIDE] = (float)i / 4;
    }
    int file = 0;
    int axes[2] = {0};
    int variable = 0;
    if (argc < 2 || nc_create(argv[1], NC_NETCDF4, &file) ||
        nc_def_dim(file, "y", SIDE, &axes[0]) || nc_def_dim(file, "x", SIDE, &axes[1]) ||
        nc_def_var(file, "t", NC_FLOAT, 2, axes, &variable) ||
        nc_def_var_chunking(file, variable, NC_CHUNKED, (size_t[]){64, 64}) ||
        nc_def_var_deflate(file, variable, 1, 1, 1) || nc_put_var_float(file, variable, *values) ||
        nc_close(file) || nc_open(argv[1], NC_NOWRITE, &file) ||
        nc_inq_varid(file, "t", &variable)) {
        return 1;
    }
    print_read("whole", nc_get_var_double(file, variable, *wide), wide, sizeof wide);
    print_read("strided",
               nc_get_vars_float(file, variable, (size_t[]){1, 2}, (size_t[]){60, 90},
                                 (ptrdiff_t[]){3, 2}, *values),
               values, sizeof values);
    return nc_close(file);
}
