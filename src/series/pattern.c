#include "series/pattern.h"

#include <glob.h>
#include <h5reader/layer.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char digits[] = "0123456789";

bool pattern_parse(const char *text, step_pattern *pattern) {
    for (const char *mark = strchr(text, '%'); mark; mark = strchr(mark + 1, '%')) {
        const char *letter = mark + 1 + strspn(mark + 1, digits);
        if (*letter == 'T') {
            size_t width = strtoul(mark + 1, NULL, 10);
            *pattern = (step_pattern){text, letter + 1, (size_t)(mark - text), width ? width : 1};
            return true;
        }
    }
    return false;
}

/* The count of digits that stand for %T in `name`; 0 if it does not fit. */
static size_t matching_digits(const step_pattern *pattern, size_t suffix_length, const char *name) {
    size_t length = strlen(name);
    size_t around = pattern->prefix_length + suffix_length;
    if (length < around || strncmp(name, pattern->prefix, pattern->prefix_length) != 0) {
        return 0;
    }
    const char *number = name + pattern->prefix_length;
    size_t count = length - around;
    bool fits = count >= pattern->least_digits && strspn(number, digits) >= count &&
                strncmp(number + count, pattern->suffix, suffix_length) == 0;
    return fits ? count : 0;
}

static h5reader_status add_match(step_matches *matches, int64_t step, const char *name) {
    step_match match = {step, copy_text(name, strlen(name))};
    h5reader_status status =
        match.name ? buffer_append(&matches->storage, &match, sizeof match) : H5READER_ERROR_MEMORY;
    if (status != H5READER_OK) {
        free(match.name);
        return status;
    }
    matches->items = (step_match *)matches->storage.data;
    matches->count++;
    return H5READER_OK;
}

bool pattern_fits(const step_pattern *pattern, const char *name) {
    return matching_digits(pattern, strlen(pattern->suffix), name) > 0;
}

bool pattern_leads(const step_pattern *pattern, const char *name) {
    return matching_digits(pattern, strcspn(pattern->suffix, "/"), name) > 0;
}

h5reader_status pattern_collect(const step_pattern *pattern, const char *name,
                                step_matches *matches) {
    size_t count = matching_digits(pattern, strlen(pattern->suffix), name);
    int64_t step = 0;
    for (size_t i = 0; i < count; i++) {
        if (__builtin_mul_overflow(step, 10, &step) ||
            __builtin_add_overflow(step, name[pattern->prefix_length + i] - '0', &step)) {
            return h5reader_fail(H5READER_ERROR_LIMIT, "the step of '%s' is above %" PRId64, name,
                                 INT64_MAX);
        }
    }
    return count > 0 ? add_match(matches, step, name) : H5READER_OK;
}

h5reader_status pattern_sort(step_matches *matches) {
    step_match *items = matches->items;
    if (matches->count > 1) {
        qsort(items, matches->count, sizeof *items, series_compare_steps);
    }
    for (size_t i = 1; i < matches->count; i++) {
        if (items[i].step == items[i - 1].step) {
            return h5reader_fail(H5READER_ERROR_FORMAT, "'%s' and '%s' are both step %" PRId64,
                                 items[i - 1].name, items[i].name, items[i].step);
        }
    }
    return H5READER_OK;
}

static char *append_escaped(char *end, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (strchr("*?[\\", text[i])) {
            *end++ = '\\';
        }
        *end++ = text[i];
    }
    *end = '\0';
    return end;
}

/* Looks for files without the pattern's first `skipped` characters, and names them with those. */
static h5reader_status glob_files(const step_pattern *pattern, size_t skipped,
                                  step_matches *matches) {
    static const char number[] = "[0-9]*";
    size_t suffix_length = strlen(pattern->suffix);
    char *wildcard = allocate(2 * (pattern->prefix_length + suffix_length) + sizeof number, 1);
    if (!wildcard) {
        return H5READER_ERROR_MEMORY;
    }
    char *end =
        append_escaped(wildcard, pattern->prefix + skipped, pattern->prefix_length - skipped);
    append_escaped(stpcpy(end, number), pattern->suffix, suffix_length);

    glob_t found = {0};
    h5reader_status status = H5READER_OK;
    if (glob(wildcard, GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE) {
        status = h5reader_fail(H5READER_ERROR_MEMORY, "out of memory for the names of the files");
    }
    buffer name = {0};
    for (size_t i = 0; status == H5READER_OK && i < found.gl_pathc; i++) {
        name.size = 0;
        status = buffer_append(&name, pattern->prefix, skipped);
        if (status == H5READER_OK) {
            status = buffer_append(&name, found.gl_pathv[i], strlen(found.gl_pathv[i]) + 1);
        }
        if (status == H5READER_OK) {
            status = pattern_collect(pattern, name.data, matches);
        }
    }
    free(name.data);
    globfree(&found);
    free(wildcard);
    return status;
}

h5reader_status pattern_find_files(const step_pattern *pattern, step_matches *matches) {
    h5reader_status status = glob_files(pattern, 0, matches);
    size_t word = strcspn(pattern->prefix, ":/%");
    if (status == H5READER_OK && matches->count == 0 && pattern->prefix[word] == ':') {
        /* It may name the file system, as in "lustre:run_%T.h5". */
        status = glob_files(pattern, word + 1, matches);
    }
    if (status == H5READER_OK && matches->count == 0) {
        return h5reader_fail(H5READER_ERROR_NOT_FOUND, "no file matches this pattern");
    }
    return status == H5READER_OK ? pattern_sort(matches) : status;
}

void pattern_free_matches(step_matches *matches) {
    for (size_t i = 0; i < matches->count; i++) {
        free(matches->items[i].name);
    }
    free(matches->storage.data);
}

static char *append_parts(const char *start, char *end, const char *path) {
    while (*path) {
        size_t length = strcspn(path, "/");
        if (length > 1 || (length == 1 && *path != '.')) {
            if (end > start && end[-1] != '/') {
                *end++ = '/';
            }
            end = mempcpy(end, path, length);
        }
        path += length + (path[length] == '/');
    }
    return end;
}

char *series_join(const char *parent, const char *child) {
    char *path = allocate(strlen(parent) + strlen(child) + 2, 1);
    if (!path) {
        return NULL;
    }
    char *end = path;
    if (*(*parent ? parent : child) == '/') {
        *end++ = '/';
    }
    end = append_parts(path, append_parts(path, end, parent), child);
    *end = '\0';
    return path;
}
