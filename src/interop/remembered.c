#include "interop/remembered.h"

#include "api/dataset.h"
#include "base/locks.h"
#include "base/lru.h"
#include "hdf5/library.h"

#include <hdf5.h>

enum { MOST_FILES = 16, MOST_DATASETS = 256 };

/* Each collective open has a serial number, the same on all ranks. Ranks may forget different
 * things, so they use an entry only if they all have it under one number. */
typedef struct {
    lru_link link;
    uint64_t serial;
    program_file origin;
    h5reader_file *file; /* NULL if the entry is free */
} file_entry;

typedef struct {
    lru_link link;
    uint64_t serial;
    dataset_key key;
    h5reader_dataset *dataset; /* likewise */
} dataset_entry;

/* The HDF5 lock guards it. */
struct remembered {
    h5reader *opener;
    remembering how;
    uint64_t opens;
    lru_list file_order, dataset_order;
    file_entry files[MOST_FILES];
    dataset_entry datasets[MOST_DATASETS];
    meter earlier_work; /* on files that are no longer here */
};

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

void remembered_statistics(remembered *r, meter *sum) {
    lock_take(LOCK_HDF5);
    add_statistics(sum, &r->earlier_work);
    for (size_t i = 0; i < MOST_FILES; i++) {
        if (r->files[i].file != NULL) {
            add_statistics(sum, &r->files[i].file->meter);
        }
    }
    lock_release(LOCK_HDF5);
}

/* What has left the tables. Closing may be collective, so it waits until the lock is released. */
typedef struct {
    h5reader_file *file;
    size_t dataset_count;
    h5reader_dataset *datasets[MOST_DATASETS];
} evicted;

static void evict_dataset(remembered *r, dataset_entry *entry, evicted *gone) {
    gone->datasets[gone->dataset_count++] = entry->dataset;
    entry->dataset = NULL;
    lru_remove(&r->dataset_order, &entry->link);
}

static void evict_file(remembered *r, file_entry *entry, evicted *gone) {
    if (entry->file == NULL) {
        return;
    }
    for (size_t i = 0; i < MOST_DATASETS; i++) {
        if (h5reader_dataset_file(r->datasets[i].dataset) == entry->file) {
            evict_dataset(r, &r->datasets[i], gone);
        }
    }
    add_statistics(&r->earlier_work, &entry->file->meter);
    gone->file = entry->file;
    entry->file = NULL;
    lru_remove(&r->file_order, &entry->link);
}

static void unlock_and_close(const evicted *gone) {
    lock_release(LOCK_HDF5);
    for (size_t i = 0; i < gone->dataset_count; i++) {
        h5reader_close_dataset(gone->datasets[i]);
    }
    h5reader_close_file(gone->file);
}

static void forget_file(remembered *r, file_entry *entry) {
    evicted gone = {0};
    lock_take(LOCK_HDF5);
    evict_file(r, entry, &gone);
    unlock_and_close(&gone);
}

remembered *remembered_create(h5reader *opener, remembering how) {
    remembered *r = opener != NULL ? allocate_zeroed(1, sizeof *r) : NULL;
    if (r == NULL) {
        h5reader_destroy(opener);
        return NULL;
    }
    r->opener = opener;
    r->how = how;
    r->how.closes_together &= opener->group != NULL;
    return r;
}

void remembered_destroy(remembered *r) {
    for (size_t i = 0; r != NULL && i < MOST_FILES; i++) {
        forget_file(r, &r->files[i]);
    }
    h5reader_destroy(r != NULL ? r->opener : NULL);
    free(r);
}

h5reader *remembered_reader(const remembered *r) {
    return r->opener;
}

static h5reader_status forget_closed_files(remembered *r) {
    uint64_t is_closed[MOST_FILES];
    lock_take(LOCK_HDF5);
    for (size_t i = 0; i < MOST_FILES; i++) {
        is_closed[i] = r->files[i].file != NULL && program_file_is_closed(&r->files[i].origin);
    }
    lock_release(LOCK_HDF5);
    if (r->how.closes_together) {
        TRY(group_reduce(r->opener->group, REDUCE_MAX, is_closed, MOST_FILES));
    }
    for (size_t i = 0; i < MOST_FILES; i++) {
        if (is_closed[i]) {
            forget_file(r, &r->files[i]);
        }
    }
    return H5READER_OK;
}

void remembered_sweep(remembered *r) {
    if (r != NULL && !r->how.closes_together) {
        forget_closed_files(r);
    }
}

static file_entry *find_file(remembered *r, const program_file *origin) {
    for (lru_link *link = r->file_order.newest; link != NULL; link = link->older) {
        file_entry *entry = LRU_ENTRY(link, file_entry, link);
        if (program_files_are_one(&entry->origin, origin)) {
            return entry;
        }
    }
    return NULL;
}

static dataset_entry *find_dataset(remembered *r, const h5reader_file *file, dataset_key key) {
    for (lru_link *link = r->dataset_order.newest; link != NULL; link = link->older) {
        dataset_entry *entry = LRU_ENTRY(link, dataset_entry, link);
        if (entry->key.address == key.address && entry->key.refuses_fill == key.refuses_fill &&
            entry->dataset->file == file) {
            return entry;
        }
    }
    return NULL;
}

/* What one rank has of the wanted datasets, as numbers that the ranks compare. */
enum { WANTED_KEYS, FILE_SERIAL, DATASET_SERIALS, FINDING_COUNT };

static h5reader_file *recall(remembered *r, const wanted_datasets *wanted,
                             h5reader_dataset **datasets, uint64_t findings[FINDING_COUNT]) {
    lock_take(LOCK_HDF5);
    const file_entry *found = find_file(r, &wanted->file);
    h5reader_file *file = found != NULL ? h5reader_retain_file(found->file) : NULL;
    findings[FILE_SERIAL] = found != NULL ? found->serial : 0;
    for (size_t i = 0; i < wanted->count; i++) {
        const dataset_entry *entry = find_dataset(r, file, wanted->keys[i]);
        datasets[i] = entry != NULL ? dataset_retain(entry->dataset) : NULL;
        findings[WANTED_KEYS] = hash_number(findings[WANTED_KEYS] + 1, wanted->keys[i].address);
        findings[DATASET_SERIALS] =
            hash_number(findings[DATASET_SERIALS], entry != NULL ? entry->serial : 0);
    }
    lock_release(LOCK_HDF5);
    if (wanted->wants_latest && file != NULL &&
        storage_check_version(file->storage) != H5READER_OK) {
        findings[FILE_SERIAL] = 0;
    }
    return file;
}

/* Only once the ranks have agreed, so that where they close together their tables stay alike. */
static void touch(remembered *r, const wanted_datasets *wanted, const h5reader_file *file) {
    lock_take(LOCK_HDF5);
    file_entry *found = find_file(r, &wanted->file);
    if (found != NULL) {
        lru_touch(&r->file_order, &found->link);
    }
    for (size_t i = 0; i < wanted->count; i++) {
        dataset_entry *entry = find_dataset(r, file, wanted->keys[i]);
        if (entry != NULL) {
            lru_touch(&r->dataset_order, &entry->link);
        }
    }
    lock_release(LOCK_HDF5);
}

static void remember_file(remembered *r, const program_file *origin, h5reader_file *file) {
    evicted gone = {0};
    lock_take(LOCK_HDF5);
    file_entry *entry = LRU_ENTRY(r->file_order.oldest, file_entry, link);
    for (size_t i = 0; i < MOST_FILES; i++) {
        entry = r->files[i].file == NULL ? &r->files[i] : entry;
    }
    evict_file(r, entry, &gone);
    *entry = (file_entry){.serial = ++r->opens, .origin = *origin, h5reader_retain_file(file)};
    lru_add(&r->file_order, &entry->link);
    unlock_and_close(&gone);
}

static void remember_dataset(remembered *r, const program_file *origin, dataset_key key,
                             h5reader_dataset *dataset) {
    evicted gone = {0};
    lock_take(LOCK_HDF5);
    const file_entry *holder = find_file(r, origin);
    if (holder != NULL &&
        holder->file == dataset->file) { /* unless another thread has evicted it */
        dataset_entry *entry = LRU_ENTRY(r->dataset_order.oldest, dataset_entry, link);
        for (size_t i = 0; i < MOST_DATASETS; i++) {
            entry = r->datasets[i].dataset == NULL ? &r->datasets[i] : entry;
        }
        if (entry->dataset != NULL) {
            evict_dataset(r, entry, &gone);
        }
        *entry = (dataset_entry){.serial = ++r->opens, .key = key, dataset_retain(dataset)};
        lru_add(&r->dataset_order, &entry->link);
    }
    unlock_and_close(&gone);
}

static void share_obstacle(bool any_rank_has_one, outcome *obstacle) {
    *obstacle = any_rank_has_one && *obstacle == SERVED ? PASSED_OTHER_RANK : *obstacle;
}

static bool find_path(const wanted_datasets *wanted, char path[PATH_MAX]) {
    h5reader_lock_hdf5();
    bool is_found = program_file_path(&wanted->file, *wanted->handles, path);
    h5reader_unlock_hdf5();
    return is_found;
}

static h5reader_status open_file(remembered *r, const wanted_datasets *wanted, h5reader_file **file,
                                 outcome *obstacle) {
    char path[PATH_MAX];
    TRY(forget_closed_files(r));
    bool has_path = find_path(wanted, path);
    *file = h5reader_open_file(r->opener, has_path ? path : NULL);
    h5reader_status status = *file != NULL ? H5READER_OK : h5reader_last_status();
    /* The file may have been replaced while it was being opened. */
    uint64_t is_lost = !has_path || !find_path(wanted, path);
    *obstacle = is_lost ? PASSED_NAME_LOST : SERVED;
    TRY(group_reduce(r->opener->group, REDUCE_MAX, &is_lost, 1));
    share_obstacle(is_lost, obstacle);
    if (status == H5READER_OK && !is_lost) {
        remember_file(r, &wanted->file, *file);
    }
    return is_lost ? H5READER_OK : status;
}

static h5reader_status open_missing(remembered *r, const wanted_datasets *wanted,
                                    h5reader_file *file, h5reader_dataset **datasets) {
    for (size_t i = 0; i < wanted->count; i++) {
        if (datasets[i] == NULL) {
            char name[PATH_MAX] = "";
            if (r->how.names_datasets && !wanted->file.is_mpio) { /* see program_file.h */
                h5reader_lock_hdf5();
                H5Iget_name(wanted->handles[i], name, sizeof name);
                h5reader_unlock_hdf5();
            }
            TRY(dataset_open_references(file, &wanted->keys[i].address,
                                        *name != '\0' ? &(const char *){name} : NULL, 1,
                                        &datasets[i]));
            datasets[i]->stored.refuses_fill = wanted->keys[i].refuses_fill;
            remember_dataset(r, &wanted->file, wanted->keys[i], datasets[i]);
        }
    }
    return H5READER_OK;
}

/* One reduction shares the obstacle, and tells which findings are the same on all ranks. */
static h5reader_status compare(rank_group *group, const uint64_t findings[FINDING_COUNT],
                               bool is_common[FINDING_COUNT], outcome *obstacle) {
    uint64_t most[2 * FINDING_COUNT + 1] = {*obstacle != SERVED};
    for (size_t i = 0; i < FINDING_COUNT; i++) {
        most[2 * i + 1] = findings[i] & INT64_MAX;
        most[2 * i + 2] = ~findings[i] & INT64_MAX;
    }
    TRY(group_reduce(group, REDUCE_MAX, most, LENGTH_OF(most)));
    for (size_t i = 0; i < FINDING_COUNT; i++) {
        is_common[i] = most[2 * i + 1] + most[2 * i + 2] == INT64_MAX;
    }
    share_obstacle(most[0], obstacle);
    return H5READER_OK;
}

h5reader_status remembered_open(remembered *r, const wanted_datasets *wanted,
                                h5reader_dataset **datasets, outcome *obstacle) {
    uint64_t findings[FINDING_COUNT] = {0};
    bool is_common[FINDING_COUNT] = {0};
    size_t count = *obstacle == SERVED ? wanted->count : 0;
    h5reader_file *file = count > 0 ? recall(r, wanted, datasets, findings) : NULL;
    h5reader_status status = compare(r->opener->group, findings, is_common, obstacle);
    if (status == H5READER_OK && *obstacle == SERVED && !is_common[WANTED_KEYS]) {
        status = FAIL(H5READER_ERROR_MISMATCH, "the ranks gave handles of different datasets");
    }
    bool goes_on = status == H5READER_OK && *obstacle == SERVED;
    bool has_file = goes_on && is_common[FILE_SERIAL] && findings[FILE_SERIAL] != 0;
    for (size_t i = 0; i < count && !(has_file && is_common[DATASET_SERIALS]); i++) {
        h5reader_close_dataset(datasets[i]);
        datasets[i] = NULL;
    }
    if (has_file) {
        touch(r, wanted, file);
    } else {
        h5reader_close_file(file);
        file = NULL;
        status = goes_on ? open_file(r, wanted, &file, obstacle) : status;
    }
    if (status == H5READER_OK && *obstacle == SERVED) {
        status = open_missing(r, wanted, file, datasets);
    }
    h5reader_close_file(file);
    return status;
}
