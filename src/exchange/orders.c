#include "exchange/orders.h"

#include "exchange/order_format.h"
#include "selection/sort.h"

/* A guess, which only sizes buffers. */
enum { BYTES_BEHIND_POINTERS = 64 };

/* What lies in one aggregator's domain of one part of a read. */
typedef struct {
    const h5reader_selection *selection;
    uint64_t read_and_part;
    size_t aggregator;
    h5reader_range runs; /* of the selection's first axis */
    uint64_t units, reply_bytes;
} share;

typedef struct {
    int aggregator;
    size_t offset, bytes;
} order;

/* One part of one read. */
typedef struct {
    const stored_dataset *dataset;
    const h5reader_selection *selection;
    const footprint *footprint;
    h5reader_range window;
} read_part;

/* Exact but for record headers, except where chunks have more than one axis. */
static uint64_t estimate_reply(const read_part *read, const policy *rules, uint64_t units,
                               uint64_t in_rows) {
    const geometry *g = &read->dataset->geometry;
    const region *wanted = &read->footprint->elements;
    uint64_t elements = units;
    uint64_t records = 1;
    if (g->chunked) {
        elements = smaller(in_rows, saturating_product(units, g->unit_bytes / g->element_bytes));
        records = units;
        for (size_t k = 0; k + 1 < wanted->axis_count; k++) {
            records = saturating_product(records,
                                         smaller(g->chunk_shape[k], axis_size(&wanted->axes[k])));
        }
        records = smaller(records, elements);
    }
    uint64_t bytes = saturating_product(elements, g->element_bytes);
    if (read->dataset->type->info.holds_pointers) {
        records = elements;
        bytes = saturating_product(elements, g->element_bytes + BYTES_BEHIND_POINTERS);
    }
    records +=
        2 * smaller(elements, saturating_product(units, g->unit_bytes) / rules->owner_read_size);
    return saturating_sum(bytes, saturating_product(records, RECORD_OVERHEAD));
}

/* `units` are positions among the read's touched units. */
static share make_share(const read_part *read, const policy *rules, h5reader_range units) {
    const geometry *g = &read->dataset->geometry;
    const region *touched = &read->footprint->units;
    uint64_t units_a_row = g->unit_count / g->grid[0];
    uint64_t rows_a_unit = g->chunked ? g->chunk_shape[0] : 1;
    if (read->selection->is_flat) {
        units_a_row = 1;
        rows_a_unit = g->unit_bytes / g->element_bytes;
    }
    uint64_t first_row = region_index_at(touched, units.begin) / units_a_row * rows_a_unit;
    uint64_t end_row = (region_index_at(touched, units.end - 1) / units_a_row + 1) * rows_a_unit;

    axis rows = selection_bind(read->selection, 0, g->shape[0]);
    share s = {.runs = {axis_run_from(&rows, first_row), axis_run_from(&rows, end_row)}};
    uint64_t row_count = axis_count_before(&rows, s.runs.end, end_row) -
                         axis_count_before(&rows, s.runs.begin, first_row);
    s.runs.end += s.runs.end < rows.count && axis_start(&rows, s.runs.end) < end_row;
    uint64_t row_elements = read->footprint->size / larger(axis_size(&rows), 1);
    s.reply_bytes = estimate_reply(read, rules, units.end - units.begin, row_elements * row_count);
    return s;
}

static h5reader_status list_shares(buffer *shares, const read_part *read, uint64_t read_and_part,
                                   const domains *d, const policy *rules) {
    size_t index = (uint32_t)read_and_part;
    const region *touched = &read->footprint->units;
    uint64_t last = region_count_before(touched, read->window.end);
    for (uint64_t done = region_count_before(touched, read->window.begin); done < last;) {
        size_t aggregator = domain_owner(d, index, region_index_at(touched, done));
        uint64_t end = region_count_before(touched, domain_of(d, index, aggregator).end);
        share s = make_share(read, rules, (h5reader_range){done, end});
        s.selection = read->selection;
        s.read_and_part = read_and_part;
        s.aggregator = aggregator;
        s.units = end - done;
        TRY(buffer_append(shares, &s, sizeof s));
        done = end;
    }
    return H5READER_OK;
}

/* Parts that share a selection come out next to each other. */
static h5reader_status list_all_shares(buffer *shares, const local_read *reads, size_t read_count,
                                       const domains *d, const policy *rules) {
    size_t count = 0;
    for (size_t i = 0; i < read_count; i++) {
        count += reads[i].transfer.client_count;
    }
    keyed *by_selection = allocate(count, sizeof *by_selection);
    TRY(allocated(by_selection));
    for (size_t i = 0, next = 0; i < read_count; i++) {
        for (uint64_t part = 0; part < reads[i].transfer.client_count; part++) {
            by_selection[next++] = (keyed){(uintptr_t)reads[i].selections[part], part << 32 | i};
        }
    }
    h5reader_status status = sort_by_key(&by_selection, count);
    for (size_t i = 0; i < count && status == H5READER_OK; i++) {
        const local_read *read = &reads[(uint32_t)by_selection[i].value];
        size_t index = by_selection[i].value >> 32;
        read_part part = {read->transfer.dataset, read->selections[index],
                          &read->transfer.footprints[index], read->transfer.window};
        if (needs_aggregators(&read->transfer)) {
            status = list_shares(shares, &part, by_selection[i].value, d, rules);
        }
    }
    free(by_selection);
    return status;
}

static h5reader_status write_word(buffer *words, uint64_t word) {
    return buffer_append(words, &word, sizeof word);
}

static h5reader_status write_axis(buffer *words, const axis *a, h5reader_range runs, bool is_flat) {
    axis_header header = {.flags = (is_flat ? AXIS_IS_FLAT : 0U) |
                                   (a->starts != NULL ? AXIS_LISTS_STARTS : 0U) |
                                   (a->positions != NULL ? AXIS_LISTS_POSITIONS : 0U),
                          .count = runs.end - runs.begin,
                          .first = a->first + runs.begin * a->step,
                          .step = a->step,
                          .length = a->length};
    TRY(buffer_append(words, &header, sizeof header));
    if (a->starts != NULL) {
        TRY(buffer_append(words, a->starts + runs.begin, header.count * sizeof(uint64_t)));
    }
    if (a->positions != NULL) {
        uint64_t *positions = buffer_extend(words, (header.count + 1) * sizeof(uint64_t));
        TRY(allocated(positions));
        for (uint64_t i = 0; i <= header.count; i++) {
            positions[i] = a->positions[runs.begin + i] - a->positions[runs.begin];
        }
    }
    return H5READER_OK;
}

static h5reader_status write_selection(buffer *words, const h5reader_selection *s,
                                       h5reader_range runs) {
    const selected_axis *first = selection_axis(s, 0);
    TRY(write_word(words, first != NULL ? axis_position(&first->runs, runs.begin) : 0));
    TRY(write_word(words, s->axis_count));
    for (size_t k = 0; k < s->axis_count; k++) {
        const selected_axis *a = selection_axis(s, k);
        if (a == NULL) {
            TRY(buffer_append(words, &(axis_header){.flags = AXIS_IS_WHOLE}, sizeof(axis_header)));
        } else {
            TRY(write_axis(words, &a->runs, k == 0 ? runs : (h5reader_range){0, a->runs.count},
                           s->is_flat));
        }
    }
    return H5READER_OK;
}

/* `sorted` picks one aggregator's shares. */
static h5reader_status write_order(order_list *list, const share *shares, const keyed *sorted,
                                   size_t count) {
    buffer *words = &list->words;
    order o = {.aggregator = (int)sorted[0].key, .offset = words->size};
    uint64_t reply_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        reply_bytes = saturating_sum(reply_bytes, shares[sorted[i].value].reply_bytes);
    }
    list->largest_reply = larger(list->largest_reply, reply_bytes);
    TRY(write_word(words, reply_bytes));
    for (size_t i = 0, end = 0; i < count; i = end) {
        const h5reader_selection *selection = shares[sorted[i].value].selection;
        while (end < count && shares[sorted[end].value].selection == selection) {
            end++;
        }
        h5reader_range runs = {UINT64_MAX, 0};
        TRY(write_word(words, end - i));
        for (size_t j = i; j < end; j++) {
            const share *s = &shares[sorted[j].value];
            runs =
                (h5reader_range){smaller(runs.begin, s->runs.begin), larger(runs.end, s->runs.end)};
            TRY(write_word(words, s->read_and_part));
        }
        TRY(write_selection(words, selection, runs));
    }
    o.bytes = words->size - o.offset;
    return buffer_append(&list->orders, &o, sizeof o);
}

static h5reader_status write_orders(order_list *list, const share *shares, size_t count) {
    keyed *sorted = allocate(count, sizeof *sorted);
    TRY(allocated(sorted));
    for (size_t i = 0; i < count; i++) {
        sorted[i] = (keyed){shares[i].aggregator, i};
    }
    h5reader_status status = sort_by_key(&sorted, count);
    for (size_t i = 0, end = 0; i < count && status == H5READER_OK; i = end) {
        while (end < count && sorted[end].key == sorted[i].key) {
            end++;
        }
        status = write_order(list, shares, sorted + i, end - i);
    }
    free(sorted);
    return status;
}

h5reader_status orders_write(order_list *list, const local_read *reads, size_t count,
                             const domains *d, size_t merged, const policy *rules) {
    buffer shares = {0};
    h5reader_status status = list_all_shares(&shares, reads, count, d, rules);
    for (size_t i = 0; i < shares.size / sizeof(share); i++) {
        share *s = (share *)shares.data + i;
        s->reply_bytes =
            saturating_sum(s->reply_bytes, smaller(merged - 1, s->units) * RECORD_OVERHEAD);
    }
    if (status == H5READER_OK) {
        status = write_orders(list, shares.data, shares.size / sizeof(share));
    }
    buffer_free(&shares);
    return status;
}

h5reader_status orders_measure(const local_read *reads, size_t count, const domains *d,
                               const policy *rules, uint64_t *orders, uint64_t *reply_bytes) {
    buffer shares = {0};
    bool *is_asked = allocate_zeroed(d->count, sizeof *is_asked);
    TRY(allocated(is_asked));
    h5reader_status status = list_all_shares(&shares, reads, count, d, rules);
    for (size_t i = 0; i < shares.size / sizeof(share); i++) {
        const share *s = (const share *)shares.data + i;
        *orders += !is_asked[s->aggregator];
        *reply_bytes = saturating_sum(*reply_bytes, s->reply_bytes);
        is_asked[s->aggregator] = true;
    }
    free(is_asked);
    buffer_free(&shares);
    return status;
}

h5reader_status orders_send(const order_list *list, const sender *from, const int *owners) {
    int rank = from->rank;
    meter *m = from->meter;
    const order *orders = list->orders.data;
    size_t count = list->orders.size / sizeof *orders;
    for (size_t i = 0; i < count; i++) {
        /* Ranks start at different aggregators, so that they do not all queue at the first. */
        const order *o = &orders[(i + (size_t)rank) % count];
        int owner = owners != NULL ? owners[o->aggregator] : o->aggregator;
        for (size_t done = 0; done < o->bytes; done += ORDER_PIECE_BYTES) {
            size_t bytes = smaller(o->bytes - done, ORDER_PIECE_BYTES);
            uint64_t ticket = 0;
            TRY(from->send(from, owner, (char *)list->words.data + o->offset + done, bytes,
                           &ticket));
            meter_add(m, STATISTIC(messages_sent), owner != rank);
            meter_add(m, STATISTIC(selection_bytes_sent), owner != rank ? bytes : 0);
        }
    }
    return H5READER_OK;
}

void order_list_free(order_list *list) {
    buffer_free(&list->words);
    buffer_free(&list->orders);
}
