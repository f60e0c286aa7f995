#include "ids.h"

#include "report.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define BLANKS " \t"
#define SEPARATORS BLANKS ",;[](){}"
#define GROUPED_DIGITS "may have a thousands separator; save ids as plain digits"
#define NO_COLUMN SIZE_MAX

typedef struct {
    const char *text;
    size_t length;
} field;

typedef struct {
    const char *path;
    const char *column; /* as the user named it */
    uint64_t extent;
    id_list *ids;
    size_t capacity;
    size_t line;
    size_t column_index;
    const char *separator; /* the table's, once a line has shown it */
    size_t header_line;    /* the last line of words before the ids, or 0 */
    bool header_has_number;
    size_t header_fields;
    size_t id_lines;
    size_t grouped_lines; /* those that could be one number, such as 987 or 1,234 */
    size_t suspect_line;  /* the first of them that probably is */
} id_parser;

static h5reader_status fail_field(const id_parser *p, field value, const char *problem) {
    return h5reader_fail(H5READER_ERROR_FORMAT, "%s, line %zu: '%.*s' %s", p->path, p->line,
                         (int)(value.length < 60 ? value.length : 60), value.text, problem);
}

/* Within quotes, two of them stand for one. */
static const char *closing_quote(const char *opening) {
    const char *found = strchr(opening + 1, *opening);
    while (found && found[1] == *opening) {
        found = strchr(found + 2, *opening);
    }
    return found;
}

/* The field at `*next`, which then moves to the separator after it. Quotes protect separators. */
static field take_field(const char **next, const char *separators) {
    const char *start = *next + strspn(*next, strchr(separators, ' ') ? "" : " ");
    const char *close = *start == '"' || *start == '\'' ? closing_quote(start) : NULL;
    const char *end = close ? close : start;
    end += strcspn(end, separators);
    *next = end;
    while (end > start && end[-1] == ' ') {
        end--;
    }
    if (close && end == close + 1) {
        start += 1 + strspn(start + 1, " ");
        end = close;
    }
    while (end > start && end[-1] == ' ') {
        end--;
    }
    return (field){start, (size_t)(end - start)};
}

static bool starts_as_number(field value) {
    size_t signs = strspn(value.text, "+-.");
    const unsigned char *first = (const unsigned char *)value.text + signs;
    bool full_width_digit =
        *first == 0xEF && first[1] == 0xBC && first[2] >= 0x90 && first[2] <= 0x99;
    return signs < value.length && (isdigit(*first) || full_width_digit);
}

/* What programs leave for a missing or failed value is neither a comment nor a header. */
static bool is_missing_value(const char *text) {
    static const char *const marks[] = {"#N/A",  "#REF!",  "#VALUE!", "#DIV/0!", "#NAME?",
                                        "#NUM!", "#NULL!", "N/A",     "NA",      "NaN",
                                        "NULL",  "None",   "Inf",     "-Inf",    "Infinity"};
    size_t length = strcspn(text, SEPARATORS "\"");
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        if (length == strlen(marks[i]) && strncasecmp(text, marks[i], length) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_word(field value) {
    return !starts_as_number(value) && !is_missing_value(value.text);
}

/* numpy.savetxt, R and spreadsheets write whole numbers as 5.0 and 1e+05. */
static h5reader_status parse_decimal(const id_parser *p, field value, uint64_t *id) {
    char *end = NULL;
    long double number = strtold(value.text, &end);
    if (end != value.text + value.length || strspn(value.text, DIGITS "+-.eE") < value.length) {
        return fail_field(p, value, "is not an id");
    }
    if (number < 0) {
        return fail_field(p, value, "is negative; ids count from 0");
    }
    if (number >= 0x1p64L) {
        return fail_field(p, value, "is too large for an id");
    }
    *id = (uint64_t)number;
    if ((long double)*id != number) {
        return fail_field(p, value, "is not a whole number");
    }
    const char *point = memchr(value.text, '.', value.length);
    size_t decimals = point ? strspn(point + 1, DIGITS) : 0;
    const char *exponent = point && point + 1 + decimals < end ? point + 2 + decimals : NULL;
    if (exponent && strtol(exponent, NULL, 10) > (long)decimals) {
        return fail_field(p, value, "may have been rounded; save ids with all their digits");
    }
    if (!exponent && decimals == 3 && *id > 0 && *id < 1000) {
        return fail_field(p, value, GROUPED_DIGITS);
    }
    return H5READER_OK;
}

static h5reader_status append_id(id_parser *p, uint64_t id) {
    id_list *ids = p->ids;
    if (ids->count == p->capacity) {
        p->capacity = 2 * p->capacity + 1024;
        uint64_t *grown = reallocarray(ids->values, p->capacity, sizeof *grown);
        if (!grown) {
            return fail_memory();
        }
        ids->values = grown;
    }
    ids->values[ids->count++] = id;
    return H5READER_OK;
}

static h5reader_status add_id(id_parser *p, field value) {
    uint64_t id = 0;
    h5reader_status status = H5READER_OK;
    if (value.length == 0) {
        return fail_field(p, (field){p->column, strlen(p->column)}, "has an empty cell");
    }
    if (strspn(value.text, DIGITS) == value.length && value.length < 20) {
        id = strtoull(value.text, NULL, 10);
    } else {
        status = parse_decimal(p, value, &id);
    }
    if (!status && id >= p->extent) {
        return h5reader_fail(H5READER_ERROR_BOUNDS,
                             "%s, line %zu: id %" PRIu64 " is outside the axis, of length %" PRIu64,
                             p->path, p->line, id, p->extent);
    }
    return status ? status : append_id(p, id);
}

/* A table's cells are split at the first of these that the line has outside quotes, unless it has
 * the `known` one: text need not quote the others. */
static const char *cell_separator(const char *line, const char *known) {
    static const char *const separators[] = {"\t", ";", ","};
    bool found[3] = {false};
    bool quoted = false;
    for (; *line; line++) {
        quoted ^= *line == '"';
        for (size_t i = 0; i < 3; i++) {
            found[i] |= !quoted && *line == *separators[i];
        }
    }
    const char *chosen = " ";
    for (size_t i = 0; i < 3; i++) {
        if (found[i] && (*chosen == ' ' || separators[i] == known)) {
            chosen = separators[i];
        }
    }
    return chosen;
}

/* Moves through a table's row; false after its last cell. */
static bool next_cell(const char **next, const char *separator, field *cell) {
    if (!*next) {
        return false;
    }
    *next += strspn(*next, " ");
    *cell = take_field(next, separator);
    *next = **next ? *next + 1 : NULL;
    return true;
}

static bool cell_is(field cell, const char *word) {
    return cell.length == strlen(word) && strncasecmp(cell.text, word, cell.length) == 0;
}

static void find_column(id_parser *p, const char *line) {
    p->separator = cell_separator(line, NULL);
    field cell;
    for (p->header_fields = 0; next_cell(&line, p->separator, &cell); p->header_fields++) {
        if (p->column_index == NO_COLUMN && cell_is(cell, p->column)) {
            p->column_index = p->header_fields;
            p->header_line = p->line;
        }
    }
}

static void pass_over_words(id_parser *p, const char *line) {
    p->header_line = p->line;
    p->header_has_number = false;
    for (; *line; line += strcspn(line, SEPARATORS)) {
        line += strspn(line, SEPARATORS);
        p->header_has_number |= isdigit((unsigned char)*line) != 0;
    }
}

/* A row with more cells than its header has its columns shifted, as by R's row names. */
static h5reader_status pick_cell(const id_parser *p, const char *line, field *picked) {
    bool in_comment = false;
    field cell;
    for (size_t i = 0; line && !in_comment; i++) {
        const char *start = line + strspn(line, " ");
        if (*start == '"' && !closing_quote(start)) {
            return fail_field(p, (field){start, strlen(start)},
                              "has no closing quote; a cell cannot span lines");
        }
        next_cell(&line, p->separator, &cell);
        if (i == 0 && p->ids->count > 0 && cell_is(cell, "total")) {
            return fail_field(p, cell, "starts a row of sums, not ids; remove it");
        }
        *picked = i == p->column_index ? cell : *picked;
        in_comment = i > p->column_index && *start == '#';
        if (p->header_fields && i >= p->header_fields && cell.length && !in_comment) {
            return fail_field(p, cell,
                              "lies past the header's last column; give --column a number");
        }
    }
    return H5READER_OK;
}

static h5reader_status parse_table_row(id_parser *p, const char *line) {
    if (p->column_index == NO_COLUMN) {
        find_column(p, line);
        return H5READER_OK;
    }
    p->separator = cell_separator(line, p->separator);
    field cell = {"", 0};
    h5reader_status status = pick_cell(p, line, &cell);
    bool named = p->header_fields > 0;
    if (!status && !named && p->ids->count == 0 && is_word(cell)) {
        pass_over_words(p, line);
        return H5READER_OK;
    }
    return status ? status : add_id(p, cell);
}

/* A line of words before the first id. One with a cell that is a number is data, not a header. */
static h5reader_status parse_header(id_parser *p, const char *line) {
    const char *separator = cell_separator(line, NULL);
    field cell;
    pass_over_words(p, line);
    p->header_fields = 0;
    for (size_t i = 1; next_cell(&line, separator, &cell); i++) {
        if (*separator != ' ' && cell.length && strspn(cell.text, DIGITS) == cell.length) {
            return fail_field(p, cell, "stands beside words; choose the ids with --column");
        }
        p->header_fields = cell.length ? i : p->header_fields;
    }
    return H5READER_OK;
}

static void note_digit_groups(id_parser *p, const char *line) {
    line += strspn(line, BLANKS);
    size_t leading = strspn(line, DIGITS);
    const char *next = line + leading;
    bool suspect = false;
    while ((*next == ',' || *next == ' ') && strspn(next + 1, DIGITS) == 3) {
        suspect |= leading < 3;
        next += 4;
    }
    p->id_lines++;
    if (leading >= 1 && leading <= 3 && next[strspn(next, SEPARATORS)] == 0) {
        p->grouped_lines++;
        p->suspect_line = suspect && !p->suspect_line ? p->line : p->suspect_line;
    }
}

/* Whether `value` reads as the last digits of `before`: 1,040 anywhere, and 1 234 or 1,234 in a
 * line whose cells are separated by something else. */
static bool continues_number(field before, field value, const char *separator) {
    if (value.length != 3 || before.length == 0 || before.length > 3 || *before.text == '0' ||
        before.text + before.length + 1 != value.text || !strchr(", ", value.text[-1])) {
        return false;
    }
    return *value.text == '0' || value.text[-1] != *separator;
}

static h5reader_status parse_list_line(id_parser *p, const char *line) {
    const char *next = line + strspn(line, SEPARATORS);
    const char *separator = cell_separator(line, NULL);
    size_t before = p->ids->count;
    field previous = {line, 0};
    h5reader_status status = H5READER_OK;
    for (size_t fields = 0; !status && *next; next += strspn(next, SEPARATORS)) {
        field value = take_field(&next, SEPARATORS);
        if (value.length == 0) {
            continue;
        }
        if (p->ids->count == 0 && is_word(value)) {
            return parse_header(p, line);
        }
        if (++fields > 1 && p->header_fields > 1) {
            return h5reader_fail(H5READER_ERROR_FORMAT,
                                 "%s: the header on line %zu names several columns; choose the "
                                 "ids with --column",
                                 p->path, p->header_line);
        }
        if (continues_number(previous, value, separator)) {
            return fail_field(p, (field){previous.text, previous.length + 4}, GROUPED_DIGITS);
        }
        status = add_id(p, value);
        previous = value;
    }
    if (p->ids->count > before) {
        note_digit_groups(p, line);
    }
    return status;
}

/* Byte order marks, no-break spaces and the DOS end mark are invisible to whoever saved them. Each
 * becomes one space, so that 12 345 is still seen as digit groups. */
static void blank_invisible(char *line) {
    static const char *const marks[] = {"\xEF\xBB\xBF", "\xC2\xA0", "\xE2\x80\x8B", "\xE2\x80\xAF",
                                        "\x1A"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        size_t length = strlen(marks[i]);
        char *kept = strstr(line, marks[i]);
        for (const char *next = kept; next; kept++) {
            if (strncmp(next, marks[i], length) == 0) {
                *kept = ' ';
                next += length;
            } else {
                *kept = *next;
                next = *next ? next + 1 : NULL;
            }
        }
    }
}

static h5reader_status parse_line(id_parser *p, char *line) {
    p->line++;
    blank_invisible(line);
    char *start = line + strspn(line, BLANKS);
    if (*start == '#' && !is_missing_value(start)) {
        /* numpy.savetxt writes its header as a comment. */
        if (p->column && p->column_index == NO_COLUMN) {
            find_column(p, start + 1);
        }
        return H5READER_OK;
    }
    if (line[strspn(line, SEPARATORS "\"")] == 0) {
        return H5READER_OK;
    }
    if (p->column) {
        return parse_table_row(p, line);
    }
    char *comment = strchr(line, '#');
    if (comment && !is_missing_value(comment)) {
        *comment = 0;
    }
    return parse_list_line(p, line);
}

/* `text` ends at a line feed, and may hold lines that end in a lone carriage return. */
static h5reader_status parse_lines(id_parser *p, char *text, size_t length) {
    if (strlen(text) < length) {
        return h5reader_fail(H5READER_ERROR_FORMAT,
                             "%s is UTF-16 or binary; save the ids as UTF-8 or ASCII text",
                             p->path);
    }
    length -= length > 0 && text[length - 1] == '\n';
    length -= length > 0 && text[length - 1] == '\r';
    text[length] = 0;
    h5reader_status status = H5READER_OK;
    while (!status && text) {
        status = parse_line(p, strsep(&text, "\r"));
    }
    return status;
}

static h5reader_status check_whole_file(const id_parser *p) {
    if (p->column && p->column_index == NO_COLUMN) {
        return h5reader_fail(H5READER_ERROR_NOT_FOUND, "%s has no column named '%s'", p->path,
                             p->column);
    }
    if (p->ids->count == 0 && p->header_line > 1) {
        return h5reader_fail(H5READER_ERROR_FORMAT, "%s has text but no ids%s", p->path,
                             p->column ? " in that column" : "");
    }
    if (p->id_lines > 1 && p->grouped_lines == p->id_lines && p->suspect_line) {
        return h5reader_fail(H5READER_ERROR_FORMAT,
                             "%s, line %zu: this could be several ids, or one with a thousands "
                             "separator; write plain digits, with ', ' or a new line between ids",
                             p->path, p->suspect_line);
    }
    if (p->ids->count == 0) {
        print_note("%s holds no ids, so nothing is selected", p->path);
    } else if (p->header_has_number) {
        print_note("%s, line %zu: taken as a header, although it holds a number", p->path,
                   p->header_line);
    }
    return H5READER_OK;
}

static h5reader_status parse_stream(id_parser *p, FILE *stream) {
    char *text = NULL;
    size_t capacity = 0;
    h5reader_status status = H5READER_OK;
    while (!status) {
        ssize_t length = getline(&text, &capacity, stream);
        if (length < 0) {
            break;
        }
        status = parse_lines(p, text, (size_t)length);
    }
    if (!status && !feof(stream)) {
        status = h5reader_fail(H5READER_ERROR_IO, "cannot read %s: %s", p->path, strerror(errno));
    }
    free(text);
    return status ? status : check_whole_file(p);
}

h5reader_status read_ids(const char *path, const char *column, uint64_t extent, id_list *ids) {
    bool piped = strcmp(path, "-") == 0;
    id_parser p = {.path = piped ? "standard input" : path,
                   .column = column,
                   .extent = extent,
                   .ids = ids,
                   .column_index = NO_COLUMN};
    if (column && column[strspn(column, DIGITS)] == 0) {
        p.column_index = strtoull(column, NULL, 10) - 1;
        if (p.column_index == NO_COLUMN) {
            return h5reader_fail(H5READER_ERROR_ARGUMENT, "--column counts from 1");
        }
    }
    FILE *stream = piped ? stdin : fopen(path, "r");
    if (!stream) {
        return h5reader_fail(H5READER_ERROR_IO, "cannot open %s: %s", path, strerror(errno));
    }
    h5reader_status status = parse_stream(&p, stream);
    if (!piped) {
        fclose(stream);
    }
    return status;
}
