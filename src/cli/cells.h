/* The cells of a line of text, and the ways in which programs write a whole number in one. */
#ifndef CLI_CELLS_H
#define CLI_CELLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DIGITS "0123456789"
#define SEPARATORS " \t,;[](){}"
#define GROUPED_DIGITS "may have a thousands separator; save ids as plain digits"

typedef struct {
    const char *text; /* without its quotes and outer spaces */
    size_t length;
    bool is_unclosed; /* its quote never ends */
} cell;

/* Each byte order mark, no-break space or DOS end mark becomes one space. */
void blank_invisible(char *line);

/* The `known` one if the line has it outside quotes, or else tab, semicolon, comma or space. */
const char *cell_separator(const char *line, const char *known);

/* The first leaves `*next` at the separator. The second moves past it, or to NULL at the end. */
cell take_cell(const char **next, const char *separators);
cell next_cell(const char **next, const char *separators);

bool starts_as_number(cell value);
bool is_word(cell value);
bool names_a_total(cell value);

/* What programs leave for a missing or failed value is neither a comment nor a header. */
bool is_missing_value(const char *text);

/* NULL, or what is wrong with it. */
const char *parse_id(cell value, uint64_t *id);

/* Whether `value` reads as the last digits of `before`: 1,040 anywhere, and 1 234 or 1,234 in a
 * line whose cells are separated by something else. */
bool continues_number(cell before, cell value, const char *separator);

/* Whether a line could be one number, as 987 could, and whether it looks it, as 1,234 does. */
typedef enum { NOT_GROUPED, MAYBE_GROUPED, LIKELY_GROUPED } digit_groups;
digit_groups find_digit_groups(const char *line);

#endif
