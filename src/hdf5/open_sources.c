/* Opens the sources of mapped datasets. HDF5 clears half a megabyte for each file that it opens,
 * and is twice as quick if it can use the same memory again. So where HDF5 is not needed to read a
 * source, the source is described, and HDF5's part of its file is closed at once. */
#include "base/locks.h"
#include "hdf5/chunk_tree.h"
#include "hdf5/description.h"
#include "hdf5/source_file.h"
#include "hdf5/source_versions.h"
#include "hdf5/types.h"

#include <hdf5.h>
#include <stdio.h>
#include <sys/resource.h>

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
    if (H5Tequal(source->memory_type, d->memory_type) > 0) {
        return true;
    }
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

/* ---- Asking HDF5 ---- */

typedef struct {
    const stored_dataset *mapped;
    source_name name;
    source_file *file;
    stored_dataset *source;
    source_conversion *conversion; /* NULL to leave its values as they are */
    source_description *described;
} source_opening;

static h5reader_status in_scope(h5reader_status (*work)(const source_opening *),
                                const source_opening *o) {
    driver_scope scope;
    scope_begin(&scope, o->file->hdf5.meter, o->file->hdf5.owner);
    scope.all_metadata = true;
    return scope_end(&scope, work(o));
}

static h5reader_status open_in_file(const source_opening *o) {
    TRY(hdf5_file_ready(&o->file->hdf5));
    TRY(stored_open_dataset(o->source, &o->file->hdf5, o->name.dataset));
    TRY(o->conversion != NULL ? choose_conversion(o->mapped, o->source, o->conversion)
                              : H5READER_OK);
    return mapped_open_within(o->source, o->mapped->mapped);
}

/* A missing source is no failure, and leaves its id below 1. */
static h5reader_status open_in_hdf5(const source_opening *o) {
    const stored_dataset *d = o->mapped;
    failure earlier = *last_failure();
    h5reader_status status =
        source_file_is_open(o->file) ? H5READER_OK : source_file_open(d, o->name.file, o->file);
    if (status == H5READER_ERROR_NOT_FOUND && !d->mapped->is_joined &&
        d->file->fills_missing_sources && o->file->identity > NEVER_MATCHED) {
        return fail_source_changed(); /* earlier reads may have had its values */
    }
    bool may_be_missing = status == H5READER_OK || !d->mapped->is_joined;
    status = status == H5READER_OK ? in_scope(open_in_file, o) : status;
    if (status == H5READER_OK ||
        (status == H5READER_ERROR_NOT_FOUND && o->source->id <= 0 && may_be_missing)) {
        *last_failure() = earlier;
        return H5READER_OK;
    }
    return status;
}

/* Leaves the description empty for a source whose reads would need HDF5 anyway. */
static h5reader_status describe(const source_opening *o) {
    stored_dataset *source = o->source;
    const hdf5_file *file = &o->file->hdf5;
    source_description *described = o->described;
    if (source->route != ROUTE_FILE || !can_be_described(source) || file->path == NULL ||
        file->swmr) {
        return H5READER_OK;
    }
    TRY(choose_conversion(o->mapped, source, &described->conversion));
    TRY(source->geometry.chunked ? chunk_tree_locate(source) : H5READER_OK);
    if (source->route != ROUTE_FILE || (source->geometry.chunked && source->tree.root == 0)) {
        return H5READER_OK;
    }
    described->identity = o->file->identity;
    h5reader_status status = buffer_append(&described->bytes, file->path, strlen(file->path) + 1);
    status = status == H5READER_OK ? description_write(source, &described->bytes) : status;
    if (status != H5READER_OK) {
        buffer_free(&described->bytes);
    }
    return status;
}

h5reader_status source_inspect(const stored_dataset *d, source_name name,
                               source_description *described,
                               h5reader_status (*look)(void *context, const stored_dataset *source),
                               void *context) {
    source_file file = {0};
    stored_dataset source = {0};
    const source_opening o = {d, name, &file, &source, NULL, described};
    h5reader_status status = open_in_hdf5(&o);
    if (status == H5READER_OK) {
        status = look(context, source.id > 0 ? &source : NULL);
    }
    if (status == H5READER_OK && source.id > 0 && described != NULL) {
        described->identity = file.identity;
        status = in_scope(describe, &o);
    }
    mapped_close(&source);
    stored_close(&source);
    source_file_close(&file);
    return source_blame(d, name, status);
}

/* ---- The open sources ---- */

static source_file *file_of(const mapped_dataset *m, size_t number) {
    return &m->files[m->table.sources[number].file];
}

void source_adopt_description(mapped_dataset *m, size_t number, source_description *described) {
    source_description *own = &m->sources[number].described;
    if (own->bytes.size == 0 && described->bytes.size > 0) {
        *own = *described;
        file_of(m, number)->undescribed_sources--;
    } else {
        buffer_free(&described->bytes);
    }
    *described = (source_description){0};
}

static void discard(open_source *s) {
    source_file *file = file_of(s->owner, s->number);
    s->owner->sources[s->number].open = NULL;
    mapped_close(&s->stored);
    stored_close(&s->stored);
    if (--file->open_sources == 0) {
        source_file_close(file);
    }
    all_sources.open--;
    free(s);
}

void source_close(open_source *s) {
    lru_remove(&all_sources.idle, &s->idle);
    discard(s);
}

/* If the description is of no use, HDF5 is asked again, and finds out what has become of the file.
 */
static bool fits_its_file(const stored_dataset *d, const source_description *described,
                          source_file *file) {
    return described->bytes.size > 0 && described->identity == file->identity &&
           (source_file_is_open(file) ? file->hdf5.storage != NULL
                                      : source_file_reopen(d, described->bytes.data, file));
}

/* Leaves `s->stored.type` NULL if it is missing. */
static h5reader_status open_stored(const stored_dataset *d, open_source *s) {
    mapped_dataset *m = d->mapped;
    source_file *file = file_of(m, s->number);
    const source_description *known = &m->sources[s->number].described;
    if (!fits_its_file(d, known, file)) {
        source_description found = {0};
        const source_opening o = {
            d, m->table.sources[s->number].name, file, &s->stored, &s->conversion, &found};
        TRY(open_in_hdf5(&o));
        if (s->stored.id <= 0) {
            return H5READER_OK;
        }
        TRY(check_indirect_files(s, file));
        TRY(known->bytes.size == 0 ? in_scope(describe, &o) : H5READER_OK);
        if (found.bytes.size == 0) {
            return H5READER_OK;
        }
        source_adopt_description(m, s->number, &found);
        stored_close(&s->stored);
        s->stored = (stored_dataset){0};
        if (file->undescribed_sources == 0) {
            hdf5_file_close(&file->hdf5);
        }
    }
    size_t skipped = strlen(known->bytes.data) + 1;
    s->conversion = known->conversion;
    return description_read(&s->stored, &file->hdf5, (const char *)known->bytes.data + skipped,
                            known->bytes.size - skipped);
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
    m->sources[number].open = s;
    file_of(m, number)->open_sources++;
    all_sources.open++;

    size_t limit = open_source_limit();
    atomic_store(&all_sources.limit, limit);
    while (all_sources.open > limit && all_sources.idle.oldest != NULL) {
        source_close(LRU_ENTRY(all_sources.idle.oldest, open_source, idle));
    }
    h5reader_status status = open_stored(d, s);
    if (status != H5READER_OK || s->stored.type == NULL) {
        discard(s);
        return source_blame(d, name, status);
    }
    /* A message puts the whole in quotes. */
    (void)snprintf(s->label, room, "%s', from '%s' in '%s", outer, name.dataset, name.file);
    s->stored.info.name = s->label;
    s->stored.refuses_fill = d->refuses_fill;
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
    if (m->sources[number].open == NULL) {
        status = open_numbered(d, number);
    } else if (m->sources[number].open->users == 0) {
        lru_remove(&all_sources.idle, &m->sources[number].open->idle);
    }
    *acquired = m->sources[number].open;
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
