/* The files of many small objects, and how each library reads them. Every value is a double that
 * follows from its place. */
#ifndef BENCH_SMALL_OBJECTS_H
#define BENCH_SMALL_OBJECTS_H

#include "contest.h"

typedef struct small_job small_job;

typedef struct {
    const char *name;
    uint64_t count; /* of datasets, zones or files, at full size */
    /* Collective. Makes the files, and lists the values that this rank must get. */
    void (*prepare)(const settings *with, small_job *job);
    void (*read_with_h5reader)(const small_job *job, trial *run);
    void (*read_with_hdf5)(const small_job *job, const char *reader);
} small_objects;

struct small_job {
    const small_objects *kind;
    uint64_t count;
    bool uses_view, is_cold;
    char **paths;
    size_t path_count;
    double *expected, *out;
    size_t value_count;
    h5reader *reader;
};

extern const small_objects attribute_objects, zone_objects, file_objects;

#endif
