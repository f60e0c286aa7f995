/* What some clients want of one dataset. A process that reads a product for itself is the only
 * client. Each part of a union is a client, and so is each rank that an aggregator serves. */
#ifndef H5READER_TRANSFER_TRANSFER_H
#define H5READER_TRANSFER_TRANSFER_H

#include "hdf5/dataset.h"
#include "selection/selection.h"

typedef struct {
    stored_dataset *dataset;
    h5reader_range window;       /* in units; what the clients want outside it is left out */
    const footprint *footprints; /* one a client, and none empty */
    sink *const *sinks;
    size_t client_count;

    /* The rest may be 0. */
    size_t record_bytes;       /* as in its sinks, and known without any */
    h5reader_range used_bytes; /* of each element, if the sinks take only one field */
    uint64_t longest_request;  /* in bytes, if the policy's would be too long for it */
    bool owns_gaps; /* no other rank reads what lies between it and another such transfer */
} transfer;

/* One read of this process's own. Its clients are the parts of its selection that are not empty. */
typedef struct {
    transfer transfer;
    const h5reader_selection *const *selections; /* one a client */
} local_read;

/* The footprint of a product that has been checked against the dataset. Free it after a failure
 * too. */
h5reader_status footprint_of_selection(footprint *f, const geometry *g,
                                       const h5reader_selection *selection);

/* Where consecutive transfers take fields of one dataset, makes `*t` one transfer with the clients
 * of all, so that the records are fetched and decoded once. `*next` is the one after `*t`, and
 * moves past those that were joined. `*memory` is for free(), and stays NULL if there were none. */
h5reader_status join_fields(transfer *t, const transfer **next, const transfer *end, void **memory);

/* The chunks or elements in the window, counted once for each client that wants them. */
uint64_t transfer_unit_count(const transfer *t);

#endif
