#include "exchange/order_book.h"

#include "exchange/order_format.h"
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

/* Counts the entries of one order by read or, once `entries` exists, files them. */
static void file_order(order_book *book, size_t sender, const uint64_t *words,
                       const uint64_t *end) {
    for (words++; words < end;) {
        const uint64_t *selection = words + 1 + words[0];
        for (const uint64_t *read = words + 1; read < selection; read++) {
            if (book->entries == NULL) {
                book->first_entries[(uint32_t)*read + 2]++;
            } else {
                book->entries[book->first_entries[(uint32_t)*read + 1]++] =
                    (order_entry){(uint32_t)sender, (uint32_t)(*read >> 32), selection};
            }
        }
        words = skip_axes(selection + 2, selection[1]);
    }
}

/* Afterwards `pieces` has one entry for each recipient, in order of rank. */
static h5reader_status join_pieces(order_book *book, const keyed *by_rank, size_t count,
                                   order_book *joined) {
    const order_piece *pieces = book->pieces.data;
    for (size_t i = 0, end = 0; i < count; i = end) {
        order_piece whole = {(int)by_rank[i].key, joined->words.size, 0};
        for (; end < count && by_rank[end].key == by_rank[i].key; end++) {
            const order_piece *p = &pieces[by_rank[end].value];
            TRY(buffer_append(&joined->words, (char *)book->words.data + p->offset, p->bytes));
            whole.bytes += p->bytes;
        }
        recipient c = {whole.rank,
                       ((uint64_t *)joined->words.data)[whole.offset / sizeof(uint64_t)]};
        TRY(buffer_append(&joined->pieces, &whole, sizeof whole));
        TRY(buffer_append(&joined->recipients, &c, sizeof c));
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

static void file_orders(order_book *book) {
    const order_piece *orders = book->pieces.data;
    for (size_t i = 0; i < book->pieces.size / sizeof *orders; i++) {
        const uint64_t *words = (uint64_t *)book->words.data + orders[i].offset / sizeof *words;
        file_order(book, i, words, words + orders[i].bytes / sizeof *words);
    }
}

h5reader_status order_book_index(order_book *book, size_t read_count) {
    TRY(sort_and_join(book));
    book->first_entries = allocate_zeroed(read_count + 2, sizeof(size_t));
    TRY(allocated(book->first_entries));
    file_orders(book);
    for (size_t read = 0; read < read_count; read++) {
        book->first_entries[read + 2] += book->first_entries[read + 1];
    }
    book->entries = allocate(book->first_entries[read_count + 1], sizeof(order_entry));
    TRY(allocated(book->entries));
    file_orders(book);
    return H5READER_OK;
}

void order_book_free(order_book *book) {
    buffer_free(&book->words);
    buffer_free(&book->pieces);
    buffer_free(&book->recipients);
    free(book->entries);
    free(book->first_entries);
    *book = (order_book){0};
}
