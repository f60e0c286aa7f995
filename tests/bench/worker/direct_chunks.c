#include "direct_chunks.h"

#include "codecs.h"
#include "limit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct direct_chunks {
    int descriptor;
    chunk_decoder *decode;
    uint64_t size, chunk_size; /* in elements */
    h5reader_range *extents;
    size_t count;
};

typedef struct {
    const direct_chunks *from;
    const picks *wanted;
    uint32_t *out;
} direct_read;

direct_chunks *find_direct_chunks(const char *path, hid_t dataset, const char *codec) {
    hsize_t shape[H5S_MAX_RANK];
    hsize_t chunk[H5S_MAX_RANK];
    hid_t space = checked(H5Dget_space(dataset));
    hid_t creation = checked(H5Dget_create_plist(dataset));
    checked(H5Sget_simple_extent_dims(space, shape, NULL));
    checked(H5Pget_chunk(creation, H5S_MAX_RANK, chunk));
    direct_chunks *found = allocate(1, sizeof *found);
    *found = (direct_chunks){.descriptor = (int)checked(open(path, O_RDONLY | O_CLOEXEC)),
                             .decode = register_codec(codec),
                             .size = (uint64_t)checked(H5Sget_simple_extent_npoints(space)),
                             .count = (shape[0] - 1) / chunk[0] + 1};
    found->chunk_size = found->size / shape[0] * chunk[0];
    found->extents = allocate(found->count, sizeof *found->extents);
    for (size_t index = 0; index < found->count; index++) {
        found->extents[index] = locate_chunk(dataset, index * chunk[0]);
    }
    H5Pclose(creation);
    H5Sclose(space);
    return found;
}

void free_direct_chunks(direct_chunks *found) {
    if (found) {
        close(found->descriptor);
        free(found->extents);
        free(found);
    }
}

static void read_chunks(const void *context, size_t begin, size_t end) {
    const direct_read *job = context;
    const direct_chunks *from = job->from;
    const uint64_t *indices = job->wanted->indices;
    size_t chunk_bytes = from->chunk_size * ELEMENT_BYTES;
    char *stored = allocate(2 * chunk_bytes + KIB, 1);
    uint32_t *values = allocate(chunk_bytes, 1);
    size_t place = 0;
    while (indices && place < job->wanted->count && indices[place] < begin * from->chunk_size) {
        place++;
    }
    for (size_t chunk = begin; chunk < end; chunk++) {
        uint64_t first = chunk * from->chunk_size;
        uint64_t count = least_of(from->chunk_size, from->size - first);
        size_t bytes = from->extents[chunk].end - from->extents[chunk].begin;
        require(pread(from->descriptor, stored, bytes, (off_t)from->extents[chunk].begin) ==
                (ssize_t)bytes);
        bool in_place = indices == NULL && count == from->chunk_size;
        from->decode(stored, bytes, (char *)(in_place ? job->out + first : values), chunk_bytes);
        if (indices) {
            for (; place < job->wanted->count && indices[place] < first + count; place++) {
                job->out[place] = values[indices[place] - first];
            }
        } else if (!in_place) {
            memcpy(job->out + first, values, count * ELEMENT_BYTES);
        }
    }
    free(values);
    free(stored);
}

size_t read_direct_chunks(const direct_chunks *found, const picks *wanted, uint32_t *out) {
    size_t threads = usable_cores();
    share_among_threads(threads, found->count, read_chunks, &(direct_read){found, wanted, out});
    return threads;
}
