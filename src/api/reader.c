#include "api/reader.h"

#include "backends/registry.h"
#include "base/linux.h"
#include "base/version.h"
#include "selection/parallel_sort.h"

#include <pthread.h>
#include <stdio.h>

static h5reader_status check_backend(const h5reader *reader) {
    const backend_entry *entry = NULL;
    const char *reason = NULL;
    TRY(registry_check_options(&reader->settings));
    if (strcmp(reader->settings.backend, "auto") != 0) {
        return registry_resolve(reader, reader->settings.backend, &entry, &reason);
    }
    if (reader->settings.strict && reader->absence != NULL) {
        return FAIL(H5READER_ERROR_UNSUPPORTED,
                    "MPI cannot be used, and strict=true forbids a fallback: %s", reader->absence);
    }
    return H5READER_OK;
}

/* A program that reads independently would hang if its reads became collective calls. */
static h5reader_status check_reads_stay_local(const option_set *loaded, const char *text) {
    option_set in_code;
    options_default(&in_code);
    TRY(options_parse(&in_code, text));
    if (loaded->collective_transfer && !in_code.collective_transfer) {
        return FAIL(H5READER_ERROR_OPTION,
                    "H5READER_OPTIONS: collective_transfer=true would make this program's "
                    "independent reads collective calls, which its ranks may not all make");
    }
    return H5READER_OK;
}

static h5reader_status forbid_threads(option_set *o, int rank) {
    bool were_asked_for = (o->threads != OPTION_AUTO && o->threads > 1) ||
                          (o->concurrent_requests != OPTION_AUTO && o->concurrent_requests > 1);
    o->threads = o->concurrent_requests = 1;
    static const char reason[] = "MPI runs at MPI_THREAD_SINGLE, which allows no other thread";
    if (were_asked_for && o->strict) {
        return FAIL(H5READER_ERROR_UNSUPPORTED, "%s, and strict=true forbids using one", reason);
    }
    if (were_asked_for && o->verbose && rank == 0) {
        (void)fprintf(stderr, "h5reader: using one thread, because %s\n", reason);
    }
    return H5READER_OK;
}

/* Collective. The ranks plan with the same options, so each takes the tightest limit of any. */
static h5reader_status fit_to_machine(h5reader *reader) {
    option_set *o = &reader->settings;
    rank_group *node = NULL;
    h5reader_status status = group_node(reader->group, &node);
    status = status == H5READER_OK ? check_backend(reader) : status;
    enum { HAS_ONE_THREAD, LACKS_MEMORY };
    uint64_t most[] = {!mpi_allows_threads(),
                       INT64_MAX -
                           smaller(default_memory_limit((uint64_t)group_size(node)), INT64_MAX)};
    TRY(group_agree_on(reader->group, status, 0, most, LENGTH_OF(most)));
    uint64_t memory = larger(INT64_MAX - most[LACKS_MEMORY], 1);
    o->buffer_size = o->is_buffer_size_set ? o->buffer_size : smaller(o->buffer_size, memory);
    o->cache_size = o->is_cache_size_set ? o->cache_size : smaller(o->cache_size, memory);
    reader->may_start_threads = !most[HAS_ONE_THREAD];
    TRY(most[HAS_ONE_THREAD] ? forbid_threads(o, group_rank(reader->group)) : H5READER_OK);
    size_t cores = mpi_is_running() ? 1 : usable_cores();
    set_sorting_threads(o->threads == OPTION_AUTO ? cores : o->threads);
    return H5READER_OK;
}

static void free_reader(h5reader *reader) {
    if (reader != NULL) {
        queue_release(reader->queue);
        free(reader);
    }
}

static h5reader_status configure(h5reader *reader, rank_group *group, const char *text) {
    h5reader_status status = allocated(reader);
    if (reader != NULL && group_rank(group) == 0) {
        status = options_load(&reader->settings, text);
        if (status == H5READER_OK && group != NULL) {
            status = check_reads_stay_local(&reader->settings, text);
        }
    }
    TRY(group_agree(group, status, hash_text(HASH_SEED, "create")));
    TRY(status);
    TRY(group_broadcast(group, &reader->settings, sizeof reader->settings));
    TRY(fit_to_machine(reader));
    const option_set *o = &reader->settings;
    return group_agree(group, queue_create(o->buffer_size, o->cache_size, &reader->queue), 0);
}

/* Takes over the group. */
static h5reader *create(rank_group *group, const char *absence, const char *text) {
    h5reader *reader = allocate_zeroed(1, sizeof *reader);
    if (reader != NULL) {
        atomic_init(&reader->references, 1);
        reader->group = group;
        reader->absence = absence;
    }
    if (configure(reader, group, text) != H5READER_OK) {
        group_close(group);
        free_reader(reader);
        return NULL;
    }
    return reader;
}

h5reader *h5reader_create(const char *options) {
    return create(NULL, NULL, options);
}

h5reader *h5reader_create_from_handle(h5reader_mpi_family family, int64_t comm,
                                      const char *options) {
    rank_group *group = NULL;
    const char *absence = NULL;
    if (group_open(family, comm, &group, &absence) != H5READER_OK) {
        return NULL;
    }
    return create(group, absence, options);
}

h5reader *h5reader_create_local(const h5reader *reader) {
    if (reader == NULL) {
        h5reader_fail_null("the reader");
        return NULL;
    }
    h5reader *local = allocate_zeroed(1, sizeof *local);
    if (local != NULL) {
        atomic_init(&local->references, 1);
        local->settings = reader->settings;
        local->settings.strict = false; /* a collective backend is bound to fall back */
        local->may_start_threads = reader->may_start_threads;
        local->queue = queue_retain(reader->queue);
    }
    return local;
}

h5reader *reader_create_like(const h5reader *model, h5reader_mpi_family family, int64_t comm) {
    rank_group *group = NULL;
    const char *absence = NULL;
    if (group_open(family, comm, &group, &absence) != H5READER_OK) {
        return NULL;
    }
    h5reader *twin = h5reader_create_local(model);
    if (group_agree(group, allocated(twin), hash_text(HASH_SEED, "create")) != H5READER_OK ||
        twin == NULL) {
        group_close(group);
        h5reader_destroy(twin);
        return NULL;
    }
    twin->settings.strict = model->settings.strict;
    twin->group = group;
    twin->absence = absence;
    return twin;
}

h5reader *h5reader_retain(h5reader *reader) {
    if (reader != NULL) {
        atomic_fetch_add(&reader->references, 1);
    }
    return reader;
}

void h5reader_destroy(h5reader *reader) {
    if (reader == NULL || atomic_fetch_sub(&reader->references, 1) > 1) {
        return;
    }
    if (reader->attachment != NULL) {
        reader->free_attachment(reader->attachment);
    }
    group_close(reader->group);
    free_reader(reader);
}

int h5reader_rank(const h5reader *reader) {
    return group_rank(reader != NULL ? reader->group : NULL);
}

int h5reader_rank_count(const h5reader *reader) {
    return group_size(reader != NULL ? reader->group : NULL);
}

bool h5reader_reads_are_collective(const h5reader *reader) {
    return reader != NULL && reader->group != NULL && reader->settings.collective_transfer;
}

h5reader_status h5reader_agree(h5reader *reader, h5reader_status status, const char *subject) {
    if (reader == NULL) {
        return h5reader_fail_null("the reader");
    }
    status = group_agree(reader->group, status, hash_text(hash_text(HASH_SEED, "agree"), subject));
    if (status != H5READER_OK) { /* a layer's constructor may be about to return NULL for it */
        last_failure()->bearing = EXPLAINS_NULL;
    }
    if (status == H5READER_ERROR_MISMATCH && subject != NULL) {
        return FAIL(status, "%s: %s", subject, h5reader_error_message());
    }
    return status;
}

h5reader_status h5reader_broadcast(h5reader *reader, void **bytes, size_t *size) {
    if (reader == NULL) {
        return h5reader_fail_null("the reader");
    }
    bool is_root = group_rank(reader->group) == 0;
    bool complete = bytes != NULL && size != NULL && (!is_root || *bytes != NULL || *size == 0);
    void *shared = complete && is_root ? *bytes : NULL;
    size_t shared_size = complete && is_root ? *size : 0;
    h5reader_status status =
        complete ? H5READER_OK : FAIL(H5READER_ERROR_ARGUMENT, "the bytes to broadcast are NULL");
    status = group_share(reader->group, status, hash_text(HASH_SEED, "broadcast"), &shared,
                         &shared_size);
    if (complete && !is_root) {
        *bytes = shared;
        *size = shared_size;
    }
    return status;
}

h5reader_status h5reader_gather(h5reader *reader, h5reader_status status, const void *own,
                                size_t own_size, void **all, size_t *total) {
    if (reader == NULL) {
        return h5reader_fail_null("the reader");
    }
    bool is_complete = all != NULL && total != NULL && (own != NULL || own_size == 0);
    if (status == H5READER_OK && !is_complete) {
        status = FAIL(H5READER_ERROR_ARGUMENT, "the bytes to gather, or their place, are NULL");
    }
    uint64_t signature = hash_text(HASH_SEED, "gather");
    return is_complete ? group_gather(reader->group, status, signature, own, own_size, all, total)
                       : group_agree(reader->group, status, signature);
}

static h5reader_build_info build;

static void describe_build(void) {
    build = (h5reader_build_info){
        .version =
            VERSION_TEXT(H5READER_VERSION_MAJOR, H5READER_VERSION_MINOR, H5READER_VERSION_PATCH),
        .hdf5_version = hdf5_version(),
        .parallel_hdf5 = H5READER_HAVE_PARALLEL_HDF5,
        .mpi_version = mpi_version(),
        .mpi_family = mpi_family()};
}

const h5reader_build_info *h5reader_build(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_build);
    return &build;
}
