#include "series/shares.h"

#include "base/arithmetic.h"
#include "series/scan.h"

#include <string.h>
#include <sys/stat.h>

enum { FEWEST_STEPS_A_SHARE = 32, MOST_SHARES = 64 };

/* A table starts with its count of requests, which is never this. */
#define OFFER_MARK UINT64_MAX

/* The steps' numbers follow it, and then their names. */
typedef struct {
    uint64_t mark, step_count, share_count, are_files, chars_are_strings;
    /* Of each share's first file. A rank that sees another file by that name does not scan. */
    uint64_t versions[MOST_SHARES];
} offer;

/* The findings follow it. */
typedef struct {
    uint64_t share, size;
    char layout[16];
} share_heading;

uint64_t series_file_version(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0) {
        return 0;
    }
    const uint64_t parts[] = {file.st_ino, (uint64_t)file.st_size, (uint64_t)file.st_mtim.tv_sec,
                              (uint64_t)file.st_mtim.tv_nsec};
    uint64_t version = hash_text(HASH_SEED, path);
    for (size_t i = 0; i < LENGTH_OF(parts); i++) {
        version = hash_number(version, parts[i]);
    }
    return version;
}

static size_t first_step(const offer *made, size_t share) {
    return made->step_count * share / made->share_count;
}

static h5reader_status write_offer(const series_scan *scan, const step_matches *steps, offer *made,
                                   buffer *bytes) {
    for (size_t i = 1; i < made->share_count; i++) {
        const char *name = steps->items[first_step(made, i)].name;
        made->versions[i] = series_file_version(made->are_files ? name : scan->path);
    }
    TRY(buffer_append(bytes, made, sizeof *made));
    for (size_t i = 0; i < steps->count; i++) {
        TRY(buffer_append(bytes, &steps->items[i].step, sizeof(int64_t)));
    }
    for (size_t i = 0; i < steps->count; i++) {
        TRY(buffer_append(bytes, steps->items[i].name, strlen(steps->items[i].name) + 1));
    }
    return H5READER_OK;
}

static h5reader_status scan_share(series_scan *scan, const step_matches *steps, const offer *made,
                                  size_t share) {
    for (size_t i = first_step(made, share); i < first_step(made, share + 1); i++) {
        TRY(series_scan_step(scan, made->are_files, steps->items[i].step, steps->items[i].name));
    }
    return H5READER_OK;
}

static h5reader_status join_shares(series_scan *scan, const step_matches *steps, const offer *made,
                                   const char *found, size_t size) {
    size_t at = 0;
    for (size_t share = 1; share < made->share_count; share++) {
        const share_heading *heading = at < size ? (const void *)(found + at) : NULL;
        const bool has_come = heading && heading->share == share;
        at += has_come ? sizeof *heading + heading->size : 0;
        TRY(has_come && (!made->are_files || strcmp(heading->layout, scan->layout) == 0)
                ? series_import(&scan->builder, heading + 1)
                : scan_share(scan, steps, made, share));
    }
    return H5READER_OK;
}

/* Takes the status of a collective call. */
static h5reader_status shared(series_scan *scan, h5reader_status status) {
    scan->failed_everywhere = status != H5READER_OK;
    return status;
}

h5reader_status series_scan_steps(series_scan *scan, const step_matches *steps, bool are_files) {
    const uint64_t ranks = smaller((uint64_t)h5reader_rank_count(scan->job), MOST_SHARES);
    offer made = {.mark = OFFER_MARK,
                  .step_count = steps->count,
                  .share_count = larger(smaller(steps->count / FEWEST_STEPS_A_SHARE, ranks), 1),
                  .are_files = are_files,
                  .chars_are_strings = scan->chars_are_strings};
    if (made.share_count == 1) {
        return scan_share(scan, steps, &made, 0);
    }
    buffer bytes = {0};
    h5reader_status status = write_offer(scan, steps, &made, &bytes);
    if (status == H5READER_OK) {
        status = shared(scan, h5reader_broadcast(scan->job, &bytes.data, &bytes.size));
    }
    buffer_free(&bytes);
    TRY(status);
    TRY(scan_share(scan, steps, &made, 0));
    void *found = NULL;
    size_t size = 0;
    TRY(shared(scan, h5reader_gather(scan->job, H5READER_OK, NULL, 0, &found, &size)));
    status = join_shares(scan, steps, &made, found, size);
    free(found);
    return status;
}

bool series_is_offer(const void *bytes, size_t size) {
    return size >= sizeof(offer) && ((const offer *)bytes)->mark == OFFER_MARK;
}

/* Leaves `found` empty if the file is not rank 0's. */
static h5reader_status scan_for_rank_0(series_scan *scan, const offer *made, size_t share,
                                       buffer *found) {
    const int64_t *steps = (const int64_t *)(made + 1);
    const char *name = (const char *)(steps + made->step_count);
    for (size_t i = 0; i < first_step(made, share); i++) {
        name += strlen(name) + 1;
    }
    const uint64_t version = series_file_version(made->are_files ? name : scan->path);
    if (version == 0 || version != made->versions[share]) {
        return H5READER_OK;
    }
    if (!made->are_files && !(scan->file = h5reader_open_file(scan->reader, scan->path))) {
        return h5reader_last_status();
    }
    h5reader_status status = H5READER_OK;
    for (size_t i = first_step(made, share);
         status == H5READER_OK && i < first_step(made, share + 1); i++, name += strlen(name) + 1) {
        status = series_scan_step(scan, made->are_files, steps[i], name);
    }
    if (!made->are_files) {
        series_close_scanned_file(scan);
    }
    TRY(status);
    share_heading heading = {.share = share};
    strncpy(heading.layout, scan->layout ? scan->layout : "", sizeof heading.layout - 1);
    TRY(buffer_append(found, &heading, sizeof heading));
    TRY(series_export(&scan->builder, found));
    ((share_heading *)found->data)->size = found->size - sizeof heading;
    return H5READER_OK;
}

h5reader_status series_take_offer(h5reader *job, const char *path,
                                  const h5reader_series_options *options, const void *bytes) {
    const offer *made = bytes;
    const size_t rank = (size_t)h5reader_rank(job);
    const size_t spacing = (size_t)h5reader_rank_count(job) / made->share_count;
    buffer found = {0};
    if (rank % spacing == 0 && rank / spacing < made->share_count) {
        series_scan scan = {.options = *options,
                            .reader = h5reader_create_local(job),
                            .path = path,
                            .chars_are_strings = made->chars_are_strings,
                            .builder = {.limit = options->max_held_bytes / made->share_count}};
        if (!scan.reader || scan_for_rank_0(&scan, made, rank / spacing, &found) != H5READER_OK) {
            found.size = 0;
        }
        series_builder_free(&scan.builder);
        h5reader_destroy(scan.reader);
    }
    void *all = NULL;
    const h5reader_status status =
        h5reader_gather(job, H5READER_OK, found.data, found.size, &all, &(size_t){0});
    free(all);
    buffer_free(&found);
    return status;
}
