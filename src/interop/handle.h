/* What lies behind a program's dataset handle, and whether a read of it can gain.
 *
 * HDF5 reads one element in half a microsecond, and takes ten to describe a dataset. So a handle
 * is examined in stages, each only when a read needs it. */
#ifndef H5READER_INTEROP_HANDLE_H
#define H5READER_INTEROP_HANDLE_H

#include "interop/program_file.h"

typedef struct {
    h5reader_hid handle;
    unsigned generation;
    outcome obstacle; /* to every read of it, as far as is known */
    uint64_t size;    /* in elements */
    bool is_chunked, is_small;

    /* Of the reads that were weighed. */
    unsigned first_small_reads;
    h5reader_hid last_space;
    uint64_t last_count;
    outcome last_weight;
    uint64_t element_reads, chunk_changes, last_chunk; /* of those of a few filtered elements */

    bool knows_storage; /* and so has the next members */
    bool is_filtered;
    bool lacks_filter; /* in the program's HDF5 */
    bool has_no_fill;  /* H5Dread leaves the buffer alone for an unwritten element */
    uint64_t chunk_size, chunks_in_hdf5_cache;
    uint32_t chunk_shape[H5READER_MAX_AXES];

    bool knows_file; /* likewise */
    outcome file_obstacle;
    program_file file;
    uint64_t address; /* of its header, which is also its object reference */
} handle_info;

enum { MOST_HANDLES = 1024 };

/* Starts zeroed. Its owner lets one thread at a time use it. HDF5 numbers handles in turn, so a
 * handle's entry is found from its last digits, and replaces one that is much older. */
typedef struct {
    handle_info entries[MOST_HANDLES];
    unsigned watched_generation; /* one more than the last that was known to be watched */
} handle_table;

/* NULL if the handle is new. It makes no call of HDF5. */
handle_info *handle_if_known(handle_table *table, h5reader_hid dataset);

/* NULL if it is no dataset. `memory_type` is that of a read, or 0. */
handle_info *handle_look_up(handle_table *table, h5reader_hid dataset, h5reader_hid memory_type);

void handle_examine_storage(handle_info *info);
void handle_examine_file(handle_info *info);

/* Which reads one process leaves to HDF5, because that is as fast. */
typedef enum { LEAVE_NOTHING, LEAVE_COPIES, LEAVE_COPIES_AND_SMALL_READS } leaving;

/* SERVED if one process can make this read faster than HDF5. */
outcome handle_weigh_read(handle_info *info, h5reader_hid memory_space, h5reader_hid file_space,
                          leaving what);

#endif
