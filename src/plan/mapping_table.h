/* Which elements of a virtual or joined dataset lie in which other datasets, its sources. */
#ifndef H5READER_PLAN_MAPPING_TABLE_H
#define H5READER_PLAN_MAPPING_TABLE_H

#include "plan/box_index.h"
#include "plan/hyperslab.h"

typedef struct {
    const char *file, *dataset;
} source_name;

/* What was known of a mapping's source when the dataset was opened. */
typedef enum {
    SOURCE_UNKNOWN,
    SOURCE_MEASURED, /* it had exactly the shape of the source side */
    SOURCE_ABSENT    /* and so the mapping only marks the elements that cannot be read */
} source_knowledge;

typedef struct {
    hyperslab virtual_side, source_side;
    source_knowledge known;
    size_t name_offset; /* in the table's `names` */
    size_t source;      /* in the table's `sources` */
} mapping;

typedef struct {
    source_name name;
    size_t file; /* a number below `file_count`, shared by the sources of one file */
} mapped_source;

/* Zero-initialised, it is empty. Where mappings overlap, the later one holds. */
typedef struct {
    buffer mappings, names;

    /* The rest is set by mapping_table_finish. */
    mapped_source *sources; /* each once */
    size_t source_count, file_count;
    box_index index; /* of the virtual sides' bounds */
} mapping_table;

static inline size_t mapping_count(const mapping_table *t) {
    return t->mappings.size / sizeof(mapping);
}

static inline mapping *mapping_at(const mapping_table *t, size_t index) {
    return (mapping *)t->mappings.data + index;
}

/* Appends a mapping whose sides are still zeroed. NULL if out of memory. */
mapping *mapping_table_add(mapping_table *t, source_name name);

/* Checks the mappings, binds them to the dataset's shape and indexes them. */
h5reader_status mapping_table_finish(mapping_table *t, size_t axis_count, const uint64_t *shape);
void mapping_table_free(mapping_table *t);

/* Room for a source side that takes its whole source. */
typedef struct {
    hyperslab side;
    h5reader_range bounds[H5READER_MAX_AXES];
    axis axes[H5READER_MAX_AXES];
} whole_source;

/* The mapping's source side, now that the source's shape is known. It may point into `room`. */
h5reader_status mapping_source_side(const mapping *m, size_t axis_count, const uint64_t *shape,
                                    whole_source *room, const hyperslab **side);

#endif
