/* An open report. */
#ifndef H5READER_SONATA_REPORT_H
#define H5READER_SONATA_REPORT_H

#include "sonata/tree.h"

struct h5reader_report {
    sonata_tree tree;
    h5reader_report_info info;
    h5reader_dataset *data;
    h5reader_dataset *element_ids;
    uint64_t *node_ids;
    uint64_t *pointers;   /* node i has the elements from pointers[i] to pointers[i + 1] */
    uint64_t *sorted_ids; /* the ids in order, then their places; NULL if `node_ids` ascend */
    char *units;
    char *time_units;
};

/* The elements of this node; none if it is not in the report. */
h5reader_range sonata_report_elements(const h5reader_report *report, uint64_t id);

#endif
