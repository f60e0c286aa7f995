/* A batch on its way through a built-in backend, which can read it while the program goes on. */
#ifndef H5READER_BACKENDS_BATCH_H
#define H5READER_BACKENDS_BATCH_H

#include "backends/handles.h"

enum { BACKEND_FACTS = 32 };

typedef struct read_batch {
    h5reader_file *file;
    rank_group *group;                 /* NULL if reads are not collective calls */
    h5reader_request *const *requests; /* these last until it is finished */
    size_t count;

    /* These three are the same on all ranks. Once some rank names datasets of views, the batch may
     * be uneven: the ranks' requests differ, and a rank may have none. */
    bool in_background, has_views, is_uneven;

    /* Of each, the largest that any rank has proposed. The vote is auto's. */
    uint64_t vote, facts[BACKEND_FACTS];

    const char *blocking_reason; /* set by a backend that cannot overlap it */
    h5reader_delegate *delegate; /* that auto has given it to */
    void *run;                   /* that backend's own */

    /* If not NULL, the local checks that follow the reading. A backend may make them itself, agree
     * on the outcome, and set `is_agreed`. That saves a collective call. */
    h5reader_status (*complete)(struct read_batch *self, h5reader_status status);
    bool is_agreed;
} read_batch;

typedef struct {
    /* Local, before the batch's opening agreement, which carries the facts. It may be NULL. */
    void (*propose)(void *state, read_batch *b);

    /* Collective. The other two follow only if it succeeds, so a rank that has failed alone keeps
     * that for `finish`. */
    h5reader_status (*start)(void *state, read_batch *b);

    /* Local. It never waits, and tells whether the batch is done. */
    bool (*progress)(void *state, read_batch *b);

    h5reader_status (*finish)(void *state, read_batch *b);
} batch_slots;

#endif
