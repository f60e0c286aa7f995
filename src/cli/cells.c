#include "cells.h"

#include "base/arithmetic.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

void blank_invisible(char *line) {
    static const char *const marks[] = {"\xEF\xBB\xBF", "\xC2\xA0", "\xE2\x80\x8B", "\xE2\x80\xAF",
                                        "\x1A"};
    for (const char *next = line; (*line = *next); line++, next++) {
        for (size_t i = 0; i < LENGTH_OF(marks); i++) {
            if (*next == *marks[i] && strncmp(next, marks[i], strlen(marks[i])) == 0) {
                *line = ' ';
                next += strlen(marks[i]) - 1;
            }
        }
    }
}

const char *cell_separator(const char *line, const char *known) {
    const char *const choices[] = {known && *known != ' ' ? known : "\t", "\t", ";", ","};
    for (size_t i = 0; i < LENGTH_OF(choices); i++) {
        bool quoted = false;
        for (const char *next = line; *next; next++) {
            quoted ^= *next == '"';
            if (!quoted && *next == *choices[i]) {
                return choices[i];
            }
        }
    }
    return " ";
}

cell take_cell(const char **next, const char *separators) {
    const char *start = *next + strspn(*next, " ");
    const char *close = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : NULL;
    while (close && close[1] == *start) { /* two quotes stand for one */
        close = strchr(close + 2, *start);
    }
    const char *end = close ? close : start;
    *next = end += strcspn(end, separators);
    if (close && close + 1 + strspn(close + 1, " ") >= end) {
        start += 1 + strspn(start + 1, " ");
        end = close;
    }
    while (end > start && end[-1] == ' ') {
        end--;
    }
    return (cell){start, (size_t)(end - start), !close && *start == '"'};
}

cell next_cell(const char **next, const char *separators) {
    cell taken = take_cell(next, separators);
    *next = **next ? *next + 1 : NULL;
    return taken;
}

bool starts_as_number(cell value) {
    size_t signs = strspn(value.text, "+-.");
    const unsigned char *first = (const unsigned char *)value.text + signs;
    bool full_width = *first == 0xEF && first[1] == 0xBC && first[2] >= 0x90 && first[2] <= 0x99;
    return signs < value.length && (isdigit(*first) || full_width);
}

bool is_missing_value(const char *text) {
    static const char *const marks[] = {"#N/A",  "#REF!",  "#VALUE!", "#DIV/0!", "#NAME?",
                                        "#NUM!", "#NULL!", "N/A",     "NA",      "NaN",
                                        "NULL",  "None",   "Inf",     "-Inf",    "Infinity"};
    size_t length = strcspn(text, SEPARATORS "\"");
    for (size_t i = 0; i < LENGTH_OF(marks); i++) {
        if (length == strlen(marks[i]) && strncasecmp(text, marks[i], length) == 0) {
            return true;
        }
    }
    return false;
}

bool is_word(cell value) {
    return !starts_as_number(value) && !is_missing_value(value.text);
}

bool names_a_total(cell value) {
    size_t length = strlen("total");
    return value.length >= length &&
           strncasecmp(value.text + value.length - length, "total", length) == 0;
}

/* numpy.savetxt, R and spreadsheets write whole numbers as 5.0 and 1e+05. */
const char *parse_id(cell value, uint64_t *id) {
    char *end = NULL;
    long double number = strtold(value.text, &end);
    if (end != value.text + value.length || strspn(value.text, DIGITS "+-.eE") < value.length) {
        return "is not an id";
    }
    if (number < 0 || number >= 0x1p64L) {
        return number < 0 ? "is negative; ids count from 0" : "is too large for an id";
    }
    *id = (uint64_t)number;
    if ((long double)*id != number) {
        return "is not a whole number";
    }
    const char *point = memchr(value.text, '.', value.length);
    size_t decimals = point ? strspn(point + 1, DIGITS) : 0;
    const char *exponent = point && point + 1 + decimals < end ? point + 2 + decimals : NULL;
    if (exponent && strtol(exponent, NULL, 10) > (long)decimals) {
        return "may have been rounded; save ids with all their digits";
    }
    return !exponent && decimals == 3 && *id > 0 && *id < 1000 ? GROUPED_DIGITS : NULL;
}

bool continues_number(cell before, cell value, const char *separator) {
    if (value.length != 3 || before.length == 0 || before.length > 3 || *before.text == '0' ||
        before.text + before.length + 1 != value.text || !strchr(", ", value.text[-1])) {
        return false;
    }
    return *value.text == '0' || value.text[-1] != *separator;
}

digit_groups find_digit_groups(const char *line) {
    line += strspn(line, " \t");
    size_t leading = strspn(line, DIGITS);
    const char *next = line + leading;
    while ((*next == ',' || *next == ' ') && strspn(next + 1, DIGITS) == 3) {
        next += 4;
    }
    if (leading == 0 || leading > 3 || next[strspn(next, SEPARATORS)] != 0) {
        return NOT_GROUPED;
    }
    return leading < 3 && next > line + leading ? LIKELY_GROUPED : MAYBE_GROUPED;
}
