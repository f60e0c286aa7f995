#include "transfer/work_list.h"

enum { MOST_CLIENTS = 262144 };

size_t work_list_room(const work_list *list) {
    bool is_full = list->is_closed || list->listed_bytes >= list->byte_capacity ||
                   list->memory.clients.size >= MOST_CLIENTS * sizeof(size_t);
    return is_full ? 0 : list->capacity - smaller(work_item_count(list), list->capacity);
}

h5reader_status resolver_create(const resolver_kind *kind, size_t bytes, const transfer *t,
                                resolver **created) {
    resolver *r = allocate(1, bytes);
    TRY(allocated(r));
    *r = (resolver){.kind = kind, .transfer = *t};
    memset(r + 1, 0, bytes - sizeof *r);
    *created = r;
    return H5READER_OK;
}

/* A sink that leaves pieces to their owners writes them into its messages. */
h5reader_status resolver_resume(resolver *r, work_list *list, size_t most_items) {
    const sink *first = r->transfer.sinks[0];
    if (!list->is_on_calling_thread &&
        (r->kind->resumes_by_hdf5 || (first->leave != NULL && first->needs_calling_thread))) {
        list->is_closed = list->awaits_caller = true;
        return H5READER_OK;
    }
    size_t capacity = list->capacity;
    list->capacity = smaller(capacity, saturating_sum(work_item_count(list), most_items));
    h5reader_status status = r->kind->resume(r, list);
    list->capacity = capacity;
    return status;
}

work_item *work_list_append(work_list *list, resolver *owner, const block *b) {
    size_t first_client = list->memory.clients.size / sizeof(size_t);
    work_item *item = NULL;
    if (buffer_append(&list->memory.clients, b->clients, b->client_count * sizeof(size_t)) !=
            H5READER_OK ||
        (item = buffer_extend(&list->memory.items, sizeof *item)) == NULL) {
        return NULL;
    }
    *item = (work_item){.resolver = owner,
                        .units = b->units,
                        .first_client = (uint32_t)first_client,
                        .client_count = (uint32_t)b->client_count};
    list->listed_bytes +=
        (b->units.end - b->units.begin) * owner->transfer.dataset->geometry.unit_bytes;
    list->needs_calling_thread |= owner->kind->delivers_by_hdf5;
    if (b->client_count > 0) {
        list->needs_calling_thread |= owner->transfer.sinks[b->clients[0]]->needs_calling_thread;
    }
    return item;
}

h5reader_status next_block(resolver *self, block_planner *planner, block *next) {
    while (block_planner_next(planner, next)) {
        if (!next->left_to_owner) {
            return H5READER_OK;
        }
        sink *owner = self->transfer.sinks[next->clients[0]];
        TRY(owner->leave(owner, next->units));
    }
    next->client_count = 0;
    self->is_done = true;
    return H5READER_OK;
}

void work_list_retire(work_list *list, resolver *r) {
    if (r != NULL) {
        r->next_retired = list->retired;
        list->retired = r;
    }
}

h5reader_status deliver_to_clients(const work_list *list, work_item *item, const fetched *from) {
    const transfer *t = &item->resolver->transfer;
    const geometry *g = &t->dataset->geometry;
    bool may_deliver = true;
    item->is_put_off = false;
    while (item->client_count > 0 && may_deliver) {
        size_t client = clients_of(list, item)[0];
        const region *wanted = &t->footprints[client].elements;
        sink *to = t->sinks[client];
        TRY(gather_item(g, wanted, item->units, from, to));
        item->first_client++;
        if (--item->client_count > 0 && to->needs_calling_thread && list->progress != NULL) {
            TRY(list->progress(list->context, &may_deliver));
        }
    }
    item->is_put_off = !may_deliver;
    return H5READER_OK;
}

void resolver_free(resolver *r) {
    if (r != NULL && r->kind->free != NULL) {
        r->kind->free(r);
    }
    if (r != NULL && r->owned != NULL) {
        free(r->owned);
    }
    free(r);
}

static void free_retired(work_list *list) {
    resolver *in_order = NULL;
    while (list->retired != NULL) {
        resolver *r = list->retired;
        list->retired = r->next_retired;
        r->next_retired = in_order;
        in_order = r;
    }
    for (resolver *next = NULL; in_order != NULL; in_order = next) {
        next = in_order->next_retired;
        resolver_free(in_order);
    }
}

h5reader_status work_list_confirm(const work_list *list, h5reader_status status) {
    const storage *confirmed = NULL;
    for (size_t i = 0; i < work_item_count(list) && status != H5READER_ERROR_CHANGED; i++) {
        const work_item *item = &work_items(list)[i];
        if (item->resolver->transfer.dataset->storage != confirmed) {
            confirmed = item->resolver->transfer.dataset->storage;
            h5reader_status found = storage_confirm(confirmed, status);
            status = found != status ? blame_item(item, found) : status;
        }
    }
    return status;
}

void work_list_clear(work_list *list) {
    for (size_t i = 0; i < work_item_count(list); i++) {
        cache_release(list->cache, work_items(list)[i].cached);
    }
    list->memory.items.size = list->memory.clients.size = list->memory.requests.size =
        list->listed_bytes = 0;
    list->is_closed = list->needs_calling_thread = list->holds_source_datasets = false;
    free_retired(list);
}

void list_memory_free(list_memory *memory) {
    buffer_free(&memory->items);
    buffer_free(&memory->clients);
    buffer_free(&memory->requests);
}
