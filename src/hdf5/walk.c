#include "hdf5/walk.h"

#include "base/arithmetic.h"
#include "hdf5/dataset.h"
#include "hdf5/description.h"

#include <hdf5.h>

/* A larger one is listed, but read on demand. */
enum { LARGEST_ATTRIBUTE = 4096 };

h5reader_status locate_group(const hdf5_file *file, const char *path, uint64_t *address) {
    hid_t group = H5Gopen2(file->id, path, H5P_DEFAULT);
    if (group < 0) {
        return hdf5_explain_refusal(file, path, H5READER_OBJECT_GROUP);
    }
    object_place place;
    bool is_here = file->storage != NULL && driver_storage_of(group) == file->storage &&
                   locate_object(group, &place);
    *address = is_here ? place.address : 0;
    hdf5_close(group);
    return H5READER_OK;
}

typedef struct {
    const hdf5_file *file;
    object_place place;
    object_record head;
    buffer entries, bytes;
    uint64_t room;
    h5reader_status status; /* only of what must end the walk */
} recording;

static uint64_t record_size(const recording *r) {
    return divide_up(sizeof r->head + r->entries.size + r->bytes.size, 8) * 8;
}

static uint64_t cost_of(const recording *r) {
    return record_size(r) + (uint64_t)r->head.link_count * BYTES_AN_ADDRESS;
}

/* Gives what HDF5's iterations expect: 0 to go on. */
static herr_t add_entry(recording *r, record_entry entry, const char *name) {
    entry.name = (uint32_t)r->bytes.size;
    if (r->status == H5READER_OK) {
        r->status = buffer_append(&r->bytes, name, strlen(name) + 1);
    }
    if (r->status == H5READER_OK) {
        r->status = buffer_append(&r->entries, &entry, sizeof entry);
    }
    return r->status == H5READER_OK && cost_of(r) <= r->room ? 0 : 1;
}

static herr_t add_link(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    recording *r = context;
    record_entry entry = {.is_hard_link = link->type == H5L_TYPE_HARD};
    object_place target;
    if (entry.is_hard_link) {
        entry.address = address_of_link(link);
    } else if (link->type == H5L_TYPE_SOFT && locate_named(group, name, &target) &&
               target.file_number == r->place.file_number) {
        entry.address = target.address;
    }
    r->head.link_count++;
    return add_entry(r, entry, name);
}

/* Closes `d`, which `opened` tells the outcome of opening. */
static record_span add_description(recording *r, stored_dataset *d, h5reader_status opened,
                                   uint64_t largest) {
    size_t offset = r->bytes.size;
    if (opened == H5READER_ERROR_MEMORY) {
        r->status = opened;
    } else if (opened == H5READER_OK && can_be_described(d)) {
        r->status = description_write(d, &r->bytes);
    }
    stored_close(d);
    r->bytes.size = r->bytes.size - offset <= largest ? r->bytes.size : offset;
    return (record_span){(uint32_t)offset, (uint32_t)(r->bytes.size - offset)};
}

static herr_t add_attribute(hid_t object, const char *name, const H5A_info_t *info, void *context) {
    recording *r = context;
    record_entry entry = {0};
    if (info->data_size <= LARGEST_ATTRIBUTE) {
        stored_dataset d = {0};
        h5reader_status opened =
            stored_open_attribute_of(&d, r->file, object, r->file->storage, name);
        entry.description = add_description(r, &d, opened, UINT64_C(2) * LARGEST_ATTRIBUTE);
    }
    r->head.attribute_count++;
    return add_entry(r, entry, name);
}

/* To give a large group's links in order, HDF5 first holds them all. So they are counted first. */
static bool add_links(recording *r, hid_t group) {
    H5G_info_t info;
    if (H5Gget_info(group, &info) < 0) {
        return false;
    }
    if (info.nlinks > r->room / BYTES_AN_ADDRESS) {
        r->room = 0;
        return false;
    }
    return H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, add_link, r) == 0;
}

/* Takes over `object`. False if HDF5 cannot list it, or the record outgrew its room. */
static bool fill_record(recording *r, hid_t object) {
    bool is_whole = locate_object(object, &r->place);
    r->head.address = r->place.address;
    r->head.kind = (uint16_t)r->place.kind;
    r->head.has_several_links = r->place.has_several_links;
    if (is_whole && r->place.kind == H5READER_OBJECT_GROUP) {
        is_whole = add_links(r, object);
    }
    if (is_whole) {
        is_whole = H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, add_attribute, r) == 0;
    }
    if (is_whole && r->place.kind == H5READER_OBJECT_DATASET) {
        stored_dataset d = {0};
        h5reader_status opened = stored_adopt_dataset(&d, r->file, object);
        opened = opened == H5READER_OK ? stored_locate_index(&d) : opened;
        r->head.description = add_description(r, &d, opened, r->room);
    } else {
        hdf5_close(object);
    }
    return is_whole;
}

static h5reader_status append_record(recording *r, buffer *records) {
    r->head.size = (uint32_t)record_size(r);
    size_t end = records->size + r->head.size;
    TRY(buffer_append(records, &r->head, sizeof r->head));
    TRY(buffer_append(records, r->entries.data, r->entries.size));
    TRY(buffer_append(records, r->bytes.data, r->bytes.size));
    return buffer_append(records, &(uint64_t){0}, end - records->size);
}

h5reader_status record_object(const hdf5_file *file, uint64_t address, buffer *records,
                              uint64_t *room) {
    recording r = {.file = file, .room = smaller(*room, GIB)};
    hid_t object = open_object_at(file->id, address);
    bool is_whole = object >= 0 && fill_record(&r, object);
    if (cost_of(&r) > r.room) {
        *room = 0;
    } else if (is_whole && r.status == H5READER_OK) {
        *room -= cost_of(&r);
        r.status = append_record(&r, records);
    }
    buffer_free(&r.entries);
    buffer_free(&r.bytes);
    TRY(current_scope()->first_failure.status);
    return r.status;
}
