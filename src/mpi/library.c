#include "mpi/library.h"

#include "base/version.h"

#include <stdatomic.h>

#if defined(MPI_ABI_VERSION)
#define VERSION "MPI " VERSION_TEXT(MPI_VERSION, MPI_SUBVERSION, 0) " (standard ABI)"
#elif defined(OPEN_MPI)
#define VERSION \
    "Open MPI " VERSION_TEXT(OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION)
#elif defined(MPICH_VERSION)
#define VERSION "MPICH " MPICH_VERSION
#else
#define VERSION "MPI " VERSION_TEXT(MPI_VERSION, MPI_SUBVERSION, 0)
#endif

static atomic_int communicators_in_use;

h5reader_mpi_family mpi_family(void) {
    return H5READER_MPI_FAMILY;
}

const char *mpi_version(void) {
    return VERSION;
}

static bool has_finalized(void) {
    int finalized = 0;
    MPI_Finalized(&finalized);
    return finalized;
}

bool mpi_has_world(void) {
    return h5reader_running_mpi() != H5READER_MPI_INACTIVE;
}

bool mpi_is_running(void) {
    return atomic_load(&communicators_in_use) > 0 ? !has_finalized() : mpi_has_world();
}

void mpi_count_communicator(int change) {
    atomic_fetch_add(&communicators_in_use, change);
}

/* A session's level cannot be asked of a communicator, so its threads are trusted. */
static int thread_level(void) {
    int level = MPI_THREAD_MULTIPLE;
    if (mpi_has_world()) {
        MPI_Query_thread(&level);
    }
    return level;
}

bool mpi_allows_this_thread(void) {
    int is_allowed = thread_level() >= MPI_THREAD_SERIALIZED;
    if (!is_allowed) {
        MPI_Is_thread_main(&is_allowed);
    }
    return is_allowed;
}

bool mpi_allows_threads(void) {
    return thread_level() > MPI_THREAD_SINGLE;
}

bool mpi_allows_concurrent_calls(void) {
    return thread_level() == MPI_THREAD_MULTIPLE;
}

h5reader_status mpi_check_callable(void) {
    if (has_finalized()) {
        return FAIL(H5READER_ERROR_MPI, "a collective call came after MPI_Finalize");
    }
    if (!mpi_allows_this_thread()) {
        return FAIL(H5READER_ERROR_MPI,
                    "only the thread that started MPI may make a collective call, unless "
                    "MPI_Init_thread provides MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE");
    }
    return H5READER_OK;
}

h5reader_status mpi_status(int code, const char *call) {
    if (code == MPI_SUCCESS) {
        return H5READER_OK;
    }
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    return FAIL(H5READER_ERROR_MPI, "%s failed: %s", call, text);
}

static h5reader_status check_family(h5reader_mpi_family family) {
    static const char *const names[] = {[H5READER_MPI_OPEN_MPI] = "Open MPI",
                                        [H5READER_MPI_MPICH] = "MPICH",
                                        [H5READER_MPI_OTHER] = "another MPI"};
    if ((unsigned)family > H5READER_MPI_OTHER) {
        return FAIL(H5READER_ERROR_ARGUMENT, "%d is not an h5reader_mpi_family", (int)family);
    }
    if (family >= H5READER_MPI_OPEN_MPI && family != mpi_family()) {
        return FAIL(H5READER_ERROR_MPI,
                    "the application uses %s, but h5reader was built with %s; build both with the "
                    "same MPI",
                    names[family], VERSION);
    }
    return H5READER_OK;
}

/* Before MPI_Init, only a session can have made a communicator that is not predefined. */
static bool is_from_session(int64_t handle) {
#if defined(OPEN_MPI) && !defined(MPI_ABI_VERSION)
    /* These stand for the predefined ones, and converting them before MPI has started aborts. */
    if (handle <= 2) {
        return false;
    }
#endif
#if defined(MPI_SESSION_NULL)
    return handle != 0 && !has_finalized() &&
           h5reader_comm_family(H5READER_COMM_FROM_INT(handle)) != H5READER_MPI_INACTIVE;
#else
    (void)handle;
    return false;
#endif
}

h5reader_status mpi_find_communicator(h5reader_mpi_family family, int64_t handle, MPI_Comm *comm,
                                      const char **absence) {
    *absence = NULL;
    TRY(check_family(family));
    if (family == H5READER_MPI_NONE) {
        *absence = "the application was compiled without MPI";
        return H5READER_OK;
    }
    if (family == H5READER_MPI_INACTIVE || !(mpi_has_world() || is_from_session(handle))) {
        *absence = "MPI is not running: it is before MPI_Init or after MPI_Finalize";
        return H5READER_OK;
    }
    *comm = H5READER_COMM_FROM_INT(handle);
    if (*comm == MPI_COMM_NULL) {
        *absence = "the communicator is MPI_COMM_NULL";
        return H5READER_OK;
    }
    TRY(mpi_check_callable());
    int joins_two_groups = 0;
    if (*comm == (MPI_Comm)0 || MPI_Comm_test_inter(*comm, &joins_two_groups) != MPI_SUCCESS ||
        joins_two_groups) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the handle is %s",
                    joins_two_groups ? "an intercommunicator" : "not a communicator");
    }
    return H5READER_OK;
}
