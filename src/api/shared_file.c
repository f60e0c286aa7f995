#include "api/shared_file.h"

#include "storage/multi_file.h"
#include "storage/writer_lock.h"

enum { SAMPLE_COUNT = 32, SAMPLE_BYTES = 8192 };

static h5reader_status different_files(const char *how) {
    return FAIL(H5READER_ERROR_MISMATCH, "the ranks opened different files: %s", how);
}

h5reader_status agree_naming_file(const h5reader_file *file, h5reader_status status,
                                  uint64_t signature) {
    if (status != H5READER_OK) {
        failure_locate(file->path, NULL);
    }
    return group_agree(file->reader->group, status, signature);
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

/* A rank whose file is not rank 0's has a copy of its own, such as one on its node's disk; or else
 * the file was replaced between their opens, which rank 0 can see. */
static h5reader_status check_copies(const h5reader_file *file, const storage *s, bool is_copy) {
    rank_group *group = file->reader->group;
    uint64_t first = 0;
    uint64_t own = 0;
    h5reader_status status = H5READER_OK;
    if (group_rank(group) == 0) {
        status = storage_was_replaced(s)
                     ? FAIL(H5READER_ERROR_IO,
                            "the file was replaced or changed while the ranks were opening it")
                     : sample_contents(s, &first);
    }
    TRY(agree_naming_file(file, status, 0));
    TRY(group_broadcast(group, &first, sizeof first));
    if (is_copy) {
        status = sample_contents(s, &own);
    }
    if (is_copy && status == H5READER_OK && own != first) {
        status = different_files("this one's size or contents are not those of rank 0's");
    }
    return agree_naming_file(file, status, 0);
}

/* Gives rank 0's identity, and whether this rank has to vouch for a copy. A rank that deferred its
 * open has the file of its node's first rank, which does that. */
static h5reader_status compare_identities(const h5reader_file *file, const storage *s,
                                          uint64_t *identity, bool *is_copy) {
    const h5reader *reader = file->reader;
    const file_version *version = storage_version(s);
    uint64_t inode = version != NULL ? version->inode : 0;
    uint64_t first[] = {s->identity, inode};
    TRY(group_broadcast(reader->group, first, sizeof first));
    if (version == NULL) {
        *is_copy = s->source.identity == NULL && group_rank(reader->group) != 0;
    } else {
        bool is_growing = reader->settings.swmr && inode == first[1];
        *is_copy = s->identity != first[0] && !is_growing && !storage_is_deferred(s);
    }
    *identity = first[0];
    uint64_t any_copy = *is_copy;
    TRY(group_reduce(reader->group, REDUCE_MAX, &any_copy, 1));
    return any_copy ? check_copies(file, s, *is_copy) : H5READER_OK;
}

h5reader_status agree_on_contents(const h5reader_file *file, const storage *s) {
    uint64_t identity = 0;
    bool is_copy = false;
    return compare_identities(file, s, &identity, &is_copy);
}

/* Without collective metadata every rank reads at once. Without collective reads, a rank might
 * first read after the one that holds the file has closed it, and removed it. */
static bool may_defer(const option_set *o) {
    return o->collective_metadata && o->collective_transfer && !o->swmr;
}

/* What the first rank of a node tells the others. */
typedef struct {
    bool is_shared;
    uint64_t name; /* a hash of the absolute name */
    held_file held;
} node_file;

static h5reader_status open_within_node(h5reader_file *file, rank_group *node) {
    char name[PATH_MAX];
    absolute_name(file->path, name);
    node_file first = {.name = hash_text(HASH_SEED, name)};
    h5reader_status status = H5READER_OK;
    if (group_rank(node) == 0) {
        status = storage_open(file->path, &file->storage);
        /* HDF5 itself examines a file that is named through a symbolic link. */
        first.is_shared =
            status == H5READER_OK && !storage_is_behind_link(file->storage, file->path);
        if (first.is_shared) {
            storage_describe_held(file->storage, &first.held);
        }
    }
    TRY(group_broadcast(node, &first, sizeof first));
    if (group_rank(node) == 0) {
        return status;
    }
    bool is_held = first.is_shared && first.name == hash_text(HASH_SEED, name);
    return storage_open_deferred(file->path, is_held ? &first.held : NULL, &file->storage);
}

/* Files with the same contents may still be meant as different ones. So a copy must go by the path
 * that rank 0 gave, or be found at the same place. */
static h5reader_status check_copy_names(const h5reader_file *file) {
    char resolved[PATH_MAX];
    storage_path(file->storage, resolved);
    const uint64_t own[] = {hash_text(HASH_SEED, file->path), hash_text(HASH_SEED, resolved),
                            storage_version(file->storage)->inode};
    uint64_t first[] = {own[0], own[1], own[2]};
    TRY(group_broadcast(file->reader->group, first, sizeof first));
    bool is_same = own[0] == first[0] || own[1] == first[1] || own[2] == first[2];
    return is_same ? H5READER_OK : different_files("this is not the path that rank 0 gave");
}

/* Rank 0 alone tests the lock. It does not count if one of the ranks is the writer. */
static h5reader_status refuse_if_being_written(rank_group *group, const storage *s) {
    uint64_t is_locked = group_rank(group) == 0 && is_locked_by_writer(s);
    TRY(group_broadcast(group, &is_locked, sizeof is_locked));
    if (!is_locked) {
        return H5READER_OK;
    }
    uint64_t is_own = is_written_by_this_process(s);
    TRY(group_reduce(group, REDUCE_MAX, &is_own, 1));
    return is_own ? H5READER_OK : fail_locked_by_writer();
}

static h5reader_status open_path(h5reader_file *file) {
    rank_group *group = file->reader->group;
    rank_group *node = NULL;
    if (group_size(group) > 1 && may_defer(&file->reader->settings)) {
        TRY(group_node(group, &node));
    }
    h5reader_status status =
        node != NULL ? open_within_node(file, node) : storage_open(file->path, &file->storage);
    TRY(agree_naming_file(file, explain_multi_file(file->path, NULL, status), 0));
    if (group_size(group) > 1) {
        TRY(agree_naming_file(file, check_copy_names(file), 0));
    }
    status = refuse_if_being_written(group, file->storage);
    if (status != H5READER_OK) {
        failure_locate(file->path, NULL);
    }
    return status;
}

h5reader_status open_on_all_ranks(h5reader_file *file) {
    const storage *given = file->storage;
    TRY(given == NULL
            ? open_path(file)
            : agree_naming_file(file, H5READER_OK,
                                hash_number(given->identity, given->source.identity != NULL)));
    storage *s = file->storage;
    return compare_identities(file, s, &s->identity, &s->is_copy);
}
