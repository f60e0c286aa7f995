/* A batch on its way through a built-in backend, which can read it while the program goes on. */
#ifndef H5READER_BACKENDS_BATCH_H
#define H5READER_BACKENDS_BATCH_H

#include "backends/handles.h"

typedef struct read_batch {
    h5reader_file *file;
    rank_group *group;                 /* NULL if reads are not collective calls */
    h5reader_request *const *requests; /* these last until it is finished */
    size_t count;

    /* These three are the same on all ranks. Once some rank names datasets of views, the batch may
     * be uneven: the ranks' requests differ, and a rank may have none. */
    bool in_background, has_views, is_uneven;

    uint64_t vote; /* this rank's on the backend, and then the highest of any rank */

    const char *blocking_reason; /* set by a backend that cannot overlap it */
    h5reader_delegate *delegate; /* that auto has given it to */
    void *run;                   /* that backend's own */
} read_batch;

typedef struct {
    /* Collective. A batch that is not in the background may be read here and now. The other two
     * follow only if it succeeds, so a rank that others still need keeps its failure for `finish`.
     */
    h5reader_status (*start)(void *state, read_batch *b);

    /* Local. It never waits, and tells whether the batch is done. */
    bool (*progress)(void *state, read_batch *b);

    h5reader_status (*finish)(void *state, read_batch *b);
} batch_slots;

#endif
