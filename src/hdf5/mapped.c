#include "hdf5/mapped.h"

#include "base/locks.h"
#include "hdf5/source_file.h"
#include "hdf5/source_versions.h"
#include "hdf5/types.h"
#include "hdf5/virtual_layout.h"

#include <hdf5.h>
#include <stdio.h>
#include <sys/resource.h>

enum { DEEPEST_NESTING = 8 };

/* HDF5 holds over half a megabyte for each open file. */
enum { MOST_OPEN_SOURCES = 128 };

/* The sources of all datasets, because the limit on descriptors is the process's. Under the lock.
 */
static struct {
    size_t open;
    lru_list idle;
    atomic_size_t in_use, limit;
} all_sources;

/* A source takes one descriptor, or two behind an external link. */
static size_t open_source_limit(void) {
    struct rlimit descriptors = {RLIM_INFINITY, RLIM_INFINITY};
    (void)getrlimit(RLIMIT_NOFILE, &descriptors);
    return clamped(descriptors.rlim_cur / 8, 2, MOST_OPEN_SOURCES);
}

bool sources_are_scarce(void) {
    return 2 * atomic_load(&all_sources.in_use) >= atomic_load(&all_sources.limit);
}

h5reader_status source_blame(const stored_dataset *d, source_name name, h5reader_status status) {
    if (status == H5READER_OK) {
        return status;
    }
    return d->mapped->is_joined
               ? FAIL(status, "its part in '%.700s': %s", name.file, h5reader_error_message())
               : FAIL(status, "its source '%.200s' in '%.200s': %s", name.dataset, name.file,
                      h5reader_error_message());
}

bool has_same_native_type(const stored_dataset *source, const stored_dataset *d) {
    bool as_stored = false;
    value_type *type = NULL;
    hid_t native = H5I_INVALID_HID;
    hid_t stored = H5Dget_type(source->id);
    bool is_same = translate_type(stored, &as_stored, &type, &native) == H5READER_OK &&
                   H5Tequal(native, d->memory_type) > 0;
    value_type_free(type);
    hdf5_close(native);
    hdf5_close(stored);
    return is_same;
}

static bool is_plain_number(const value_type *t) {
    return t->info.type_class == H5READER_CLASS_INTEGER ||
           t->info.type_class == H5READER_CLASS_FLOAT;
}

/* As in HDF5, the values of a nested source are converted once, to the outermost dataset's type. */
static h5reader_status choose_conversion(const stored_dataset *d, stored_dataset *source,
                                         source_conversion *conversion) {
    *conversion = SOURCE_AS_IS;
    if (H5Tequal(source->memory_type, d->memory_type) > 0) {
        return H5READER_OK;
    }
    if (source->route != ROUTE_MAPPED && is_plain_number(source->type) &&
        is_plain_number(d->type) && h5reader_type_size(d->type->info.type) == d->type->bytes) {
        *conversion = SOURCE_TO_NUMBERS;
    } else if (source->route != ROUTE_MAPPED && !d->type->info.holds_pointers &&
               d->type->bytes <= LARGEST_CONVERTED_ELEMENT && has_same_native_type(source, d)) {
        *conversion = SOURCE_TO_NATIVE;
    }
    return *conversion == SOURCE_AS_IS ? stored_read_as(source, d->memory_type) : H5READER_OK;
}

static h5reader_status open_within(stored_dataset *d, const mapped_dataset *outer);

static h5reader_status open_in_file(const stored_dataset *d, const hdf5_file *file,
                                    const char *name, stored_dataset *source,
                                    source_conversion *conversion) {
    TRY(stored_open_dataset(source, file, name));
    TRY(conversion != NULL ? choose_conversion(d, source, conversion) : H5READER_OK);
    return open_within(source, d->mapped);
}

/* Opens `file` first if its id is 0. A missing source is no failure, and leaves its id below 1. */
static h5reader_status open_named(const stored_dataset *d, source_name name,
                                  open_source_file *holder, stored_dataset *source,
                                  source_conversion *conversion) {
    hdf5_file *file = &holder->hdf5;
    failure earlier = *last_failure();
    h5reader_status status = H5READER_OK;
    if (file->id == 0) {
        status = source_file_open(d, name.file, &holder->identity, file);
    }
    if (status == H5READER_ERROR_NOT_FOUND && !d->mapped->is_joined &&
        d->file->fills_missing_sources && holder->identity > NEVER_MATCHED) {
        return fail_source_changed(); /* earlier reads may have had its values */
    }
    bool may_be_missing = status == H5READER_OK || !d->mapped->is_joined;
    if (status == H5READER_OK) {
        driver_scope scope;
        scope_begin(&scope, file->meter, file->owner);
        scope.all_metadata = true;
        status = scope_end(&scope, open_in_file(d, file, name.dataset, source, conversion));
    }
    if (status == H5READER_ERROR_NOT_FOUND && source->id <= 0 && may_be_missing) {
        *last_failure() = earlier;
        return H5READER_OK;
    }
    return status;
}

h5reader_status mapped_inspect(const stored_dataset *d, source_name name, uint64_t *identity,
                               h5reader_status (*look)(void *context, const stored_dataset *source),
                               void *context) {
    open_source_file file = {0};
    stored_dataset source = {0};
    h5reader_status status = open_named(d, name, &file, &source, NULL);
    if (status == H5READER_OK) {
        status = look(context, source.id > 0 ? &source : NULL);
    }
    mapped_close(&source);
    stored_close(&source);
    hdf5_file_close(&file.hdf5);
    *identity = file.identity;
    return source_blame(d, name, status);
}

/* ---- The open sources ---- */

static void close_source(open_source *s) {
    open_source_file *file = &s->owner->files[s->owner->table.sources[s->number].file];
    s->owner->sources[s->number] = NULL;
    mapped_close(&s->stored);
    stored_close(&s->stored);
    if (--file->open_sources == 0) {
        hdf5_file_close(&file->hdf5);
    }
    all_sources.open--;
    free(s);
}

static void close_idle(open_source *s) {
    lru_remove(&all_sources.idle, &s->idle);
    close_source(s);
}

static h5reader_status open_numbered(const stored_dataset *d, size_t number) {
    mapped_dataset *m = d->mapped;
    source_name name = m->table.sources[number].name;
    const char *outer = d->info.name != NULL ? d->info.name : "";
    size_t room = strlen(outer) + strlen(name.dataset) + strlen(name.file) + 32;
    open_source *s = allocate_zeroed(1, sizeof *s + room);
    TRY(allocated(s));
    s->owner = m;
    s->number = number;
    m->sources[number] = s;
    open_source_file *file = &m->files[m->table.sources[number].file];
    file->open_sources++;
    all_sources.open++;

    size_t limit = open_source_limit();
    atomic_store(&all_sources.limit, limit);
    while (all_sources.open > limit && all_sources.idle.oldest != NULL) {
        close_idle(LRU_ENTRY(all_sources.idle.oldest, open_source, idle));
    }
    h5reader_status status = open_named(d, name, file, &s->stored, &s->conversion);
    if (status == H5READER_OK && s->stored.id > 0) {
        status = check_indirect_files(s, file);
    }
    if (status != H5READER_OK || s->stored.id <= 0) {
        close_source(s);
        return source_blame(d, name, status);
    }
    /* A message puts the whole in quotes. */
    (void)snprintf(s->label, room, "%s', from '%s' in '%s", outer, name.dataset, name.file);
    s->stored.info.name = s->label;
    return H5READER_OK;
}

static h5reader_status fail_missing(const stored_dataset *d, source_name name) {
    if (d->mapped->is_joined) {
        return source_blame(d, name,
                            FAIL(H5READER_ERROR_NOT_FOUND, "the dataset is no longer there"));
    }
    return d->file->fills_missing_sources
               ? H5READER_OK
               : FAIL(H5READER_ERROR_NOT_FOUND,
                      "its source '%s' in '%s' is missing; the option missing_sources=fill reads "
                      "fill values there",
                      name.dataset, name.file);
}

h5reader_status source_acquire(const stored_dataset *d, size_t number, open_source **acquired) {
    mapped_dataset *m = d->mapped;
    *acquired = NULL;
    TRY(hdf5_check_alive(d->file->generation));
    h5reader_lock_hdf5();
    h5reader_status status = H5READER_OK;
    if (m->sources[number] == NULL) {
        status = open_numbered(d, number);
    } else if (m->sources[number]->users == 0) {
        lru_remove(&all_sources.idle, &m->sources[number]->idle);
    }
    *acquired = m->sources[number];
    if (*acquired != NULL && (*acquired)->users++ == 0) {
        atomic_fetch_add(&all_sources.in_use, 1);
    }
    h5reader_unlock_hdf5();
    TRY(status);
    return *acquired != NULL ? H5READER_OK : fail_missing(d, m->table.sources[number].name);
}

void source_release(open_source *s) {
    lock_take(LOCK_HDF5);
    if (--s->users == 0) {
        atomic_fetch_sub(&all_sources.in_use, 1);
        lru_add(&all_sources.idle, &s->idle);
    }
    lock_release(LOCK_HDF5);
}

/* ---- Opening and closing the dataset ---- */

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
    TRY(mapped_inspect(d, name, &(uint64_t){0}, measure, &m));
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
    m->sources = allocate_zeroed(m->table.source_count, sizeof(open_source *));
    m->files = allocate_zeroed(m->table.file_count, sizeof *m->files);
    m->indirect_identities = allocate_zeroed(m->table.source_count, sizeof(uint64_t));
    m->fill = (stored_dataset){
        .route = ROUTE_FILL,
        .geometry = {.axis_count = 1, .shape = {INT64_MAX}, .element_bytes = g->element_bytes},
        .type = d->type,
        .file = d->file,
        .info = {.name = "its fill value"},
        .values = allocate_zeroed(1, g->element_bytes)};
    TRY(allocated((void *)m->sources));
    TRY(allocated(m->files));
    TRY(allocated(m->indirect_identities));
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

static h5reader_status open_within(stored_dataset *d, const mapped_dataset *outer) {
    h5reader_status status = d->route == ROUTE_MAPPED ? read_layout(d, outer) : H5READER_OK;
    /* Not kept: HDF5 1.10 crashes if it shuts down while a virtual dataset's list is open. */
    hdf5_close(d->creation);
    d->creation = 0;
    return status;
}

h5reader_status mapped_open(stored_dataset *d) {
    return open_within(d, NULL);
}

void mapped_close(stored_dataset *d) {
    mapped_dataset *m = d->mapped;
    if (m == NULL) {
        return;
    }
    lock_take(LOCK_HDF5);
    for (size_t i = 0; m->sources != NULL && i < m->table.source_count; i++) {
        if (m->sources[i] != NULL) {
            close_idle(m->sources[i]);
        }
    }
    lock_release(LOCK_HDF5);
    if (m->fill.values != NULL) {
        free_native(d->type, m->fill.values, d->type->bytes, 1);
    }
    free(m->fill.values);
    free((void *)m->sources);
    free(m->files);
    free(m->indirect_identities);
    mapping_table_free(&m->table);
    free(m);
    d->mapped = NULL;
}
