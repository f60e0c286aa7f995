/* An open node or edge population: its groups and columns. */
#ifndef H5READER_SONATA_SCHEMA_H
#define H5READER_SONATA_SCHEMA_H

#include "sonata/tree.h"
#include "sonata/type_table.h"

#include <stdatomic.h>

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
    const sonata_part *parts; /* in group order; none if only the type table has the column */
    size_t part_count;
    const sonata_type_column *in_type_table; /* or NULL */
} sonata_column;

typedef enum { SONATA_AFFERENT, SONATA_EFFERENT, SONATA_SIDES } sonata_side;

typedef struct {
    h5reader_dataset *ids;
    h5reader_dataset *node_ranges; /* both NULL without an index */
    h5reader_dataset *edge_ranges;
    char *node_population;
} sonata_edge_end;

/* The datasets that say where a row's values are. */
typedef enum { SONATA_GROUP_ID, SONATA_GROUP_INDEX, SONATA_TYPE_ID, SONATA_KEYS } sonata_key;

struct h5reader_population {
    sonata_tree tree;
    sonata_type_table type_table; /* zeroed if there is none */
    h5reader_population_info info;
    bool is_edges;
    h5reader_dataset *size_dataset; /* has one axis, as long as the population */

    int64_t *group_ids; /* ascending */
    size_t only_group;  /* with columns; SONATA_NO_GROUP if there are none or several */

    sonata_part *parts;
    size_t part_count;
    sonata_column *columns;
    const h5reader_column_info **column_infos;
    const char **column_names;

    sonata_edge_end ends[SONATA_SIDES];

    atomic_bool ids_are_rows; /* once a node set has checked the column "node_id" */
};

/* "node_group_id", "edge_type_id", and so on. */
const char *sonata_key_name(bool is_edges, sonata_key key);

/* Whether this name, of a member of the population's own group, is a group's number. */
bool sonata_is_group_name(const char *name);

/* Finds the groups, and the datasets that may be parts of columns. */
h5reader_status sonata_find_parts(h5reader_population *population);

/* Once the size is known, makes columns of the parts and of the type table. */
h5reader_status sonata_make_columns(h5reader_population *population);

/* `*column` is NULL if there is none, which is an error if it `is_required`. It is always an error
 * if values of that name may lie in something that cannot be read. */
h5reader_status sonata_use_column(const h5reader_population *population, const char *name,
                                  bool is_required, const sonata_column **column);
const sonata_column *sonata_column_named(const h5reader_population *population, const char *name);

/* The group's place in `group_ids`, or the number of groups if there is no such group. */
size_t sonata_group_with_id(const h5reader_population *population, int64_t id);

#endif
