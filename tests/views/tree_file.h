/* A file with many objects. */
#ifndef TESTS_VIEWS_TREE_FILE_H
#define TESTS_VIEWS_TREE_FILE_H

#include "support.h"

/* "zones/<i>/x" holds the one int32 i, and has the attribute "number", which is i too. Every other
 * one is chunked. "kinds" has a dataset and an attribute of each type, and "links" every kind of
 * link, with circles. There are enough zones for three ranks to share the walk. */
enum { ZONE_COUNT = 400, ZONE_PATH_CAPACITY = 32 };

const char *zone_path(int32_t zone, char path[ZONE_PATH_CAPACITY]);

/* A group set-up that writes the file, and its path from then on. */
int tree_setup(void **state);
const char *tree_path(void);

#endif
