#include "hdf5/mapped.h"

#include "base/locks.h"
#include "hdf5/source_versions.h"
#include "hdf5/types.h"
#include "hdf5/virtual_layout.h"

#include <hdf5.h>

enum { DEEPEST_NESTING = 8 };

typedef struct {
    size_t axis;
    uint64_t length;
} measurement;

static h5reader_status measure(void *context, const stored_dataset *source) {
    measurement *m = context;
    if (source != NULL && m->axis >= source->geometry.axis_count) {
        return FAIL(H5READER_ERROR_FORMAT, "it has fewer axes than it is mapped with");
    }
    m->length = source != NULL ? source->geometry.shape[m->axis] : NO_INDEX;
    return H5READER_OK;
}

/* Where the ranks share metadata, rank 0 puts what it finds in the journal. So the others open no
 * source, and all agree on the shape even while a source grows. */
static h5reader_status length_of(void *context, source_name name, size_t k, uint64_t *length) {
    const stored_dataset *d = context;
    journal *j = current_scope()->journal;
    uint64_t origin = d->storage != NULL ? d->storage->identity : 0;
    journal_key key = {hash_text(hash_text(origin, name.file), name.dataset), k, sizeof *length};
    bool is_known = false;
    TRY(j != NULL && j->replaying ? journal_replay(j, key, length, &is_known) : H5READER_OK);
    if (is_known) {
        return H5READER_OK;
    }
    measurement m = {k, 0};
    TRY(source_inspect(d, name, NULL, measure, &m));
    *length = m.length;
    return j != NULL && !j->replaying ? journal_record(j, key, length) : H5READER_OK;
}

/* What it points to is copied, since HDF5 may be gone by the time it is freed. */
h5reader_status mapped_read_fill_value(const stored_dataset *d, h5reader_hid creation) {
    unsigned char *value = d->mapped->fill.values;
    H5D_fill_value_t kind = H5D_FILL_VALUE_UNDEFINED;
    if (H5Pfill_value_defined(creation, &kind) < 0 || kind != H5D_FILL_VALUE_USER_DEFINED) {
        return H5READER_OK;
    }
    size_t bytes = d->type->bytes;
    unsigned char *read = allocate_zeroed(1, bytes);
    TRY(allocated(read));
    size_t failed = 0;
    h5reader_status status =
        H5Pget_fill_value(creation, d->memory_type, read) < 0
            ? hdf5_fail(H5READER_ERROR_FORMAT, "its fill value cannot be read")
            : convert_values(d->type, H5READER_NATIVE, (value_run){read, bytes, value, bytes, 1},
                             &failed);
    reclaim_values(d->memory_type, 1, read);
    free(read);
    return status;
}

h5reader_status mapped_finish(stored_dataset *d) {
    mapped_dataset *m = d->mapped;
    geometry *g = &d->geometry;
    TRY(geometry_complete(g));
    d->info.size = g->unit_count;
    TRY(mapping_table_finish(&m->table, g->axis_count, g->shape));
    m->sources = allocate_zeroed(m->table.source_count, sizeof *m->sources);
    m->files = allocate_zeroed(m->table.file_count, sizeof *m->files);
    m->fill = (stored_dataset){
        .route = ROUTE_FILL,
        .geometry = {.axis_count = 1, .shape = {INT64_MAX}, .element_bytes = g->element_bytes},
        .type = d->type,
        .file = d->file,
        .info = {.name = "its fill value"},
        .values = allocate_zeroed(1, g->element_bytes)};
    TRY(allocated(m->sources));
    TRY(allocated(m->files));
    for (size_t i = 0; i < m->table.source_count; i++) {
        m->files[m->table.sources[i].file].undescribed_sources++;
    }
    TRY(allocated(m->fill.values));
    return geometry_complete(&m->fill.geometry);
}

static h5reader_status read_layout(stored_dataset *d, const mapped_dataset *outer) {
    unsigned depth = outer != NULL ? outer->depth + 1 : 0;
    if (depth == DEEPEST_NESTING) {
        return FAIL(H5READER_ERROR_LIMIT,
                    "virtual datasets lead round in a circle, or nest more than %d deep",
                    DEEPEST_NESTING);
    }
    d->mapped = allocate_zeroed(1, sizeof *d->mapped);
    TRY(allocated(d->mapped));
    d->mapped->depth = depth;
    d->mapped->opened_at = outer != NULL ? outer->opened_at : time_of_day();
    TRY(virtual_layout_read(d->creation, (source_survey){length_of, d}, &d->geometry,
                            &d->mapped->table));
    TRY(mapped_finish(d));
    TRY(note_source_versions(d, current_scope()->journal));
    return mapped_read_fill_value(d, d->creation);
}

h5reader_status mapped_open_within(stored_dataset *d, const mapped_dataset *outer) {
    h5reader_status status = d->route == ROUTE_MAPPED ? read_layout(d, outer) : H5READER_OK;
    /* Not kept: HDF5 1.10 crashes if it shuts down while a virtual dataset's list is open. */
    hdf5_close(d->creation);
    d->creation = 0;
    return status;
}

h5reader_status mapped_open(stored_dataset *d) {
    return mapped_open_within(d, NULL);
}

void mapped_close(stored_dataset *d) {
    mapped_dataset *m = d->mapped;
    if (m == NULL) {
        return;
    }
    lock_take(LOCK_HDF5);
    for (size_t i = 0; m->sources != NULL && i < m->table.source_count; i++) {
        if (m->sources[i].open != NULL) {
            source_close(m->sources[i].open);
        }
        buffer_free(&m->sources[i].described.bytes);
    }
    lock_release(LOCK_HDF5);
    if (m->fill.values != NULL) {
        free_native(d->type, m->fill.values, d->type->bytes, 1);
    }
    free(m->fill.values);
    free(m->sources);
    free(m->files);
    mapping_table_free(&m->table);
    free(m);
    d->mapped = NULL;
}
