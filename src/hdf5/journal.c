#include "hdf5/journal.h"

#include "base/arithmetic.h"

/* Past this, the other ranks read the rest for themselves. */
#define LARGEST_JOURNAL (128 * MIB)

h5reader_status journal_record(journal *j, journal_key key, const void *data) {
    if (j->entries.size + key.bytes > LARGEST_JOURNAL) {
        return H5READER_OK;
    }
    unsigned char *entry = buffer_extend(&j->entries, sizeof key + key.bytes);
    TRY(allocated(entry));
    memcpy(entry, &key, sizeof key);
    memcpy(entry + sizeof key, data, key.bytes);
    return H5READER_OK;
}

static journal_key key_at(const journal *j, size_t place) {
    journal_key key;
    memcpy(&key, (const unsigned char *)j->entries.data + place, sizeof key);
    return key;
}

static bool replay_at(journal *j, size_t place, journal_key key, void *out) {
    journal_key held = key_at(j, place);
    if (held.file != key.file || held.offset != key.offset || held.bytes < key.bytes) {
        return false;
    }
    memcpy(out, (const unsigned char *)j->entries.data + place + sizeof held, key.bytes);
    j->next = place + sizeof held + held.bytes;
    return true;
}

static uint64_t index_key(journal_key key) {
    return key.file ^ key.offset;
}

static h5reader_status make_index(journal *j) {
    size_t count = 0;
    for (size_t at = 0; at < j->entries.size; at += sizeof(journal_key) + key_at(j, at).bytes) {
        count++;
    }
    keyed *index = allocate(count, sizeof *index);
    TRY(allocated(index));
    for (size_t i = 0, at = 0; i < count; i++, at += sizeof(journal_key) + key_at(j, at).bytes) {
        index[i] = (keyed){index_key(key_at(j, at)), at};
    }
    h5reader_status status = sort_by_key(&index, count);
    j->index = index;
    j->index_count = status == H5READER_OK ? count : 0;
    return status;
}

h5reader_status journal_replay(journal *j, journal_key key, void *out, bool *found) {
    *found = j->next < j->entries.size && replay_at(j, j->next, key, out);
    if (*found || j->entries.size == 0) {
        return H5READER_OK;
    }
    if (j->index == NULL) {
        TRY(make_index(j));
    }
    size_t low = first_with_key(j->index, j->index_count, index_key(key));
    for (; !*found && low < j->index_count && j->index[low].key == index_key(key); low++) {
        *found = replay_at(j, j->index[low].value, key, out);
    }
    return H5READER_OK;
}

void journal_free(journal *j) {
    buffer_free(&j->entries);
    free(j->index);
}
