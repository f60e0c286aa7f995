/* Chunked data: each work item is one touched chunk, which is fetched and decoded once. */
#include "transfer/resolvers.h"

#include "transfer/fetching.h"
#include "transfer/locations.h"

#include <inttypes.h>

enum { LOCATED_AT_ONCE = 1024 };

/* Decoding all of a chunk costs about as much as this many reads that decode a few of its blocks.
 */
enum { VISITS_BY_BLOCK = 3 };

/* A codec fetches its own blocks of a chunk that is stored in this many bytes, if the read wants no
 * more than this part of its chunks. */
#define FETCHED_BY_BLOCK (256 * KIB)
enum { SMALL_PART = 8 };

typedef struct {
    planning_resolver planning;
    /* Whether to cache a chunk that is decoded for the first time, and one that was before. */
    bool keeps_new, keeps_repeated;
    bool fetches_blocks;
} chunk_resolver;

static h5reader_status chunk_failure(const work_item *item, h5reader_status status) {
    const geometry *g = &item->resolver->transfer.dataset->geometry;
    uint64_t origin[H5READER_MAX_AXES];
    char text[H5READER_MAX_AXES * 24];
    geometry_chunk_origin(g, item->units.begin, origin);
    format_coordinates(text, sizeof text, origin, g->axis_count);
    return FAIL(status, "the chunk at %s: %s", text, h5reader_error_message());
}

static cache_key key_of(const work_item *item) {
    return chunk_key_at(item->resolver->transfer.dataset, item->extent.begin);
}

static const region *wanted_by(const work_list *list, const work_item *item, size_t i) {
    return &item->resolver->transfer.footprints[clients_of(list, item)[i]].elements;
}

/* Of an unfiltered chunk, only the part from the first wanted element to the last is read. */
static h5reader_status trim_to_wanted(const work_list *list, work_item *item) {
    const geometry *g = &item->resolver->transfer.dataset->geometry;
    uint64_t stored = item->extent.end - item->extent.begin;
    if (stored != g->unit_bytes) {
        return chunk_failure(item,
                             FAIL(H5READER_ERROR_FORMAT,
                                  "it is stored in %" PRIu64 " bytes, but its size is %" PRIu64,
                                  stored, g->unit_bytes));
    }
    h5reader_range wanted = {UINT64_MAX, 0};
    for (size_t i = 0; i < item->client_count; i++) {
        h5reader_range part =
            wanted_part_of_chunk(g, wanted_by(list, item, i), item->units.begin, &item->position);
        wanted = (h5reader_range){smaller(wanted.begin, part.begin), larger(wanted.end, part.end)};
    }
    item->fits_in_place =
        item->position != NO_INDEX && can_read_in_place(&item->resolver->transfer);
    item->first_element = wanted.begin;
    item->extent.end = item->extent.begin + wanted.end * g->element_bytes;
    item->extent.begin += wanted.begin * g->element_bytes;
    return H5READER_OK;
}

static h5reader_status place_item(const work_list *list, work_item *item,
                                  const chunk_location *location, unsigned visits) {
    const chunk_resolver *self = (const chunk_resolver *)item->resolver;
    const stored_dataset *d = item->resolver->transfer.dataset;
    if (location->bytes == 0) { /* never written */
        return H5READER_OK;
    }
    item->extent = (h5reader_range){location->offset, location->offset + location->bytes};
    if (d->geometry.filtered && list->cache != NULL &&
        (item->cached = cache_find(list->cache, CACHED_CHUNK, key_of(item))) != NULL) {
        return H5READER_OK;
    }
    item->storage = d->storage;
    if (!d->geometry.filtered) {
        return trim_to_wanted(list, item);
    }
    item->skipped_filters = location->skipped_filters;
    item->decoded_bytes = d->geometry.unit_bytes;
    item->is_kept = visits >= (d->filters.has_blocks ? VISITS_BY_BLOCK : 1) ? self->keeps_repeated
                                                                            : self->keeps_new;
    item->codec_fetches = self->fetches_blocks && !item->is_kept && item->skipped_filters == 0 &&
                          location->bytes >= FETCHED_BY_BLOCK;
    item->storage = item->codec_fetches ? NULL : item->storage;
    return H5READER_OK;
}

static h5reader_status locate_items(const work_list *list, work_item *items, size_t count) {
    chunk_location locations[LOCATED_AT_ONCE];
    uint8_t visits[LOCATED_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        locations[i] = (chunk_location){.chunk = items[i].units.begin};
    }
    TRY(find_chunks(list, items->resolver->transfer.dataset, locations, visits, count));
    uint64_t fetches = 0;
    uint64_t hits = 0;
    for (size_t i = 0; i < count; i++) {
        TRY(place_item(list, &items[i], &locations[i], visits[i]));
        fetches += items[i].storage != NULL || items[i].codec_fetches;
        hits += items[i].cached != NULL;
    }
    meter_add(list->meter, STATISTIC(chunks_decoded), fetches);
    meter_add(list->meter, STATISTIC(cache_hits), hits);
    return H5READER_OK;
}

static h5reader_status resume(resolver *self, work_list *list) {
    block_planner *planner = &((planning_resolver *)self)->planner;
    size_t first = work_item_count(list);
    while (work_list_room(list) > 0) {
        block b;
        TRY(next_block(self, planner, &b));
        if (self->is_done) {
            break;
        }
        work_item *item = work_list_append(list, self, &b);
        TRY(allocated(item));
        item->stretch = (uint32_t)planner->pieces_left;
    }
    for (size_t end = work_item_count(list); first < end; first += LOCATED_AT_ONCE) {
        TRY(locate_items(list, work_items(list) + first, smaller(end - first, LOCATED_AT_ONCE)));
    }
    return H5READER_OK;
}

static bool wants_box(const void *context, const box *elements) {
    const listed_item *at = context;
    const geometry *g = &at->item->resolver->transfer.dataset->geometry;
    for (size_t i = 0; i < at->item->client_count; i++) {
        if (chunk_box_is_wanted(g, wanted_by(at->list, at->item, i), at->item->units.begin,
                                elements)) {
            return true;
        }
    }
    return false;
}

static bool wants_run(const void *context, h5reader_range elements) {
    const geometry *g = &((const listed_item *)context)->item->resolver->transfer.dataset->geometry;
    elements.end = smaller(elements.end, g->unit_bytes / g->element_bytes);
    while (elements.begin < elements.end) {
        box b;
        elements.begin += leading_box(g->axis_count, g->chunk_shape, elements, &b);
        if (wants_box(context, &b)) {
            return true;
        }
    }
    return false;
}

/* The sink, if the whole chunk is wanted as one run of its output. Decoding there saves a copy. */
static sink *sink_in_place(const work_list *list, const work_item *item, uint64_t *position) {
    const transfer *t = &item->resolver->transfer;
    sink *to = t->sinks[clients_of(list, item)[0]];
    if (item->client_count != 1 || to->direct == NULL) {
        return NULL;
    }
    const geometry *g = &t->dataset->geometry;
    h5reader_range part =
        wanted_part_of_chunk(g, wanted_by(list, item, 0), item->units.begin, position);
    return *position != NO_INDEX && (part.end - part.begin) * g->element_bytes == g->unit_bytes
               ? to
               : NULL;
}

static h5reader_status decode_stored(const work_list *list, work_item *item, stored_chunk stored,
                                     decoder *state, fetched *out) {
    const stored_dataset *d = item->resolver->transfer.dataset;
    const geometry *g = &d->geometry;
    listed_item at = {list, item};
    chunk_demand demand = {.chunk_bytes = g->unit_bytes, .element_bytes = g->element_bytes};
    if (item->is_kept) {
        item->cached = cache_reserve(list->cache, CACHED_CHUNK, key_of(item), g->unit_bytes);
    }
    uint64_t position = 0;
    sink *in_place = item->cached == NULL ? sink_in_place(list, item, &position) : NULL;
    if (item->cached != NULL) {
        demand.room = item->cached->contents;
    } else if (in_place != NULL) {
        demand.room = in_place->direct + position * g->element_bytes;
        demand.needs_packed = true;
    } else {
        demand.wants_run = wants_run;
        demand.wants_box = wants_box;
        demand.context = &at;
    }
    TRY(decode_chunk(state, &d->filters, stored, &demand, out));
    if (item->cached != NULL) {
        item->cached->decoded = *out;
        cache_publish(list->cache, item->cached);
    } else if (in_place != NULL) {
        sink_count(in_place, g->unit_bytes / g->element_bytes);
        item->client_count = 0;
    }
    return H5READER_OK;
}

typedef struct {
    const work_list *list;
    const work_item *item;
    unsigned char *bytes;
} partial_chunk;

static h5reader_status fetch_part(const void *context, h5reader_range part) {
    const partial_chunk *chunk = context;
    return fetch_at_once(chunk->list->meter, chunk->item->resolver->transfer.dataset->storage,
                         (h5reader_extent){chunk->item->extent.begin + part.begin,
                                           part.end - part.begin, chunk->bytes + part.begin});
}

static h5reader_status decode(const work_list *list, work_item *item, const unsigned char *bytes,
                              worker_memory *memory, fetched *out) {
    const stored_dataset *d = item->resolver->transfer.dataset;
    if (item->storage == NULL && !item->codec_fetches) {
        *out = item->cached != NULL ? item->cached->decoded
                                    : (fetched){.form = FETCHED_CONSTANT, .data = d->values};
        return H5READER_OK;
    }
    if (!d->geometry.filtered) {
        *out = (fetched){.data = bytes, .first = item->first_element};
        return H5READER_OK;
    }
    stored_chunk stored = {.data = bytes,
                           .bytes = item->extent.end - item->extent.begin,
                           .skipped = item->skipped_filters};
    partial_chunk partial = {list, item, NULL};
    if (item->codec_fetches) {
        stored.data = partial.bytes = buffer_scratch(&memory->scratch, stored.bytes);
        TRY(allocated(stored.data));
        stored.fetch = fetch_part;
        stored.context = &partial;
    }
    h5reader_status status = decode_stored(list, item, stored, &memory->decoder, out);
    return status == H5READER_OK ? status : chunk_failure(item, status);
}

static uint64_t bytes_of_chunks(const transfer *t) {
    uint64_t chunks = smaller(transfer_unit_count(t), t->window.end - t->window.begin);
    return saturating_product(chunks, t->dataset->geometry.unit_bytes);
}

static bool wants_small_part(const transfer *t) {
    uint64_t wanted = 0;
    for (size_t i = 0; i < t->client_count; i++) {
        wanted = saturating_sum(wanted, t->footprints[i].size);
    }
    return wanted <= bytes_of_chunks(t) / t->dataset->geometry.element_bytes / SMALL_PART;
}

/* Only a small read that leaves part of its chunks unread is likely to be followed by one that
 * wants the rest, so only its chunks are cached at once. A read that fits the cache gets its chunks
 * cached when it comes to them a second time. A larger pass leaves the cache alone. */
static void choose_what_to_keep(chunk_resolver *self, work_list *list) {
    const transfer *t = &self->planning.base.transfer;
    const geometry *g = &t->dataset->geometry;
    uint64_t bytes = bytes_of_chunks(t);
    uint64_t admitted = saturating_sum(list->admitted_bytes, bytes);
    if (admitted <= list->cache->capacity / 4 * 3) {
        bool wants_all = t->client_count == 1 && t->footprints->size >= bytes / g->element_bytes;
        list->admitted_bytes = admitted;
        self->keeps_repeated = true;
        self->keeps_new =
            admitted <= list->cache->capacity / 4 && !wants_all && !t->dataset->filters.has_blocks;
    }
}

h5reader_status resolve_chunked(const transfer *t, work_list *list, resolver **opened) {
    static const resolver_kind kind = {
        .resume = resume, .free = free_planner, .decode = decode, .resumes_by_hdf5 = true};
    TRY(resolver_create(&kind, sizeof(chunk_resolver), t, opened));
    chunk_resolver *self = (chunk_resolver *)*opened;
    if (list->cache != NULL && t->dataset->geometry.filtered) {
        choose_what_to_keep(self, list);
    }
    self->fetches_blocks = list->codecs_may_fetch && list->rules->has_cheap_requests &&
                           t->dataset->filters.fetches_blocks && wants_small_part(t);
    return start_planner(&self->planning, limits_for(t, list->rules), false);
}
