/* Searches the sorted column from coarse to fine. Each round samples the blocks that are still
 * undecided, and cuts them at the samples. The number of rounds follows from the column's length
 * alone, so ranks with different questions stay in step. */
#include "sonata/spikes.h"

#include <stdlib.h>

enum { SMALLEST_BLOCK = 2048, BLOCKS_IN_A_BLOCK = 32 };

typedef union {
    uint64_t id;
    double time;
} sample;

typedef enum { WANT_NONE, WANT_SOME, WANT_ALL, OUT_OF_ORDER } verdict;

typedef struct {
    sonata_spike_query *query;
    sonata_runs *wanted;
    sonata_runs undecided;
    bool out_of_order;
} spike_search;

static verdict judge_times(const sonata_spike_query *query, double first, double last) {
    if (!(first <= last)) {
        return OUT_OF_ORDER;
    }
    if (last < query->start || first >= query->stop) {
        return WANT_NONE;
    }
    return first >= query->start && last < query->stop ? WANT_ALL : WANT_SOME;
}

static verdict judge_ids(const sonata_node_set *nodes, uint64_t first, uint64_t last) {
    if (first > last) {
        return OUT_OF_ORDER;
    }
    if (nodes->all) {
        return WANT_ALL;
    }
    const size_t before_last = sonata_count_below(nodes->ids, nodes->count, last);
    const size_t among = before_last - sonata_count_below(nodes->ids, before_last, first) +
                         sonata_has_node(nodes, last);
    if (among == 0) {
        return WANT_NONE;
    }
    return among - 1 == last - first ? WANT_ALL : WANT_SOME;
}

/* Every `step`th row of each block, and its last. */
static h5reader_selection *select_samples(const sonata_runs *blocks, uint64_t step) {
    sonata_runs rows = {0};
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; status == H5READER_OK && i < blocks->count; i++) {
        const sonata_run *block = &blocks->items[i];
        for (uint64_t row = block->begin; status == H5READER_OK && row < block->end; row += step) {
            status = sonata_add_run(&rows, 0, row, row + 1);
        }
        if (status == H5READER_OK) {
            status = sonata_add_run(&rows, 0, block->end - 1, block->end);
        }
    }
    h5reader_selection *selection =
        status == H5READER_OK ? sonata_select_runs(rows.items, rows.count) : NULL;
    free(rows.items);
    return selection;
}

/* The values of these rows lie between the two samples. */
static h5reader_status judge_rows(spike_search *search, h5reader_range rows,
                                  const sample *samples) {
    const sonata_spike_query *query = search->query;
    const verdict outcome = query->spikes->info.order == H5READER_SPIKES_BY_TIME
                                ? judge_times(query, samples[0].time, samples[1].time)
                                : judge_ids(&query->nodes, samples[0].id, samples[1].id);
    search->out_of_order |= outcome == OUT_OF_ORDER;
    if (outcome != WANT_ALL && outcome != WANT_SOME) {
        return H5READER_OK;
    }
    return sonata_add_run(outcome == WANT_ALL ? search->wanted : &search->undecided, 0, rows.begin,
                          rows.end);
}

static h5reader_status cut_blocks(spike_search *search, const sonata_runs *blocks, uint64_t step,
                                  const sample *samples) {
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; status == H5READER_OK && i < blocks->count; i++, samples++) {
        const sonata_run *block = &blocks->items[i];
        for (uint64_t row = block->begin; status == H5READER_OK && row < block->end; row += step) {
            const h5reader_range rows = {row, sonata_min(block->end, row + step)};
            status = judge_rows(search, rows, samples++);
        }
    }
    return status;
}

static h5reader_status refine(spike_search *search, uint64_t step) {
    const h5reader_spikes *spikes = search->query->spikes;
    const bool by_time = spikes->info.order == H5READER_SPIKES_BY_TIME;
    const sonata_runs blocks = search->undecided;
    search->undecided = (sonata_runs){0};
    h5reader_selection *rows = select_samples(&blocks, step);
    const uint64_t count = h5reader_selection_size(rows);
    sample *samples = rows != NULL ? sonata_allocate(count, sizeof *samples) : NULL;
    const h5reader_read read = {.dataset = by_time ? spikes->times : spikes->node_ids,
                                .selection = rows,
                                .type = by_time ? H5READER_FLOAT64 : H5READER_UINT64,
                                .out = samples,
                                .out_bytes = count * sizeof *samples};
    h5reader_status status =
        samples != NULL ? sonata_read(&search->query->call, &read, 1) : sonata_made(samples);
    if (status == H5READER_OK) {
        status = cut_blocks(search, &blocks, step, samples);
    }
    free(samples);
    h5reader_selection_free(rows);
    free(blocks.items);
    return status;
}

h5reader_status sonata_narrow_spikes(sonata_spike_query *query, sonata_runs *rows) {
    const uint64_t size = query->spikes->info.size;
    if (query->spikes->info.order == H5READER_SPIKES_UNSORTED || size <= SMALLEST_BLOCK) {
        return sonata_add_run(rows, 0, 0, size);
    }
    uint64_t step = SMALLEST_BLOCK;
    while (step < size / BLOCKS_IN_A_BLOCK) {
        step *= BLOCKS_IN_A_BLOCK;
    }
    spike_search search = {.query = query, .wanted = rows};
    h5reader_status status = sonata_add_run(&search.undecided, 0, 0, size);
    for (; status == H5READER_OK && step >= SMALLEST_BLOCK; step /= BLOCKS_IN_A_BLOCK) {
        status = refine(&search, step);
    }
    for (size_t i = 0; status == H5READER_OK && i < search.undecided.count; i++) {
        const sonata_run *block = &search.undecided.items[i];
        status = sonata_add_run(rows, 0, block->begin, block->end);
    }
    if (status == H5READER_OK && search.out_of_order) {
        status = sonata_add_run(rows, 0, 0, size); /* the file is not sorted as it says */
    }
    free(search.undecided.items);
    sonata_sort_runs(rows);
    return status;
}
