#include "sonata/names.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

char *sonata_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = allocate(size, 1);
    if (text != NULL) {
        va_start(arguments, format);
        (void)vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

int sonata_compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

bool sonata_has_name(const char *const *names, size_t count, const char *name) {
    return count > 0 && bsearch(&name, names, count, sizeof *names, sonata_compare_names) != NULL;
}

/* One block holds the list, its pointers and their text. */
h5reader_population_list *sonata_make_list(const buffer *names) {
    const char *const *given = names->data;
    const size_t count = names->size / sizeof *given;
    size_t bytes = sizeof(h5reader_population_list) + names->size;
    for (size_t i = 0; i < count; i++) {
        bytes += strlen(given[i]) + 1;
    }
    h5reader_population_list *list = allocate(bytes, 1);
    if (list == NULL) {
        return NULL;
    }
    const char **copies = (const char **)(list + 1);
    char *text = (char *)(copies + count);
    for (size_t i = 0; i < count; i++) {
        copies[i] = text;
        text = stpcpy(text, given[i]) + 1;
    }
    qsort(copies, count, sizeof *copies, sonata_compare_names);
    *list = (h5reader_population_list){count, copies};
    return list;
}

void h5reader_population_list_free(h5reader_population_list *list) {
    free(list);
}

/* The names in quotes, with commas, or "none"; cut to fit a message. */
static const char *join(const char *const *names, size_t count, char text[MESSAGE_CAPACITY]) {
    for (size_t i = 0, used = 0; i < count && used < MESSAGE_CAPACITY; i++) {
        used += (size_t)snprintf(text + used, MESSAGE_CAPACITY - used, "%s'%s'", i > 0 ? ", " : "",
                                 names[i]);
    }
    return count > 0 ? text : "none";
}

h5reader_status sonata_fail_unknown(const char *where, const char *what, const char *name,
                                    const char *const *names, size_t count) {
    char known[MESSAGE_CAPACITY];
    return FAIL(H5READER_ERROR_NOT_FOUND, "%s has no %s '%s'; it has %s", where, what, name,
                join(names, count, known));
}

const char *sonata_choose(const h5reader_population_list *list, const char *where, const char *what,
                          const char *name) {
    char known[MESSAGE_CAPACITY];
    if (name == NULL && list->count == 1) {
        return list->names[0];
    }
    if (name != NULL && sonata_has_name(list->names, list->count, name)) {
        return name;
    }
    if (name != NULL) {
        sonata_fail_unknown(where, what, name, list->names, list->count);
    } else if (list->count == 0) {
        h5reader_fail(H5READER_ERROR_NOT_FOUND, "%s has no %s", where, what);
    } else {
        h5reader_fail(H5READER_ERROR_ARGUMENT, "%s has %zu %ss; name one of %s", where, list->count,
                      what, join(list->names, list->count, known));
    }
    return NULL;
}
