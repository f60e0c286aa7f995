/* Runs an operation on a file's metadata, with one outcome on all ranks. The file's `sharing` says
 * how the ranks come by the answer. */
#ifndef H5READER_API_METADATA_H
#define H5READER_API_METADATA_H

#include "backends/handles.h"

/* Each function gets the call's `context`. Any may be left out, in which case the step is too. */
typedef struct {
    /* On a view: takes the answer from its catalog, and sets `*is_known` if that has all of it. */
    h5reader_status (*recall)(const catalog *known, void *context, bool *is_known);

    /* After `run` on rank 0: appends what it found. Without this, the ranks replay the call. */
    h5reader_status (*describe)(void *context, buffer *out);

    /* On the other ranks, in place of `run`. The bytes last until `finish` has returned. */
    h5reader_status (*adopt)(void *context, const void *bytes, size_t size);

    /* On every rank, once it has the answer. */
    h5reader_status (*finish)(void *context);
} metadata_steps;

typedef struct {
    /* Called under the HDF5 lock, and perhaps not at all. Undo it if the whole fails. */
    h5reader_status (*run)(h5reader_file *file, void *context);
    void *context;
    const char *object;     /* for the message; may be NULL */
    uint64_t signature;     /* of the call and its arguments */
    h5reader_status status; /* of this rank's preparations */
    const metadata_steps *steps;
    uint64_t own_arguments; /* a hash of those that `finish` depends on, and that may differ */

    /* For `run`. Without steps, `hdf5` is the file's own. */
    hdf5_file *hdf5;
    bool is_for_all; /* only rank 0 runs, to describe the answer */

    /* `run` may set these. */
    bool cannot_describe; /* so all ranks run it; a caller that knows sets this itself */
    uint64_t findings;    /* a hash that must be equal on all ranks */
    uint64_t other_files; /* a hash of the identities of any other files that the answer lies in */

    /* `describe` sets this if `adopt` and `finish` cannot fail where rank 0 did not, given its
     * `own_arguments`. The call then takes one collective call in all. */
    bool is_settled;

    bool has_copies; /* afterwards: whether `other_files` differed between the ranks */
} metadata_call;

h5reader_status call_on_metadata(h5reader_file *file, metadata_call *call);

/* Bytes that rank 0 sends to all. */
typedef struct {
    void *bytes;
    size_t size;
    bool is_allocated;
    unsigned char room[GROUP_PAYLOAD_BYTES];
} parcel;

/* Collective. group_agree_on, after which all ranks' parcels have the bytes of rank 0's. Those that
 * fit `room` take no further call, and no allocation. */
h5reader_status send_from_first(rank_group *group, h5reader_status status, uint64_t signature,
                                uint64_t *most, size_t count, parcel *p);

static inline void parcel_free(parcel *p) {
    free(p->is_allocated ? p->bytes : NULL);
}

/* A signature for a call on this file. */
uint64_t call_signature(const h5reader_file *file, const char *call, const char *argument);

/* Fails for a NULL or empty name. */
static inline h5reader_status check_name(const char *name, const char *what) {
    if (name == NULL || *name == '\0') {
        return FAIL(H5READER_ERROR_ARGUMENT, "%s is %s", what, name == NULL ? "NULL" : "empty");
    }
    return H5READER_OK;
}

/* An empty path stands for the root. */
static inline const char *path_or_root(const char *path) {
    return path != NULL && *path == '\0' ? "/" : path;
}

#endif
