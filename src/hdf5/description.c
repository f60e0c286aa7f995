#include "hdf5/description.h"

#include "base/arithmetic.h"
#include "hdf5/descriptors.h"
#include "hdf5/plain_types.h"

/* One walk over the members both writes and reads a description, so the two cannot drift apart.
 * While writing, nothing is stored through the pointers. After a failure, reading gives zeros. */
typedef struct {
    buffer *out; /* NULL while reading */
    const unsigned char *next, *end;
    bool borrows;
    h5reader_status status;
} transcript;

static bool is_reading(const transcript *t) {
    return t->out == NULL;
}

static inline const unsigned char *take(transcript *t, uint64_t size) {
    if (t->status == H5READER_OK && size > (uint64_t)(t->end - t->next)) {
        t->status = FAIL(H5READER_ERROR_MISMATCH, "another rank's description of it is cut short");
    }
    if (t->status != H5READER_OK) {
        return NULL;
    }
    t->next += size;
    return t->next - size;
}

static inline void pass_bytes(transcript *t, void *bytes, uint64_t size) {
    if (size == 0 || bytes == NULL || t->status != H5READER_OK) {
        return;
    }
    buffer *out = t->out;
    if (is_reading(t)) {
        const unsigned char *from = take(t, size);
        if (from != NULL) {
            memcpy(bytes, from, size);
        }
    } else if (size <= out->capacity - out->size) {
        memcpy((char *)out->data + out->size, bytes, size);
        out->size += size;
    } else {
        t->status = buffer_append(out, bytes, size);
    }
}

#define PASS(t, member) pass_bytes(t, &(member), sizeof(member))

/* Seven bits a byte, since most numbers are small. Gives the number that was read or written. */
static uint64_t pass_number(transcript *t, uint64_t number) {
    if (!is_reading(t)) {
        unsigned char bytes[10];
        size_t size = 0;
        for (uint64_t rest = number; size == 0 || rest > 0; rest >>= 7) {
            bytes[size++] = (unsigned char)((rest & 127) | (rest > 127 ? 128 : 0));
        }
        pass_bytes(t, bytes, size);
        return number;
    }
    number = 0;
    const unsigned char *byte = NULL;
    for (unsigned shift = 0; shift < 64 && (byte = take(t, 1)) != NULL; shift += 7) {
        number |= (uint64_t)(*byte & 127) << shift;
        if (*byte < 128) {
            break;
        }
    }
    return number;
}

#define PASS_NUMBER(t, member)                     \
    do {                                           \
        uint64_t passed = pass_number(t, member);  \
        if (is_reading(t)) {                       \
            (member) = (__typeof__(member))passed; \
        }                                          \
    } while (0)

/* Reading allocates `count` zeroed elements for the pointer at `slot`. Gives that pointer. */
static void *pass_room(transcript *t, void *slot, uint64_t count, size_t size) {
    void *room = NULL;
    if (is_reading(t) && t->status == H5READER_OK) {
        t->status = allocated(room = allocate_zeroed(count, size));
        memcpy(slot, (void *)&room, sizeof room);
    }
    memcpy((void *)&room, slot, sizeof room);
    return t->status == H5READER_OK ? room : NULL;
}

static void pass_array(transcript *t, void *slot, uint64_t count, size_t size) {
    pass_bytes(t, pass_room(t, slot, count, size), count * size);
}

/* A string from malloc, or NULL. */
static void pass_text(transcript *t, void *slot) {
    const char *text = NULL;
    memcpy((void *)&text, slot, sizeof text);
    uint64_t size = pass_number(t, text != NULL ? strlen(text) + 1 : 0);
    if (size > 0) {
        pass_array(t, slot, size, 1);
    }
}

/* Reading puts it in `room`. Gives the text. */
static const char *pass_short_text(transcript *t, const char *text, char *room, size_t capacity) {
    size_t length = pass_number(t, text != NULL ? strnlen(text, capacity - 1) : 0);
    pass_bytes(t, is_reading(t) ? room : (char *)text, smaller(length, capacity - 1));
    return is_reading(t) ? room : text;
}

/* ---- Types and values ---- */

static void pass_type(transcript *t, void *slot);

static void pass_members(transcript *t, value_type *type) {
    h5reader_type_info *info = &type->info;
    size_t count = pass_number(t, info->member_count);
    char **names =
        count > 0 ? pass_room(t, (void *)&info->member_names, count, sizeof *names) : NULL;
    if (names == NULL) {
        return;
    }
    if (is_reading(t)) {
        info->member_count = count;
    }
    for (size_t i = 0; i < count; i++) {
        pass_text(t, (void *)&names[i]);
    }
    if (info->type_class == H5READER_CLASS_ENUM) {
        pass_array(t, (void *)&info->enum_values, count, sizeof *info->enum_values);
        return;
    }
    pass_array(t, (void *)&info->field_offsets, count, sizeof *info->field_offsets);
    pass_array(t, (void *)&type->source_offsets, count, sizeof *type->source_offsets);
    value_type **fields = pass_room(t, (void *)&info->field_types, count, sizeof(value_type *));
    for (size_t i = 0; fields != NULL && i < count; i++) {
        pass_type(t, (void *)&fields[i]);
    }
}

static void pass_type(transcript *t, void *slot) {
    value_type *type = pass_room(t, slot, 1, sizeof *type);
    if (type == NULL) {
        return;
    }
    h5reader_type_info *info = &type->info;
    pass_short_text(t, type->name, type->name, sizeof type->name);
    if (is_reading(t)) {
        info->name = type->name;
    }
    PASS_NUMBER(t, info->type_class);
    PASS_NUMBER(t, info->type);
    PASS_NUMBER(t, info->native_bytes);
    PASS(t, info->holds_pointers);
    PASS_NUMBER(t, type->bytes);
    PASS(t, type->verbatim);
    PASS_NUMBER(t, type->number.kind);
    PASS_NUMBER(t, type->number.bytes);
    PASS(t, type->number.swapped);
    PASS_NUMBER(t, type->padding);
    pass_members(t, type);
    if (info->type_class == H5READER_CLASS_ARRAY) {
        PASS_NUMBER(t, type->array_length);
        PASS_NUMBER(t, info->array_axis_count);
        pass_array(t, (void *)&info->array_shape, info->array_axis_count, sizeof(uint64_t));
    }
    if (info->type_class == H5READER_CLASS_ARRAY || info->type_class == H5READER_CLASS_SEQUENCE) {
        pass_type(t, (void *)&info->base);
    }
}

static void pass_element_type(transcript *t, stored_dataset *d) {
    uint64_t plain = pass_number(t, is_plain_type(d->type) ? d->type->info.type : H5READER_NATIVE);
    if (plain >= H5READER_STRING) {
        pass_type(t, (void *)&d->type);
    } else if (is_reading(t) && t->status == H5READER_OK) {
        d->type = plain_type((h5reader_type)plain);
    }
}

static void pass_values(transcript *t, const value_type *type, unsigned char *values,
                        uint64_t count);

static void pass_sequence(transcript *t, const value_type *base, unsigned char *slot) {
    sequence s;
    memcpy(&s, slot, sizeof s);
    PASS_NUMBER(t, s.length);
    if (s.length == 0 || pass_room(t, (void *)&s.values, s.length, base->bytes) == NULL) {
        return;
    }
    if (is_reading(t)) {
        memcpy(slot, &s, sizeof s);
    }
    pass_values(t, base, s.values, s.length);
}

static void pass_values(transcript *t, const value_type *type, unsigned char *values,
                        uint64_t count) {
    if (!type->info.holds_pointers) {
        pass_bytes(t, values, count * type->bytes);
        return;
    }
    for (uint64_t i = 0; i < count && t->status == H5READER_OK; i++) {
        unsigned char *value = values + i * type->bytes;
        for (size_t f = 0; f < type->info.member_count; f++) {
            pass_values(t, field_of(type, f), value + type->source_offsets[f], 1);
        }
        if (type->info.type_class == H5READER_CLASS_ARRAY) {
            pass_values(t, base_of(type), value, type->array_length);
        } else if (type->info.type_class == H5READER_CLASS_SEQUENCE) {
            pass_sequence(t, base_of(type), value);
        } else if (type->info.type_class == H5READER_CLASS_STRING) {
            pass_text(t, value);
        }
    }
}

static void pass_held_values(transcript *t, stored_dataset *d) {
    if (t->borrows && !d->type->info.holds_pointers) {
        d->borrows_values = true;
        d->values = (unsigned char *)take(t, d->info.size * d->type->bytes);
    } else if (pass_room(t, (void *)&d->values, d->info.size, d->type->bytes) != NULL) {
        pass_values(t, d->type, d->values, d->info.size);
    }
}

/* ---- Datasets ---- */

/* Codecs are registered by each process, so a filter goes by its id. One with no codec goes as 0.
 */
static void pass_filter(transcript *t, pipeline *filters, size_t index) {
    filter_step step = is_reading(t) ? (filter_step){0} : filters->steps[index];
    int id = (int)pass_number(t, step.codec != NULL ? (uint64_t)step.codec->info.filter_id : 0);
    PASS_NUMBER(t, step.parameter_count);
    pass_array(t, (void *)&step.parameters, step.parameter_count, sizeof *step.parameters);
    if (!is_reading(t)) {
        return;
    }
    bool has_codec = true;
    if (t->status == H5READER_OK) {
        t->status = pipeline_add(filters, id, step.parameters, step.parameter_count, &has_codec);
    }
    if (t->status == H5READER_OK && id != 0 && !has_codec) {
        t->status = FAIL(H5READER_ERROR_MISMATCH,
                         "the ranks have different codecs: this one has none for filter %d", id);
    }
    free(step.parameters);
}

static void pass_shape(transcript *t, stored_dataset *d) {
    geometry *g = &d->geometry;
    PASS_NUMBER(t, d->info.axis_count);
    PASS_NUMBER(t, d->info.size);
    bool has_chunk_shape = pass_number(t, d->info.chunk_shape != NULL);
    size_t axis_count = clamped(d->info.axis_count, 1, H5READER_MAX_AXES);
    for (size_t k = 0; k < axis_count; k++) {
        PASS_NUMBER(t, g->shape[k]);
    }
    for (size_t k = 0; has_chunk_shape && k < axis_count; k++) {
        PASS_NUMBER(t, g->chunk_shape[k]);
    }
    if (is_reading(t)) {
        g->axis_count = d->filters.axis_count = axis_count;
        d->filters.chunk_shape = g->chunk_shape;
        d->info.shape = g->shape;
        d->info.chunk_shape = has_chunk_shape ? g->chunk_shape : NULL;
    }
}

static void pass_wording(transcript *t, stored_dataset *d) {
    h5reader_dataset_info *info = &d->info;
    const char *layout = pass_short_text(t, info->layout, d->layout, sizeof d->layout);
    const char *reason =
        pass_short_text(t, info->slow_path_reason, d->slow_path_reason, sizeof d->slow_path_reason);
    pass_short_text(t, d->filter_names, d->filter_names, sizeof d->filter_names);
    if (is_reading(t)) {
        info->layout = layout;
        info->slow_path_reason = *reason != '\0' ? reason : NULL;
        info->filters = d->filter_names;
    }
}

/* What a dataset and its descriptors differ in. */
static void pass_elements(transcript *t, stored_dataset *d) {
    PASS_NUMBER(t, d->route);
    PASS_NUMBER(t, d->geometry.offset);
    if (d->geometry.chunked) {
        PASS_NUMBER(t, d->tree.root);
        PASS_NUMBER(t, d->tree.base);
        PASS_NUMBER(t, d->tree.most_entries);
    }
    pass_element_type(t, d);
    if (is_reading(t) && t->status == H5READER_OK) {
        d->geometry.element_bytes = d->type->bytes;
        t->status = geometry_complete(&d->geometry);
    }
}

static void pass_heap(transcript *t, stored_dataset *d) {
    heap_values *heap = pass_room(t, (void *)&d->heap, 1, sizeof *heap);
    if (heap == NULL) {
        return;
    }
    if (is_reading(t)) {
        heap->descriptors = *d;
        heap->descriptors.blamed = &d->info;
        heap->descriptors.heap = NULL;
        heap->descriptors.type = NULL;
    }
    PASS(t, heap->format);
    pass_type(t, (void *)&heap->stored_type);
    pass_elements(t, &heap->descriptors);
}

static h5reader_status pass_dataset(transcript *t, stored_dataset *d) {
    PASS_NUMBER(t, d->address);
    PASS(t, d->geometry.chunked);
    PASS(t, d->geometry.filtered);
    PASS(t, d->unfiltered_edge_chunks);
    pass_shape(t, d);
    pass_wording(t, d);
    pass_elements(t, d);
    TRY(t->status);
    if (is_reading(t)) {
        d->info.element = &d->type->info;
    }
    if (d->route == ROUTE_MEMORY) {
        pass_held_values(t, d);
        return t->status;
    }
    size_t filter_count = smaller(pass_number(t, d->filters.count), MAX_FILTERS);
    for (size_t i = 0; i < filter_count && t->status == H5READER_OK; i++) {
        pass_filter(t, &d->filters, i);
    }
    if (is_reading(t)) {
        d->storage = storage_retain(d->file->storage);
        d->serial = scope_new_owner();
        d->handle_owner = d;
        d->is_light = true;
    }
    if (d->route == ROUTE_HEAP) {
        pass_heap(t, d);
    }
    return t->status;
}

bool can_be_described(const stored_dataset *d) {
    return d->route != ROUTE_MAPPED && !d->is_linked && d->file->storage != NULL;
}

bool description_is_plain(const stored_dataset *d) {
    return is_plain_type(d->type) && (d->route == ROUTE_MEMORY || d->filters.count == 0);
}

h5reader_status description_write(const stored_dataset *d, buffer *out) {
    return pass_dataset(&(transcript){.out = out}, (stored_dataset *)d);
}

static h5reader_status read_description(stored_dataset *d, const hdf5_file *file,
                                        const unsigned char *bytes, size_t size, bool borrows) {
    d->file = file;
    return pass_dataset(&(transcript){.next = bytes, .end = bytes + size, .borrows = borrows}, d);
}

h5reader_status description_read(stored_dataset *d, const hdf5_file *file, const void *bytes,
                                 size_t size) {
    return read_description(d, file, bytes, size, false);
}

h5reader_status description_borrow(stored_dataset *d, const hdf5_file *file, const void *bytes,
                                   size_t size) {
    return read_description(d, file, bytes, size, true);
}
