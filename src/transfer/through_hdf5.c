/* What only H5Dread can read: each work item is one call of it, for a span or a chunk. */
#include "transfer/resolvers.h"

#include "hdf5/reading.h"

static h5reader_status resume(resolver *self, work_list *list) {
    const geometry *g = &self->transfer.dataset->geometry;
    while (work_list_room(list) > 0) {
        block b;
        TRY(next_block(self, &((planning_resolver *)self)->planner, &b));
        if (self->is_done) {
            break;
        }
        work_item *item = work_list_append(list, self, &b);
        TRY(allocated(item));
        item->decoded_bytes = (b.units.end - b.units.begin) * g->unit_bytes;
        meter_add(list->meter, STATISTIC(chunks_decoded), g->chunked);
    }
    return H5READER_OK;
}

/* HDF5 allocates what the values point to, so reading, delivering and freeing go together. */
static h5reader_status deliver(const work_list *list, work_item *item, const fetched *unused,
                               worker_memory *memory) {
    (void)unused;
    stored_dataset *d = item->resolver->transfer.dataset;
    unsigned char *values = buffer_scratch(&memory->scratch, item->decoded_bytes);
    TRY(allocated(values));
    h5reader_status status = read_units(d, item->units, values);
    if (status == H5READER_OK) {
        fetched from = {.data = values, .first = d->geometry.chunked ? 0 : item->units.begin};
        status = deliver_to_clients(list, item, &from);
    }
    release_units(d, item->units, values);
    return status;
}

/* A call to H5Dread costs as much as copying tens of kilobytes, but each variable-length value in a
 * gap is another read, of a size that nothing bounds. */
static block_limits limits_of_hdf5(const stored_dataset *d, block_limits limits) {
    limits.whole_blocks = false;
    limits.max_gap = larger(limits.max_gap, 64 * KIB);
    if (d->type->info.holds_pointers) {
        limits.max_request = smaller(limits.max_request, 8192 * d->geometry.element_bytes);
        limits.max_gap =
            d->type->info.type_class == H5READER_CLASS_STRING ? 64 * sizeof(char *) : 0;
    }
    return limits;
}

h5reader_status resolve_through_hdf5(const transfer *t, work_list *list, resolver **opened) {
    static const resolver_kind kind = {
        .resume = resume, .free = free_planner, .deliver = deliver, .delivers_by_hdf5 = true};
    TRY(resolver_create(&kind, sizeof(planning_resolver), t, opened));
    return start_planner((planning_resolver *)*opened,
                         limits_of_hdf5(t->dataset, limits_for(t, list->rules)), false);
}
