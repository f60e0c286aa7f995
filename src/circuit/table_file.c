#include "circuit/table_file.h"

#if H5READER_HAVE_CSV && H5READER_HAVE_JANSSON

#include "circuit/text.h"

#include <csv.h>
#include <jansson.h>

/* The start of every field that is empty and has no quotes. */
enum { BARE_EMPTY = 0 };

typedef struct {
    sonata_cells *cells;
    char separator;
    size_t line;
    size_t row_line; /* where the current row began, since quotes may hold line ends */
    buffer row;      /* size_t: where each of its fields starts in the cells' text */
    bool row_has_text;
    h5reader_status status;
} table_parser;

static h5reader_status fail_at(const table_parser *parser, const char *cause) {
    return FAIL(H5READER_ERROR_FORMAT, "%s, line %zu: %s", parser->cells->path, parser->row_line,
                cause);
}

/* 2,5 is how many spreadsheets write 2.5, and 1,000 may be either. 1,2,3 is only a list. */
static bool is_number_with_comma(const char *word, size_t length) {
    static const char digits[] = "0123456789";
    size_t commas = 0;
    bool are_thousands = true;
    for (size_t i = 0; i < length; i++) {
        const size_t following = word[i] == ',' ? strspn(word + i + 1, digits) : 3;
        commas += word[i] == ',';
        are_thousands &= following == 3;
        if (following == 0) {
            return false;
        }
    }
    return commas == 1 || (commas > 1 && are_thousands);
}

static bool has_numbers_with_commas(const char *field) {
    bool found = false;
    const bool is_numeric = field[strspn(field, "0123456789+-,.eE ")] == '\0';
    while (is_numeric && !found && *field != '\0') {
        const size_t length = strcspn(field, " ");
        found = is_number_with_comma(field, length);
        field += length + strspn(field + length, " ");
    }
    return found;
}

/* Each of these was meant as a number, and would turn its whole column into strings. */
static const char *find_flaw(const char *field, size_t length) {
    if (has_numbers_with_commas(field)) {
        return "has a comma; write numbers with a point, and no thousands separator";
    }
    if (strncmp(field, "\xE2\x88\x92", 3) == 0 && field[3] >= '0' && field[3] <= '9') {
        return "starts with a typographic minus; write '-'";
    }
    const bool is_error = length > 4 && field[0] == '#' && strchr("!?", field[length - 1]) != NULL;
    return is_error ? "is a spreadsheet's error; give a value, or NULL" : NULL;
}

static h5reader_status add_field(table_parser *parser, const char *field, size_t length) {
    buffer *text = &parser->cells->text;
    const size_t start = field != NULL ? text->size : BARE_EMPTY;
    parser->row_has_text |= length > 0;
    TRY(buffer_append(&parser->row, &start, sizeof start));
    if (field == NULL) {
        return H5READER_OK;
    }
    const char *flaw = find_flaw(field, length);
    if (flaw != NULL) {
        h5reader_fail(H5READER_ERROR_FORMAT, "'%s' %s", field, flaw);
        return fail_at(parser, h5reader_error_message());
    }
    return buffer_append(text, field, length + 1);
}

/* Several spaces or tabs separate like one, unless the row has the right number of fields only if
 * they enclose empty ones, as pandas writes a missing value. */
static size_t drop_padding(const table_parser *parser, size_t *starts, size_t count) {
    const size_t width = parser->cells->width;
    if (parser->separator != ' ' && parser->separator != '\t') {
        while (count > width && starts[count - 1] == BARE_EMPTY) {
            count--;
        }
        return count;
    }
    if (count == width) {
        return count;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        starts[kept] = starts[i];
        kept += starts[i] != BARE_EMPTY;
    }
    return kept;
}

static h5reader_status add_row(table_parser *parser) {
    sonata_cells *cells = parser->cells;
    size_t *starts = parser->row.data;
    const size_t count = drop_padding(parser, starts, parser->row.size / sizeof *starts);
    cells->width = cells->width > 0 ? cells->width : count;
    if (count != cells->width) {
        h5reader_fail(H5READER_ERROR_FORMAT,
                      "it has %zu fields, but the header on line %zu has %zu", count,
                      *(const size_t *)cells->lines.data, cells->width);
        return fail_at(parser, h5reader_error_message());
    }
    TRY(buffer_append(&cells->starts, starts, count * sizeof *starts));
    return buffer_append(&cells->lines, &parser->row_line, sizeof parser->row_line);
}

static void on_field(void *field, size_t length, void *context) {
    table_parser *parser = context;
    if (parser->status == H5READER_OK) {
        parser->status = add_field(parser, field, length);
    }
}

static void on_row_end(int terminator, void *context) {
    (void)terminator;
    table_parser *parser = context;
    if (parser->status == H5READER_OK && parser->row_has_text) {
        parser->status = add_row(parser);
    }
    parser->row.size = 0;
    parser->row_has_text = false;
    parser->row_line = parser->line + 1;
}

static h5reader_status parse_line(table_parser *parser, struct csv_parser *csv, const char *line,
                                  size_t length) {
    json_t *checked = json_stringn(line, length);
    json_decref(checked);
    if (checked == NULL) {
        return fail_at(parser, "it is not UTF-8 text; save the table as UTF-8");
    }
    if (csv_parse(csv, line, length, on_field, on_row_end, parser) == length) {
        csv_parse(csv, "\n", 1, on_field, on_row_end, parser);
    }
    TRY(parser->status);
    if (csv_error(csv) == CSV_EPARSE) {
        return fail_at(parser, "a quote is inside a field; quote the field, and double that quote");
    }
    return csv_error(csv) == CSV_SUCCESS ? H5READER_OK
                                         : FAIL(H5READER_ERROR_MEMORY, "out of memory for a field");
}

/* The first comma, semicolon or tab of the header, or else a space. */
static char find_separator(const char *text) {
    const char *header = text + strspn(text, " \t\r\n");
    const char found = header[strcspn(header, ",;\t\r\n")];
    return (char)(found == ',' || found == ';' || found == '\t' ? found : ' ');
}

static h5reader_status parse_table(table_parser *parser, struct csv_parser *csv, const char *text) {
    parser->separator = find_separator(text);
    csv_set_delim(csv, (unsigned char)parser->separator);
    TRY(buffer_append(&parser->cells->text, "", 1));
    for (parser->line = parser->row_line = 1; *text != '\0'; parser->line++) {
        const size_t length = strcspn(text, "\r\n");
        TRY(parse_line(parser, csv, text, length));
        text += length + (text[length] != '\0') + (strncmp(text + length, "\r\n", 2) == 0);
    }
    if (csv_fini(csv, on_field, on_row_end, parser) != 0) {
        return fail_at(parser, "a quote is never closed");
    }
    return parser->cells->width > 0
               ? parser->status
               : FAIL(H5READER_ERROR_FORMAT, "%s is empty", parser->cells->path);
}

h5reader_status circuit_read_table(sonata_call *call, const char *path, sonata_cells *cells) {
    cells->path = copy_text(path, strlen(path));
    TRY(allocated(cells->path));
    char *text = NULL;
    table_parser parser = {.cells = cells};
    struct csv_parser csv;
    csv_init(&csv,
             CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL | CSV_EMPTY_IS_NULL);
    csv_set_blk_size(&csv, 64 * KIB); /* a long field grows by this much at a time */
    h5reader_status status = circuit_read_text(call, path, &text);
    if (status == H5READER_OK) {
        status = parse_table(&parser, &csv, text);
    }
    csv_free(&csv);
    buffer_free(&parser.row);
    free(text);
    return status;
}

#else

h5reader_status circuit_read_table(sonata_call *call, const char *path, sonata_cells *cells) {
    (void)call;
    (void)cells;
    return FAIL(H5READER_ERROR_UNSUPPORTED,
                "%s: type tables need libcsv, which this h5reader was built without", path);
}

#endif
