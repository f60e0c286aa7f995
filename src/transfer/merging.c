#include "transfer/merging.h"

#include "selection/sort.h"

/* Room for the index nodes that lie among a dataset's chunks. */
#define INDEX_NODE_BYTES (4 * KIB + 512)

/* Items that need no request are shared among threads in tasks of about this size. */
#define BYTES_A_TASK MIB

static uint64_t storage_key(const work_item *item) {
    if (item->storage != NULL) {
        return item->storage->serial;
    }
    return item->resolver->kind->delivers_by_hdf5 ? INT64_MAX
                                                  : 0; /* so that threads need not wait for those */
}

static uint64_t offset_key(const work_item *item) {
    return item->storage != NULL ? item->extent.begin : 0;
}

static bool is_in_file_order(const work_item *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        if (storage_key(&items[i]) == storage_key(&items[i - 1])
                ? offset_key(&items[i]) < offset_key(&items[i - 1])
                : storage_key(&items[i]) < storage_key(&items[i - 1])) {
            return false;
        }
    }
    return true;
}

/* By offset and then, since the sort is stable, by source. */
static h5reader_status sort_items(const work_item *items, size_t count, keyed **order) {
    for (size_t i = 0; i < count; i++) {
        (*order)[i] = (keyed){offset_key(&items[i]), i};
    }
    TRY(sort_by_key(order, count));
    for (size_t i = 0; i < count; i++) {
        (*order)[i].key = storage_key(&items[(*order)[i].value]);
    }
    return sort_by_key(order, count);
}

/* Follows each cycle of the permutation, so that no second array of items is needed. */
static void reorder(work_item *items, keyed *order, size_t count) {
    for (size_t start = 0; start < count; start++) {
        work_item displaced = items[start];
        size_t place = start;
        while (order[place].value != start) {
            size_t from = order[place].value;
            items[place] = items[from];
            order[place].value = place;
            place = from;
        }
        items[place] = displaced;
        order[place].value = place;
    }
}

static h5reader_status put_in_file_order(work_item *items, size_t count) {
    if (is_in_file_order(items, count)) {
        return H5READER_OK;
    }
    keyed *order = allocate(count, sizeof *order);
    TRY(allocated(order));
    h5reader_status status = sort_items(items, count, &order);
    if (status == H5READER_OK) {
        reorder(items, order, count);
    }
    free(order);
    return status;
}

static const geometry *geometry_of(const work_item *item) {
    return &item->resolver->transfer.dataset->geometry;
}

static uint64_t length_of(h5reader_range range) {
    return range.end - range.begin;
}

/* The widest hole between two items that unwanted chunks and an index node can account for. A wider
 * one holds data that another rank may be reading. */
static uint64_t unwanted_bytes(const work_item *before, const work_item *after) {
    const geometry *g = geometry_of(after);
    if (after->resolver != before->resolver) {
        return g != geometry_of(before) && g->chunked ? INDEX_NODE_BYTES : 0;
    }
    if (after->units.begin <= before->units.begin) {
        return 0;
    }
    uint64_t apart = after->units.begin - before->units.begin;
    uint64_t lengths[] = {length_of(before->extent), length_of(after->extent)};
    uint64_t skipped = g->filtered
                           ? saturating_product(apart - 1, larger(lengths[0], lengths[1]) * 5 / 4)
                           : saturating_product(apart + 1, g->unit_bytes) - lengths[0] - lengths[1];
    return saturating_sum(skipped, INDEX_NODE_BYTES);
}

static bool is_span(const work_item *item) {
    return item->resolver->transfer.dataset->route == ROUTE_FILE && !geometry_of(item)->chunked;
}

static uint64_t widest_hole(const work_list *list, const work_item *before,
                            const work_item *after) {
    uint64_t hole =
        is_span(before) && is_span(after) ? list->rules->max_gap : list->rules->max_chunk_gap;
    bool is_own = before->resolver != after->resolver && before->resolver->transfer.owns_gaps &&
                  after->resolver->transfer.owns_gaps;
    if (list->rules->shares_the_file && !is_own) {
        hole = smaller(hole, unwanted_bytes(before, after));
    }
    /* Chunks written out of order would make each list read the same holes again. So merging stops
     * once the holes add up to more than the part of the file that has been reached. */
    return list->hole_bytes > length_of(list->reach) ? smaller(hole, INDEX_NODE_BYTES) : hole;
}

/* `work_bytes` is the size of the request's items once they are decoded. */
static bool joins(const work_list *list, const storage_request *r, uint64_t work_bytes,
                  const work_item *before, const work_item *next) {
    const policy *rules = list->rules;
    if (list->keeps_order || next->storage != r->storage || before->in_place || next->in_place) {
        return false;
    }
    if (r->storage == NULL) {
        return next->resolver == before->resolver && !next->is_merged && work_bytes < BYTES_A_TASK;
    }
    if (next->resolver == before->resolver &&
        (next->is_merged || next->stretch != before->stretch)) {
        return false;
    }
    return next->extent.end - r->extent.begin <= rules->max_chunk_request &&
           next->extent.begin <= saturating_sum(r->extent.end, widest_hole(list, before, next));
}

static uint64_t work_bytes_of(const work_item *item) {
    return saturating_product(length_of(item->units), geometry_of(item)->unit_bytes);
}

static storage_request merge_from(work_list *list, size_t first) {
    work_item *items = work_items(list);
    storage_request r = {items[first].storage, items[first].extent, first, first + 1, NULL};
    uint64_t work_bytes = work_bytes_of(&items[first]);
    uint64_t holes = 0;
    for (; r.end_item < work_item_count(list) &&
           joins(list, &r, work_bytes, &items[r.end_item - 1], &items[r.end_item]);
         r.end_item++) {
        const work_item *next = &items[r.end_item];
        holes += next->extent.begin - smaller(r.extent.end, next->extent.begin);
        r.extent.end = larger(r.extent.end, next->extent.end);
        work_bytes = saturating_sum(work_bytes, work_bytes_of(next));
    }
    items[first].in_place = items[first].fits_in_place && r.end_item == first + 1;
    if (r.storage == NULL) {
        r.extent = (h5reader_range){0, 0};
    } else {
        uint64_t begin = list->reach.end > 0 ? list->reach.begin : UINT64_MAX;
        list->reach =
            (h5reader_range){smaller(begin, r.extent.begin), larger(list->reach.end, r.extent.end)};
        list->hole_bytes += holes;
    }
    return r;
}

h5reader_status make_requests(work_list *list) {
    TRY(list->keeps_order ? H5READER_OK
                          : put_in_file_order(work_items(list), work_item_count(list)));
    for (storage_request r = {0}; r.end_item < work_item_count(list);) {
        r = merge_from(list, r.end_item);
        TRY(buffer_append(&list->memory.requests, &r, sizeof r));
    }
    return H5READER_OK;
}
