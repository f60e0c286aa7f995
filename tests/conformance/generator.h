/* Random files: layout x filters x type x rank x fill value x format version x user block. */
#ifndef TESTS_CONFORMANCE_GENERATOR_H
#define TESTS_CONFORMANCE_GENERATOR_H

#include <stdint.h>

enum { GENERATED_COUNT = 6 };
extern const char *const generated_names[GENERATED_COUNT];

/* Also writes files whose names start with `path`, for links and external storage. */
void generate_file(const char *path, uint64_t seed);

#endif
