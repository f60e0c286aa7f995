#include "limit.h"

#include "storage.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <unistd.h>

enum { PAGE = 4 * KIB, BUFFER = MIB, MANY_THREADS = 16 };

struct limit {
    int descriptor;
    h5reader_range *extents; /* bytes of the file: compressed chunks, or runs of pages */
    size_t count;
    size_t capacity;
    size_t chunk_bytes; /* once inflated; 0 without compression */
    char *out;          /* where everything is wanted, so a buffer that stays in cache won't do */
};

static void add_extent(limit *to, h5reader_range extent) {
    if (to->count == to->capacity) {
        to->capacity = 2 * to->capacity + 1024;
        void *grown = reallocarray(to->extents, to->capacity, sizeof extent);
        if (grown == NULL) {
            die("no memory for the limit's extents");
        }
        to->extents = grown;
    }
    to->extents[to->count++] = extent;
}

static void add_pages(limit *to, uint64_t begin, uint64_t end) {
    for (uint64_t page = begin / PAGE * PAGE; page < end; page += PAGE) {
        h5reader_range *last = to->count > 0 ? &to->extents[to->count - 1] : NULL;
        if (last && page == last->end && last->end - last->begin < BUFFER) {
            last->end += PAGE;
        } else if (!last || page >= last->end || page < last->begin) {
            add_extent(to, (h5reader_range){page, page + PAGE});
        }
    }
}

/* H5Dget_chunk_info takes time linear in the chunks on each call; this watches HDF5 read one. */
h5reader_range locate_chunk(hid_t dataset, uint64_t first_row) {
    hsize_t corner[H5S_MAX_RANK] = {first_row};
    hsize_t bytes = 0;
    uint32_t skipped_filters = 0;
    checked(H5Dget_chunk_storage_size(dataset, corner, &bytes));
    void *stored = allocate(bytes, 1);
    storage_watch(0);
#if H5_VERSION_GE(2, 0, 0)
    size_t room = bytes;
    checked(H5Dread_chunk2(dataset, H5P_DEFAULT, corner, &skipped_filters, stored, &room));
#else
    checked(H5Dread_chunk(dataset, H5P_DEFAULT, corner, &skipped_filters, stored));
#endif
    storage_unwatch();
    uint64_t address = storage_last_offset();
    require(storage_take_traffic().bytes >= bytes);
    free(stored);
    return (h5reader_range){address, address + bytes};
}

static void add_chunked(limit *to, hid_t dataset, uint64_t chunk, const picks *wanted) {
    uint64_t located = UINT64_MAX;
    h5reader_range found = {0};
    for (size_t place = 0; place < wanted->count; place++) {
        h5reader_range range = pick_at(wanted, place);
        while (range.begin < range.end) {
            uint64_t first = range.begin / chunk * chunk;
            uint64_t end = least_of(range.end, first + chunk);
            if (first != located) {
                located = first;
                found = locate_chunk(dataset, first);
                if (to->chunk_bytes > 0) {
                    add_extent(to, found);
                }
            }
            if (to->chunk_bytes == 0) {
                add_pages(to, found.begin + (range.begin - first) * ELEMENT_BYTES,
                          found.begin + (end - first) * ELEMENT_BYTES);
            }
            range.begin = end;
        }
    }
}

static void add_contiguous(limit *to, hid_t dataset, const table *of, const picks *wanted) {
    uint64_t address = H5Dget_offset(dataset);
    for (uint64_t row = 0; row < picked_rows(wanted); row++) {
        uint64_t origin = address + row * wanted->row_step * of->length * ELEMENT_BYTES;
        for (size_t place = 0; place < wanted->count; place++) {
            h5reader_range range = pick_at(wanted, place);
            add_pages(to, origin + range.begin * ELEMENT_BYTES, origin + range.end * ELEMENT_BYTES);
        }
    }
}

limit *prepare_limit(const char *path, const table *of, const picks *wanted, void *out) {
    uint64_t chunk = least_of(of->chunk, of->length);
    limit *prepared = allocate(1, sizeof *prepared);
    *prepared = (limit){.descriptor = open(path, O_RDONLY | O_CLOEXEC),
                        .chunk_bytes = of->codec ? chunk * ELEMENT_BYTES : 0};
    require(prepared->descriptor >= 0);
    hid_t file = checked(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT));
    hid_t dataset = checked(H5Dopen2(file, column_names[0], H5P_DEFAULT));
    if (chunk > 0) {
        add_chunked(prepared, dataset, chunk, wanted);
    } else if (wanted->row_count == 0 && wanted->row_size == of->length) {
        uint64_t begin = H5Dget_offset(dataset);
        uint64_t end = begin + of->length * ELEMENT_BYTES;
        for (; begin < end; begin += 4 * MIB) {
            add_extent(prepared, (h5reader_range){begin, least_of(begin + 4 * MIB, end)});
        }
        prepared->out = out;
    } else {
        add_contiguous(prepared, dataset, of, wanted);
    }
    H5Dclose(dataset);
    H5Fclose(file);
    return prepared;
}

void free_limit(limit *prepared) {
    if (prepared) {
        close(prepared->descriptor);
        free(prepared->extents);
        free(prepared);
    }
}

static void read_extents(const void *context, size_t begin, size_t end) {
    const limit *of = context;
    char *buffer = NULL; /* aligned as the library aligns its own */
    require(posix_memalign((void **)&buffer, PAGE, BUFFER + of->chunk_bytes) == 0);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    for (size_t index = begin; index < end; index++) {
        h5reader_range extent = of->extents[index];
        size_t bytes = extent.end - extent.begin;
        char *target = of->out ? of->out + (extent.begin - of->extents[0].begin) : buffer;
        require((of->out || bytes <= BUFFER) &&
                pread(of->descriptor, target, bytes, (off_t)extent.begin) > 0);
        if (of->chunk_bytes > 0) {
            require(libdeflate_zlib_decompress(inflater, target, bytes, buffer + BUFFER,
                                               of->chunk_bytes, NULL) == LIBDEFLATE_SUCCESS);
        }
    }
    libdeflate_free_decompressor(inflater);
    free(buffer);
}

size_t run_limit(const limit *prepared, const char *reader) {
    bool hinted = is_named(reader, "+bare-hinted");
    for (size_t index = 0; hinted && index < prepared->count; index++) {
        h5reader_range extent = prepared->extents[index];
        posix_fadvise(prepared->descriptor, (off_t)extent.begin, (off_t)(extent.end - extent.begin),
                      POSIX_FADV_WILLNEED);
    }
    size_t threads = is_named(reader, "+bare-threads") ? usable_cores()
                     : is_named(reader, "+bare-many")  ? MANY_THREADS
                                                       : 1;
    share_among_threads(threads, prepared->count, read_extents, prepared);
    return threads;
}
