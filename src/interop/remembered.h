/* The files and datasets that a reader has opened for a program's handles. */
#ifndef H5READER_INTEROP_REMEMBERED_H
#define H5READER_INTEROP_REMEMBERED_H

#include "backends/handles.h"
#include "interop/handle.h"

enum { MOST_FILES = 16 };

typedef struct {
    dataset_key key;   /* of a file, without the object */
    uint64_t last_use; /* 0: empty */
    h5reader_file *file;
    h5reader_dataset *dataset; /* NULL in the table of files */
} remembered_entry;

/* The HDF5 lock guards the tables. Where reads are collective, they change only in collective calls
 * and so hold the same things in the same places on all ranks. */
typedef struct {
    h5reader *opener;  /* the reader, or a local one if its reads are not collective */
    rank_group *group; /* the opener's */
    handle_table handles;
    remembered_entry files[MOST_FILES], datasets[MOST_DATASETS];
    uint64_t uses;
    uint64_t datasets_added; /* the table fills from its start, so no entry lies past this count */
    meter earlier_work;      /* on files that are no longer here, and through H5Dread */
    _Atomic(const char *) last_reason;
} remembered;

/* Local. Makes it at the first call. NULL after a failure. */
remembered *remembered_by(h5reader *reader);

/* Collective. The dataset, for h5reader_close_dataset. If only the program's handle can reach it,
 * `*dataset` is NULL on all ranks, and `*obstacle` says why. */
h5reader_status remembered_open(remembered *r, h5reader_hid handle, const dataset_key *key,
                                h5reader_dataset **dataset, const char **obstacle);

void remembered_statistics(remembered *r, uint64_t values[STATISTIC_COUNT]);

/* Collective. If any rank has an obstacle, all get one. */
h5reader_status agree_on_obstacle(rank_group *group, const char **obstacle);

#endif
