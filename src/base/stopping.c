#include "base/stopping.h"

#include "base/locks.h"
#include "base/meter.h"

#define NANOSECONDS_BETWEEN_CHECKS UINT64_C(100000000)

static _Thread_local struct {
    bool (*should_stop)(void);
    bool is_allowed;
    uint64_t due; /* 0 until the read's first request */
} check;

void h5reader_set_stop_check(bool (*should_stop)(void)) {
    check.should_stop = should_stop;
}

void allow_stopping(bool allowed) {
    check.is_allowed = allowed;
    check.due = 0;
}

h5reader_status check_for_stop(void) {
    if (!check.is_allowed || check.should_stop == NULL || lock_depth(LOCK_HDF5) > 0) {
        return H5READER_OK;
    }
    uint64_t now = clock_nanoseconds();
    bool is_due = check.due != 0 && now >= check.due;
    if (is_due || check.due == 0) {
        check.due = now + NANOSECONDS_BETWEEN_CHECKS;
    }
    return is_due && check.should_stop()
               ? FAIL(H5READER_ERROR_INTERRUPTED, "the read was interrupted")
               : H5READER_OK;
}
