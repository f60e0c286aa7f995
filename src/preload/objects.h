/* Finding functions among the shared objects of a process, whatever scope they were loaded into. */
#ifndef PRELOAD_OBJECTS_H
#define PRELOAD_OBJECTS_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *path;     /* "" for the program; NULL if there is no such object */
    uintptr_t begin, end; /* of its addresses */
    uintptr_t base;       /* to add to the addresses in its headers */
    const ElfW(Dyn) * dynamic;
} object;

object object_at(const void *address);

/* In the object or those that it depends on; NULL if the object is not loaded. The object then
 * stays loaded for good. */
void *find_in(const char *path, const char *name);

/* The definition that the loader would have taken without the preload library. If the global scope
 * has none, one from the caller's own dependencies, or else from any object. */
void *find_next(object caller, const char *name);

/* The HDF5 that the caller's other calls go to. A process may hold several. */
object hdf5_of(object caller);

#endif
