#include "transfer/serving.h"

#include "base/stopping.h"

/* Costs are in bytes copied. Decoding a byte takes about as long as copying 8. Waking a thread
 * takes about a tenth of what it is given to do. */
enum { DECODING_COST = 8 };
#define COST_A_THREAD (512 * KIB)
#define COST_A_RUN (256 * KIB)

static uint64_t cost_of(const work_item *item) {
    const transfer *t = &item->resolver->transfer;
    const geometry *g = &t->dataset->geometry;
    uint64_t copied = item->extent.end - item->extent.begin;
    if (item->storage == NULL) { /* no more than is wanted */
        copied = smaller(g->unit_bytes, t->footprints->size * t->client_count * g->element_bytes);
    }
    return copied + item->decoded_bytes * DECODING_COST;
}

/* Its elements are counted here, since threads would queue for the sink's count. */
static void read_in_place(storage_request *r, work_item *item) {
    const transfer *t = &item->resolver->transfer;
    size_t element_bytes = t->dataset->geometry.element_bytes;
    r->out = t->sinks[0]->direct + item->position * element_bytes;
    sink_count(t->sinks[0], (item->extent.end - item->extent.begin) / element_bytes);
    item->client_count = 0;
}

list_demand prepare_list(fetcher *through) {
    work_list *list = through->list;
    through->bytes = 0;
    atomic_store_explicit(&through->announced, 0, memory_order_relaxed);
    const policy *rules = list->rules;
    uint64_t cost = work_request_count(list) * rules->request_cost;
    bool decodes = false;
    for (size_t i = 0; i < work_request_count(list); i++) {
        storage_request *r = &work_requests(list)[i];
        through->bytes += r->extent.end - r->extent.begin;
        for (size_t k = r->first_item; k < r->end_item; k++) {
            work_item *item = &work_items(list)[k];
            cost += cost_of(item);
            decodes |= item->decoded_bytes > 0;
            if (item->in_place) {
                read_in_place(r, item);
            }
        }
    }
    size_t tasks = larger(work_request_count(list), work_item_count(list));
    size_t workers = clamped(cost / COST_A_THREAD, 1, smaller(most_workers(rules), tasks));
    return (list_demand){workers, decodes ? rules->threads : most_workers(rules)};
}

bool delivers_on_calling_thread(const work_list *list, const work_item *item) {
    return item->client_count > 0 &&
           item->resolver->transfer.sinks[clients_of(list, item)[0]]->needs_calling_thread;
}

void run_plan(item_run *run, const work_list *list, fetch *from, bool is_shared) {
    run->from = from;
    run->first_item = from->next_item;
    uint64_t cost = 0;
    do {
        const work_item *item = &work_items(list)[from->next_item++];
        cost += is_shared ? cost_of(item) : 0;
        run->largest_decoded = larger(run->largest_decoded, item->decoded_bytes);
    } while (from->next_item < from->end_item && cost < COST_A_RUN && !list->needs_calling_thread);
    run->end_item = from->next_item;
}

/* `*request` counts within the fetch, and only moves on. */
static h5reader_status decode(item_run *run, const work_list *list, size_t index, size_t *request) {
    work_item *item = &work_items(list)[index];
    const unsigned char *bytes = NULL;
    if (run->from->storage != NULL) {
        while (index >= work_requests(list)[run->from->first_request + *request].end_item) {
            ++*request;
        }
        const h5reader_extent *extent = &run->from->extents[*request];
        bytes = (const unsigned char *)extent->out + (item->extent.begin - extent->offset);
    }
    run->decoded = (fetched){.data = bytes, .first = item->first_element};
    if (item->resolver->kind->decode == NULL) {
        return H5READER_OK;
    }
    TRY(check_for_stop());
    return blame_item(item,
                      item->resolver->kind->decode(list, item, bytes, &run->memory, &run->decoded));
}

static h5reader_status deliver(item_run *run, const work_list *list, size_t index) {
    work_item *item = &work_items(list)[index];
    const resolver_kind *kind = item->resolver->kind;
    TRY(kind->delivers_by_hdf5 ? check_for_stop() : H5READER_OK);
    return blame_item(item, kind->deliver != NULL
                                ? kind->deliver(list, item, &run->decoded, &run->memory)
                                : deliver_to_clients(list, item, &run->decoded));
}

static h5reader_status serve(item_run *run, const work_list *list, bool decodes, bool delivers) {
    size_t outer = meter_enter(list->meter, STATISTIC(decode_nanoseconds));
    h5reader_status status = H5READER_OK;
    for (size_t i = run->first_item, request = 0; i < run->end_item && status == H5READER_OK; i++) {
        status = decodes ? decode(run, list, i, &request) : status;
        status = delivers && status == H5READER_OK ? deliver(run, list, i) : status;
    }
    meter_leave(list->meter, outer);
    return status;
}

h5reader_status run_serve(item_run *run, const work_list *list) {
    return serve(run, list, true, true);
}

h5reader_status run_decode(item_run *run, const work_list *list) {
    return serve(run, list, true, false);
}

h5reader_status run_deliver(item_run *run, const work_list *list) {
    return serve(run, list, false, true);
}

/* ---- Spare memory ---- */

fetch *take_fetch(spare_memory *spare) {
    fetch *f = spare->fetches;
    spare->fetches = f != NULL ? f->next : NULL;
    return f != NULL ? f : allocate_zeroed(1, sizeof *f);
}

item_run *take_run(spare_memory *spare) {
    item_run *run = spare->runs;
    if (run == NULL) {
        return allocate_zeroed(1, sizeof *run);
    }
    spare->runs = run->next;
    run->next = NULL;
    return run;
}

void spare_fetch(spare_memory *spare, fetch *f) {
    f->next = spare->fetches;
    spare->fetches = f;
}

void spare_run(spare_memory *spare, item_run *run) {
    run->next = spare->runs;
    spare->runs = run;
}

void lend_list_memory(spare_memory *spare, work_list *list) {
    if (list != NULL && list->memory.items.data == NULL && list->memory.clients.data == NULL &&
        list->memory.requests.data == NULL) {
        list->memory = spare->list;
        spare->list = (list_memory){0};
    }
}

void keep_spare_memory(spare_memory *spare, work_list *list, uint64_t most_bytes) {
    if (list != NULL && list->memory.items.capacity > spare->list.items.capacity) {
        list_memory smaller_one = spare->list;
        spare->list = list->memory;
        list->memory = smaller_one;
    }
    uint64_t held = 0;
    for (const fetch *f = spare->fetches; f != NULL; f = f->next) {
        held += f->memory.capacity;
    }
    for (const item_run *run = spare->runs; run != NULL; run = run->next) {
        held += run->memory.scratch.capacity + 2 * run->largest_decoded;
    }
    if (held <= most_bytes && most_bytes > 0) {
        return;
    }
    for (fetch *f = NULL; (f = spare->fetches) != NULL; free(f)) {
        spare->fetches = f->next;
        buffer_free(&f->memory);
    }
    for (item_run *run = NULL; (run = spare->runs) != NULL; free(run)) {
        spare->runs = run->next;
        buffer_free(&run->memory.scratch);
        decoder_free(&run->memory.decoder);
    }
    list_memory_free(&spare->list);
}
