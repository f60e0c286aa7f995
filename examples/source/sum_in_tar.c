/* Sums a dataset of an HDF5 file that lies in a tar archive, without unpacking it:
 *
 *     sum_in_tar ARCHIVE MEMBER DATASET */
#include <h5reader/source.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    FILE *archive;
    uint64_t start, size;
} tar_member;

/* Each member is a header of one block, and then its bytes, padded to whole blocks. */
static bool find_member(tar_member *member, const char *name) {
    enum { BLOCK = 512, NAME_BYTES = 100, SIZE_AT = 124 };
    char header[BLOCK + 1] = "";
    while (fread(header, 1, BLOCK, member->archive) == BLOCK && header[0] != '\0') {
        member->start = (uint64_t)ftell(member->archive);
        member->size = strtoull(header + SIZE_AT, NULL, 8);
        if (strncmp(header, name, NAME_BYTES) == 0) {
            return true;
        }
        fseek(member->archive, (long)((member->size + BLOCK - 1) / BLOCK * BLOCK), SEEK_CUR);
    }
    return false;
}

static h5reader_status member_size(void *context, uint64_t *bytes) {
    *bytes = ((const tar_member *)context)->size;
    return H5READER_OK;
}

/* The table does not set `thread_safe`, so no other thread moves the stream meanwhile. If the
 * archive is cut short, the library sees that from `*bytes_read`. */
static h5reader_status member_read(void *context, const h5reader_extent *extents, size_t count,
                                   uint64_t *bytes_read) {
    const tar_member *member = context;
    *bytes_read = 0;
    for (size_t i = 0; i < count; i++) {
        if (fseek(member->archive, (long)(member->start + extents[i].offset), SEEK_SET) != 0) {
            return h5reader_fail(H5READER_ERROR_IO, "cannot seek in the archive");
        }
        *bytes_read += fread(extents[i].out, 1, extents[i].bytes, member->archive);
    }
    return H5READER_OK;
}

static void member_close(void *context) {
    fclose(((tar_member *)context)->archive);
}

static bool print_sum(h5reader_dataset *dataset) {
    size_t count = h5reader_describe(dataset)->size;
    double *values = calloc(count, sizeof *values);
    h5reader_selection *all = h5reader_select_all();
    bool ok = h5reader_read_selection(dataset, all, H5READER_FLOAT64, values,
                                      count * sizeof *values) == H5READER_OK;
    double sum = 0;
    for (size_t i = 0; ok && i < count; i++) {
        sum += values[i];
    }
    if (ok) {
        printf("%zu values, sum %.17g\n", count, sum);
    }
    h5reader_selection_free(all);
    free(values);
    return ok;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "usage: sum_in_tar ARCHIVE MEMBER DATASET\n");
        return 2;
    }
    tar_member member = {.archive = fopen(argv[1], "rb")};
    if (member.archive == NULL) {
        perror(argv[1]);
        return 1;
    }
    if (!find_member(&member, argv[2])) {
        fprintf(stderr, "sum_in_tar: %s has no member %s\n", argv[1], argv[2]);
        member_close(&member);
        return 1;
    }
    const h5reader_source source = {.struct_size = sizeof source,
                                    .size = member_size,
                                    .read = member_read,
                                    .close = member_close};
    h5reader *reader = h5reader_create(NULL);
    h5reader_file *file = h5reader_open_source(reader, argv[2], &source, &member);
    h5reader_dataset *dataset = h5reader_open_dataset(file, argv[3]);
    bool ok = dataset != NULL && print_sum(dataset);
    if (!ok) {
        fprintf(stderr, "sum_in_tar: %s\n", h5reader_error_message());
    }
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
    h5reader_destroy(reader);
    return ok ? 0 : 1;
}
