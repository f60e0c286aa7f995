/* Contiguous data: each work item is a span of elements, which the planner has already merged. */
#include "transfer/resolvers.h"

static bool can_read_in_place(const transfer *t) {
    return t->client_count == 1 && t->sinks[0]->takes_stored_form;
}

/* A span with no unwanted element needs no buffer. */
static void try_in_place(const transfer *t, work_item *item) {
    const region *wanted = &t->footprints[0].elements;
    uint64_t position = region_count_before(wanted, item->units.begin);
    if (region_count_before(wanted, item->units.end) - position ==
        item->units.end - item->units.begin) {
        item->in_place = true;
        item->first_element = position;
    }
}

static h5reader_status resume(resolver *self, work_list *list) {
    const transfer *t = &self->transfer;
    const geometry *g = &t->dataset->geometry;
    block_planner *planner = &((planning_resolver *)self)->planner;
    while (work_list_room(list) > 0) {
        block b;
        TRY(next_block(self, planner, &b));
        if (self->is_done) {
            break;
        }
        work_item *item = work_list_append(list, self, &b);
        TRY(allocated(item));
        item->source = t->dataset->storage;
        item->extent = (h5reader_range){g->offset + b.units.begin * g->element_bytes,
                                        g->offset + b.units.end * g->element_bytes};
        item->first_element = b.units.begin;
        item->is_merged = true;
        if (can_read_in_place(t)) {
            try_in_place(t, item);
        }
    }
    return H5READER_OK;
}

h5reader_status resolve_contiguous(const transfer *t, work_list *list, resolver **opened) {
    static const resolver_kind kind = {.resume = resume, .free = free_planner};
    TRY(resolver_create(&kind, sizeof(planning_resolver), t, opened));
    return start_planner((planning_resolver *)*opened, *list->rules, can_read_in_place(t));
}
