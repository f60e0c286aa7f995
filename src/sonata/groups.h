/* Where the selected rows of a population lie in its groups. */
#ifndef H5READER_SONATA_GROUPS_H
#define H5READER_SONATA_GROUPS_H

#include "base/ranges.h"
#include "sonata/schema.h"

/* The selected rows that one group holds. */
typedef struct {
    uint64_t count;
    buffer places;                       /* ranges of the caller's order */
    const h5reader_selection *selection; /* of the group's datasets */
    h5reader_selection *owned;
    buffer indices;  /* ranges, until `selection` is made from them */
    uint64_t extent; /* the largest of those indices, plus one */
} sonata_group_rows;

typedef struct {
    sonata_group_rows whole;
    /* One for each group, then one for the rows of groups that the file does not have. NULL if a
     * row's place in the only group is its id, as in files with no group id and index columns. */
    sonata_group_rows *groups;
    size_t group_count;
    int64_t *keys[SONATA_KEYS]; /* of each selected row; NULL where they are not needed */
} sonata_split;

/* Local. Checks the selection, and fills in `whole` of a zeroed split. */
h5reader_status sonata_begin_split(const h5reader_population *population,
                                   const h5reader_selection *rows, sonata_split *split);

/* A read. Fills in `groups` if asked to and the population needs that, and the type ids likewise.
 */
h5reader_status sonata_split_rows(sonata_call *call, const h5reader_population *population,
                                  bool by_group, bool by_type, sonata_split *split);
void sonata_free_split(sonata_split *split);

/* The id of the row at this place of the selection. Slow: for messages. */
h5reader_status sonata_row_at(const h5reader_population *population, const sonata_split *split,
                              uint64_t place, uint64_t *row);

#endif
