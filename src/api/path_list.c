#include "api/path_list.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

static h5reader_status append_path(buffer *text, const char *path) {
    char folder[PATH_MAX];
    if (path[0] != '/') {
        if (getcwd(folder, sizeof folder) == NULL) {
            return FAIL(H5READER_ERROR_IO, "%s: the working directory is unknown: %s", path,
                        strerror(errno));
        }
        TRY(buffer_append(text, folder, strlen(folder)));
        TRY(buffer_append(text, "/", 1));
    }
    return buffer_append(text, path, strlen(path) + 1);
}

/* A folder that cannot be listed might hold parts, so it stops the search. */
static int stops_search(const char *folder, int error) {
    (void)folder;
    return error != ENOENT && error != ENOTDIR;
}

static int compare_numerically(const void *a, const void *b) {
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static h5reader_status append_matches(buffer *text, const char *pattern) {
    if (strpbrk(pattern, "*?[") == NULL || access(pattern, F_OK) == 0) {
        return append_path(text, pattern);
    }
    glob_t matches = {0};
    int result = glob(pattern, GLOB_NOSORT, stops_search, &matches);
    h5reader_status status = H5READER_OK;
    if (result == GLOB_NOMATCH) {
        status = FAIL(H5READER_ERROR_NOT_FOUND, "%s: no file matches this pattern", pattern);
    } else if (result != 0) {
        status = FAIL(H5READER_ERROR_IO, "%s: a folder of this pattern cannot be listed", pattern);
    } else {
        qsort((void *)matches.gl_pathv, matches.gl_pathc, sizeof(char *), compare_numerically);
    }
    for (size_t i = 0; status == H5READER_OK && i < matches.gl_pathc; i++) {
        status = append_path(text, matches.gl_pathv[i]);
    }
    globfree(&matches);
    return status;
}

static h5reader_status split_text(path_list *list) {
    buffer paths = {0};
    h5reader_status status = H5READER_OK;
    for (size_t at = 0; at < list->text_bytes && status == H5READER_OK;) {
        char *path = (char *)list->text + at;
        status = buffer_append(&paths, (void *)&path, sizeof path);
        at += strlen(path) + 1;
    }
    list->paths = paths.data;
    list->count = paths.size / sizeof(char *);
    return status;
}

h5reader_status path_list_expand(path_list *list, rank_group *group, const char *const *patterns,
                                 size_t count) {
    buffer text = {0};
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; group_rank(group) == 0 && i < count && status == H5READER_OK; i++) {
        status = append_matches(&text, patterns[i]);
    }
    *list = (path_list){.text = text.data, .text_bytes = text.size};
    status = group_share(group, status, 0, &list->text, &list->text_bytes);
    return group_agree(group, status == H5READER_OK ? split_text(list) : status, 0);
}

void path_list_free(path_list *list) {
    free((void *)list->paths);
    free(list->text);
}
