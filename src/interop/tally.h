/* What became of a job's calls of H5Dread. `h5reader run --report` keeps the tally in a file, which
 * each process of the program maps and adds to. The command and the preload library compile this
 * too, so it uses nothing else of the library. */
#ifndef H5READER_INTEROP_TALLY_H
#define H5READER_INTEROP_TALLY_H

#include <stdatomic.h>
#include <stdint.h>

/* The environment variable that names the file. */
#define TALLY_VARIABLE "H5READER_REPORT"

/* A read is served, or passed on to H5Dread for one of these reasons. */
typedef enum {
    SERVED,
    PASSED_NOT_LOADED,
    PASSED_NO_READER,
    PASSED_OTHER_RANK,
    PASSED_OTHER_THREAD,
    PASSED_TOO_MANY_TEAMS,
    PASSED_SMALL_DATASET,
    PASSED_SMALL_READ,
    PASSED_PLAIN_COPY,
    PASSED_WRITABLE,
    PASSED_OTHER_DRIVER,
    PASSED_NAME_LOST,
    PASSED_CANNOT_OPEN,
    PASSED_CHANGED,
    PASSED_LAYOUT,
    PASSED_FILTER,
    PASSED_UNWRITTEN,
    PASSED_POINTERS,
    PASSED_CONVERSION,
    PASSED_CLIPPED,
    PASSED_TRANSFER_LIST,
    PASSED_SELECTION,
    PASSED_ARGUMENTS,
    PASSED_FAILED,
    OUTCOME_COUNT
} outcome;

/* NULL for SERVED. */
const char *outcome_reason(outcome o);

enum { MOST_NOTES = 4, NOTE_CAPACITY = 600 };

typedef struct {
    union {
        struct {
            _Atomic uint64_t reads[OUTCOME_COUNT], bytes[OUTCOME_COUNT];
            _Atomic uint64_t collective_reads; /* of those served */
        };
        _Atomic uint64_t counts[2 * OUTCOME_COUNT + 1];
    };
    atomic_uint note_count;
    char notes[MOST_NOTES][NOTE_CAPACITY];
} tally;

/* NULL if the file is not a tally's. */
tally *tally_map(const char *path);

/* NULL unless a report was asked for. */
tally *tally_of_process(void);

/* Keeps the details of a reason, unless it has them or too many. `t` may be NULL. */
void tally_note(tally *t, const char *text);

#endif
