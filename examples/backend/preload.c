#include "preload.h"

#include <h5reader/backend.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    h5reader_delegate *delegate;
    unsigned char *bytes; /* NULL if the file is too large */
    size_t size;
} preloaded_file;

static bool is_small(const char *path, size_t limit_bytes, size_t *size) {
    struct stat status;
    if (stat(path, &status) != 0 || (uint64_t)status.st_size > limit_bytes) {
        return false;
    }
    *size = (size_t)status.st_size;
    return true;
}

static h5reader_status load(h5reader_file *file, preloaded_file *loaded) {
    loaded->bytes = malloc(loaded->size);
    if (loaded->bytes == NULL) {
        return h5reader_fail(H5READER_ERROR_MEMORY, "no memory for %zu bytes", loaded->size);
    }
    FILE *stream = fopen(h5reader_file_path(file), "rb");
    if (stream == NULL) {
        return h5reader_fail(H5READER_ERROR_IO, "cannot preload: %s", strerror(errno));
    }
    size_t count = fread(loaded->bytes, 1, loaded->size, stream);
    fclose(stream);
    h5reader_count_request(file, 0, count);
    if (count < loaded->size) {
        return h5reader_fail(H5READER_ERROR_IO, "read only %zu of %zu bytes", count, loaded->size);
    }
    return H5READER_OK;
}

static void close_file(void *state) {
    preloaded_file *loaded = state;
    free(loaded->bytes);
    free(loaded);
}

static h5reader_status open_file(void *context, h5reader_file *file, void **state) {
    /* First, so that every rank gets here whatever fails below. */
    h5reader_delegate *delegate = h5reader_open_delegate(file, "aggregating");
    if (delegate == NULL) {
        return h5reader_last_status();
    }
    preloaded_file *loaded = calloc(1, sizeof *loaded);
    if (loaded == NULL) {
        return h5reader_fail(H5READER_ERROR_MEMORY, "no memory to open a file");
    }
    loaded->delegate = delegate;
    const size_t *limit_bytes = context;
    if (is_small(h5reader_file_path(file), *limit_bytes, &loaded->size)) {
        h5reader_status status = load(file, loaded);
        if (status != H5READER_OK) {
            close_file(loaded);
            return status;
        }
    }
    *state = loaded;
    return H5READER_OK;
}

/* Delivers the selected elements whose indices before `axis` give the flat index `outer`. */
static h5reader_status deliver_axis(const preloaded_file *loaded, h5reader_request *request,
                                    size_t axis, uint64_t outer, uint64_t *position) {
    h5reader_status status = H5READER_OK;
    uint64_t first = outer * request->shape[axis];
    uint64_t range_count = h5reader_request_range_count(request, axis);
    for (uint64_t r = 0; r < range_count && status == H5READER_OK; r++) {
        h5reader_range range = h5reader_request_range(request, axis, r);
        if (axis + 1 < request->axis_count) {
            for (uint64_t i = range.begin; i < range.end && status == H5READER_OK; i++) {
                status = deliver_axis(loaded, request, axis + 1, first + i, position);
            }
            continue;
        }
        uint64_t count = range.end - range.begin;
        uint64_t offset = request->file_offset + (first + range.begin) * request->element_bytes;
        if (offset > loaded->size || count * request->element_bytes > loaded->size - offset) {
            return h5reader_fail(H5READER_ERROR_IO, "the data lies past the end of the file");
        }
        status = h5reader_deliver(request, *position, count, loaded->bytes + offset);
        *position += count;
    }
    return status;
}

static h5reader_status read_selection(void *state, h5reader_request *request) {
    const preloaded_file *loaded = state;
    if (loaded->bytes == NULL || request->file_offset == H5READER_NO_OFFSET) {
        return h5reader_delegate_read(loaded->delegate, &request, 1);
    }
    uint64_t position = 0;
    return request->size == 0 ? H5READER_OK : deliver_axis(loaded, request, 0, 0, &position);
}

/* Under backend=auto, outbids the built-in backends for small files on a shared file system. */
static int priority(void *context, const h5reader_site *site) {
    const size_t *limit_bytes = context;
    size_t size = 0;
    return site->shared && site->rank_count == 1 && is_small(site->path, *limit_bytes, &size) ? 60
                                                                                              : -1;
}

h5reader_status preload_register(size_t limit_bytes) {
    static size_t limit;
    limit = limit_bytes;
    const h5reader_backend backend = {
        .struct_size = sizeof backend,
        .open_file = open_file,
        .read_selection = read_selection,
        .close_file = close_file,
        .priority = priority,
    };
    return h5reader_register_backend("preload", &backend, &limit);
}
