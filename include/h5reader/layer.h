/* What code built on h5reader needs to keep its rules: one way to fail, and one outcome on all
 * ranks. The SONATA and series layers use nothing else. Without a communicator, each call acts as
 * on one rank. */
#ifndef H5READER_LAYER_H
#define H5READER_LAYER_H

#include <h5reader.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets this thread's last failure and returns `status`. The old message may be an argument. */
H5READER_API h5reader_status h5reader_fail(h5reader_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For a NULL handle: keeps the failure that caused it, or else reports that `what` is NULL. */
H5READER_API h5reader_status h5reader_fail_null(const char *what);

/* Collective. Gives all ranks the status and message of the lowest rank that failed. Otherwise, if
 * `subject` (the call and its arguments as text, or NULL) differs, H5READER_ERROR_MISMATCH. */
H5READER_API h5reader_status h5reader_agree(h5reader *reader, h5reader_status status,
                                            const char *subject);

/* Collective. Copies rank 0's bytes to the other ranks, which free() their `*bytes`. */
H5READER_API h5reader_status h5reader_broadcast(h5reader *reader, void **bytes, size_t *size);

/* Collective. Agrees on `status` as h5reader_agree does, and gives every rank the bytes of all
 * ranks, in their order. Release `*all` with free(). */
H5READER_API h5reader_status h5reader_gather(h5reader *reader, h5reader_status status,
                                             const void *own, size_t own_size, void **all,
                                             size_t *total);

/* Valid while the file is open, even after h5reader_destroy. */
H5READER_API h5reader *h5reader_file_reader(const h5reader_file *file);
H5READER_API const char *h5reader_file_path(const h5reader_file *file);

/* Whether every rank must take part in each read: a communicator, and collective_transfer. */
H5READER_API bool h5reader_reads_are_collective(const h5reader *reader);

/* Local. A reader with the same options and no communicator, for work that one rank does alone.
 * The two share their threads, buffers and cache. */
H5READER_API h5reader *h5reader_create_local(const h5reader *reader);

/* Sets this thread's check, or with NULL removes it. A long read that is not collective calls it on
 * this thread about ten times a second, with no lock held. If it returns true, the read fails with
 * H5READER_ERROR_INTERRUPTED. */
H5READER_API void h5reader_set_stop_check(bool (*should_stop)(void));

/* Keep a handle usable until one more h5reader_destroy or h5reader_close_file. Local. */
H5READER_API h5reader *h5reader_retain(h5reader *reader);
H5READER_API h5reader_file *h5reader_retain_file(h5reader_file *file);

#ifdef __cplusplus
}
#endif

#endif
