/* One outcome on all ranks, for a call that alternates local and collective steps.
 *
 * A local step that fails returns at once, and its public function ends in sonata_agree. Wherever
 * the other ranks have got to, they learn of it there, because each of the core's collective calls
 * starts with the same agreement. After a collective step fails, nothing communicates any more. To
 * go on after a collective step's failure, call sonata_agree before that step, since a rank that
 * has already failed and left may have caused it, or be hidden by it. */
#ifndef H5READER_SONATA_CALL_H
#define H5READER_SONATA_CALL_H

#include "base/arithmetic.h"
#include "base/memory.h"

/* The arguments that ranks must share: the hash is compared, and the text explains a mismatch. */
typedef struct {
    uint64_t hash;
    char function[48];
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

/* Comes before a collective step. If there are new arguments, rank 0 sends its own, and a rank
 * whose arguments differ fails, as in a local step. */
h5reader_status sonata_compare_arguments(sonata_call *call);

/* Takes the status of the local steps so far, and gives that of the job. */
h5reader_status sonata_agree(sonata_call *call, h5reader_status status);

/* Takes the status that a collective function of the core gave. */
h5reader_status sonata_shared(sonata_call *call, h5reader_status status);

/* Collective steps, which do as the core's functions do. */
h5reader_status sonata_read(sonata_call *call, const h5reader_read *reads, size_t count);
h5reader_status sonata_broadcast(sonata_call *call, void **bytes, size_t *size);

/* Replaces each rank's bytes by those of all ranks, in their order. */
h5reader_status sonata_gather(sonata_call *call, buffer *bytes);

/* A rank's part of `count` rows. Parts have `least` rows or more, so later ranks may get none. */
h5reader_range sonata_share_of(const sonata_call *call, int rank, uint64_t count, uint64_t least);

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
