/* The small values of a series of steps: openPMD, H5Part, H5MD, or groups named by a pattern.
 *
 * The files are scanned once for the job, and all ranks get what was found. Every look-up after
 * that is local, does no I/O, and may be made by any number of threads.
 *
 * A `step` is the number that the files give it, not an index. `object` is a path below the step's
 * group ("." for the group itself) or, if it starts with "/", a path in the step's file. `name` is
 * an attribute of that object or, if NULL, asks for the dataset or H5MD element itself. What is
 * absent at a step is H5READER_ERROR_NOT_FOUND, whatever other steps have. */
#ifndef H5READER_SERIES_H
#define H5READER_SERIES_H

#include <h5reader.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct h5reader_series h5reader_series;

/* A member left 0 takes its default. */
typedef struct {
    size_t struct_size;         /* sizeof(h5reader_series_options) */
    const char *group_pattern;  /* such as "/run/step_%T", or an H5MD root; NULL: detect */
    const char *time_name;      /* a step's attribute or dataset; NULL: time, TimeValue or TIME */
    uint64_t max_dataset_bytes; /* a larger dataset is described but not held; 1 KiB */
    uint64_t max_held_bytes;    /* a larger series is refused; 64 MiB, and at most 1 GiB */
} h5reader_series_options;

/* Collective. `path` is one file or, with %T or %06T for the number, one file a step. `options` may
 * be NULL. */
H5READER_API h5reader_series *h5reader_open_series(h5reader *reader, const char *path,
                                                   const h5reader_series_options *options);

/* Collective. */
H5READER_API void h5reader_close_series(h5reader_series *series);

/* The library owns this description, and later releases may add members at its end. */
typedef struct {
    const char *layout; /* "openPMD", "H5Part", "H5MD" or "pattern" */
    size_t step_count;
    const int64_t *steps;   /* ascending */
    const double *times;    /* NaN where a step has none; for openPMD, time * timeUnitSI */
    size_t name_count;      /* see h5reader_series_name_at */
    uint64_t held_bytes;    /* on each rank; the size of the broadcast */
    uint64_t scan_requests; /* to the file system, by all ranks */
} h5reader_series_info;

/* Valid until the series is closed, like every pointer that the calls below give. */
H5READER_API const h5reader_series_info *h5reader_describe_series(const h5reader_series *series);

/* Each `object` and `name` that some step has, by index from 0. */
H5READER_API h5reader_status h5reader_series_name_at(const h5reader_series *series, size_t index,
                                                     const char **object, const char **name);

/* The step whose time is nearest; of two as near, the earlier. */
H5READER_API h5reader_status h5reader_find_step(const h5reader_series *series, double time,
                                                int64_t *step);

/* A whole value, converted as by h5reader_read_attribute. */
H5READER_API h5reader_status h5reader_read_step_value(const h5reader_series *series, int64_t step,
                                                      const char *object, const char *name,
                                                      h5reader_type type, void *out,
                                                      size_t out_bytes);

/* False only if every step has the value, with the same type, shape and contents. It fails if the
 * answer depends on contents that are not held. */
H5READER_API h5reader_status h5reader_series_varies(const h5reader_series *series,
                                                    const char *object, const char *name,
                                                    bool *varies);

/* Later releases may add members at the end. */
typedef struct {
    size_t axis_count; /* of an H5MD element: without the axis of steps */
    const uint64_t *shape;
    uint64_t size;
    h5reader_class type_class;
    h5reader_type type;   /* the natural type to read it as */
    size_t element_bytes; /* as that type */
    bool held;            /* whether h5reader_read_step_value can give it */
    const char *file;     /* the step's file, and its group in that file */
    const char *group;
    int64_t row; /* of an H5MD element's `value` dataset; otherwise -1 */
} h5reader_step_value_info;

/* Works for datasets too large to hold as well. `struct_size` is sizeof *info. */
H5READER_API h5reader_status h5reader_describe_step_value(const h5reader_series *series,
                                                          int64_t step, const char *object,
                                                          const char *name,
                                                          h5reader_step_value_info *info,
                                                          size_t struct_size);

/* Collective, and does I/O. Opens a step's dataset, or an H5MD element's `value`, through the
 * reader that opened the series. */
H5READER_API h5reader_dataset *h5reader_open_step_dataset(h5reader_series *series, int64_t step,
                                                          const char *object);

#ifdef __cplusplus
}
#endif

#endif
