/* The files that a list of paths and shell patterns names. */
#ifndef H5READER_API_PATH_LIST_H
#define H5READER_API_PATH_LIST_H

#include "base/memory.h"
#include "mpi/group.h"

typedef struct {
    char **paths; /* absolute, so that they outlast a change of the working directory */
    size_t count;
    void *text; /* that they point into */
    size_t text_bytes;
} path_list;

/* Collective. Rank 0 expands the patterns for all. Free the list after a failure too. */
h5reader_status path_list_expand(path_list *list, rank_group *group, const char *const *patterns,
                                 size_t count);
void path_list_free(path_list *list);

#endif
