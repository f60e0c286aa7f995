/* A type table: values that all the nodes, or edges, of one type share. Cells stay text until they
 * are read, so that a number reads as a string exactly as it was written. */
#ifndef H5READER_SONATA_TYPE_TABLE_H
#define H5READER_SONATA_TYPE_TABLE_H

#include "base/memory.h"
#include "selection/sort.h"

#include <locale.h>

/* The fields of a text file. Row 0 is the header, and every row has `width` cells. */
typedef struct {
    char *path;
    size_t width;
    buffer text;   /* the cells, each with its NUL */
    buffer starts; /* size_t: where each cell is in `text` */
    buffer lines;  /* size_t: each row's line in the file */
} sonata_cells;

typedef struct {
    const char *name;
    size_t place; /* in the header */
    h5reader_type type;
    size_t width;     /* numbers in a cell */
    bool is_complete; /* no type's value is absent */
} sonata_type_column;

typedef struct {
    sonata_cells cells;
    locale_t c_locale;
    keyed *types; /* the population's type ids, ascending as unsigned numbers, with their rows */
    size_t type_count;
    sonata_type_column *columns; /* by name */
    size_t column_count;
} sonata_type_table;

/* Keeps, of the table's `cells`, the rows that apply to this population. */
h5reader_status sonata_index_types(sonata_type_table *table, const char *id_column,
                                   const char *population);
void sonata_free_type_table(sonata_type_table *table);

/* The type's place in `types`, or `type_count`. */
size_t sonata_find_type(const sonata_type_table *table, int64_t id);

/* NULL if the value is absent, or `type` is `type_count`. */
const char *sonata_type_text(const sonata_type_table *table, const sonata_type_column *column,
                             size_t type);

/* Converts a value that is present into `width` numbers. */
h5reader_status sonata_type_numbers(const sonata_type_table *table,
                                    const sonata_type_column *column, size_t type,
                                    h5reader_type target, size_t width, void *out);

#endif
