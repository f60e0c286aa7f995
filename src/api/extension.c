/* What a user's backend may reach of the library: chunk locations, and options of its own. */
#include "backends/registry.h"
#include "base/spelling.h"
#include "transfer/locations.h"

#include <inttypes.h>

static h5reader_status locate_chunk_at(h5reader *reader, stored_dataset *d, const uint64_t *element,
                                       h5reader_chunk_location *out) {
    const geometry *g = &d->geometry;
    chunk_location found = {0};
    for (size_t k = 0; k < g->axis_count; k++) {
        if (element[k] >= g->shape[k]) {
            return FAIL(H5READER_ERROR_BOUNDS,
                        "index %" PRIu64 " is out of bounds: axis %zu has %" PRIu64 " elements",
                        element[k], k, g->shape[k]);
        }
        found.chunk = found.chunk * g->grid[k] + element[k] / g->chunk_shape[k];
    }
    uint8_t visits = 0;
    TRY(find_chunks(&(work_list){.cache = queue_cache(reader->queue)}, d, &found, &visits, 1));
    *out = (h5reader_chunk_location){found.bytes > 0 ? found.offset : H5READER_NO_OFFSET,
                                     found.bytes, found.skipped_filters};
    return H5READER_OK;
}

h5reader_status h5reader_locate_chunks(const h5reader_dataset *dataset, const uint64_t *coordinates,
                                       size_t count, h5reader_chunk_location *locations) {
    if (dataset == NULL) {
        return h5reader_fail_null("the dataset");
    }
    if (count > 0 && (coordinates == NULL || locations == NULL)) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the coordinates or the locations are NULL");
    }
    stored_dataset *d = &dataset->whole->stored;
    h5reader_status status = H5READER_OK;
    if (d->route != ROUTE_FILE || !d->geometry.chunked || d->storage != dataset->file->storage) {
        status = FAIL(H5READER_ERROR_UNSUPPORTED,
                      "only chunks of this file that take the fast path can be located");
    }
    for (size_t i = 0; i < count && status == H5READER_OK; i++) {
        status = locate_chunk_at(dataset->file->reader, d, coordinates + i * d->geometry.axis_count,
                                 &locations[i]);
    }
    return stored_blame(d, status);
}

h5reader_status h5reader_backend_option(const h5reader *reader, const char *key, const char **text,
                                        uint64_t *number) {
    if (reader == NULL) {
        return h5reader_fail_null("the reader");
    }
    const h5reader_option_info *declared = NULL;
    TRY(registry_find_option(key != NULL ? key : "", &declared));
    const char *value = declared->default_value;
    const char *set_key = NULL;
    const char *set_value = NULL;
    for (size_t place = 0;
         next_pair(reader->settings.backend_options, &place, &set_key, &set_value);) {
        value = is_same_word(key, set_key, strlen(set_key)) ? set_value : value;
    }
    uint64_t parsed = 0;
    TRY(options_parse_value(declared, key, value, &parsed));
    if (text != NULL) {
        *text = value;
    }
    if (number != NULL) {
        *number = parsed;
    }
    return H5READER_OK;
}
