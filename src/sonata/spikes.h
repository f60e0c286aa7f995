/* Open spikes, and one rank's question to them. */
#ifndef H5READER_SONATA_SPIKES_H
#define H5READER_SONATA_SPIKES_H

#include "sonata/runs.h"
#include "sonata/source.h"

struct h5reader_spikes {
    sonata_source source;
    h5reader_spikes_info info;
    h5reader_dataset *node_ids;
    h5reader_dataset *times;
    char *time_units;
};

typedef struct {
    sonata_call call;
    const h5reader_spikes *spikes;
    sonata_node_set nodes;
    double start, stop;
} sonata_spike_query;

/* A read. Ascending rows that hold every spike asked for: few others, if the file is sorted. */
h5reader_status sonata_narrow_spikes(sonata_spike_query *query, sonata_runs *rows);

#endif
