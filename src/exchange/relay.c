#include "exchange/relay.h"

#include "hdf5/spaces.h"
#include "selection/sort.h"

/* A longer stride is joined only with its like, since a list of its runs would be large. */
enum { LONGEST_LISTED_STRIDE = 1024 };

/* One rank's slice of a joined selection. */
typedef struct {
    size_t entry; /* among those of the subject */
    axis rows;
    uint64_t first_position;
} member;

/* Slices that differ only on their first axis, as one selection. */
struct joined_selection {
    h5reader_selection *selection; /* a view of `axes`, which in turn point into the orders */
    selected_axis *axes;
    uint64_t *row_arrays; /* the starts and positions of the first axis, unless it is a stride */
    uint64_t row_elements;
    member *members;
    size_t member_count;
};

struct forwarding_sink {
    sink base;
    outbox *out;
    const joined_selection *joined;
    const order_subject *subject;
};

static h5reader_status forward_to(const forwarding_sink *s, const member *m, h5reader_range rows,
                                  h5reader_range positions, const unsigned char *elements) {
    const axis *all = &s->joined->axes[0].runs;
    const value_type *type = s->subject->read.transfer.dataset->type;
    uint64_t width = s->joined->row_elements;
    size_t value_bytes = carried_bytes(s->out->plan, type);
    for (uint64_t run = axis_run_from(&m->rows, rows.begin);
         run < m->rows.count && axis_start(&m->rows, run) < rows.end; run++) {
        uint64_t row = axis_start(&m->rows, run);
        uint64_t start = width * axis_count_before(all, axis_run_from(all, row), row);
        uint64_t begin = larger(start, positions.begin);
        uint64_t end = smaller(start + width * (axis_end(&m->rows, run) - row), positions.end);
        reply_sink reply = reply_sink_for(s->out, &s->subject->entries[m->entry], type);
        reply.first_position = m->first_position + width * axis_position(&m->rows, run);
        TRY(reply.base.put(&reply.base, begin - start, end - begin,
                           elements + (begin - positions.begin) * value_bytes));
    }
    return H5READER_OK;
}

static h5reader_status forward(sink *self, uint64_t position, uint64_t count,
                               const unsigned char *elements) {
    const forwarding_sink *s = (const forwarding_sink *)self;
    const joined_selection *j = s->joined;
    const axis *all = &j->axes[0].runs;
    h5reader_range rows = {axis_index_at(all, position / j->row_elements),
                           axis_index_at(all, (position + count - 1) / j->row_elements) + 1};
    for (size_t i = 0; i < j->member_count; i++) {
        TRY(forward_to(s, &j->members[i], rows, (h5reader_range){position, position + count},
                       elements));
    }
    return H5READER_OK;
}

/* `runs` are sorted by their starts, and have their ends as values. */
static h5reader_status merge_runs(joined_selection *j, const keyed *runs, size_t count) {
    uint64_t *starts = j->row_arrays = allocate(2 * count + 1, sizeof(uint64_t));
    TRY(allocated(starts));
    uint64_t *positions = starts + count;
    size_t merged = 0;
    positions[0] = 0;
    for (size_t i = 0; i < count; merged++) {
        uint64_t end = starts[merged] = runs[i].key;
        for (; i < count && runs[i].key <= end; i++) {
            end = larger(end, runs[i].value);
        }
        positions[merged + 1] = positions[merged] + (end - starts[merged]);
    }
    j->axes[0].runs = (axis){.count = merged, .starts = starts, .positions = positions, .scale = 1};
    return H5READER_OK;
}

static h5reader_status join_rows(relay *r, joined_selection *j) {
    size_t count = 0;
    for (size_t i = 0; i < j->member_count; i++) {
        count += j->members[i].rows.count;
    }
    keyed *runs = allocate(count, sizeof *runs);
    TRY(allocated(runs));
    for (size_t i = 0, next = 0; i < j->member_count; i++) {
        const axis *rows = &j->members[i].rows;
        for (uint64_t run = 0; run < rows->count; run++) {
            runs[next++] = (keyed){axis_start(rows, run), axis_end(rows, run)};
        }
    }
    h5reader_status status = sort_by_key(&runs, count);
    if (status == H5READER_OK) {
        status = merge_runs(j, runs, count);
    }
    free(runs);
    r->held_bytes += count * sizeof *runs + j->member_count * sizeof(member);
    return status;
}

/* Makes one selection of the entries that `picked` names. */
static h5reader_status join(relay *r, const geometry *g, const order_entry *entries,
                            const keyed *picked, size_t count) {
    joined_selection *j = &r->joined[r->joined_count++];
    *j = (joined_selection){.selection = selection_create(g->axis_count),
                            .axes = allocate_zeroed(g->axis_count, sizeof(selected_axis)),
                            .row_elements = 1,
                            .members = allocate(count, sizeof(member)),
                            .member_count = count};
    if (j->selection == NULL || j->axes == NULL || j->members == NULL) {
        return H5READER_ERROR_MEMORY;
    }
    axis axes[H5READER_MAX_AXES] = {{0}};
    for (size_t i = 0; i < count; i++) {
        member *m = &j->members[i];
        m->entry = picked[i].value;
        j->selection->is_flat = entry_axes(&entries[m->entry], g, axes, &m->first_position);
        m->rows = axes[0];
    }
    j->selection->axis_count = j->selection->is_flat ? 1 : g->axis_count;
    for (size_t k = 0; k < j->selection->axis_count; k++) {
        j->axes[k].runs = axes[k];
        j->selection->axes[k] = &j->axes[k];
        j->row_elements *= k > 0 ? axis_size(&axes[k]) : 1;
    }
    bool is_long_stride = axes[0].starts == NULL && axes[0].count > LONGEST_LISTED_STRIDE;
    return count == 1 || is_long_stride ? H5READER_OK : join_rows(r, j);
}

static bool can_join(const order_entry *a, const order_entry *b) {
    entry_form first = entry_form_of(a, LONGEST_LISTED_STRIDE);
    entry_form second = entry_form_of(b, LONGEST_LISTED_STRIDE);
    return first.kind == second.kind && first.bytes == second.bytes &&
           memcmp(first.words, second.words, first.bytes) == 0;
}

static h5reader_status join_all(relay *r, const geometry *g, const order_entry *entries,
                                size_t count) {
    keyed *by_form = allocate(count, sizeof *by_form);
    TRY(allocated(by_form));
    for (size_t i = 0; i < count; i++) {
        entry_form form = entry_form_of(&entries[i], LONGEST_LISTED_STRIDE);
        uint64_t hash = hash_number(HASH_SEED, form.kind);
        for (size_t word = 0; word < form.bytes / sizeof(uint64_t); word++) {
            hash = hash_number(hash, form.words[word]);
        }
        by_form[i] = (keyed){hash, i};
    }
    h5reader_status status = sort_by_key(&by_form, count);
    for (size_t i = 0, end = 0; i < count && status == H5READER_OK; i = end) {
        while (end < count && can_join(&entries[by_form[i].value], &entries[by_form[end].value])) {
            end++;
        }
        status = join(r, g, entries, by_form + i, end - i);
    }
    free(by_form);
    return status;
}

/* Columns that share their selections share the joined ones too, and so one order. */
static bool has_same_entries(const order_subject *a, const order_subject *b) {
    bool is_same =
        a->entry_count == b->entry_count &&
        have_one_shape(&a->read.transfer.dataset->geometry, &b->read.transfer.dataset->geometry);
    for (size_t i = 0; is_same && i < a->entry_count; i++) {
        is_same = a->entries[i].selection == b->entries[i].selection;
    }
    return is_same;
}

static h5reader_status add_parts(relay *r, placed_read *read, forwarding_sink forwarder,
                                 size_t first_joined) {
    transfer *t = &read->transfer;
    t->footprints = r->footprints + r->part_count;
    t->sinks = r->sinks + r->part_count;
    read->selections = r->selections + r->part_count;
    for (size_t i = first_joined; i < r->joined_count; i++, t->client_count++) {
        size_t part = r->part_count++;
        r->forwarders[part] = forwarder;
        r->forwarders[part].joined = &r->joined[i];
        r->sinks[part] = &r->forwarders[part].base;
        r->selections[part] = r->joined[i].selection;
        TRY(footprint_of_selection(&r->footprints[part], &t->dataset->geometry,
                                   r->selections[part]));
    }
    return H5READER_OK;
}

h5reader_status relay_open(relay *r, const order_book *book, outbox *out,
                           h5reader_range aggregators) {
    size_t most = book->entry_count;
    r->reads = allocate(book->subject_count, sizeof(placed_read));
    r->joined = allocate(most, sizeof(joined_selection));
    r->forwarders = allocate(most, sizeof(forwarding_sink));
    r->sinks = allocate(most, sizeof(sink *));
    r->footprints = allocate(most, sizeof(footprint));
    r->selections = allocate(most, sizeof(h5reader_selection *));
    if (r->reads == NULL || r->joined == NULL || r->forwarders == NULL || r->sinks == NULL ||
        r->footprints == NULL || r->selections == NULL) {
        return H5READER_ERROR_MEMORY;
    }
    for (size_t i = 0, first_joined = 0; i < book->subject_count; i++) {
        const order_subject *s = &book->subjects[i];
        const geometry *g = &s->read.transfer.dataset->geometry;
        r->reads[i] = s->read;
        r->reads[i].transfer.window = domain_of(&out->plan->domains, s->read.place, g, aggregators);
        if (i == 0 || !has_same_entries(s, s - 1)) {
            first_joined = r->joined_count;
            TRY(join_all(r, g, s->entries, s->entry_count));
        }
        TRY(add_parts(r, &r->reads[i], (forwarding_sink){{.put = forward}, out, NULL, s},
                      first_joined));
    }
    r->held_bytes += r->part_count * (sizeof(forwarding_sink) + sizeof(footprint));
    return H5READER_OK;
}

void relay_free(relay *r) {
    for (size_t i = 0; i < r->part_count; i++) {
        footprint_free(&r->footprints[i]);
    }
    for (joined_selection *j = r->joined; j != NULL && j < r->joined + r->joined_count; j++) {
        free(j->selection);
        free(j->axes);
        free(j->row_arrays);
        free(j->members);
    }
    free(r->reads);
    free(r->joined);
    free(r->forwarders);
    free((void *)r->sinks);
    free(r->footprints);
    free((void *)r->selections);
}
