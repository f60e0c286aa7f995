/* One timed run of compare: open the file, and read this rank's share of the selection. */
#ifndef CLI_TRIAL_H
#define CLI_TRIAL_H

#include "query.h"

/* Each member is the whole job's. */
typedef struct {
    double seconds;
    uint64_t checksum;
    h5reader_statistics total;
    char backend[32];
} trial;

/* Collective. */
h5reader_status run_trial(const arguments *given, const char *options, const region *selected,
                          trial *result);

/* Asks this node to forget its cached pages of the file. */
void drop_from_cache(const char *path);

#endif
