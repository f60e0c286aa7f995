/* The calls that take a program's HDF5 handles and one of its readers. */
#include "api/reader.h"
#include "backends/reader_handle.h"
#include "base/memory.h"
#include "hdf5/library.h"
#include "interop/serve.h"

#if H5READER_HAVE_MPI
#include "mpi/communicator.h"
#endif

#include <h5reader/interop.h>
#include <hdf5.h>

/* What a reader keeps between these calls. A twin of the reader opens the files. They keep it
 * alive, and so could not be the reader's own. */
typedef struct {
    remembered *memory;
    handle_table handles; /* under the HDF5 lock */
    _Atomic uint64_t hdf5_reads;
    _Atomic(outcome) last_outcome;
} session;

static void free_session(void *attachment) {
    session *s = attachment;
    remembered_destroy(s != NULL ? s->memory : NULL);
    free(s);
}

static rank_group *reading_group(const h5reader *reader) {
    return h5reader_reads_are_collective(reader) ? reader->group : NULL;
}

/* Collective. Begins a call, and makes the session at the first. */
static h5reader_status begin(h5reader *reader, const char *call, session **found) {
    rank_group *group = reading_group(reader);
    if (group != NULL) {
        TRY(group_agree(group, H5READER_OK, hash_text(HASH_SEED, call)));
    }
    if ((*found = atomic_load(&reader->attachment)) != NULL) {
        return H5READER_OK;
    }
    h5reader *twin = group != NULL ? reader_create_like(reader, H5READER_COMM(group_comm(group)))
                                   : h5reader_create_local(reader);
    TRY(twin != NULL ? H5READER_OK : h5reader_last_status());
    remembered *memory =
        remembered_create(twin, (remembering){.closes_together = true, .names_datasets = true});
    session *s = memory != NULL ? allocate_zeroed(1, sizeof *s) : NULL;
    h5reader_status status = group_agree(group, allocated(s), 0);
    if (status != H5READER_OK || s == NULL) {
        remembered_destroy(memory);
        free(s);
        return status != H5READER_OK ? status : H5READER_ERROR_MEMORY;
    }
    s->memory = memory;
    void *other = NULL;
    if (atomic_compare_exchange_strong(&reader->attachment, &other, s)) {
        reader->free_attachment = free_session;
        *found = s;
    } else {
        free_session(s);
        *found = other;
    }
    return H5READER_OK;
}

static h5reader_status fail_no_dataset(void) {
    return FAIL(H5READER_ERROR_ARGUMENT, "the handle is not that of an open HDF5 dataset");
}

/* Needs the lock. The transfer is independent, since a collective one can hang or go wrong. */
static h5reader_status read_with_hdf5(session *s, const hdf5_reads *read) {
    atomic_fetch_add_explicit(&s->hdf5_reads, 1, memory_order_relaxed);
    if (H5Dread(*read->datasets, *read->memory_types, *read->memory_spaces, *read->file_spaces,
                H5P_DEFAULT, *read->outs) >= 0) {
        return H5READER_OK;
    }
    hdf5_fail(H5READER_ERROR_IO, "H5Dread failed");
    if (H5Iget_type(*read->datasets) != H5I_DATASET) {
        return fail_no_dataset();
    }
    return h5reader_fail(arguments_fit(read, 0) ? H5READER_ERROR_IO : H5READER_ERROR_ARGUMENT, "%s",
                         h5reader_error_message());
}

/* H5Dread would give zeros for what a truncated file has lost. A file that is shorter because it
 * was rightly changed can be opened again. */
static h5reader_status check_not_truncated(const h5reader *reader, h5reader_hid dataset) {
    char path[PATH_MAX];
    h5reader_lock_hdf5();
    bool is_shorter = program_file_is_shorter(dataset, path);
    h5reader_unlock_hdf5();
    if (!is_shorter) {
        return H5READER_OK;
    }
    h5reader *local = h5reader_create_local(reader);
    h5reader_file *file = h5reader_open_file(local, path);
    bool is_truncated = file == NULL && strstr(h5reader_error_message(), "truncated") != NULL;
    h5reader_close_file(file);
    h5reader_destroy(local);
    return is_truncated ? h5reader_last_status() : H5READER_OK;
}

static h5reader_status serve_or_pass_on(h5reader *reader, session *s, const hdf5_reads *read,
                                        outcome *result) {
    h5reader_status status = serve_reads(s->memory, &s->handles, read, result);
    if (*result == SERVED || status == H5READER_ERROR_MISMATCH ||
        (status != H5READER_OK && *result == PASSED_FAILED)) {
        *result = SERVED;
        return status;
    }
    bool may_be_truncated = *result == PASSED_CHANGED || *result == PASSED_CANNOT_OPEN;
    status = may_be_truncated ? check_not_truncated(reader, *read->datasets) : H5READER_OK;
    if (status == H5READER_OK) {
        h5reader_lock_hdf5();
        status = read_with_hdf5(s, read);
        h5reader_unlock_hdf5();
    }
    return group_agree(reading_group(reader), status, 0);
}

h5reader_status h5reader_read_hdf5(h5reader *reader, h5reader_hid dataset, h5reader_hid memory_type,
                                   h5reader_hid memory_space, h5reader_hid file_space, void *out) {
    if (reader == NULL) {
        return h5reader_fail_null("the reader");
    }
    session *s = NULL;
    TRY(begin(reader, "read_hdf5", &s));
    const hdf5_reads read = {1,           &dataset,    &memory_type, &memory_space,
                             &file_space, H5P_DEFAULT, &out};
    outcome result = SERVED;
    h5reader_status status = H5READER_OK;
    bool is_left = false;
    if (reading_group(reader) == NULL) {
        /* The shortest reads cannot afford to take the lock twice. */
        h5reader_lock_hdf5();
        handle_info *info = handle_look_up(&s->handles, dataset, 0);
        leaving what = reader->settings.serve_small_reads ? LEAVE_NOTHING : LEAVE_COPIES;
        result = info != NULL ? handle_weigh_read(info, memory_space, file_space, what) : result;
        is_left = result == PASSED_PLAIN_COPY || result == PASSED_SMALL_READ;
        status = is_left ? read_with_hdf5(s, &read) : status;
        h5reader_unlock_hdf5();
    }
    if (!is_left) {
        status = serve_or_pass_on(reader, s, &read, &result);
    }
    atomic_store_explicit(&s->last_outcome, result, memory_order_relaxed);
    return status;
}

static h5reader_status open_handle(session *s, h5reader_hid dataset, h5reader_dataset **opened) {
    h5reader_lock_hdf5();
    handle_info *found =
        H5Iget_type(dataset) == H5I_DATASET ? handle_look_up(&s->handles, dataset, 0) : NULL;
    handle_info info = {0};
    if (found != NULL) {
        handle_examine_file(found);
        info = *found;
    }
    h5reader_unlock_hdf5();
    TRY(group_agree(remembered_reader(s->memory)->group,
                    found != NULL ? H5READER_OK : fail_no_dataset(), 0));
    wanted_datasets wanted = {info.file, 1, &dataset, &(dataset_key){info.address, false}, true};
    TRY(remembered_open(s->memory, &wanted, opened, &info.file_obstacle));
    return info.file_obstacle == SERVED ? H5READER_OK
                                        : FAIL(H5READER_ERROR_UNSUPPORTED,
                                               "the dataset cannot be opened from its handle: %s",
                                               outcome_reason(info.file_obstacle));
}

h5reader_dataset *h5reader_open_hdf5_dataset(h5reader *reader, h5reader_hid dataset) {
    if (reader == NULL) {
        h5reader_fail_null("the reader");
        return NULL;
    }
    session *s = NULL;
    h5reader_dataset *opened = NULL;
    if (begin(reader, "open_hdf5", &s) == H5READER_OK) {
        open_handle(s, dataset, &opened);
    }
    return opened;
}

h5reader_status h5reader_hdf5_statistics(h5reader *reader, h5reader_statistics *statistics,
                                         size_t struct_size) {
    if (reader == NULL) {
        return h5reader_fail_null("the reader");
    }
    if (statistics == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "`statistics` is NULL");
    }
    session *s = atomic_load(&reader->attachment);
    meter sum = {0};
    if (s != NULL) {
        remembered_statistics(s->memory, &sum);
        meter_add(&sum, STATISTIC(hdf5_reads), atomic_load(&s->hdf5_reads));
    }
    uint64_t values[STATISTIC_COUNT];
    meter_read(&sum, values);
    memset(statistics, 0, struct_size);
    memcpy(statistics, values, smaller(struct_size, sizeof values));
    return H5READER_OK;
}

const char *h5reader_hdf5_reason(const h5reader *reader) {
    session *s = reader != NULL ? atomic_load(&reader->attachment) : NULL;
    return s != NULL ? outcome_reason(atomic_load(&s->last_outcome)) : NULL;
}
