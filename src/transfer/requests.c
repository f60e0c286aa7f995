#include "transfer/requests.h"

/* A request to the page cache takes about as long as copying this much. */
#define REQUEST_COST_BYTES (8 * KIB)

#define BYTES_ANNOUNCED_AHEAD (32 * MIB)
enum { MOST_ANNOUNCED_AHEAD = 512 };

void request_list_clear(request_list *list) {
    list->count = 0;
    list->bytes = 0;
    atomic_store(&list->announced, 0);
}

void request_list_add(request_list *list, h5reader_range extent) {
    list->extents[list->count++] = extent;
    list->bytes += extent.end - extent.begin;
}

uint64_t request_list_cost(const request_list *list) {
    return list->bytes + list->count * REQUEST_COST_BYTES;
}

static void announce_after(request_list *list, size_t index) {
    const transfer *t = list->transfer;
    uint64_t ahead = BYTES_ANNOUNCED_AHEAD / larger(list->bytes / list->count, 1);
    size_t end = smaller(index + 1 + clamped(ahead, 1, MOST_ANNOUNCED_AHEAD), list->count);
    size_t next = atomic_load(&list->announced);
    while (next < end) {
        if (!atomic_compare_exchange_weak(&list->announced, &next, next + 1)) {
            continue;
        }
        h5reader_range extent = list->extents[next];
        if (next++ >= index && extent.end > extent.begin) {
            storage_announce(t->dataset->storage, extent.begin, extent.end - extent.begin);
            meter_add(t->meter, STATISTIC(read_ahead_hints), 1);
        }
    }
}

static h5reader_status read_extent(request_list *list, size_t index, uint64_t offset,
                                   uint64_t bytes, void *out) {
    const transfer *t = list->transfer;
    storage *file = t->dataset->storage;
    if (t->fetcher != NULL) {
        return t->fetcher->fetch(t->fetcher->context, t->dataset, offset, bytes, out);
    }
    if (atomic_load_explicit(&list->cold, memory_order_relaxed)) {
        announce_after(list, index);
    } else if (t->rules->read_ahead && index + 1 < list->count) {
        bool was_cold = false;
        TRY(storage_read_probing(file, offset, bytes, out, &was_cold));
        if (was_cold) {
            atomic_store(&list->cold, true);
        }
        return H5READER_OK;
    }
    return storage_read(file, offset, bytes, out);
}

h5reader_status request_list_fetch(request_list *list, size_t index, void *out) {
    meter *m = list->transfer->meter;
    h5reader_range extent = list->extents[index];
    if (extent.begin == extent.end) {
        return H5READER_OK;
    }
    meter_request(m, extent.begin, extent.end - extent.begin);
    size_t outer = meter_enter(m, STATISTIC(io_nanoseconds));
    h5reader_status status = read_extent(list, index, extent.begin, extent.end - extent.begin, out);
    meter_leave(m, outer);
    return status;
}
