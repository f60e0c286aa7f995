#include "plan/box_index.h"

#include "base/arithmetic.h"

typedef struct {
    const h5reader_range *box;
    size_t place;
    uint64_t key;
} entry;

static int compare_entries(const void *a, const void *b) {
    uint64_t left = ((const entry *)a)->key;
    uint64_t right = ((const entry *)b)->key;
    return (left > right) - (left < right);
}

/* Sets the node's bounds, and returns the axis along which the most boxes lie side by side. */
static size_t enclose(const entry *entries, size_t count, size_t axis_count,
                      h5reader_range *bounds) {
    size_t best = 0;
    double most = 0;
    for (size_t k = 0; k < axis_count; k++) {
        double lengths = 0;
        bounds[k] = entries[0].box[k];
        for (size_t i = 0; i < count; i++) {
            h5reader_range edge = entries[i].box[k];
            bounds[k].begin = smaller(bounds[k].begin, edge.begin);
            bounds[k].end = larger(bounds[k].end, edge.end);
            lengths += (double)(edge.end - edge.begin) + 1;
        }
        double side_by_side = (double)(bounds[k].end - bounds[k].begin + 1) / lengths;
        best = side_by_side > most ? k : best;
        most = side_by_side > most ? side_by_side : most;
    }
    return best;
}

/* A node of n leaves takes 2n - 1 places, so its children are found without pointers. */
static void build(box_index *index, size_t node, entry *entries, size_t count) {
    size_t k = enclose(entries, count, index->axis_count, index->bounds + node * index->axis_count);
    if (count == 1) {
        return;
    }
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        entries[i].key = entries[i].box[k].begin;
        is_sorted &= i == 0 || entries[i - 1].key <= entries[i].key;
    }
    if (!is_sorted) {
        qsort(entries, count, sizeof *entries, compare_entries);
    }
    size_t half = count / 2;
    build(index, node + 1, entries, half);
    build(index, node + 2 * half, entries + half, count - half);
}

h5reader_status box_index_create(box_index *index, size_t axis_count,
                                 const h5reader_range *const *boxes, size_t count) {
    *index =
        (box_index){axis_count, count, allocate(2 * count * axis_count, sizeof(h5reader_range)),
                    allocate(count, sizeof(size_t))};
    TRY(allocated(index->bounds));
    TRY(allocated(index->leaves));
    entry *entries = allocate(count, sizeof *entries);
    TRY(allocated(entries));
    for (size_t i = 0; i < count; i++) {
        entries[i] = (entry){boxes[i], i, 0};
    }
    if (count > 0) {
        build(index, 0, entries, count);
    }
    for (size_t i = 0; i < count; i++) {
        index->leaves[i] = entries[i].place;
    }
    free(entries);
    return H5READER_OK;
}

void box_index_free(box_index *index) {
    free(index->bounds);
    free(index->leaves);
    *index = (box_index){0};
}

static h5reader_status search(const box_index *index, const box_query *query, size_t node,
                              size_t first_leaf, size_t count) {
    if (count == 0 || !query->touches(query->context, index->bounds + node * index->axis_count)) {
        return H5READER_OK;
    }
    if (count == 1) {
        return query->found(query->context, index->leaves[first_leaf]);
    }
    size_t half = count / 2;
    TRY(search(index, query, node + 1, first_leaf, half));
    return search(index, query, node + 2 * half, first_leaf + half, count - half);
}

h5reader_status box_index_search(const box_index *index, const box_query *query) {
    return search(index, query, 0, 0, index->box_count);
}
