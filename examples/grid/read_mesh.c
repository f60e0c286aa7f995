/* Restarts from an openPMD series: picks the step nearest a time, prints a mesh's units and axes,
 * reads each rank's block with its halo, and checks the halos against a neighbour exchange.
 *
 *     mpirun -n 4 read_mesh SERIES SECONDS [COMPONENT] */
#include "halo_exchange.h"
#include "job.h"

#include <h5reader/series.h>

#include <inttypes.h>
#include <string.h>

static const char usage[] = "usage: read_mesh SERIES SECONDS [COMPONENT, such as meshes/E/x]";

static bool has_value(const h5reader_series *series, int64_t step, const char *object,
                      const char *name, h5reader_step_value_info *info) {
    return h5reader_describe_step_value(series, step, object, name, info, sizeof *info) ==
           H5READER_OK;
}

/* Of openPMD's datasets, only the components of meshes have a `position`. */
static const char *first_component(const h5reader_series *series, int64_t step) {
    const char *found = NULL;
    for (size_t i = 0; found == NULL && i < h5reader_describe_series(series)->name_count; i++) {
        const char *object = NULL;
        const char *name = NULL;
        h5reader_step_value_info info;
        require(h5reader_series_name_at(series, i, &object, &name) == H5READER_OK);
        if (has_value(series, step, object, NULL, &info) &&
            has_value(series, step, object, "position", &info)) {
            found = object;
        }
    }
    job_require(found != NULL, "this step has no mesh");
    return found;
}

/* With dataOrder "F", a record lists its axes from the last of the dataset's to the first. */
static bool lists_axes_backwards(const h5reader_series *series, int64_t step, const char *record) {
    h5reader_step_value_info info;
    char *order = NULL;
    if (has_value(series, step, record, "dataOrder", &info)) {
        require(h5reader_read_step_value(series, step, record, "dataOrder", H5READER_STRING,
                                         (void *)&order, sizeof order) == H5READER_OK);
    }
    const bool backwards = order != NULL && strcmp(order, "F") == 0;
    h5reader_free_strings(&order, 1);
    return backwards;
}

/* These look-ups are local, so one rank could make them alone. */
static void print_units(const h5reader_series *series, int64_t step, const char *component) {
    static const char *const base_units[7] = {"m", "kg", "s", "A", "K", "mol", "cd"};
    char record[1024];
    h5reader_step_value_info label_info;
    snprintf(record, sizeof record, "%s", component);
    char *slash = strrchr(record, '/');
    /* A scalar record is its own only component. */
    if (slash != NULL && !has_value(series, step, record, "axisLabels", &label_info)) {
        *slash = '\0';
    }
    double factor = 0;
    double powers[7] = {0};
    char *labels[H5READER_MAX_AXES];
    require(has_value(series, step, record, "axisLabels", &label_info));
    require(h5reader_read_step_value(series, step, component, "unitSI", H5READER_FLOAT64, &factor,
                                     sizeof factor) == H5READER_OK);
    require(h5reader_read_step_value(series, step, record, "unitDimension", H5READER_FLOAT64,
                                     powers, sizeof powers) == H5READER_OK);
    require(h5reader_read_step_value(series, step, record, "axisLabels", H5READER_STRING,
                                     (void *)labels, sizeof labels) == H5READER_OK);
    const bool backwards = lists_axes_backwards(series, step, record);
    if (job_rank() == 0) {
        printf("%s in units of %g", component, factor);
        for (size_t i = 0; i < 7; i++) {
            if (powers[i] != 0) {
                printf(" %s^%g", base_units[i], powers[i]);
            }
        }
        printf("\naxes:");
        for (size_t i = 0; i < label_info.size; i++) {
            printf(" %s", labels[backwards ? label_info.size - 1 - i : i]);
        }
        printf("\n");
    }
    h5reader_free_strings(labels, label_info.size);
}

static void read_block(h5reader_dataset *dataset, mesh_block *mine) {
    const h5reader_dataset_info *info = h5reader_describe(dataset);
    const size_t count = mine->axis_count = info->axis_count;
    job_require(count > 0 && info->size > 0, "the component is a scalar, or is empty");
    double weights[H5READER_MAX_AXES];
    int periods[H5READER_MAX_AXES];
    int coords[H5READER_MAX_AXES];
    uint64_t halo[H5READER_MAX_AXES];
    for (size_t axis = 0; axis < count; axis++) {
        weights[axis] = 1 / (double)info->shape[axis];
        periods[axis] = 1;
        halo[axis] = 1;
    }
    require(h5reader_cart_create_weighted(MPI_COMM_WORLD, (int)count, weights, periods, mine->dims,
                                          coords, &mine->cart) == H5READER_OK);

    const h5reader_block block = {sizeof block, count, info->shape, mine->dims,
                                  coords,       halo,  periods,     NULL};
    h5reader_selection *selection = h5reader_select_block(&block, mine->axes);
    mine->cell_count = h5reader_selection_size(selection);
    mine->cells = job_allocate(mine->cell_count, sizeof(double));
    require(h5reader_read_selection(dataset, selection, H5READER_FLOAT64, mine->cells,
                                    mine->cell_count * sizeof(double)) == H5READER_OK);
    h5reader_selection_free(selection);
    job_require(job_sum(mine->cell_count == 0) == 0,
                "an axis has more ranks than cells, and the exchange cannot skip an empty block");
}

static void print_blocks(const mesh_block *mine, const uint64_t *shape) {
    h5reader_machine *machine = h5reader_map_machine(MPI_COMM_WORLD);
    require(machine != NULL);
    const h5reader_machine_info *info = h5reader_describe_machine(machine);
    if (info->rank == 0) {
        printf("ranks: %d, nodes: %d\n", info->rank_count, info->node_count);
        for (size_t axis = 0; axis < mine->axis_count; axis++) {
            printf("%s%" PRIu64, axis == 0 ? "cells: " : " x ", shape[axis]);
        }
        for (size_t axis = 0; axis < mine->axis_count; axis++) {
            printf("%s%d", axis == 0 ? ", blocks: " : " x ", mine->dims[axis]);
        }
        printf("\n");
    }
    h5reader_machine_free(machine);
}

static uint64_t bits_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static void check_halo(const mesh_block *mine) {
    double *exchanged = job_allocate(mine->cell_count, sizeof *exchanged);
    uint64_t halo_cells = 0;
    uint64_t checksum = 0;
    memset(exchanged, 0xff, mine->cell_count * sizeof *exchanged);
    for (size_t cell = 0; cell < mine->cell_count; cell++) {
        if (is_halo_cell(mine, cell)) {
            halo_cells++;
        } else {
            exchanged[cell] = mine->cells[cell];
            checksum += bits_of(mine->cells[cell]);
        }
    }
    exchange_halo(mine, exchanged);
    const bool differs = memcmp(exchanged, mine->cells, mine->cell_count * sizeof(double)) != 0;
    free(exchanged);
    job_require(job_sum(differs) == 0, "the halos that were read differ from the exchanged ones");
    halo_cells = job_sum(halo_cells);
    checksum = job_sum(checksum);
    if (job_rank() == 0) {
        printf("%" PRIu64 " halo cells equal the exchanged ones\n", halo_cells);
        printf("checksum of the mesh: %016" PRIx64 "\n", checksum);
    }
}

int main(int argc, char **argv) {
    job_start();
    job_require(argc >= 3 && argc <= 4 && argv[1][0] != '-', usage);
    char *end = NULL;
    const double seconds = strtod(argv[2], &end);
    job_require(end != argv[2] && *end == '\0', usage);

    h5reader *reader = make_collective_reader(MPI_COMM_WORLD, true, true);
    h5reader_series *series = h5reader_open_series(reader, argv[1], NULL);
    int64_t step = 0;
    require(h5reader_find_step(series, seconds, &step) == H5READER_OK);
    if (job_rank() == 0) {
        printf("step %" PRId64 " is the nearest to %g s\n", step, seconds);
    }
    const char *component = argc > 3 ? argv[3] : first_component(series, step);
    h5reader_dataset *dataset = h5reader_open_step_dataset(series, step, component);
    require(dataset != NULL);
    print_units(series, step, component);

    mesh_block mine = {0};
    read_block(dataset, &mine);
    print_blocks(&mine, h5reader_describe(dataset)->shape);
    check_halo(&mine);

#if H5READER_USE_MPI
    MPI_Comm_free(&mine.cart);
#endif
    free(mine.cells);
    h5reader_close_dataset(dataset);
    h5reader_close_series(series);
    h5reader_destroy(reader);
    job_finish();
    return 0;
}
