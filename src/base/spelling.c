#include "base/spelling.h"

#include "base/arithmetic.h"

#include <ctype.h>
#include <stdio.h>

enum { LONGEST_COMPARED = 63 };

static size_t edit_distance(const char *a, const char *b) {
    size_t a_length = strnlen(a, LONGEST_COMPARED);
    size_t b_length = strnlen(b, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1] = {0};
    for (size_t j = 0; j <= b_length; j++) {
        row[j] = j;
    }
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (a[i - 1] != b[j - 1]);
            diagonal = row[j];
            row[j] = smaller(replaced, smaller(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

const char *nearest_name(const char *typed, const char *(*name_at)(size_t index)) {
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; name_at(i) != NULL; i++) {
        size_t distance = edit_distance(typed, name_at(i));
        /* "buffer" is many edits from "buffer_size", but plainly means it. */
        if (strlen(typed) >= 3 && strstr(name_at(i), typed) != NULL) {
            distance = smaller(distance, 2);
        }
        if (distance < least) {
            least = distance;
            nearest = name_at(i);
        }
    }
    return nearest;
}

static int plain_letter(char c) {
    return c == '-' ? '_' : tolower((unsigned char)c);
}

bool is_same_word(const char *name, const char *typed, size_t length) {
    size_t same = 0;
    while (same < length && plain_letter(name[same]) == plain_letter(typed[same])) {
        same++;
    }
    return same == length && name[same] == '\0';
}

void append_name(char *list, size_t capacity, const char *name) {
    size_t used = strlen(list);
    (void)snprintf(list + used, capacity - used, "%s%s", used > 0 ? ", " : "", name);
}
