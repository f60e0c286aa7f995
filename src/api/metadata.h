/* Runs an operation on a file's metadata on every rank, with one outcome. With collective_metadata,
 * only rank 0 reads the file system. */
#ifndef H5READER_API_METADATA_H
#define H5READER_API_METADATA_H

#include "backends/handles.h"

typedef struct {
    /* Called under the HDF5 lock, and perhaps not at all. Undo it if the whole fails. */
    h5reader_status (*run)(h5reader_file *file, void *context);
    void *context;
    const char *object;     /* for the message; may be NULL */
    uint64_t signature;     /* of the call and its arguments */
    h5reader_status status; /* of this rank's preparations */
    uint64_t findings;      /* a hash that `run` may set, and that must be equal on all ranks */
} metadata_call;

h5reader_status call_on_metadata(h5reader_file *file, const metadata_call *call);

/* A signature for a call on this file. */
uint64_t call_signature(const h5reader_file *file, const char *call, const char *argument);

/* Fails for a NULL or empty name. */
static inline h5reader_status check_name(const char *name, const char *what) {
    if (name == NULL || *name == '\0') {
        return FAIL(H5READER_ERROR_ARGUMENT, "%s is %s", what, name == NULL ? "NULL" : "empty");
    }
    return H5READER_OK;
}

#endif
