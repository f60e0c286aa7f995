#include "interop/tally.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const char *outcome_reason(outcome o) {
    static const char *const reasons[OUTCOME_COUNT] = {
        [PASSED_NOT_LOADED] = "h5reader cannot be used in this program",
        [PASSED_NO_READER] = "h5reader could not make a reader",
        [PASSED_OTHER_RANK] = "another rank's read has to go through HDF5",
        [PASSED_OTHER_THREAD] = "h5reader was busy with another thread's read",
        [PASSED_TOO_MANY_TEAMS] = "too many different sets of ranks have read collectively",
        [PASSED_SMALL_DATASET] = "the dataset is small",
        [PASSED_SMALL_READ] = "the selection is small",
        [PASSED_PLAIN_COPY] = "it is one box of uncompressed values",
        [PASSED_WRITABLE] = "its file is open for writing, or under SWMR",
        [PASSED_OTHER_DRIVER] = "its file is not open through HDF5's default driver or MPI-IO",
        [PASSED_NAME_LOST] = "the name of its file no longer leads to that file alone",
        [PASSED_CANNOT_OPEN] = "h5reader cannot open it",
        [PASSED_CHANGED] = "its file has changed while it was open",
        [PASSED_LAYOUT] = "it is virtual, external, compact, scalar or unwritten",
        [PASSED_FILTER] = "its filters or its type are not on the fast path",
        [PASSED_UNWRITTEN] = "it has unwritten elements, and no fill value",
        [PASSED_POINTERS] = "it holds references, or values of variable length",
        [PASSED_CONVERSION] = "HDF5 has to convert its type",
        [PASSED_CLIPPED] = "HDF5 has to clip a value that does not fit",
        [PASSED_TRANSFER_LIST] = "the transfer list has a transform or a conversion callback",
        [PASSED_SELECTION] = "only HDF5 can follow its selection",
        [PASSED_ARGUMENTS] = "its arguments do not fit the dataset or each other",
        [PASSED_FAILED] = "h5reader's own read failed",
    };
    return reasons[o];
}

tally *tally_map(const char *path) {
    int descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0) {
        return NULL;
    }
    struct stat facts;
    void *mapped =
        fstat(descriptor, &facts) == 0 && facts.st_size == sizeof(tally)
            ? mmap(NULL, sizeof(tally), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
            : MAP_FAILED;
    close(descriptor);
    return mapped != MAP_FAILED ? mapped : NULL;
}

static tally *of_process;

static void find_tally(void) {
    /* A rank on another node than the file still adds its counts to rank 0's in the end. */
    static tally unshared;
    const char *path = getenv(TALLY_VARIABLE);
    if (path != NULL && *path != '\0') {
        tally *mapped = tally_map(path);
        of_process = mapped != NULL ? mapped : &unshared;
    }
}

tally *tally_of_process(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_tally);
    return of_process;
}

void tally_note(tally *t, const char *text) {
    if (t == NULL || atomic_load(&t->note_count) >= MOST_NOTES) {
        return;
    }
    for (size_t i = 0; i < MOST_NOTES; i++) {
        if (strncmp(t->notes[i], text, NOTE_CAPACITY - 1) == 0) {
            return;
        }
    }
    unsigned place = atomic_fetch_add(&t->note_count, 1);
    if (place < MOST_NOTES) {
        (void)snprintf(t->notes[place], NOTE_CAPACITY, "%s", text);
    }
}
