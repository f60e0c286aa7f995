#include "transfer/fetching.h"

#define BYTES_ANNOUNCED_AHEAD (32 * MIB)
enum { MOST_ANNOUNCED_AHEAD = 512 };

void fetcher_start(fetcher *f, const work_list *list) {
    f->list = list;
    f->bytes = 0;
    atomic_store_explicit(&f->announced, 0, memory_order_relaxed);
    for (size_t i = 0; i < work_request_count(list); i++) {
        f->bytes += work_requests(list)[i].extent.end - work_requests(list)[i].extent.begin;
    }
}

static void announce_after(fetcher *f, size_t index) {
    size_t count = work_request_count(f->list);
    uint64_t ahead = BYTES_ANNOUNCED_AHEAD / larger(f->bytes / count, 1);
    size_t end = smaller(index + 1 + clamped(ahead, 1, MOST_ANNOUNCED_AHEAD), count);
    size_t next = atomic_load(&f->announced);
    while (next < end) {
        if (!atomic_compare_exchange_weak(&f->announced, &next, next + 1)) {
            continue;
        }
        const source_request *r = &work_requests(f->list)[next];
        if (next++ >= index && r->source != NULL) {
            storage_announce(r->source, r->extent.begin, r->extent.end - r->extent.begin);
            meter_add(f->list->meter, STATISTIC(read_ahead_hints), 1);
        }
    }
}

/* Asking whether data is cached slows a short request down, so a long list asks only now and
 * then. The last request has nothing after it to announce. */
static bool is_worth_probing(const work_list *list, size_t index, uint64_t bytes) {
    enum { PROBE_INTERVAL = 8 };
    return list->rules->read_ahead && index + 1 < work_request_count(list) &&
           (index < PROBE_INTERVAL || index % PROBE_INTERVAL == 0 ||
            request_class(bytes) != SHORT_REQUESTS);
}

static h5reader_status read_request(fetcher *f, size_t index, storage *source, void *out) {
    const source_request *r = &work_requests(f->list)[index];
    uint64_t bytes = r->extent.end - r->extent.begin;
    if (atomic_load_explicit(&f->is_cold, memory_order_relaxed)) {
        announce_after(f, index);
    } else if (is_worth_probing(f->list, index, bytes)) {
        bool was_cold = false;
        TRY(storage_read_probing(source, r->extent.begin, bytes, out, &was_cold));
        if (was_cold) {
            atomic_store(&f->is_cold, true);
        }
        return H5READER_OK;
    }
    return storage_read(source, r->extent.begin, bytes, out);
}

h5reader_status fetch_request(fetcher *f, size_t index, void *out) {
    meter *m = f->list->meter;
    const source_request *r = &work_requests(f->list)[index];
    uint64_t bytes = r->extent.end - r->extent.begin;
    storage *source = r->source;
    if (f->before_request != NULL) {
        TRY(f->before_request(f->context, &source));
    }
    meter_trace(m, r->extent.begin, bytes);
    size_t outer = meter_enter(m, STATISTIC(io_nanoseconds));
    uint64_t start = f->is_timed ? clock_nanoseconds() : 0;
    h5reader_status status = read_request(f, index, source, out);
    if (f->is_timed) {
        uint64_t nanoseconds = clock_nanoseconds() - start;
        /* A source that stands in for the file cannot say that it had to wait, but its time does.
         */
        if (source != r->source && f->list->rules->read_ahead && nanoseconds > 50000 + bytes) {
            atomic_store(&f->is_cold, true);
        }
        f->times[request_class(bytes)].count += 1;
        f->times[request_class(bytes)].bytes += bytes;
        f->times[request_class(bytes)].nanoseconds += nanoseconds;
    }
    meter_leave(m, outer);
    return status;
}

request_times fetcher_take_times(fetcher *f) {
    request_times taken;
    for (size_t kind = 0; kind < REQUEST_CLASSES; kind++) {
        taken.count[kind] = atomic_exchange(&f->times[kind].count, 0);
        taken.bytes[kind] = atomic_exchange(&f->times[kind].bytes, 0);
        taken.nanoseconds[kind] = atomic_exchange(&f->times[kind].nanoseconds, 0);
    }
    return taken;
}
