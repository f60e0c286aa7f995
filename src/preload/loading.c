#include "loading.h"

#include "interop/tally.h"
#include "needed.h"

#include <H5pubconf.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 1, 2))) static bool refuse(const char *format, ...) {
    char text[NOTE_CAPACITY];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text, sizeof text, format, values);
    va_end(values);
    tally_note(tally_of_process(), text);
    return false;
}

/* Open MPI does not hand LD_PRELOAD on to other nodes. Ranks that had it would then wait for ever
 * for those that did not. */
static bool reaches_all_ranks(void) {
    const char *in_job = getenv("OMPI_COMM_WORLD_SIZE");
    const char *in_node = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    return getenv(OUTSIDE_LAUNCHER_VARIABLE) == NULL || in_job == NULL || in_node == NULL ||
           strcmp(in_job, in_node) == 0 ||
           refuse("the ranks on other nodes are not under h5reader; start the job as "
                  "'mpirun ... h5reader run PROGRAM'");
}

static bool has_no_other_mpi(void) {
    void *in_use = find_next((object){0}, "PMPI_Init");
    return in_use == NULL || *NEEDED_MPI == '\0' || in_use == find_in(NEEDED_MPI, "PMPI_Init") ||
           refuse("the program's MPI is %s, but h5reader was built with %s", object_at(in_use).path,
                  NEEDED_MPI);
}

/* HDF5 aborts a program that was compiled for another release. */
static bool is_our_hdf5(object hdf5) {
    union {
        void *address;
        int (*call)(unsigned *major, unsigned *minor, unsigned *release);
    } get_version = {find_in(hdf5.path, "H5get_libversion")};
    unsigned v[3] = {0};
    if (get_version.address != NULL) {
        get_version.call(&v[0], &v[1], &v[2]);
    }
    char version[48];
    size_t length = (size_t)snprintf(version, sizeof version, "%u.%u.%u", v[0], v[1], v[2]);
    bool is_same =
        *NEEDED_HDF5 != '\0' && get_version.address == find_in(NEEDED_HDF5, "H5get_libversion") &&
        strncmp(version, H5_VERSION, length) == 0 && strspn(&H5_VERSION[length], "0123456789") == 0;
    return is_same ||
           refuse("the program's HDF5 is %s (%s), but h5reader was built with %s (%s)", hdf5.path,
                  version, *NEEDED_HDF5 ? NEEDED_HDF5 : "a static one", H5_VERSION);
}

/* It lies beside this library. */
static const stand_in *load(int binding) {
    static const char own_data;
    const char *own = object_at(&own_data).path;
    const char *name = strrchr(own, '/');
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s%s", name != NULL ? (int)(name + 1 - own) : 0, own,
                   LIBRARY_NAME);
    void *library = dlopen(path, binding | RTLD_LOCAL);
    const stand_in *loaded = library != NULL ? dlsym(library, "h5reader_stand_in") : NULL;
    if (loaded == NULL) {
        refuse("%s", dlerror());
    }
    return loaded;
}

const stand_in *load_for_hdf5(object hdf5) {
    const stand_in *loaded =
        is_our_hdf5(hdf5) && has_no_other_mpi() && reaches_all_ranks() ? load(RTLD_NOW) : NULL;
    object bound = loaded != NULL ? hdf5_of(object_at(loaded)) : hdf5;
    if (bound.begin != hdf5.begin) {
        refuse("the program has a second HDF5, %s, which takes h5reader's own calls", bound.path);
        return NULL;
    }
    return loaded;
}

const stand_in *load_for_mpi(void) {
    /* The ranks of another program in the same job would not join in. */
    const char *programs = getenv("OMPI_NUM_APP_CTX");
    return *NEEDED_MPI != '\0' && (programs == NULL || strcmp(programs, "1") == 0) &&
                   has_no_other_mpi() && reaches_all_ranks()
               ? load(RTLD_LAZY)
               : NULL;
}
