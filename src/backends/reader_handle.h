/* What a reader is. */
#ifndef H5READER_BACKENDS_READER_HANDLE_H
#define H5READER_BACKENDS_READER_HANDLE_H

#include "base/linux.h"
#include "mpi/group.h"
#include "transfer/stream.h"

struct h5reader {
    atomic_size_t references;
    option_set settings;
    rank_group *group;
    const char *absence; /* why the communicator it was given is of no use */
    _Atomic uint64_t files_opened;
    uint64_t batches_agreed; /* by its group */
    bool may_start_threads;  /* on all ranks */
    request_queue *queue;
    _Atomic(void *) attachment; /* of a layer above, and freed with the reader */
    void (*free_attachment)(void *attachment);
};

/* The built-in backends find the options behind the public site. */
typedef struct {
    h5reader_site base;
    const option_set *settings;
} file_site;

#endif
