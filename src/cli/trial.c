#include "trial.h"

#include "base/arithmetic.h"
#include "element.h"
#include "ranks.h"
#include "report.h"
#include "values.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BATCH_BYTES = 256 << 20, PAGE_BYTES = 4096 };

typedef struct {
    h5reader *reader;
    inputs opened;
    region share;
    value_buffer values[MAX_DATASETS];
    uint64_t block_limit;
    trial *result;
} run;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void drop_from_cache(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        fdatasync(descriptor); /* dirty pages would stay */
        posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
        close(descriptor);
    }
}

static ssize_t add_to_hash(void *hash, const char *bytes, size_t size) {
    *(uint64_t *)hash = hash_bytes(*(uint64_t *)hash, bytes, size);
    return (ssize_t)size;
}

/* Pointers and padding differ from run to run, so such values are hashed as text. */
static void hash_values(const value_buffer *values, uint64_t count, uint64_t *hash) {
    const h5reader_type_info *element = &values->element;
    if (element->type < H5READER_STRING) {
        add_to_hash(hash, values->bytes, count * element->native_bytes);
        return;
    }
    FILE *stream = or_exit(fopencookie(hash, "w", (cookie_io_functions_t){.write = add_to_hash}));
    for (uint64_t i = 0; i < count; i++) {
        write_element(stream, FORMAT_JSON, element, values->bytes + i * element->native_bytes);
    }
    fclose(stream);
}

static h5reader_status prepare_buffers(run *job, const char *type) {
    size_t cost = 0;
    for (size_t i = 0; i < job->opened.count; i++) {
        h5reader_status status = choose_type(job->opened.datasets[i], type, false, &job->values[i]);
        if (status) {
            return status;
        }
        cost += element_cost(&job->values[i]);
    }
    job->block_limit = cost && cost < BATCH_BYTES ? BATCH_BYTES / cost : 1;
    uint64_t capacity = smaller(job->share.size, job->block_limit);
    for (value_buffer *values = job->values; values < job->values + job->opened.count; values++) {
        h5reader_status status = allocate_values(values, capacity);
        if (status) {
            return status;
        }
        /* The first touch of each page is the kernel's time, not the backend's. */
        for (size_t at = 0; at < capacity * values->element.native_bytes; at += PAGE_BYTES) {
            ((volatile char *)values->bytes)[at] = 0;
        }
    }
    return H5READER_OK;
}

static h5reader_status read_batch(run *job, uint64_t index) {
    h5reader_read reads[MAX_DATASETS];
    double start = now();
    region_block block = region_block_at(&job->share, job->block_limit, index);
    for (size_t i = 0; i < job->opened.count; i++) {
        reads[i] = block_read(&job->values[i], &block);
    }
    h5reader_status status = h5reader_read_many(job->opened.file, reads, job->opened.count);
    job->result->seconds += greatest_of_ranks(now() - start);
    h5reader_selection_free(block.selection);
    for (size_t i = 0; !status && i < job->opened.count; i++) {
        trim_strings(&job->values[i], block.size);
        hash_values(&job->values[i], block.size, &job->result->checksum);
        release_values(&job->values[i], block.size);
    }
    /* Also the barrier from which the next batch is timed. */
    return h5reader_agree(job->reader, status, NULL);
}

static h5reader_status read_share(run *job) {
    trial *result = job->result;
    uint64_t batches =
        (uint64_t)greatest_of_ranks((double)region_block_count(&job->share, job->block_limit));
    h5reader_status status = H5READER_OK;
    result->checksum = HASH_SEED + (uint64_t)this_rank();
    for (uint64_t index = 0; !status && index < batches; index++) {
        status = read_batch(job, index);
    }
    if (status) {
        return status;
    }
    result->checksum = sum_of_ranks(result->checksum);
    snprintf(result->backend, sizeof result->backend, "%s",
             h5reader_backend_name(job->opened.file));
    return h5reader_job_statistics(job->opened.file, NULL, &result->total, NULL,
                                   sizeof result->total);
}

h5reader_status run_trial(const arguments *given, const char *options, const region *selected,
                          trial *result) {
    run job = {.reader = create_reader(options),
               .share = region_share(selected, this_rank(), rank_count(), given->deal),
               .result = result};
    double start = now();
    h5reader_status status = open_inputs(job.reader, given, &job.opened);
    result->seconds = greatest_of_ranks(now() - start);
    if (!status && h5reader_fallback_reason(job.opened.file)) {
        status = h5reader_fail(H5READER_ERROR_UNSUPPORTED, "%s",
                               h5reader_fallback_reason(job.opened.file));
    }
    if (!status) {
        status = h5reader_agree(job.reader, prepare_buffers(&job, given->type), NULL);
    }
    if (!status) {
        status = read_share(&job);
    }
    for (size_t i = 0; i < job.opened.count; i++) {
        free(job.values[i].bytes);
    }
    close_inputs(&job.opened);
    h5reader_destroy(job.reader);
    return status;
}
