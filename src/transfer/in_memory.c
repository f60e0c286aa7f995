/* Values that need no request: each client is one work item, for its part of the window. */
#include "transfer/resolvers.h"

#include "hdf5/reading.h"

typedef struct {
    resolver base;
    size_t next_client;
} memory_resolver;

static h5reader_status resume(resolver *self, work_list *list) {
    size_t *client = &((memory_resolver *)self)->next_client;
    stored_dataset *d = self->transfer.dataset;
    TRY(d->route == ROUTE_FILL ? load_fill_value(d) : H5READER_OK);
    for (; *client < self->transfer.client_count && work_list_room(list) > 0; ++*client) {
        block all = {.units = self->transfer.window, .clients = client, .client_count = 1};
        TRY(allocated(work_list_append(list, self, &all)));
    }
    self->is_done = *client == self->transfer.client_count;
    return H5READER_OK;
}

static h5reader_status decode(const work_list *list, work_item *item, const unsigned char *bytes,
                              worker_memory *memory, fetched *out) {
    (void)list, (void)bytes, (void)memory;
    const stored_dataset *d = item->resolver->transfer.dataset;
    *out = (fetched){.form = d->route == ROUTE_FILL ? FETCHED_CONSTANT : FETCHED_PACKED,
                     .data = d->values};
    return H5READER_OK;
}

h5reader_status resolve_in_memory(const transfer *t, work_list *list, resolver **opened) {
    static const resolver_kind kind = {.resume = resume, .decode = decode, .resumes_by_hdf5 = true};
    (void)list;
    return resolver_create(&kind, sizeof(memory_resolver), t, opened);
}
