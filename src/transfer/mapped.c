/* A mapped dataset has no work items of its own. The window is cut into slabs; in each, the
 * clients' selections are projected through the mappings that they touch; and the projections are
 * read by the sources' own resolvers. Later mappings go first, because they hold where mappings
 * overlap. */
#include "transfer/resolvers.h"

#include "selection/sort.h"
#include "transfer/source_batch.h"

/* A slab's wanted positions take a bit each. */
#define MOST_POSITIONS ((uint64_t)1 << 27)

typedef struct {
    planning_resolver planning; /* which plans only for an aggregator */
    h5reader_range span;        /* that is still to be cut into slabs */

    slab slab;
    coverage *coverages; /* one a client */
    buffer bits;
    buffer
        hits; /* of keyed: a mapping, counted from the last, and a client that wants some of it */
    size_t next_hit, next_hole; /* the second is a client */
    uint64_t cursor;            /* within that hit, or that client's holes */

    resolver *batch;
    bool is_exhausted;
} mapped_resolver;

static const transfer *transfer_of(const mapped_resolver *r) {
    return &r->planning.base.transfer;
}

static size_t hit_count(const mapped_resolver *r) {
    return r->hits.size / sizeof(keyed);
}

/* Sets each client's positions within the span, and returns how many they are in all. */
static uint64_t count_positions(const mapped_resolver *r, h5reader_range span) {
    const transfer *t = transfer_of(r);
    uint64_t count = 0;
    for (size_t client = 0; client < t->client_count; client++) {
        const region *wanted = &t->footprints[client].elements;
        h5reader_range positions = {region_count_before(wanted, span.begin),
                                    region_count_before(wanted, span.end)};
        r->coverages[client] = (coverage){.positions = positions};
        count = saturating_sum(count, positions.end - positions.begin);
    }
    return count;
}

static h5reader_status cut_slab(mapped_resolver *r) {
    const transfer *t = transfer_of(r);
    const geometry *g = &t->dataset->geometry;
    h5reader_range span = r->span;
    for (;; span.end -= (span.end - span.begin) / 2) {
        span.end = span.begin + leading_box(g->axis_count, g->shape, span, &r->slab.box);
        if (count_positions(r, span) <= MOST_POSITIONS || span.end - span.begin == 1) {
            break;
        }
    }
    r->slab.dataset = g;
    r->slab.span = span;
    r->span.begin = span.end;

    uint64_t words = 1;
    for (size_t client = 0; client < t->client_count; client++) {
        words += coverage_words(r->coverages[client].positions);
    }
    uint64_t *bits = buffer_scratch(&r->bits, words * sizeof *bits);
    TRY(allocated(bits));
    memset(bits, 0, words * sizeof *bits);
    for (size_t client = 0; client < t->client_count; client++) {
        r->coverages[client].bits = bits;
        bits += coverage_words(r->coverages[client].positions);
    }
    return H5READER_OK;
}

typedef struct {
    mapped_resolver *resolver;
    const mapping_table *table;
    const region *wanted;
    size_t client;
} hit_search;

static bool touches(void *context, const h5reader_range *bounds) {
    const hit_search *s = context;
    return slab_touches(&s->resolver->slab, s->wanted, bounds);
}

/* The test is exact, so that a source is neither opened nor missed unless it is read. */
static h5reader_status note_hit(void *context, size_t number) {
    const hit_search *s = context;
    keyed hit = {mapping_count(s->table) - 1 - number, s->client};
    return slab_meets(&s->resolver->slab, s->wanted, &mapping_at(s->table, number)->virtual_side)
               ? buffer_append(&s->resolver->hits, &hit, sizeof hit)
               : H5READER_OK;
}

static h5reader_status begin_slab(mapped_resolver *r) {
    const transfer *t = transfer_of(r);
    const mapping_table *table = &t->dataset->mapped->table;
    buffer_free(&r->hits); /* sorting may have replaced its array */
    r->next_hit = r->next_hole = 0;
    TRY(cut_slab(r));
    for (size_t client = 0; client < t->client_count; client++) {
        hit_search s = {r, table, &t->footprints[client].elements, client};
        if (coverage_words(r->coverages[client].positions) > 0) {
            TRY(box_index_search(&table->index, &(box_query){touches, note_hit, &s}));
        }
    }
    return sort_by_key((keyed **)&r->hits.data, hit_count(r));
}

static bool is_covered(const coverage *c) {
    return c->covered == c->positions.end - c->positions.begin;
}

static h5reader_status project_hit(mapped_resolver *r, const mapping *m, size_t client,
                                   const geometry *source, projection *p) {
    whole_source room;
    projection_task task = {.slab = &r->slab,
                            .wanted = &transfer_of(r)->footprints[client].elements,
                            .coverage = &r->coverages[client],
                            .virtual_side = &m->virtual_side,
                            .source = source};
    TRY(mapping_source_side(m, source->axis_count, source->shape, &room, &task.source_side));
    TRY(r->cursor == 0 ? project_axes(&task, p) : H5READER_OK);
    if (p->size > 0) {
        r->cursor = NO_INDEX;
        return H5READER_OK;
    }
    projection_free(p);
    return project_runs(&task, &r->cursor, p);
}

static h5reader_status take_hit(mapped_resolver *r, keyed hit) {
    const stored_dataset *d = transfer_of(r)->dataset;
    const mapping_table *table = &d->mapped->table;
    const mapping *m = mapping_at(table, mapping_count(table) - 1 - hit.key);
    open_source *source = NULL;
    TRY(is_covered(&r->coverages[hit.value]) ? H5READER_OK : source_acquire(d, m->source, &source));
    if (source == NULL) {
        r->cursor = NO_INDEX;
        return H5READER_OK;
    }
    projection p = {0};
    h5reader_status status = project_hit(r, m, hit.value, &source->stored.geometry, &p);
    if (status != H5READER_OK) {
        projection_free(&p);
        source_release(source);
        return source_blame(d, table->sources[m->source].name, status);
    }
    return source_batch_add(r->batch, source, hit.value, &p);
}

static h5reader_status take_holes(mapped_resolver *r, size_t client) {
    if (is_covered(&r->coverages[client])) {
        r->cursor = NO_INDEX;
        return H5READER_OK;
    }
    projection p = {0};
    h5reader_status status = project_holes(&r->coverages[client], &r->cursor, &p);
    if (status != H5READER_OK) {
        projection_free(&p);
        return status;
    }
    return source_batch_add(r->batch, NULL, client, &p);
}

/* An aggregator leaves long stretches that only one client wants to that client. */
static h5reader_status find_next_span(mapped_resolver *r) {
    block next = {0};
    if (transfer_of(r)->sinks[0]->leave != NULL) {
        TRY(next_block(&r->planning.base, &r->planning.planner, &next));
    }
    r->is_exhausted = next.client_count == 0;
    r->span = r->is_exhausted ? r->span : next.units;
    return H5READER_OK;
}

/* Adds at most one projection to the batch. */
static h5reader_status advance(mapped_resolver *r) {
    size_t *counter = r->next_hit < hit_count(r) ? &r->next_hit : &r->next_hole;
    if (r->next_hit < hit_count(r)) {
        TRY(take_hit(r, ((const keyed *)r->hits.data)[r->next_hit]));
    } else if (r->next_hole < transfer_of(r)->client_count) {
        TRY(take_holes(r, r->next_hole));
    } else {
        return r->span.begin < r->span.end ? begin_slab(r) : find_next_span(r);
    }
    if (r->cursor == NO_INDEX) {
        r->cursor = 0;
        ++*counter;
    }
    return H5READER_OK;
}

/* The hits of one mapping stay in one batch while they can, since they read the same chunks. */
static bool is_within_mapping(const mapped_resolver *r) {
    const keyed *hits = r->hits.data;
    return r->next_hit > 0 && r->next_hit < hit_count(r) && r->cursor == 0 &&
           hits[r->next_hit].key == hits[r->next_hit - 1].key;
}

static h5reader_status fill_batch(mapped_resolver *r) {
    TRY(source_batch_create(transfer_of(r), &r->batch));
    while (!r->is_exhausted && (!source_batch_is_full(r->batch) || is_within_mapping(r))) {
        TRY(advance(r));
    }
    return H5READER_OK;
}

static h5reader_status resume(resolver *self, work_list *list) {
    mapped_resolver *r = (mapped_resolver *)self;
    list->holds_source_datasets = true;
    while (work_list_room(list) > 0 && (r->batch != NULL || !r->is_exhausted)) {
        if (r->batch == NULL) {
            TRY(fill_batch(r));
            continue;
        }
        TRY(r->batch->kind->resume(r->batch, list));
        if (r->batch->is_done) {
            work_list_retire(list, r->batch);
            r->batch = NULL;
        }
    }
    self->is_done = r->batch == NULL && r->is_exhausted;
    if (self->is_done) { /* many resolvers may wait in one list to be freed */
        buffer_free(&r->bits);
        buffer_free(&r->hits);
    }
    return H5READER_OK;
}

static void free_mapped(resolver *self) {
    mapped_resolver *r = (mapped_resolver *)self;
    resolver_free(r->batch);
    free_planner(self);
    free(r->coverages);
    buffer_free(&r->bits);
    buffer_free(&r->hits);
}

h5reader_status resolve_mapped(const transfer *t, work_list *list, resolver **opened) {
    static const resolver_kind kind = {
        .resume = resume, .free = free_mapped, .resumes_by_hdf5 = true};
    TRY(resolver_create(&kind, sizeof(mapped_resolver), t, opened));
    mapped_resolver *r = (mapped_resolver *)*opened;
    r->next_hole = t->client_count;
    r->coverages = allocate(t->client_count, sizeof *r->coverages);
    TRY(allocated(r->coverages));
    if (t->sinks[0]->leave == NULL) {
        r->span = t->window;
        return H5READER_OK;
    }
    block_limits limits = limits_for(t, list->rules);
    limits.max_request = limits.max_gap = (uint64_t)1 << 62;
    limits.whole_blocks = false;
    return start_planner(&r->planning, limits, false);
}
