#include "hdf5/driver_reads.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const storage *storage;
    meter *meter;
    bool is_metadata;
} counted_storage;

static h5reader_status read_counted(void *context, uint64_t offset, uint64_t bytes, void *out) {
    const counted_storage *from = context;
    if (from->is_metadata) {
        meter_add(from->meter, STATISTIC(metadata_requests), 1);
        meter_add(from->meter, STATISTIC(metadata_bytes), bytes);
    } else {
        meter_request(from->meter, offset, bytes);
    }
    size_t outer = meter_enter(from->meter, STATISTIC(io_nanoseconds));
    h5reader_status status = storage_read(from->storage, offset, bytes, out);
    meter_leave(from->meter, outer);
    return status;
}

static h5reader_status read_through(counted_storage *from, page_cache *cache, h5reader_extent e) {
    if (cache == NULL) {
        return read_counted(from, e.offset, e.bytes, e.out);
    }
    return page_cache_read(cache, from->storage->size,
                           (h5reader_range){e.offset, e.offset + e.bytes}, e.out, read_counted,
                           from);
}

h5reader_status read_metadata(const storage *file, meter *m, h5reader_extent extent) {
    return read_counted(&(counted_storage){file, m, true}, extent.offset, extent.bytes, extent.out);
}

/* Rank 0's metadata would lead to the wrong bytes of a copy that is not a true one. */
static h5reader_status compare_with_copy(counted_storage *copy, page_cache *cache,
                                         h5reader_extent replayed) {
    h5reader_extent own = {replayed.offset, replayed.bytes, allocate(replayed.bytes, 1)};
    TRY(allocated(own.out));
    h5reader_status status = read_through(copy, cache, own);
    if (status == H5READER_OK && memcmp(own.out, replayed.out, own.bytes) != 0) {
        status = FAIL(
            H5READER_ERROR_MISMATCH,
            "the ranks opened different files: this one differs from rank 0's near byte %" PRIu64,
            own.offset);
    }
    free(own.out);
    return status;
}

h5reader_status driver_read(const storage *file, page_cache *cache, bool is_data,
                            h5reader_extent extent) {
    driver_scope *scope = current_scope();
    if (scope == NULL) {
        return storage_read(file, extent.offset, extent.bytes, extent.out);
    }
    if (is_data) {
        scope->data_reads++;
        scope->last_data = (h5reader_range){extent.offset, extent.offset + extent.bytes};
        if (scope->locating) {
            return H5READER_OK;
        }
        cache = NULL;
    }
    counted_storage from = {file, scope->meter, !is_data || scope->all_metadata};
    journal *j = scope->journal;
    journal_key key = {file->identity, extent.offset, extent.bytes};
    bool replayed = false;
    if (j != NULL && j->replaying) {
        TRY(journal_replay(j, key, extent.out, &replayed));
    }
    if (replayed) {
        return file->is_copy ? compare_with_copy(&from, cache, extent) : H5READER_OK;
    }
    TRY(read_through(&from, cache, extent));
    return j != NULL && !j->replaying ? journal_record(j, key, extent.out) : H5READER_OK;
}
