/* Searches the sorted column from coarse to fine. Each round samples the blocks that are still
 * undecided, and cuts them at the samples. The number of rounds follows from the column's length
 * alone, so ranks with different questions stay in step. */
#include "sonata/spike_search.h"

enum { SMALLEST_BLOCK = 2048, BLOCKS_IN_A_BLOCK = 32 };

typedef union {
    uint64_t id;
    double time;
} sample;

typedef enum { WANT_NONE, WANT_SOME, WANT_ALL, OUT_OF_ORDER } block_match;

typedef struct {
    sonata_spike_query *query;
    buffer *wanted;
    buffer undecided;
    bool out_of_order;
} spike_search;

static block_match judge_times(const sonata_spike_query *query, double first, double last) {
    if (!(first <= last)) {
        return OUT_OF_ORDER;
    }
    if (last < query->start || first >= query->stop) {
        return WANT_NONE;
    }
    return first >= query->start && last < query->stop ? WANT_ALL : WANT_SOME;
}

static block_match judge_ids(const sonata_id_set *nodes, uint64_t first, uint64_t last) {
    if (first > last) {
        return OUT_OF_ORDER;
    }
    if (nodes->all) {
        return WANT_ALL;
    }
    const size_t among =
        count_up_to(nodes->ids, nodes->count, last) - sonata_ids_below(nodes, first);
    if (among == 0) {
        return WANT_NONE;
    }
    return among - 1 == last - first ? WANT_ALL : WANT_SOME;
}

/* Every `step`th row of each block, and its last. */
static h5reader_selection *select_samples(const buffer *blocks, uint64_t step) {
    buffer rows = {0};
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; status == H5READER_OK && i < range_count(blocks); i++) {
        const h5reader_range *block = &ranges_in(blocks)[i];
        for (uint64_t row = block->begin; status == H5READER_OK && row < block->end; row += step) {
            status = append_range(&rows, row, row + 1);
        }
        if (status == H5READER_OK) {
            status = append_range(&rows, block->end - 1, block->end);
        }
    }
    return finish_ranges(&rows, status);
}

/* The values of these rows lie between the two samples. */
static h5reader_status judge_rows(spike_search *search, h5reader_range rows,
                                  const sample *samples) {
    const sonata_spike_query *query = search->query;
    const block_match outcome = query->spikes->info.order == H5READER_SPIKES_BY_TIME
                                    ? judge_times(query, samples[0].time, samples[1].time)
                                    : judge_ids(&query->nodes, samples[0].id, samples[1].id);
    search->out_of_order |= outcome == OUT_OF_ORDER;
    if (outcome != WANT_ALL && outcome != WANT_SOME) {
        return H5READER_OK;
    }
    return append_range(outcome == WANT_ALL ? search->wanted : &search->undecided, rows.begin,
                        rows.end);
}

static h5reader_status cut_blocks(spike_search *search, const buffer *blocks, uint64_t step,
                                  const sample *samples) {
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; status == H5READER_OK && i < range_count(blocks); i++, samples++) {
        const h5reader_range *block = &ranges_in(blocks)[i];
        for (uint64_t row = block->begin; status == H5READER_OK && row < block->end; row += step) {
            const h5reader_range rows = {row, smaller(block->end, row + step)};
            status = judge_rows(search, rows, samples++);
        }
    }
    return status;
}

static h5reader_status refine(spike_search *search, uint64_t step) {
    const h5reader_spikes *spikes = search->query->spikes;
    const bool by_time = spikes->info.order == H5READER_SPIKES_BY_TIME;
    buffer blocks = search->undecided;
    search->undecided = (buffer){0};
    h5reader_selection *rows = select_samples(&blocks, step);
    const uint64_t count = h5reader_selection_size(rows);
    sample *samples = rows != NULL ? allocate_zeroed(count, sizeof *samples) : NULL;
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
    buffer_free(&blocks);
    return status;
}

/* Also joins those that touch or overlap. */
static h5reader_status sort_ranges(buffer *ranges) {
    h5reader_selection *selection = h5reader_select_ranges(ranges_in(ranges), range_count(ranges));
    TRY(sonata_made(selection));
    size_t count = 0;
    const h5reader_status status =
        h5reader_selection_ranges(selection, ranges_in(ranges), ranges->size, &count);
    ranges->size = count * sizeof(h5reader_range);
    h5reader_selection_free(selection);
    return status;
}

h5reader_status sonata_narrow_spikes(sonata_spike_query *query, buffer *rows) {
    const uint64_t size = query->spikes->info.size;
    if (query->spikes->info.order == H5READER_SPIKES_UNSORTED || size <= SMALLEST_BLOCK) {
        return append_range(rows, 0, size);
    }
    uint64_t step = SMALLEST_BLOCK;
    while (step < size / BLOCKS_IN_A_BLOCK) {
        step *= BLOCKS_IN_A_BLOCK;
    }
    spike_search search = {.query = query, .wanted = rows};
    h5reader_status status = append_range(&search.undecided, 0, size);
    for (; status == H5READER_OK && step >= SMALLEST_BLOCK; step /= BLOCKS_IN_A_BLOCK) {
        status = refine(&search, step);
    }
    for (size_t i = 0; status == H5READER_OK && i < range_count(&search.undecided); i++) {
        const h5reader_range *block = &ranges_in(&search.undecided)[i];
        status = append_range(rows, block->begin, block->end);
    }
    if (status == H5READER_OK && search.out_of_order) {
        status = append_range(rows, 0, size); /* the file is not sorted as it says */
    }
    buffer_free(&search.undecided);
    return status == H5READER_OK ? sort_ranges(rows) : status;
}
