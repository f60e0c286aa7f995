/* The thread's last failure. */
#ifndef H5READER_BASE_ERROR_H
#define H5READER_BASE_ERROR_H

#include <h5reader/layer.h>

enum { MESSAGE_CAPACITY = 2048 };

/* Plain data, so that it can move between threads and ranks. */
typedef struct {
    h5reader_status status;
    bool names_rank;
    bool names_place;
    bool is_consequence; /* perhaps only of another rank's failure, which then goes first */
    /* Whether it can be why a handle is NULL. Not if a read reported it; less likely once a later
     * read has succeeded. */
    enum { EXPLAINS_NULL, MAY_EXPLAIN_NULL, EXPLAINS_NO_NULL } bearing;
    char message[MESSAGE_CAPACITY];
} failure;

failure *last_failure(void);

/* Puts the file, and the object if not NULL, before the message, unless it has them. */
void failure_locate(const char *path, const char *object);
void failure_name_rank(int rank);

/* Like h5reader_fail, but visibly not OK to a static analyser. */
#define FAIL(status, ...) (h5reader_fail(status, __VA_ARGS__), (h5reader_status)(status))

#define TRY(call)                              \
    do {                                       \
        h5reader_status tried_status = (call); \
        if (tried_status != H5READER_OK) {     \
            return tried_status;               \
        }                                      \
    } while (0)

/* For work that goes on after a failure: remembers the first one. */
static inline void failure_keep_first(failure *first, h5reader_status status) {
    if (status != H5READER_OK && first->status == H5READER_OK) {
        *first = *last_failure();
        first->status = status;
    }
}

static inline h5reader_status failure_raise(const failure *kept) {
    if (kept->status != H5READER_OK) {
        *last_failure() = *kept;
    }
    return kept->status;
}

#endif
