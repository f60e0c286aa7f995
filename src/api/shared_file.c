#include "api/shared_file.h"

#include "storage/multi_file.h"
#include "storage/writer_lock.h"

enum { SAMPLE_COUNT = 32, SAMPLE_BYTES = 8192 };

static h5reader_status different_files(const char *how) {
    return FAIL(H5READER_ERROR_MISMATCH, "the ranks opened different files: %s", how);
}

/* A hash of the size and of evenly spread samples, which cover the whole of a small file. */
static h5reader_status sample_contents(const storage *s, uint64_t *hash) {
    unsigned char *samples = allocate(SAMPLE_COUNT, SAMPLE_BYTES);
    TRY(allocated(samples));
    h5reader_extent extents[SAMPLE_COUNT];
    uint64_t step = larger(s->size / SAMPLE_COUNT, SAMPLE_BYTES);
    uint64_t total = 0;
    size_t count = 0;
    for (uint64_t offset = 0; offset < s->size && count < SAMPLE_COUNT; offset += step) {
        extents[count] =
            (h5reader_extent){offset, smaller(SAMPLE_BYTES, s->size - offset), samples + total};
        total += extents[count++].bytes;
    }
    h5reader_status status = storage_read_extents(s, extents, count);
    *hash = status == H5READER_OK ? hash_bytes(hash_number(HASH_SEED, s->size), samples, total) : 0;
    free(samples);
    return status;
}

uint64_t lasting_identity(const storage *s) {
    return s->may_grow && storage_is_file(s) ? storage_version(s)->inode : s->identity;
}

/* A rank that deferred its open has the file of its node's first rank, which vouches for it. */
static bool is_copy(const h5reader_file *file, const storage *s, uint64_t first_identity) {
    if (!storage_is_file(s)) {
        return s->source.identity == NULL && group_rank(file_group(file)) != 0;
    }
    return lasting_identity(s) != first_identity && !storage_is_deferred(s);
}

/* A rank whose file is not rank 0's has a copy of its own, such as one on its node's disk; or else
 * the file was replaced between their opens, which rank 0 can see. */
h5reader_status compare_copies(const h5reader_file *file, const storage *s) {
    rank_group *group = file_group(file);
    struct {
        uint64_t identity, samples;
    } first = {lasting_identity(s), 0};
    h5reader_status status = H5READER_OK;
    if (group_rank(group) == 0) {
        status = storage_was_replaced(s)
                     ? FAIL(H5READER_ERROR_CHANGED,
                            "the file was replaced or changed while the ranks were opening it")
                     : sample_contents(s, &first.samples);
    }
    TRY(group_agree_with(group, blame_file(file, status), 0, NULL, 0, &first, sizeof first,
                         &(size_t){sizeof first}));
    uint64_t own = first.samples;
    status = is_copy(file, s, first.identity) ? sample_contents(s, &own) : H5READER_OK;
    if (status == H5READER_OK && own != first.samples) {
        status = different_files("this one's size or contents are not those of rank 0's");
    }
    return group_agree(group, blame_file(file, status), 0);
}

/* Without collective metadata every rank reads at once. Without collective reads, a rank might
 * first read after the one that holds the file has closed it, and removed it. */
static bool may_defer(const h5reader_file *file) {
    const option_set *o = &file->reader->settings;
    return group_size(file_group(file)) > 1 && o->collective_metadata && o->collective_transfer &&
           !o->swmr;
}

static uint64_t hash_absolute_name(const char *path) {
    char name[PATH_MAX];
    absolute_name(path, name);
    return hash_text(HASH_SEED, name);
}

static uint64_t hash_real_path(const storage *s) {
    char path[PATH_MAX];
    storage_path(s, path);
    return hash_text(HASH_SEED, path);
}

/* `holder` may be NULL. */
static h5reader_status open_path(h5reader_file *file, const node_file *holder) {
    bool is_held =
        holder != NULL && holder->is_shared && holder->name == hash_absolute_name(file->path);
    return explain_multi_file(
        file->path, NULL,
        storage_open_deferred(file->path, is_held ? &holder->held : NULL, &file->storage));
}

static h5reader_status open_for_node(h5reader_file *file, node_file *told) {
    TRY(open_path(file, NULL));
    /* HDF5 itself examines a file that is named through a symbolic link. */
    told->is_shared = may_defer(file) && !storage_is_behind_link(file->storage, file->path);
    if (told->is_shared) {
        told->name = hash_absolute_name(file->path);
        storage_describe_held(file->storage, &told->held);
    }
    return H5READER_OK;
}

h5reader_status open_first(h5reader_file *file, first_file *first) {
    TRY(file->storage == NULL ? open_for_node(file, &first->node) : H5READER_OK);
    storage *s = file->storage;
    s->may_grow = file->reader->settings.swmr;
    first->identity = s->identity;
    first->lasting_identity = lasting_identity(s);
    first->has_identity = storage_is_file(s) || s->source.identity != NULL;
    first->is_locked = is_locked_by_writer(s);
    if (storage_is_file(s) && group_size(file_group(file)) > 1) {
        first->inode = storage_version(s)->inode;
        first->given_path = hash_text(HASH_SEED, file->path);
        first->real_path = hash_real_path(s);
    }
    return H5READER_OK;
}

static h5reader_status open_within_node(h5reader_file *file, const first_file *first) {
    rank_group *group = file_group(file);
    rank_group *node = NULL;
    TRY(may_defer(file) ? group_node(group, &node) : H5READER_OK);
    if (node == NULL || node == group) {
        return file->storage == NULL ? open_path(file, &first->node) : H5READER_OK;
    }
    node_file told = group_rank(group) == 0 ? first->node : (node_file){0};
    h5reader_status status =
        group_rank(node) == 0 && file->storage == NULL ? open_for_node(file, &told) : H5READER_OK;
    TRY(group_agree_with(node, H5READER_OK, 0, NULL, 0, &told, sizeof told,
                         &(size_t){node_file_size(&told)}));
    return group_rank(node) == 0 ? status : open_path(file, &told);
}

/* Files with the same contents may still be meant as different ones. So a copy must go by the path
 * that rank 0 gave, or be found at the same place. */
static h5reader_status check_is_meant_alike(const h5reader_file *file, const first_file *first) {
    const storage *s = file->storage;
    if (!storage_is_file(s)) {
        return s->identity == first->identity && (s->source.identity != NULL) == first->has_identity
                   ? H5READER_OK
                   : different_files("this source's identity is not that of rank 0's");
    }
    return storage_version(s)->inode == first->inode ||
                   hash_text(HASH_SEED, file->path) == first->given_path ||
                   hash_real_path(s) == first->real_path
               ? H5READER_OK
               : different_files("this is not the path that rank 0 gave");
}

h5reader_status open_after_first(h5reader_file *file, const first_file *first,
                                 uint64_t findings[FINDING_COUNT]) {
    bool is_source = file->storage != NULL && !storage_is_file(file->storage);
    h5reader_status status = is_source ? H5READER_OK : open_within_node(file, first);
    storage *s = file->storage;
    if (status != H5READER_OK || s == NULL) {
        return status;
    }
    s->may_grow = file->reader->settings.swmr;
    TRY(group_rank(file_group(file)) != 0 ? check_is_meant_alike(file, first) : H5READER_OK);
    findings[HAS_A_COPY] = is_copy(file, s, first->lasting_identity);
    findings[IS_THE_WRITER] = first->is_locked && is_written_by_this_process(s);
    if (s->may_grow && !findings[HAS_A_COPY]) {
        s->identity = first->identity; /* a journal names files by it */
    }
    return H5READER_OK;
}
