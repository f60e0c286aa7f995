/* Writes random virtual datasets, and their sources. */
#ifndef TESTS_VIRTUAL_MAPPING_GENERATOR_H
#define TESTS_VIRTUAL_MAPPING_GENERATOR_H

#include "support.h"

enum { VIRTUAL_COUNT = 6 };
extern const char *const virtual_names[VIRTUAL_COUNT];

/* Some of the sources go into a second file, beside the first. */
void generate_mappings(const char *path, const char *second_path, uint64_t seed);

#endif
