#include "hdf5/source_versions.h"

#include "hdf5/source_file.h"
#include "storage/file_system.h"

static h5reader_status note_own_versions(const stored_dataset *d, bool *are_local) {
    mapped_dataset *m = d->mapped;
    bool is_first = true;
    for (size_t i = 0; i < m->table.source_count; i++) {
        const mapped_source *source = &m->table.sources[i];
        if (i > 0 && source->file == source[-1].file) {
            continue;
        }
        found_file found;
        source_file_find(d, source->name.file, &found);
        if (!found.exists) {
            m->files[source->file].identity = d->file->fills_missing_sources ? NEVER_MATCHED : 0;
            continue;
        }
        m->files[source->file].identity = version_identity(&found.version);
        TRY(m->depth > 0 ? check_unchanged_since(m->opened_at, &found.version, found.path)
                         : H5READER_OK);
        if (is_first && are_local != NULL) {
            *are_local = file_system_is_local(found.path);
        }
        is_first = false;
    }
    return H5READER_OK;
}

/* Rank 0 asks a shared file system for all ranks. Files on a node's own disk may differ from node
 * to node, and cost little to examine, so there it leaves nothing in the journal. */
static h5reader_status share_versions(const stored_dataset *d, journal *j) {
    mapped_dataset *m = d->mapped;
    uint64_t *identities = allocate(m->table.file_count, sizeof *identities);
    TRY(allocated(identities));
    uint64_t origin = hash_number(d->storage != NULL ? d->storage->identity : 0, d->address);
    journal_key key = {origin, 0, m->table.file_count * sizeof *identities};
    bool is_known = false;
    bool are_local = true;
    h5reader_status status =
        j->replaying ? journal_replay(j, key, identities, &is_known) : H5READER_OK;
    if (status == H5READER_OK && !is_known) {
        status = note_own_versions(d, j->replaying ? NULL : &are_local);
    }
    for (size_t i = 0; i < m->table.file_count; i++) {
        identities[i] = m->files[i].identity = is_known ? identities[i] : m->files[i].identity;
    }
    if (status == H5READER_OK && !are_local) {
        status = journal_record(j, key, identities);
    }
    free(identities);
    return status;
}

h5reader_status note_source_versions(const stored_dataset *d, journal *j) {
    if (d->file->swmr) {
        return H5READER_OK;
    }
    return j != NULL ? share_versions(d, j) : note_own_versions(d, NULL);
}

uint64_t mapped_sources_identity(const stored_dataset *d) {
    uint64_t hash = HASH_SEED;
    for (size_t i = 0; d->mapped != NULL && i < d->mapped->table.file_count; i++) {
        hash = hash_number(hash, d->mapped->files[i].identity);
    }
    return hash >> 1;
}

h5reader_status check_indirect_files(const open_source *s, const source_file *file) {
    const storage *holder = s->stored.storage;
    bool is_linked = s->stored.is_linked && holder != NULL && holder->file != NULL;
    if (file->hdf5.swmr || (!is_linked && s->stored.mapped == NULL)) {
        return H5READER_OK;
    }
    if (is_linked) {
        char path[PATH_MAX];
        storage_path(holder, path);
        TRY(check_unchanged_since(s->owner->opened_at, storage_version(holder), path));
    }
    uint64_t *first = &s->owner->sources[s->number].indirect_identity;
    uint64_t now =
        hash_number(mapped_sources_identity(&s->stored), is_linked ? holder->identity : 0);
    *first = *first != 0 ? *first : now;
    return *first == now ? H5READER_OK : fail_source_changed();
}
