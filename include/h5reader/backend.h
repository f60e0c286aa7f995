/* Writing a backend. The library validates each read, and converts and places the values; a backend
 * only moves stored elements, and reports failure with h5reader_fail. */
#ifndef H5READER_BACKEND_H
#define H5READER_BACKEND_H

#include <h5reader/source.h>

#ifdef __cplusplus
extern "C" {
#endif

/* HDF5's hid_t, so that a backend which makes no HDF5 call needs no <hdf5.h>. */
typedef int64_t h5reader_hid;

#define H5READER_NO_OFFSET UINT64_MAX

/* One read of one dataset. Its selection is canonical: on each axis the ranges are sorted,
 * disjoint, not empty and in bounds. A scalar has one axis of one element. The selected elements
 * are numbered from 0, row-major: their positions. The library owns the struct, and may extend it.
 */
typedef struct {
    const h5reader_dataset *dataset; /* the whole one, when a field is being read */
    size_t axis_count;
    const uint64_t *shape;
    uint64_t size;        /* selected elements */
    size_t element_bytes; /* in the form to deliver */
    uint64_t file_offset; /* where the elements lie row-major in that form, or H5READER_NO_OFFSET */
    h5reader_hid hdf5_dataset;
    h5reader_hid hdf5_type; /* that form, as a memory type for H5Dread */
} h5reader_request;

H5READER_API uint64_t h5reader_request_range_count(const h5reader_request *request,
                                                   size_t axis_index);
H5READER_API h5reader_range h5reader_request_range(const h5reader_request *request,
                                                   size_t axis_index, uint64_t index);

/* Hands over `count` packed elements, from `position` on; they are copied. Deliver each element
 * once, in any order, from any thread. A read that leaves some out fails. */
H5READER_API h5reader_status h5reader_deliver(h5reader_request *request, uint64_t position,
                                              uint64_t count, const void *elements);

/* Where a file lies and who opens it, as rank 0 found. The library may extend it. */
typedef struct {
    const char *path;
    const char *file_system; /* "local", "lustre", "gpfs", "nfs", "beegfs", "ceph" or "shared" */
    bool shared;             /* any but "local" */
    uint64_t block_bytes;    /* the block or stripe size */
    int rank_count;
    bool collective_transfer;
} h5reader_site;

/* Members after read_selection may be NULL, or lie past struct_size. On a reader with a
 * communicator, all ranks call the same slots in the same order whatever they select, and the
 * library then agrees on the status. */
typedef struct {
    size_t struct_size;
    h5reader_status (*open_file)(void *context, h5reader_file *file, void **state);
    h5reader_status (*read_selection)(void *state, h5reader_request *request);

    /* Default: read_selection for each. */
    h5reader_status (*read_many)(void *state, h5reader_request *const *requests, size_t count);
    void (*close_file)(void *state);

    /* Its bid under backend=auto. Built-in ones bid up to 50. Negative, and by default: no bid. */
    int (*priority)(void *context, const h5reader_site *site);

    /* Adjusts the list given to H5Fopen, under the HDF5 lock. With another file driver, every
     * dataset goes through H5Dread. */
    h5reader_status (*set_file_access)(void *context, h5reader_hid file_access);

    /* A dataset opens, or closes. Closing also follows an open that failed on some rank. */
    h5reader_status (*open_dataset)(void *state, const h5reader_dataset *dataset);
    void (*close_dataset)(void *state, const h5reader_dataset *dataset);

    /* A lasting string that says why this reader cannot use it, or NULL. Then `fallback`, or else
     * "serial", is used. */
    const char *(*unavailable)(void *context, const h5reader *reader);
    const char *fallback;

    /* Its own options, which users set as "backend.option=value". The array ends with a NULL name,
     * and must last. */
    const h5reader_option_info *options;
} h5reader_backend;

/* Copies the name (up to 31 of a-z, 0-9, _ and -) and the table. Register on every rank, before
 * creating a reader that names it. A name is registered once. */
H5READER_API h5reader_status h5reader_register_backend(const char *name,
                                                       const h5reader_backend *backend,
                                                       void *context);

/* From open_file: another backend on the same file, to pass requests to. It closes with the file.
 */
typedef struct h5reader_delegate h5reader_delegate;
H5READER_API h5reader_delegate *h5reader_open_delegate(h5reader_file *file, const char *backend);
H5READER_API h5reader_status h5reader_delegate_read(h5reader_delegate *delegate,
                                                    h5reader_request *const *requests,
                                                    size_t count);

/* From open_file: the library's executor as a delegate. It reads requests in this process, with
 * `options` applied over the reader's; "backend=serial" there picks that backend's defaults in
 * place of aggregating's. With a `source`, the file's data comes from there, at the same offsets,
 * and the library only decodes it. `options` and `source` may be NULL. The source is closed with
 * the file, or at once if this fails. */
H5READER_API h5reader_delegate *h5reader_open_executor(h5reader_file *file, const char *options,
                                                       const h5reader_source *source,
                                                       void *context);

typedef struct {
    uint64_t offset, bytes;   /* H5READER_NO_OFFSET and 0 for a chunk that was never written */
    uint32_t skipped_filters; /* bit i: filter i was not applied to this chunk */
} h5reader_chunk_location;

/* Local. Where the chunks lie that hold `count` elements, each given by its coordinates. The
 * dataset must be chunked, on the fast path, and not behind an external link. */
H5READER_API h5reader_status h5reader_locate_chunks(const h5reader_dataset *dataset,
                                                    const uint64_t *coordinates, size_t count,
                                                    h5reader_chunk_location *locations);

/* The value that "backend.option" has for this reader: its text, which lasts as long as the reader,
 * and its number, which for a choice is its index. Either may be NULL. */
H5READER_API h5reader_status h5reader_backend_option(const h5reader *reader, const char *key,
                                                     const char **text, uint64_t *number);

/* Adds a request that the backend made itself to the file's statistics and trace. */
H5READER_API void h5reader_count_request(h5reader_file *file, uint64_t offset, uint64_t bytes);

/* Brackets HDF5 calls: keeps other threads out of HDF5, and its error stack off the terminal. The
 * lock may be nested. */
H5READER_API void h5reader_lock_hdf5(void);
H5READER_API void h5reader_unlock_hdf5(void);

#ifdef __cplusplus
}
#endif

#endif
