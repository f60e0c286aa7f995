#include "sonata/type_table.h"

#include "decode/numbers.h"
#include "sonata/names.h"

#include <errno.h>
#include <math.h>
#include <string.h>

static const char *cell_at(const sonata_cells *cells, size_t row, size_t place) {
    return (const char *)cells->text.data +
           ((const size_t *)cells->starts.data)[row * cells->width + place];
}

static size_t line_of(const sonata_cells *cells, size_t row) {
    return ((const size_t *)cells->lines.data)[row];
}

static bool is_one_of(const char *word, size_t length, const char *const *words) {
    while (*words != NULL && (strlen(*words) != length || memcmp(*words, word, length) != 0)) {
        words++;
    }
    return *words != NULL;
}

/* SONATA's own marks, and those of Python, pandas, R and spreadsheets. BMTK takes them all. */
static bool is_absent(const char *cell) {
    static const char *const marks[] = {"",    "NULL", "NONE", "null", "None", "NA",
                                        "N/A", "n/a",  "#N/A", "#NA",  "<NA>", NULL};
    return is_one_of(cell, strlen(cell), marks);
}

typedef struct {
    h5reader_type type; /* INT64, UINT64, FLOAT64, or STRING for what is no number */
    union {
        uint64_t integer;
        double real;
    } value;
} cell_number;

/* Parses the word at `*text`, and moves on to the next. */
static cell_number parse_number(const sonata_type_table *table, const char **text) {
    const char *word = *text;
    const size_t length = strcspn(word, " ");
    *text = word + length + strspn(word + length, " ");
    const bool is_true = is_one_of(word, length, (const char *[]){"True", "TRUE", "true", NULL});
    if (is_true || is_one_of(word, length, (const char *[]){"False", "FALSE", "false", NULL})) {
        return (cell_number){H5READER_INT64, {is_true}};
    }
    cell_number number = {.type = H5READER_FLOAT64};
    char *end = NULL;
    errno = 0;
    if (strspn(word, "+-0123456789") < length) {
        number.value.real = strtod_l(word, &end, table->c_locale);
        errno = isinf(number.value.real) ? errno : 0; /* an underflow is only rounding */
    } else if (word[0] == '-') {
        number = (cell_number){H5READER_INT64, {(uint64_t)strtoll(word, &end, 10)}};
    } else {
        number.value.integer = strtoull(word, &end, 10);
        number.type = number.value.integer > INT64_MAX ? H5READER_UINT64 : H5READER_INT64;
    }
    if (length == 0 || end != word + length || errno != 0 || strcspn(word, "xX") < length) {
        number.type = H5READER_STRING;
    }
    return number;
}

/* The type that holds all the cell's words, and their count. */
static h5reader_type survey_cell(const sonata_type_table *table, const char *cell, size_t *width) {
    h5reader_type type = H5READER_INT64;
    for (*width = 0; *cell != '\0'; ++*width) {
        const h5reader_type own = parse_number(table, &cell).type;
        type = own > type ? own : type;
    }
    return type;
}

static void survey_column(const sonata_type_table *table, sonata_type_column *column) {
    column->type = H5READER_INT64;
    column->is_complete = true;
    for (size_t type = 0; type < table->type_count; type++) {
        const char *cell = sonata_type_text(table, column, type);
        if (cell != NULL) {
            size_t width = 0;
            h5reader_type own = survey_cell(table, cell, &width);
            own = column->width == 0 || column->width == width ? own : H5READER_STRING;
            column->type = own > column->type ? own : column->type;
            column->width = width;
        }
    }
    if (column->width == 0 || column->type == H5READER_STRING) {
        column->type = H5READER_STRING;
        column->width = 1;
    }
    for (size_t type = 0; type < table->type_count; type++) {
        column->is_complete &= sonata_type_text(table, column, type) != NULL;
    }
}

/* Columns with no name are left out: pandas writes its row numbers so. */
static h5reader_status name_columns(sonata_type_table *table) {
    const sonata_cells *cells = &table->cells;
    table->columns = allocate_zeroed(cells->width, sizeof *table->columns);
    TRY(allocated(table->columns));
    for (size_t place = 0; place < cells->width; place++) {
        table->columns[table->column_count] =
            (sonata_type_column){.name = cell_at(cells, 0, place), .place = place};
        table->column_count += cell_at(cells, 0, place)[0] != '\0';
    }
    qsort(table->columns, table->column_count, sizeof *table->columns, sonata_compare_names);
    for (size_t i = 1; i < table->column_count; i++) {
        if (strcmp(table->columns[i - 1].name, table->columns[i].name) == 0) {
            return FAIL(H5READER_ERROR_FORMAT, "%s, line %zu: two columns are named '%s'",
                        cells->path, line_of(cells, 0), table->columns[i].name);
        }
    }
    return H5READER_OK;
}

/* Takes a column of the join out of those that give values. Gives its place, or SIZE_MAX. Case is
 * ignored, since a "Population" that went unnoticed would give one population another's rows. */
static size_t take_key_column(sonata_type_table *table, const char *name) {
    for (size_t i = 0; i < table->column_count; i++) {
        sonata_type_column *column = &table->columns[i];
        if (strcasecmp(column->name, name) == 0) {
            const size_t place = column->place;
            memmove(column, column + 1, (--table->column_count - i) * sizeof *column);
            return place;
        }
    }
    return SIZE_MAX;
}

static h5reader_status add_type(sonata_type_table *table, size_t row, size_t id_place) {
    const char *cell = cell_at(&table->cells, row, id_place);
    const char *rest = cell;
    const cell_number number = parse_number(table, &rest);
    uint64_t id = number.value.integer;
    /* A spreadsheet or pandas may have made 100.0 of 100. */
    const bool is_whole = number.type == H5READER_FLOAT64 && fabs(number.value.real) < 0x1p53 &&
                          number.value.real == floor(number.value.real);
    if (is_whole) {
        id = (uint64_t)(int64_t)number.value.real;
    }
    if (*rest != '\0' || (number.type != H5READER_INT64 && !is_whole)) {
        return FAIL(H5READER_ERROR_FORMAT, "%s, line %zu: the type id '%s' is not an integer",
                    table->cells.path, line_of(&table->cells, row), cell);
    }
    table->types[table->type_count++] = (keyed){id, row};
    return H5READER_OK;
}

static h5reader_status list_types(sonata_type_table *table, size_t id_place,
                                  const char *population) {
    const sonata_cells *cells = &table->cells;
    const size_t population_place = take_key_column(table, "population");
    const size_t row_count = cells->lines.size / sizeof(size_t);
    table->types = allocate(row_count, sizeof *table->types);
    TRY(allocated(table->types));
    for (size_t row = 1; row < row_count; row++) {
        const char *own = population_place != SIZE_MAX ? cell_at(cells, row, population_place) : "";
        if (is_absent(own) || strcmp(own, population) == 0) {
            TRY(add_type(table, row, id_place));
        }
    }
    TRY(sort_by_key(&table->types, table->type_count));
    for (size_t i = 1; i < table->type_count; i++) {
        const keyed *type = &table->types[i];
        if (type[-1].key == type->key) {
            return FAIL(H5READER_ERROR_FORMAT, "%s, line %zu: type %lld is already on line %zu",
                        cells->path, line_of(cells, type->value), (long long)type->key,
                        line_of(cells, type[-1].value));
        }
    }
    return H5READER_OK;
}

h5reader_status sonata_index_types(sonata_type_table *table, const char *id_column,
                                   const char *population) {
    const sonata_cells *cells = &table->cells;
    table->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (table->c_locale == (locale_t)0) {
        return FAIL(H5READER_ERROR_MEMORY, "out of memory for a locale");
    }
    TRY(name_columns(table));
    const size_t id_place = take_key_column(table, id_column);
    if (id_place == SIZE_MAX) {
        return FAIL(H5READER_ERROR_FORMAT,
                    "%s, line %zu: the header, which must come first, has no column '%s'",
                    cells->path, line_of(cells, 0), id_column);
    }
    TRY(list_types(table, id_place, population));
    for (size_t i = 0; i < table->column_count; i++) {
        survey_column(table, &table->columns[i]);
    }
    return H5READER_OK;
}

void sonata_free_type_table(sonata_type_table *table) {
    if (table->c_locale != (locale_t)0) {
        freelocale(table->c_locale);
    }
    free(table->cells.path);
    buffer_free(&table->cells.text);
    buffer_free(&table->cells.starts);
    buffer_free(&table->cells.lines);
    free(table->types);
    free(table->columns);
}

size_t sonata_find_type(const sonata_type_table *table, int64_t id) {
    size_t first = 0;
    for (size_t count = table->type_count; count > 1; count -= count / 2) {
        first += table->types[first + count / 2].key <= (uint64_t)id ? count / 2 : 0;
    }
    const bool found = table->type_count > 0 && table->types[first].key == (uint64_t)id;
    return found ? first : table->type_count;
}

const char *sonata_type_text(const sonata_type_table *table, const sonata_type_column *column,
                             size_t type) {
    if (type == table->type_count) {
        return NULL;
    }
    const char *cell = cell_at(&table->cells, table->types[type].value, column->place);
    /* Among numbers NaN is a number. Among words, it is how pandas shows a missing one. */
    const bool is_missing_word = column->type == H5READER_STRING && strcasecmp(cell, "nan") == 0;
    return is_absent(cell) || is_missing_word ? NULL : cell;
}

h5reader_status sonata_type_numbers(const sonata_type_table *table,
                                    const sonata_type_column *column, size_t type,
                                    h5reader_type target, size_t width, void *out) {
    const size_t row = table->types[type].value;
    const char *cell = cell_at(&table->cells, row, column->place);
    const size_t size = h5reader_type_size(target);
    size_t found = 0;
    h5reader_status status = H5READER_OK;
    if (survey_cell(table, cell, &found) == H5READER_STRING || found != width) {
        status = FAIL(H5READER_ERROR_TYPE, "'%s' is not %zu number%s", cell, width,
                      width > 1 ? "s" : "");
    }
    for (size_t i = 0; status == H5READER_OK && i < width; i++) {
        const cell_number number = parse_number(table, &cell);
        const value_run run = {(const unsigned char *)&number.value, sizeof number.value,
                               (unsigned char *)out + i * size, size, 1};
        status = convert_numbers(format_of(number.type), format_of(target), run, &found);
    }
    return status == H5READER_OK
               ? status
               : FAIL(status, "%s, line %zu, column '%s': %s", table->cells.path,
                      line_of(&table->cells, row), column->name, h5reader_error_message());
}
