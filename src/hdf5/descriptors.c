#include "hdf5/descriptors.h"

#include "hdf5/conversion.h"
#include "hdf5/file_format.h"
#include "hdf5/filter_list.h"
#include "hdf5/types.h"

#include <hdf5.h>

/* Stored bytes are read as a bit field of their size, which this odd precision marks as ours. An
 * opaque type would be the natural choice, but h5py converts strings to one, and in HDF5 2.2
 * whoever registers second for the same two classes fails. */
enum { MARKING_PRECISION = 7 };

/* A conversion that changes nothing. With it H5Dread and H5Aread give the descriptors of compact
 * data, of attributes and of fill values. */
static herr_t keep_stored_bytes(hid_t from, hid_t to, H5T_cdata_t *step, size_t count,
                                size_t stride, size_t background_stride, void *values,
                                void *background, hid_t transfer) {
    (void)count, (void)stride, (void)background_stride, (void)values, (void)background,
        (void)transfer;
    if (step->command != H5T_CONV_INIT) {
        return 0;
    }
    bool is_ours = H5Tget_precision(to) == MARKING_PRECISION;
    return is_ours && H5Tget_size(from) == H5Tget_size(to) ? 0 : -1;
}

/* HDF5 looks only at the classes of the two types that a conversion is registered with. */
static bool register_conversion(hid_t bits) {
    static unsigned registered_in = UINT_MAX;
    if (registered_in == hdf5_generation()) {
        return true;
    }
    const hid_t classes[] = {H5Tvlen_create(H5T_NATIVE_CHAR), H5Tcreate(H5T_COMPOUND, 1),
                             H5Tarray_create2(H5T_NATIVE_CHAR, 1, &(hsize_t){1})};
    bool registered = true;
    for (size_t i = 0; i < LENGTH_OF(classes); i++) {
        registered &= H5Tregister(H5T_PERS_SOFT, "h5reader_descriptors", classes[i], bits,
                                  keep_stored_bytes) >= 0;
        hdf5_close(classes[i]);
    }
    registered_in = registered ? hdf5_generation() : registered_in;
    return registered;
}

h5reader_hid descriptors_memory_type(size_t bytes) {
    hid_t bits = H5Tcopy(H5T_NATIVE_B8);
    if (H5Tset_size(bits, bytes) < 0 || H5Tset_precision(bits, MARKING_PRECISION) < 0 ||
        !register_conversion(bits)) {
        hdf5_close(bits);
        return H5I_INVALID_HID;
    }
    return bits;
}

/* HDF5 hands out a type with a pointer in place of each descriptor, and has moved the fields behind
 * it by the difference. This undoes that. False if the fields then do not fit. */
static bool restore_stored_sizes(value_type *t, size_t descriptor);

static bool restore_stored_offsets(value_type *t, size_t descriptor) {
    size_t count = t->info.member_count;
    size_t *moved = allocate(count, sizeof *moved);
    bool fits = moved != NULL;
    if (fits) {
        memcpy(moved, t->source_offsets, count * sizeof *moved);
    }
    for (size_t i = 0; fits && i < count; i++) {
        value_type *field = (value_type *)field_of(t, i);
        size_t bytes_in_memory = field->bytes;
        fits = restore_stored_sizes(field, descriptor);
        size_t growth = field->bytes - bytes_in_memory; /* wraps around if it shrinks */
        for (size_t j = 0; growth != 0 && j < count; j++) {
            t->source_offsets[j] += moved[j] > moved[i] ? growth : 0;
        }
        t->bytes += growth;
    }
    for (size_t i = 0; fits && i < count; i++) {
        fits = saturating_sum(t->source_offsets[i], field_of(t, i)->bytes) <= t->bytes;
    }
    free(moved);
    return fits;
}

static bool restore_stored_sizes(value_type *t, size_t descriptor) {
    value_type *base = (value_type *)base_of(t);
    if (!t->info.holds_pointers) {
        return true;
    }
    if (t->info.type_class == H5READER_CLASS_COMPOUND) {
        return restore_stored_offsets(t, descriptor);
    }
    bool fits = base == NULL || restore_stored_sizes(base, descriptor);
    t->bytes = t->info.type_class == H5READER_CLASS_ARRAY && base != NULL
                   ? saturating_product(t->array_length, base->bytes)
                   : descriptor;
    return fits;
}

static h5reader_status describe_descriptors(const stored_dataset *d, heap_values *heap) {
    stored_dataset *raw = &heap->descriptors;
    *raw = *d;
    raw->blamed = &d->info;
    raw->heap = NULL;
    raw->type = NULL;
    raw->memory_type = H5I_INVALID_HID;
    hid_t opaque = H5Tcreate(H5T_OPAQUE, heap->stored_type->bytes);
    bool as_stored = true;
    h5reader_status status = translate_type(opaque, &as_stored, &raw->type, &raw->memory_type);
    hdf5_close(opaque);
    TRY(status);
    hdf5_close(raw->memory_type);
    raw->memory_type = descriptors_memory_type(heap->stored_type->bytes);
    if (raw->memory_type < 0) {
        return FAIL(H5READER_ERROR_MEMORY, "HDF5 cannot make a type for its descriptors");
    }
    raw->geometry.element_bytes = heap->stored_type->bytes;
    return geometry_complete(&raw->geometry);
}

h5reader_status descriptors_open(stored_dataset *d, h5reader_hid stored, const storage *holder) {
    value_type *stored_type = NULL;
    file_format format;
    TRY(file_format_of(d->id, &format));
    TRY(format.lies_at_addresses ? translate_stored_type(stored, d->memory_type, &stored_type)
                                 : H5READER_OK);
    if (stored_type == NULL) {
        return H5READER_OK;
    }
    heap_values *heap = d->heap = allocate_zeroed(1, sizeof *heap);
    if (heap == NULL) {
        value_type_free(stored_type);
        return H5READER_ERROR_MEMORY;
    }
    heap->stored_type = stored_type;
    heap->format =
        (heap_format){format.base, holder->size, format.address_bytes, format.length_bytes};
    if (!restore_stored_sizes(stored_type, descriptor_bytes(&heap->format))) {
        return FAIL(H5READER_ERROR_FORMAT, "its type is damaged: a field lies outside it");
    }
    return describe_descriptors(d, heap);
}

void descriptors_free(heap_values *heap) {
    if (heap != NULL) {
        free(heap->descriptors.values);
        value_type_free(heap->descriptors.type);
        value_type_free(heap->stored_type);
        free(heap);
    }
}

static h5reader_status read_as_metadata(const void *dataset, uint64_t offset, uint64_t bytes,
                                        void *out) {
    return driver_read_metadata(((const stored_dataset *)dataset)->id, offset, bytes, out);
}

static h5reader_status unpack_all(const stored_dataset *d, heap_batch *batch, unsigned char *stored,
                                  unsigned char *values) {
    const stored_dataset *raw = &d->heap->descriptors;
    if (H5Iget_type(d->id) != H5I_ATTR) {
        TRY(read_spaces(raw, H5S_ALL, H5S_ALL, stored));
    } else if (H5Aread(d->id, raw->memory_type, stored) < 0) {
        return stored_read_failure(d);
    }
    for (uint64_t i = 0; i < d->info.size; i++) {
        TRY(heap_unpack(batch, d->heap->stored_type, stored + i * raw->type->bytes,
                        values + i * d->type->bytes));
    }
    return H5READER_OK;
}

h5reader_status descriptors_load_values(const stored_dataset *d, heap_batch *batch,
                                        unsigned char *values) {
    batch->format = d->heap->format;
    unsigned char *stored = allocate_zeroed(d->info.size, d->heap->stored_type->bytes);
    TRY(allocated(stored));
    h5reader_status status = unpack_all(d, batch, stored, values);
    free(stored);
    TRY(status);
    const collection_source file = {.read = read_as_metadata, .context = d};
    while (heap_run_count(batch) > 0) {
        TRY(heap_group(batch));
        for (size_t collection = 0; collection < heap_run_count(batch);) {
            TRY(heap_take_collection(batch, collection, &file));
            collection = heap_guess_extent(batch, collection, &(h5reader_range){0});
        }
        TRY(heap_descend(batch));
    }
    return H5READER_OK;
}
