/* h5reader: read selections from HDF5 datasets, through a backend chosen at run time.
 *
 * Errors. A constructor returns NULL on failure; other calls return a status. Either way
 * h5reader_last_status() and h5reader_error_message() say why. Passing on the NULL of a failed
 * constructor is an error that keeps that message. Closing NULL does nothing, and handles may be
 * closed in any order.
 *
 * Ranks. On a reader with a communicator, the calls marked "collective" are made by every rank in
 * the same order, and give every rank the same status. With collective_transfer=false,
 * h5reader_read_selection and h5reader_read_many are local.
 *
 * Threads. Any number of threads may use a reader that has no communicator, and its files and
 * datasets, at once; only closing a handle must wait for the calls that use it. This holds whether
 * or not HDF5 is thread-safe, because the library makes its HDF5 calls under one lock. Without a
 * thread-safe HDF5, the application's own HDF5 calls must not run meanwhile, or must take that lock
 * (<h5reader/backend.h>). A reader with a communicator serves one thread at a time. That must be
 * MPI's main thread unless MPI was started with MPI_THREAD_SERIALIZED or more, and readers that
 * work at the same time need MPI_THREAD_MULTIPLE. Selections are immutable and may always be
 * shared. */
#ifndef H5READER_H
#define H5READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* MPI is used when <mpi.h> can be found. Define H5READER_USE_MPI as 0 or 1 to decide yourself. */
#if !defined(H5READER_USE_MPI) && defined(MPI_VERSION)
#define H5READER_USE_MPI 1
#endif
#if !defined(H5READER_USE_MPI) && defined(__has_include)
#if __has_include(<mpi.h>)
#define H5READER_USE_MPI 1
#endif
#endif
#ifndef H5READER_USE_MPI
#define H5READER_USE_MPI 0
#endif

#if H5READER_USE_MPI
/* MPI's removed C++ bindings would make every C++ user link one more library. */
#if defined(__cplusplus) && !defined(OMPI_SKIP_MPICXX)
#define OMPI_SKIP_MPICXX 1
#endif
#if defined(__cplusplus) && !defined(MPICH_SKIP_MPICXX)
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>
#endif

#define H5READER_VERSION_MAJOR 0
#define H5READER_VERSION_MINOR 3
#define H5READER_VERSION_PATCH 0

#define H5READER_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct h5reader h5reader;
typedef struct h5reader_file h5reader_file;
typedef struct h5reader_dataset h5reader_dataset;
typedef struct h5reader_selection h5reader_selection;
typedef struct h5reader_pending h5reader_pending;

/* ---- Errors ---- */

typedef enum {
    H5READER_OK = 0,
    H5READER_ERROR_ARGUMENT = 1,     /* a NULL or senseless argument */
    H5READER_ERROR_OPTION = 2,       /* an unknown key or a bad value */
    H5READER_ERROR_NOT_FOUND = 3,    /* no such file, object, attribute or field */
    H5READER_ERROR_FORMAT = 4,       /* not HDF5, or damaged */
    H5READER_ERROR_IO = 5,           /* the file system failed, or the file is cut short */
    H5READER_ERROR_BOUNDS = 6,       /* the selection reaches outside the dataset */
    H5READER_ERROR_BUFFER = 7,       /* the output is too small */
    H5READER_ERROR_TYPE = 8,         /* the wrong kind of object, or of value */
    H5READER_ERROR_CONVERSION = 9,   /* a value does not fit the type asked for */
    H5READER_ERROR_UNSUPPORTED = 10, /* a missing filter plugin; a fallback under strict=true */
    H5READER_ERROR_MEMORY = 11,
    H5READER_ERROR_MPI = 12,
    H5READER_ERROR_MISMATCH = 13,    /* the ranks did not make the same call */
    H5READER_ERROR_LIMIT = 14,       /* a size overflows, or passes a stated limit */
    H5READER_ERROR_INTERRUPTED = 15, /* by the check given to h5reader_set_stop_check */
    H5READER_ERROR_CHANGED = 16      /* the file is no longer the version that was opened */
} h5reader_status;

/* This thread's last failure. Success does not clear it. The message is never NULL. */
H5READER_API h5reader_status h5reader_last_status(void);
H5READER_API const char *h5reader_error_message(void);

/* ---- Readers ---- */

/* Which MPI an integer handle belongs to. */
typedef enum {
    H5READER_MPI_NONE = 0,     /* the application has no MPI */
    H5READER_MPI_INACTIVE = 1, /* before MPI_Init or after MPI_Finalize */
    H5READER_MPI_OPEN_MPI = 2,
    H5READER_MPI_MPICH = 3, /* and those that share its ABI */
    H5READER_MPI_OTHER = 4
} h5reader_mpi_family;

/* `options` is "key=value,key=value" or NULL. H5READER_OPTIONS in the environment overrides it. */
H5READER_API h5reader *h5reader_create(const char *options);

/* Collective. What h5reader_create_mpi calls, for languages without <mpi.h>: `comm` is the
 * communicator's Fortran handle. The reader works on a duplicate, with rank 0's options. */
H5READER_API h5reader *h5reader_create_from_handle(h5reader_mpi_family family, int64_t comm,
                                                   const char *options);

/* Collective; harmless after MPI_Finalize. */
H5READER_API void h5reader_destroy(h5reader *reader);

/* This process's place in the reader's communicator: 0 of 1 when there is none. */
H5READER_API int h5reader_rank(const h5reader *reader);
H5READER_API int h5reader_rank_count(const h5reader *reader);

/* H5READER_COMM(comm) gives the `family, comm` arguments for an MPI_Comm. Without MPI it drops
 * `comm` unread, so the same source line compiles. */
#if H5READER_USE_MPI
#if defined(MPI_ABI_VERSION) /* MPI 5's standard ABI has no Fortran handles, but integers like \
                                them */
#define H5READER_MPI_FAMILY H5READER_MPI_OTHER
#define H5READER_COMM_TO_INT(comm) MPI_Comm_toint(comm)
#define H5READER_COMM_FROM_INT(handle) MPI_Comm_fromint((int)(handle))
#else
#if defined(OPEN_MPI)
#define H5READER_MPI_FAMILY H5READER_MPI_OPEN_MPI
#elif defined(MPICH_VERSION)
#define H5READER_MPI_FAMILY H5READER_MPI_MPICH
#else
#define H5READER_MPI_FAMILY H5READER_MPI_OTHER
#endif
#define H5READER_COMM_TO_INT(comm) MPI_Comm_c2f(comm)
#define H5READER_COMM_FROM_INT(handle) MPI_Comm_f2c((MPI_Fint)(handle))
#endif

static inline h5reader_mpi_family h5reader_running_mpi(void) {
    int started = 0;
    int finished = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    return started && !finished ? H5READER_MPI_FAMILY : H5READER_MPI_INACTIVE;
}

/* Before MPI_Init, a communicator that is not predefined can only come from an MPI session. */
static inline h5reader_mpi_family h5reader_comm_family(MPI_Comm comm) {
#if defined(MPI_SESSION_NULL)
    int started = 0;
    MPI_Initialized(&started);
    if (!started && comm && comm != MPI_COMM_NULL && comm != MPI_COMM_WORLD &&
        comm != MPI_COMM_SELF) {
        return H5READER_MPI_FAMILY;
    }
#endif
    (void)comm;
    return h5reader_running_mpi();
}

static inline int64_t h5reader_comm_handle(MPI_Comm comm) {
    return h5reader_comm_family(comm) == H5READER_MPI_INACTIVE
               ? 0
               : (int64_t)H5READER_COMM_TO_INT(comm);
}

#define H5READER_COMM(comm) h5reader_comm_family(comm), h5reader_comm_handle(comm)

static inline h5reader *h5reader_create_mpi(MPI_Comm comm, const char *options) {
    return h5reader_create_from_handle(H5READER_COMM(comm), options);
}
#else
#define H5READER_COMM(comm) H5READER_MPI_NONE, 0
#define h5reader_create_mpi(comm, options) h5reader_create_from_handle(H5READER_COMM(comm), options)
#endif

/* Define H5READER_NO_SHORT_NAMES to leave out the three make_*_reader functions, where another
 * library has those names. */
#ifndef H5READER_NO_SHORT_NAMES
static inline h5reader *make_default_reader(void) {
    return h5reader_create("backend=serial");
}

static inline h5reader *make_aggregating_reader(void) {
    return h5reader_create("backend=aggregating");
}
#endif

static inline const char *h5reader_collective_options(bool metadata, bool transfer) {
    if (metadata) {
        return transfer ? "backend=collective" : "backend=collective,collective_transfer=false";
    }
    return transfer ? "backend=collective,collective_metadata=false"
                    : "backend=collective,collective_metadata=false,collective_transfer=false";
}

/* Collective. Where MPI cannot be used, files open with `serial` and say why. */
#if !defined(H5READER_NO_SHORT_NAMES) && H5READER_USE_MPI
static inline h5reader *make_collective_reader(MPI_Comm comm, bool collective_metadata,
                                               bool collective_transfer) {
    return h5reader_create_mpi(
        comm, h5reader_collective_options(collective_metadata, collective_transfer));
}
#elif !defined(H5READER_NO_SHORT_NAMES)
#define make_collective_reader(comm, collective_metadata, collective_transfer) \
    h5reader_create_mpi(comm, h5reader_collective_options(collective_metadata, collective_transfer))
#endif

/* ---- Files and groups ---- */

/* Collective. A prefix such as "lustre:" names the file system, unless the path exists as given. */
H5READER_API h5reader_file *h5reader_open_file(h5reader *reader, const char *path);
H5READER_API void h5reader_close_file(h5reader_file *file);

/* Collective. A view is a file on which every call is local: any rank lists, opens and reads what
 * it likes, when it likes. Paths are the same as in the file. The metadata below `group` is read
 * once for the job; NULL reads nothing ahead. Close it with h5reader_close_file.
 *
 * To read together again, give datasets of its views to h5reader_read_many(file, ...). Those may
 * differ between ranks. */
H5READER_API h5reader_file *h5reader_open_view(h5reader_file *file, const char *group);

/* The backend in use, and why it is not the one asked for (NULL if it is). */
H5READER_API const char *h5reader_backend_name(const h5reader_file *file);
H5READER_API const char *h5reader_fallback_reason(const h5reader_file *file);

typedef enum {
    H5READER_OBJECT_ABSENT = 0,
    H5READER_OBJECT_GROUP = 1,
    H5READER_OBJECT_DATASET = 2,
    H5READER_OBJECT_ATTRIBUTE = 3,
    H5READER_OBJECT_OTHER = 4 /* a named type, or a link that leads nowhere */
} h5reader_object_kind;

/* Collective. An absent object is an answer, not an error. */
H5READER_API h5reader_status h5reader_find_object(h5reader_file *file, const char *path,
                                                  h5reader_object_kind *kind);

typedef struct {
    size_t count;
    char **names; /* in strcmp order */
    h5reader_object_kind *kinds;
} h5reader_listing;

/* Collective. A group's members; all that lies below it, as relative paths; an object's attributes.
 */
H5READER_API h5reader_listing *h5reader_list_group(h5reader_file *file, const char *group);
H5READER_API h5reader_listing *h5reader_list_tree(h5reader_file *file, const char *group);
H5READER_API h5reader_listing *h5reader_list_attributes(h5reader_file *file, const char *object);
H5READER_API void h5reader_listing_free(h5reader_listing *listing);

/* ---- Datasets ---- */

typedef enum {
    H5READER_INT8 = 0,
    H5READER_INT16 = 1,
    H5READER_INT32 = 2,
    H5READER_INT64 = 3,
    H5READER_UINT8 = 4,
    H5READER_UINT16 = 5,
    H5READER_UINT32 = 6,
    H5READER_UINT64 = 7,
    H5READER_FLOAT32 = 8,
    H5READER_FLOAT64 = 9,
    H5READER_STRING = 10, /* one char * an element; of an enum, the name */
    H5READER_NATIVE = 11  /* the stored type, laid out as H5Tget_native_type gives it */
} h5reader_type;

typedef enum {
    H5READER_CLASS_INTEGER = 0, /* bit fields too */
    H5READER_CLASS_FLOAT = 1,
    H5READER_CLASS_STRING = 2,
    H5READER_CLASS_ENUM = 3,
    H5READER_CLASS_COMPOUND = 4,
    H5READER_CLASS_ARRAY = 5,
    H5READER_CLASS_SEQUENCE = 6, /* variable length: { size_t length; void *values; } */
    H5READER_CLASS_OPAQUE = 7    /* references too */
} h5reader_class;

/* The library owns these descriptions, and later releases may add members at their ends. */
typedef struct h5reader_type_info {
    h5reader_class type_class;
    const char *name;    /* "float32", "int16 big-endian", "string[20]", "compound", ... */
    h5reader_type type;  /* the natural type to read it as; H5READER_NATIVE if no other fits */
    size_t native_bytes; /* of one element read as H5READER_NATIVE */
    bool holds_pointers; /* H5READER_NATIVE values need h5reader_free_values */
    size_t member_count; /* a compound's fields, or an enum's names */
    const char *const *member_names;
    const struct h5reader_type_info *const *field_types;
    const size_t *field_offsets;           /* within an H5READER_NATIVE element */
    const int64_t *enum_values;            /* cast to uint64_t if `type` is unsigned */
    const struct h5reader_type_info *base; /* of an array or a sequence */
    size_t array_axis_count;
    const uint64_t *array_shape;
} h5reader_type_info;

#define H5READER_MAX_AXES 32

typedef struct {
    const char *name;
    size_t axis_count; /* 0 for a scalar, and for a null dataspace */
    const uint64_t *shape;
    uint64_t size; /* elements: 1 for a scalar, 0 for a null dataspace */
    const h5reader_type_info *element;
    const char *layout; /* contiguous, chunked, compact, external, virtual, joined or attribute */
    const uint64_t *chunk_shape;  /* NULL unless chunked */
    const char *filters;          /* "shuffle,gzip", or "" */
    const char *slow_path_reason; /* why it goes through H5Dread; NULL on the fast path */
    bool is_linked; /* an external link led to it, so its references are of another file */
} h5reader_dataset_info;

/* Collective. */
H5READER_API h5reader_dataset *h5reader_open_dataset(h5reader_file *file, const char *name);

/* Collective. Opens all of them for the communication of one, or none. */
H5READER_API h5reader_status h5reader_open_datasets(h5reader_file *file, const char *const *names,
                                                    size_t count, h5reader_dataset **datasets);

/* Collective. An attribute, held in memory, to describe and read like any dataset. */
H5READER_API h5reader_dataset *h5reader_open_attribute(h5reader_file *file, const char *object,
                                                       const char *name);

/* Collective. One field of a compound, as a dataset of its own. */
H5READER_API h5reader_dataset *h5reader_open_field(h5reader_dataset *dataset, const char *field);

/* Collective. The dataset that an object reference names, in the file that holds `dataset` (or
 * attribute). No path need lead to it. On a view, each rank opens its own references. */
H5READER_API h5reader_dataset *h5reader_open_reference(h5reader_dataset *dataset,
                                                       uint64_t reference);

/* Collective. The attributes of an open dataset, for one that has no path. */
H5READER_API h5reader_listing *h5reader_list_attributes_of(h5reader_dataset *dataset);
H5READER_API h5reader_dataset *h5reader_open_attribute_of(h5reader_dataset *dataset,
                                                          const char *name);

H5READER_API void h5reader_close_dataset(h5reader_dataset *dataset);

/* Valid until the dataset is closed. */
H5READER_API const h5reader_dataset_info *h5reader_describe(const h5reader_dataset *dataset);

/* The file that it was opened from, for h5reader_read_many. Valid until the dataset is closed. */
H5READER_API h5reader_file *h5reader_dataset_file(const h5reader_dataset *dataset);

/* Bytes an element; 0 for H5READER_NATIVE, whose size is the dataset's `native_bytes`. */
H5READER_API size_t h5reader_type_size(h5reader_type type);

/* ---- Selections ----
 *
 * Selections copy their input and serve any number of datasets. Ranges and indices may be unsorted,
 * repeated, overlapping or empty; values come back in the caller's order, row-major. Axes that a
 * selection leaves out are taken whole. */

typedef struct {
    uint64_t begin, end; /* half open */
} h5reader_range;

H5READER_API h5reader_selection *h5reader_select_all(void);
H5READER_API h5reader_selection *h5reader_select_ranges(const h5reader_range *ranges, size_t count);
H5READER_API h5reader_selection *h5reader_select_indices(const uint64_t *indices, size_t count);

/* Empty if `begin` is at or past `end`, as for the last ranks when cells are dealt round. */
H5READER_API h5reader_selection *h5reader_select_strided(uint64_t begin, uint64_t end,
                                                         uint64_t step);

/* The axes of each in turn; h5reader_select_all() stands for one whole axis. They may be freed. */
H5READER_API h5reader_selection *h5reader_select_product(h5reader_selection *const *axes,
                                                         size_t count);

/* `count` points of `axis_count` coordinates each, one point after another. */
H5READER_API h5reader_selection *h5reader_select_points(const uint64_t *coordinates, size_t count,
                                                        size_t axis_count);

/* The values of each part in turn, so an element that two parts name comes twice. A chunk that they
 * share is decoded once. The parts may be freed. */
H5READER_API h5reader_selection *h5reader_select_union(h5reader_selection *const *parts,
                                                       size_t count);

/* The same elements as `selection`, which may be freed, but placed in the output with a stride on
 * each axis. The values, in the caller's order, are taken as a row-major array of `shape`, and the
 * one at (i, j, ...) goes to out + i * strides[0] + j * strides[1] + ... bytes. That fills the
 * interior of an array with ghost cells, an array in Fortran's order, or a field of records.
 *
 * A stride may be negative. A read's `out_bytes` counts from `out` to the end of the highest
 * element, and its `out_stride` must be 0. */
H5READER_API h5reader_selection *h5reader_select_placed(const h5reader_selection *selection,
                                                        const uint64_t *shape,
                                                        const int64_t *strides, size_t axis_count);

H5READER_API void h5reader_selection_free(h5reader_selection *selection);

#define H5READER_SIZE_UNKNOWN UINT64_MAX

/* Elements named, repeats included; H5READER_SIZE_UNKNOWN if an axis is "all"; 0 for NULL. It does
 * not count the axes that the selection leaves out, so size a buffer with h5reader_read_size. */
H5READER_API uint64_t h5reader_selection_size(const h5reader_selection *selection);

/* The indices of a one-axis selection, in the caller's order. They must lie below `extent`, which
 * is also what "all" stands for. */
H5READER_API h5reader_status h5reader_selection_indices(const h5reader_selection *selection,
                                                        uint64_t extent, uint64_t *out,
                                                        size_t out_bytes);

/* ---- Selections as sets ----
 *
 * These take selections of one axis, other than "all", and ignore order and repeats. Their time and
 * memory follow the number of ranges, not of indices. Results ascend, with each index once. */

/* The fewest ascending ranges that hold the indices. With a NULL `out`, gives only their count. */
H5READER_API h5reader_status h5reader_selection_ranges(const h5reader_selection *selection,
                                                       h5reader_range *out, size_t out_bytes,
                                                       size_t *count);

H5READER_API h5reader_selection *h5reader_set_union(const h5reader_selection *a,
                                                    const h5reader_selection *b);
H5READER_API h5reader_selection *h5reader_set_intersection(const h5reader_selection *a,
                                                           const h5reader_selection *b);

/* The indices of `a` that are not in `b`. */
H5READER_API h5reader_selection *h5reader_set_difference(const h5reader_selection *a,
                                                         const h5reader_selection *b);
H5READER_API h5reader_status h5reader_sets_equal(const h5reader_selection *a,
                                                 const h5reader_selection *b, bool *equal);

/* ---- Reading ---- */

/* How many elements a read of this selection gives. Checks its bounds. Local. */
H5READER_API h5reader_status h5reader_read_size(const h5reader_dataset *dataset,
                                                const h5reader_selection *selection,
                                                uint64_t *elements);

/* Collective. A conversion that would change an integer, or make a finite number infinite, is an
 * error, except that a number read as a float may be rounded. After a failure the output holds
 * nothing of use, and nothing to free. */
H5READER_API h5reader_status h5reader_read_selection(h5reader_dataset *dataset,
                                                     const h5reader_selection *selection,
                                                     h5reader_type type, void *out,
                                                     size_t out_bytes);

/* Collective. The same for one range of the first axis, which needs no selection. */
H5READER_API h5reader_status h5reader_read_rows(h5reader_dataset *dataset, uint64_t begin,
                                                uint64_t end, h5reader_type type, void *out,
                                                size_t out_bytes);

typedef struct {
    h5reader_dataset *dataset;
    const h5reader_selection *selection;
    h5reader_type type;
    void *out;
    size_t out_bytes;  /* from `out` to the end of the last element, or more */
    size_t out_stride; /* bytes from one element to the next, to fill structs; 0: packed */
} h5reader_read;

/* Collective. Reads that share a selection pointer share its exchange between ranks. */
H5READER_API h5reader_status h5reader_read_many(h5reader_file *file, const h5reader_read *reads,
                                                size_t count);

/* Collective. Starts the same batch, and returns while it is read. The array `reads` is copied, and
 * its handles may be closed at once. The outputs belong to the library until h5reader_wait, which
 * every started batch needs, and which reports its errors. Several batches may be pending, and
 * other calls may be made meanwhile. */
H5READER_API h5reader_pending *h5reader_start_reads(h5reader_file *file, const h5reader_read *reads,
                                                    size_t count);

/* Local. Makes progress, and never waits. MPI and HDF5 are called only within the program's calls
 * of h5reader, so call this now and then during a long computation. */
H5READER_API bool h5reader_is_done(h5reader_pending *pending);

/* Collective. Completes the batch, and frees `pending`. */
H5READER_API h5reader_status h5reader_wait(h5reader_pending *pending);

/* Why this batch is read within the program's calls, and not while it computes; NULL if it
 * overlaps.
 */
H5READER_API const char *h5reader_blocking_reason(const h5reader_pending *pending);

/* Collective. Reads a whole attribute or, if `name` is NULL, the whole small dataset `object`. */
H5READER_API h5reader_status h5reader_read_attribute(h5reader_file *file, const char *object,
                                                     const char *name, h5reader_type type,
                                                     void *out, size_t out_bytes);

/* Frees the strings, not the array, and sets them to NULL. */
H5READER_API void h5reader_free_strings(char **strings, size_t count);

/* Frees what `count` packed H5READER_NATIVE elements of this dataset point to. */
H5READER_API void h5reader_free_values(const h5reader_dataset *dataset, void *values, size_t count);

/* Frees the strings and sequences that a successful read put in its output, whatever its stride,
 * and sets them to NULL. The read's dataset and selection must still be open. */
H5READER_API void h5reader_free_read(const h5reader_read *read);

/* Fixed strings come in H5READER_NATIVE values as they are stored: padded with spaces, or with
 * rubbish after their terminator. This rewrites each as its text followed by NULs, also inside
 * compounds, arrays and sequences. `type` is from h5reader_describe. A `stride` of 0 is packed. */
H5READER_API void h5reader_trim_strings(const h5reader_type_info *type, void *values, size_t count,
                                        size_t stride);

/* Collective; each rank passes its own references. Object references, old and new, read as
 * H5READER_NATIVE are 8-byte numbers, also inside a compound or a sequence. This gives the paths
 * that they name, in the file that holds `dataset` (or attribute), for h5reader_free_strings. A
 * null reference gives "". */
H5READER_API h5reader_status h5reader_reference_paths(h5reader_dataset *dataset,
                                                      const uint64_t *references, size_t count,
                                                      char **paths);

/* ---- Statistics ---- */

/* One rank's work on one file since it was opened. Later releases may add members at the end. */
typedef struct {
    uint64_t requests;          /* for data, to the file system */
    uint64_t bytes_read;        /* by those requests */
    uint64_t bytes_wanted;      /* distinct selected elements, at their stored size */
    uint64_t metadata_requests; /* for HDF5's own structures */
    uint64_t metadata_bytes;
    uint64_t collective_reads;  /* reads of a dataset that the ranks really made together */
    uint64_t independent_reads; /* the others; see h5reader_independent_reason */
    uint64_t chunks_decoded;
    uint64_t read_ahead_hints;
    uint64_t threads;          /* the most that one read used */
    uint64_t aggregators;      /* the most that one batch used */
    uint64_t rounds;           /* over batches, the most replies sent to any one rank */
    uint64_t collective_calls; /* to MPI, while reading */
    uint64_t messages_sent;    /* to other ranks: selections and replies */
    uint64_t selection_bytes_sent;
    uint64_t data_bytes_sent;
    uint64_t plan_nanoseconds; /* the four times are summed over threads, and need timing=true */
    uint64_t io_nanoseconds;
    uint64_t decode_nanoseconds;
    uint64_t exchange_nanoseconds;
    uint64_t cache_hits; /* chunks that were found decoded in the reader's cache */
    uint64_t hdf5_reads; /* reads of a dataset that were left to H5Dread */
} h5reader_statistics;

/* Local. `struct_size` is sizeof(h5reader_statistics). */
H5READER_API h5reader_status h5reader_file_statistics(const h5reader_file *file,
                                                      h5reader_statistics *statistics,
                                                      size_t struct_size);

/* Collective. Each member's minimum, sum and maximum over the ranks; any may be NULL. */
H5READER_API h5reader_status h5reader_job_statistics(h5reader_file *file,
                                                     h5reader_statistics *least,
                                                     h5reader_statistics *total,
                                                     h5reader_statistics *most, size_t struct_size);

/* Why the last batch was not all read by the backend's own collective method; NULL if it was. */
H5READER_API const char *h5reader_independent_reason(const h5reader_file *file);

/* ---- What this build has ---- */

typedef struct {
    const char *version;
    const char *hdf5_version;
    bool parallel_hdf5;
    const char *mpi_version;        /* NULL without MPI */
    h5reader_mpi_family mpi_family; /* H5READER_MPI_NONE without MPI */
} h5reader_build_info;

H5READER_API const h5reader_build_info *h5reader_build(void);

typedef struct {
    const char *name;
    const char *type; /* "size", "count", "bool", "text", or the choices as "a|b" */
    const char *default_value;
    const char *help;
} h5reader_option_info;

/* The options and the registered backends, by index from 0; NULL past the last. */
H5READER_API const h5reader_option_info *h5reader_option_at(size_t index);
H5READER_API const char *h5reader_backend_at(size_t index);

/* Why this reader cannot use that backend; NULL if it can. */
H5READER_API const char *h5reader_backend_unavailable(const h5reader *reader, const char *backend);

#ifdef __cplusplus
}
#endif

#endif
