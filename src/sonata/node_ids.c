#include "sonata/node_ids.h"

uint64_t *sonata_list_ids(const h5reader_selection *nodes, uint64_t extent, size_t *count) {
    if (nodes == NULL) {
        h5reader_fail_null("the selection of nodes");
        return NULL;
    }
    const bool all = h5reader_selection_size(nodes) == H5READER_SIZE_UNKNOWN;
    const uint64_t size = all ? extent : h5reader_selection_size(nodes);
    uint64_t *ids = allocate(size, sizeof *ids);
    if (ids == NULL || h5reader_selection_indices(nodes, all ? extent : UINT64_MAX, ids,
                                                  size * sizeof *ids) != H5READER_OK) {
        free(ids);
        return NULL;
    }
    *count = size;
    return ids;
}

h5reader_status sonata_make_id_set(const h5reader_selection *nodes, sonata_id_set *set) {
    set->ids = sonata_list_ids(nodes, 0, &set->count);
    TRY(sonata_made(set->ids));
    set->all = h5reader_selection_size(nodes) == H5READER_SIZE_UNKNOWN;
    if (set->all) {
        return H5READER_OK;
    }
    h5reader_selection *sorted = h5reader_set_union(nodes, nodes);
    const h5reader_status status = sorted != NULL
                                       ? h5reader_selection_indices(sorted, UINT64_MAX, set->ids,
                                                                    set->count * sizeof *set->ids)
                                       : sonata_made(sorted);
    set->count = h5reader_selection_size(sorted);
    h5reader_selection_free(sorted);
    for (size_t i = 0; i < set->count; i++) {
        set->filter[set->ids[i] % SONATA_FILTER_BITS / 8] |= (uint8_t)(1U << set->ids[i] % 8);
    }
    return status;
}

bool sonata_has_id(const sonata_id_set *set, uint64_t id) {
    if ((set->filter[id % SONATA_FILTER_BITS / 8] & 1U << id % 8) == 0) {
        return set->all;
    }
    const size_t place = sonata_ids_below(set, id);
    return place < set->count && set->ids[place] == id;
}
