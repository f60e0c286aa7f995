#include "sonata/pieces.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static uint64_t value_count(const sonata_piece *piece) {
    return piece->share->count * piece->request->width;
}

static h5reader_read staged_read(const sonata_piece *piece, h5reader_dataset *dataset,
                                 const h5reader_selection *selection) {
    const h5reader_type type = piece->request->type;
    return (h5reader_read){
        dataset, selection, type, piece->staged, value_count(piece) * h5reader_type_size(type), 0};
}

static h5reader_status stage(sonata_piece *piece) {
    piece->staged = sonata_allocate(value_count(piece), h5reader_type_size(piece->request->type));
    return sonata_made(piece->staged);
}

static h5reader_status copy_default_strings(sonata_piece *piece) {
    const char *text = *(const char *const *)piece->request->default_value;
    const h5reader_status status = stage(piece);
    if (status != H5READER_OK || text == NULL) {
        return status;
    }
    char **strings = piece->staged;
    piece->holds_strings = true;
    for (uint64_t i = 0; i < value_count(piece); i++) {
        strings[i] = strdup(text);
        if (strings[i] == NULL) {
            return h5reader_fail(H5READER_ERROR_MEMORY, "out of memory for the default of '%s'",
                                 piece->request->name);
        }
    }
    return H5READER_OK;
}

h5reader_status sonata_prepare_piece(sonata_piece *piece, uint64_t selected, h5reader_read *read) {
    const h5reader_column *request = piece->request;
    const bool strings = request->type == H5READER_STRING;
    if (piece->part == NULL) {
        return strings ? copy_default_strings(piece) : H5READER_OK;
    }
    h5reader_dataset *values = piece->part->values;
    const h5reader_selection *rows = piece->share->selection;
    const bool packed = request->out_stride == request->width * h5reader_type_size(request->type);
    if (!strings && piece->part->library == NULL && piece->share->count == selected &&
        (packed || request->width == 1)) {
        *read = (h5reader_read){values,
                                rows,
                                request->type,
                                request->out,
                                request->out_bytes,
                                packed ? 0 : request->out_stride};
        return H5READER_OK;
    }
    const h5reader_status status = stage(piece);
    if (status != H5READER_OK || piece->part->library == NULL) {
        *read = staged_read(piece, values, rows);
        return status;
    }
    piece->codes = sonata_allocate(value_count(piece), sizeof *piece->codes);
    *read = (h5reader_read){
        values, rows, H5READER_UINT64, piece->codes, value_count(piece) * sizeof *piece->codes, 0};
    return sonata_made(piece->codes);
}

/* False if the code does not fit. */
static bool store_code(void *out, uint64_t place, h5reader_type type, uint64_t code) {
    switch (type) {
    case H5READER_INT8:
    case H5READER_UINT8:
        ((uint8_t *)out)[place] = (uint8_t)code;
        return code <= (type == H5READER_INT8 ? INT8_MAX : UINT8_MAX);
    case H5READER_INT16:
    case H5READER_UINT16:
        ((uint16_t *)out)[place] = (uint16_t)code;
        return code <= (type == H5READER_INT16 ? INT16_MAX : UINT16_MAX);
    case H5READER_INT32:
    case H5READER_UINT32:
        ((uint32_t *)out)[place] = (uint32_t)code;
        return code <= (type == H5READER_INT32 ? (uint64_t)INT32_MAX : UINT32_MAX);
    case H5READER_FLOAT32:
        ((float *)out)[place] = (float)code;
        return true;
    case H5READER_FLOAT64:
        ((double *)out)[place] = (double)code;
        return true;
    default:
        ((uint64_t *)out)[place] = code;
        return code <= INT64_MAX;
    }
}

h5reader_status sonata_decode_piece(const char *where, sonata_piece *piece, h5reader_read *read) {
    const sonata_part *part = piece->part;
    const h5reader_type type = piece->request->type;
    const uint64_t entries = sonata_rows(part->library);
    for (uint64_t i = 0; i < value_count(piece); i++) {
        const uint64_t code = piece->codes[i];
        if (code >= entries) {
            return h5reader_fail(H5READER_ERROR_FORMAT,
                                 "%s: '%s' holds the code %" PRIu64 ", but its library has %" PRIu64
                                 " entries",
                                 where, part->name, code, entries);
        }
        if (type != H5READER_STRING &&
            !store_code(piece->staged, i, type, part->first_code + code)) {
            return h5reader_fail(H5READER_ERROR_CONVERSION,
                                 "%s: the code %" PRIu64 " of '%s' does not fit the type asked for",
                                 where, part->first_code + code, part->name);
        }
    }
    if (type != H5READER_STRING) {
        return H5READER_OK;
    }
    piece->entries = h5reader_select_indices(piece->codes, value_count(piece));
    *read = staged_read(piece, part->library, piece->entries);
    return sonata_made(piece->entries);
}

static void fill_with_default(const h5reader_column *request, const sonata_run *places) {
    const size_t size = h5reader_type_size(request->type);
    for (uint64_t place = places->begin; place < places->end; place++) {
        char *row = (char *)request->out + place * request->out_stride;
        for (size_t i = 0; i < request->width; i++) {
            memcpy(row + i * size, request->default_value, size);
        }
    }
}

/* Gives the next staged row. */
static const char *copy_rows(const h5reader_column *request, const sonata_run *places,
                             const char *staged) {
    const size_t row_bytes = request->width * h5reader_type_size(request->type);
    const uint64_t count = places->end - places->begin;
    char *out = (char *)request->out + places->begin * request->out_stride;
    if (request->out_stride == row_bytes) {
        memcpy(out, staged, count * row_bytes);
    } else {
        for (uint64_t i = 0; i < count; i++) {
            memcpy(out + i * request->out_stride, staged + i * row_bytes, row_bytes);
        }
    }
    return staged + count * row_bytes;
}

void sonata_deliver_piece(sonata_piece *piece) {
    const sonata_runs *places = &piece->share->places;
    const char *staged = piece->staged;
    for (size_t i = 0; i < places->count; i++) {
        if (staged != NULL) {
            staged = copy_rows(piece->request, &places->items[i], staged);
        } else if (piece->part == NULL) {
            fill_with_default(piece->request, &places->items[i]);
        }
    }
    piece->holds_strings = false;
}

void sonata_free_piece(sonata_piece *piece) {
    if (piece->holds_strings) {
        h5reader_free_strings(piece->staged, value_count(piece));
    }
    free(piece->staged);
    free(piece->codes);
    h5reader_selection_free(piece->entries);
}
