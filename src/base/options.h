/* Every knob, declared once in options.c. */
#ifndef H5READER_BASE_OPTIONS_H
#define H5READER_BASE_OPTIONS_H

#include "base/error.h"

#define OPTION_AUTO UINT64_MAX

enum { BACKEND_NAME_CAPACITY = 32, PAIRS_CAPACITY = 2048 };

/* In the order of each option's choices. */
enum {
    FILE_SYSTEM_AUTO,
    FILE_SYSTEM_LOCAL,
    FILE_SYSTEM_LUSTRE,
    FILE_SYSTEM_GPFS,
    FILE_SYSTEM_NFS,
    FILE_SYSTEM_BEEGFS,
    FILE_SYSTEM_CEPH,
    FILE_SYSTEM_SHARED, /* any other that is not known to be local */
    FILE_SYSTEM_KINDS
};
enum {
    GROUPING_COST,
    GROUPING_VOLUME,
    GROUPING_UNIFORM,
    GROUPING_CONTIGUOUS,
    GROUPING_HYBRID,
    GROUPING_UNREFINED
};
enum { RELAY_AUTO, RELAY_ALWAYS, RELAY_NEVER };
enum { MISSING_SOURCES_ERROR, MISSING_SOURCES_FILL };

/* Plain data, so that rank 0 can broadcast it. */
typedef struct {
    char backend[BACKEND_NAME_CAPACITY];
    bool strict, collective_metadata, collective_transfer;
    bool read_ahead, overlap, mpi_io, swmr, serve_small_reads, verbose, timing, trace;
    /* By the user, so the library must not adjust them. */
    bool is_buffer_size_set, is_cache_size_set, is_owner_read_size_set;
    uint64_t threads, buffer_size, cache_size, view_size;
    uint64_t max_gap, max_request, concurrent_requests;
    uint64_t file_system, block_size, missing_sources;
    uint64_t aggregators, aggregator_cutoff, ranks_per_aggregator, bytes_per_aggregator;
    uint64_t grouping, owner_read_size, relay, latency, bandwidth;
    uint64_t serial_priority, aggregating_priority, collective_priority, phdf5_priority;
    /* Each holds key, value, key, value, ..., each ended by NUL; then "". */
    char hints[PAIRS_CAPACITY];
    char backend_options[PAIRS_CAPACITY]; /* their keys are "backend.option" */
} option_set;

void options_default(option_set *o);

/* `key` is in lower case, with underscores. `value` is NULL where the key stood alone. */
h5reader_status options_set(option_set *o, const char *key, const char *value);

/* Applies "key=value,key=value". NULL changes nothing. */
h5reader_status options_parse(option_set *o, const char *text);

/* The defaults, then `text`, then H5READER_OPTIONS. */
h5reader_status options_load(option_set *o, const char *text);

/* Steps through such pairs, from `*place` = 0. A later one overrides an earlier. */
bool next_pair(const char *pairs, size_t *place, const char **key, const char **value);

static inline bool options_next_hint(const option_set *o, size_t *place, const char **key,
                                     const char **value) {
    return next_pair(o->hints, place, key, value);
}

/* The value of an option that a backend declared, as h5reader_backend_option gives it. */
h5reader_status options_parse_value(const h5reader_option_info *declared, const char *key,
                                    const char *value, uint64_t *number);

#endif
