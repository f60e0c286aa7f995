#include "sonata/groups.h"

#include <inttypes.h>
#include <stdlib.h>

h5reader_status sonata_begin_split(const h5reader_population *population,
                                   const h5reader_selection *rows, sonata_split *split) {
    if (rows == NULL) {
        return h5reader_fail_null("the selection of rows");
    }
    sonata_share *whole = &split->whole;
    whole->selection = rows;
    if (h5reader_read_size(population->yardstick, rows, &whole->count) == H5READER_OK) {
        return sonata_add_run(&whole->places, 0, 0, whole->count);
    }
    /* The same failure, without the name of a dataset that the caller never asked for. */
    const h5reader_status status = h5reader_selection_indices(rows, population->info.size, NULL, 0);
    return h5reader_fail(status, "%s: %s", population->source.where, h5reader_error_message());
}

static h5reader_status check_group_columns(const h5reader_population *population) {
    h5reader_dataset *const columns[] = {population->group_id_column,
                                         population->group_index_column};
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; status == H5READER_OK && i < 2; i++) {
        if (columns[i] == NULL && population->only_group == SONATA_NO_GROUP) {
            status =
                h5reader_fail(H5READER_ERROR_FORMAT, "%s has several groups but no %s_group_%s",
                              population->source.where, population->is_edges ? "edge" : "node",
                              i == 0 ? "id" : "index");
        } else if (columns[i] != NULL) {
            status = sonata_require_rows(&population->source, columns[i], population->info.size);
        }
    }
    return status;
}

/* Each selected row's group id, and its index in that group. */
static h5reader_status read_memberships(sonata_call *call, const h5reader_population *population,
                                        const sonata_share *whole, int64_t *ids, int64_t *indices) {
    const size_t bytes = whole->count * sizeof *ids;
    h5reader_read reads[2];
    size_t count = 0;
    h5reader_status status = H5READER_OK;
    if (population->group_id_column != NULL) {
        reads[count++] = (h5reader_read){
            population->group_id_column, whole->selection, H5READER_INT64, ids, bytes, 0};
    } else {
        for (uint64_t i = 0; i < whole->count; i++) {
            ids[i] = population->group_ids[population->only_group];
        }
    }
    if (population->group_index_column != NULL) {
        reads[count++] = (h5reader_read){
            population->group_index_column, whole->selection, H5READER_INT64, indices, bytes, 0};
    } else {
        status = h5reader_selection_indices(whole->selection, population->info.size,
                                            (uint64_t *)indices, bytes);
    }
    return status == H5READER_OK ? sonata_read(call, reads, count) : status;
}

/* The rows at `places` follow one another in group `id`, from `index` on. */
static h5reader_status add_to_group(const h5reader_population *population, sonata_split *split,
                                    h5reader_range places, int64_t id, int64_t index) {
    const size_t group = sonata_group_with_id(population, id);
    const uint64_t length = places.end - places.begin;
    sonata_share *share = &split->groups[group];
    share->count += length;
    const h5reader_status status = sonata_add_run(&share->places, 0, places.begin, places.end);
    if (status != H5READER_OK || group == population->info.group_count) {
        return status;
    }
    if (index < 0) {
        return h5reader_fail(H5READER_ERROR_FORMAT,
                             "%s: a row has the index %" PRId64 " in group %" PRId64,
                             population->source.where, index, id);
    }
    const uint64_t end = (uint64_t)index + length;
    share->extent = end > share->extent ? end : share->extent;
    return sonata_add_run(&share->rows, 0, (uint64_t)index, end);
}

static h5reader_status deal_rows(const h5reader_population *population, sonata_split *split,
                                 const int64_t *ids, const int64_t *indices) {
    h5reader_status status = H5READER_OK;
    for (uint64_t first = 0, i = 1; status == H5READER_OK && i <= split->whole.count; i++) {
        if (i == split->whole.count || ids[i] != ids[first] ||
            (uint64_t)indices[i] != (uint64_t)indices[i - 1] + 1) {
            status = add_to_group(population, split, (h5reader_range){first, i}, ids[first],
                                  indices[first]);
            first = i;
        }
    }
    for (size_t i = 0; status == H5READER_OK && i < population->info.group_count; i++) {
        sonata_share *share = &split->groups[i];
        share->owned = sonata_select_runs(share->rows.items, share->rows.count);
        share->selection = share->owned;
        status = sonata_made(share->owned);
    }
    return status;
}

h5reader_status sonata_split_by_group(sonata_call *call, const h5reader_population *population,
                                      sonata_split *split) {
    h5reader_status status = check_group_columns(population);
    if (status != H5READER_OK ||
        (population->group_id_column == NULL && population->group_index_column == NULL)) {
        return status;
    }
    split->groups = sonata_allocate(population->info.group_count + 1, sizeof *split->groups);
    if (split->groups == NULL) {
        return sonata_made(split->groups);
    }
    split->group_count = population->info.group_count + 1;
    int64_t *ids = sonata_allocate(split->whole.count, 2 * sizeof *ids);
    if (ids == NULL) {
        return sonata_made(ids);
    }
    int64_t *indices = ids + split->whole.count;
    status = read_memberships(call, population, &split->whole, ids, indices);
    if (status == H5READER_OK) {
        status = deal_rows(population, split, ids, indices);
    }
    free(ids);
    return status;
}

void sonata_free_split(sonata_split *split) {
    for (size_t i = 0; i < split->group_count; i++) {
        free(split->groups[i].places.items);
        free(split->groups[i].rows.items);
        h5reader_selection_free(split->groups[i].owned);
    }
    free(split->groups);
    free(split->whole.places.items);
}

h5reader_status sonata_row_at(const h5reader_population *population, const sonata_split *split,
                              uint64_t place, uint64_t *row) {
    size_t count = 0;
    uint64_t *rows = sonata_list_ids(split->whole.selection, population->info.size, &count);
    if (rows == NULL) {
        return sonata_made(rows);
    }
    *row = rows[place];
    free(rows);
    return H5READER_OK;
}
