/* sort_with_places, shared among threads. */
#ifndef H5READER_SELECTION_PARALLEL_SORT_H
#define H5READER_SELECTION_PARALLEL_SORT_H

#include "selection/sort.h"

/* Uses the idle threads of a reader, if there is one. */
h5reader_status parallel_sort_with_places(const uint64_t *keys, size_t count, uint64_t *sorted,
                                          uint64_t *places);

#endif
