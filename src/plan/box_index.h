/* Finds, among many boxes, those that a selection touches. It is a tree of bounding boxes, so a
 * look-up takes time logarithmic in the boxes for each one that it finds. */
#ifndef H5READER_PLAN_BOX_INDEX_H
#define H5READER_PLAN_BOX_INDEX_H

#include "base/memory.h"

typedef struct {
    size_t axis_count, box_count;
    h5reader_range *bounds; /* of each node, in pre-order; the leaves are the boxes */
    size_t *leaves;         /* each leaf's place among the boxes given */
} box_index;

/* Each box is `axis_count` ranges. Free the index after a failure too. */
h5reader_status box_index_create(box_index *index, size_t axis_count,
                                 const h5reader_range *const *boxes, size_t count);
void box_index_free(box_index *index);

typedef struct {
    bool (*touches)(void *context, const h5reader_range *bounds);
    h5reader_status (*found)(void *context, size_t box);
    void *context;
} box_query;

h5reader_status box_index_search(const box_index *index, const box_query *query);

#endif
