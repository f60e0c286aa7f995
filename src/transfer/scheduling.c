#include "transfer/scheduling.h"

#include "transfer/serving.h"

static bool can_serve(const submission *s, const worker *w, size_t item) {
    const work_list *list = s->fetcher->list;
    if (list->needs_calling_thread && is_all_for_caller(list, &work_items(list)[item])) {
        return w->is_caller && w->may_deliver;
    }
    return w->takes_any_task && s->decoding < s->most_decoding;
}

/* With one request in flight, the caller of a blocking read makes them all: MPI-IO needs that. */
static bool can_fetch(const submission *s, const worker *w) {
    size_t most = s->fetcher->list->rules->concurrent_requests;
    return w->takes_any_task && s->in_flight < most &&
           (w->is_caller || s->in_background || most > 1);
}

task next_task(const submission *s, const worker *w) {
    if (has_ended(s) || s->is_refilling) {
        return (task){NO_TASK, NULL};
    }
    if (s->held_for_caller != NULL && w->is_caller && w->may_deliver) {
        return (task){DELIVER_HELD, NULL};
    }
    if (s->next_request == s->request_count && s->fetches == NULL) {
        bool is_for_caller = s->awaits_caller || !s->in_background;
        bool refills = w->is_caller ? is_for_caller || w->takes_any_task : !is_for_caller;
        return (task){refills ? REFILL : NO_TASK, NULL};
    }
    fetch *ready = NULL;
    for (fetch *f = s->fetches; f != NULL; f = f->next) {
        if (f->is_complete && f->next_item < f->end_item && can_serve(s, w, f->next_item)) {
            ready = f; /* the oldest comes last */
            if (f->fetched_by == w) {
                return (task){SERVE_ITEMS, f};
            }
        }
    }
    if (s->next_request < s->request_count) {
        const storage_request *r = &work_requests(s->fetcher->list)[s->next_request];
        if (r->storage != NULL ? can_fetch(s, w)
                               : ready == NULL && can_serve(s, w, r->first_item)) {
            return (task){FETCH, NULL};
        }
    }
    return (task){ready != NULL ? SERVE_ITEMS : NO_TASK, ready};
}
