/* POSIX would take ECMAScript's \d for the letter d, so escapes are translated, or refused. */
#include "circuit/pattern.h"

#include "base/memory.h"

#include <ctype.h>
#include <locale.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_TRANSLATION = 16 };

struct circuit_pattern {
    regex_t regex;
    locale_t c_locale;
};

/* False if POSIX has no way to say it. */
static bool translate_escape(char escaped, bool in_brackets, char out[LONGEST_TRANSLATION]) {
    static const char letters[] = "dwsDWS";
    static const char *const classes[] = {"0-9", "[:alnum:]_", "[:space:]"};
    const char *letter = escaped != '\0' ? strchr(letters, escaped) : NULL;
    if (letter != NULL) {
        const bool negated = letter - letters >= 3;
        (void)snprintf(out, LONGEST_TRANSLATION, "%s%s%s%s", in_brackets ? "" : "[",
                       negated ? "^" : "", classes[(letter - letters) % 3], in_brackets ? "" : "]");
        return !(negated && in_brackets);
    }
    const bool is_literal = ispunct((unsigned char)escaped) || escaped == ' ';
    if (in_brackets) {
        (void)snprintf(out, LONGEST_TRANSLATION, "[.%c.]", escaped);
        return is_literal;
    }
    const bool keeps_backslash = escaped != '\0' && strchr("bB^$.[|()*+?{\\", escaped) != NULL;
    (void)snprintf(out, LONGEST_TRANSLATION, "%s%c", keeps_backslash ? "\\" : "", escaped);
    return is_literal || keeps_backslash;
}

static h5reader_status translate(const char *pattern, buffer *posix) {
    bool in_brackets = false;
    for (const char *at = pattern; *at != '\0'; at++) {
        char piece[LONGEST_TRANSLATION] = {*at};
        const char *class_end = in_brackets && strncmp(at, "[:", 2) == 0 ? strstr(at, ":]") : NULL;
        bool is_known = true;
        if (*at == '\\') {
            is_known = translate_escape(at[1], in_brackets, piece);
        } else if (class_end != NULL) {
            TRY(buffer_append(posix, at, (size_t)(class_end + 1 - at)));
            at = class_end + 1;
            piece[0] = ']';
        } else if (in_brackets || *at == '[') {
            in_brackets = *at != ']';
        } else if (*at == '.') {
            (void)snprintf(piece, sizeof piece, "[^\n\r]");
        } else if (strncmp(at, "(?", 2) == 0) {
            is_known = at[2] == ':';
            at += is_known ? 2 : 0;
        } else if (strchr("*+?}", *at) != NULL && at[1] == '?') {
            at++; /* whether a repeat is lazy does not change whether there is a match */
        }
        if (!is_known) {
            return FAIL(H5READER_ERROR_UNSUPPORTED, "the $regex '%s' cannot use '%.*s'", pattern,
                        *at == '\\' ? 2 : 3, at);
        }
        at += *at == '\\';
        TRY(buffer_append(posix, piece, strlen(piece)));
    }
    return buffer_append(posix, "", 1);
}

static h5reader_status compile(const char *pattern, regex_t *compiled) {
    buffer posix = {0};
    const h5reader_status status = translate(pattern, &posix);
    const int error =
        status == H5READER_OK ? regcomp(compiled, posix.data, REG_EXTENDED | REG_NOSUB) : 0;
    buffer_free(&posix);
    if (error != 0) {
        char cause[128];
        regerror(error, compiled, cause, sizeof cause);
        return FAIL(H5READER_ERROR_FORMAT, "the $regex '%s' is not valid: %s", pattern, cause);
    }
    return status;
}

h5reader_status circuit_compile_pattern(const char *text, circuit_pattern **pattern) {
    circuit_pattern *made = allocate(1, sizeof *made);
    TRY(allocated(made));
    made->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (made->c_locale == (locale_t)0) {
        free(made);
        return FAIL(H5READER_ERROR_MEMORY, "out of memory for a locale");
    }
    locale_t of_program = uselocale(made->c_locale);
    const h5reader_status status = compile(text, &made->regex);
    uselocale(of_program);
    if (status != H5READER_OK) {
        freelocale(made->c_locale);
        free(made);
        return status;
    }
    *pattern = made;
    return H5READER_OK;
}

void circuit_free_pattern(circuit_pattern *pattern) {
    if (pattern != NULL) {
        regfree(&pattern->regex);
        freelocale(pattern->c_locale);
        free(pattern);
    }
}

bool circuit_pattern_matches(const circuit_pattern *pattern, const char *text) {
    locale_t of_program = uselocale(pattern->c_locale);
    const bool matches = regexec(&pattern->regex, text, 0, NULL, 0) == 0;
    uselocale(of_program);
    return matches;
}
