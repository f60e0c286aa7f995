/* Random HDF5 types, and random values for them. */
#ifndef TESTS_CONFORMANCE_RANDOM_VALUES_H
#define TESTS_CONFORMANCE_RANDOM_VALUES_H

#include "support.h"

/* A stored type, for H5Tclose. */
hid_t random_type(test_random *random);

bool holds_pointers(hid_t type);

/* `count` elements of a native type, for free(). What they point to is static. */
void *random_values(test_random *random, hid_t type, uint64_t count);

#endif
