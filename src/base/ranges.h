/* A growing list of ranges, kept in a buffer. */
#ifndef H5READER_BASE_RANGES_H
#define H5READER_BASE_RANGES_H

#include "base/memory.h"

static inline h5reader_range *ranges_in(const buffer *list) {
    return list->data;
}

static inline size_t range_count(const buffer *list) {
    return list->size / sizeof(h5reader_range);
}

/* Drops an empty range, and joins one that continues the last. */
static inline h5reader_status append_range(buffer *list, uint64_t begin, uint64_t end) {
    if (begin == end) {
        return H5READER_OK;
    }
    if (list->size > 0 && ranges_in(list)[range_count(list) - 1].end == begin) {
        ranges_in(list)[range_count(list) - 1].end = end;
        return H5READER_OK;
    }
    return buffer_append(list, &(h5reader_range){begin, end}, sizeof(h5reader_range));
}

/* Frees the list and, if `status` says that filling it went well, gives it as a selection. */
static inline h5reader_selection *finish_ranges(buffer *list, h5reader_status status) {
    h5reader_selection *selection =
        status == H5READER_OK ? h5reader_select_ranges(ranges_in(list), range_count(list)) : NULL;
    buffer_free(list);
    return selection;
}

/* The same, in ascending order and with each index once. */
static inline h5reader_selection *finish_as_set(buffer *list, h5reader_status status) {
    h5reader_selection *listed = finish_ranges(list, status);
    h5reader_selection *set = listed != NULL ? h5reader_set_union(listed, listed) : NULL;
    h5reader_selection_free(listed);
    return set;
}

#endif
