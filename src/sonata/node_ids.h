/* The ids that a selection of nodes holds. */
#ifndef H5READER_SONATA_NODE_IDS_H
#define H5READER_SONATA_NODE_IDS_H

#include "sonata/call.h"

/* Scans hold this many rows at a time. */
enum { SONATA_SCAN_ROWS = 1 << 20 };

/* The ids of a selection in the caller's order, for free(). "All" stands for 0 up to `extent`. */
uint64_t *sonata_list_ids(const h5reader_selection *nodes, uint64_t extent, size_t *count);

enum { SONATA_FILTER_BITS = 1 << 15 };

typedef struct {
    bool all;
    uint64_t *ids; /* ascending, each once; for free() */
    size_t count;
    uint8_t filter[SONATA_FILTER_BITS / 8]; /* spares a scan the search for most other ids */
} sonata_id_set;

/* `set` starts zeroed. */
h5reader_status sonata_make_id_set(const h5reader_selection *nodes, sonata_id_set *set);
bool sonata_has_id(const sonata_id_set *set, uint64_t id);

static inline size_t sonata_ids_below(const sonata_id_set *set, uint64_t id) {
    return id > 0 ? count_up_to(set->ids, set->count, id - 1) : 0;
}

#endif
