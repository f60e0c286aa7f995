#include "sonata/groups.h"

#include "sonata/node_ids.h"

#include <inttypes.h>

h5reader_status sonata_begin_split(const h5reader_population *population,
                                   const h5reader_selection *rows, sonata_split *split) {
    if (rows == NULL) {
        return h5reader_fail_null("the selection of rows");
    }
    sonata_group_rows *whole = &split->whole;
    whole->selection = rows;
    if (h5reader_read_size(population->size_dataset, rows, &whole->count) == H5READER_OK) {
        return append_range(&whole->places, 0, whole->count);
    }
    /* The same failure, without the name of a dataset that the caller never asked for. */
    const h5reader_status status = h5reader_selection_indices(rows, population->info.size, NULL, 0);
    return h5reader_fail(status, "%s: %s", population->tree.where, h5reader_error_message());
}

/* `*dataset` is NULL if the file has no such dataset, and needs none. */
static h5reader_status find_key(const h5reader_population *population, sonata_key key,
                                h5reader_dataset **dataset) {
    const char *name = sonata_key_name(population->is_edges, key);
    TRY(sonata_check_member(&population->tree, name));
    *dataset = sonata_dataset(&population->tree, name);
    if (*dataset == NULL && (key == SONATA_TYPE_ID || population->only_group == SONATA_NO_GROUP)) {
        return FAIL(H5READER_ERROR_FORMAT, "%s has %s but no %s", population->tree.where,
                    key == SONATA_TYPE_ID ? "a type table" : "several groups", name);
    }
    return H5READER_OK;
}

/* Where a file lacks one of the two, every row is in the only group, or its index is its id. */
static h5reader_status imply_key(const h5reader_population *population, sonata_key key,
                                 sonata_split *split) {
    const sonata_group_rows *whole = &split->whole;
    if (key == SONATA_GROUP_INDEX) {
        return h5reader_selection_indices(whole->selection, population->info.size,
                                          (uint64_t *)split->keys[key],
                                          whole->count * sizeof(int64_t));
    }
    for (uint64_t i = 0; i < whole->count; i++) {
        split->keys[key][i] = population->group_ids[population->only_group];
    }
    return H5READER_OK;
}

static h5reader_status read_keys(sonata_call *call, const h5reader_population *population,
                                 h5reader_dataset *const *datasets, sonata_split *split) {
    const sonata_group_rows *whole = &split->whole;
    h5reader_read reads[SONATA_KEYS];
    size_t count = 0;
    for (sonata_key key = 0; key < SONATA_KEYS; key++) {
        if (key == SONATA_TYPE_ID ? datasets[key] == NULL : split->groups == NULL) {
            continue;
        }
        split->keys[key] = allocate(whole->count, sizeof(int64_t));
        TRY(allocated(split->keys[key]));
        if (datasets[key] == NULL) {
            TRY(imply_key(population, key, split));
        } else {
            reads[count++] = (h5reader_read){datasets[key],
                                             whole->selection,
                                             H5READER_INT64,
                                             split->keys[key],
                                             whole->count * sizeof(int64_t),
                                             0};
        }
    }
    return count > 0 ? sonata_read(call, reads, count) : H5READER_OK;
}

/* The rows at `places` follow one another in group `id`, from `index` on. */
static h5reader_status add_to_group(const h5reader_population *population, sonata_split *split,
                                    h5reader_range places, int64_t id, int64_t index) {
    const size_t group = sonata_group_with_id(population, id);
    const uint64_t length = places.end - places.begin;
    sonata_group_rows *rows = &split->groups[group];
    rows->count += length;
    TRY(append_range(&rows->places, places.begin, places.end));
    if (group == population->info.group_count) {
        return H5READER_OK;
    }
    if (index < 0) {
        return FAIL(H5READER_ERROR_FORMAT, "%s: a row has the index %" PRId64 " in group %" PRId64,
                    population->tree.where, index, id);
    }
    const uint64_t end = (uint64_t)index + length;
    rows->extent = larger(rows->extent, end);
    return append_range(&rows->indices, (uint64_t)index, end);
}

static h5reader_status sort_into_groups(const h5reader_population *population,
                                        sonata_split *split) {
    const int64_t *ids = split->keys[SONATA_GROUP_ID];
    const int64_t *indices = split->keys[SONATA_GROUP_INDEX];
    for (uint64_t first = 0, i = 1; i <= split->whole.count; i++) {
        if (i == split->whole.count || ids[i] != ids[first] ||
            (uint64_t)indices[i] != (uint64_t)indices[i - 1] + 1) {
            TRY(add_to_group(population, split, (h5reader_range){first, i}, ids[first],
                             indices[first]));
            first = i;
        }
    }
    for (size_t i = 0; i < population->info.group_count; i++) {
        sonata_group_rows *rows = &split->groups[i];
        rows->selection = rows->owned = finish_ranges(&rows->indices, H5READER_OK);
        TRY(sonata_made(rows->owned));
    }
    for (sonata_key key = 0; key < SONATA_TYPE_ID; key++) {
        free(split->keys[key]);
        split->keys[key] = NULL;
    }
    return H5READER_OK;
}

h5reader_status sonata_split_rows(sonata_call *call, const h5reader_population *population,
                                  bool by_group, bool by_type, sonata_split *split) {
    h5reader_dataset *datasets[SONATA_KEYS] = {NULL};
    for (sonata_key key = 0; key < SONATA_KEYS; key++) {
        if (key == SONATA_TYPE_ID ? by_type : by_group) {
            TRY(find_key(population, key, &datasets[key]));
        }
    }
    if (datasets[SONATA_GROUP_ID] == NULL && datasets[SONATA_GROUP_INDEX] == NULL) {
        return read_keys(call, population, datasets, split);
    }
    split->groups = allocate_zeroed(population->info.group_count + 1, sizeof *split->groups);
    TRY(allocated(split->groups));
    split->group_count = population->info.group_count + 1;
    TRY(read_keys(call, population, datasets, split));
    return sort_into_groups(population, split);
}

void sonata_free_split(sonata_split *split) {
    for (size_t i = 0; i < split->group_count; i++) {
        buffer_free(&split->groups[i].places);
        buffer_free(&split->groups[i].indices);
        h5reader_selection_free(split->groups[i].owned);
    }
    for (sonata_key key = 0; key < SONATA_KEYS; key++) {
        free(split->keys[key]);
    }
    free(split->groups);
    buffer_free(&split->whole.places);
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
