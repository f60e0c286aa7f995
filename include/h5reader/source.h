/* Reading a file that has no path: an image in memory, or any bytes that you can fetch by offset.
 * HDF5's metadata and the data both come through the source, and datasets take the same fast path
 * as those of an ordinary file. */
#ifndef H5READER_SOURCE_H
#define H5READER_SOURCE_H

#include <h5reader/layer.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Bytes of a source, and where they go. */
typedef struct {
    uint64_t offset, bytes;
    void *out;
} h5reader_extent;

/* A function reports failure by returning h5reader_fail(...), and makes no other h5reader or HDF5
 * call. It may run on one of the library's threads. The bytes must not change while the file is
 * open. Members after `read` may be zero, or lie past struct_size. */
typedef struct {
    size_t struct_size;
    h5reader_status (*size)(void *context, uint64_t *bytes);

    /* Fills each extent, and sets `*bytes_read` to the total that it stored. No extent is empty or
     * passes the size. A total other than the one asked for makes the library's call fail. */
    h5reader_status (*read)(void *context, const h5reader_extent *extents, size_t count,
                            uint64_t *bytes_read);

    /* A number that is equal for sources with the same contents, such as a hash of a URL and its
     * version. Ranks that differ in it get H5READER_ERROR_MISMATCH. With it, rank 0 alone reads the
     * metadata. Without it, every rank does, and compares what it finds with rank 0's. */
    h5reader_status (*identity)(void *context, uint64_t *identity);

    /* Called once, when the file and all its datasets are closed, or when opening fails. */
    void (*close)(void *context);

    /* Whether several threads may call `read` at once. If not, the library makes one call at a
     * time. */
    bool thread_safe;
} h5reader_source;

/* Collective: each rank gives a source of its own, with the same contents. The table is copied.
 * `name` stands for the path in messages, and external links are looked for beside it. */
H5READER_API h5reader_file *h5reader_open_source(h5reader *reader, const char *name,
                                                 const h5reader_source *source, void *context);

/* Collective. The image is not copied: keep it until the file and its datasets are closed. */
H5READER_API h5reader_file *h5reader_open_memory(h5reader *reader, const char *name,
                                                 const void *image, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
