#include "transfer/source_batch.h"

#include "selection/sort.h"
#include "transfer/source_sink.h"

enum { MOST_PROJECTIONS = 16384, MOST_LISTED_RUNS = 1 << 19 };

/* The work list is run after a batch that is not this small a part of a full one. */
enum { SMALL_SHARE = 128 };

typedef struct {
    projection projection;
    open_source *source;
    size_t client; /* of the mapped dataset's transfer */
    source_sink sink;
} batch_entry;

typedef struct {
    resolver base;
    buffer entries;
    uint64_t listed_runs;
    bool has_source;

    /* By source, once resolving has begun. */
    keyed *order;
    footprint *footprints;
    sink **sinks;
    size_t opened; /* entries whose footprint and sink are made */
    resolver *child;
} source_batch;

static size_t entry_count(const source_batch *b) {
    return b->entries.size / sizeof(batch_entry);
}

static batch_entry *entry_in_order(const source_batch *b, size_t index) {
    return (batch_entry *)b->entries.data + b->order[index].value;
}

static void entry_free(batch_entry *e) {
    projection_free(&e->projection);
    if (e->source != NULL) {
        source_release(e->source);
    }
}

h5reader_status source_batch_add(resolver *batch, open_source *source, size_t client,
                                 projection *p) {
    source_batch *b = (source_batch *)batch;
    batch_entry e = {.projection = *p, .source = source, .client = client};
    h5reader_status status = p->size > 0 ? buffer_append(&b->entries, &e, sizeof e) : H5READER_OK;
    if (status != H5READER_OK || p->size == 0) {
        entry_free(&e);
        return status;
    }
    b->listed_runs += p->listed_runs;
    b->has_source |= source != NULL;
    return H5READER_OK;
}

static bool holds_share(const source_batch *b, uint64_t share) {
    return entry_count(b) >= MOST_PROJECTIONS / share ||
           b->listed_runs >= MOST_LISTED_RUNS / share || (b->has_source && sources_are_scarce());
}

bool source_batch_is_full(const resolver *batch) {
    return holds_share((const source_batch *)batch, 1);
}

static h5reader_status put_in_order(source_batch *b) {
    size_t count = entry_count(b);
    b->order = allocate(count, sizeof *b->order);
    b->footprints = allocate(count, sizeof *b->footprints);
    b->sinks = allocate(count, sizeof(sink *));
    if (b->order == NULL || b->footprints == NULL || b->sinks == NULL) {
        return H5READER_ERROR_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        const open_source *source = ((const batch_entry *)b->entries.data)[i].source;
        b->order[i] = (keyed){source != NULL ? source->number + 1 : 0, i};
    }
    return sort_by_key(&b->order, count);
}

static h5reader_status open_next_source(source_batch *b, work_list *list) {
    const transfer *outer = &b->base.transfer;
    size_t first = b->opened;
    open_source *source = entry_in_order(b, first)->source;
    stored_dataset *d = source != NULL ? &source->stored : &outer->dataset->mapped->fill;
    while (b->opened < entry_count(b) && entry_in_order(b, b->opened)->source == source) {
        size_t i = b->opened++;
        batch_entry *e = entry_in_order(b, i);
        const region *wanted = &e->projection.source;
        source_sink_start(&e->sink, outer->sinks[e->client], &e->projection.placement, source,
                          outer->dataset->type);
        b->sinks[i] = &e->sink.base;
        TRY(wanted->is_flat
                ? footprint_create_flat(&b->footprints[i], &d->geometry, wanted->axes[0])
                : footprint_create(&b->footprints[i], &d->geometry, wanted->axes));
    }
    transfer t = {.dataset = d,
                  .window = {0, d->geometry.unit_count},
                  .footprints = b->footprints + first,
                  .sinks = b->sinks + first,
                  .client_count = b->opened - first};
    if (source != NULL && source->conversion == SOURCE_AS_IS) {
        t.used_bytes = outer->used_bytes;
    }
    return stored_blame(d, list->open_any(&t, list, &b->child));
}

static h5reader_status resume(resolver *self, work_list *list) {
    source_batch *b = (source_batch *)self;
    TRY(b->order == NULL ? put_in_order(b) : H5READER_OK);
    while (work_list_room(list) > 0 && (b->child != NULL || b->opened < entry_count(b))) {
        TRY(b->child == NULL ? open_next_source(b, list) : H5READER_OK);
        TRY(stored_blame(b->child->transfer.dataset, b->child->kind->resume(b->child, list)));
        if (b->child->is_done) {
            work_list_retire(list, b->child);
            b->child = NULL;
        }
    }
    self->is_done = b->child == NULL && b->opened == entry_count(b);
    list->is_closed |= self->is_done && holds_share(b, SMALL_SHARE);
    return H5READER_OK;
}

static void free_batch(resolver *self) {
    source_batch *b = (source_batch *)self;
    resolver_free(b->child);
    for (size_t i = 0; i < b->opened; i++) {
        const source_sink *s = &entry_in_order(b, i)->sink;
        sink_count(s->outer, atomic_load(&s->base.taken));
        footprint_free(&b->footprints[i]);
    }
    for (size_t i = 0; i < entry_count(b); i++) {
        entry_free((batch_entry *)b->entries.data + i);
    }
    buffer_free(&b->entries);
    free(b->order);
    free(b->footprints);
    free((void *)b->sinks);
}

h5reader_status source_batch_create(const transfer *mapped, resolver **created) {
    static const resolver_kind kind = {.resume = resume, .free = free_batch};
    return resolver_create(&kind, sizeof(source_batch), mapped, created);
}
