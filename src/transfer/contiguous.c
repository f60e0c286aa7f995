/* Contiguous data: each work item is a span of elements, which the planner has already merged. */
#include "transfer/resolvers.h"

typedef struct {
    planning_resolver planning;
    uint64_t max_gap, max_request; /* that the planner was started with */
    uint64_t run;                  /* of a selection of one axis: where the last item ended */
} span_resolver;

/* Each call's `index` is at or past the last one's. */
static uint64_t wanted_before(span_resolver *self, uint64_t index) {
    const region *wanted = &self->planning.base.transfer.footprints[0].elements;
    if (wanted->axis_count != 1) {
        return region_count_before(wanted, index);
    }
    self->run = axis_run_onward(wanted->axes, self->run, index);
    return axis_count_before(wanted->axes, self->run, index);
}

/* A span with no unwanted element needs no buffer. A short one still takes one if it can share a
 * request with another dataset's. */
static void try_in_place(span_resolver *self, const policy *rules, work_item *item) {
    uint64_t position = wanted_before(self, item->units.begin);
    if (wanted_before(self, item->units.end) - position == item->units.end - item->units.begin) {
        uint64_t worth_copying = smaller(larger(rules->request_cost, rules->max_gap), 256 * KIB);
        item->fits_in_place = true;
        item->in_place = item->extent.end - item->extent.begin > worth_copying;
        item->position = position;
    }
}

/* If the policy has changed, plans the rest of the window anew. */
static h5reader_status follow_policy(span_resolver *self, const policy *rules) {
    block_planner *planner = &self->planning.planner;
    transfer *t = &self->planning.base.transfer;
    if (rules->max_gap == self->max_gap && rules->max_request == self->max_request) {
        return H5READER_OK;
    }
    self->max_gap = rules->max_gap;
    self->max_request = rules->max_request;
    t->window.begin = larger(t->window.begin, planner->remaining.begin);
    block_planner_free(planner);
    return start_planner(&self->planning, limits_for(t, rules), can_read_in_place(t));
}

static h5reader_status resume(resolver *self, work_list *list) {
    const transfer *t = &self->transfer;
    const geometry *g = &t->dataset->geometry;
    block_planner *planner = &((planning_resolver *)self)->planner;
    TRY(follow_policy((span_resolver *)self, list->rules));
    while (work_list_room(list) > 0) {
        block b;
        TRY(next_block(self, planner, &b));
        if (self->is_done) {
            break;
        }
        work_item *item = work_list_append(list, self, &b);
        TRY(allocated(item));
        item->storage = t->dataset->storage;
        item->extent = (h5reader_range){g->offset + b.units.begin * g->element_bytes,
                                        g->offset + b.units.end * g->element_bytes};
        item->first_element = b.units.begin;
        item->is_merged = true;
        if (can_read_in_place(t)) {
            try_in_place((span_resolver *)self, list->rules, item);
        }
    }
    return H5READER_OK;
}

h5reader_status resolve_contiguous(const transfer *t, work_list *list, resolver **opened) {
    static const resolver_kind kind = {.resume = resume, .free = free_planner};
    TRY(resolver_create(&kind, sizeof(span_resolver), t, opened));
    return follow_policy((span_resolver *)*opened, list->rules);
}
