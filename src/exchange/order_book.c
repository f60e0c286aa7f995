#include "exchange/order_book.h"

#include "exchange/order_format.h"
#include "hdf5/description.h"
#include "selection/sort.h"

typedef struct {
    int rank;
    size_t offset, bytes;
} order_piece;

h5reader_status order_book_add(order_book *book, int rank, const void *piece, size_t bytes) {
    order_piece p = {rank, book->words.size, bytes};
    TRY(buffer_append(&book->words, piece, bytes));
    return buffer_append(&book->pieces, &p, sizeof p);
}

/* Returns the word after it. */
static const uint64_t *read_axis(const uint64_t *words, axis *a, bool *whole) {
    axis_header header;
    memcpy(&header, words, sizeof header);
    words += sizeof header / sizeof *words;
    *whole = (header.flags & AXIS_IS_WHOLE) != 0;
    *a = (axis){.count = header.count,
                .first = header.first,
                .step = header.step,
                .length = header.length,
                .scale = 1};
    if ((header.flags & AXIS_LISTS_STARTS) != 0) {
        a->starts = words;
        words += header.count;
    }
    if ((header.flags & AXIS_LISTS_POSITIONS) != 0) {
        a->positions = words;
        words += header.count + 1;
    }
    return words;
}

bool entry_axes(const order_entry *entry, const geometry *g, axis *axes, uint64_t *first_position) {
    uint64_t position = entry->selection[0];
    const uint64_t *words = entry->selection + 2;
    bool is_flat = (words[0] & AXIS_IS_FLAT) != 0;
    for (size_t k = 0; k < (is_flat ? 1 : g->axis_count); k++) {
        bool whole = true;
        if (k < entry->selection[1]) {
            words = read_axis(words, &axes[k], &whole);
        }
        if (whole) {
            axes[k] = axis_of_range(0, g->shape[k]);
        }
        axes[k].extent = g->shape[k];
        position *= k > 0 ? axis_size(&axes[k]) : 1;
    }
    *first_position = position;
    return is_flat;
}

h5reader_status entry_footprint(const order_entry *entry, const geometry *g, footprint *f,
                                uint64_t *first_position) {
    axis axes[H5READER_MAX_AXES];
    return entry_axes(entry, g, axes, first_position) ? footprint_create_flat(f, g, axes[0])
                                                      : footprint_create(f, g, axes);
}

/* Returns the word after `count` axes. */
static const uint64_t *skip_axes(const uint64_t *words, uint64_t count) {
    for (uint64_t k = 0; k < count; k++) {
        axis skipped;
        bool whole = false;
        words = read_axis(words, &skipped, &whole);
    }
    return words;
}

entry_form entry_form_of(const order_entry *entry, uint64_t longest_stride) {
    axis rows;
    bool whole = false;
    const uint64_t *first = entry->selection + 2;
    const uint64_t *inner = read_axis(first, &rows, &whole);
    bool keeps_rows = rows.starts == NULL && rows.count > longest_stride;
    const uint64_t *words = keeps_rows ? first : inner;
    const uint64_t *end = skip_axes(inner, entry->selection[1] - 1);
    return (entry_form){(first[0] & AXIS_IS_FLAT) | keeps_rows, words,
                        (size_t)(end - words) * sizeof *words};
}

/* Puts the pieces of each order together. Afterwards there is one for each recipient. */
static h5reader_status join_pieces(const order_book *book, const keyed *by_rank, size_t count,
                                   order_book *joined) {
    const order_piece *pieces = book->pieces.data;
    TRY(allocated(buffer_scratch(&joined->words, book->words.size)));
    for (size_t i = 0, end = 0; i < count; i = end) {
        order_piece whole = {(int)by_rank[i].key, joined->words.size, 0};
        for (; end < count && by_rank[end].key == by_rank[i].key; end++) {
            const order_piece *p = &pieces[by_rank[end].value];
            TRY(buffer_append(&joined->words, (char *)book->words.data + p->offset, p->bytes));
            whole.bytes += p->bytes;
        }
        TRY(buffer_append(&joined->pieces, &whole, sizeof whole));
    }
    return H5READER_OK;
}

static h5reader_status sort_and_join(order_book *book) {
    const order_piece *pieces = book->pieces.data;
    size_t count = book->pieces.size / sizeof *pieces;
    keyed *by_rank = allocate(count, sizeof *by_rank);
    TRY(allocated(by_rank));
    for (size_t i = 0; i < count; i++) {
        by_rank[i] = (keyed){(uint64_t)pieces[i].rank, i};
    }
    order_book joined = {0};
    h5reader_status status = sort_by_key(&by_rank, count);
    if (status == H5READER_OK) {
        status = join_pieces(book, by_rank, count, &joined);
    }
    free(by_rank);
    order_book_free(book);
    *book = joined;
    return status;
}

static dataset_header header_of(const uint64_t *dataset) {
    dataset_header header;
    memcpy(&header, dataset, sizeof header);
    return header;
}

/* The entries as they come, and for each its key and its place among them. */
typedef struct {
    buffer entries, keys;
} entry_list;

static h5reader_status list_entries(entry_list *list, uint32_t recipient, bool is_uneven,
                                    const uint64_t *words, const uint64_t *end) {
    while (words < end) {
        size_t first = list->entries.size / sizeof(order_entry);
        size_t users = *words++;
        for (size_t i = first; i < first + users; i++) {
            order_user user;
            memcpy(&user, words, sizeof user);
            words += sizeof user / sizeof *words;
            order_entry entry = {recipient,       user.read,     user.part,
                                 user.used_begin, user.used_end, .dataset = words};
            TRY(buffer_append(&list->entries, &entry, sizeof entry));
            TRY(buffer_append(&list->keys, &(keyed){user.key, i}, sizeof(keyed)));
            if (is_uneven) {
                dataset_header h = header_of(words);
                words += divide_up(sizeof h + h.description_bytes + h.name_bytes, sizeof *words);
            }
        }
        for (size_t i = first; i < first + users; i++) {
            ((order_entry *)list->entries.data)[i].selection = words;
        }
        words = skip_axes(words + 2, words[1]);
    }
    return H5READER_OK;
}

static bool describe_the_same(const order_entry *a, const order_entry *b) {
    size_t bytes = header_of(a->dataset).description_bytes;
    return bytes == header_of(b->dataset).description_bytes &&
           memcmp(a->dataset + 1, b->dataset + 1, bytes) == 0;
}

static bool starts_subject(const order_book *book, const keyed *keys, size_t i, bool is_uneven) {
    return i == 0 || keys[i].key != keys[i - 1].key ||
           (is_uneven && !describe_the_same(&book->entries[i], &book->entries[i - 1]));
}

static h5reader_status sort_entries(order_book *book, bool is_uneven, entry_list *list) {
    const order_piece *orders = book->pieces.data;
    size_t order_count = book->pieces.size / sizeof *orders;
    TRY(allocated(book->estimates = allocate(order_count, sizeof(uint64_t))));
    for (uint32_t i = 0; i < order_count; i++) {
        const uint64_t *words = (uint64_t *)book->words.data + orders[i].offset / sizeof *words;
        book->estimates[i] = words[0];
        TRY(list_entries(list, i, is_uneven, words + 1, words + orders[i].bytes / sizeof *words));
    }
    size_t count = list->entries.size / sizeof(order_entry);
    TRY(sort_by_key((keyed **)&list->keys.data, count));
    TRY(allocated(book->entries = allocate(count, sizeof(order_entry))));
    const keyed *keys = list->keys.data;
    for (; book->entry_count < count; book->entry_count++) {
        book->entries[book->entry_count] =
            ((const order_entry *)list->entries.data)[keys[book->entry_count].value];
    }
    return H5READER_OK;
}

static h5reader_status describe_subject(order_subject *s, stored_dataset *d,
                                        const hdf5_file *file) {
    const uint64_t *description = s->entries->dataset + 1;
    size_t bytes = header_of(s->entries->dataset).description_bytes;
    *d = (stored_dataset){0};
    TRY(description_read(d, file, description, bytes));
    d->info.name = (const char *)description + bytes;
    s->read.transfer.dataset = d;
    s->read.place = place_of_dataset(d);
    return H5READER_OK;
}

/* Of each element, the subject's read needs what any entry uses. An empty range stands for all. */
static void add_entry(order_subject *s) {
    const order_entry *entry = &s->entries[s->entry_count++];
    h5reader_range *used = &s->read.transfer.used_bytes;
    if (s->entry_count == 1 || entry->used_end == 0) {
        *used = (h5reader_range){entry->used_begin, entry->used_end};
    } else if (used->end > 0) {
        *used = (h5reader_range){smaller(used->begin, entry->used_begin),
                                 larger(used->end, entry->used_end)};
    }
}

static h5reader_status list_subjects(order_book *book, const keyed *keys, bool is_uneven,
                                     const placed_read *own, const hdf5_file *file) {
    size_t count = 0;
    for (size_t i = 0; i < book->entry_count; i++) {
        count += starts_subject(book, keys, i, is_uneven);
    }
    TRY(allocated(book->subjects = allocate(count, sizeof(order_subject))));
    TRY(is_uneven ? allocated(book->described = allocate(count, sizeof(stored_dataset)))
                  : H5READER_OK);
    for (size_t i = 0; i < book->entry_count; i++) {
        if (starts_subject(book, keys, i, is_uneven)) {
            size_t number = book->subject_count++;
            order_subject *s = &book->subjects[number];
            *s = (order_subject){.read.key = keys[i].key, .entries = &book->entries[i]};
            if (is_uneven) {
                TRY(describe_subject(s, &book->described[number], file));
            } else {
                s->read.transfer.dataset = own[keys[i].key].transfer.dataset;
                s->read.transfer.record_bytes = own[keys[i].key].transfer.record_bytes;
                s->read.place = own[keys[i].key].place;
            }
        }
        add_entry(&book->subjects[book->subject_count - 1]);
    }
    return H5READER_OK;
}

h5reader_status order_book_index(order_book *book, const batch_plan *plan, const placed_read *own,
                                 const hdf5_file *file) {
    TRY(sort_and_join(book));
    entry_list list = {0};
    h5reader_status status = sort_entries(book, plan->is_uneven, &list);
    if (status == H5READER_OK) {
        status = list_subjects(book, list.keys.data, plan->is_uneven, own, file);
    }
    buffer_free(&list.entries);
    buffer_free(&list.keys);
    return status;
}

void order_book_free(order_book *book) {
    for (size_t i = 0; book->described != NULL && i < book->subject_count; i++) {
        stored_close(&book->described[i]);
    }
    buffer_free(&book->words);
    buffer_free(&book->pieces);
    free(book->estimates);
    free(book->entries);
    free(book->subjects);
    free(book->described);
    *book = (order_book){0};
}
