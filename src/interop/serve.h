/* Makes a program's reads with h5reader, if every rank can get what H5Dread would give it. */
#ifndef H5READER_INTEROP_SERVE_H
#define H5READER_INTEROP_SERVE_H

#include "interop/handle.h"
#include "interop/remembered.h"
#include "interop/stand_in.h"

/* Collective over the ranks of `memory`. `*result` comes in as SERVED, or as an obstacle that this
 * rank already knows. It goes out as SERVED on all ranks or on none, and the caller must otherwise
 * call H5Dread. If h5reader has failed, this returns why; the buffers then hold nothing that
 * H5Dread would not overwrite. It takes the HDF5 lock to use `handles`. */
h5reader_status serve_reads(remembered *memory, handle_table *handles, const hdf5_reads *reads,
                            outcome *result);

/* Whether H5Dread would accept the spaces, types and buffer of read `i`. Needs the HDF5 lock. */
bool arguments_fit(const hdf5_reads *reads, size_t i);

#endif
