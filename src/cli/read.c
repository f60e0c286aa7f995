/* read works in rounds. In each, every rank reads and formats one block, and rank 0 writes them. */
#include "output.h"
#include "ranks.h"
#include "report.h"

#include <stdlib.h>
#include <unistd.h>

enum { BLOCK_BYTES = 16 << 20, LARGEST_BLOCK_BYTES = 256 << 20 };

typedef struct {
    const arguments *given;
    h5reader *reader;
    source opened;
    query parsed;
    value_buffer values;
    output_layout layout;
    destination out;
    uint64_t block_limit;
} reading;

/* A filtered chunk is decoded for each block that cuts it, so a block grows to a layer of chunks.
 */
static uint64_t choose_block_limit(const reading *job) {
    const h5reader_dataset_info *info = h5reader_describe(job->values.dataset);
    uint64_t usual = BLOCK_BYTES / element_cost(&job->values);
    uint64_t largest = LARGEST_BLOCK_BYTES / element_cost(&job->values);
    uint64_t layer = info->chunk_shape && *info->filters
                         ? region_layer_size(&job->parsed.selected, info->chunk_shape)
                         : 0;
    uint64_t limit = layer < largest ? layer : largest;
    limit = limit > usual ? limit : usual;
    return limit ? limit : 1;
}

static h5reader_status prepare_values(reading *job) {
    const region *selected = &job->parsed.selected;
    bool binary = job->layout.format >= FORMAT_RAW;
    h5reader_status status =
        choose_type(job->opened.datasets[0], job->given->type, binary, &job->values);
    if (status) {
        return status;
    }
    if (binary && job->values.element.holds_pointers) {
        return h5reader_fail(H5READER_ERROR_TYPE,
                             "%s: values of variable length have no raw or .npy form; choose text, "
                             "csv or json",
                             job->given->object);
    }
    job->layout.element = &job->values.element;
    job->layout.axis_count = region_shape(selected, job->layout.shape);
    job->layout.size = selected->size;
    job->block_limit = choose_block_limit(job);
    return allocate_values(&job->values,
                           selected->size < job->block_limit ? selected->size : job->block_limit);
}

/* The output opens once there are values for it, so that most failures leave an old one alone. */
static h5reader_status start_output(reading *job) {
    h5reader_status status = H5READER_OK;
    if (this_rank() == 0) {
        status = open_destination(job->given, &job->opened, job->layout.format, &job->out);
    }
    if (job->out.stream) {
        write_opening(job->out.stream, &job->layout, job->given->object);
    }
    return h5reader_agree(job->reader, status, NULL);
}

static h5reader_status write_text(reading *job, const region_block *block) {
    char *text = NULL;
    size_t length = 0;
    h5reader_status status = H5READER_OK;
    if (this_rank() == 0) {
        write_block(job->out.stream, &job->layout, job->values.bytes, block);
    } else {
        FILE *memory = or_exit(open_memstream(&text, &length));
        write_block(memory, &job->layout, job->values.bytes, block);
        status = flush_stream(memory, "to memory");
        fclose(memory);
    }
    write_in_rank_order(text ? text : "", text ? length : 0, job->out.stream);
    free(text);
    return status;
}

static h5reader_status write_round(reading *job, const region_block *block, bool last) {
    h5reader_status status = H5READER_OK;
    if (job->layout.format >= FORMAT_RAW) {
        write_in_rank_order(job->values.bytes, block->size * job->values.element.native_bytes,
                            job->out.stream);
    } else {
        status = write_text(job, block);
    }
    if (job->out.stream && last) {
        write_closing(job->out.stream, &job->layout);
    }
    if (job->out.stream) {
        status = flush_stream(job->out.stream, job->out.name);
    }
    return h5reader_agree(job->reader, status, NULL);
}

static h5reader_status copy_round(reading *job, uint64_t round, uint64_t rounds) {
    region_block block = region_block_at(&job->parsed.selected, job->block_limit,
                                         round * (uint64_t)rank_count() + (uint64_t)this_rank());
    h5reader_read read = block_read(&job->values, &block);
    h5reader_status own = h5reader_read_many(job->opened.file, &read, 1);
    h5reader_selection_free(block.selection);
    h5reader_status status =
        h5reader_reads_are_collective(job->reader) ? own : h5reader_agree(job->reader, own, NULL);
    if (!status && round == 0) {
        status = start_output(job);
    }
    if (!status) {
        status = write_round(job, &block, round + 1 == rounds);
    }
    release_values(&job->values, own ? 0 : block.size);
    return status;
}

static h5reader_status copy_values(reading *job) {
    uint64_t blocks = region_block_count(&job->parsed.selected, job->block_limit);
    uint64_t rounds = blocks ? (blocks - 1) / (uint64_t)rank_count() + 1 : 1;
    bool shows_progress = false;
    h5reader_status status = H5READER_OK;
    for (uint64_t round = 0; !status && round < rounds; round++) {
        status = copy_round(job, round, rounds);
        shows_progress = rounds > 1 && job->out.stream && isatty(STDERR_FILENO) &&
                         !isatty(fileno(job->out.stream));
        if (shows_progress) {
            fprintf(stderr, "\rreading: %3.0f%%", 100.0 * (double)(round + 1) / (double)rounds);
        }
    }
    if (shows_progress) {
        fputs("\r             \r", stderr);
    }
    return status;
}

h5reader_status command_read(const arguments *given) {
    reading job = {.given = given};
    h5reader_status status = choose_format(given, &job.layout.format);
    if (status) {
        return status;
    }
    job.reader = create_reader(given->options);
    status = open_source(job.reader, given, &job.opened);
    if (!status && h5reader_fallback_reason(job.opened.file)) {
        print_note("using %s: %s", h5reader_backend_name(job.opened.file),
                   h5reader_fallback_reason(job.opened.file));
    }
    if (!status) {
        status = parse_query(&job.opened, given, &job.parsed);
    }
    if (!status) {
        status = h5reader_agree(job.reader, prepare_values(&job), NULL);
    }
    if (!status) {
        status = copy_values(&job);
    }
    status = close_destination(&job.out, status);
    free(job.values.bytes);
    free_query(&job.parsed);
    close_source(&job.opened);
    h5reader_destroy(job.reader);
    return status;
}
