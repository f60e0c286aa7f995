#include "api/metadata.h"

uint64_t call_signature(const h5reader_file *file, const char *call, const char *argument) {
    return hash_text(hash_text(hash_number(HASH_SEED, file->number), call), argument);
}

static h5reader_status run_in_scope(h5reader_file *file, const metadata_call *call, journal *j) {
    driver_scope scope;
    hdf5_file *hdf5 = &file->hdf5;
    bool is_open = file->is_open;
    if (is_open) {
        TRY(hdf5_check_alive(hdf5->generation));
    }
    h5reader_lock_hdf5();
    bool reopens = is_open && hdf5->read_failed;
    scope_begin(&scope, &file->meter, reopens ? scope_new_owner() : hdf5->owner);
    scope.all_metadata = true;
    scope.journal = j;
    scope.next_open = reopens || !is_open ? file->storage : NULL;
    h5reader_status status = reopens ? hdf5_file_reopen(hdf5, file->path) : H5READER_OK;
    hdf5->read_failed = status != H5READER_OK;
    status = scope_end(&scope, status == H5READER_OK ? call->run(file, call->context) : status);
    hdf5->read_failed |= scope.first_failure.status != H5READER_OK;
    h5reader_unlock_hdf5();
    return is_open ? storage_explain(file->storage, status) : status;
}

static h5reader_status run_unless_failed(h5reader_file *file, const metadata_call *call, journal *j,
                                         h5reader_status status) {
    if (status == H5READER_OK) {
        status = run_in_scope(file, call, j);
    }
    if (status != H5READER_OK) {
        failure_locate(file->path, call->object);
    }
    return status;
}

h5reader_status call_on_metadata(h5reader_file *file, const metadata_call *call) {
    rank_group *group = file->reader->group;
    const option_set *o = &file->reader->settings;
    /* Under a SWMR writer, ranks that read for themselves would see different extents. */
    if (group_size(group) == 1 || !(o->collective_metadata || o->swmr)) {
        h5reader_status status = run_unless_failed(file, call, NULL, call->status);
        return group_agree(group, status, hash_number(call->signature, call->findings));
    }
    journal j = {.replaying = group_rank(group) != 0};
    h5reader_status status = call->status;
    if (!j.replaying || status != H5READER_OK) {
        status = run_unless_failed(file, call, &j, status);
    }
    status = group_share(group, status, call->signature, &j.entries.data, &j.entries.size);
    if (status == H5READER_OK) {
        status = j.replaying ? run_unless_failed(file, call, &j, status) : status;
        status = group_agree(group, status, call->findings);
    }
    journal_free(&j);
    return status;
}
