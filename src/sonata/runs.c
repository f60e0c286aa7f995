#include "sonata/runs.h"

#include <stdlib.h>

h5reader_status sonata_add_run(sonata_runs *runs, uint64_t node, uint64_t begin, uint64_t end) {
    if (begin == end) {
        return H5READER_OK;
    }
    if (runs->count > 0) {
        sonata_run *last = &runs->items[runs->count - 1];
        if (last->node == node && last->end == begin) {
            last->end = end;
            return H5READER_OK;
        }
    }
    if (runs->count == runs->capacity) {
        const size_t capacity = 2 * runs->capacity + 16;
        sonata_run *items = realloc(runs->items, capacity * sizeof *items);
        if (items == NULL) {
            return SONATA_FAIL(H5READER_ERROR_MEMORY, "out of memory for %zu ranges", capacity);
        }
        runs->items = items;
        runs->capacity = capacity;
    }
    runs->items[runs->count++] = (sonata_run){node, begin, end};
    return H5READER_OK;
}

static int compare_runs(const void *left, const void *right) {
    const sonata_run *a = left;
    const sonata_run *b = right;
    return a->node != b->node ? sonata_compare(a->node, b->node)
                              : sonata_compare(a->begin, b->begin);
}

static int compare_ids(const void *left, const void *right) {
    return sonata_compare(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void sort_unless_sorted(void *items, size_t count, size_t size,
                               int (*compare)(const void *, const void *)) {
    const char *bytes = items;
    for (size_t i = 1; i < count; i++) {
        if (compare(bytes + (i - 1) * size, bytes + i * size) > 0) {
            qsort(items, count, size, compare);
            return;
        }
    }
}

void sonata_sort_runs(sonata_runs *runs) {
    sort_unless_sorted(runs->items, runs->count, sizeof *runs->items, compare_runs);
    size_t kept = 0;
    for (size_t i = 0; i < runs->count; i++) {
        const sonata_run run = runs->items[i];
        sonata_run *last = kept > 0 ? &runs->items[kept - 1] : NULL;
        if (last == NULL || last->node != run.node || last->end < run.begin) {
            runs->items[kept++] = run;
        } else if (last->end < run.end) {
            last->end = run.end;
        }
    }
    runs->count = kept;
}

size_t sonata_first_run(const sonata_runs *runs, uint64_t node) {
    size_t first = 0;
    for (size_t past = runs->count; first < past;) {
        const size_t middle = first + (past - first) / 2;
        if (runs->items[middle].node < node) {
            first = middle + 1;
        } else {
            past = middle;
        }
    }
    return first;
}

h5reader_selection *sonata_select_runs(const sonata_run *runs, size_t count) {
    h5reader_range *ranges = sonata_allocate(count, sizeof *ranges);
    if (ranges == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        ranges[i] = (h5reader_range){runs[i].begin, runs[i].end};
    }
    h5reader_selection *selection = h5reader_select_ranges(ranges, count);
    free(ranges);
    return selection;
}

uint64_t *sonata_list_ids(const h5reader_selection *nodes, uint64_t extent, size_t *count) {
    if (nodes == NULL) {
        h5reader_fail_null("the selection of nodes");
        return NULL;
    }
    const bool all = h5reader_selection_size(nodes) == H5READER_SIZE_UNKNOWN;
    const uint64_t size = all ? extent : h5reader_selection_size(nodes);
    uint64_t *ids = sonata_allocate(size, sizeof *ids);
    if (ids == NULL || h5reader_selection_indices(nodes, all ? extent : UINT64_MAX, ids,
                                                  size * sizeof *ids) != H5READER_OK) {
        free(ids);
        return NULL;
    }
    *count = size;
    return ids;
}

h5reader_status sonata_make_node_set(const h5reader_selection *nodes, sonata_node_set *set) {
    size_t listed = 0;
    set->ids = sonata_list_ids(nodes, 0, &listed);
    if (set->ids == NULL) {
        return sonata_made(set->ids);
    }
    set->all = h5reader_selection_size(nodes) == H5READER_SIZE_UNKNOWN;
    sort_unless_sorted(set->ids, listed, sizeof *set->ids, compare_ids);
    for (size_t i = 0; i < listed; i++) {
        const uint64_t id = set->ids[i];
        if (set->count == 0 || set->ids[set->count - 1] != id) {
            set->ids[set->count++] = id;
            set->filter[id % SONATA_FILTER_BITS / 8] |= (uint8_t)(1U << id % 8);
        }
    }
    return H5READER_OK;
}

bool sonata_has_node(const sonata_node_set *set, uint64_t id) {
    if ((set->filter[id % SONATA_FILTER_BITS / 8] & 1U << id % 8) == 0) {
        return set->all;
    }
    const size_t place = sonata_count_below(set->ids, set->count, id);
    return place < set->count && set->ids[place] == id;
}

size_t sonata_count_below(const uint64_t *ids, size_t count, uint64_t id) {
    size_t below = 0;
    while (count > 0) {
        const size_t half = count / 2;
        const bool upper = ids[below + half] < id;
        below += upper ? half + 1 : 0;
        count = upper ? count - half - 1 : half;
    }
    return below;
}
