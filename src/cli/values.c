#include "values.h"

#include "base/memory.h"
#include "decode/numbers.h"

#include <strings.h>

enum { GUESSED_POINTED_BYTES = 256 };

static h5reader_type_info plain_type(h5reader_type type) {
    h5reader_type_info info = {.type_class = H5READER_CLASS_INTEGER,
                               .name = type_name(type),
                               .type = type,
                               .native_bytes = h5reader_type_size(type)};
    if (type == H5READER_STRING) {
        info.type_class = H5READER_CLASS_STRING;
        info.holds_pointers = true;
    } else if (type >= H5READER_FLOAT32) {
        info.type_class = H5READER_CLASS_FLOAT;
    }
    return info;
}

static h5reader_type_info own_type(const h5reader_type_info *stored, bool binary) {
    bool fixed_string = stored->type_class == H5READER_CLASS_STRING && !stored->holds_pointers;
    bool long_double =
        stored->type_class == H5READER_CLASS_FLOAT && stored->native_bytes > sizeof(double);
    h5reader_type_info info = *stored;
    if (fixed_string || long_double) {
        info.type = H5READER_NATIVE;
    }
    if (fixed_string && !binary) {
        info.name = type_name(H5READER_STRING);
    }
    bool as_stored = info.type == H5READER_NATIVE || info.type_class == H5READER_CLASS_ENUM;
    return as_stored ? info : plain_type(info.type);
}

h5reader_status choose_type(h5reader_dataset *dataset, const char *type, bool binary,
                            value_buffer *values) {
    values->dataset = dataset;
    if (!type) {
        values->element = own_type(h5reader_describe(dataset)->element, binary);
        return H5READER_OK;
    }
    for (h5reader_type each = H5READER_INT8; each <= H5READER_STRING; each++) {
        if (strcasecmp(type, type_name(each)) == 0) {
            values->element = plain_type(each);
            return H5READER_OK;
        }
    }
    return h5reader_fail(H5READER_ERROR_ARGUMENT,
                         "unknown type '%s'; there are int8 to int64, uint8 to uint64, float32, "
                         "float64 and string",
                         type);
}

size_t element_cost(const value_buffer *values) {
    size_t bytes = values->element.native_bytes;
    if (values->element.holds_pointers) {
        bytes += h5reader_describe(values->dataset)->element->native_bytes + GUESSED_POINTED_BYTES;
    }
    /* A block's indices may take eight bytes an element too. */
    return bytes < sizeof(uint64_t) ? sizeof(uint64_t) : bytes;
}

h5reader_status allocate_values(value_buffer *values, uint64_t capacity) {
    values->capacity = capacity;
    values->bytes = allocate_zeroed(capacity, values->element.native_bytes);
    return allocated(values->bytes);
}

h5reader_read block_read(const value_buffer *values, const region_block *block) {
    return (h5reader_read){.dataset = values->dataset,
                           .selection = block->selection,
                           .type = values->element.type,
                           .out = values->bytes,
                           .out_bytes = values->capacity * values->element.native_bytes};
}

void trim_strings(const value_buffer *values, uint64_t count) {
    if (values->element.type == H5READER_NATIVE) {
        h5reader_trim_strings(h5reader_describe(values->dataset)->element, values->bytes, count, 0);
    }
}

void release_values(const value_buffer *values, uint64_t count) {
    if (values->element.type == H5READER_STRING) {
        h5reader_free_strings((char **)(void *)values->bytes, count);
    } else if (values->element.holds_pointers) {
        h5reader_free_values(values->dataset, values->bytes, count);
    }
}
