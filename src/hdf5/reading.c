#include "hdf5/reading.h"

#include "base/locks.h"
#include "hdf5/conversion.h"
#include "hdf5/external.h"
#include "hdf5/types.h"

#include <hdf5.h>

/* For fewer chunks, an open handle is quicker: HDF5 keeps the nodes that it has read. */
enum { FEWEST_CHUNKS_FOR_TREE = 24 };

static h5reader_status finish(driver_scope *scope, h5reader_status status) {
    status = scope_end(scope, status);
    h5reader_unlock_hdf5();
    return status;
}

static h5reader_status begin(stored_dataset *d, driver_scope *scope) {
    TRY(hdf5_check_alive(d->file->generation));
    h5reader_lock_hdf5();
    scope_begin(scope, d->file->meter, d->file->owner);
    h5reader_status status = stored_need_handle(d);
    return status == H5READER_OK ? status : finish(scope, status);
}

/* Into the corner of an array of `memory_shape`, or of the box's own shape if that is NULL. */
static h5reader_status read_box(const stored_dataset *d, const box *b, const uint64_t *memory_shape,
                                void *out) {
    if (d->info.axis_count == 0) {
        return read_spaces(d, H5S_ALL, H5S_ALL, out);
    }
    const hsize_t corner[H5S_MAX_RANK] = {0};
    hsize_t start[H5S_MAX_RANK];
    hsize_t count[H5S_MAX_RANK];
    hsize_t shape[H5S_MAX_RANK];
    for (size_t k = 0; k < d->info.axis_count; k++) {
        start[k] = b->begin[k];
        count[k] = smaller(b->end[k], d->geometry.shape[k]) - b->begin[k];
        shape[k] = memory_shape != NULL ? memory_shape[k] : count[k];
    }
    hid_t file = H5Dget_space(d->id);
    hid_t memory = H5Screate_simple((int)d->info.axis_count, shape, NULL);
    h5reader_status status =
        H5Sselect_hyperslab(file, H5S_SELECT_SET, start, NULL, count, NULL) < 0 ||
                H5Sselect_hyperslab(memory, H5S_SELECT_SET, corner, NULL, count, NULL) < 0
            ? hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot select a block of it")
            : read_spaces(d, memory, file, out);
    hdf5_close(memory);
    hdf5_close(file);
    return status;
}

static void chunk_origin(const geometry *g, uint64_t chunk, hsize_t *coordinates) {
    uint64_t origin[H5READER_MAX_AXES];
    geometry_chunk_origin(g, chunk, origin);
    for (size_t k = 0; k < g->axis_count; k++) {
        coordinates[k] = origin[k];
    }
}

static box box_at_chunk(const geometry *g, uint64_t chunk, bool whole) {
    box b = {0};
    if (g->chunked) {
        geometry_chunk_origin(g, chunk, b.begin);
    }
    for (size_t k = 0; k < g->axis_count; k++) {
        b.end[k] = b.begin[k] + (whole ? g->chunk_shape[k] : 1);
    }
    return b;
}

static bool may_fill(const stored_dataset *d) {
    return !d->refuses_fill &&
           (d->storage == NULL || !d->storage->has_own_writer || d->file->fills_missing_sources);
}

static h5reader_status check_may_fill(const stored_dataset *d) {
    if (may_fill(d)) {
        return H5READER_OK;
    }
    return d->refuses_fill
               ? FAIL(H5READER_ERROR_UNSUPPORTED, "it has unwritten elements")
               : FAIL(H5READER_ERROR_IO,
                      "some of its elements are not in the file, which this program has open for "
                      "writing; flush or close it first, or set missing_sources=fill if they were "
                      "never written");
}

static bool is_written(const stored_dataset *d, uint64_t unit) {
    if (!d->geometry.chunked) {
        return H5Dget_storage_size(d->id) > 0;
    }
    hsize_t bytes = 0;
    hsize_t origin[H5S_MAX_RANK];
    chunk_origin(&d->geometry, unit, origin);
    return H5Dget_chunk_storage_size(d->id, origin, &bytes) >= 0 && bytes > 0;
}

h5reader_status read_units(stored_dataset *d, h5reader_range units, void *out) {
    const geometry *g = &d->geometry;
    /* HDF5 leaves the buffer alone where there is neither data nor a fill value. */
    memset(out, 0, (units.end - units.begin) * g->unit_bytes);
    driver_scope scope;
    TRY(begin(d, &scope));
    if (!may_fill(d) && !is_written(d, units.begin)) {
        return finish(&scope, check_may_fill(d));
    }
    if (g->chunked) {
        box b = box_at_chunk(g, units.begin, true);
        return finish(&scope, read_box(d, &b, g->chunk_shape, out));
    }
    h5reader_status status = H5READER_OK;
    for (h5reader_range rest = units; rest.begin < rest.end && status == H5READER_OK;) {
        box b;
        unsigned char *next = (unsigned char *)out + (rest.begin - units.begin) * g->element_bytes;
        rest.begin += leading_box(g->axis_count, g->shape, rest, &b);
        status = read_box(d, &b, NULL, next);
    }
    /* Afterwards, so that a change during the read is seen too. It names a cause better than HDF5.
     */
    h5reader_status external = external_check_holds(d, units);
    return finish(&scope, external != H5READER_OK ? external : status);
}

void release_units(const stored_dataset *d, h5reader_range units, void *out) {
    const geometry *g = &d->geometry;
    if (d->type->info.holds_pointers && d->file->generation == hdf5_generation()) {
        h5reader_lock_hdf5();
        reclaim_values(d->memory_type,
                       (units.end - units.begin) * (g->unit_bytes / g->element_bytes), out);
        h5reader_unlock_hdf5();
    }
}

/* An element that HDF5 produces without reading the file is the fill value. */
static h5reader_status read_fill_value(stored_dataset *d, driver_scope *scope, uint64_t chunk) {
    TRY(check_may_fill(d));
    unsigned char *value = allocate_zeroed(1, d->geometry.element_bytes);
    TRY(allocated(value));
    box b = box_at_chunk(&d->geometry, chunk, false);
    uint64_t earlier_reads = scope->data_reads;
    h5reader_status status = read_box(d, &b, NULL, value);
    if (status == H5READER_OK && scope->data_reads != earlier_reads) {
        status = FAIL(H5READER_ERROR_FORMAT, "HDF5 cannot say where its data lies");
    }
    if (status == H5READER_OK && d->values == NULL) {
        d->values = value;
    } else {
        free(value);
    }
    return status;
}

h5reader_status load_fill_value(stored_dataset *d) {
    driver_scope scope;
    TRY(begin(d, &scope));
    return finish(&scope, d->values != NULL ? H5READER_OK : read_fill_value(d, &scope, 0));
}

/* H5Dread_chunk fails alike for a missing chunk and a damaged index. The first failure of a kind is
 * put to H5Dread, which tells them apart. */
static h5reader_status confirm_missing(stored_dataset *d, driver_scope *scope, uint64_t chunk) {
    uint64_t signature = hdf5_failure_signature();
    TRY(scope->first_failure.status);
    if (signature != d->missing_signature) {
        TRY(read_fill_value(d, scope, chunk));
        d->missing_signature = signature;
    }
    return H5READER_OK;
}

/* The H5Dget_chunk_info calls take time linear in the dataset, and can give another chunk's
 * address. So H5Dread_chunk is asked instead, and the driver notes its request without reading. */
static h5reader_status ask_hdf5(stored_dataset *d, driver_scope *scope, chunk_location *location) {
    hsize_t coordinates[H5S_MAX_RANK];
    chunk_origin(&d->geometry, location->chunk, coordinates);
    uint64_t earlier_reads = scope->data_reads;
    uint32_t skipped = 0;
    char untouched = 0;
    scope->locating = true;
#if H5_VERSION_GE(2, 0, 0)
    size_t room = SIZE_MAX;
    herr_t result = H5Dread_chunk2(d->id, H5P_DEFAULT, coordinates, &skipped, &untouched, &room);
#else
    herr_t result = H5Dread_chunk(d->id, H5P_DEFAULT, coordinates, &skipped, &untouched);
#endif
    scope->locating = false;
    if (result < 0) {
        return confirm_missing(d, scope, location->chunk);
    }
    /* A zeroed entry has no bytes, or lies where the superblock does. */
    if (scope->data_reads != earlier_reads + 1 || scope->last_data.begin == scope->last_data.end ||
        scope->last_data.begin == 0) {
        return fail_damaged_index();
    }
    location->offset = scope->last_data.begin;
    location->bytes = scope->last_data.end - scope->last_data.begin;
    location->skipped_filters = skipped;
    return H5READER_OK;
}

static h5reader_status choose_tree(stored_dataset *d, size_t count, bool *uses_tree) {
    lock_take(LOCK_HDF5);
    const stored_dataset *owner = d->handle_owner != NULL ? d->handle_owner : d;
    *uses_tree = d->tree.root != 0 && (count >= FEWEST_CHUNKS_FOR_TREE || owner->id <= 0);
    lock_release(LOCK_HDF5);
    if (*uses_tree || count < FEWEST_CHUNKS_FOR_TREE) {
        return hdf5_check_alive(d->file->generation);
    }
    driver_scope scope;
    TRY(begin(d, &scope));
    h5reader_status status = chunk_tree_locate(d);
    *uses_tree = d->tree.root != 0;
    return finish(&scope, status);
}

/* HDF5 decides on every chunk that the tree, if there is one, did not give. */
static h5reader_status ask_for_the_rest(stored_dataset *d, chunk_location *locations,
                                        size_t count) {
    size_t i = 0;
    while (i < count && locations[i].bytes > 0) {
        i++;
    }
    if (i == count) {
        return H5READER_OK;
    }
    driver_scope scope;
    TRY(begin(d, &scope));
    h5reader_status status = H5READER_OK;
    for (; i < count && status == H5READER_OK; i++) {
        status = locations[i].bytes == 0 ? ask_hdf5(d, &scope, &locations[i]) : status;
    }
    return finish(&scope, status);
}

static bool is_at_edge(const geometry *g, uint64_t chunk) {
    box b = box_at_chunk(g, chunk, true);
    bool reaches_past = false;
    for (size_t k = 0; k < g->axis_count; k++) {
        reaches_past |= b.end[k] > g->shape[k];
    }
    return reaches_past;
}

/* The tree is read without the lock, since a user's source on a worker thread may need it. */
h5reader_status locate_chunks(stored_dataset *d, leaf_readers readers, chunk_location *locations,
                              size_t count) {
    for (size_t i = 0; i < count; i++) {
        locations[i] = (chunk_location){.chunk = locations[i].chunk};
    }
    bool uses_tree = false;
    TRY(choose_tree(d, count, &uses_tree));
    TRY(uses_tree ? chunk_tree_find(d, readers, locations, count) : H5READER_OK);
    TRY(ask_for_the_rest(d, locations, count));
    for (size_t i = 0; d->unfiltered_edge_chunks && i < count; i++) {
        if (is_at_edge(&d->geometry, locations[i].chunk)) {
            locations[i].skipped_filters = UINT32_MAX;
        }
    }
    return H5READER_OK;
}
