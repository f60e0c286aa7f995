/* Results that are held once a node. When all ranks want the same table, those of a node can share
 * one copy of it. */
#ifndef H5READER_SHARED_H
#define H5READER_SHARED_H

#include <h5reader.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library owns this description, and later releases may add members at its end. */
typedef struct {
    const void *values; /* packed and read-only; never NULL */
    uint64_t size;      /* elements */
    size_t bytes;
    const char
        *private_reason; /* why this rank has a copy of its own; NULL if its node shares one */
} h5reader_shared;

/* Collective, even with collective_transfer=false. All ranks give the same dataset, selection and
 * type, or get H5READER_ERROR_MISMATCH. Without MPI, on a view, or where shared memory is short,
 * the values come in private memory. Strings and sequences are pointers, which mean nothing in
 * another process, so they give H5READER_ERROR_TYPE.
 *
 * The result outlives its dataset, file and reader, and MPI_Finalize. */
H5READER_API const h5reader_shared *h5reader_read_shared(h5reader_dataset *dataset,
                                                         const h5reader_selection *selection,
                                                         h5reader_type type);

/* Collective; harmless after MPI_Finalize. */
H5READER_API void h5reader_shared_free(const h5reader_shared *shared);

/* Local, and safe on any thread. It replaces h5reader_shared_free for a garbage collector, which
 * cannot act on all ranks at once. If one rank abandons a result, the others must not free it. The
 * memory is given back when the last rank of the node has let go, but MPI keeps the empty window
 * until MPI_Finalize. */
H5READER_API void h5reader_shared_abandon(const h5reader_shared *shared);

#ifdef __cplusplus
}
#endif

#endif
