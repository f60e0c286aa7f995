/* The regular expressions of node sets. */
#ifndef H5READER_CIRCUIT_PATTERN_H
#define H5READER_CIRCUIT_PATTERN_H

#include "base/error.h"

typedef struct circuit_pattern circuit_pattern;

/* `text` is in ECMAScript's syntax. What POSIX cannot express is refused. */
h5reader_status circuit_compile_pattern(const char *text, circuit_pattern **pattern);
void circuit_free_pattern(circuit_pattern *pattern);

/* Whether there is a match anywhere. As in libsonata, a character is a byte, whatever the locale.
 */
bool circuit_pattern_matches(const circuit_pattern *pattern, const char *text);

#endif
