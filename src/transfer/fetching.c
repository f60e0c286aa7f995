#include "transfer/fetching.h"

#include "base/stopping.h"

#define BYTES_ANNOUNCED_AHEAD (32 * MIB)
enum { MOST_ANNOUNCED_AHEAD = 512 };

/* malloc starts a large block 16 bytes into a page. On AMD's Zen, the kernel's copy from the start
 * of a page to such an address runs at a third of its usual speed. */
#define BUFFER_ALIGNMENT (4 * KIB)
enum { EXTENT_ALIGNMENT = 16 };

static uint64_t bytes_of(const storage_request *r) {
    return r->extent.end - r->extent.begin;
}

static void announce_after(fetcher *f, size_t index) {
    size_t count = work_request_count(f->list);
    uint64_t ahead = BYTES_ANNOUNCED_AHEAD / larger(f->bytes / count, 1);
    size_t end = smaller(index + 1 + clamped(ahead, 1, MOST_ANNOUNCED_AHEAD), count);
    /* Other threads may not yet have come to the requests of their own fetches. */
    size_t behind = (f->list->rules->concurrent_requests - 1) * MOST_REQUESTS_A_FETCH;
    size_t next = atomic_load(&f->announced);
    while (next < end) {
        if (!atomic_compare_exchange_weak(&f->announced, &next, next + 1)) {
            continue;
        }
        const storage_request *r = &work_requests(f->list)[next];
        if (behind + next++ >= index && r->storage != NULL) {
            storage_advise(r->storage, r->extent.begin, bytes_of(r));
            meter_add(f->list->meter, STATISTIC(read_ahead_hints), 1);
        }
    }
}

/* Asking whether data is cached slows a short request down, so a long list asks only now and
 * then. The last request has nothing after it to announce. */
static bool is_worth_probing(const work_list *list, size_t index, uint64_t bytes) {
    enum { PROBE_INTERVAL = 8 };
    return index + 1 < work_request_count(list) &&
           (index < PROBE_INTERVAL || index % PROBE_INTERVAL == 0 ||
            request_class(bytes) != SHORT_REQUESTS);
}

static h5reader_status read_announcing(fetcher *f, const storage *from, size_t index,
                                       const h5reader_extent *extent) {
    if (atomic_load_explicit(&f->is_cold, memory_order_relaxed)) {
        announce_after(f, index);
        return storage_fetch(from, extent, 1, NULL);
    }
    bool was_cold = false;
    TRY(storage_fetch(from, extent, 1,
                      is_worth_probing(f->list, index, extent->bytes) ? &was_cold : NULL));
    if (was_cold) {
        atomic_store(&f->is_cold, true);
    }
    return H5READER_OK;
}

static h5reader_status read_extents(fetcher *through, const fetch *f) {
    bool is_replaced = f->storage == through->own && through->stand_in != NULL;
    const storage *from = is_replaced ? through->stand_in : f->storage;
    if (!through->list->rules->read_ahead || from->original->slots.advise == NULL) {
        return storage_fetch(from, f->extents, f->request_count, NULL);
    }
    for (size_t i = 0; i < f->request_count; i++) {
        TRY(read_announcing(through, from, f->first_request + i, &f->extents[i]));
    }
    return H5READER_OK;
}

/* Only short requests go together, so that the bytes stay in the processor's cache. */
size_t fetch_plan(fetch *f, const work_list *list, size_t first, size_t most) {
    const storage_request *r = work_requests(list) + first;
    most = smaller(smaller(most, MOST_REQUESTS_A_FETCH), work_request_count(list) - first);
    size_t count = 1;
    for (uint64_t bytes = bytes_of(r); count < most && r->storage != NULL; count++) {
        bytes += bytes_of(r + count);
        if (r[count].storage != r->storage || request_class(bytes) != SHORT_REQUESTS ||
            bytes > list->rules->max_request) {
            break;
        }
    }
    f->storage = r->storage;
    f->first_request = first;
    f->request_count = count;
    f->next_item = r->first_item;
    f->end_item = r[count - 1].end_item;
    f->is_complete = false;
    return count;
}

static h5reader_status place_extents(fetch *f, const storage_request *requests) {
    uint64_t needed = 0;
    for (size_t i = 0; i < f->request_count; i++) {
        needed += requests[i].out == NULL ? bytes_of(&requests[i]) + EXTENT_ALIGNMENT : 0;
    }
    unsigned char *next = NULL;
    if (needed > 0) {
        next = buffer_scratch(&f->memory, saturating_sum(needed, BUFFER_ALIGNMENT));
        TRY(allocated(next));
        next += -(uintptr_t)next % BUFFER_ALIGNMENT;
    }
    for (size_t i = 0; i < f->request_count; i++) {
        const storage_request *r = &requests[i];
        f->extents[i] = (h5reader_extent){r->extent.begin, bytes_of(r), r->out};
        if (r->out == NULL && next != NULL) {
            f->extents[i].out = next;
            next += bytes_of(r) + -bytes_of(r) % EXTENT_ALIGNMENT;
        }
    }
    return H5READER_OK;
}

static h5reader_status read_counted(fetcher *through, const fetch *f) {
    meter *m = through->list->meter;
    uint64_t bytes = 0;
    for (size_t i = 0; i < f->request_count && !through->is_metadata; i++) {
        bytes += f->extents[i].bytes;
        meter_trace(m, f->extents[i].offset, f->extents[i].bytes);
    }
    meter_add(m, STATISTIC(requests), through->is_metadata ? 0 : f->request_count);
    meter_add(m, STATISTIC(bytes_read), bytes);
    size_t outer = meter_enter(m, STATISTIC(io_nanoseconds));
    uint64_t start = through->is_timed ? clock_nanoseconds() : 0;
    h5reader_status status = read_extents(through, f);
    if (through->is_timed) {
        through->times[request_class(bytes)].nanoseconds += clock_nanoseconds() - start;
        through->times[request_class(bytes)].count += f->request_count;
        through->times[request_class(bytes)].bytes += bytes;
    }
    meter_leave(m, outer);
    return status;
}

h5reader_status fetch_run(fetch *f, fetcher *through) {
    TRY(check_for_stop());
    h5reader_status status = place_extents(f, work_requests(through->list) + f->first_request);
    if (status == H5READER_OK) {
        status = read_counted(through, f);
    }
    return status == H5READER_OK || through->is_metadata
               ? status
               : blame_item(&work_items(through->list)[f->next_item], status);
}

h5reader_status fetch_at_once(meter *m, const storage *from, h5reader_extent extent) {
    meter_request(m, extent.offset, extent.bytes);
    size_t outer = meter_enter(m, STATISTIC(io_nanoseconds));
    h5reader_status status = storage_fetch(from, &extent, 1, NULL);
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
