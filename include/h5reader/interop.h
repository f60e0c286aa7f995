/* For programs that call HDF5 themselves: read through h5reader, with the program's own handles.
 *
 * The program must use the same HDF5 library as h5reader. Between calls h5reader keeps up to 16 of
 * the program's files and 256 of its datasets open once more, until it sees that they are closed.
 */
#ifndef H5READER_INTEROP_H
#define H5READER_INTEROP_H

#include <h5reader/backend.h>

#ifdef __cplusplus
extern "C" {
#endif

/* H5Dread's arguments, result and error stack: negative after a failure. It is collective, over the
 * ranks that opened the file, exactly if the transfer list asks for that, and they must then all
 * call this function. What h5reader cannot speed up goes to H5Dread. H5READER_OPTIONS applies. */
H5READER_API int h5reader_H5Dread(h5reader_hid dataset, h5reader_hid memory_type,
                                  h5reader_hid memory_space, h5reader_hid file_space,
                                  h5reader_hid transfer_list, void *out);

/* The rest take a reader. They are collective if its reads are: it has a communicator, and
 * collective_transfer is true. Every rank then passes its own handle of the same dataset. */

/* Collective. H5Dread's arguments, with the reader in place of the transfer list, and H5Dread's
 * values, also where a conversion clips one. A failure is a status, and so positive. What h5reader
 * cannot speed up goes to H5Dread, as an independent read. */
H5READER_API h5reader_status h5reader_read_hdf5(h5reader *reader, h5reader_hid dataset,
                                                h5reader_hid memory_type, h5reader_hid memory_space,
                                                h5reader_hid file_space, void *out);

/* Collective. The dataset behind a handle, for h5reader_close_dataset; the handle may be closed
 * first. Opening it again is cheap. H5READER_ERROR_UNSUPPORTED if its file is open for writing, or
 * not through HDF5's default driver or MPI-IO. */
H5READER_API h5reader_dataset *h5reader_open_hdf5_dataset(h5reader *reader, h5reader_hid dataset);

/* Local. This rank's work for the two calls above, over all files. Each read that was passed on to
 * H5Dread counts in `hdf5_reads`. `struct_size` is sizeof(h5reader_statistics). */
H5READER_API h5reader_status h5reader_hdf5_statistics(h5reader *reader,
                                                      h5reader_statistics *statistics,
                                                      size_t struct_size);

/* Local. Why the last h5reader_read_hdf5 was passed on to H5Dread; NULL if it was not. */
H5READER_API const char *h5reader_hdf5_reason(const h5reader *reader);

#ifdef __cplusplus
}
#endif

#endif
