/* The storage for a file image in memory. */
#include "base/memory.h"
#include "storage/storage.h"

#include <string.h>

typedef struct {
    const unsigned char *bytes;
    size_t size;
} memory_image;

static h5reader_status image_size(void *context, uint64_t *bytes) {
    *bytes = ((const memory_image *)context)->size;
    return H5READER_OK;
}

static h5reader_status image_read(void *context, const h5reader_extent *extents, size_t count,
                                  uint64_t *bytes_read) {
    const memory_image *image = context;
    for (size_t i = 0; i < count; i++) {
        memcpy(extents[i].out, image->bytes + extents[i].offset, extents[i].bytes);
        *bytes_read += extents[i].bytes;
    }
    return H5READER_OK;
}

static void image_close(void *context) {
    free(context);
}

h5reader_status storage_from_memory(const void *image, size_t bytes, storage **opened) {
    static const h5reader_source source = {.struct_size = sizeof source,
                                           .size = image_size,
                                           .read = image_read,
                                           .close = image_close,
                                           .thread_safe = true};
    if (image == NULL && bytes > 0) {
        return FAIL(H5READER_ERROR_ARGUMENT, "the image is NULL");
    }
    memory_image *context = allocate(1, sizeof *context);
    TRY(allocated(context));
    *context = (memory_image){image, bytes};
    return storage_from_source(&source, context, opened);
}
