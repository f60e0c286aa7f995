/* Compression by each codec's own library. The benchmark gives HDF5 a filter that calls it, so that
 * writing the files and timing H5Dread need no plugin. */
#ifndef BENCH_CODECS_H
#define BENCH_CODECS_H

#include "common.h"

#include <hdf5.h>

/* Ends the process unless the chunk decodes to `out_bytes`. Any thread may call it. */
typedef void chunk_decoder(const char *stored, size_t stored_bytes, char *out, size_t out_bytes);

/* "zstd", "lz4", "lzf", "blosc" or "bitshuffle", for elements of 4 bytes; one for each process.
 * Skips the workload if the library is missing. Bitshuffle's is its plugin for HDF5. */
chunk_decoder *register_codec(const char *name);

/* One of those, or "gzip" for shuffle and gzip 4. */
void add_codec(hid_t creation, const char *name, size_t chunk_bytes);

#endif
