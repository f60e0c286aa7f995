/* Lists of names, and the choice of one among them. */
#ifndef H5READER_SONATA_NAMES_H
#define H5READER_SONATA_NAMES_H

#include "base/memory.h"

#include <h5reader/sonata.h>

/* For free(). NULL means that the failure is set. */
char *sonata_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For qsort and bsearch, on strings or on structs that begin with one. */
int sonata_compare_names(const void *left, const void *right);

/* `names` ascend. */
bool sonata_has_name(const char *const *names, size_t count, const char *name);

/* Copies and sorts the `const char *` in `names`. */
h5reader_population_list *sonata_make_list(const buffer *names);

/* Fails with H5READER_ERROR_NOT_FOUND, and lists what there is. */
h5reader_status sonata_fail_unknown(const char *where, const char *what, const char *name,
                                    const char *const *names, size_t count);

/* `name` if the list has it or, for NULL, the list's only one. NULL after a failure. */
const char *sonata_choose(const h5reader_population_list *list, const char *where, const char *what,
                          const char *name);

#endif
