#include "hdf5/dataset.h"

#include "hdf5/conversion.h"
#include "hdf5/descriptors.h"
#include "hdf5/external.h"
#include "hdf5/filter_list.h"
#include "hdf5/plain_types.h"
#include "hdf5/types.h"

#include <hdf5.h>
#include <inttypes.h>

#define LARGEST_SMALL_DATASET (64 * MIB)

static void take_slow_path(stored_dataset *d, const char *reason) {
    if (d->route != ROUTE_HDF5 && d->route != ROUTE_MAPPED) {
        d->route = ROUTE_HDF5;
        d->info.slow_path_reason = reason;
    }
}

static h5reader_status describe_chunks(stored_dataset *d, hid_t creation) {
    hsize_t shape[H5S_MAX_RANK];
    unsigned flags = 0;
    if (H5Pget_chunk(creation, H5S_MAX_RANK, shape) != (int)d->geometry.axis_count ||
        H5Pget_chunk_opts(creation, &flags) < 0) {
        return FAIL(H5READER_ERROR_FORMAT, "its chunks do not match its shape");
    }
    d->geometry.chunked = true;
    for (size_t k = 0; k < d->geometry.axis_count; k++) {
        d->geometry.chunk_shape[k] = shape[k];
    }
    d->unfiltered_edge_chunks = (flags & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0;
    d->info.chunk_shape = d->geometry.chunk_shape;
    bool has_codecs = true;
    TRY(describe_filters(d, creation, &has_codecs));
    if (!has_codecs) {
        take_slow_path(d, "a filter that only HDF5 decodes");
    }
    return H5READER_OK;
}

static h5reader_status describe_layout(stored_dataset *d, hid_t creation) {
    switch (H5Pget_layout(creation)) {
    case H5D_CHUNKED:
        d->info.layout = "chunked";
        return describe_chunks(d, creation);
    case H5D_CONTIGUOUS:
        d->info.layout = "contiguous";
        if (H5Pget_external_count(creation) > 0) {
            d->info.layout = "external";
            take_slow_path(d, "external storage");
        }
        return H5READER_OK;
    case H5D_COMPACT:
        d->info.layout = "compact";
        take_slow_path(d, "compact storage");
        return H5READER_OK;
    case H5D_VIRTUAL:
        d->info.layout = "virtual";
        d->route = ROUTE_MAPPED;
        return H5READER_OK;
    default:
        return hdf5_fail(H5READER_ERROR_FORMAT, "its layout is unknown");
    }
}

/* A scalar is planned as one element on one axis, and a null dataspace as none. */
static void set_shape(stored_dataset *d, size_t axes, const hsize_t *shape) {
    geometry *g = &d->geometry;
    g->axis_count = larger(axes, 1);
    d->info = (h5reader_dataset_info){
        .axis_count = axes, .shape = g->shape, .size = 1, .filters = d->filter_names};
    for (size_t k = 0; k < g->axis_count; k++) {
        g->shape[k] = shape[k];
        d->info.size = saturating_product(d->info.size, shape[k]);
    }
}

/* Closes `space`. */
static h5reader_status describe_space(stored_dataset *d, hid_t space) {
    hsize_t shape[H5S_MAX_RANK];
    int axes = H5Sget_simple_extent_dims(space, shape, NULL);
    h5reader_status status =
        axes < 0 ? hdf5_fail(H5READER_ERROR_FORMAT, "its shape cannot be read") : H5READER_OK;
    if (axes <= 0) {
        shape[0] = H5Sget_simple_extent_type(space) == H5S_SCALAR;
    }
    set_shape(d, axes > 0 ? (size_t)axes : 0, shape);
    hdf5_close(space);
    return status;
}

static h5reader_status translate_and_route(stored_dataset *d, hid_t stored, const storage *heap) {
    bool as_stored = d->route == ROUTE_FILE;
    d->type = d->type != NULL ? d->type : find_plain_type(stored, &d->memory_type);
    TRY(d->type != NULL ? H5READER_OK
                        : translate_type(stored, &as_stored, &d->type, &d->memory_type));
    d->info.element = &d->type->info;
    d->geometry.element_bytes = d->type->bytes;
    TRY(geometry_complete(&d->geometry));
    if (d->type->info.holds_pointers && heap != NULL && d->route != ROUTE_MAPPED) {
        TRY(descriptors_open(d, stored, heap));
    }
    if (d->route == ROUTE_FILE && !as_stored && d->heap == NULL) {
        take_slow_path(d, "a type that only HDF5 converts");
    }
    return H5READER_OK;
}

/* Closes `stored`. `heap` is the file that holds any values of variable length, or NULL to leave
 * those to HDF5. */
static h5reader_status describe_type(stored_dataset *d, hid_t stored, const storage *heap) {
    h5reader_status status = translate_and_route(d, stored, heap);
    hdf5_close(stored);
    return status;
}

/* H5Dget_offset invents an address for storage that was never allocated, behind a user block. */
static h5reader_status locate_contiguous(stored_dataset *d) {
    uint64_t needed = saturating_product(d->info.size, d->geometry.element_bytes);
    uint64_t stored = H5Dget_storage_size(d->id);
    if (stored == 0) {
        d->route = ROUTE_FILL;
        return H5READER_OK;
    }
    d->geometry.offset = H5Dget_offset(d->id);
    if (stored < needed || saturating_sum(d->geometry.offset, needed) > d->storage->size) {
        return FAIL(H5READER_ERROR_FORMAT,
                    "it is damaged: its %" PRIu64 " bytes do not fit its storage", needed);
    }
    return H5READER_OK;
}

/* H5Dget_space would open every source of an unlimited mapping. A mapping has the stored shape too.
 */
static hid_t stored_space(const stored_dataset *d) {
    size_t mappings = 0;
    if (H5Pget_layout(d->creation) == H5D_VIRTUAL) {
        H5Pget_virtual_count(d->creation, &mappings);
    }
    return mappings > 0 ? H5Pget_virtual_vspace(d->creation, 0) : H5Dget_space(d->id);
}

/* Only a contiguous dataset has an offset, and knowing that spares a copy of its properties. The
 * offset that H5Dget_offset invents is one less than a user block's size, a power of two. */
static bool is_surely_contiguous(hid_t dataset) {
    uint64_t offset = H5Dget_offset(dataset);
    return (offset & (offset + 1)) != 0;
}

/* The storage of the file that holds the object, or NULL under another file driver. */
static storage *holder_of(const hdf5_file *file, hid_t object) {
    return file->has_own_driver ? driver_storage_of(object) : NULL;
}

/* `is_here` if it is known to lie in `d->file` itself. */
static h5reader_status describe_storage(stored_dataset *d, bool is_here) {
    object_place place;
    if (!locate_object(d->id, &place)) {
        return hdf5_fail(H5READER_ERROR_FORMAT, "its header cannot be read");
    }
    d->address = place.address;
    d->serial = scope_new_owner();
    d->handle_owner = d;
    storage *holder =
        is_here && d->file->storage != NULL ? d->file->storage : holder_of(d->file, d->id);
    d->is_linked = holder != d->file->storage;
    d->storage = holder != NULL ? storage_retain(holder) : NULL;
    if (is_surely_contiguous(d->id)) {
        h5reader_status status = describe_space(d, H5Dget_space(d->id));
        d->info.layout = "contiguous";
        return status;
    }
    d->creation = H5Dget_create_plist(d->id);
    if (d->creation < 0) {
        return hdf5_fail(H5READER_ERROR_FORMAT, "its properties cannot be read");
    }
    TRY(describe_space(d, stored_space(d)));
    TRY(describe_layout(d, d->creation));
    if (d->route != ROUTE_MAPPED) {
        hdf5_close(d->creation);
        d->creation = 0;
    }
    return H5READER_OK;
}

static h5reader_status open_by_name(stored_dataset *d, const hdf5_file *file, const char *name) {
    uint64_t earlier = current_scope()->files_opened;
    d->file = file;
    d->id = H5Dopen2(file->id, name, H5P_DEFAULT);
    return d->id < 0 ? hdf5_explain_refusal(file, name, H5READER_OBJECT_DATASET)
                     : describe_storage(d, current_scope()->files_opened == earlier);
}

/* Follows describe_storage. */
static h5reader_status describe_elements(stored_dataset *d) {
    if (d->storage == NULL) {
        take_slow_path(d, "another file driver than the library's");
    }
    TRY(describe_type(d, H5Dget_type(d->id), d->storage));
    stored_dataset *elements = d->heap != NULL ? &d->heap->descriptors : d;
    if (elements->route == ROUTE_FILE && !d->geometry.chunked) {
        TRY(locate_contiguous(elements));
    }
    if (d->heap != NULL) {
        d->route = ROUTE_HEAP;
        /* ROUTE_FILL would hand over all the descriptors at once. */
        elements->route = elements->route == ROUTE_FILL ? ROUTE_HDF5 : elements->route;
    }
    return H5READER_OK;
}

h5reader_status stored_open_dataset(stored_dataset *d, const hdf5_file *file, const char *name) {
    TRY(open_by_name(d, file, name));
    return describe_elements(d);
}

h5reader_status stored_adopt_dataset(stored_dataset *d, const hdf5_file *file, h5reader_hid id) {
    d->file = file;
    d->id = id;
    TRY(describe_storage(d, false));
    return describe_elements(d);
}

h5reader_status stored_open_reference(stored_dataset *d, const hdf5_file *file, h5reader_hid holder,
                                      uint64_t reference) {
    TRY(check_reference(reference));
    hid_t id = open_object_at(holder, reference);
    if (id < 0) {
        return hdf5_fail(H5READER_ERROR_NOT_FOUND, "the reference names no object");
    }
    H5I_type_t kind = H5Iget_type(id);
    if (kind == H5I_DATASET) {
        return stored_adopt_dataset(d, file, id);
    }
    hdf5_close(id);
    return refuse_object(kind == H5I_GROUP ? H5READER_OBJECT_GROUP : H5READER_OBJECT_OTHER,
                         H5READER_OBJECT_DATASET);
}

static void free_type(stored_dataset *d) {
    value_type_free(is_plain_type(d->type) ? NULL : d->type);
    d->type = NULL;
}

h5reader_status stored_read_as(stored_dataset *d, h5reader_hid memory_type) {
    take_slow_path(d, "a type that only HDF5 converts");
    d->geometry.offset = 0;
    hdf5_close(is_plain_type(d->type) ? 0 : d->memory_type);
    free_type(d);
    d->memory_type = H5I_INVALID_HID;
    return describe_type(d, H5Tcopy(memory_type), NULL);
}

/* H5Aopen_by_name is quicker than opening the object. But through an external link it ties the
 * attribute to the linking file, and then reads its strings from that file's heap. */
static hid_t open_within_file(hdf5_file *file, const char *object, const char *name) {
    hid_t near = hdf5_near(file, &object);
    uint64_t earlier = current_scope()->files_opened;
    hid_t id = H5Aopen_by_name(near, object, name, H5P_DEFAULT, H5P_DEFAULT);
    if (current_scope()->files_opened == earlier) {
        return id;
    }
    hdf5_close(id);
    return H5I_INVALID_HID;
}

/* Values that hold pointers are copied, since HDF5 may be gone by the time they are freed. */
static h5reader_status load_values(stored_dataset *d, bool is_attribute) {
    size_t bytes = d->type->bytes;
    unsigned char *read = allocate_zeroed(d->info.size, bytes);
    TRY(allocated(read));
    h5reader_status status = H5READER_OK;
    heap_batch batch = {0};
    if (d->info.size > 0 && d->heap != NULL) {
        status = descriptors_load_values(d, &batch, read);
    } else if (d->info.size > 0 && is_attribute && is_plain_type(d->type)) {
        status = H5Aread(d->id, d->memory_type, read) < 0 ? stored_read_failure(d) : H5READER_OK;
    } else if (d->info.size > 0) {
        status =
            is_attribute ? read_attribute_values(d, read) : read_spaces(d, H5S_ALL, H5S_ALL, read);
    }
    if (!d->type->info.holds_pointers) {
        d->values = read;
        return status;
    }
    if (status == H5READER_OK) {
        size_t failed = 0;
        d->values = allocate_zeroed(d->info.size, bytes);
        status =
            d->values == NULL
                ? H5READER_ERROR_MEMORY
                : convert_values(d->type, H5READER_NATIVE,
                                 (value_run){read, bytes, d->values, bytes, d->info.size}, &failed);
    }
    if (d->heap == NULL) {
        reclaim_values(d->memory_type, d->info.size, read);
    }
    heap_free(&batch);
    free(read);
    return status;
}

static h5reader_status hold_in_memory(stored_dataset *d, bool is_attribute) {
    h5reader_status status = load_values(d, is_attribute);
    d->route = ROUTE_MEMORY;
    d->geometry.chunked = false;
    return status == H5READER_OK ? geometry_complete(&d->geometry) : status;
}

/* `d->id` is open, and `holder` is the storage of its file. */
static h5reader_status load_attribute(stored_dataset *d, const storage *holder) {
    hid_t stored = H5Aget_type(d->id);
    d->type = find_plain_type(stored, &d->memory_type);
    h5reader_status status = H5READER_OK;
    if (d->needs_no_shape && d->type != NULL && H5Aget_storage_size(d->id) == d->type->bytes) {
        set_shape(d, 0, &(hsize_t){1});
    } else {
        status = describe_space(d, H5Aget_space(d->id));
    }
    d->info.layout = "attribute";
    d->route = ROUTE_HDF5;
    status = status == H5READER_OK ? translate_and_route(d, stored, holder) : status;
    hdf5_close(stored);
    return status == H5READER_OK ? hold_in_memory(d, true) : status;
}

h5reader_status stored_open_attribute_of(stored_dataset *d, const hdf5_file *file,
                                         h5reader_hid object, const storage *holder,
                                         const char *name) {
    d->file = file;
    d->is_linked = holder != file->storage;
    d->id = H5Aopen(object, name, H5P_DEFAULT);
    if (d->id >= 0) {
        return load_attribute(d, holder);
    }
    h5reader_status status = hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot open the attribute");
    return *name == '\0' || H5Aexists(object, name) == 0 ? refuse_attribute(name) : status;
}

/* Whether H5Dread would need a plugin for a filter that one of the codecs can undo. */
static bool uses_plugin_filter(const stored_dataset *d) {
    for (size_t i = 0; i < d->filters.count; i++) {
        const codec_entry *codec = d->filters.steps[i].codec;
        if (codec != NULL && codec->info.filter_id >= H5Z_FILTER_RESERVED) {
            return true;
        }
    }
    return false;
}

/* One that H5Dread cannot be trusted with stays an ordinary dataset. */
static h5reader_status open_small_dataset(stored_dataset *d, const hdf5_file *file,
                                          const char *name) {
    TRY(open_by_name(d, file, name));
    bool is_ordinary = d->route == ROUTE_MAPPED ||
                       (d->route == ROUTE_FILE && d->storage != NULL && uses_plugin_filter(d));
    d->route = is_ordinary ? d->route : ROUTE_HDF5;
    TRY(is_ordinary ? describe_elements(d) : describe_type(d, H5Dget_type(d->id), d->storage));
    if (saturating_product(d->info.size, d->type->bytes) > LARGEST_SMALL_DATASET) {
        return FAIL(
            H5READER_ERROR_LIMIT,
            "it is larger than the 64 MiB that are read as a small value; read a selection");
    }
    if (is_ordinary) {
        return H5READER_OK;
    }
    TRY(external_check_holds(d->heap != NULL ? &d->heap->descriptors : d,
                             (h5reader_range){0, d->info.size}));
    return hold_in_memory(d, false);
}

h5reader_status stored_open_value(stored_dataset *d, hdf5_file *file, const char *object,
                                  const char *name) {
    if (name == NULL) {
        return open_small_dataset(d, file, object);
    }
    d->file = file;
    d->id = file->storage != NULL ? open_within_file(file, object, name) : H5I_INVALID_HID;
    if (d->id >= 0) {
        return load_attribute(d, file->storage);
    }
    TRY(current_scope()->first_failure.status); /* a failed read is not tried again */
    hid_t opened = H5Oopen(file->id, object, H5P_DEFAULT);
    if (opened < 0) {
        return hdf5_explain_refusal(file, object, H5READER_OBJECT_OTHER);
    }
    h5reader_status status =
        stored_open_attribute_of(d, file, opened, holder_of(file, opened), name);
    hdf5_close(opened);
    return status;
}

void stored_close(stored_dataset *d) {
    stored_close_handles(d);
    if (!d->borrows_values) {
        if (d->route == ROUTE_MEMORY && d->values != NULL) {
            free_native(d->type, d->values, d->type->bytes, d->info.size);
        }
        free(d->values);
    }
    descriptors_free(d->heap);
    pipeline_free(&d->filters);
    free_type(d);
    storage_release(d->storage);
}

h5reader_status stored_blame(const stored_dataset *d, h5reader_status status) {
    if (status != H5READER_OK) {
        failure_locate(d->file->meter->path, d->blamed != NULL ? d->blamed->name : d->info.name);
    }
    return status;
}
