/* A synthetic openPMD series in one file: a travelling wave in the mesh component meshes/E/x. */
#ifndef WAVE_H
#define WAVE_H

#include <stdbool.h>
#include <stdint.h>

enum { WAVE_AXES = 3, WAVE_STEP_INTERVAL = 50 };

/* The steps are 0, WAVE_STEP_INTERVAL, and so on. A step's `time` is its number, in femtoseconds.
 */
typedef struct {
    uint64_t step_count;
    uint64_t shape[WAVE_AXES];
    bool fortran_order; /* describe the same mesh as a Fortran program does */
} wave_options;

/* On failure, HDF5 has printed why. */
bool write_wave(const char *path, const wave_options *options);

#endif
