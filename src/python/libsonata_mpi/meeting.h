/* Finds out, before each read, whether all ranks have come to read.
 *
 * A program may ask libsonata for collective reads and then not read in step, since that does no
 * harm without this module. A collective read would hang it. So the ranks first meet, and a rank
 * that has waited too long leaves. Whatever the timing, either all ranks read together or none do.
 */
#ifndef H5READER_LIBSONATA_MPI_MEETING_H
#define H5READER_LIBSONATA_MPI_MEETING_H

#include <h5reader.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct meeting meeting;

/* Collective, on the communicator with this H5READER_COMM handle. `patience` is the seconds that a
 * rank may wait at first. The result lasts until MPI_Finalize; it is NULL without memory or MPI. */
meeting *meeting_create(int64_t comm, double patience);

/* Any rank may call this at any time. If all ranks have, it calls `read` on each of them and gives
 * its result. After false, the caller reads alone. `ranges` counts those that this rank wants. */
bool meeting_read_together(meeting *m, size_t ranges, bool (*read)(void *context), void *context);

#ifdef __cplusplus
}
#endif

#endif
