/* Lists all that lies below a group, through links too. */
#ifndef H5READER_SERIES_TREE_H
#define H5READER_SERIES_TREE_H

#include "base/memory.h"

typedef struct {
    char *name; /* a path from the group */
    h5reader_object_kind kind;
} series_member;

/* Starts as {0}, and is freed after a failure too. */
typedef struct {
    series_member *members;
    size_t count;
    size_t nested_links;
    buffer storage; /* holds the members */
} series_tree;

/* `path` is absolute. A link that leads back to a group above it is listed, but not entered. */
h5reader_status series_list_tree(h5reader_file *file, const char *path, series_tree *tree);
void series_tree_free(series_tree *tree);

#endif
