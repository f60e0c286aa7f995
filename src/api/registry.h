#include "backends/auto.h"
static inline const backend_entry *registry_auction(const h5reader *reader, const file_site *site) {
    return registry_find(backend_pick(reader, site));
}
