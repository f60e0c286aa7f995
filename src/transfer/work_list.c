#include "transfer/work_list.h"

enum { MOST_CLIENTS = 262144 };

size_t work_list_room(const work_list *list) {
    bool is_full = list->is_closed || list->listed_bytes >= list->byte_capacity ||
                   list->clients.size >= MOST_CLIENTS * sizeof(size_t);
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

work_item *work_list_append(work_list *list, resolver *owner, const block *b) {
    size_t first_client = list->clients.size / sizeof(size_t);
    work_item *item = NULL;
    if (buffer_append(&list->clients, b->clients, b->client_count * sizeof(size_t)) !=
            H5READER_OK ||
        (item = buffer_extend(&list->items, sizeof *item)) == NULL) {
        return NULL;
    }
    *item = (work_item){.resolver = owner,
                        .units = b->units,
                        .first_client = (uint32_t)first_client,
                        .client_count = (uint32_t)b->client_count};
    list->listed_bytes +=
        (b->units.end - b->units.begin) * owner->transfer.dataset->geometry.unit_bytes;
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

h5reader_status deliver_to_clients(const work_list *list, const work_item *item,
                                   const fetched *from) {
    const transfer *t = &item->resolver->transfer;
    const geometry *g = &t->dataset->geometry;
    const size_t *clients = clients_of(list, item);
    for (size_t i = 0; i < item->client_count; i++) {
        const region *wanted = &t->footprints[clients[i]].elements;
        sink *to = t->sinks[clients[i]];
        TRY(g->chunked ? gather_chunk(g, wanted, item->units.begin, from, to)
                       : gather_span(g, wanted, item->units, from, to));
    }
    return H5READER_OK;
}

void resolver_free(resolver *r) {
    if (r != NULL && r->kind->free != NULL) {
        r->kind->free(r);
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

void work_list_clear(work_list *list) {
    for (size_t i = 0; i < work_item_count(list); i++) {
        cache_release(list->cache, work_items(list)[i].cached);
    }
    list->items.size = list->clients.size = list->requests.size = list->listed_bytes = 0;
    list->is_closed = list->needs_calling_thread = false;
    free_retired(list);
}

void work_list_free(work_list *list) {
    buffer_free(&list->items);
    buffer_free(&list->clients);
    buffer_free(&list->requests);
}
