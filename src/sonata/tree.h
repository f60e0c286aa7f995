/* A population of any kind, as the file has it: its group, with every dataset below it open, so
 * that no later read needs a collective call to open one. Links are followed. */
#ifndef H5READER_SONATA_TREE_H
#define H5READER_SONATA_TREE_H

#include "sonata/call.h"

#include <h5reader/sonata.h>

typedef struct {
    const char *name; /* the end of `path`, from the population's group on */
    char *path;
    h5reader_object_kind kind;
    h5reader_dataset *dataset; /* NULL if it is none, cannot be opened, or has a null dataspace */
    /* Why it cannot be used, or NULL. This fails only the calls that need the member. */
    char *problem;
    h5reader_status status;
} sonata_member;

typedef struct {
    h5reader_file *file;
    h5reader_file *view; /* on which each rank looks at groups and attributes by itself */
    char *name;
    char *path;
    char *where;            /* the path and the file, for messages */
    char *shared_where;     /* rank 0's, since each rank may spell the file's path its own way */
    sonata_member *members; /* by name */
    size_t member_count;
    bool has_problems;
} sonata_tree;

/* Whether to look into this group, which lies directly in the population's own. */
typedef bool sonata_group_filter(const sonata_tree *tree, const char *group);

/* Collective. `tree` starts zeroed, and is closed after a failure too. */
h5reader_status sonata_open_tree(sonata_call *call, h5reader_population_kind kind, const char *name,
                                 sonata_group_filter *is_wanted, sonata_tree *tree);
void sonata_close_tree(sonata_tree *tree);

/* A call on an open population that all ranks always make; and one that they make together only if
 * reads are collective. */
sonata_call sonata_tree_call(const sonata_tree *tree, const char *function, bool is_read);

/* Keeps this thread's last failure as the member's problem. */
h5reader_status sonata_note_problem(sonata_tree *tree, sonata_member *member);

/* Fails with the problem of that member, if it has one. */
h5reader_status sonata_check_member(const sonata_tree *tree, const char *name);

/* The dataset at this relative path, or NULL. */
h5reader_dataset *sonata_dataset(const sonata_tree *tree, const char *name);

/* The dataset `name`, or else the one at `other_name` (which may be NULL), with that many axes. */
h5reader_status sonata_require_dataset(const sonata_tree *tree, const char *name,
                                       const char *other_name, size_t axis_count,
                                       h5reader_dataset **dataset);

/* The length of the first axis, and the values in each of its rows. */
uint64_t sonata_rows(const h5reader_dataset *dataset);
uint64_t sonata_width(const h5reader_dataset *dataset);

h5reader_status sonata_require_rows(const sonata_tree *tree, const h5reader_dataset *dataset,
                                    uint64_t rows);

/* An attribute's text, for h5reader_free_strings; NULL if it is absent or no text. */
h5reader_status sonata_read_label(const sonata_tree *tree, const char *object, const char *name,
                                  char **label);

#endif
