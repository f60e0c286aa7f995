#include "storage/storage.h"

#include "base/arithmetic.h"
#include "base/locks.h"
#include "base/memory.h"
#include "base/meter.h"
#include "plan/costs.h"

#include <inttypes.h>

/* A fork may have copied the mutex while a thread that the child lacks was holding it. */
static void lock_source(storage *s) {
    if (atomic_load(&s->mutex_generation) != fork_generation()) {
        lock_take(LOCK_STORAGE);
        if (atomic_load(&s->mutex_generation) != fork_generation()) {
            pthread_mutex_init(&s->mutex, NULL);
            atomic_store(&s->mutex_generation, fork_generation());
        }
        lock_release(LOCK_STORAGE);
    }
    pthread_mutex_lock(&s->mutex);
}

/* Returns the status of the thread's last failure, and hides it. end_call can then tell whether
 * the source left a message. */
static h5reader_status begin_call(const storage *s) {
    if (!s->source.thread_safe) {
        lock_source((storage *)s);
    }
    h5reader_status earlier = last_failure()->status;
    last_failure()->status = H5READER_OK;
    return earlier;
}

static h5reader_status end_call(const storage *s, h5reader_status earlier, h5reader_status status) {
    if (!s->source.thread_safe) {
        pthread_mutex_unlock(&((storage *)s)->mutex);
    }
    if (status == H5READER_OK) {
        last_failure()->status = earlier;
    } else if (last_failure()->status != status) {
        bool is_known = status > H5READER_OK && status <= H5READER_ERROR_CHANGED;
        return FAIL(is_known ? status : H5READER_ERROR_IO, "the source failed with status %d",
                    (int)status);
    }
    return status;
}

static h5reader_status ask_source(const storage *s, h5reader_status (*question)(void *, uint64_t *),
                                  uint64_t *answer) {
    h5reader_status earlier = begin_call(s);
    return end_call(s, earlier, question(s->context, answer));
}

/* Members that the caller's older, shorter struct lacks are zero. */
static h5reader_source complete_table(const h5reader_source *source) {
    h5reader_source table = {0};
    if (source != NULL) {
        memcpy(&table, source, smaller(source->struct_size, sizeof table));
    }
    return table;
}

void source_discard(const h5reader_source *source, void *context) {
    h5reader_source table = complete_table(source);
    if (table.close != NULL) {
        table.close(context);
    }
}

static h5reader_status examine_source(storage *s) {
    if (s->source.size == NULL || s->source.read == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "a source needs struct_size, size and read");
    }
    TRY(ask_source(s, s->source.size, &s->size));
    if (s->size > INT64_MAX) {
        return FAIL(H5READER_ERROR_LIMIT, "the source gives its size as %" PRIu64 " bytes",
                    s->size);
    }
    if (s->source.identity != NULL) {
        TRY(ask_source(s, s->source.identity, &s->identity));
        s->identity = hash_number(hash_number(HASH_SEED, s->identity), s->size);
    }
    return H5READER_OK;
}

h5reader_status storage_create(const h5reader_source *source, void *context, storage **created) {
    static _Atomic uint64_t serials;
    storage *s = allocate(1, sizeof *s);
    if (s == NULL) {
        source_discard(source, context);
        return H5READER_ERROR_MEMORY;
    }
    *s = (storage){.references = 1,
                   .serial = atomic_fetch_add(&serials, 1) + 1,
                   .source = complete_table(source),
                   .context = context,
                   .original = s,
                   .opened_at = time_of_day(),
                   .mutex = PTHREAD_MUTEX_INITIALIZER,
                   .mutex_generation = fork_generation()};
    *created = s;
    return H5READER_OK;
}

h5reader_status storage_from_source(const h5reader_source *source, void *context,
                                    storage **opened) {
    storage *s = NULL;
    TRY(storage_create(source, context, &s));
    h5reader_status status = examine_source(s);
    if (status != H5READER_OK) {
        storage_release(s);
        return status;
    }
    *opened = s;
    return H5READER_OK;
}

h5reader_status storage_stand_in(const h5reader_source *source, void *context, storage *original,
                                 storage **created) {
    TRY(storage_create(source, context, created));
    (*created)->original = storage_retain(original);
    (*created)->size = original->size;
    return H5READER_OK;
}

storage *storage_retain(storage *s) {
    atomic_fetch_add(&s->references, 1);
    return s;
}

void storage_release(storage *s) {
    if (s != NULL && atomic_fetch_sub(&s->references, 1) == 1) {
        source_discard(&s->source, s->context);
        storage_release(s->original != s ? s->original : NULL);
        free(s);
    }
}

h5reader_status storage_fail_truncated(uint64_t end) {
    return FAIL(H5READER_ERROR_IO,
                "short read: the file is truncated, and ends before byte %" PRIu64, end);
}

h5reader_status storage_size_now(const storage *s, uint64_t *size) {
    return ask_source(s->original, s->original->source.size, size);
}

h5reader_status storage_check_holds(const storage *s, uint64_t end) {
    uint64_t size = 0;
    TRY(storage_check_version(s));
    TRY(storage_size_now(s, &size));
    return size >= end ? H5READER_OK : storage_fail_truncated(end);
}

/* A change is remembered, because the times can be set back, and because bytes of the other version
 * may have reached a cache. */
static h5reader_status confirm_fetches(storage *s, uint64_t fetches) {
    if (atomic_load(&s->has_changed)) {
        TRY(s->slots.check_version(s->context, s->may_grow));
        return FAIL(H5READER_ERROR_CHANGED, "the file has changed since it was opened");
    }
    if (fetches != atomic_load(&s->confirmed_fetches)) {
        h5reader_status status = s->slots.check_version(s->context, s->may_grow);
        if (status == H5READER_ERROR_CHANGED) {
            atomic_store(&s->has_changed, true);
        }
        TRY(status);
        atomic_store(&s->confirmed_fetches, fetches);
    }
    return H5READER_OK;
}

h5reader_status storage_confirm(const storage *s, h5reader_status status) {
    if (s == NULL || s->original->slots.check_version == NULL) {
        return status;
    }
    if (status == H5READER_OK) {
        return confirm_fetches(s->original, atomic_load(&s->original->fetches));
    }
    failure found = *last_failure();
    if (storage_confirm(s, H5READER_OK) == H5READER_ERROR_CHANGED &&
        status != H5READER_ERROR_CHANGED && status != H5READER_ERROR_INTERRUPTED) {
        return H5READER_ERROR_CHANGED;
    }
    *last_failure() = found;
    return status;
}

h5reader_status storage_check_version(const storage *s) {
    if (s != NULL) {
        atomic_fetch_add(&s->original->fetches, 1);
    }
    return storage_confirm(s, H5READER_OK);
}

void storage_advise(const storage *s, uint64_t offset, uint64_t bytes) {
    if (s->original->slots.advise != NULL) {
        s->original->slots.advise(s->original->context, offset, bytes);
    }
}

static h5reader_status read_source(const storage *s, const h5reader_extent *extents, size_t count,
                                   uint64_t wanted) {
    uint64_t got = 0;
    h5reader_status earlier = begin_call(s);
    TRY(end_call(s, earlier, s->source.read(s->context, extents, count, &got)));
    if (got != wanted) {
        return FAIL(H5READER_ERROR_IO,
                    "the source gave %" PRIu64 " bytes for a read of %" PRIu64 " at %" PRIu64, got,
                    wanted, extents[0].offset);
    }
    return H5READER_OK;
}

/* A storage that cannot say whether it had to wait is judged by its time. One slow read may only
 * have lost its core, so it takes two in a row. */
static h5reader_status read_and_probe(const storage *s, h5reader_extent extent, bool *was_cold) {
    probe_result result = NOT_PROBED;
    TRY(s->slots.read_probing != NULL ? s->slots.read_probing(s->context, extent, &result)
                                      : H5READER_OK);
    *was_cold = result == PROBED_COLD;
    if (result != NOT_PROBED) {
        return H5READER_OK;
    }
    uint64_t start = clock_nanoseconds();
    TRY(read_source(s, &extent, 1, extent.bytes));
    atomic_uint *slow_reads = &s->original->slow_reads;
    if (took_too_long_for_cache(clock_nanoseconds() - start, extent.bytes)) {
        *was_cold = atomic_fetch_add(slow_reads, 1) > 0;
    } else if (atomic_load(slow_reads) > 0) {
        atomic_store(slow_reads, 0);
    }
    return H5READER_OK;
}

h5reader_status storage_fetch(const storage *s, const h5reader_extent *extents, size_t count,
                              bool *was_cold) {
    if (was_cold != NULL) {
        *was_cold = false;
    }
    uint64_t wanted = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t end = saturating_sum(extents[i].offset, extents[i].bytes);
        if (end > s->size) {
            TRY(storage_check_holds(s, end));
        }
        wanted += extents[i].bytes;
    }
    if (wanted == 0) {
        return H5READER_OK;
    }
    h5reader_status status = was_cold != NULL && count == 1
                                 ? read_and_probe(s, *extents, was_cold)
                                 : read_source(s, extents, count, wanted);
    /* Counted afterwards, so that a check which began during the read does not vouch for it. */
    atomic_fetch_add(&s->original->fetches, 1);
    return status;
}

h5reader_status storage_read_extents(const storage *s, const h5reader_extent *extents,
                                     size_t count) {
    return storage_confirm(s, storage_fetch(s, extents, count, NULL));
}

h5reader_status storage_read(const storage *s, uint64_t offset, uint64_t bytes, void *out) {
    return storage_read_extents(s, &(h5reader_extent){offset, bytes, out}, 1);
}
