/* Open spikes, and one rank's question to them. */
#ifndef H5READER_SONATA_SPIKE_SEARCH_H
#define H5READER_SONATA_SPIKE_SEARCH_H

#include "base/ranges.h"
#include "sonata/node_ids.h"
#include "sonata/tree.h"

struct h5reader_spikes {
    sonata_tree tree;
    h5reader_spikes_info info;
    h5reader_dataset *node_ids;
    h5reader_dataset *times;
    char *time_units;
};

typedef struct {
    sonata_call call;
    const h5reader_spikes *spikes;
    sonata_id_set nodes;
    double start, stop;
} sonata_spike_query;

/* A read. Ascending ranges of rows that hold every spike asked for: few others, if the file is
 * sorted. */
h5reader_status sonata_narrow_spikes(sonata_spike_query *query, buffer *rows);

#endif
