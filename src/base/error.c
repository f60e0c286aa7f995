#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local failure last;

failure *last_failure(void) {
    return &last;
}

h5reader_status h5reader_last_status(void) {
    return last.status;
}

const char *h5reader_error_message(void) {
    return last.message;
}

h5reader_status h5reader_fail(h5reader_status status, const char *format, ...) {
    failure fresh = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    last = fresh;
    return status;
}

h5reader_status h5reader_fail_null(const char *what) {
    if (last.status == H5READER_OK || last.bearing == EXPLAINS_NO_NULL) {
        h5reader_fail(H5READER_ERROR_ARGUMENT, "%s is NULL", what);
    } else if (last.bearing == MAY_EXPLAIN_NULL) {
        h5reader_fail(last.status, "%s is NULL, perhaps since this earlier failure: %s", what,
                      last.message);
    }
    return last.status;
}

void failure_locate(const char *path, const char *object) {
    if (last.names_place || last.names_rank) {
        return;
    }
    bool is_consequence = last.is_consequence;
    /* Bounded, so that a long name cannot crowd out the cause. */
    if (object != NULL) {
        h5reader_fail(last.status, "%.700s: '%.500s': %s", path, object, last.message);
    } else {
        h5reader_fail(last.status, "%.1200s: %s", path, last.message);
    }
    last.names_place = true;
    last.is_consequence = is_consequence;
}

void failure_name_rank(int rank) {
    if (!last.names_rank) {
        h5reader_fail(last.status, "rank %d: %s", rank, last.message);
        last.names_rank = true;
    }
}
