/* Loads libh5reader, if the program has the HDF5 and the MPI that it was built for. */
#ifndef PRELOAD_LOADING_H
#define PRELOAD_LOADING_H

#include "interop/stand_in.h"
#include "objects.h"

/* NULL if h5reader cannot serve the callers of this HDF5. The tally then has a note of why. */
const stand_in *load_for_hdf5(object hdf5);

/* For the report of a job. It gives all ranks the same answer, whatever HDF5 they have loaded. */
const stand_in *load_for_mpi(void);

#endif
