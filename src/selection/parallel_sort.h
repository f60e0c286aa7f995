/* sort_with_places, shared among threads. */
#ifndef H5READER_SELECTION_PARALLEL_SORT_H
#define H5READER_SELECTION_PARALLEL_SORT_H

#include "selection/sort.h"

/* A selection belongs to no reader, so it has no options. Each new reader passes on its count of
 * threads here. Thus a program that asks for one thread, or has only one core a rank, gets no more
 * for sorting. */
void set_sorting_threads(size_t threads);

/* A large sort starts threads of its own, and ends them. */
h5reader_status parallel_sort_with_places(const uint64_t *keys, size_t count, uint64_t *sorted,
                                          uint64_t *places);

#endif
