/* The backends by name. */
#ifndef H5READER_BACKENDS_REGISTRY_H
#define H5READER_BACKENDS_REGISTRY_H

#include "backends/batch.h"
#include "storage/file_system.h"

/* Entries never change or go away. Slots that the registered table lacked are NULL. */
typedef struct {
    char name[BACKEND_NAME_CAPACITY];
    h5reader_backend table;
    void *context;
    const batch_slots *slots; /* NULL unless it can read while the program goes on */
    bool is_built_in;         /* so it reads points, unions and mapped datasets as they are */
} backend_entry;

/* NULL if none has the name. */
const backend_entry *registry_find(const char *name);

/* Follows the fallbacks from `name`, unless the reader is strict. `*reason` is NULL if none. */
h5reader_status registry_resolve(const h5reader *reader, const char *name,
                                 const backend_entry **entry, const char **reason);

/* The declaration of "backend.option". */
h5reader_status registry_find_option(const char *key, const h5reader_option_info **declared);

/* Fails unless a backend declares each such option of the set, and takes its value. */
h5reader_status registry_check_options(const option_set *o);

/* The site of a file, for `rank_count` ranks. */
file_site site_of(const char *path, file_system where, const option_set *o, int rank_count);

#endif
