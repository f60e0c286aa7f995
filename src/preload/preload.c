/* The functions that libh5reader_preload.so puts in front of HDF5's. It links neither HDF5 nor MPI,
 * so a program without them loads nothing more, and one with others keeps its own. */
#include "interop/tally.h"
#include "loading.h"

#include <dlfcn.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

typedef int64_t hid;

typedef union {
    void *address;
    int (*read)(hid, hid, hid, hid, hid, void *);
    int (*read_multi)(size_t, hid *, hid *, hid *, hid *, hid, void **);
    int (*read_async)(const char *, const char *, unsigned, hid, hid, hid, hid, hid, void *, hid);
    int (*close)(hid);
    int (*finalize)(void);
} function;

enum { READ, READ_MULTI, READ_ASYNC, CLOSE_FILE, CLOSE_DATASET, RELEASE, FUNCTION_COUNT };
static const char *const names[] = {"H5Dread",  "H5Dread_multi", "H5Dread_async",
                                    "H5Fclose", "H5Dclose",      "H5Idec_ref"};

/* Where the calls of one shared object go. */
typedef struct route {
    struct route *next;
    object caller, hdf5;
    function real[FUNCTION_COUNT];
    atomic_bool has_tried_loading;
    _Atomic(const stand_in *) h5reader;
} route;

/* No lock is held while the loader is called, since it may run code that calls HDF5. Two threads
 * may so add the same route, which does no harm. */
static _Atomic(route *) routes;
static _Atomic(const stand_in *) loaded;
static atomic_uintptr_t served_hdf5;

static route *add_route(const void *address) {
    route *r = calloc(1, sizeof *r);
    if (r == NULL) {
        return NULL;
    }
    r->caller = object_at(address);
    r->hdf5 = hdf5_of(r->caller);
    /* The caller must stay loaded, or another object could come to lie at its addresses. */
    find_in(r->caller.path, names[READ]);
    /* A profiler that was preloaded after this library wraps the global HDF5. */
    bool is_global = object_at(dlsym(RTLD_NEXT, "H5get_libversion")).begin == r->hdf5.begin;
    for (size_t i = 0; i < FUNCTION_COUNT; i++) {
        r->real[i].address =
            is_global ? dlsym(RTLD_NEXT, names[i]) : find_in(r->hdf5.path, names[i]);
    }
    (void)dlerror(); /* so that the program does not find these failures */
    r->next = atomic_load(&routes);
    while (!atomic_compare_exchange_weak(&routes, &r->next, r)) {
    }
    return r;
}

/* NULL if the process has no such function. */
static route *route_of(const void *address, size_t which) {
    route *r = atomic_load(&routes);
    while (r != NULL &&
           ((uintptr_t)address < r->caller.begin || (uintptr_t)address >= r->caller.end)) {
        r = r->next;
    }
    r = r != NULL ? r : add_route(address);
    return r != NULL && r->real[which].address != NULL ? r : NULL;
}

static bool is_served(route *r, const hdf5_reads *reads) {
    if (!atomic_load(&r->has_tried_loading)) {
        r->h5reader = load_for_hdf5(r->hdf5);
        (void)dlerror();
        if (r->h5reader != NULL) {
            atomic_store(&loaded, r->h5reader);
            atomic_store(&served_hdf5, r->hdf5.begin);
        }
        atomic_store(&r->has_tried_loading, true);
    }
    const stand_in *h5reader = atomic_load(&r->h5reader);
    if (h5reader == NULL && tally_of_process() != NULL) {
        atomic_fetch_add(&tally_of_process()->reads[PASSED_NOT_LOADED], reads->count);
    }
    return h5reader != NULL && h5reader->serve(reads);
}

EXPORTED int H5Dread(hid dataset, hid type, hid memory_space, hid file_space, hid transfer_list,
                     void *out) {
    route *r = route_of(CALLER, READ);
    if (r == NULL) {
        return -1;
    }
    hdf5_reads read = {1, &dataset, &type, &memory_space, &file_space, transfer_list, &out};
    return is_served(r, &read)
               ? 0
               : r->real[READ].read(dataset, type, memory_space, file_space, transfer_list, out);
}

EXPORTED int H5Dread_multi(size_t count, hid *datasets, hid *types, hid *memory_spaces,
                           hid *file_spaces, hid transfer_list, void **outs) {
    route *r = route_of(CALLER, READ_MULTI);
    if (r == NULL) {
        return -1;
    }
    hdf5_reads reads = {count, datasets, types, memory_spaces, file_spaces, transfer_list, outs};
    return datasets && types && memory_spaces && file_spaces && outs && is_served(r, &reads)
               ? 0
               : r->real[READ_MULTI].read_multi(count, datasets, types, memory_spaces, file_spaces,
                                                transfer_list, outs);
}

/* h5reader serves only HDF5's native connector, under which this call is H5Dread. */
EXPORTED int H5Dread_async(const char *source_file, const char *source_function, unsigned line,
                           hid dataset, hid type, hid memory_space, hid file_space,
                           hid transfer_list, void *out, hid events) {
    route *r = route_of(CALLER, READ_ASYNC);
    if (r == NULL) {
        return -1;
    }
    hdf5_reads read = {1, &dataset, &type, &memory_space, &file_space, transfer_list, &out};
    return is_served(r, &read)
               ? 0
               : r->real[READ_ASYNC].read_async(source_file, source_function, line, dataset, type,
                                                memory_space, file_space, transfer_list, out,
                                                events);
}

static int close_handle(const void *caller, size_t which, hid handle) {
    const route *r = route_of(caller, which);
    int result = r != NULL ? r->real[which].close(handle) : -1;
    if (result == 0 && r->hdf5.begin == atomic_load(&served_hdf5)) {
        atomic_load(&loaded)->notice_close();
    }
    return result;
}

EXPORTED int H5Fclose(hid file) {
    return close_handle(CALLER, CLOSE_FILE, file);
}

EXPORTED int H5Dclose(hid dataset) {
    return close_handle(CALLER, CLOSE_DATASET, dataset);
}

/* h5py and HighFive close every handle with this. */
EXPORTED int H5Idec_ref(hid handle) {
    return close_handle(CALLER, RELEASE, handle);
}

/* This is the one call that every rank makes, even one that has read nothing. */
static int finalize(const void *caller, const char *name) {
    static atomic_flag has_gathered = ATOMIC_FLAG_INIT;
    if (tally_of_process() != NULL && !atomic_flag_test_and_set(&has_gathered)) {
        const stand_in *h5reader = load_for_mpi();
        if (h5reader != NULL) {
            h5reader->gather_tallies();
        }
    }
    function real = {find_next(object_at(caller), name)};
    return real.address != NULL ? real.finalize() : 0;
}

EXPORTED int MPI_Finalize(void) {
    return finalize(CALLER, "MPI_Finalize");
}

/* MPI's Fortran interface calls this one. */
EXPORTED int PMPI_Finalize(void) {
    return finalize(CALLER, "PMPI_Finalize");
}
