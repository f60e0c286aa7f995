/* Living with the HDF5 library: its lock, its error stack, and its shutting down under us. */
#ifndef H5READER_HDF5_LIBRARY_H
#define H5READER_HDF5_LIBRARY_H

#include "base/error.h"

#include <h5reader/backend.h>

/* MPI_Finalize and H5close close every id, and HDF5 then hands the numbers out again. An id is good
 * only while this is what it was when the id was made. */
unsigned hdf5_generation(void);
void hdf5_note_shutdown(void);
h5reader_status hdf5_check_alive(unsigned opened_in);

/* hdf5_close, for a caller without the lock. */
void hdf5_release(h5reader_hid id);

/* HDF5 crashes if it cannot allocate the cache of a file that it opens. This fails first. */
h5reader_status hdf5_check_room(void);

/* The rest need the lock. */

/* Fails with "<what>: <HDF5's deepest reason>". Call it before HDF5's next call clears that. */
h5reader_status hdf5_fail(h5reader_status status, const char *what);

/* Equal for two failures that took the same way through HDF5. */
uint64_t hdf5_failure_signature(void);

/* Closes an id of any kind; ignores an invalid one. */
void hdf5_close(h5reader_hid id);

const char *hdf5_version(void);

#endif
