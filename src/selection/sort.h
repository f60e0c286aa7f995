/* A stable sort by integer key, linear in the items. */
#ifndef H5READER_SELECTION_SORT_H
#define H5READER_SELECTION_SORT_H

#include "base/error.h"

typedef struct {
    uint64_t key, value;
} keyed;

/* May replace `*items`, which comes from malloc, with another such array. */
h5reader_status sort_by_key(keyed **items, size_t count);

#endif
