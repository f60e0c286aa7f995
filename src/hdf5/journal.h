/* The reads that HDF5 made for one operation. Rank 0 records them; the other ranks then make the
 * same HDF5 calls, and are answered from the record instead of the file system. */
#ifndef H5READER_HDF5_JOURNAL_H
#define H5READER_HDF5_JOURNAL_H

#include "base/memory.h"
#include "selection/sort.h"

typedef struct {
    bool replaying;
    buffer entries;
    size_t next;  /* where the next read is likeliest to be */
    keyed *index; /* of the entries, once a read was not the next one */
    size_t index_count;
} journal;

typedef struct {
    uint64_t file; /* its identity, since links lead to other files */
    uint64_t offset, bytes;
} journal_key;

h5reader_status journal_record(journal *j, journal_key key, const void *data);
h5reader_status journal_replay(journal *j, journal_key key, void *out, bool *found);
void journal_free(journal *j);

#endif
