#include "hdf5/light.h"

#include "base/locks.h"
#include "hdf5/chunk_tree.h"
#include "hdf5/descriptors.h"
#include "hdf5/plain_types.h"

enum { MOST_HANDLES = 256 };

/* The light datasets whose id is open. Under the lock. */
static struct {
    lru_list list;
    size_t count;
} handles;

static bool is_alive(const stored_dataset *d) {
    return d->file->generation == hdf5_generation();
}

static void close_id(stored_dataset *d) {
    if (d->is_light && d->id > 0) {
        lru_remove(&handles.list, &d->among_handles);
        handles.count--;
    }
    hdf5_close(is_alive(d) ? d->id : 0);
    d->id = 0;
}

static void keep_id(stored_dataset *d) {
    lru_add(&handles.list, &d->among_handles);
    if (++handles.count > MOST_HANDLES) {
        close_id(LRU_ENTRY(handles.list.oldest, stored_dataset, among_handles));
    }
}

static void close_all(stored_dataset *d) {
    if (is_plain_type(d->type)) {
        d->memory_type = 0;
    }
    h5reader_hid *types[] = {&d->memory_type, &d->creation,
                             d->heap != NULL ? &d->heap->descriptors.memory_type : NULL};
    for (size_t i = 0; i < 3 && types[i] != NULL; i++) {
        hdf5_close(is_alive(d) ? *types[i] : 0);
        *types[i] = 0;
    }
    close_id(d);
}

static stored_dataset *elements_of(stored_dataset *d) {
    return d->route == ROUTE_HEAP ? &d->heap->descriptors : d;
}

h5reader_status stored_locate_index(stored_dataset *d) {
    return elements_of(d)->route == ROUTE_FILE && d->geometry.chunked
               ? chunk_tree_locate(elements_of(d))
               : H5READER_OK;
}

void stored_make_light(stored_dataset *d) {
    if (d->route == ROUTE_MEMORY || (elements_of(d)->route == ROUTE_FILE && !d->geometry.chunked)) {
        close_all(d);
    } else {
        keep_id(d);
    }
    d->is_light = true;
}

/* The types for H5Dread come of describing the dataset, so that is done once more. */
static h5reader_status open_with_types(stored_dataset *d, h5reader_hid id) {
    stored_dataset again = {0};
    h5reader_status status = stored_adopt_dataset(&again, d->file, id);
    if (status == H5READER_OK && (again.type->bytes != d->type->bytes ||
                                  is_plain_type(again.type) != is_plain_type(d->type) ||
                                  (again.heap == NULL) != (d->heap == NULL))) {
        status = FAIL(H5READER_ERROR_MISMATCH, "this rank finds another type than was described");
    }
    if (status == H5READER_OK) {
        d->id = again.id;
        d->memory_type = again.memory_type;
        again.id = again.memory_type = 0;
    }
    if (status == H5READER_OK && d->heap != NULL) {
        d->heap->descriptors.memory_type = again.heap->descriptors.memory_type;
        again.heap->descriptors.memory_type = 0;
    }
    stored_close(&again);
    return status;
}

static h5reader_status open_by_address(stored_dataset *d, hdf5_file *file) {
    TRY(hdf5_file_ready(file));
    h5reader_hid id = open_object_at(file->id, d->address);
    if (id < 0) {
        return hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot open it");
    }
    if (d->memory_type <= 0) {
        return open_with_types(d, id);
    }
    d->id = id;
    return H5READER_OK;
}

h5reader_status stored_need_handle(stored_dataset *d) {
    stored_dataset *owner = d->handle_owner;
    if (owner == NULL || !owner->is_light) {
        return H5READER_OK;
    }
    if (owner->id > 0) {
        lru_touch(&handles.list, &owner->among_handles);
    } else {
        hdf5_file *file = (hdf5_file *)owner->file; /* it changes only under the lock */
        h5reader_status status = open_by_address(owner, file);
        file->read_failed |= current_scope()->first_failure.status != H5READER_OK;
        TRY(status);
        keep_id(owner);
    }
    d->id = owner->id;
    return H5READER_OK;
}

void stored_close_handles(stored_dataset *d) {
    /* Another thread may be closing a light dataset's id, but never its type. */
    if (d->file == NULL ||
        (d->is_light ? d->memory_type <= 0 : d->id <= 0 && d->memory_type <= 0)) {
        return;
    }
    if (is_alive(d)) {
        h5reader_lock_hdf5();
        close_all(d);
        h5reader_unlock_hdf5();
    } else { /* h5reader_lock_hdf5 would start HDF5 again */
        lock_take(LOCK_HDF5);
        close_all(d);
        lock_release(LOCK_HDF5);
    }
}
