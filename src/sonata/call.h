/* One outcome on all ranks, for a call that alternates local and collective steps.
 *
 * A local step that fails returns at once, and its public function ends in sonata_agree. The other
 * ranks meet it there, because they call sonata_agree before any collective step that follows local
 * work. After that, or after a collective step fails, nothing communicates any more. */
#ifndef H5READER_SONATA_CALL_H
#define H5READER_SONATA_CALL_H

#include "base/arithmetic.h"
#include "base/memory.h"

/* The arguments that ranks must share: the hash is compared, and the text explains a mismatch. */
typedef struct {
    uint64_t hash;
    char text[MESSAGE_CAPACITY / 3];
} sonata_arguments;

typedef struct {
    h5reader *reader;
    h5reader_file *file; /* NULL for a call on a whole circuit */
    const char *name;
    sonata_arguments arguments;
    bool has_new_arguments; /* since the ranks last compared them */
    bool collective;
    bool failed_everywhere;
} sonata_call;

/* A call that all ranks always make. */
sonata_call sonata_collective_call(h5reader *reader, h5reader_file *file, const char *name);

/* Adds an argument that must be the same on all ranks, such as ("column", "x", "float64"). `value`
 * and `detail` may be NULL. */
void sonata_require_same(sonata_call *call, const char *what, const char *value,
                         const char *detail);

/* Takes the status of the local steps so far, and gives that of the job. */
h5reader_status sonata_agree(sonata_call *call, h5reader_status status);

/* Takes the status that a collective function of the core gave. */
h5reader_status sonata_shared(sonata_call *call, h5reader_status status);

/* Each tells the other ranks that all is well here, and then does as the core's function does. */
h5reader_status sonata_read(sonata_call *call, const h5reader_read *reads, size_t count);
h5reader_status sonata_broadcast(sonata_call *call, void **bytes, size_t *size);

/* Ends a call that gives a selection, or the NULL of a failure. */
h5reader_selection *sonata_agree_on_selection(sonata_call *call, h5reader_selection *selection);

/* The status of a constructor. */
static inline h5reader_status sonata_made(const void *handle) {
    if (handle != NULL) {
        return H5READER_OK;
    }
    const h5reader_status status = h5reader_last_status();
    return status != H5READER_OK ? status : H5READER_ERROR_MEMORY;
}

/* Whether a failure lies in the object that was asked for, so that other objects may still work. */
bool sonata_is_fault_of_object(h5reader_status status);

h5reader_status sonata_check_window(const char *where, double start, double stop);

#endif
