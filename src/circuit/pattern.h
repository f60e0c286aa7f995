/* The regular expressions of node sets. */
#ifndef H5READER_CIRCUIT_PATTERN_H
#define H5READER_CIRCUIT_PATTERN_H

#include "base/error.h"

#include <regex.h>

/* `pattern` is in ECMAScript's syntax. What POSIX cannot express is refused. After success,
 * `compiled` is for regfree. */
h5reader_status circuit_compile_pattern(const char *pattern, regex_t *compiled);

#endif
