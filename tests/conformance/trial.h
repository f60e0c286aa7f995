/* Random batches on an open file, compared with the oracle. */
#ifndef TESTS_CONFORMANCE_TRIAL_H
#define TESTS_CONFORMANCE_TRIAL_H

#include "oracle.h"

/* Ranks must agree on what they open and in which order they read it. All else is their own. */
typedef struct {
    test_random shared;
    test_random own;
    bool starved;     /* may have buffers and requests of a few bytes, which are slow */
    char label[1024]; /* what a failure prints */
} trial;

trial trial_start(uint64_t seed);

/* Collective. Opens the file with this backend and random options, and adds them to the label. */
h5reader_file *trial_open(trial *run, const char *path, const char *backend);

/* Collective. Checks each dataset's description and, if `whole`, all of its values. Then reads
 * `batch_count` random batches of the datasets and their fields. */
void trial_read(trial *run, h5reader_file *file, const oracle *truths, size_t count, bool whole,
                int batch_count);

#endif
