#include "circuit/text.h"

#include <errno.h>
#include <stdio.h>

static h5reader_status fail_system(const char *path) {
    return FAIL(errno == ENOENT || errno == ENOTDIR ? H5READER_ERROR_NOT_FOUND : H5READER_ERROR_IO,
                "%s: %s", path, strerror(errno));
}

/* A block at a time, so that a huge file of another kind is refused at once. */
static h5reader_status read_blocks(FILE *stream, const char *path, buffer *text) {
    const size_t block_bytes = 64 * KIB;
    while (!feof(stream)) {
        char *block = buffer_extend(text, block_bytes);
        TRY(allocated(block));
        const size_t count = fread(block, 1, block_bytes, stream);
        text->size -= block_bytes - count;
        if (ferror(stream)) {
            return fail_system(path);
        }
        if (memchr(block, '\0', count) != NULL) {
            return FAIL(H5READER_ERROR_FORMAT,
                        "%s is not UTF-8 text: it is binary, or was saved as UTF-16", path);
        }
        if (text->size > GIB) {
            return FAIL(H5READER_ERROR_LIMIT, "%s is longer than 1 GiB", path);
        }
    }
    return buffer_append(text, "", 1);
}

static h5reader_status read_file(const char *path, buffer *text) {
    FILE *stream = fopen(path, "re");
    if (stream == NULL) {
        return fail_system(path);
    }
    const h5reader_status status = read_blocks(stream, path, text);
    (void)fclose(stream);
    return status;
}

h5reader_status circuit_read_text(sonata_call *call, const char *path, char **text) {
    static const char mark[] = "\xEF\xBB\xBF";
    buffer bytes = {0};
    h5reader_status status =
        h5reader_rank(call->reader) == 0 ? read_file(path, &bytes) : H5READER_OK;
    if (status == H5READER_OK) {
        status = sonata_broadcast(call, &bytes.data, &bytes.size);
    }
    *text = bytes.data;
    if (status == H5READER_OK && *text != NULL && strncmp(*text, mark, strlen(mark)) == 0) {
        memmove(*text, *text + strlen(mark), bytes.size - strlen(mark));
    }
    return status;
}
