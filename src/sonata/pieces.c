#include "sonata/pieces.h"

#include "decode/numbers.h"

#include <inttypes.h>

static uint64_t value_count(const sonata_piece *piece) {
    return piece->rows->count * piece->request->width;
}

static h5reader_read packed_read(const sonata_piece *piece, h5reader_dataset *dataset,
                                 const h5reader_selection *selection) {
    const h5reader_type type = piece->request->type;
    return (h5reader_read){
        dataset, selection, type, piece->packed, value_count(piece) * h5reader_type_size(type), 0};
}

static h5reader_status allocate_packed(sonata_piece *piece) {
    piece->packed = allocate_zeroed(value_count(piece), h5reader_type_size(piece->request->type));
    return sonata_made(piece->packed);
}

static const char *default_text(const h5reader_column *request) {
    return *(const char *const *)request->default_value;
}

/* `text` may be NULL, which the strings already are. */
static h5reader_status copy_strings(const char *text, char **strings, uint64_t count) {
    for (uint64_t i = 0; text != NULL && i < count; i++) {
        strings[i] = copy_text(text, strlen(text));
        TRY(allocated(strings[i]));
    }
    return H5READER_OK;
}

static void fill_row_with_default(const h5reader_column *request, char *row) {
    const size_t size = h5reader_type_size(request->type);
    for (size_t i = 0; i < request->width; i++) {
        memcpy(row + i * size, request->default_value, size);
    }
}

/* One row's values, from the type table or else from the default. */
static h5reader_status fill_row(const h5reader_population *population, const sonata_column *column,
                                const h5reader_column *request, int64_t type_id, size_t type,
                                void *row) {
    const sonata_type_table *table = &population->type_table;
    const char *text = sonata_type_text(table, column->in_type_table, type);
    if (text == NULL && request->default_value == NULL) {
        return FAIL(H5READER_ERROR_NOT_FOUND,
                    "%s: %s gives type %" PRId64 " no '%s', and there is no default",
                    population->tree.where, table->cells.path, type_id, request->name);
    }
    if (text != NULL &&
        (request->type == H5READER_STRING ? request->width > 1 : column->info.has_library)) {
        return FAIL(H5READER_ERROR_TYPE, "%s: the '%s' of type %" PRId64 " cannot be read as %s",
                    table->cells.path, request->name, type_id,
                    request->type == H5READER_STRING ? "several strings" : "a library's code");
    }
    if (request->type == H5READER_STRING) {
        return copy_strings(text != NULL ? text : default_text(request), row, request->width);
    }
    if (text == NULL) {
        fill_row_with_default(request, row);
        return H5READER_OK;
    }
    return sonata_type_numbers(table, column->in_type_table, type, request->type, request->width,
                               row);
}

h5reader_status sonata_fill_from_types(const h5reader_population *population,
                                       const sonata_column *column, const int64_t *type_ids,
                                       sonata_piece *piece) {
    const h5reader_column *request = piece->request;
    const buffer *places = &piece->rows->places;
    const size_t row_bytes = request->width * h5reader_type_size(request->type);
    TRY(allocate_packed(piece));
    piece->holds_strings = request->type == H5READER_STRING;
    /* A type's numbers are parsed for its first row, and copied from there. */
    const char **parsed = allocate_zeroed(population->type_table.type_count + 1, sizeof *parsed);
    TRY(allocated(parsed));
    h5reader_status status = H5READER_OK;
    char *row = piece->packed;
    for (size_t i = 0; i < range_count(places); i++) {
        const h5reader_range range = ranges_in(places)[i];
        for (uint64_t place = range.begin; status == H5READER_OK && place < range.end; place++) {
            const size_t type = sonata_find_type(&population->type_table, type_ids[place]);
            if (parsed[type] != NULL) {
                memcpy(row, parsed[type], row_bytes);
            } else {
                status = fill_row(population, column, request, type_ids[place], type, row);
                parsed[type] = piece->holds_strings ? NULL : row;
            }
            row += row_bytes;
        }
    }
    free(parsed);
    return status;
}

static h5reader_status copy_default_strings(sonata_piece *piece) {
    TRY(allocate_packed(piece));
    piece->holds_strings = true;
    return copy_strings(default_text(piece->request), piece->packed, value_count(piece));
}

h5reader_status sonata_prepare_piece(sonata_piece *piece, uint64_t selected, h5reader_read *read) {
    const h5reader_column *request = piece->request;
    const bool strings = request->type == H5READER_STRING;
    if (piece->part == NULL) {
        return strings ? copy_default_strings(piece) : H5READER_OK;
    }
    h5reader_dataset *values = piece->part->values;
    const h5reader_selection *rows = piece->rows->selection;
    const bool is_packed =
        request->out_stride == request->width * h5reader_type_size(request->type);
    if (!strings && piece->part->library == NULL && piece->rows->count == selected &&
        (is_packed || request->width == 1)) {
        *read = (h5reader_read){values,
                                rows,
                                request->type,
                                request->out,
                                request->out_bytes,
                                is_packed ? 0 : request->out_stride};
        return H5READER_OK;
    }
    const h5reader_status status = allocate_packed(piece);
    if (status != H5READER_OK || piece->part->library == NULL) {
        *read = packed_read(piece, values, rows);
        return status;
    }
    piece->codes = allocate_zeroed(value_count(piece), sizeof *piece->codes);
    *read = (h5reader_read){
        values, rows, H5READER_UINT64, piece->codes, value_count(piece) * sizeof *piece->codes, 0};
    return sonata_made(piece->codes);
}

/* Gives the codes as places in the column's joined library. */
static h5reader_status convert_codes(const char *where, sonata_piece *piece) {
    const h5reader_type type = piece->request->type;
    for (uint64_t i = 0; i < value_count(piece); i++) {
        piece->codes[i] += piece->part->first_code;
    }
    const value_run run = {(const unsigned char *)piece->codes, sizeof *piece->codes, piece->packed,
                           h5reader_type_size(type), value_count(piece)};
    size_t failed = 0;
    if (convert_numbers(format_of(H5READER_UINT64), format_of(type), run, &failed) != H5READER_OK) {
        return FAIL(H5READER_ERROR_CONVERSION,
                    "%s: the code %" PRIu64 " of '%s' does not fit the type asked for", where,
                    piece->codes[failed], piece->part->name);
    }
    return H5READER_OK;
}

h5reader_status sonata_decode_piece(const char *where, sonata_piece *piece, h5reader_read *read) {
    const sonata_part *part = piece->part;
    const uint64_t entries = sonata_rows(part->library);
    for (uint64_t i = 0; i < value_count(piece); i++) {
        const uint64_t code = piece->codes[i];
        if (code >= entries) {
            return FAIL(H5READER_ERROR_FORMAT,
                        "%s: '%s' holds the code %" PRIu64 ", but its library has %" PRIu64
                        " entries",
                        where, part->name, code, entries);
        }
    }
    if (piece->request->type != H5READER_STRING) {
        return convert_codes(where, piece);
    }
    piece->entries = h5reader_select_indices(piece->codes, value_count(piece));
    *read = packed_read(piece, part->library, piece->entries);
    return sonata_made(piece->entries);
}

static void fill_with_default(const h5reader_column *request, const h5reader_range *places) {
    for (uint64_t place = places->begin; place < places->end; place++) {
        fill_row_with_default(request, (char *)request->out + place * request->out_stride);
    }
}

/* Gives the next packed row. */
static const char *copy_rows(const h5reader_column *request, const h5reader_range *places,
                             const char *packed) {
    const size_t row_bytes = request->width * h5reader_type_size(request->type);
    const uint64_t count = places->end - places->begin;
    char *out = (char *)request->out + places->begin * request->out_stride;
    if (request->out_stride == row_bytes) {
        memcpy(out, packed, count * row_bytes);
    } else {
        for (uint64_t i = 0; i < count; i++) {
            memcpy(out + i * request->out_stride, packed + i * row_bytes, row_bytes);
        }
    }
    return packed + count * row_bytes;
}

void sonata_deliver_piece(sonata_piece *piece) {
    const buffer *places = &piece->rows->places;
    const char *packed = piece->packed;
    for (size_t i = 0; i < range_count(places); i++) {
        if (packed != NULL) {
            packed = copy_rows(piece->request, &ranges_in(places)[i], packed);
        } else if (piece->part == NULL) {
            fill_with_default(piece->request, &ranges_in(places)[i]);
        }
    }
    piece->holds_strings = false;
}

void sonata_free_piece(sonata_piece *piece) {
    if (piece->holds_strings) {
        h5reader_free_strings(piece->packed, value_count(piece));
    }
    free(piece->packed);
    free(piece->codes);
    h5reader_selection_free(piece->entries);
}
