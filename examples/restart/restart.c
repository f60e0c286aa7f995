/* mpirun -n 6 restart CHECKPOINT.h5: any number of ranks take up u, which is periodic in x. */
#include <h5reader/grid.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    h5reader *reader = h5reader_create_mpi(MPI_COMM_WORLD, NULL);
    h5reader_file *file = h5reader_open_file(reader, argv[1]);
    h5reader_dataset *field = h5reader_open_dataset(file, "u");
    int dims[3] = {0}, coords[3] = {0}, periods[3] = {0, 0, 1}, step = 0;
    h5reader_cart_create_weighted(MPI_COMM_WORLD, 3, NULL, periods, dims, coords, NULL);
    const h5reader_dataset_info *info = field ? h5reader_describe(field) : NULL;
    const uint64_t halo[3] = {1, 1, 1}, *shape = info && info->axis_count == 3 ? info->shape : NULL;
    h5reader_block mine = {sizeof mine, 3, shape, dims, coords, halo, periods, NULL};
    h5reader_block_axis axes[3] = {0};
    h5reader_selection *cells = field ? h5reader_select_padded_block(&mine, axes) : NULL;
    size_t nx = axes[2].size, ny = axes[1].size, plane = nx * ny, size = plane * axes[0].size;
    double *u = calloc(size + 1, sizeof *u), coupling = 0; /* the walls stay 0 */
    if (h5reader_read_selection(field, cells, H5READER_FLOAT64, u, size * sizeof *u) ||
        h5reader_read_attribute(file, "/", "step", H5READER_INT32, &step, sizeof step)) {
        (void)fprintf(stderr, "%s\n", h5reader_error_message());
        exit(EXIT_FAILURE);
    }
    for (size_t i = plane; i + plane < size; i++) { /* each owned cell, times its neighbours */
        double around = u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx] + u[i - plane] + u[i + plane];
        coupling += (i + 1) % nx > 1 && (i / nx + 1) % ny > 1 ? u[i] * around : 0;
    }
    printf("step %d: coupling %.17g\n", step, coupling);
    free(u);
    h5reader_selection_free(cells);
    h5reader_close_dataset(field);
    h5reader_close_file(file);
    h5reader_destroy(reader);
    return MPI_Finalize();
}
