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

bool journal_replay(journal *j, journal_key key, void *out) {
    for (size_t searched = 0; searched < j->entries.size;) {
        const unsigned char *entry = (const unsigned char *)j->entries.data + j->next;
        journal_key found;
        memcpy(&found, entry, sizeof found);
        searched += sizeof found + found.bytes;
        j->next = (j->next + sizeof found + found.bytes) % j->entries.size;
        if (found.file == key.file && found.offset == key.offset && found.bytes >= key.bytes) {
            memcpy(out, entry + sizeof found, key.bytes);
            return true;
        }
    }
    return false;
}
