/* Finds what a mistyped name probably meant. */
#ifndef H5READER_BASE_SPELLING_H
#define H5READER_BASE_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

/* `name_at` gives the candidates by index, and NULL after the last. There must be one. */
const char *nearest_name(const char *typed, const char *(*name_at)(size_t index));

/* Whether `typed`, of that length, is `name` in any case, and with - and _ alike. */
bool is_same_word(const char *name, const char *typed, size_t length);

/* Makes "a, b" into "a, b, name", cut to fit. */
void append_name(char *list, size_t capacity, const char *name);

#endif
