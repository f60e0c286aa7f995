#include "sonata/spike_search.h"

#include <float.h>
#include <math.h>

static h5reader_spike_order order_named(const char *sorting) {
    if (sorting == NULL) {
        return H5READER_SPIKES_UNSORTED;
    }
    if (strcmp(sorting, "by_id") == 0 || strcmp(sorting, "by_gid") == 0) {
        return H5READER_SPIKES_BY_NODE;
    }
    return strcmp(sorting, "by_time") == 0 ? H5READER_SPIKES_BY_TIME : H5READER_SPIKES_UNSORTED;
}

static h5reader_status describe(h5reader_spikes *spikes) {
    char *sorting = NULL;
    h5reader_status status =
        sonata_read_label(&spikes->tree, spikes->tree.path, "sorting", &sorting);
    if (status == H5READER_OK) {
        status = sonata_read_label(&spikes->tree, h5reader_describe(spikes->times)->name, "units",
                                   &spikes->time_units);
    }
    spikes->info = (h5reader_spikes_info){spikes->tree.name, sonata_rows(spikes->times),
                                          order_named(sorting), spikes->time_units};
    h5reader_free_strings(&sorting, 1);
    return status;
}

static bool wants_no_group(const sonata_tree *tree, const char *group) {
    (void)tree;
    (void)group;
    return false;
}

static h5reader_status load_spikes(sonata_call *call, const char *name, h5reader_spikes *spikes) {
    sonata_tree *tree = &spikes->tree;
    TRY(sonata_open_tree(call, H5READER_POPULATION_SPIKES, name, wants_no_group, tree));
    TRY(sonata_require_dataset(tree, "timestamps", NULL, 1, &spikes->times));
    TRY(sonata_require_dataset(tree, "node_ids", "gids", 1, &spikes->node_ids));
    TRY(sonata_require_rows(tree, spikes->node_ids, sonata_rows(spikes->times)));
    return describe(spikes);
}

h5reader_spikes *h5reader_open_spikes(h5reader_file *file, const char *population) {
    if (file == NULL) {
        h5reader_fail_null("the file");
        return NULL;
    }
    sonata_call call = sonata_collective_call(h5reader_file_reader(file), file, __func__);
    h5reader_spikes *spikes = allocate_zeroed(1, sizeof *spikes);
    const h5reader_status status =
        spikes != NULL ? load_spikes(&call, population, spikes) : sonata_made(spikes);
    if (sonata_agree(&call, status) != H5READER_OK) {
        h5reader_close_spikes(spikes);
        return NULL;
    }
    return spikes;
}

void h5reader_close_spikes(h5reader_spikes *spikes) {
    if (spikes != NULL) {
        h5reader_free_strings(&spikes->time_units, 1);
        sonata_close_tree(&spikes->tree);
        free(spikes);
    }
}

const h5reader_spikes_info *h5reader_describe_spikes(const h5reader_spikes *spikes) {
    if (spikes == NULL) {
        h5reader_fail_null("the spikes");
        return NULL;
    }
    return &spikes->info;
}

typedef struct {
    buffer rows; /* ranges; those from `next` on are still to be read */
    size_t next;
    bool relies_on_order;   /* since it leaves rows out */
    buffer node_ids, times; /* of the spikes found so far */
} spike_scan;

static h5reader_selection *take_rows(spike_scan *scan) {
    buffer taken = {0};
    h5reader_status status = H5READER_OK;
    for (uint64_t room = SONATA_SCAN_ROWS;
         status == H5READER_OK && room > 0 && scan->next < range_count(&scan->rows);) {
        h5reader_range *range = &ranges_in(&scan->rows)[scan->next];
        const uint64_t length = smaller(room, range->end - range->begin);
        status = append_range(&taken, range->begin, range->begin + length);
        range->begin += length;
        room -= length;
        scan->next += range->begin == range->end;
    }
    return finish_ranges(&taken, status);
}

static h5reader_status check_order(const h5reader_spikes *spikes, const uint64_t *ids,
                                   const double *times, uint64_t count) {
    const bool by_time = spikes->info.order == H5READER_SPIKES_BY_TIME;
    for (uint64_t i = 1; i < count; i++) {
        if (by_time ? times[i - 1] > times[i] : ids[i - 1] > ids[i]) {
            return FAIL(H5READER_ERROR_FORMAT,
                        "%s is not sorted by %s, as its attribute 'sorting' says",
                        spikes->tree.where, by_time ? "time" : "id");
        }
    }
    return H5READER_OK;
}

/* Reads the rows in behind the spikes found so far, and closes up those that are wanted. */
static h5reader_status read_and_filter(sonata_spike_query *query, const h5reader_selection *rows,
                                       spike_scan *scan) {
    const uint64_t count = h5reader_selection_size(rows);
    uint64_t *ids = buffer_extend(&scan->node_ids, count * sizeof *ids);
    TRY(allocated(ids));
    double *times = buffer_extend(&scan->times, count * sizeof *times);
    TRY(allocated(times));
    const h5reader_read reads[] = {
        {query->spikes->node_ids, rows, H5READER_UINT64, ids, count * sizeof *ids, 0},
        {query->spikes->times, rows, H5READER_FLOAT64, times, count * sizeof *times, 0},
    };
    TRY(sonata_read(&query->call, reads, LENGTH_OF(reads)));
    TRY(scan->relies_on_order ? check_order(query->spikes, ids, times, count) : H5READER_OK);
    uint64_t kept = 0;
    for (uint64_t i = 0; i < count; i++) {
        if (times[i] >= query->start && times[i] < query->stop &&
            sonata_has_id(&query->nodes, ids[i])) {
            ids[kept] = ids[i];
            times[kept++] = times[i];
        }
    }
    scan->node_ids.size -= (count - kept) * sizeof *ids;
    scan->times.size -= (count - kept) * sizeof *times;
    return H5READER_OK;
}

/* Replaces the contents by a block of their own size, since the caller may keep it for long. */
static h5reader_status shrink(buffer *values) {
    void *shrunk = realloc(values->data, larger(values->size, 1));
    values->data = shrunk != NULL ? shrunk : values->data;
    return shrunk != NULL ? H5READER_OK : FAIL(H5READER_ERROR_MEMORY, "out of memory for spikes");
}

/* Ranks that read together all take as many turns as the one with the most rows. */
static h5reader_status count_turns(sonata_spike_query *query, uint64_t rows, uint64_t *turns) {
    *turns = larger((rows + SONATA_SCAN_ROWS - 1) / SONATA_SCAN_ROWS, 1);
    if (!query->call.collective || query->spikes->info.size <= SONATA_SCAN_ROWS) {
        return H5READER_OK;
    }
    buffer counts = {0};
    h5reader_status status =
        *turns > 1 ? buffer_append(&counts, turns, sizeof *turns) : H5READER_OK;
    status = status == H5READER_OK ? sonata_gather(&query->call, &counts) : status;
    for (size_t i = 0; i < counts.size / sizeof *turns; i++) {
        *turns = larger(*turns, ((const uint64_t *)counts.data)[i]);
    }
    buffer_free(&counts);
    return status;
}

static h5reader_status collect(sonata_spike_query *query, h5reader_spike_list *list) {
    spike_scan scan = {0};
    h5reader_status status = sonata_narrow_spikes(query, &scan.rows);
    uint64_t row_count = 0;
    for (size_t i = 0; i < range_count(&scan.rows); i++) {
        row_count += ranges_in(&scan.rows)[i].end - ranges_in(&scan.rows)[i].begin;
    }
    scan.relies_on_order = row_count < query->spikes->info.size;
    uint64_t turns = 0;
    status = status == H5READER_OK ? count_turns(query, row_count, &turns) : status;
    for (; status == H5READER_OK && turns > 0; turns--) {
        h5reader_selection *rows = take_rows(&scan);
        status = rows != NULL ? read_and_filter(query, rows, &scan) : sonata_made(rows);
        h5reader_selection_free(rows);
    }
    buffer_free(&scan.rows);
    status = status == H5READER_OK ? shrink(&scan.node_ids) : status;
    status = status == H5READER_OK ? shrink(&scan.times) : status;
    *list = (h5reader_spike_list){scan.times.size / sizeof(double), scan.node_ids.data,
                                  scan.times.data};
    return status;
}

/* The least time after `stop`. A spike that float32 has rounded up from `stop` comes before it. */
static double just_after(const h5reader_spikes *spikes, double stop) {
    if (h5reader_describe(spikes->times)->element->type == H5READER_FLOAT32 &&
        fabs(stop) <= FLT_MAX) {
        stop = fmax(stop, (float)stop);
    }
    return nextafter(stop, INFINITY);
}

static h5reader_spike_list *read_spikes(h5reader_spikes *spikes, const h5reader_selection *nodes,
                                        double start, double stop, bool includes_stop) {
    if (spikes == NULL) {
        h5reader_fail_null("the spikes");
        return NULL;
    }
    const sonata_tree *tree = &spikes->tree;
    sonata_spike_query query = {.call = sonata_tree_call(tree, "h5reader_read_spikes", true),
                                .spikes = spikes,
                                .start = start,
                                .stop = includes_stop ? just_after(spikes, stop) : stop};
    h5reader_spike_list *list = NULL;
    h5reader_status status = sonata_check_window(tree->where, start, stop);
    if (status == H5READER_OK) {
        status = sonata_make_id_set(nodes, &query.nodes);
    }
    if (status == H5READER_OK) {
        list = allocate_zeroed(1, sizeof *list);
        status = list != NULL ? collect(&query, list) : sonata_made(list);
    }
    free(query.nodes.ids);
    if (sonata_agree(&query.call, status) != H5READER_OK) {
        h5reader_spike_list_free(list);
        return NULL;
    }
    return list;
}

h5reader_spike_list *h5reader_read_spikes(h5reader_spikes *spikes, const h5reader_selection *nodes,
                                          double start, double stop) {
    return read_spikes(spikes, nodes, start, stop, false);
}

h5reader_spike_list *h5reader_read_spikes_inclusive(h5reader_spikes *spikes,
                                                    const h5reader_selection *nodes, double start,
                                                    double stop) {
    return read_spikes(spikes, nodes, start, stop, true);
}

void h5reader_spike_list_free(h5reader_spike_list *list) {
    if (list != NULL) {
        free(list->node_ids);
        free(list->times);
        free(list);
    }
}
