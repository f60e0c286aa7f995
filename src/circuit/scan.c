/* Each rank tests its share of the nodes, a block at a time, and then all get the results. Where
 * reads are collective, a rank that has no nodes left joins each with an empty selection. */
#include "circuit/scan.h"

#include "base/ranges.h"
#include "sonata/names.h"

#include <math.h>

enum {
    VALUES_IN_A_BLOCK = 1 << 19,
    FEWEST_ROWS = 1 << 10,
    LONGEST_LIBRARY = 1 << 20,
    SMALLEST_SHARE = 1 << 14
};

typedef union {
    uint64_t bits; /* also a library's code */
    int64_t integer;
    double real;
    char *text;
} scanned_value;

/* The default that marks an absent number: a NaN, and as an integer an arbitrary 64-bit pattern. */
static const scanned_value absent_number = {UINT64_C(0xFFFB5EED0AB5E171)};
static const scanned_value absent_text = {.text = NULL};

typedef struct {
    const sonata_column *column;
    bool as_text;
    char **library; /* if the column is read as codes */
} scanned_column;

enum { UNTESTED, FAILS, PASSES };

typedef struct {
    size_t column;    /* its place among those that are read */
    uint8_t *by_code; /* the outcome for each string of the library, or NULL */
} rule_state;

typedef struct {
    sonata_call *call;
    h5reader_range share; /* of the rows */
    h5reader_population *nodes;
    const circuit_rule *rules;
    rule_state *states;
    size_t rule_count;
    scanned_column *columns;
    h5reader_column *requests;
    size_t column_count;
    uint64_t block_rows;
    bool *in_set, *in_any_set; /* for each row of the block */
} node_scan;

int circuit_compare_numbers(const void *left, const void *right) {
    const long double a = *(const long double *)left;
    const long double b = *(const long double *)right;
    return (a > b) - (a < b);
}

static bool text_passes(const circuit_rule *rule, const char *text) {
    if (text == NULL) {
        return false;
    }
    return rule->pattern != NULL ? circuit_pattern_matches(rule->pattern, text)
                                 : sonata_has_name(rule->texts, rule->count, text);
}

static bool number_passes(const circuit_rule *rule, uint64_t row, long double number) {
    switch (rule->test) {
    case RULE_NOT_ITS_ROW:
        return number != (long double)row;
    case RULE_ABOVE:
        return number > rule->numbers[0];
    case RULE_AT_LEAST:
        return number >= rule->numbers[0];
    case RULE_BELOW:
        return number < rule->numbers[0];
    case RULE_AT_MOST:
        return number <= rule->numbers[0];
    default:
        return !isnan(number) && bsearch(&number, rule->numbers, rule->count, sizeof number,
                                         circuit_compare_numbers) != NULL;
    }
}

static bool passes(const node_scan *scan, size_t rule_place, uint64_t first_row, uint64_t row) {
    const circuit_rule *rule = &scan->rules[rule_place];
    const rule_state *state = &scan->states[rule_place];
    if (rule->column == NULL) {
        return number_passes(rule, first_row + row, (long double)(first_row + row));
    }
    const h5reader_column *request = &scan->requests[state->column];
    const scanned_value value = ((const scanned_value *)request->out)[row];
    if (request->type == H5READER_STRING) {
        return text_passes(rule, value.text);
    }
    if (value.bits == absent_number.bits) {
        return false;
    }
    if (state->by_code != NULL) {
        uint8_t *outcome = &state->by_code[value.bits];
        if (*outcome == UNTESTED) {
            const char *text = scan->columns[state->column].library[value.bits];
            *outcome = text_passes(rule, text) ? PASSES : FAILS;
        }
        return *outcome == PASSES;
    }
    if (request->type == H5READER_FLOAT64) {
        return number_passes(rule, first_row + row, value.real);
    }
    return number_passes(rule, first_row + row,
                         request->type == H5READER_INT64 ? (long double)value.integer
                                                         : (long double)value.bits);
}

static h5reader_status test_block(const node_scan *scan, uint64_t first_row, uint64_t count,
                                  buffer *found) {
    memset(scan->in_any_set, false, count);
    for (size_t i = 0; i < scan->rule_count; i++) {
        const bool starts_set = i == 0 || scan->rules[i - 1].ends_set;
        const bool ends_set = scan->rules[i].ends_set;
        for (uint64_t row = 0; row < count; row++) {
            const bool is_open = starts_set ? !scan->in_any_set[row] : scan->in_set[row];
            scan->in_set[row] = is_open && passes(scan, i, first_row, row);
            scan->in_any_set[row] |= ends_set && scan->in_set[row];
        }
    }
    for (uint64_t row = 0; row < count; row++) {
        if (scan->in_any_set[row]) {
            TRY(append_range(found, first_row + row, first_row + row + 1));
        }
    }
    return H5READER_OK;
}

/* Takes the status of a read, which all ranks have if they read together. */
static h5reader_status after_read(const node_scan *scan, h5reader_status status) {
    return h5reader_reads_are_collective(scan->call->reader) ? sonata_shared(scan->call, status)
                                                             : status;
}

static h5reader_status scan_block(node_scan *scan, uint64_t first_row, uint64_t count,
                                  buffer *found) {
    h5reader_selection *rows = h5reader_select_strided(first_row, first_row + count, 1);
    TRY(sonata_made(rows));
    h5reader_status status = after_read(
        scan, h5reader_read_columns(scan->nodes, rows, scan->requests, scan->column_count));
    h5reader_selection_free(rows);
    TRY(status);
    status = test_block(scan, first_row, count, found);
    for (size_t i = 0; i < scan->column_count; i++) {
        if (scan->requests[i].type == H5READER_STRING) {
            h5reader_free_strings(scan->requests[i].out, count);
        }
    }
    return status;
}

/* Then each string is tested once, however many nodes have it. */
static bool can_read_codes(const sonata_column *column) {
    bool all_coded = column->in_type_table == NULL && column->info.library_size <= LONGEST_LIBRARY;
    for (size_t i = 0; i < column->part_count; i++) {
        all_coded &= column->parts[i].library != NULL;
    }
    return all_coded;
}

static h5reader_status prepare_column(node_scan *scan, size_t place, uint64_t rows) {
    scanned_column *scanned = &scan->columns[place];
    const h5reader_column_info *info = &scanned->column->info;
    const bool as_codes = scanned->as_text && can_read_codes(scanned->column);
    h5reader_type type = H5READER_FLOAT64;
    if (scanned->as_text) {
        type = as_codes ? H5READER_UINT64 : H5READER_STRING;
    } else if (info->type == H5READER_INT64 || info->type == H5READER_UINT64) {
        type = info->type;
    }
    scan->requests[place] =
        (h5reader_column){.struct_size = sizeof(h5reader_column),
                          .name = info->name,
                          .type = type,
                          .out = allocate(rows, sizeof(scanned_value)),
                          .out_bytes = rows * sizeof(scanned_value),
                          .default_value = type == H5READER_STRING ? &absent_text : &absent_number};
    TRY(allocated(scan->requests[place].out));
    if (!as_codes) {
        return H5READER_OK;
    }
    char **library = allocate(info->library_size, sizeof *library);
    TRY(allocated(library));
    const h5reader_status status =
        after_read(scan, h5reader_read_library(scan->nodes, info->name, library,
                                               info->library_size * sizeof *library));
    if (status == H5READER_OK) {
        scanned->library = library;
    } else {
        free(library);
    }
    return status;
}

/* Rules on the same column share its read. */
static void choose_columns(node_scan *scan) {
    for (size_t i = 0; i < scan->rule_count; i++) {
        const circuit_rule *rule = &scan->rules[i];
        const scanned_column wanted = {rule->column, rule->texts != NULL || rule->pattern != NULL,
                                       NULL};
        size_t place = 0;
        while (place < scan->column_count && (scan->columns[place].column != wanted.column ||
                                              scan->columns[place].as_text != wanted.as_text)) {
            place++;
        }
        scan->states[i].column = place;
        if (place == scan->column_count && wanted.column != NULL) {
            scan->columns[scan->column_count++] = wanted;
        }
    }
}

static h5reader_status prepare_scan(node_scan *scan) {
    scan->states = allocate_zeroed(scan->rule_count, sizeof *scan->states);
    scan->columns = allocate_zeroed(scan->rule_count, sizeof *scan->columns);
    scan->requests = allocate_zeroed(scan->rule_count, sizeof *scan->requests);
    if (scan->states == NULL || scan->columns == NULL || scan->requests == NULL) {
        return H5READER_ERROR_MEMORY;
    }
    choose_columns(scan);
    scan->block_rows = larger(VALUES_IN_A_BLOCK / larger(scan->column_count, 1), FEWEST_ROWS);
    const uint64_t rows = smaller(scan->block_rows, scan->share.end - scan->share.begin);
    scan->in_set = allocate(rows, 2 * sizeof *scan->in_set);
    TRY(allocated(scan->in_set));
    scan->in_any_set = scan->in_set + rows;
    for (size_t i = 0; i < scan->column_count; i++) {
        TRY(prepare_column(scan, i, rows));
    }
    for (size_t i = 0; i < scan->rule_count; i++) {
        const sonata_column *column = scan->rules[i].column;
        if (column != NULL && scan->columns[scan->states[i].column].library != NULL) {
            scan->states[i].by_code = allocate_zeroed(column->info.library_size, 1);
            TRY(allocated(scan->states[i].by_code));
        }
    }
    return H5READER_OK;
}

static void free_scan(node_scan *scan) {
    for (size_t i = 0; i < scan->column_count; i++) {
        if (scan->columns[i].library != NULL) {
            h5reader_free_strings(scan->columns[i].library,
                                  scan->columns[i].column->info.library_size);
        }
        free(scan->columns[i].library);
        free(scan->requests[i].out);
    }
    for (size_t i = 0; scan->states != NULL && i < scan->rule_count; i++) {
        free(scan->states[i].by_code);
    }
    free(scan->in_set);
    free(scan->requests);
    free(scan->columns);
    free(scan->states);
}

static h5reader_status run_scan(node_scan *scan, buffer *found) {
    const h5reader_range own = scan->share;
    const uint64_t rows =
        h5reader_reads_are_collective(scan->call->reader)
            ? sonata_share_of(scan->call, 0, scan->nodes->info.size, SMALLEST_SHARE).end
            : own.end - own.begin;
    TRY(rows > 0 ? prepare_scan(scan) : H5READER_OK);
    for (uint64_t done = 0; done < rows; done += scan->block_rows) {
        const uint64_t first = smaller(own.begin + done, own.end);
        TRY(scan_block(scan, first, smaller(scan->block_rows, own.end - first), found));
    }
    return H5READER_OK;
}

h5reader_status circuit_scan(sonata_call *call, h5reader_population *nodes,
                             const circuit_rule *rules, size_t rule_count, buffer *found) {
    TRY(sonata_compare_arguments(call));
    node_scan scan = {.call = call,
                      .share = sonata_share_of(call, h5reader_rank(call->reader), nodes->info.size,
                                               SMALLEST_SHARE),
                      .nodes = nodes,
                      .rules = rules,
                      .rule_count = rule_count};
    buffer ranges = {0};
    h5reader_status status = run_scan(&scan, &ranges);
    free_scan(&scan);
    if (status == H5READER_OK) {
        status = sonata_gather(call, &ranges);
    }
    if (status == H5READER_OK) {
        status = buffer_append(found, ranges.data, ranges.size);
    }
    buffer_free(&ranges);
    return status;
}
