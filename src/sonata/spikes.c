#include "sonata/spikes.h"

#include <stdlib.h>
#include <string.h>

static h5reader_spike_order order_named(const char *sorting) {
    if (sorting == NULL) {
        return H5READER_SPIKES_UNSORTED;
    }
    if (strcmp(sorting, "by_id") == 0 || strcmp(sorting, "by_gid") == 0) {
        return H5READER_SPIKES_BY_NODE;
    }
    return strcmp(sorting, "by_time") == 0 ? H5READER_SPIKES_BY_TIME : H5READER_SPIKES_UNSORTED;
}

static h5reader_status describe(sonata_call *call, h5reader_spikes *spikes) {
    char *sorting = NULL;
    h5reader_status status = sonata_read_label(call, spikes->source.path, "sorting", &sorting);
    if (status == H5READER_OK) {
        status = sonata_read_label(call, h5reader_describe(spikes->times)->name, "units",
                                   &spikes->time_units);
    }
    spikes->info = (h5reader_spikes_info){spikes->source.name, sonata_rows(spikes->times),
                                          order_named(sorting), spikes->time_units};
    h5reader_free_strings(&sorting, 1);
    return status;
}

static h5reader_status load_spikes(sonata_call *call, const char *name, h5reader_spikes *spikes) {
    sonata_source *source = &spikes->source;
    h5reader_status status = sonata_open_source(call, H5READER_POPULATION_SPIKES, name, source);
    if (status == H5READER_OK) {
        status = sonata_require_dataset(source, "timestamps", NULL, 1, &spikes->times);
    }
    if (status == H5READER_OK) {
        status = sonata_require_dataset(source, "node_ids", "gids", 1, &spikes->node_ids);
    }
    if (status == H5READER_OK) {
        status = sonata_require_rows(source, spikes->node_ids, sonata_rows(spikes->times));
    }
    return status == H5READER_OK ? describe(call, spikes) : status;
}

h5reader_spikes *h5reader_open_spikes(h5reader_file *file, const char *population) {
    if (file == NULL) {
        h5reader_fail_null("the file");
        return NULL;
    }
    sonata_call call = sonata_collective_call(file, __func__, h5reader_file_path(file));
    h5reader_spikes *spikes = sonata_allocate(1, sizeof *spikes);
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
        sonata_close_source(&spikes->source);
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
    sonata_runs rows; /* those from `next` on are still to be read */
    size_t next;
    h5reader_spike_list *list;
    size_t capacity;
} spike_scan;

static h5reader_selection *take_rows(spike_scan *scan) {
    sonata_runs taken = {0};
    h5reader_status status = H5READER_OK;
    for (uint64_t room = SONATA_SCAN_ROWS;
         status == H5READER_OK && room > 0 && scan->next < scan->rows.count;) {
        sonata_run *run = &scan->rows.items[scan->next];
        const uint64_t length = sonata_min(room, run->end - run->begin);
        status = sonata_add_run(&taken, 0, run->begin, run->begin + length);
        run->begin += length;
        room -= length;
        scan->next += run->begin == run->end;
    }
    h5reader_selection *selection =
        status == H5READER_OK ? sonata_select_runs(taken.items, taken.count) : NULL;
    free(taken.items);
    return selection;
}

/* A failure leaves both arrays valid, each with its old or its new size. */
static h5reader_status resize(spike_scan *scan, size_t capacity) {
    h5reader_spike_list *list = scan->list;
    uint64_t *ids = realloc(list->node_ids, (capacity + 1) * sizeof *ids);
    list->node_ids = ids != NULL ? ids : list->node_ids;
    double *times = realloc(list->times, (capacity + 1) * sizeof *times);
    list->times = times != NULL ? times : list->times;
    if (ids == NULL || times == NULL) {
        return SONATA_FAIL(H5READER_ERROR_MEMORY, "out of memory for %zu spikes", capacity);
    }
    scan->capacity = capacity;
    return H5READER_OK;
}

/* Reads the rows in behind the spikes found so far, and closes up those that are wanted. */
static h5reader_status read_and_filter(sonata_spike_query *query, const h5reader_selection *rows,
                                       h5reader_spike_list *list) {
    const uint64_t count = h5reader_selection_size(rows);
    uint64_t *ids = list->node_ids + list->count;
    double *times = list->times + list->count;
    const h5reader_read reads[] = {
        {query->spikes->node_ids, rows, H5READER_UINT64, ids, count * sizeof *ids, 0},
        {query->spikes->times, rows, H5READER_FLOAT64, times, count * sizeof *times, 0},
    };
    const h5reader_status status = sonata_read(&query->call, reads, sizeof reads / sizeof *reads);
    for (uint64_t i = 0; status == H5READER_OK && i < count; i++) {
        if (times[i] >= query->start && times[i] < query->stop &&
            sonata_has_node(&query->nodes, ids[i])) {
            list->node_ids[list->count] = ids[i];
            list->times[list->count++] = times[i];
        }
    }
    return status;
}

static h5reader_status scan_once(sonata_spike_query *query, spike_scan *scan) {
    h5reader_selection *rows = take_rows(scan);
    const size_t needed = scan->list->count + h5reader_selection_size(rows);
    h5reader_status status = sonata_made(rows);
    if (status == H5READER_OK && needed > scan->capacity) {
        status = resize(scan, needed + scan->list->count);
    }
    if (status == H5READER_OK) {
        status = read_and_filter(query, rows, scan->list);
    }
    h5reader_selection_free(rows);
    return status;
}

static h5reader_status collect(sonata_spike_query *query, h5reader_spike_list *list) {
    spike_scan scan = {.list = list};
    h5reader_status status = resize(&scan, 0);
    if (status == H5READER_OK) {
        status = sonata_narrow_spikes(query, &scan.rows);
    }
    /* Ranks take as many turns as the whole table needs, since one of them may want it all. */
    for (uint64_t done = 0; status == H5READER_OK && done < query->spikes->info.size &&
                            (query->call.collective || scan.next < scan.rows.count);
         done += SONATA_SCAN_ROWS) {
        status = scan_once(query, &scan);
    }
    free(scan.rows.items);
    return status == H5READER_OK ? resize(&scan, list->count) : status;
}

h5reader_spike_list *h5reader_read_spikes(h5reader_spikes *spikes, const h5reader_selection *nodes,
                                          double start, double stop) {
    if (spikes == NULL) {
        h5reader_fail_null("the spikes");
        return NULL;
    }
    const sonata_source *source = &spikes->source;
    sonata_spike_query query = {.call = sonata_reading_call(source->file, __func__, source->where),
                                .spikes = spikes,
                                .start = start,
                                .stop = stop};
    h5reader_spike_list *list = NULL;
    h5reader_status status = sonata_check_window(source->where, start, stop);
    if (status == H5READER_OK) {
        status = sonata_make_node_set(nodes, &query.nodes);
    }
    if (status == H5READER_OK) {
        list = sonata_allocate(1, sizeof *list);
        status = list != NULL ? collect(&query, list) : sonata_made(list);
    }
    free(query.nodes.ids);
    if (sonata_agree(&query.call, status) != H5READER_OK) {
        h5reader_spike_list_free(list);
        return NULL;
    }
    return list;
}

void h5reader_spike_list_free(h5reader_spike_list *list) {
    if (list != NULL) {
        free(list->node_ids);
        free(list->times);
        free(list);
    }
}
