/* Names with a step's number in them, and paths within a file. */
#ifndef H5READER_SERIES_PATTERN_H
#define H5READER_SERIES_PATTERN_H

#include "series/builder.h"

/* Text around %T, or around %0<digits>T. It points into the text that was parsed. */
typedef struct {
    const char *prefix, *suffix;
    size_t prefix_length;
    size_t least_digits;
} step_pattern;

/* False if the text has no %T. */
bool pattern_parse(const char *text, step_pattern *pattern);

typedef struct {
    int64_t step;
    char *name;
} step_match;

/* Starts as {0}. */
typedef struct {
    step_match *items;
    size_t count;
    buffer storage; /* holds the items */
} step_matches;

bool pattern_fits(const step_pattern *pattern, const char *name);

/* Whether `name` fits up to the first slash after the number. */
bool pattern_leads(const step_pattern *pattern, const char *name);

/* Adds `name` if it fits. */
h5reader_status pattern_collect(const step_pattern *pattern, const char *name,
                                step_matches *matches);

/* Puts the matches in numeric order. Two with one number are an error. */
h5reader_status pattern_sort(step_matches *matches);

/* The files that fit, sorted; at least one. */
h5reader_status pattern_find_files(const step_pattern *pattern, step_matches *matches);
void pattern_free_matches(step_matches *matches);

/* Both joined, without "." parts or spare slashes; for free(), or NULL after a failure. It starts
 * with a slash if the first that is not empty does. */
char *series_join(const char *parent, const char *child);

#endif
