/* The rule: a file is either a bare list, in which everything is an id, or a table, of which each
 * row gives exactly one id. A header or --column makes it a table. What fits neither is refused. */
#include "ids.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "cells.h"
#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define NO_COLUMN SIZE_MAX

typedef struct {
    const char *path;
    const char *column; /* as the user named it */
    size_t column_index;
    uint64_t extent;
    buffer ids;
    size_t line;
    const char *separator; /* the table's, once a line has shown it */
    size_t header_line;    /* the last line before the ids, or 0 */
    size_t header_cells;   /* 0 unless it has the name that --column gives */
    bool header_has_number;
    bool saw_brackets;
    long open_brackets;
    size_t id_lines;
    size_t grouped_lines; /* those that could be one number, such as 987 or 1,234 */
    size_t suspect_line;  /* the first of them that probably is */
} id_parser;

static h5reader_status refuse(const id_parser *p, cell value, const char *problem) {
    return FAIL(H5READER_ERROR_FORMAT, "%s, line %zu: '%.*s' %s", p->path, p->line,
                (int)smaller(value.length, 60), value.text, problem);
}

static h5reader_status add_id(id_parser *p, cell value) {
    uint64_t id = 0;
    const char *problem = parse_id(value, &id);
    if (problem) {
        return refuse(p, value, problem);
    }
    if (id >= p->extent) {
        return FAIL(H5READER_ERROR_BOUNDS,
                    "%s, line %zu: id %" PRIu64 " is outside the axis, of length %" PRIu64, p->path,
                    p->line, id, p->extent);
    }
    return buffer_append(&p->ids, &id, sizeof id);
}

static void find_column(id_parser *p, const char *line) {
    p->separator = cell_separator(line, NULL);
    for (p->header_cells = 0; line; p->header_cells++) {
        cell name = next_cell(&line, p->separator);
        if (p->column_index == NO_COLUMN && name.length == strlen(p->column) &&
            strncasecmp(name.text, p->column, name.length) == 0) {
            p->column_index = p->header_cells;
            p->header_line = p->line;
        }
    }
}

static void pass_over_header(id_parser *p, const char *line) {
    p->header_line = p->line;
    p->header_has_number = false;
    while (line) {
        p->header_has_number |= starts_as_number(next_cell(&line, SEPARATORS));
    }
}

/* A row with more cells than its header has its columns shifted, as by R's row names. */
static h5reader_status pick_cell(const id_parser *p, const char *line, cell *picked) {
    for (size_t i = 0; line; i++) {
        cell each = next_cell(&line, p->separator);
        if (each.is_unclosed) {
            return refuse(p, each, "has no closing quote; a cell cannot span lines");
        }
        if (i > p->column_index && *each.text == '#') {
            break;
        }
        if (i == 0 && p->ids.size > 0 && names_a_total(each)) {
            return refuse(p, each, "starts a row of sums, not ids; remove it");
        }
        if (p->header_cells && i >= p->header_cells && each.length) {
            return refuse(p, each, "lies past the header's last column; give --column a number");
        }
        *picked = i == p->column_index ? each : *picked;
    }
    return H5READER_OK;
}

static h5reader_status parse_row(id_parser *p, const char *line, bool is_comment) {
    if (p->column_index == NO_COLUMN) {
        /* numpy.savetxt writes its header as a comment. */
        find_column(p, is_comment ? strchr(line, '#') + 1 : line);
        return H5READER_OK;
    }
    cell id = {.text = ""};
    if (is_comment) {
        bool is_row = p->separator && *p->separator != ' ' &&
                      pick_cell(p, line, &id) == H5READER_OK && starts_as_number(id);
        return is_row ? refuse(p, id, "is in a row that starts with #; quote it, or remove it")
                      : H5READER_OK;
    }
    p->separator = cell_separator(line, p->separator);
    TRY(pick_cell(p, line, &id));
    if (!p->header_cells && p->ids.size == 0 && is_word(id)) {
        pass_over_header(p, line);
        return H5READER_OK;
    }
    return id.length ? add_id(p, id)
                     : refuse(p, (cell){.text = p->column, .length = strlen(p->column)},
                              "has an empty cell");
}

/* A line of words before the first id. One with a cell that is a number is data, not a header. */
static h5reader_status parse_header(id_parser *p, const char *line) {
    const char *separator = cell_separator(line, NULL);
    pass_over_header(p, line);
    while (line && *separator != ' ') {
        cell each = next_cell(&line, separator);
        if (each.length && strspn(each.text, DIGITS) == each.length) {
            return refuse(p, each, "stands beside words; choose the ids with --column");
        }
    }
    return H5READER_OK;
}

/* Moves past separators and brackets. False at the end of the line. */
static bool find_next_item(id_parser *p, const char **next) {
    for (; **next && strchr(SEPARATORS, **next); ++*next) {
        p->open_brackets += (strchr("[({", **next) != NULL) - (strchr("])}", **next) != NULL);
        p->saw_brackets |= p->open_brackets > 0;
    }
    return **next != 0;
}

static h5reader_status parse_list_line(id_parser *p, const char *line) {
    const char *separator = cell_separator(line, NULL);
    cell previous = {.text = line};
    for (const char *next = line; find_next_item(p, &next);) {
        cell value = take_cell(&next, SEPARATORS);
        if (value.length == 0) {
            continue;
        }
        if (p->ids.size == 0 && is_word(value)) {
            p->saw_brackets = false;
            return parse_header(p, line);
        }
        if (continues_number(previous, value, separator)) {
            previous.length += 1 + value.length;
            return refuse(p, previous, GROUPED_DIGITS);
        }
        if (previous.length && p->header_line) {
            return refuse(p, value,
                          "is a second number in a row below a header; choose the ids with "
                          "--column, or remove the header");
        }
        if (p->saw_brackets && p->open_brackets <= 0) {
            return refuse(p, value, "follows brackets that may hold a label; save only the ids");
        }
        TRY(add_id(p, value));
        previous = value;
    }
    /* A table with row labels starts with an empty corner, and its column names may be numbers. */
    const char *first = line;
    if (p->id_lines++ == 0 && *separator != ' ' && next_cell(&first, separator).length == 0) {
        p->header_line = p->line;
    }
    digit_groups groups = find_digit_groups(line);
    p->grouped_lines += groups != NOT_GROUPED;
    p->suspect_line = groups == LIKELY_GROUPED && !p->suspect_line ? p->line : p->suspect_line;
    return H5READER_OK;
}

static h5reader_status parse_line(id_parser *p, char *line) {
    p->line++;
    blank_invisible(line);
    char *comment = strchr(line, '#');
    comment = comment && !is_missing_value(comment) ? comment : NULL;
    if (comment && !p->column) {
        *comment = 0;
    }
    if (line[strspn(line, SEPARATORS "\"")] == 0) {
        find_next_item(p, &(const char *){line});
        return H5READER_OK;
    }
    return p->column ? parse_row(p, line, comment == line + strspn(line, " \t"))
                     : parse_list_line(p, line);
}

/* `text` ends at a line feed, and may hold lines that end in a lone carriage return. */
static h5reader_status parse_lines(id_parser *p, char *text, size_t length) {
    if (strlen(text) < length) {
        return FAIL(H5READER_ERROR_FORMAT,
                    "%s is UTF-16 or binary; save the ids as UTF-8 or ASCII text", p->path);
    }
    length -= length > 0 && text[length - 1] == '\n';
    length -= length > 0 && text[length - 1] == '\r';
    text[length] = 0;
    while (text) {
        TRY(parse_line(p, strsep(&text, "\r")));
    }
    return H5READER_OK;
}

static h5reader_status check_whole_file(const id_parser *p) {
    if (p->column && p->column_index == NO_COLUMN) {
        return FAIL(H5READER_ERROR_NOT_FOUND, "%s has no column named '%s'", p->path, p->column);
    }
    if (p->ids.size == 0 && p->header_line > 1) {
        return FAIL(H5READER_ERROR_FORMAT, "%s has text but no ids%s", p->path,
                    p->column ? " in that column" : "");
    }
    if (p->id_lines > 1 && p->grouped_lines == p->id_lines && p->suspect_line) {
        return FAIL(H5READER_ERROR_FORMAT,
                    "%s, line %zu: this could be several ids, or one with a thousands separator; "
                    "write plain digits, with ', ' or a new line between ids",
                    p->path, p->suspect_line);
    }
    if (p->ids.size == 0) {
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
    for (ssize_t length = 0; !status && (length = getline(&text, &capacity, stream)) >= 0;) {
        status = parse_lines(p, text, (size_t)length);
    }
    if (!status && !feof(stream)) {
        status = FAIL(H5READER_ERROR_IO, "cannot read %s: %s", p->path, strerror(errno));
    }
    free(text);
    return status ? status : check_whole_file(p);
}

h5reader_status read_ids(const char *path, const char *column, uint64_t extent, id_list *ids) {
    bool piped = strcmp(path, "-") == 0;
    id_parser p = {.path = piped ? "standard input" : path,
                   .column = column,
                   .column_index = NO_COLUMN,
                   .extent = extent};
    if (column && column[strspn(column, DIGITS)] == 0) {
        p.column_index = strtoull(column, NULL, 10) - 1;
        if (p.column_index == NO_COLUMN) {
            return FAIL(H5READER_ERROR_ARGUMENT, "--column counts from 1");
        }
    }
    FILE *stream = piped ? stdin : fopen(path, "r");
    if (!stream) {
        return FAIL(H5READER_ERROR_IO, "cannot open %s: %s", path, strerror(errno));
    }
    h5reader_status status = parse_stream(&p, stream);
    if (!piped) {
        fclose(stream);
    }
    *ids = (id_list){p.ids.data, p.ids.size / sizeof *ids->values};
    return status;
}
