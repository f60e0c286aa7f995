/* Splits an option string, as people type it, into keys and values. */
#include "base/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define SEPARATORS ",;\r\n"

enum { WORD_CAPACITY = 256 };

static h5reader_status copy_word(char word[WORD_CAPACITY], const char *text, size_t length) {
    if (length >= WORD_CAPACITY) {
        return FAIL(H5READER_ERROR_OPTION, "an option's key or value passes %d bytes: '%.40s...'",
                    WORD_CAPACITY - 1, text);
    }
    memcpy(word, text, length);
    word[length] = '\0';
    return H5READER_OK;
}

static h5reader_status take_key(const char **text, char key[WORD_CAPACITY]) {
    size_t length = strcspn(*text, "=" SEPARATORS BLANKS);
    TRY(copy_word(key, *text, length));
    *text += length + strspn(*text + length, " \t");
    /* A hint's own key, after the dot, is MPI's to interpret. */
    for (char *c = key; *c != '\0' && *c != '.'; c++) {
        *c = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));
    }
    return H5READER_OK;
}

/* A blank ends the value, except between a number and its unit. */
static size_t bare_value_length(const char *text) {
    size_t length = strcspn(text, SEPARATORS BLANKS);
    if (length == 0 || strspn(text, "+0123456789.") != length) {
        return length;
    }
    const char *unit = text + length + strspn(text + length, " \t");
    size_t unit_length = strcspn(unit, "=" SEPARATORS BLANKS);
    bool is_unit = unit_length > 0 && strspn(unit, "kKmMgGtTiIbByes") == unit_length;
    return is_unit ? (size_t)(unit - text) + unit_length : length;
}

static h5reader_status take_value(const char **text, const char *key, char value[WORD_CAPACITY]) {
    const char *start = *text + strspn(*text, " \t");
    if (*start == '"' || *start == '\'') {
        const char *close = strchr(start + 1, *start);
        if (close == NULL) {
            return FAIL(H5READER_ERROR_OPTION, "option '%s': the quote is never closed", key);
        }
        *text = close + 1;
        return copy_word(value, start + 1, (size_t)(close - start - 1));
    }
    size_t length = bare_value_length(start);
    *text = start + length;
    if (**text == ',' && isdigit((unsigned char)(*text)[1])) {
        return FAIL(H5READER_ERROR_OPTION,
                    "option '%s': a comma ends the value in '%.40s'; write a number without one, "
                    "or quote a list",
                    key, start);
    }
    return copy_word(value, start, length);
}

h5reader_status options_parse(option_set *o, const char *text) {
    while (text != NULL && *(text += strspn(text, SEPARATORS BLANKS)) != '\0') {
        char key[WORD_CAPACITY];
        char value[WORD_CAPACITY];
        TRY(take_key(&text, key));
        bool has_value = *text == '=';
        if (has_value) {
            text++;
            TRY(take_value(&text, key, value));
        }
        TRY(options_set(o, key, has_value ? value : NULL));
    }
    return H5READER_OK;
}

h5reader_status options_load(option_set *o, const char *text) {
    options_default(o);
    TRY(options_parse(o, text));
    if (options_parse(o, getenv("H5READER_OPTIONS")) != H5READER_OK) {
        return FAIL(H5READER_ERROR_OPTION, "H5READER_OPTIONS: %s", h5reader_error_message());
    }
    return H5READER_OK;
}
