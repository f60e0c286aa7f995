#include "hdf5/driver_reads.h"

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

static h5reader_status read_timed(void *context, h5reader_extent e, uint64_t *nanoseconds) {
    uint64_t start = clock_nanoseconds();
    h5reader_status status = read_counted(context, e.offset, e.bytes, e.out);
    *nanoseconds = clock_nanoseconds() - start;
    return status;
}

static h5reader_status read_through(counted_storage *from, page_cache *cache, h5reader_extent e) {
    if (cache == NULL) {
        return read_counted(from, e.offset, e.bytes, e.out);
    }
    return page_cache_read(cache, from->storage->size, e, read_timed, from);
}

h5reader_status read_metadata(const storage *file, meter *m, h5reader_extent extent) {
    return read_counted(&(counted_storage){file, m, true}, extent.offset, extent.bytes, extent.out);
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
        return H5READER_OK;
    }
    TRY(read_through(&from, cache, extent));
    return j != NULL && !j->replaying ? journal_record(j, key, extent.out) : H5READER_OK;
}
