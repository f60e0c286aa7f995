/* Files of ids, as people and their programs save them. docs/command-line.md has the rules. */
#ifndef CLI_IDS_H
#define CLI_IDS_H

#include <h5reader/layer.h>

typedef struct {
    uint64_t *values; /* free() it, after a failure too */
    size_t count;
} id_list;

/* `path` may be "-", and `column` NULL. Each id must lie below `extent`. */
h5reader_status read_ids(const char *path, const char *column, uint64_t extent, id_list *ids);

#endif
