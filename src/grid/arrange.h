/* The public map of the machine, and what is worked out from it without MPI. */
#ifndef H5READER_GRID_ARRANGE_H
#define H5READER_GRID_ARRANGE_H

#include <h5reader/grid.h>

struct h5reader_machine {
    h5reader_machine_info info;
    const char *level_names[2];
    h5reader_place places[]; /* by rank */
};

/* Two in each of three rings. */
enum { MAX_NEIGHBOURS = 6 };

typedef struct {
    int count;
    int ranks[MAX_NEIGHBOURS];
    int weights[MAX_NEIGHBOURS];
} rank_neighbours;

/* One rank's edges in the machine's graph. */
rank_neighbours arrange_neighbours(const h5reader_machine *machine, int rank);

typedef enum { LEVEL_NODES, LEVEL_DOMAINS, LEVEL_RANKS, LEVEL_COUNT } hardware_level;

typedef struct {
    int by_level[LEVEL_COUNT][H5READER_MAX_AXES]; /* 0 for a level that was merged away */
} grid_factors;

typedef struct {
    grid_factors factors;
    int dims[H5READER_MAX_AXES];
    int coords[H5READER_MAX_AXES];
    int rank; /* in row-major order of the coordinates */
} grid_position;

/* One rank's position in the weighted Cartesian grid. Checks the arguments. */
h5reader_status arrange_grid(const h5reader_machine *machine, int rank, int ndims,
                             const double *weights, const int *presets, grid_position *position);

#endif
