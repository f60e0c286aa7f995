/* An index that belongs to other edges, or to other node ids, would silently give a node the wrong
 * edges. So each look-up compares a few edges with the id column: those on both sides of the ends
 * of some of its ranges. */
#ifndef H5READER_SONATA_INDEX_SAMPLE_H
#define H5READER_SONATA_INDEX_SAMPLE_H

#include "sonata/lookup.h"

enum { SONATA_SAMPLED_RANGES = 4, SONATA_SAMPLED_EDGES = 4 * SONATA_SAMPLED_RANGES + 2 };

typedef struct {
    const sonata_lookup *lookup;
    const sonata_id_set *wanted;
    size_t count;
    uint64_t edges[SONATA_SAMPLED_EDGES]; /* ascending */
    uint64_t nodes[SONATA_SAMPLED_EDGES]; /* as the id column has them */
    bool is_listed[SONATA_SAMPLED_EDGES];
} sonata_index_sample;

/* A read. A node that has no ranges has no ends either, so with `some_have_none` the column's own
 * ends are taken too. */
h5reader_status sonata_read_sample(sonata_index_sample *sample, const h5reader_range *ranges,
                                   uint64_t count, bool some_have_none);

/* Fails if a sampled edge in this range belongs to another node. */
sonata_visitor sonata_compare_with_sample;

/* After all ranges: fails if a sampled edge that they lack should have been in one. */
h5reader_status sonata_check_unlisted(const sonata_index_sample *sample);

#endif
