/* Counts the peaks of a mesh at every step of a series, and reads the next step while it counts.
 * Each rank holds its block with one layer of ghost cells, as a solver would.
 *
 *     mpirun -n 4 count_peaks SERIES COMPONENT */
#include "job.h"

#include <h5reader/grid.h>
#include <h5reader/series.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { AXES = 3 };

typedef struct {
    h5reader_series *series;
    const char *component;
    uint64_t shape[AXES];
    h5reader_selection *block;
    h5reader_block_axis axes[AXES];
    size_t cell_count; /* with the ghost cells */
} mesh;

static h5reader_dataset *open_step(const mesh *m, size_t index) {
    const int64_t step = h5reader_describe_series(m->series)->steps[index];
    h5reader_dataset *dataset = h5reader_open_step_dataset(m->series, step, m->component);
    require(dataset != NULL);
    job_require(h5reader_describe(dataset)->axis_count == AXES, "the mesh must have three axes");
    return dataset;
}

static void decompose(mesh *m) {
    h5reader_dataset *first = open_step(m, 0);
    memcpy(m->shape, h5reader_describe(first)->shape, sizeof m->shape);
    h5reader_close_dataset(first);
    int dims[AXES] = {0};
    int coords[AXES];
    require(h5reader_cart_create_weighted(MPI_COMM_WORLD, AXES, NULL, NULL, dims, coords, NULL) ==
            H5READER_OK);
    const uint64_t halo[AXES] = {1, 1, 1};
    const h5reader_block block = {sizeof block, AXES, m->shape, dims, coords, halo, NULL, NULL};
    m->block = h5reader_select_padded_block(&block, m->axes);
    m->cell_count = m->axes[0].size * m->axes[1].size * m->axes[2].size;
}

/* Reads leave the ghost cells beyond a wall alone, so the boundary is set only once. */
static double *allocate_cells(const mesh *m) {
    double *cells = job_allocate(m->cell_count, sizeof *cells);
    for (size_t i = 0; i < m->cell_count; i++) {
        cells[i] = -INFINITY;
    }
    return cells;
}

static h5reader_pending *start_step(const mesh *m, size_t index, void *cells) {
    h5reader_dataset *dataset = open_step(m, index);
    job_require(memcmp(h5reader_describe(dataset)->shape, m->shape, sizeof m->shape) == 0,
                "the mesh changes its shape between steps");
    const h5reader_read read = {
        dataset, m->block, H5READER_FLOAT64, cells, m->cell_count * sizeof(double), 0};
    h5reader_pending *pending = h5reader_start_reads(h5reader_dataset_file(dataset), &read, 1);
    h5reader_close_dataset(dataset);
    return pending;
}

/* Counts the owned cells that are above all six neighbours. `next` is NULL at the last step. */
static uint64_t count_peaks(const mesh *m, const double *cells, h5reader_pending *next) {
    const ptrdiff_t row = (ptrdiff_t)m->axes[2].size;
    const ptrdiff_t plane = (ptrdiff_t)m->axes[1].size * row;
    uint64_t peaks = 0;
    for (ptrdiff_t i = 1; i < (ptrdiff_t)m->axes[0].size - 1; i++) {
        for (ptrdiff_t j = 1; j < (ptrdiff_t)m->axes[1].size - 1; j++) {
            for (ptrdiff_t k = 1; k < row - 1; k++) {
                const double *u = &cells[i * plane + j * row + k];
                peaks += *u > u[-1] && *u > u[1] && *u > u[-row] && *u > u[row] && *u > u[-plane] &&
                         *u > u[plane];
            }
        }
        /* Messages between ranks move only within calls of h5reader. */
        if (next != NULL) {
            h5reader_is_done(next);
        }
    }
    return peaks;
}

int main(int argc, char **argv) {
    job_start();
    job_require(argc == 3 && argv[1][0] != '-',
                "usage: count_peaks SERIES COMPONENT, such as meshes/E/x");
    h5reader *reader = h5reader_create_mpi(MPI_COMM_WORLD, NULL);
    mesh m = {.series = h5reader_open_series(reader, argv[1], NULL), .component = argv[2]};
    require(m.series != NULL);
    const h5reader_series_info *series = h5reader_describe_series(m.series);
    job_require(series->step_count > 0, "the series has no steps");
    decompose(&m);

    double *cells[2] = {allocate_cells(&m), allocate_cells(&m)};
    h5reader_pending *next = start_step(&m, 0, cells[0]);
    for (size_t i = 0; i < series->step_count; i++) {
        require(h5reader_wait(next) == H5READER_OK);
        next = i + 1 < series->step_count ? start_step(&m, i + 1, cells[(i + 1) % 2]) : NULL;
        const uint64_t peaks = job_sum(count_peaks(&m, cells[i % 2], next));
        if (job_rank() == 0) {
            printf("step %" PRId64 ": %" PRIu64 " peaks\n", series->steps[i], peaks);
        }
    }

    free(cells[0]);
    free(cells[1]);
    h5reader_selection_free(m.block);
    h5reader_close_series(m.series);
    h5reader_destroy(reader);
    job_finish();
    return 0;
}
