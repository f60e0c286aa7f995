/* One dataset name across many files, read as one dataset: a snapshot in parts, or a year of daily
 * files. It works as a virtual dataset does, but needs no virtual file. */
#ifndef H5READER_JOINED_H
#define H5READER_JOINED_H

#include <h5reader.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A member left 0 takes its default. */
typedef struct {
    size_t struct_size; /* sizeof(h5reader_join_options) */
    size_t axis;        /* of the joined dataset, along which the parts follow one another */
    bool new_axis;      /* the parts lack that axis, and each becomes one index of it */
    bool skip_absent;   /* leave out files that lack the dataset; otherwise they are an error */

    /* Places each part at given coordinates instead, as the blocks of a restart need; `axis` and
     * `new_axis` must then be 0. Where parts overlap the later one holds, and elements of no part
     * have the first part's fill value. */
    const uint64_t *origins; /* for each file in turn, the coordinates of its first element */
    size_t origin_count;     /* the number of files, once patterns are expanded */
    size_t origin_axes;      /* the number of the parts' axes */
    const uint64_t *shape;   /* of the whole; NULL for the smallest that holds all parts */
} h5reader_join_options;

/* Collective. Joins the dataset `name` of each file, in the order of `paths`. A path that names no
 * file is a shell pattern, whose matches are put in numeric order: "part.9" before "part.10".
 * `options` may be NULL.
 *
 * The parts must agree in type, and without origins in shape on the other axes; if not, the error
 * names the file. The result is read and closed like any dataset, and its layout is "joined". Its
 * file, for h5reader_read_many and the statistics, is the first part's: see h5reader_dataset_file.
 */
H5READER_API h5reader_dataset *h5reader_open_joined(h5reader *reader, const char *const *paths,
                                                    size_t path_count, const char *name,
                                                    const h5reader_join_options *options);

/* The absolute path of a joined dataset's part, by index from 0, valid until the dataset is closed.
 * NULL past the last part, and for other datasets. `range`, unless it is NULL, is given the part's
 * indices along the joined axis, which with origins is the first. Local. */
H5READER_API const char *h5reader_joined_part(const h5reader_dataset *dataset, size_t index,
                                              h5reader_range *range);

#ifdef __cplusplus
}
#endif

#endif
