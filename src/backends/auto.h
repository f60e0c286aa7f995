/* The one place where backends are picked: one for each file, by the option or by their bids, and
 * then one for each batch. Every file's backend is `auto`, under the name of the one that won it.
 * It passes each batch on to that one, unless the batch is better read in another way. */
#ifndef H5READER_BACKENDS_AUTO_H
#define H5READER_BACKENDS_AUTO_H

#include "backends/delegate.h"

/* Local. The name that the option gives, or else of the available backend that bids most. Without
 * a reader, those that can be planned bid. */
const char *backend_pick(const h5reader *reader, const file_site *site);

/* Sets the file's backend. It is local, unless backend_opens_together: then it is collective, needs
 * the open file, and gives all ranks one outcome. */
h5reader_status backend_open(h5reader_file *file, const backend_entry *entry);

static inline bool backend_opens_together(const backend_entry *entry) {
    return entry->slots == NULL;
}

/* Whether one rank's reads are a reason for all ranks to read together. */
bool is_worth_sharing(const local_read *reads, size_t count);

/* Who reads a batch of a file that `picked` has won. `shares` if some rank finds that worth it. */
const char *backend_for_batch(const file_site *site, const char *picked, bool shares);

/* Sets this rank's vote on a batch. Returns whether the rank can read its part before it knows the
 * others' votes. If they then read together, it joins them and asks for nothing. */
bool backend_vote(read_batch *b);

/* The policy of serial, aggregating or collective, as make_policy gives it. */
policy policy_of(const char *backend, const file_site *site, size_t cores,
                 const storage_costs *costs);

/* Reads in this process, and at once, what the file's backend is not given. */
h5reader_status read_alone(h5reader_file *file, h5reader_request *request);

#endif
