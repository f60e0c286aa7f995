#include "backends/auto.h"

#include "backends/built_in.h"
#include "transfer/decoding_work.h"

#include <stdio.h>

/* Less is likely to be one call of a loop, which each rank's own chunk cache serves best. */
#define SHARED_FROM_BYTES MIB
enum { SHARED_FROM_CHUNKS = 16, INTERLEAVED_FROM_RUNS = 128 };

/* The highest vote of any rank holds. */
enum { VOTE_AS_PICKED, VOTE_TOGETHER, VOTE_ALONE };

typedef struct {
    h5reader_delegate base;
    backend_entry entry;
    h5reader_delegate *picked, *alone;
    h5reader_delegate *together; /* NULL if no batch can go to `collective` */
} automatic;

/* ---- For each file ---- */

static int bid_of(const h5reader *reader, const backend_entry *entry, const file_site *site) {
    const char *reason = reader != NULL ? h5reader_backend_unavailable(reader, entry->name) : NULL;
    bool can_be_planned = entry->is_built_in && strcmp(entry->name, "phdf5") != 0;
    int offer =
        reason == NULL && entry->table.priority != NULL && (reader != NULL || can_be_planned)
            ? entry->table.priority(entry->context, &site->base)
            : -1;
    if (reader != NULL && site->settings->verbose && offer >= 0) {
        (void)fprintf(stderr, "h5reader: %s: %s bids %d\n", site->base.path, entry->name, offer);
    } else if (reader != NULL && site->settings->verbose) {
        (void)fprintf(stderr, "h5reader: %s: %s does not bid%s%s\n", site->base.path, entry->name,
                      reason != NULL ? ": " : "", reason != NULL ? reason : "");
    }
    return offer;
}

/* Of equal bids, the first registered wins. */
const char *backend_pick(const h5reader *reader, const file_site *site) {
    if (strcmp(site->settings->backend, "auto") != 0) {
        return site->settings->backend;
    }
    const char *winner = "serial";
    int highest = -1;
    const char *name = NULL;
    for (size_t i = 0; (name = h5reader_backend_at(i)) != NULL; i++) {
        int offer = bid_of(reader, registry_find(name), site);
        if (offer > highest) {
            highest = offer;
            winner = name;
        }
    }
    return winner;
}

/* ---- For each batch ---- */

/* On a local disk each rank reads for itself, since the page cache already shares the bytes. It
 * does not share decoding, nor does it join the ranks' short requests for what it lacks. So a batch
 * with much of either goes to `collective`. */
static bool may_share(const file_site *site, const char *picked) {
    const option_set *o = site->settings;
    return site->base.rank_count > 1 && site->base.collective_transfer &&
           strcmp(picked, "serial") == 0 && strcmp(o->backend, "auto") == 0 &&
           o->serial_priority == OPTION_AUTO && o->collective_priority == OPTION_AUTO;
}

static bool add_work(decoding_work *work, const transfer *t) {
    add_decoding_work(work, t);
    return work->chunks >= SHARED_FROM_CHUNKS && work->bytes >= SHARED_FROM_BYTES;
}

bool is_worth_sharing(const local_read *reads, size_t count) {
    decoding_work work = {0};
    for (size_t i = 0; i < count; i++) {
        if (add_work(&work, &reads[i].transfer)) {
            return true;
        }
    }
    return false;
}

const char *backend_for_batch(const file_site *site, const char *picked, bool shares) {
    if (strcmp(picked, "collective") == 0 && !site->base.collective_transfer) {
        return independent_backend(&site->base);
    }
    return shares && may_share(site, picked) ? "collective" : picked;
}

policy policy_of(const char *backend, const file_site *site, size_t cores,
                 const storage_costs *costs) {
    return make_policy(policy_kind_of(backend, site->settings), site->settings, &site->base, cores,
                       costs);
}

/* Whether this rank wants many short runs, which lie so close that, with those of the other ranks,
 * they would take in a good part of the pages between. */
static bool is_interleaved(const transfer *t, int rank_count) {
    const stored_dataset *d = t->dataset;
    if (d->route != ROUTE_FILE || d->geometry.chunked || t->client_count != 1) {
        return false;
    }
    const region *wanted = &t->footprints->elements;
    uint64_t size = t->footprints->size;
    const axis *last = &wanted->axes[wanted->axis_count - 1];
    uint64_t runs = size / axis_size(last) * last->count;
    double element_bytes = (double)d->geometry.element_bytes;
    double span =
        element_bytes * (double)(region_index_at(wanted, size - 1) - region_index_at(wanted, 0));
    double paged = element_bytes * (double)size + (double)runs * (double)(4 * KIB);
    return runs >= INTERLEAVED_FROM_RUNS && paged < span / 2 && paged * rank_count > span / 4;
}

/* All ranks look near one place, since each look leaves pages that break up the kernel's
 * read-ahead. Only the first may find it cold, which is enough. */
static bool is_cold(const transfer *t, meter *m) {
    const stored_dataset *d = t->dataset;
    uint64_t index = region_index_at(&t->footprints->elements, t->footprints->size / 2);
    h5reader_extent byte = {d->geometry.offset + index * d->geometry.element_bytes, 1, &(char){0}};
    if (d->storage->slots.read_probing == NULL) {
        return false;
    }
    meter_add(m, STATISTIC(metadata_requests), 1);
    meter_add(m, STATISTIC(metadata_bytes), 1);
    bool was_cold = false;
    return storage_fetch(d->storage, &byte, 1, &was_cold) == H5READER_OK && was_cold;
}

bool backend_vote(read_batch *b) {
    const automatic *self = b->file->backend->state;
    bool is_independent = self->picked == self->alone;
    decoding_work work = {0};
    const transfer *interleaved = NULL;
    for (size_t i = 0; i < b->count && self->together != NULL; i++) {
        const transfer *t = &bound(b->requests[i])->read.transfer;
        if (t->dataset->has_copies) {
            b->vote = VOTE_ALONE;
        } else if (b->vote == VOTE_AS_PICKED && is_independent) {
            b->vote = add_work(&work, t) ? VOTE_TOGETHER : b->vote;
            interleaved = is_interleaved(t, group_size(b->group)) ? t : interleaved;
        }
    }
    if (b->vote == VOTE_AS_PICKED && interleaved != NULL) {
        b->vote = is_cold(interleaved, &b->file->meter) ? VOTE_TOGETHER : b->vote;
        return false; /* another rank may well find it cold */
    }
    return is_independent && b->vote != VOTE_TOGETHER;
}

/* Only the library's own backends know the datasets of views. */
static h5reader_delegate *delegate_for(const automatic *self, const read_batch *b) {
    bool is_replaced = b->has_views && self->picked->entry->slots == NULL;
    if (b->vote == VOTE_ALONE || (is_replaced && (self->together == NULL || b->group == NULL))) {
        return self->alone;
    }
    return b->vote == VOTE_TOGETHER || is_replaced ? self->together : self->picked;
}

static h5reader_status start(void *state, read_batch *b) {
    b->delegate = delegate_for(state, b);
    for (size_t i = 0; i < b->count && (b->vote == VOTE_ALONE || b->file->has_copies); i++) {
        bound(b->requests[i])->independent_reason = "the ranks have their own copies of the file";
    }
    return delegate_start(b->delegate, b);
}

static bool progress(void *state, read_batch *b) {
    (void)state;
    return delegate_progress(b->delegate, b);
}

static h5reader_status finish(void *state, read_batch *b) {
    (void)state;
    return delegate_finish(b->delegate, b);
}

h5reader_status read_alone(h5reader_file *file, h5reader_request *request) {
    return h5reader_delegate_read(((automatic *)file->backend)->alone, &request, 1);
}

/* ---- Opening ---- */

/* Opens each of the library's own backends at most once for the file. */
static h5reader_status open_named(const automatic *self, const char *name,
                                  h5reader_delegate **opened) {
    const backend_entry *entry = registry_find(name);
    for (*opened = self->base.file->delegates; *opened != NULL; *opened = (*opened)->next) {
        if ((*opened)->entry == entry && !(*opened)->is_executor) {
            return H5READER_OK;
        }
    }
    return delegate_create(self->base.file, entry, opened);
}

static h5reader_status open_others(automatic *self, const backend_entry *entry) {
    const file_site *site = &self->base.file->site;
    const char *picked = self->picked->entry->name;
    bool is_independent = self->picked->entry->slots == &independent_slots;
    TRY(open_named(self, is_independent ? picked : independent_backend(&site->base), &self->alone));
    bool is_together = !is_independent && entry->is_built_in && site->base.collective_transfer;
    return is_together || may_share(site, picked) ? open_named(self, "collective", &self->together)
                                                  : H5READER_OK;
}

h5reader_status backend_open(h5reader_file *file, const backend_entry *entry) {
    static const batch_slots slots = {start, progress, finish};
    rank_group *group = backend_opens_together(entry) ? file_group(file) : NULL;
    automatic *self = allocate_zeroed(1, sizeof *self);
    h5reader_status status = group_agree(group, allocated(self), hash_text(HASH_SEED, entry->name));
    if (status != H5READER_OK || self == NULL) {
        free(self);
        return status;
    }
    memcpy(self->entry.name, entry->name, sizeof entry->name);
    self->entry.is_built_in = entry->is_built_in;
    self->entry.slots = &slots;
    self->base = (h5reader_delegate){.entry = &self->entry, .file = file, .state = self};
    status = open_named(self, backend_for_batch(&file->site, entry->name, false), &self->picked);
    if (status == H5READER_OK) {
        status = open_others(self, entry);
    }
    self->base.next = file->delegates;
    file->delegates = &self->base;
    TRY(group_agree(group, status, 0));
    file->backend = &self->base;
    if (strcmp(file->site.settings->backend, "auto") == 0) {
        file->fallback_reason = file->reader->absence;
    }
    return H5READER_OK;
}

h5reader_delegate *h5reader_open_delegate(h5reader_file *file, const char *backend) {
    if (file == NULL) {
        h5reader_fail_null("the file");
        return NULL;
    }
    const backend_entry *entry = NULL;
    const char *reason = NULL;
    h5reader_status status =
        backend == NULL || file->backend != NULL
            ? FAIL(H5READER_ERROR_ARGUMENT, "a delegate is opened by name, from open_file")
            : registry_resolve(file->reader, backend, &entry, &reason);
    if (group_agree(file_group(file), status, 0) != H5READER_OK || entry == NULL) {
        return NULL;
    }
    h5reader_delegate *opened = NULL;
    status = delegate_create(
        file, registry_find(backend_for_batch(&file->site, entry->name, false)), &opened);
    return group_agree(file_group(file), status, 0) == H5READER_OK ? opened : NULL;
}
