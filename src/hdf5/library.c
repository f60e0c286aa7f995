#include "hdf5/library.h"

#include "base/arithmetic.h"
#include "base/locks.h"
#include "base/memory.h"
#include "base/version.h"

#include <hdf5.h>
#include <stdatomic.h>
#include <stdio.h>

_Static_assert(sizeof(hid_t) == sizeof(h5reader_hid), "h5reader_hid stands for hid_t");

static atomic_uint generation;

/* The application's error handler, while ours is in force. */
static struct {
    unsigned is_version_2;
    H5E_auto2_t report;
#ifndef H5_NO_DEPRECATED_SYMBOLS
    H5E_auto1_t report_1;
#endif
    void *data;
} handler;

static void silence_errors(void) {
#ifndef H5_NO_DEPRECATED_SYMBOLS
    H5Eauto_is_v2(H5E_DEFAULT, &handler.is_version_2);
    if (!handler.is_version_2) {
        H5Eget_auto1(&handler.report_1, &handler.data);
        H5Eset_auto1(NULL, NULL);
        return;
    }
#endif
    H5Eget_auto2(H5E_DEFAULT, &handler.report, &handler.data);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static void restore_errors(void) {
    /* A thread-safe HDF5 never frees the messages that a thread leaves behind. */
    H5Eclear2(H5E_DEFAULT);
#ifndef H5_NO_DEPRECATED_SYMBOLS
    if (!handler.is_version_2) {
        H5Eset_auto1(handler.report_1, handler.data);
        return;
    }
#endif
    H5Eset_auto2(H5E_DEFAULT, handler.report, handler.data);
}

void h5reader_lock_hdf5(void) {
    if (lock_take(LOCK_HDF5) == 1) {
        silence_errors();
    }
}

void h5reader_unlock_hdf5(void) {
    if (lock_depth(LOCK_HDF5) == 1) {
        restore_errors();
    }
    if (lock_depth(LOCK_HDF5) > 0) {
        lock_release(LOCK_HDF5);
    }
}

unsigned hdf5_generation(void) {
    return atomic_load(&generation);
}

void hdf5_note_shutdown(void) {
    atomic_fetch_add(&generation, 1);
}

h5reader_status hdf5_check_alive(unsigned opened_in) {
    if (opened_in == hdf5_generation()) {
        return H5READER_OK;
    }
    return FAIL(H5READER_ERROR_ARGUMENT,
                "MPI_Finalize or H5close has shut HDF5 down since the file was opened");
}

h5reader_status hdf5_check_room(void) {
    /* The cache takes half a megabyte, and the heap may have to grow for HDF5's other needs. */
    void *volatile room = allocate(2 * MIB, 1);
    h5reader_status status = allocated(room);
    free(room);
    return status;
}

enum { REASON_CAPACITY = 400 };

static herr_t note_deepest(unsigned level, const H5E_error2_t *error, void *reason) {
    if (level == 0 && error->desc != NULL) {
        (void)snprintf(reason, REASON_CAPACITY, "%s", error->desc);
    }
    return 0;
}

h5reader_status hdf5_fail(h5reader_status status, const char *what) {
    char reason[REASON_CAPACITY] = "HDF5 gives no reason";
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_deepest, reason);
    if (strstr(reason, "version") != NULL) {
        return FAIL(
            status,
            "%s: %s; either a newer HDF5 than this one, %s, wrote the file, or it is damaged", what,
            reason, hdf5_version());
    }
    return FAIL(status, "%s: %s", what, reason);
}

static herr_t hash_step(unsigned level, const H5E_error2_t *error, void *hash) {
    uint64_t *h = hash;
    *h = hash_number(hash_number(hash_text(*h, error->func_name), error->line), level);
    return 0;
}

uint64_t hdf5_failure_signature(void) {
    uint64_t hash = HASH_SEED;
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, hash_step, &hash);
    return hash;
}

void hdf5_close(h5reader_hid id) {
    if (id > 0) {
        H5Idec_ref(id);
    }
}

void hdf5_release(h5reader_hid id) {
    if (id > 0) {
        h5reader_lock_hdf5();
        hdf5_close(id);
        h5reader_unlock_hdf5();
    }
}

const char *hdf5_version(void) {
    return VERSION_TEXT(H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE);
}
