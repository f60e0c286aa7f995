/* Reading columns takes at most three batches, however many columns and groups there are: the rows'
 * groups, the values, and the library strings. Each names the same datasets on every rank. */
#include "sonata/pieces.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    sonata_call call;
    const h5reader_population *population;
    sonata_split split;
    h5reader_column *requests;
    size_t request_count;
    sonata_piece *pieces;
    size_t piece_count;
    h5reader_read *reads;
    size_t read_count;
} column_job;

static h5reader_status check_shapes(const h5reader_population *population,
                                    const sonata_column *column, size_t width) {
    for (size_t i = 0; i < column->part_count; i++) {
        const h5reader_dataset *values = column->parts[i].values;
        if (sonata_width(values) != width) {
            return h5reader_fail(H5READER_ERROR_TYPE, "%s: %s has a width of %" PRIu64 ", not %zu",
                                 population->source.where, h5reader_describe(values)->name,
                                 sonata_width(values), width);
        }
    }
    return H5READER_OK;
}

static h5reader_status check_output(const char *where, h5reader_column *request, uint64_t rows) {
    size_t row_bytes = 0;
    size_t needed = 0;
    const bool too_wide =
        __builtin_mul_overflow(request->width, h5reader_type_size(request->type), &row_bytes);
    request->out_stride = request->out_stride > 0 ? request->out_stride : row_bytes;
    if (too_wide || (rows > 0 && (__builtin_mul_overflow(rows - 1, request->out_stride, &needed) ||
                                  __builtin_add_overflow(needed, row_bytes, &needed)))) {
        return h5reader_fail(H5READER_ERROR_LIMIT,
                             "%s: the size of %" PRIu64 " rows of '%s' overflows", where, rows,
                             request->name);
    }
    if (request->out_stride < row_bytes) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "%s: a row of '%s' takes %zu bytes, more than the stride of %zu",
                             where, request->name, row_bytes, request->out_stride);
    }
    if (needed > 0 && request->out == NULL) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "%s: the output for '%s' is NULL", where,
                             request->name);
    }
    if (needed > request->out_bytes) {
        return h5reader_fail(H5READER_ERROR_BUFFER,
                             "%s: %" PRIu64 " rows of '%s' need %zu bytes, but the output has %zu",
                             where, rows, request->name, needed, request->out_bytes);
    }
    return H5READER_OK;
}

static h5reader_status check_request(column_job *job, h5reader_column *request) {
    const char *where = job->population->source.where;
    if (request->name == NULL) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "%s: a column's name is NULL", where);
    }
    if ((unsigned)request->type > H5READER_STRING) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "%s: '%s' must be read as a number type or as H5READER_STRING", where,
                             request->name);
    }
    sonata_require_same(&job->call, request->name, request->type);
    request->width = request->width > 0 ? request->width : 1;
    const sonata_column *column = sonata_column_named(job->population, request->name);
    if (column == NULL && request->default_value == NULL) {
        return sonata_fail_no_column(job->population, request->name);
    }
    const h5reader_status status =
        column != NULL ? check_shapes(job->population, column, request->width) : H5READER_OK;
    return status == H5READER_OK ? check_output(where, request, job->split.whole.count) : status;
}

/* The caller's structs are `struct_size` apart, which a later header may make larger. */
static h5reader_status copy_requests(column_job *job, const h5reader_column *columns,
                                     size_t count) {
    const char *where = job->population->source.where;
    if (count > 0 && columns == NULL) {
        return SONATA_FAIL(H5READER_ERROR_ARGUMENT, "%s: the columns are NULL", where);
    }
    job->requests = sonata_allocate(count, sizeof *job->requests);
    h5reader_status status = sonata_made(job->requests);
    for (size_t i = 0; status == H5READER_OK && i < count; i++) {
        const h5reader_column *column =
            (const void *)((const char *)columns + i * columns->struct_size);
        if (column->struct_size < sizeof *column || column->struct_size != columns->struct_size) {
            return SONATA_FAIL(H5READER_ERROR_ARGUMENT,
                               "%s: the struct_size of column %zu is not sizeof(h5reader_column)",
                               where, i);
        }
        job->requests[job->request_count++] = *column;
        status = check_request(job, &job->requests[i]);
    }
    return status;
}

static bool lies_in_groups(const sonata_column *column) {
    return column != NULL && column->parts->group != SONATA_NO_GROUP;
}

static bool needs_groups(const column_job *job) {
    for (size_t i = 0; i < job->request_count; i++) {
        if (lies_in_groups(sonata_column_named(job->population, job->requests[i].name))) {
            return true;
        }
    }
    return false;
}

static h5reader_status add_piece(column_job *job, const h5reader_column *request,
                                 const sonata_part *part, const sonata_share *share) {
    sonata_piece *piece = &job->pieces[job->piece_count++];
    *piece = (sonata_piece){.request = request, .part = part, .share = share};
    return sonata_prepare_piece(piece, job->split.whole.count,
                                part != NULL ? &job->reads[job->read_count++] : NULL);
}

static h5reader_status fail_lacking(const column_job *job, const char *name, size_t group) {
    const h5reader_population *population = job->population;
    const uint64_t place = job->split.groups[group].places.items[0].begin;
    uint64_t row = 0;
    const h5reader_status status = sonata_row_at(population, &job->split, place, &row);
    if (status != H5READER_OK) {
        return status;
    }
    if (group == population->info.group_count) {
        return h5reader_fail(H5READER_ERROR_NOT_FOUND,
                             "%s: row %" PRIu64
                             " is in a group that the file lacks, and '%s' has no default",
                             population->source.where, row, name);
    }
    return h5reader_fail(H5READER_ERROR_NOT_FOUND,
                         "%s: row %" PRIu64 " is in group %" PRId64
                         ", which lacks '%s', and there is no default",
                         population->source.where, row, population->group_ids[group], name);
}

static h5reader_status plan_group(column_job *job, const h5reader_column *request,
                                  const sonata_part *part, size_t group) {
    const sonata_share *share = &job->split.groups[group];
    if (part == NULL && share->count == 0) {
        return H5READER_OK;
    }
    if (part == NULL && request->default_value == NULL) {
        return fail_lacking(job, request->name, group);
    }
    if (part != NULL && share->extent > sonata_rows(part->values)) {
        return h5reader_fail(H5READER_ERROR_FORMAT,
                             "%s: the group index %" PRIu64 " is outside the %" PRIu64
                             " rows of %s",
                             job->population->source.where, share->extent - 1,
                             sonata_rows(part->values), h5reader_describe(part->values)->name);
    }
    return add_piece(job, request, part, share);
}

static h5reader_status plan_column(column_job *job, const h5reader_column *request) {
    const h5reader_population *population = job->population;
    const sonata_column *column = sonata_column_named(population, request->name);
    if (column == NULL) {
        return add_piece(job, request, NULL, &job->split.whole);
    }
    if (!lies_in_groups(column) || job->split.groups == NULL) {
        const h5reader_status status =
            sonata_require_rows(&population->source, column->parts->values, population->info.size);
        return status == H5READER_OK ? add_piece(job, request, column->parts, &job->split.whole)
                                     : status;
    }
    h5reader_status status = H5READER_OK;
    for (size_t group = 0, next = 0; status == H5READER_OK && group < job->split.group_count;
         group++) {
        const bool present = next < column->part_count && column->parts[next].group == group;
        status = plan_group(job, request, present ? &column->parts[next++] : NULL, group);
    }
    return status;
}

/* Runs the batch, then notes who owns its strings: the pieces whose library it did or didn't read.
 */
static h5reader_status run_batch(column_job *job, bool of_libraries) {
    const h5reader_status status = sonata_read(&job->call, job->reads, job->read_count);
    job->read_count = 0;
    for (size_t i = 0; status == H5READER_OK && i < job->piece_count; i++) {
        sonata_piece *piece = &job->pieces[i];
        if (piece->part != NULL && (piece->part->library != NULL) == of_libraries) {
            piece->holds_strings = piece->request->type == H5READER_STRING;
        }
    }
    return status;
}

static h5reader_status read_values(column_job *job) {
    const size_t most = job->split.group_count + 1;
    job->pieces = sonata_allocate(job->request_count, most * sizeof *job->pieces);
    job->reads = sonata_allocate(job->request_count, most * sizeof *job->reads);
    h5reader_status status =
        job->pieces != NULL && job->reads != NULL ? H5READER_OK : sonata_made(NULL);
    for (size_t i = 0; status == H5READER_OK && i < job->request_count; i++) {
        status = plan_column(job, &job->requests[i]);
    }
    return status == H5READER_OK ? run_batch(job, false) : status;
}

static h5reader_status read_libraries(column_job *job) {
    bool any = false;
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; status == H5READER_OK && i < job->piece_count; i++) {
        sonata_piece *piece = &job->pieces[i];
        if (piece->codes != NULL) {
            any = true;
            status = sonata_decode_piece(job->population->source.where, piece,
                                         &job->reads[job->read_count]);
            job->read_count += piece->entries != NULL;
        }
    }
    return status == H5READER_OK && any ? run_batch(job, true) : status;
}

static h5reader_status run_job(column_job *job, const h5reader_selection *rows,
                               const h5reader_column *columns, size_t count) {
    h5reader_status status = sonata_begin_split(job->population, rows, &job->split);
    if (status == H5READER_OK) {
        status = copy_requests(job, columns, count);
    }
    if (status == H5READER_OK && needs_groups(job)) {
        status = sonata_split_by_group(&job->call, job->population, &job->split);
    }
    if (status == H5READER_OK) {
        status = read_values(job);
    }
    return status == H5READER_OK ? read_libraries(job) : status;
}

h5reader_status h5reader_read_columns(h5reader_population *population,
                                      const h5reader_selection *rows,
                                      const h5reader_column *columns, size_t count) {
    if (population == NULL) {
        return h5reader_fail_null("the population");
    }
    column_job job = {
        .call = sonata_reading_call(population->source.file, __func__, population->source.where),
        .population = population};
    h5reader_status status = run_job(&job, rows, columns, count);
    /* Success ends in a batch, which has already agreed. */
    if (status != H5READER_OK) {
        status = sonata_agree(&job.call, status);
    }
    for (size_t i = 0; i < job.piece_count; i++) {
        if (status == H5READER_OK) {
            sonata_deliver_piece(&job.pieces[i]);
        }
        sonata_free_piece(&job.pieces[i]);
    }
    free(job.reads);
    free(job.pieces);
    free(job.requests);
    sonata_free_split(&job.split);
    return status;
}

h5reader_status h5reader_read_column(h5reader_population *population,
                                     const h5reader_selection *rows, const char *name,
                                     h5reader_type type, void *out, size_t out_bytes) {
    const h5reader_column_info *info = h5reader_find_column(population, name);
    const h5reader_column column = {.struct_size = sizeof column,
                                    .name = name,
                                    .type = type,
                                    .out = out,
                                    .out_bytes = out_bytes,
                                    .width = info != NULL ? info->width : 1};
    return h5reader_read_columns(population, rows, &column, 1);
}
