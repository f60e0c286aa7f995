/* An open node or edge population. */
#ifndef H5READER_SONATA_POPULATION_H
#define H5READER_SONATA_POPULATION_H

#include "sonata/source.h"

/* In place of a group's number in `group_ids`: a dataset with a row for each node or edge. */
#define SONATA_NO_GROUP SIZE_MAX

/* One dataset of a column. */
typedef struct {
    const char *name;
    size_t group;
    h5reader_dataset *values;
    h5reader_dataset *library; /* or NULL */
    uint64_t first_code;       /* where `library` starts in the column's joined table */
} sonata_part;

typedef struct {
    h5reader_column_info info;
    const sonata_part *parts; /* in group order */
    size_t part_count;
} sonata_column;

typedef enum { SONATA_AFFERENT, SONATA_EFFERENT, SONATA_SIDES } sonata_side;

typedef struct {
    h5reader_dataset *ids;
    h5reader_dataset *node_ranges; /* both NULL without an index */
    h5reader_dataset *edge_ranges;
    char *node_population;
} sonata_edge_end;

struct h5reader_population {
    sonata_source source;
    h5reader_population_info info;
    bool is_edges;
    h5reader_dataset *yardstick; /* has one axis, as long as the population */

    int64_t *group_ids; /* ascending */
    size_t only_group;  /* with columns; SONATA_NO_GROUP if there are none or several */
    h5reader_dataset *group_id_column; /* either may be NULL */
    h5reader_dataset *group_index_column;

    sonata_part *parts;
    size_t part_count;
    sonata_column *columns;
    const h5reader_column_info **column_infos;
    const char **column_names;

    sonata_edge_end ends[SONATA_SIDES];
};

/* Finds the groups and columns among the source's datasets. */
h5reader_status sonata_find_columns(h5reader_population *population);

const sonata_column *sonata_column_named(const h5reader_population *population, const char *name);
h5reader_status sonata_fail_no_column(const h5reader_population *population, const char *name);

/* The group's place in `group_ids`, or the number of groups if there is no such group. */
size_t sonata_group_with_id(const h5reader_population *population, int64_t id);

/* Values a row. */
uint64_t sonata_width(const h5reader_dataset *dataset);

#endif
