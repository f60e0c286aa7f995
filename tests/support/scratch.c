#include "runner.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct kept_path {
    struct kept_path *next;
    char *text;
} kept_path;

static char folder[PATH_MAX];
static bool owns_folder;
static kept_path *kept_paths;

void scratch_create(void) {
    owns_folder = test_rank() == 0;
    if (owns_folder) {
        const char *parent = getenv("TMPDIR");
        (void)snprintf(folder, sizeof folder, "%s/h5reader-test-XXXXXX", parent ? parent : "/tmp");
        if (!mkdtemp(folder)) {
            perror(folder);
            abort();
        }
    }
    test_broadcast(folder, sizeof folder);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

void scratch_remove(void) {
    enum { OPEN_FOLDERS = 16 };
    test_barrier();
    if (owns_folder) {
        nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    }
    while (kept_paths) {
        kept_path *next = kept_paths->next;
        free(kept_paths->text);
        free(kept_paths);
        kept_paths = next;
    }
}

const char *scratch_path(const char *format, ...) {
    char name[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);

    kept_path *path = malloc(sizeof *path);
    if (!path || asprintf(&path->text, "%s/%s", folder, name) < 0) {
        abort();
    }
    path->next = kept_paths;
    kept_paths = path;
    return path->text;
}

const char *scratch_file(const char *name, void (*write)(const char *path)) {
    const char *path = scratch_path("%s", name);
    test_barrier();
    if (test_rank() == 0) {
        write(path);
    }
    test_barrier();
    return path;
}
