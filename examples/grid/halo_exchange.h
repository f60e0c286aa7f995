/* What a mesh code does between steps: it fills its halo from its neighbours. */
#ifndef HALO_EXCHANGE_H
#define HALO_EXCHANGE_H

#include <h5reader/grid.h>

/* One rank's part of a periodic mesh, with a halo one cell wide. */
typedef struct {
    size_t axis_count;
    int dims[H5READER_MAX_AXES];
    h5reader_block_axis axes[H5READER_MAX_AXES];
    size_t cell_count; /* with the halo */
    double *cells;
#if H5READER_USE_MPI
    MPI_Comm cart;
#endif
} mesh_block;

bool is_halo_cell(const mesh_block *block, size_t cell);

/* Collective. Fills the halo of `cells`, which has the block's shape, corners included. */
void exchange_halo(const mesh_block *block, double *cells);

#endif
