#include "selection/canonical.h"

#include "selection/parallel_sort.h"

#include <inttypes.h>

/* Collects ascending runs into arrays sized for the worst case, joining those that touch. */
typedef struct {
    uint64_t *starts, *positions;
    uint64_t count, end;
} run_list;

static h5reader_status run_list_open(run_list *list, selected_axis *a, uint64_t most_runs) {
    *list = (run_list){.starts = allocate(most_runs, sizeof(uint64_t)),
                       .positions = allocate(most_runs + 1, sizeof(uint64_t))};
    a->runs = (axis){.starts = list->starts, .positions = list->positions, .scale = 1};
    TRY(allocated(list->starts));
    TRY(allocated(list->positions));
    list->positions[0] = 0;
    return H5READER_OK;
}

static void run_list_add(run_list *list, uint64_t begin, uint64_t end) {
    if (list->count == 0 || begin > list->end) {
        list->starts[list->count++] = begin;
        list->positions[list->count] = list->positions[list->count - 1];
    }
    list->positions[list->count] += end - begin;
    list->end = end;
}

/* Takes over `distinct`, which ascends. Scattered indices stay a plain list, at half the size. */
static h5reader_status adopt_indices(selected_axis *a, uint64_t *distinct, uint64_t count,
                                     uint64_t runs) {
    if (runs > count / 4) {
        a->runs = (axis){.count = count, .starts = distinct, .length = 1, .scale = 1};
        return H5READER_OK;
    }
    run_list list;
    h5reader_status status = run_list_open(&list, a, runs);
    for (uint64_t i = 0; status == H5READER_OK && i < count; i++) {
        run_list_add(&list, distinct[i], distinct[i] + 1);
    }
    a->runs.count = list.count;
    free(distinct);
    return status;
}

static h5reader_status add_repeat(caller_order *order, repeat copy) {
    return buffer_append(&order->repeats, &copy, sizeof copy);
}

static h5reader_status sort_indices(caller_order *order, const uint64_t *indices, size_t count,
                                    uint64_t *distinct) {
    uint64_t *places = order->piece_places = allocate(count, sizeof *places);
    TRY(allocated(places));
    TRY(parallel_sort_with_places(indices, count, distinct, places));
    size_t repeat_count = 0;
    for (size_t i = 1; i < count; i++) {
        repeat_count += distinct[i] == distinct[i - 1];
    }
    order->piece_count = count - repeat_count;
    if (repeat_count == 0) {
        return H5READER_OK;
    }
    /* Repeats fall at random, so a branch would often be mispredicted. Each index is written to
     * both lists, of which one moves on; the spare entry takes what follows the last repeat. */
    repeat *next = buffer_scratch(&order->repeats, (repeat_count + 1) * sizeof *next);
    TRY(allocated(next));
    order->repeats.size = repeat_count * sizeof *next;
    uint64_t last_index = distinct[0];
    uint64_t last_place = places[0];
    for (size_t i = 1, found = 1; i < count; i++) {
        bool is_repeat = distinct[i] == last_index;
        *next = (repeat){last_place, places[i], 1};
        distinct[found] = last_index = distinct[i];
        places[found] = last_place = places[i];
        next += is_repeat;
        found += !is_repeat;
    }
    return H5READER_OK;
}

/* Copies the indices, and tells whether each is above the one before and below 2^63. The inner loop
 * has no branch, so it is vectorised. */
static bool copy_if_ascending(const uint64_t *indices, size_t count, uint64_t *restrict copy) {
    enum { BLOCK = 1024 };
    uint64_t signs = copy[0] = indices[0];
    for (size_t done = 1; done < count && signs <= INT64_MAX; done += BLOCK) {
        for (size_t i = done, end = smaller(done + BLOCK, count); i < end; i++) {
            signs |= indices[i] | (indices[i] - indices[i - 1] - 1);
            copy[i] = indices[i];
        }
    }
    return signs <= INT64_MAX;
}

/* It may stop at `enough`. */
static uint64_t count_runs(const uint64_t *ascending, size_t count, uint64_t enough) {
    uint64_t runs = 1;
    for (size_t i = 1; i < count && runs < enough; i++) {
        runs += ascending[i] != ascending[i - 1] + 1;
    }
    return runs;
}

h5reader_status canonical_from_indices(selected_axis *a, const uint64_t *indices, size_t count) {
    a->size = count;
    a->runs = axis_of_range(0, 0);
    if (count == 0) {
        return H5READER_OK;
    }
    uint64_t *distinct = allocate(count, sizeof *distinct);
    TRY(allocated(distinct));
    uint64_t found = count;
    h5reader_status status = H5READER_OK;
    if (!copy_if_ascending(indices, count, distinct)) {
        status = sort_indices(&a->order, indices, count, distinct);
        found = a->order.piece_count;
    }
    if (status == H5READER_OK && distinct[found - 1] == UINT64_MAX) {
        status =
            FAIL(H5READER_ERROR_BOUNDS,
                 "index %" PRIu64 " (a negative one?) is out of bounds in any dataset", UINT64_MAX);
    }
    if (status != H5READER_OK) {
        free(distinct);
        return status;
    }
    return adopt_indices(a, distinct, found, count_runs(distinct, found, found / 4 + 1));
}

static h5reader_status survey_ranges(const h5reader_range *ranges, size_t count, uint64_t *size,
                                     bool *canonical) {
    uint64_t covered = 0;
    *canonical = true;
    for (size_t i = 0; i < count; i++) {
        h5reader_range r = ranges[i];
        if (r.begin > r.end) {
            return FAIL(H5READER_ERROR_ARGUMENT,
                        "range %zu begins at %" PRIu64 ", after its end at %" PRIu64, i, r.begin,
                        r.end);
        }
        if (r.begin < r.end) {
            *canonical &= r.begin >= covered;
            covered = r.end;
            *size = saturating_sum(*size, r.end - r.begin);
        }
    }
    return *size < UINT64_MAX ? H5READER_OK
                              : FAIL(H5READER_ERROR_LIMIT, "the selection's size overflows");
}

/* In order of begin, each range overlaps nothing earlier that the farthest-reaching earlier range
 * does not cover. So it splits into at most one repeat of that range and one new piece. */
static h5reader_status split_ranges(caller_order *order, run_list *list,
                                    const h5reader_range *ranges, const uint64_t *places,
                                    const keyed *sorted, size_t count) {
    size_t farthest = 0;
    order->piece_positions[0] = 0;
    for (size_t i = 0; i < count; i++) {
        size_t which = sorted[i].value;
        h5reader_range r = ranges[which];
        uint64_t fresh = clamped(list->end, r.begin, r.end);
        if (fresh > r.begin) {
            uint64_t from = places[farthest] + (r.begin - ranges[farthest].begin);
            TRY(add_repeat(order, (repeat){from, places[which], fresh - r.begin}));
        }
        if (fresh < r.end) {
            run_list_add(list, fresh, r.end);
            order->piece_places[order->piece_count++] = places[which] + (fresh - r.begin);
            order->piece_positions[order->piece_count] = list->positions[list->count];
            farthest = which;
        }
    }
    return H5READER_OK;
}

static h5reader_status sort_ranges(caller_order *order, run_list *list,
                                   const h5reader_range *ranges, size_t count) {
    keyed *items = allocate(count, sizeof *items);
    uint64_t *places = allocate(count, sizeof *places);
    order->piece_places = allocate(count, sizeof(uint64_t));
    order->piece_positions = allocate(count + 1, sizeof(uint64_t));
    h5reader_status status = H5READER_ERROR_MEMORY;
    if (items != NULL && places != NULL && order->piece_places != NULL &&
        order->piece_positions != NULL) {
        uint64_t place = 0;
        for (size_t i = 0; i < count; i++) {
            items[i] = (keyed){ranges[i].begin, i};
            places[i] = place;
            place += ranges[i].end - ranges[i].begin;
        }
        status = sort_by_key(&items, count);
    }
    if (status == H5READER_OK) {
        status = split_ranges(order, list, ranges, places, items, count);
    }
    free(items);
    free(places);
    return status;
}

h5reader_status canonical_from_ranges(selected_axis *a, const h5reader_range *ranges,
                                      size_t count) {
    bool canonical = false;
    run_list list;
    TRY(survey_ranges(ranges, count, &a->size, &canonical));
    if (count == 1) {
        a->runs = axis_of_range(ranges->begin, ranges->end);
        return H5READER_OK;
    }
    TRY(run_list_open(&list, a, count));
    if (!canonical) {
        TRY(sort_ranges(&a->order, &list, ranges, count));
    }
    for (size_t i = 0; canonical && i < count; i++) {
        if (ranges[i].begin < ranges[i].end) {
            run_list_add(&list, ranges[i].begin, ranges[i].end);
        }
    }
    a->runs.count = list.count;
    return H5READER_OK;
}

void selected_axis_clear(selected_axis *a) {
    free((void *)a->runs.starts);
    free((void *)a->runs.positions);
    free(a->order.piece_positions);
    free(a->order.piece_places);
    buffer_free(&a->order.repeats);
}
