#include "hdf5/scope.h"

#include <string.h>

static _Thread_local driver_scope *current;

uint64_t scope_new_owner(void) {
    static _Atomic uint64_t owners;
    return atomic_fetch_add(&owners, 1) + 1;
}

void scope_begin(driver_scope *scope, meter *m, uint64_t owner) {
    memset(scope, 0, offsetof(driver_scope, first_failure));
    scope->meter = m;
    scope->owner = owner;
    scope->outer = current;
    scope->first_failure.status = H5READER_OK;
    current = scope;
}

h5reader_status scope_end(driver_scope *scope, h5reader_status status) {
    current = scope->outer;
    return scope->first_failure.status != H5READER_OK ? failure_raise(&scope->first_failure)
                                                      : status;
}

driver_scope *current_scope(void) {
    return current;
}

h5reader_status scope_note(h5reader_status status) {
    if (current != NULL) {
        failure_keep_first(&current->first_failure, status);
    }
    return status;
}
