#include "interop/remembered.h"

#include "base/arithmetic.h"
#include "base/locks.h"

enum { NOWHERE = MOST_DATASETS };

static void add_statistics(meter *sum, const meter *part) {
    uint64_t values[STATISTIC_COUNT];
    meter_read(part, values);
    for (size_t i = 0; i < STATISTIC_COUNT; i++) {
        if (i == STATISTIC(threads) || i == STATISTIC(aggregators) || i == STATISTIC(rounds)) {
            meter_raise(sum, i, values[i]);
        } else {
            meter_add(sum, i, values[i]);
        }
    }
}

void remembered_statistics(remembered *r, uint64_t values[STATISTIC_COUNT]) {
    meter sum = {0};
    lock_take(LOCK_HDF5);
    add_statistics(&sum, &r->earlier_work);
    for (size_t i = 0; i < MOST_FILES; i++) {
        if (r->files[i].file != NULL) {
            add_statistics(&sum, &r->files[i].file->meter);
        }
    }
    lock_release(LOCK_HDF5);
    meter_read(&sum, values);
}

/* What has left the tables. Closing may be collective, so it waits until the lock is released. */
typedef struct {
    h5reader_file *file;
    h5reader_dataset *datasets[MOST_DATASETS];
    size_t dataset_count;
} evicted;

static void evict_dataset(remembered_entry *entry, evicted *gone) {
    gone->datasets[gone->dataset_count++] = entry->dataset;
    *entry = (remembered_entry){0};
}

static void evict_file(remembered *r, remembered_entry *entry, evicted *gone) {
    if (entry->file == NULL) {
        return;
    }
    for (size_t i = 0; i < MOST_DATASETS; i++) {
        if (r->datasets[i].file == entry->file) {
            evict_dataset(&r->datasets[i], gone);
        }
    }
    add_statistics(&r->earlier_work, &entry->file->meter);
    h5reader_retain(r->opener); /* the reference that remember_file took from the file */
    gone->file = entry->file;
    *entry = (remembered_entry){0};
}

static void close_evicted(const evicted *gone) {
    for (size_t i = 0; i < gone->dataset_count; i++) {
        h5reader_close_dataset(gone->datasets[i]);
    }
    h5reader_close_file(gone->file);
}

static void forget_all(h5reader *reader) {
    remembered *r = atomic_exchange(&reader->interop, NULL);
    for (size_t i = 0; i < MOST_FILES; i++) {
        evicted gone = {0};
        evict_file(r, &r->files[i], &gone);
        close_evicted(&gone);
    }
    h5reader_destroy(r->opener != reader ? r->opener : NULL);
    free(r);
}

static remembered *create(h5reader *reader) {
    remembered *r = allocate_zeroed(1, sizeof *r);
    if (r == NULL) {
        return NULL;
    }
    bool opens_alone = reader->group != NULL && !h5reader_reads_are_collective(reader);
    r->opener = opens_alone ? h5reader_create_local(reader) : reader;
    if (r->opener == NULL) {
        free(r);
        return NULL;
    }
    r->group = r->opener->group;
    return r;
}

remembered *remembered_by(h5reader *reader) {
    remembered *r = atomic_load(&reader->interop);
    if (r != NULL || (r = create(reader)) == NULL) {
        return r;
    }
    void *other = NULL;
    if (atomic_compare_exchange_strong(&reader->interop, &other, r)) {
        reader->free_interop = forget_all;
        return r;
    }
    h5reader_destroy(r->opener != reader ? r->opener : NULL);
    free(r);
    return other;
}

/* The most recent entry with this key. There are several if another rank did not find the first. */
static uint64_t find_entry(const remembered_entry *entries, size_t count, const dataset_key *key) {
    uint64_t found = NOWHERE;
    uint64_t latest = 0;
    for (size_t i = 0; i < count; i++) {
        if (entries[i].last_use > latest && memcmp(&entries[i].key, key, sizeof *key) == 0) {
            found = i;
            latest = entries[i].last_use;
        }
    }
    return found;
}

static remembered_entry *least_used(remembered_entry *entries, size_t count) {
    remembered_entry *least = entries;
    for (size_t i = 1; i < count; i++) {
        least = entries[i].last_use < least->last_use ? &entries[i] : least;
    }
    return least;
}

static dataset_key file_key(const dataset_key *key) {
    return (dataset_key){.generation = key->generation, .file_number = key->file_number};
}

/* Gives references to the file and the dataset, each only if all ranks have it in one place. */
static h5reader_status recall(remembered *r, const dataset_key *key, h5reader_file **file,
                              h5reader_dataset **dataset) {
    dataset_key of_file = file_key(key);
    lock_take(LOCK_HDF5);
    uint64_t f = find_entry(r->files, MOST_FILES, &of_file);
    uint64_t d = find_entry(r->datasets, smaller(r->datasets_added, MOST_DATASETS), key);
    if (r->group != NULL) { /* no other thread uses such a reader */
        lock_release(LOCK_HDF5);
        uint64_t most[] = {f, NOWHERE - f, d, NOWHERE - d};
        TRY(group_reduce(r->group, REDUCE_MAX, most, LENGTH_OF(most)));
        f = most[0] + most[1] == NOWHERE ? f : NOWHERE;
        d = most[2] + most[3] == NOWHERE ? d : NOWHERE;
        lock_take(LOCK_HDF5);
    }
    if (f != NOWHERE) {
        r->files[f].last_use = ++r->uses;
        *file = h5reader_retain_file(r->files[f].file);
    }
    if (f != NOWHERE && d != NOWHERE && r->datasets[d].file == *file) {
        r->datasets[d].last_use = ++r->uses;
        *dataset = r->datasets[d].dataset;
        atomic_fetch_add(&(*dataset)->references, 1);
    }
    lock_release(LOCK_HDF5);
    return H5READER_OK;
}

static void remember_file(remembered *r, const dataset_key *key, h5reader_file *file) {
    evicted gone = {0};
    lock_take(LOCK_HDF5);
    remembered_entry *entry = least_used(r->files, MOST_FILES);
    evict_file(r, entry, &gone);
    *entry = (remembered_entry){file_key(key), ++r->uses, h5reader_retain_file(file), NULL};
    /* A file keeps its reader alive. These must not, or the reader could never be destroyed. */
    atomic_fetch_sub(&r->opener->references, 1);
    lock_release(LOCK_HDF5);
    close_evicted(&gone);
}

static void remember_dataset(remembered *r, const dataset_key *key, h5reader_dataset *dataset) {
    evicted gone = {0};
    lock_take(LOCK_HDF5);
    for (size_t i = 0; i < MOST_FILES; i++) {
        if (r->files[i].file == dataset->file) { /* unless another thread has evicted it */
            remembered_entry *entry = least_used(r->datasets, MOST_DATASETS);
            evict_dataset(entry, &gone);
            r->datasets_added++;
            atomic_fetch_add(&dataset->references, 1);
            *entry = (remembered_entry){*key, ++r->uses, dataset->file, dataset};
        }
    }
    lock_release(LOCK_HDF5);
    close_evicted(&gone);
}

h5reader_status agree_on_obstacle(rank_group *group, const char **obstacle) {
    uint64_t any = *obstacle != NULL;
    TRY(group_reduce(group, REDUCE_MAX, &any, 1));
    if (any && *obstacle == NULL) {
        *obstacle = "another rank's read has to go through HDF5";
    }
    return H5READER_OK;
}

typedef struct {
    char *path, *name;
} location;

static h5reader_status locate(remembered *r, h5reader_hid handle, location *at,
                              const char **obstacle) {
    free(at->path);
    free(at->name);
    *at = (location){0};
    h5reader_lock_hdf5();
    h5reader_status status = handle_locate(handle, &at->path, &at->name, obstacle);
    h5reader_unlock_hdf5();
    TRY(group_agree(r->group, status, 0));
    return agree_on_obstacle(r->group, obstacle);
}

static h5reader_status open_anew(remembered *r, h5reader_hid handle, const dataset_key *key,
                                 location *at, h5reader_file **file, h5reader_dataset **dataset,
                                 const char **obstacle) {
    TRY(locate(r, handle, at, obstacle));
    if (*obstacle == NULL && *file == NULL) {
        *file = h5reader_open_file(r->opener, at->path);
        TRY(*file != NULL ? H5READER_OK : h5reader_last_status());
        /* The file may have been replaced since its name was checked. */
        TRY(locate(r, handle, at, obstacle));
        if (*obstacle == NULL) {
            remember_file(r, key, *file);
        }
    }
    if (*obstacle != NULL) {
        return H5READER_OK;
    }
    *dataset = h5reader_open_dataset(*file, at->name);
    if (*dataset == NULL) {
        return h5reader_last_status();
    }
    remember_dataset(r, key, *dataset);
    return H5READER_OK;
}

h5reader_status remembered_open(remembered *r, h5reader_hid handle, const dataset_key *key,
                                h5reader_dataset **dataset, const char **obstacle) {
    h5reader_file *file = NULL;
    location at = {0};
    h5reader_status status = recall(r, key, &file, dataset);
    if (status == H5READER_OK && *dataset == NULL) {
        status = open_anew(r, handle, key, &at, &file, dataset, obstacle);
    }
    free(at.path);
    free(at.name);
    h5reader_close_file(file);
    return status;
}
