#include "storage/multi_file.h"

#include "base/arithmetic.h"

#include <stdio.h>
#include <unistd.h>

#define FAMILY "a family of files, which h5reader does not read; join them with h5repart"
#define SPLIT                                                                                  \
    "part of a split or multi file, which h5reader does not read; copy it into one file with " \
    "h5repack"

/* The first part names its driver just after the superblock. */
static bool names_driver(const storage *s, const char *driver) {
    char head[1024];
    size_t bytes = smaller(s->size, sizeof head);
    return storage_read(s, 0, bytes, head) == H5READER_OK &&
           memmem(head, bytes, driver, strlen(driver)) != NULL;
}

static bool has_member_number(const char *path) {
    const char *percent = strrchr(path, '%');
    return percent != NULL && percent[1 + strspn(percent + 1, "0123456789")] == 'd';
}

/* By custom "x" is split into "x-m.h5" for the metadata, and "x-r.h5" for the data. */
static bool has_metadata_part(const char *path, bool is_data_part) {
    static const char data_ending[] = "-r.h5";
    size_t length = strlen(path);
    size_t ending = is_data_part ? strlen(data_ending) : 0;
    char part[PATH_MAX];
    return length >= ending && strncmp(path + length - ending, data_ending, ending) == 0 &&
           snprintf(part, sizeof part, "%.*s-m.h5", (int)(length - ending), path) < PATH_MAX &&
           access(part, F_OK) == 0;
}

h5reader_status explain_multi_file(const char *path, const storage *s, h5reader_status status) {
    if (status == H5READER_ERROR_NOT_FOUND && has_member_number(path)) {
        return FAIL(status, "%s; the name may stand for " FAMILY, h5reader_error_message());
    }
    if ((status == H5READER_ERROR_NOT_FOUND || status == H5READER_ERROR_FORMAT) &&
        has_metadata_part(path, s != NULL)) {
        return FAIL(status, "%s; a file beside it is " SPLIT, h5reader_error_message());
    }
    if (s == NULL || (status != H5READER_ERROR_FORMAT && status != H5READER_ERROR_IO)) {
        return status;
    }
    failure found = *last_failure();
    if (names_driver(s, "NCSAfami")) {
        return FAIL(H5READER_ERROR_UNSUPPORTED, "it is the first of " FAMILY);
    }
    return names_driver(s, "NCSAmult") ? FAIL(H5READER_ERROR_UNSUPPORTED, "it is " SPLIT)
                                       : failure_raise(&found);
}
