/* Reading columns takes at most three batches, however many columns and groups there are: the rows'
 * groups and types, the values, and the library strings. Each names the same datasets on every
 * rank. */
#include "sonata/pieces.h"

#include "decode/numbers.h"

#include <inttypes.h>

typedef struct {
    sonata_call call;
    const h5reader_population *population;
    sonata_split split;
    h5reader_column *requests;
    size_t request_count;
    bool needs_groups, needs_types;
    sonata_piece *pieces;
    size_t piece_count;
    h5reader_read *reads;
    size_t read_count;
} column_job;

static h5reader_status check_shapes(const h5reader_population *population,
                                    const sonata_column *column, size_t width) {
    if (column->part_count == 0 && column->info.width != width) {
        return FAIL(H5READER_ERROR_TYPE, "%s: '%s' has a width of %zu, not %zu",
                    population->info.type_table, column->info.name, column->info.width, width);
    }
    for (size_t i = 0; i < column->part_count; i++) {
        const h5reader_dataset *values = column->parts[i].values;
        if (sonata_width(values) != width) {
            return FAIL(H5READER_ERROR_TYPE, "%s: %s has a width of %" PRIu64 ", not %zu",
                        population->tree.where, h5reader_describe(values)->name,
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
        return FAIL(H5READER_ERROR_LIMIT, "%s: the size of %" PRIu64 " rows of '%s' overflows",
                    where, rows, request->name);
    }
    if (request->out_stride < row_bytes) {
        return FAIL(H5READER_ERROR_ARGUMENT,
                    "%s: a row of '%s' takes %zu bytes, more than the stride of %zu", where,
                    request->name, row_bytes, request->out_stride);
    }
    if (needed > 0 && request->out == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "%s: the output for '%s' is NULL", where,
                    request->name);
    }
    if (needed > request->out_bytes) {
        return FAIL(H5READER_ERROR_BUFFER,
                    "%s: %" PRIu64 " rows of '%s' need %zu bytes, but the output has %zu", where,
                    rows, request->name, needed, request->out_bytes);
    }
    return H5READER_OK;
}

static bool lies_in_groups(const sonata_column *column) {
    return column->part_count > 0 && column->parts->group != SONATA_NO_GROUP;
}

static h5reader_status check_request(column_job *job, h5reader_column *request) {
    const char *where = job->population->tree.where;
    const sonata_column *column = NULL;
    TRY(sonata_use_column(job->population, request->name, request->default_value == NULL, &column));
    if ((unsigned)request->type > H5READER_STRING) {
        return FAIL(H5READER_ERROR_ARGUMENT,
                    "%s: '%s' must be read as a number type or as H5READER_STRING", where,
                    request->name);
    }
    sonata_require_same(&job->call, "column", request->name, type_name(request->type));
    request->width = larger(request->width, 1);
    if (column != NULL) {
        TRY(check_shapes(job->population, column, request->width));
        job->needs_groups |= lies_in_groups(column);
        job->needs_types |=
            column->in_type_table != NULL && (column->part_count == 0 || lies_in_groups(column));
    }
    return check_output(where, request, job->split.whole.count);
}

/* The caller's structs are `struct_size` apart. Members that its header lacked stay zero. */
static h5reader_status copy_requests(column_job *job, const h5reader_column *columns,
                                     size_t count) {
    const size_t released_size = offsetof(h5reader_column, default_value) + sizeof(void *);
    const char *where = job->population->tree.where;
    if (count > 0 && columns == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "%s: the columns are NULL", where);
    }
    job->requests = allocate_zeroed(count, sizeof *job->requests);
    TRY(allocated(job->requests));
    for (size_t i = 0; i < count; i++) {
        const size_t size = columns->struct_size;
        const h5reader_column *column = (const void *)((const char *)columns + i * size);
        if (size < released_size || column->struct_size != size) {
            return FAIL(H5READER_ERROR_ARGUMENT,
                        "%s: the struct_size of column %zu is not sizeof(h5reader_column)", where,
                        i);
        }
        memcpy(&job->requests[job->request_count++], column, smaller(size, sizeof *column));
        TRY(check_request(job, &job->requests[i]));
    }
    return H5READER_OK;
}

static h5reader_status add_piece(column_job *job, const h5reader_column *request,
                                 const sonata_column *column, const sonata_part *part,
                                 const sonata_group_rows *rows) {
    sonata_piece *piece = &job->pieces[job->piece_count++];
    *piece = (sonata_piece){.request = request, .part = part, .rows = rows};
    if (part == NULL && column != NULL && column->in_type_table != NULL) {
        return sonata_fill_from_types(job->population, column, job->split.keys[SONATA_TYPE_ID],
                                      piece);
    }
    return sonata_prepare_piece(piece, job->split.whole.count,
                                part != NULL ? &job->reads[job->read_count++] : NULL);
}

static h5reader_status fail_lacking(const column_job *job, const char *name, size_t group) {
    const h5reader_population *population = job->population;
    const uint64_t place = ranges_in(&job->split.groups[group].places)->begin;
    uint64_t row = 0;
    TRY(sonata_row_at(population, &job->split, place, &row));
    if (group == population->info.group_count) {
        return FAIL(H5READER_ERROR_NOT_FOUND,
                    "%s: row %" PRIu64
                    " is in a group that the file lacks, and '%s' has no default",
                    population->tree.where, row, name);
    }
    return FAIL(H5READER_ERROR_NOT_FOUND,
                "%s: row %" PRIu64 " is in group %" PRId64
                ", which lacks '%s', and there is no default",
                population->tree.where, row, population->group_ids[group], name);
}

static h5reader_status plan_group(column_job *job, const h5reader_column *request,
                                  const sonata_column *column, const sonata_part *part,
                                  size_t group) {
    const sonata_group_rows *rows = &job->split.groups[group];
    if (part == NULL && rows->count == 0) {
        return H5READER_OK;
    }
    if (part == NULL && request->default_value == NULL && column->in_type_table == NULL) {
        return fail_lacking(job, request->name, group);
    }
    if (part != NULL && rows->extent > sonata_rows(part->values)) {
        return FAIL(H5READER_ERROR_FORMAT,
                    "%s: the group index %" PRIu64 " is outside the %" PRIu64 " rows of %s",
                    job->population->tree.where, rows->extent - 1, sonata_rows(part->values),
                    h5reader_describe(part->values)->name);
    }
    return add_piece(job, request, column, part, rows);
}

static h5reader_status plan_column(column_job *job, const h5reader_column *request) {
    const h5reader_population *population = job->population;
    const sonata_column *column = sonata_column_named(population, request->name);
    if (column == NULL || column->part_count == 0) {
        return add_piece(job, request, column, NULL, &job->split.whole);
    }
    if (!lies_in_groups(column) || job->split.groups == NULL) {
        TRY(sonata_require_rows(&population->tree, column->parts->values, population->info.size));
        return add_piece(job, request, column, column->parts, &job->split.whole);
    }
    for (size_t group = 0, next = 0; group < job->split.group_count; group++) {
        const bool present = next < column->part_count && column->parts[next].group == group;
        TRY(plan_group(job, request, column, present ? &column->parts[next++] : NULL, group));
    }
    return H5READER_OK;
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
    job->pieces = allocate(job->request_count, most * sizeof *job->pieces);
    TRY(allocated(job->pieces));
    job->reads = allocate(job->request_count, most * sizeof *job->reads);
    TRY(allocated(job->reads));
    for (size_t i = 0; i < job->request_count; i++) {
        TRY(plan_column(job, &job->requests[i]));
    }
    return run_batch(job, false);
}

static h5reader_status read_libraries(column_job *job) {
    bool any = false;
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; status == H5READER_OK && i < job->piece_count; i++) {
        sonata_piece *piece = &job->pieces[i];
        if (piece->codes != NULL) {
            any = true;
            status = sonata_decode_piece(job->population->tree.where, piece,
                                         &job->reads[job->read_count]);
            job->read_count += piece->entries != NULL;
        }
    }
    return status == H5READER_OK && any ? run_batch(job, true) : status;
}

static h5reader_status run_job(column_job *job, const h5reader_selection *rows,
                               const h5reader_column *columns, size_t count) {
    TRY(sonata_begin_split(job->population, rows, &job->split));
    TRY(copy_requests(job, columns, count));
    TRY(sonata_split_rows(&job->call, job->population, job->needs_groups, job->needs_types,
                          &job->split));
    TRY(read_values(job));
    return read_libraries(job);
}

h5reader_status h5reader_read_columns(h5reader_population *population,
                                      const h5reader_selection *rows,
                                      const h5reader_column *columns, size_t count) {
    if (population == NULL) {
        return h5reader_fail_null("the population");
    }
    column_job job = {.call = sonata_tree_call(&population->tree, __func__, true),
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
