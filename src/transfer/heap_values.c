/* Each step needs what the one before has read, so each closes the work list:
 *   1. The ordinary resolver of the dataset's layout collects a bounded number of descriptors.
 *   2. For as many of those as fit the buffer, each heap collection that they name is a work item.
 *      Sequences that hold further descriptors repeat this step.
 *   3. The finished values go to the clients' sinks. */
#include "transfer/resolvers.h"

#include "hdf5/descriptors.h"
#include "transfer/fetching.h"

#include <pthread.h>

/* BYTES_A_VALUE is about what the batch needs to keep track of one. */
enum { BYTES_A_VALUE = 64, VALUES_A_TASK = 8192, LEAST_ELEMENTS_AN_ITEM = 64 };

typedef enum { COLLECTING, UNPACKING, FETCHING, DESCENDING, DELIVERING } step;

/* Collected elements, from `first` to the next piece's, that are consecutive for one client. */
typedef struct {
    uint64_t first, position;
    size_t client;
} piece;

typedef struct heap_resolver heap_resolver;

typedef struct {
    sink base;
    heap_resolver *owner;
    size_t client;
} collector;

struct heap_resolver {
    resolver base;
    step step;
    uint64_t budget; /* in bytes, for the descriptors and again for their values */
    uint64_t wanted; /* elements, over all clients */

    resolver *layout; /* of the descriptors; NULL once it is done */
    collector *collectors;
    sink **sinks;
    pthread_mutex_t mutex; /* around the next two, while collecting */
    buffer collected, pieces;
    work_item postponed; /* if it has clients */
    buffer postponed_clients;
    chunk_cache *cache; /* that holds its chunk */

    heap_batch batch;
    h5reader_range unpacked; /* the collected elements that `values` holds */
    buffer values;
    uint64_t next; /* the collection or the element that the step goes on with */
};

static const heap_values *heap_of(const heap_resolver *self) {
    return self->base.transfer.dataset->heap;
}

static uint64_t collected_count(const heap_resolver *self) {
    return self->collected.size / heap_of(self)->stored_type->bytes;
}

static h5reader_status collect(sink *base, uint64_t position, uint64_t count,
                               const unsigned char *elements) {
    const collector *c = (const collector *)base;
    heap_resolver *self = c->owner;
    if (elements == NULL) { /* a dry run cannot know where the values lie */
        return sink_put(self->base.transfer.sinks[c->client], position, count, NULL);
    }
    pthread_mutex_lock(&self->mutex);
    piece next = {collected_count(self), position, c->client};
    h5reader_status status = buffer_append(&self->pieces, &next, sizeof next);
    if (status == H5READER_OK) {
        status =
            buffer_append(&self->collected, elements, count * heap_of(self)->stored_type->bytes);
    }
    pthread_mutex_unlock(&self->mutex);
    return status;
}

static h5reader_status leave_to_client(sink *base, h5reader_range units) {
    const collector *c = (const collector *)base;
    sink *client = c->owner->base.transfer.sinks[c->client];
    return client->leave(client, units);
}

static uint64_t most_collected(const heap_resolver *self) {
    return larger(self->budget / (BYTES_A_VALUE + heap_of(self)->stored_type->bytes), 1);
}

static h5reader_status discard(sink *self, uint64_t position, uint64_t count,
                               const unsigned char *elements) {
    (void)self, (void)position, (void)count, (void)elements;
    return H5READER_OK;
}

/* Counts what the item will bring. A chunk cannot be made smaller, so if its clients want too much
 * of it, the last ones are postponed, and it is read again for those. */
static h5reader_status admit_clients(heap_resolver *self, work_list *list, work_item *item) {
    const transfer *t = &item->resolver->transfer;
    const geometry *g = &t->dataset->geometry;
    const size_t *clients = clients_of(list, item);
    const fetched nothing = {.form = FETCHED_NOTHING};
    sink counter = {.put = discard};
    uint32_t admitted = 0;
    while (admitted < item->client_count && counter.taken < most_collected(self)) {
        TRY(gather_item(g, &t->footprints[clients[admitted++]].elements, item->units, &nothing,
                        &counter));
    }
    self->next += counter.taken;
    item->is_merged &= t->client_count == 1;
    self->postponed_clients.size = 0;
    if (admitted < item->client_count) {
        TRY(buffer_append(&self->postponed_clients, clients + admitted,
                          (item->client_count - admitted) * sizeof *clients));
        self->postponed = *item;
        self->cache = list->cache;
        cache_retain(list->cache, item->cached);
        item->client_count = admitted;
    }
    return H5READER_OK;
}

static h5reader_status list_postponed(heap_resolver *self, work_list *list) {
    block rest = {.units = self->postponed.units,
                  .clients = self->postponed_clients.data,
                  .client_count = self->postponed_clients.size / sizeof(size_t)};
    work_item *item = work_list_append(list, self->layout, &rest);
    TRY(allocated(item));
    self->postponed.first_client = item->first_client;
    self->postponed.client_count = item->client_count;
    *item = self->postponed;
    self->postponed.cached = NULL;
    meter_add(list->meter, STATISTIC(chunks_decoded),
              item->storage != NULL && self->layout->transfer.dataset->geometry.chunked);
    return H5READER_OK;
}

static bool has_descriptors_left(const heap_resolver *self) {
    return !self->layout->is_done || self->postponed_clients.size > 0;
}

/* Where not all descriptors fit, it takes one item at a time. */
static h5reader_status list_descriptors(heap_resolver *self, work_list *list) {
    bool all_fit = self->wanted <= most_collected(self);
    while (has_descriptors_left(self) && work_list_room(list) > 0 &&
           self->next < most_collected(self)) {
        size_t first = work_item_count(list);
        TRY(self->postponed_clients.size > 0
                ? list_postponed(self, list)
                : resolver_resume(self->layout, list, all_fit ? SIZE_MAX : 1));
        if (!all_fit && work_item_count(list) > first) {
            TRY(admit_clients(self, list, &work_items(list)[first]));
        }
    }
    if (!has_descriptors_left(self)) {
        work_list_retire(list, self->layout);
        self->layout = NULL;
    }
    if (self->layout == NULL || self->next >= most_collected(self)) {
        self->step = UNPACKING;
        list->is_closed = true;
    }
    return H5READER_OK;
}

static h5reader_status start_fetching(heap_resolver *self) {
    self->step = heap_run_count(&self->batch) > 0 ? FETCHING : DELIVERING;
    self->next = self->step == FETCHING ? 0 : self->unpacked.begin;
    return self->step == FETCHING ? heap_group(&self->batch) : H5READER_OK;
}

/* Where it lies in a stored element, and in a value. */
typedef struct {
    const value_type *type;
    size_t from, to;
} member;

/* The least that holds the used bytes. What the other members point to is never fetched. */
static member used_member(const value_type *t, h5reader_range used) {
    member found = {t, 0, 0};
    bool is_field = used.end > 0 && t->info.type_class == H5READER_CLASS_COMPOUND;
    for (size_t i = 0; is_field && i < t->info.member_count; i++) {
        size_t offset = t->info.field_offsets[i];
        if (offset <= used.begin && used.end <= offset + field_of(t, i)->info.native_bytes) {
            found = used_member(field_of(t, i),
                                (h5reader_range){used.begin - offset, used.end - offset});
            return (member){found.type, found.from + t->source_offsets[i], found.to + offset};
        }
    }
    return found;
}

/* Takes the next of the collected elements, until their values fill the budget. */
static h5reader_status unpack(heap_resolver *self) {
    const value_type *t = heap_of(self)->stored_type;
    h5reader_range *unpacked = &self->unpacked;
    uint64_t count = collected_count(self);
    member used = used_member(t, self->base.transfer.used_bytes);
    heap_clear(&self->batch);
    unpacked->begin = unpacked->end;
    if (unpacked->begin == count) {
        self->collected.size = self->pieces.size = 0;
        self->next = unpacked->begin = unpacked->end = 0;
        self->step = COLLECTING;
        self->base.is_done = self->layout == NULL;
        return H5READER_OK;
    }
    unsigned char *value =
        buffer_scratch(&self->values, (count - unpacked->begin) * t->info.native_bytes);
    TRY(allocated(value));
    for (; unpacked->end < count && self->batch.held_bytes < self->budget; unpacked->end++) {
        memset(value, 0, t->info.native_bytes);
        const unsigned char *element =
            (const unsigned char *)self->collected.data + unpacked->end * t->bytes;
        TRY(heap_unpack(&self->batch, used.type, element + used.from, value + used.to));
        value += t->info.native_bytes;
    }
    return start_fetching(self);
}

static h5reader_status list_collections(heap_resolver *self, work_list *list) {
    while (self->next < heap_run_count(&self->batch) && work_list_room(list) > 0) {
        work_item *item = work_list_append(list, &self->base, &(block){0});
        TRY(allocated(item));
        item->storage = self->base.transfer.dataset->storage;
        item->collection = self->next;
        self->next = heap_guess_extent(&self->batch, self->next, &item->extent);
    }
    if (self->next == heap_run_count(&self->batch)) {
        self->step = DESCENDING;
        list->is_closed = true;
    }
    return H5READER_OK;
}

/* An item's `units` are collected elements. Its client only tells the list what the sinks need. */
static h5reader_status list_deliveries(heap_resolver *self, work_list *list) {
    while (self->next < self->unpacked.end && work_list_room(list) > 0) {
        block values = {
            .units = {self->next, smaller(self->next + VALUES_A_TASK, self->unpacked.end)},
            .clients = &(size_t){0},
            .client_count = 1};
        work_item *item = work_list_append(list, &self->base, &values);
        TRY(allocated(item));
        item->is_merged = true;
        item->decoded_bytes = (values.units.end - values.units.begin) * BYTES_A_VALUE;
        self->next = values.units.end;
    }
    if (self->next == self->unpacked.end) {
        self->step = UNPACKING;
        self->base.is_done = self->layout == NULL && self->next == collected_count(self);
        list->is_closed = !self->base.is_done;
    }
    return H5READER_OK;
}

static h5reader_status resume(resolver *base, work_list *list) {
    heap_resolver *self = (heap_resolver *)base;
    if (work_list_room(list) == 0) {
        return H5READER_OK;
    }
    switch (self->step) {
    case COLLECTING:
        return list_descriptors(self, list);
    case UNPACKING:
        return unpack(self);
    case FETCHING:
        return list_collections(self, list);
    case DESCENDING:
        TRY(heap_descend(&self->batch));
        return start_fetching(self);
    default:
        return list_deliveries(self, list);
    }
}

static h5reader_status read_rest(const void *context, uint64_t offset, uint64_t bytes, void *out) {
    const listed_item *at = context;
    return fetch_at_once(at->list->meter, at->item->storage, (h5reader_extent){offset, bytes, out});
}

static h5reader_status take_collection(const work_list *list, work_item *item,
                                       const unsigned char *bytes, worker_memory *memory,
                                       fetched *out) {
    (void)memory, (void)out;
    collection_source source = {bytes, item->extent.end - item->extent.begin, read_rest,
                                &(listed_item){list, item}};
    return item->storage == NULL
               ? H5READER_OK
               : heap_take_collection(&((const heap_resolver *)item->resolver)->batch,
                                      item->collection, &source);
}

/* The last piece that starts at or before the element. */
static size_t piece_holding(const piece *pieces, size_t count, uint64_t element) {
    size_t low = 0;
    for (size_t high = count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(pieces[middle].first <= element ? &low : &high) = middle;
    }
    return low;
}

static h5reader_status deliver(const work_list *list, work_item *item, const fetched *unused,
                               worker_memory *memory) {
    (void)list, (void)unused, (void)memory;
    const heap_resolver *self = (const heap_resolver *)item->resolver;
    const transfer *t = &self->base.transfer;
    const piece *pieces = self->pieces.data;
    size_t count = self->pieces.size / sizeof *pieces;
    size_t i = piece_holding(pieces, count, item->units.begin);
    for (uint64_t next = item->units.begin, end = 0; next < item->units.end; next = end, i++) {
        end = smaller(i + 1 < count ? pieces[i + 1].first : UINT64_MAX, item->units.end);
        TRY(sink_put(t->sinks[pieces[i].client], pieces[i].position + (next - pieces[i].first),
                     end - next,
                     (const unsigned char *)self->values.data +
                         (next - self->unpacked.begin) * t->dataset->type->bytes));
    }
    return H5READER_OK;
}

static void free_resolver(resolver *base) {
    heap_resolver *self = (heap_resolver *)base;
    resolver_free(self->layout);
    cache_release(self->cache, self->postponed.cached);
    buffer_free(&self->postponed_clients);
    free(self->collectors);
    free((void *)self->sinks);
    pthread_mutex_destroy(&self->mutex);
    buffer_free(&self->collected);
    buffer_free(&self->pieces);
    buffer_free(&self->values);
    heap_free(&self->batch);
}

/* Every client may want all of an item, so items shrink as the clients grow in number. */
static h5reader_status open_layout(heap_resolver *self, work_list *list) {
    transfer t = self->base.transfer;
    t.dataset = &t.dataset->heap->descriptors;
    t.sinks = self->sinks;
    if (self->wanted > most_collected(self)) {
        uint64_t elements = larger(most_collected(self) / t.client_count, LEAST_ELEMENTS_AN_ITEM);
        t.longest_request = elements * t.dataset->geometry.element_bytes;
    }
    return list->open_any(&t, list, &self->layout);
}

h5reader_status resolve_heap_values(const transfer *t, work_list *list, resolver **opened) {
    static const resolver_kind kind = {
        .resume = resume, .free = free_resolver, .decode = take_collection, .deliver = deliver};
    TRY(resolver_create(&kind, sizeof(heap_resolver), t, opened));
    heap_resolver *self = (heap_resolver *)*opened;
    pthread_mutex_init(&self->mutex, NULL);
    self->batch.format = heap_of(self)->format;
    self->budget = larger(list->rules->buffer_size / 8, 1);
    self->collectors = allocate(t->client_count, sizeof(collector));
    self->sinks = allocate(t->client_count, sizeof(sink *));
    if (self->collectors == NULL || self->sinks == NULL) {
        return H5READER_ERROR_MEMORY;
    }
    for (size_t i = 0; i < t->client_count; i++) {
        sink base = {.put = collect, .leave = t->sinks[i]->leave != NULL ? leave_to_client : NULL};
        self->collectors[i] = (collector){base, self, i};
        self->sinks[i] = &self->collectors[i].base;
        self->wanted = saturating_sum(self->wanted, t->footprints[i].size);
    }
    return open_layout(self, list);
}
