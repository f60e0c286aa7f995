/* read works in rounds. In each, every rank reads and formats one block, and rank 0 writes them. */
#include "base/arithmetic.h"
#include "base/error.h"
#include "commands.h"
#include "output.h"
#include "ranks.h"
#include "reorder.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK_BYTES = 16 << 20, LARGEST_BLOCK_BYTES = 256 << 20 };

/* A shorter row takes longer to fetch from the temporary file than to decode once more. */
enum { LONG_ROW_BYTES = 256 };

typedef struct {
    const arguments *given;
    h5reader *reader;
    inputs opened;
    query parsed;
    value_buffer values;
    output_layout layout;
    destination out;
    uint64_t block_limit;
    reordering order; /* in use if it has ids */
} reading;

/* A filtered chunk is decoded for each block that cuts it. So a block grows to a layer of chunks,
 * and shuffled ids that do not fit one block are read in ascending order. */
static h5reader_status choose_blocks(reading *job) {
    const h5reader_dataset_info *info = h5reader_describe(job->values.dataset);
    const h5reader_type_info *element = &job->values.element;
    const region *selected = &job->parsed.selected;
    uint64_t largest = larger(LARGEST_BLOCK_BYTES / element_cost(&job->values), 1);
    job->block_limit = larger(BLOCK_BYTES / element_cost(&job->values), 1);
    if (info->chunk_shape && *info->filters) {
        job->block_limit =
            clamped(region_layer_size(selected, info->chunk_shape), job->block_limit, largest);
    }
    /* The sources of a dataset that lies in others may have filters too. */
    bool may_decode = *info->filters || strcmp(info->layout, "virtual") == 0 ||
                      strcmp(info->layout, "joined") == 0;
    size_t axis = may_decode ? find_shuffled_axis(selected) : SIZE_MAX;
    if (axis == SIZE_MAX) {
        return H5READER_OK;
    }
    uint64_t run = region_size_after(selected, axis);
    if (element->holds_pointers || run * element->native_bytes < LONG_ROW_BYTES) {
        job->block_limit = largest;
    }
    bool cuts_ids = selected->size > 0 && selected->axes[axis].count * run > job->block_limit;
    return cuts_ids && !element->holds_pointers ? start_reordering(selected, axis, &job->order)
                                                : H5READER_OK;
}

static h5reader_status prepare_values(reading *job) {
    const region *selected = &job->parsed.selected;
    bool binary = job->layout.format >= FORMAT_RAW;
    TRY(choose_type(job->opened.datasets[0], job->given->type, binary, &job->values));
    if (binary && job->values.element.holds_pointers) {
        return h5reader_fail(H5READER_ERROR_TYPE,
                             "%s: values of variable length have no raw or .npy form; choose text, "
                             "csv or json",
                             job->given->object);
    }
    job->layout.element = &job->values.element;
    job->layout.axis_count = region_shape(selected, job->layout.shape);
    job->layout.size = selected->size;
    TRY(choose_blocks(job));
    return allocate_values(&job->values, smaller(selected->size, job->block_limit));
}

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

static h5reader_status write_round(reading *job, const region_block *block, uint64_t round,
                                   uint64_t rounds) {
    TRY(round == 0 ? start_output(job) : H5READER_OK);
    h5reader_status status = H5READER_OK;
    if (job->layout.format >= FORMAT_RAW) {
        write_in_rank_order(job->values.bytes, block->size * job->values.element.native_bytes,
                            job->out.stream);
    } else {
        status = write_text(job, block);
    }
    if (job->out.stream && round + 1 == rounds) {
        write_closing(job->out.stream, &job->layout);
    }
    if (job->out.stream) {
        status = flush_stream(job->out.stream, job->out.name);
    }
    return h5reader_agree(job->reader, status, NULL);
}

static h5reader_status save_round(reading *job, const region_block *block) {
    FILE *file = job->order.file;
    write_in_rank_order(job->values.bytes, block->size * job->values.element.native_bytes, file);
    return h5reader_agree(
        job->reader, file ? flush_stream(file, "the temporary file in TMPDIR") : H5READER_OK, NULL);
}

/* Passes one block of each rank to the output or, while the ids are sorted, to the temporary file.
 */
static h5reader_status copy_round(reading *job, uint64_t round, uint64_t rounds) {
    const region *from = job->order.ids ? &job->order.sorted : &job->parsed.selected;
    region_block block = region_block_at(from, job->block_limit,
                                         round * (uint64_t)rank_count() + (uint64_t)this_rank());
    h5reader_read read = block_read(&job->values, &block);
    h5reader_status own = h5reader_read_many(h5reader_dataset_file(read.dataset), &read, 1);
    h5reader_selection_free(block.selection);
    h5reader_status status =
        h5reader_reads_are_collective(job->reader) ? own : h5reader_agree(job->reader, own, NULL);
    if (!status && job->layout.format != FORMAT_RAW) {
        trim_strings(&job->values, block.size);
    }
    if (!status) {
        status = job->order.ids ? save_round(job, &block) : write_round(job, &block, round, rounds);
    }
    release_values(&job->values, own ? 0 : block.size);
    return status;
}

/* Passes one block from the temporary file to the output. Only rank 0 has any values. */
static h5reader_status restore_round(reading *job, uint64_t round, uint64_t rounds) {
    region_block block = {.position = round * job->block_limit};
    block.size =
        this_rank() == 0 ? smaller(job->block_limit, job->layout.size - block.position) : 0;
    h5reader_status status =
        fetch_reordered(&job->order, &block, job->values.element.native_bytes, job->values.bytes);
    TRY(h5reader_agree(job->reader, status, NULL));
    return write_round(job, &block, round, rounds);
}

static h5reader_status run_rounds(reading *job, uint64_t rounds, const char *activity,
                                  h5reader_status (*run)(reading *, uint64_t, uint64_t)) {
    bool shows_progress = false;
    h5reader_status status = H5READER_OK;
    for (uint64_t round = 0; !status && round < rounds; round++) {
        status = run(job, round, rounds);
        FILE *stream = job->out.stream ? job->out.stream : job->order.file;
        shows_progress = rounds > 1 && stream && isatty(STDERR_FILENO) && !isatty(fileno(stream));
        if (shows_progress) {
            fprintf(stderr, "\r%s: %3.0f%%", activity,
                    100.0 * (double)(round + 1) / (double)rounds);
        }
    }
    if (shows_progress) {
        fputs("\r             \r", stderr);
    }
    return status;
}

static h5reader_status copy_values_out(reading *job) {
    const region *from = job->order.ids ? &job->order.sorted : &job->parsed.selected;
    uint64_t rounds = divide_up(region_block_count(from, job->block_limit), (uint64_t)rank_count());
    TRY(run_rounds(job, larger(rounds, 1), "reading", copy_round));
    rounds = job->order.ids ? divide_up(job->layout.size, job->block_limit) : 0;
    return run_rounds(job, rounds, "writing", restore_round);
}

h5reader_status command_read(const arguments *given) {
    reading job = {.given = given};
    h5reader_status status = choose_format(given, &job.layout.format);
    if (status) {
        return status;
    }
    job.reader = create_reader(given->options);
    status = open_inputs(job.reader, given, &job.opened);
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
        status = copy_values_out(&job);
    }
    status = close_destination(&job.out, status);
    free(job.values.bytes);
    free_reordering(&job.order);
    free_query(&job.parsed);
    close_inputs(&job.opened);
    h5reader_destroy(job.reader);
    return status;
}
