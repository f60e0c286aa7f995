/* One outcome on all ranks, for a call that alternates local and collective steps.
 *
 * A local step that fails returns at once, and its public function ends in sonata_agree. The other
 * ranks meet it there, because they call sonata_agree before any collective step that follows local
 * work. After that, or after a collective step fails, nothing communicates any more. */
#ifndef H5READER_SONATA_CALL_H
#define H5READER_SONATA_CALL_H

#include <h5reader/layer.h>

typedef struct {
    h5reader_file *file;
    const char *name;
    uint64_t fingerprint; /* of the arguments that ranks must share */
    bool collective;
    bool failed_everywhere;
} sonata_call;

/* A call that all ranks always make; and one that they make together only if reads are collective.
 */
sonata_call sonata_collective_call(h5reader_file *file, const char *name, const char *subject);
sonata_call sonata_reading_call(h5reader_file *file, const char *name, const char *subject);

void sonata_require_same(sonata_call *call, const char *text, uint64_t number);

/* Takes the status of the local steps so far, and gives that of the job. */
h5reader_status sonata_agree(sonata_call *call, h5reader_status status);

/* Takes the status, or the handle, that a collective function of the core gave. */
h5reader_status sonata_shared(sonata_call *call, h5reader_status status);
h5reader_status sonata_shared_handle(sonata_call *call, const void *handle);

/* Tells the other ranks that all is well here, then reads. `count` is the same on all of them. */
h5reader_status sonata_read(sonata_call *call, const h5reader_read *reads, size_t count);

/* The status of a local constructor. */
static inline h5reader_status sonata_made(const void *handle) {
    if (handle != NULL) {
        return H5READER_OK;
    }
    const h5reader_status status = h5reader_last_status();
    return status != H5READER_OK ? status : H5READER_ERROR_MEMORY;
}

/* h5reader_fail, in a form whose result the static analyser can see. */
#define SONATA_FAIL(status, ...) (h5reader_fail(status, __VA_ARGS__), (status))

/* Zeroed memory, even for no elements, and formatted text. NULL means that the failure is set. */
void *sonata_allocate(uint64_t count, size_t size);
char *sonata_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Fails with H5READER_ERROR_NOT_FOUND, and lists what there is. */
h5reader_status sonata_fail_unknown(const char *where, const char *what, const char *name,
                                    const char *const *names, size_t count);

/* The names in quotes, with commas, or "none". For free(). */
char *sonata_join(const char *const *names, size_t count);

h5reader_status sonata_check_window(const char *where, double start, double stop);

#endif
