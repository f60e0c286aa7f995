/* The backends that come with the library. */
#ifndef H5READER_BACKENDS_BUILT_IN_H
#define H5READER_BACKENDS_BUILT_IN_H

#include "backends/batch.h"

extern const h5reader_backend serial_backend, aggregating_backend, collective_backend,
    phdf5_backend;
extern const batch_slots independent_slots, collective_slots;

/* The state for serial_backend that h5reader_open_executor describes. It takes `stand_in` over,
 * which may be NULL. */
h5reader_status open_executor(h5reader_file *file, const char *options, storage *stand_in,
                              void **state);

/* Of serial, aggregating or collective. `aggregating` keeps its promise where the option names it,
 * and tunes itself where it was the library's choice. */
policy_kind policy_kind_of(const char *backend, const option_set *o);

/* The option if it is set, else the bid for where the backend is or is not at its best. */
static inline int bid(uint64_t option, bool at_its_best, int high, int low) {
    if (option != OPTION_AUTO) {
        return (int)option;
    }
    return at_its_best ? high : low;
}

static inline const option_set *site_options(const h5reader_site *site) {
    return ((const file_site *)site)->settings;
}

static inline bool suits_collective_reading(const h5reader_site *site) {
    return site->shared && site->rank_count > 1 && site->collective_transfer;
}

/* The backend for a rank that reads alone. */
static inline const char *independent_backend(const h5reader_site *site) {
    return site->shared ? "aggregating" : "serial";
}

/* The `unavailable` slot of a backend that needs a communicator. */
const char *why_no_ranks(void *context, const h5reader *reader);

#endif
