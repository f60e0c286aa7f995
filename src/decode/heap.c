#include "decode/heap.h"

#include "base/arithmetic.h"

#include <endian.h>
#include <inttypes.h>

/* HDF5 lets a collection of small objects grow to this size. */
#define USUAL_COLLECTION_BYTES (64 * KIB)
#define LARGEST_SHARED_BLOCK MIB

enum { LARGEST_INDEX = 65535, LONGEST_HEADER = 8 + 32 };

typedef struct {
    uint64_t address, bytes;
    unsigned char *to;
    uint32_t index;
} heap_object;

typedef struct {
    const value_type *base;
    const unsigned char *stored;
    unsigned char *to;
    size_t length;
} pending_sequence;

/* Fields wider than 8 bytes exist, but no file is large enough to fill them. */
static inline uint64_t little_endian(const unsigned char *bytes, size_t count) {
    uint64_t number = 0;
    if (count >= 8) {
        memcpy(&number, bytes, 8);
    } else {
        memcpy(&number, bytes, count);
    }
    return le64toh(number);
}

/* The header of a collection and that of an object are equally long. */
static size_t header_bytes(const heap_format *format) {
    return divide_up(8 + format->length_bytes, 8) * 8;
}

/* Zeroed memory that stays where it is until the batch is cleared; or NULL. */
static unsigned char *take_room(heap_batch *b, uint64_t bytes) {
    if (bytes > b->room_bytes) {
        uint64_t size = larger(bytes, clamped(b->held_bytes, 4 * KIB, LARGEST_SHARED_BLOCK));
        unsigned char *block = allocate_zeroed(size, 1);
        if (block == NULL ||
            buffer_append(&b->blocks, (void *)&block, sizeof block) != H5READER_OK) {
            free(block);
            return NULL;
        }
        b->room = block;
        b->room_bytes = size;
    }
    b->held_bytes += bytes;
    b->room += bytes;
    b->room_bytes -= bytes;
    return b->room - bytes;
}

static h5reader_status note_object(heap_batch *b, heap_object object) {
    size_t count = b->objects.size / sizeof object;
    if (count == 0 || ((const heap_object *)b->objects.data)[count - 1].address != object.address) {
        TRY(buffer_append(&b->runs, &(keyed){object.address, count}, sizeof(keyed)));
    }
    heap_object *noted = buffer_extend(&b->objects, sizeof object);
    TRY(allocated(noted));
    *noted = object;
    return H5READER_OK;
}

static h5reader_status unpack_descriptor(heap_batch *b, const value_type *t,
                                         const unsigned char *from, unsigned char *to) {
    const heap_format *format = &b->format;
    const value_type *base = base_of(t); /* NULL for a string */
    uint64_t length = little_endian(from, 4);
    uint64_t address = little_endian(from + 4, format->address_bytes);
    if (address == 0 || (length == 0 && base != NULL)) {
        return H5READER_OK;
    }
    heap_object object = {.address = saturating_sum(format->base, address),
                          .bytes = saturating_product(length, base != NULL ? base->bytes : 1),
                          .index = (uint32_t)little_endian(from + 4 + format->address_bytes, 4)};
    if (saturating_sum(saturating_sum(object.address, 2 * header_bytes(format)), object.bytes) >
            format->file_bytes ||
        object.index == 0 || object.index > LARGEST_INDEX) {
        return FAIL(H5READER_ERROR_FORMAT,
                    "it is damaged: a value of variable length lies outside the file's heap");
    }
    object.to = take_room(b, object.bytes + (base == NULL));
    TRY(allocated(object.to));
    if (base == NULL) {
        memcpy(to, (void *)&object.to, sizeof object.to);
        return length > 0 ? note_object(b, object) : H5READER_OK;
    }
    sequence s = {length, object.to};
    if (!base->verbatim) {
        s.values = take_room(b, saturating_product(length, base->info.native_bytes));
        TRY(allocated(s.values));
        pending_sequence pending = {base, object.to, s.values, length};
        TRY(buffer_append(&b->sequences, &pending, sizeof pending));
    }
    memcpy(to, &s, sizeof s);
    return note_object(b, object);
}

static h5reader_status unpack_values(heap_batch *b, const value_type *t, const unsigned char *from,
                                     unsigned char *to, size_t count) {
    if (!t->info.holds_pointers) {
        size_t never_fails = 0;
        return convert_values(t, H5READER_NATIVE,
                              (value_run){from, t->bytes, to, t->info.native_bytes, count},
                              &never_fails);
    }
    for (size_t i = 0; i < count; i++) {
        TRY(heap_unpack(b, t, from + i * t->bytes, to + i * t->info.native_bytes));
    }
    return H5READER_OK;
}

h5reader_status heap_unpack(heap_batch *b, const value_type *t, const unsigned char *from,
                            unsigned char *to) {
    if (!t->info.holds_pointers) {
        return unpack_values(b, t, from, to, 1);
    }
    if (t->info.type_class == H5READER_CLASS_ARRAY) {
        return unpack_values(b, base_of(t), from, to, t->array_length);
    }
    if (t->info.type_class != H5READER_CLASS_COMPOUND) {
        return unpack_descriptor(b, t, from, to);
    }
    for (size_t i = 0; i < t->info.member_count; i++) {
        TRY(unpack_values(b, field_of(t, i), from + t->source_offsets[i],
                          to + t->info.field_offsets[i], 1));
    }
    return H5READER_OK;
}

h5reader_status heap_group(heap_batch *b) {
    keyed *runs = b->runs.data;
    h5reader_status status = sort_by_key(&runs, heap_run_count(b));
    b->runs = (buffer){runs, b->runs.size, b->runs.size};
    return status;
}

/* Walks the wanted objects of one collection. */
typedef struct {
    const heap_batch *batch;
    uint64_t address;
    size_t run, object;
} object_cursor;

static object_cursor objects_in(const heap_batch *b, size_t collection) {
    keyed run = ((const keyed *)b->runs.data)[collection];
    return (object_cursor){b, run.key, collection, run.value};
}

/* NULL after the last; `run` is then the next collection. */
static inline const heap_object *next_object(object_cursor *c) {
    const heap_object *objects = c->batch->objects.data;
    const keyed *runs = c->batch->runs.data;
    if (c->object == c->batch->objects.size / sizeof *objects ||
        objects[c->object].address != c->address) {
        if (++c->run == heap_run_count(c->batch) || runs[c->run].key != c->address) {
            return NULL;
        }
        c->object = runs[c->run].value;
    }
    return &objects[c->object++];
}

size_t heap_guess_extent(const heap_batch *b, size_t collection, h5reader_range *extent) {
    const keyed *runs = b->runs.data;
    const heap_object *first = (const heap_object *)b->objects.data + runs[collection].value;
    size_t next = collection + 1;
    while (next < heap_run_count(b) && runs[next].key == first->address) {
        next++;
    }
    /* A large object has a collection to itself. */
    uint64_t bytes = larger(USUAL_COLLECTION_BYTES,
                            2 * header_bytes(&b->format) + divide_up(first->bytes, 8) * 8);
    uint64_t limit = next < heap_run_count(b) ? runs[next].key : b->format.file_bytes;
    *extent = (h5reader_range){first->address, smaller(first->address + bytes, limit)};
    return next;
}

static h5reader_status fail_damaged(uint64_t address, const char *problem) {
    return FAIL(H5READER_ERROR_FORMAT,
                "the heap of its variable-length values is damaged at byte %" PRIu64 ": %s",
                address, problem);
}

/* An object's header is its index (2 bytes), 6 other bytes, and its size. Index 0 is free space,
 * whose size includes its header. `starts` gets the place of each header, by index. */
static h5reader_status find_objects(const heap_format *format, uint64_t address,
                                    const unsigned char *bytes, size_t size, size_t *starts,
                                    size_t start_count) {
    size_t header = header_bytes(format);
    for (size_t at = header; size - at >= header;) {
        size_t index = little_endian(bytes + at, 2);
        uint64_t length = little_endian(bytes + at + 8, format->length_bytes);
        uint64_t span = index == 0 ? length : saturating_sum(length, header);
        if (span < header || span > size - at) {
            return fail_damaged(address + at, "an object has an impossible size");
        }
        if (index < start_count) {
            starts[index] = at;
        }
        at = smaller(at + divide_up(span, 8) * 8, size);
    }
    return H5READER_OK;
}

static h5reader_status copy_objects(object_cursor wanted, const unsigned char *bytes, size_t size) {
    const heap_format *format = &wanted.batch->format;
    size_t start_count = 0;
    const heap_object *object = NULL;
    for (object_cursor c = wanted; (object = next_object(&c)) != NULL;) {
        start_count = larger(start_count, object->index + 1);
    }
    size_t *starts = allocate_zeroed(start_count, sizeof *starts);
    TRY(allocated(starts));
    h5reader_status status = find_objects(format, wanted.address, bytes, size, starts, start_count);
    while (status == H5READER_OK && (object = next_object(&wanted)) != NULL) {
        size_t at = starts[object->index];
        if (at == 0 || little_endian(bytes + at + 8, format->length_bytes) != object->bytes) {
            status = fail_damaged(wanted.address + at, "a value is missing, or has another length");
        } else {
            memcpy(object->to, bytes + at + header_bytes(format), object->bytes);
        }
    }
    free(starts);
    return status;
}

h5reader_status heap_take_collection(const heap_batch *b, size_t collection,
                                     const collection_source *source) {
    object_cursor wanted = objects_in(b, collection);
    size_t known = source->start_bytes;
    const unsigned char *start = source->start;
    unsigned char header[LONGEST_HEADER];
    if (known < header_bytes(&b->format)) {
        known = header_bytes(&b->format);
        start = header;
        TRY(source->read(source->context, wanted.address, known, header));
    }
    uint64_t size = little_endian(start + 8, b->format.length_bytes);
    if (memcmp(start, "GCOL\1", 5) != 0 || size < header_bytes(&b->format) ||
        size > b->format.file_bytes - wanted.address) {
        return fail_damaged(wanted.address, "no collection starts there");
    }
    if (size <= known) {
        return copy_objects(wanted, start, size);
    }
    unsigned char *whole = allocate(size, 1);
    TRY(allocated(whole));
    memcpy(whole, start, known);
    h5reader_status status =
        source->read(source->context, wanted.address + known, size - known, whole + known);
    if (status == H5READER_OK) {
        status = copy_objects(wanted, whole, size);
    }
    free(whole);
    return status;
}

h5reader_status heap_descend(heap_batch *b) {
    buffer copied = b->sequences;
    b->sequences = (buffer){0};
    b->objects.size = b->runs.size = 0;
    h5reader_status status = H5READER_OK;
    const pending_sequence *s = copied.data;
    for (size_t i = 0; i < copied.size / sizeof *s && status == H5READER_OK; i++) {
        status = unpack_values(b, s[i].base, s[i].stored, s[i].to, s[i].length);
    }
    buffer_free(&copied);
    return status;
}

void heap_clear(heap_batch *b) {
    for (size_t i = 0; i < b->blocks.size / sizeof(void *); i++) {
        free(((void **)b->blocks.data)[i]);
    }
    b->objects.size = b->runs.size = b->sequences.size = b->blocks.size = 0;
    b->held_bytes = b->room_bytes = 0;
}

void heap_free(heap_batch *b) {
    heap_clear(b);
    buffer_free(&b->objects);
    buffer_free(&b->runs);
    buffer_free(&b->sequences);
    buffer_free(&b->blocks);
}
