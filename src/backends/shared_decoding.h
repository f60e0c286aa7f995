#include "backends/auto.h"
typedef struct {
    local_read reads[64];
    size_t count;
} decoding_work;
static inline bool may_share_decoding(const file_site *site, const char *backend) {
    return strcmp(backend, "serial") == 0 && backend_for_batch(site, backend, true) != backend;
}
static inline void add_decoding_work(decoding_work *work, const local_read *read) {
    work->reads[work->count++ % 64] = *read;
}
#define is_worth_sharing(work) is_worth_sharing((work).reads, smaller((work).count, 64))
