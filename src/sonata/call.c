#include "sonata/call.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

sonata_call sonata_collective_call(h5reader_file *file, const char *name, const char *subject) {
    sonata_call call = {.file = file, .name = name, .collective = true};
    sonata_require_same(&call, subject, 0);
    return call;
}

sonata_call sonata_reading_call(h5reader_file *file, const char *name, const char *subject) {
    sonata_call call = sonata_collective_call(file, name, subject);
    call.collective = h5reader_reads_are_collective(h5reader_file_reader(file));
    return call;
}

void sonata_require_same(sonata_call *call, const char *text, uint64_t number) {
    const uint64_t fnv_prime = 0x100000001B3;
    for (; text != NULL && *text != '\0'; text++) {
        call->fingerprint = (call->fingerprint ^ (unsigned char)*text) * fnv_prime;
    }
    call->fingerprint = (call->fingerprint ^ (number + 1)) * fnv_prime;
}

h5reader_status sonata_agree(sonata_call *call, h5reader_status status) {
    if (!call->collective || call->failed_everywhere) {
        return status;
    }
    char subject[128];
    (void)snprintf(subject, sizeof subject, "%s (arguments %016" PRIx64 ")", call->name,
                   call->fingerprint);
    return sonata_shared(call, h5reader_agree(h5reader_file_reader(call->file), status, subject));
}

h5reader_status sonata_shared(sonata_call *call, h5reader_status status) {
    call->failed_everywhere = status != H5READER_OK;
    return status;
}

h5reader_status sonata_shared_handle(sonata_call *call, const void *handle) {
    return sonata_shared(call, sonata_made(handle));
}

h5reader_status sonata_read(sonata_call *call, const h5reader_read *reads, size_t count) {
    const h5reader_status status = sonata_agree(call, H5READER_OK);
    if (status != H5READER_OK || count == 0) {
        return status;
    }
    return sonata_shared(call, h5reader_read_many(call->file, reads, count));
}

void *sonata_allocate(uint64_t count, size_t size) {
    if (size != 0 && count > (uint64_t)PTRDIFF_MAX / size) {
        h5reader_fail(H5READER_ERROR_LIMIT, "%" PRIu64 " values of %zu bytes cannot fit in memory",
                      count, size);
        return NULL;
    }
    const size_t bytes = (size_t)count * size;
    void *memory = calloc(bytes > 0 ? bytes : 1, 1);
    if (memory == NULL) {
        h5reader_fail(H5READER_ERROR_MEMORY, "out of memory for %zu bytes", bytes);
    }
    return memory;
}

char *sonata_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = sonata_allocate(size, 1);
    if (text != NULL) {
        va_start(arguments, format);
        (void)vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

char *sonata_join(const char *const *names, size_t count) {
    size_t size = sizeof "none";
    for (size_t i = 0; i < count; i++) {
        size += strlen(names[i]) + strlen(", ''");
    }
    char *text = sonata_allocate(size, 1);
    if (text == NULL) {
        return NULL;
    }
    memcpy(text, "none", sizeof "none");
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        used += (size_t)snprintf(text + used, size - used, "%s'%s'", i > 0 ? ", " : "", names[i]);
    }
    return text;
}

h5reader_status sonata_fail_unknown(const char *where, const char *what, const char *name,
                                    const char *const *names, size_t count) {
    char *known = sonata_join(names, count);
    if (known == NULL) {
        return sonata_made(known);
    }
    h5reader_fail(H5READER_ERROR_NOT_FOUND, "%s has no %s '%s'; it has %s", where, what, name,
                  known);
    free(known);
    return H5READER_ERROR_NOT_FOUND;
}

h5reader_status sonata_check_window(const char *where, double start, double stop) {
    if (start <= stop) { /* which NaN is not */
        return H5READER_OK;
    }
    return h5reader_fail(H5READER_ERROR_ARGUMENT, "%s: %g to %g is not a time window", where, start,
                         stop);
}
