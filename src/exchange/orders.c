#include "exchange/orders.h"

#include "exchange/order_format.h"
#include "exchange/replies.h"
#include "hdf5/description.h"
#include "plan/blocks.h"
#include "selection/sort.h"

/* A guess, which only sizes buffers. */
enum { BYTES_BEHIND_POINTERS = 64 };

/* What lies in one server's share of one part of a read. */
typedef struct {
    const placed_read *read;
    const h5reader_selection *selection;
    order_user user;
    size_t share;
    h5reader_range runs; /* of the selection's first axis */
    uint64_t reply_bytes;
} slice;

/* One part of one read. */
typedef struct {
    const stored_dataset *dataset;
    const h5reader_selection *selection;
    const footprint *footprint;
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
    records += 2 * smaller(elements, saturating_product(units, g->unit_bytes) /
                                         owned_from_bytes(rules->owner_read_size, g->filtered));
    return saturating_sum(bytes, saturating_product(records, sizeof(record)));
}

/* `units` are positions among the read's touched units. */
static slice make_slice(const read_part *read, const policy *rules, h5reader_range units) {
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
    slice s = {.runs = {axis_run_from(&rows, first_row), axis_run_from(&rows, end_row)}};
    uint64_t row_count = axis_count_before(&rows, s.runs.end, end_row) -
                         axis_count_before(&rows, s.runs.begin, first_row);
    s.runs.end += s.runs.end < rows.count && axis_start(&rows, s.runs.end) < end_row;
    uint64_t row_elements = read->footprint->size / larger(axis_size(&rows), 1);
    s.reply_bytes = estimate_reply(read, rules, units.end - units.begin, row_elements * row_count);
    return s;
}

static h5reader_status list_slices(const order_list *list, buffer *slices, const placed_read *r,
                                   order_user user) {
    const domains *d = &list->plan->domains;
    const geometry *g = &r->transfer.dataset->geometry;
    read_part part = {r->transfer.dataset, r->selections[user.part],
                      &r->transfer.footprints[user.part]};
    const region *touched = &part.footprint->units;
    uint64_t last = region_count_before(touched, r->transfer.window.end);
    for (uint64_t done = region_count_before(touched, r->transfer.window.begin); done < last;) {
        size_t share = route_share_of(list->route, list->level,
                                      domain_owner(d, r->place, g, region_index_at(touched, done)));
        h5reader_range owners = route_share(list->route, list->level, share);
        uint64_t end = region_count_before(touched, domain_of(d, r->place, g, owners).end);
        slice s = make_slice(&part, list->plan->job.rules, (h5reader_range){done, end});
        s.read = r;
        s.selection = part.selection;
        s.user = user;
        s.share = share;
        /* A relay passes on the aggregators' replies in any order, each under its own header. */
        s.reply_bytes = saturating_sum(
            s.reply_bytes, smaller(owners.end - owners.begin - 1, end - done) * sizeof(record));
        TRY(buffer_append(slices, &s, sizeof s));
        done = end;
    }
    return H5READER_OK;
}

/* Parts that share a selection come out next to each other. */
static h5reader_status list_all_slices(const order_list *list, buffer *slices,
                                       const placed_read *reads, size_t read_count) {
    size_t count = 0;
    for (size_t i = 0; i < read_count; i++) {
        count += reads[i].is_local ? 0 : reads[i].transfer.client_count;
    }
    keyed *by_selection = allocate(count, sizeof *by_selection);
    TRY(allocated(by_selection));
    for (size_t i = 0, next = 0; i < read_count; i++) {
        for (uint64_t part = 0; !reads[i].is_local && part < reads[i].transfer.client_count;
             part++) {
            by_selection[next++] = (keyed){(uintptr_t)reads[i].selections[part], part << 32 | i};
        }
    }
    h5reader_status status = sort_by_key(&by_selection, count);
    for (size_t i = 0; i < count && status == H5READER_OK; i++) {
        uint32_t read = (uint32_t)by_selection[i].value;
        h5reader_range used = reads[read].transfer.used_bytes;
        order_user user = {read, (uint32_t)(by_selection[i].value >> 32), reads[read].key,
                           (uint32_t)used.begin, (uint32_t)used.end};
        status = list_slices(list, slices, &reads[read], user);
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

static h5reader_status write_dataset(buffer *words, const stored_dataset *d) {
    const char *name = d->blamed != NULL ? d->blamed->name : d->info.name;
    size_t start = words->size + sizeof(dataset_header);
    TRY(allocated(buffer_extend(words, sizeof(dataset_header))));
    TRY(description_write(d, words));
    dataset_header header = {(uint32_t)(words->size - start), (uint32_t)strlen(name) + 1};
    memcpy((char *)words->data + start - sizeof header, &header, sizeof header);
    TRY(buffer_append(words, name, header.name_bytes));
    return buffer_append(words, &(uint64_t){0}, -words->size % sizeof(uint64_t));
}

/* `sorted` picks one server's slices. */
static h5reader_status write_order(order_list *list, buffer *words, const slice *slices,
                                   const keyed *sorted, size_t count) {
    uint64_t reply_bytes = sizeof(reply_mark);
    for (size_t i = 0; i < count; i++) {
        reply_bytes = saturating_sum(reply_bytes, slices[sorted[i].value].reply_bytes);
    }
    list->largest_reply = larger(list->largest_reply, reply_bytes);
    TRY(write_word(words, reply_bytes));
    for (size_t i = 0, end = 0; i < count; i = end) {
        const h5reader_selection *selection = slices[sorted[i].value].selection;
        while (end < count && slices[sorted[end].value].selection == selection) {
            end++;
        }
        h5reader_range runs = {UINT64_MAX, 0};
        TRY(write_word(words, end - i));
        for (size_t j = i; j < end; j++) {
            const slice *s = &slices[sorted[j].value];
            runs =
                (h5reader_range){smaller(runs.begin, s->runs.begin), larger(runs.end, s->runs.end)};
            TRY(buffer_append(words, &s->user, sizeof s->user));
            TRY(list->plan->is_uneven ? write_dataset(words, s->read->transfer.dataset)
                                      : H5READER_OK);
        }
        TRY(write_selection(words, selection, runs));
    }
    return H5READER_OK;
}

static h5reader_status queue_order(order_list *list, const buffer *words, size_t share) {
    int server = route_server(list->route, list->level, share);
    TRY(words->size > 0 ? buffer_append(&list->servers, &server, sizeof server) : H5READER_OK);
    list->next_share = share + 1;
    for (size_t done = 0; done <= words->size; done += ORDER_PIECE_BYTES) {
        size_t bytes = smaller(words->size - done, ORDER_PIECE_BYTES);
        message *m = send_queue_new(list->queue, server, bytes, bytes + 1);
        TRY(allocated(m));
        send_queue_add(list->queue, m);
        TRY(bytes > 0 ? buffer_append(&m->contents, (const char *)words->data + done, bytes)
                      : H5READER_OK);
        if (words->size > 0 && server != list->queue->via->rank) {
            meter_add(list->meter, STATISTIC(messages_sent), 1);
            meter_add(list->meter, STATISTIC(selection_bytes_sent), bytes);
        }
    }
    return H5READER_OK;
}

static h5reader_status queue_empty_orders(order_list *list, size_t end_share) {
    while (!list->route->is_sparse && list->next_share < end_share) {
        TRY(queue_order(list, &(buffer){0}, list->next_share));
    }
    return H5READER_OK;
}

static h5reader_status write_orders(order_list *list, const slice *slices, size_t count) {
    keyed *sorted = allocate(count, sizeof *sorted);
    TRY(allocated(sorted));
    for (size_t i = 0; i < count; i++) {
        sorted[i] = (keyed){slices[i].share, i};
    }
    buffer words = {0};
    h5reader_status status = sort_by_key(&sorted, count);
    for (size_t i = 0, end = 0; i < count && status == H5READER_OK; i = end) {
        while (end < count && sorted[end].key == sorted[i].key) {
            end++;
        }
        words.size = 0;
        status = queue_empty_orders(list, sorted[i].key);
        if (status == H5READER_OK) {
            status = write_order(list, &words, slices, sorted + i, end - i);
        }
        if (status == H5READER_OK) {
            status = queue_order(list, &words, sorted[i].key);
        }
    }
    buffer_free(&words);
    free(sorted);
    return status;
}

h5reader_status orders_write(order_list *list, const placed_read *reads, size_t count) {
    if (count > UINT32_MAX) {
        return FAIL(H5READER_ERROR_LIMIT, "a batch has fewer than 2^32 reads");
    }
    h5reader_range shares = route_shares_to_ask(list->route, list->level);
    list->next_share = shares.begin;
    buffer slices = {0};
    h5reader_status status = count > 0 ? list_all_slices(list, &slices, reads, count) : H5READER_OK;
    if (status == H5READER_OK && slices.size > 0) {
        status = write_orders(list, slices.data, slices.size / sizeof(slice));
    }
    buffer_free(&slices);
    return status == H5READER_OK ? queue_empty_orders(list, shares.end) : status;
}
