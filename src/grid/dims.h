/* Factoring a count of processes over weighted axes. Pure. */
#ifndef H5READER_GRID_DIMS_H
#define H5READER_GRID_DIMS_H

#include <h5reader.h>

typedef struct {
    int ndims;
    const double *weights; /* NULL: equal */
    const int *presets;    /* what an axis must come to over all levels; 0: free */
    int free_processes;    /* what the free axes must come to, from this level down */
    const int *so_far;     /* the product of the coarser levels' factors; NULL: there are none */
} dims_problem;

/* Checks the arguments, and sets up the problem of the coarsest level. */
h5reader_status dims_pose(int processes, int ndims, const double *weights, const int *presets,
                          dims_problem *problem);

/* The best `factors` of one level's `count`, which must divide what remains to be placed. They may
 * overwrite the presets. */
h5reader_status dims_factor(const dims_problem *problem, int count, int *factors);

#endif
