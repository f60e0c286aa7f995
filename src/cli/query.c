#include "query.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "slice.h"

#include <glob.h>
#include <h5reader/joined.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static h5reader_status check_same_shape(const h5reader_dataset_info *first,
                                        const h5reader_dataset_info *other) {
    bool same = first->axis_count == other->axis_count && first->size == other->size;
    for (size_t axis = 0; same && axis < first->axis_count; axis++) {
        same = first->shape[axis] == other->shape[axis];
    }
    return same ? H5READER_OK
                : h5reader_fail(H5READER_ERROR_BOUNDS, "%s and %s differ in shape", first->name,
                                other->name);
}

h5reader_file *open_first_file(h5reader *reader, const arguments *given) {
    glob_t found = {0};
    bool matches =
        given->joins && access(given->file, F_OK) != 0 && glob(given->file, 0, NULL, &found) == 0;
    h5reader_file *file = h5reader_open_file(reader, matches ? found.gl_pathv[0] : given->file);
    globfree(&found);
    return file;
}

static h5reader_dataset *open_joined(h5reader *reader, const arguments *given, const char *name) {
    h5reader_join_options options = {.struct_size = sizeof options,
                                     .axis = given->join_axis,
                                     .new_axis = given->new_axis,
                                     .skip_absent = given->skip_absent};
    return h5reader_open_joined(reader, given->files, given->file_count, name, &options);
}

h5reader_dataset *open_given_dataset(h5reader_file *first, const arguments *given,
                                     const char *name) {
    return given->joins ? open_joined(h5reader_file_reader(first), given, name)
                        : h5reader_open_dataset(first, name);
}

static h5reader_status open_whole_datasets(h5reader *reader, const arguments *given,
                                           const char *const *names, size_t count, inputs *opened) {
    if (given->joins) {
        opened->datasets[0] = open_joined(reader, given, given->object);
        opened->file = h5reader_retain_file(h5reader_dataset_file(opened->datasets[0]));
        return opened->file ? H5READER_OK : h5reader_last_status();
    }
    opened->file = h5reader_open_file(reader, given->file);
    return h5reader_open_datasets(opened->file, names, count, opened->datasets);
}

h5reader_status open_inputs(h5reader *reader, const arguments *given, inputs *opened) {
    const char *names[MAX_DATASETS] = {given->object};
    size_t count = 1 + given->with.count;
    for (size_t i = 1; i < count; i++) {
        names[i] = given->with.values[i - 1];
    }
    h5reader_status status = open_whole_datasets(reader, given, names, count, opened);
    opened->count = status ? 0 : count;
    for (size_t i = 1; !status && i < count; i++) {
        status = check_same_shape(h5reader_describe(opened->datasets[0]),
                                  h5reader_describe(opened->datasets[i]));
    }
    for (size_t i = 0; !status && given->field && i < count; i++) {
        h5reader_dataset *whole = opened->datasets[i];
        opened->datasets[i] = h5reader_open_field(whole, given->field);
        status = opened->datasets[i] ? H5READER_OK : h5reader_last_status();
        h5reader_close_dataset(whole);
    }
    return status;
}

void close_inputs(inputs *opened) {
    for (size_t i = 0; i < opened->count; i++) {
        h5reader_close_dataset(opened->datasets[i]);
    }
    h5reader_close_file(opened->file);
}

static h5reader_status load_ids(h5reader *reader, const h5reader_dataset_info *dataset,
                                const arguments *given, query *parsed) {
    if (given->axis >= dataset->axis_count) {
        return h5reader_fail(H5READER_ERROR_BOUNDS, "%s has no axis %d for the ids", dataset->name,
                             (int)given->axis);
    }
    id_list *ids = &parsed->ids;
    h5reader_status status = H5READER_OK;
    if (h5reader_rank(reader) == 0) {
        status = read_ids(given->ids, given->column, dataset->shape[given->axis], ids);
    }
    status = h5reader_agree(reader, status, NULL);
    if (status) {
        return status;
    }
    void *bytes = ids->values;
    size_t size = ids->count * sizeof *ids->values;
    status = h5reader_broadcast(reader, &bytes, &size);
    *ids = (id_list){bytes, size / sizeof *ids->values};
    parsed->selected.axes[given->axis] =
        (region_axis){.ids = ids->values, .step = 1, .count = ids->count};
    return status;
}

h5reader_status parse_query(const inputs *opened, const arguments *given, query *parsed) {
    h5reader *reader = h5reader_file_reader(opened->file);
    const h5reader_dataset_info *dataset = h5reader_describe(opened->datasets[0]);
    const char *slice = given->slice ? given->slice : "";
    parsed->listed = allocate(strlen(slice) + 1, sizeof *parsed->listed);
    h5reader_status status = parsed->listed
                                 ? parse_slice(slice, dataset, given->ids ? given->axis : SIZE_MAX,
                                               parsed->listed, &parsed->selected)
                                 : H5READER_ERROR_MEMORY;
    status = h5reader_agree(reader, status, slice);
    if (!status && given->ids) {
        status = load_ids(reader, dataset, given, parsed);
    }
    if (dataset->axis_count == 0 && dataset->size == 0) {
        parsed->selected.axis_count = 1; /* a null dataspace reads as an empty list */
    }
    return status ? status : region_measure(&parsed->selected);
}

void free_query(query *parsed) {
    free(parsed->ids.values);
    free(parsed->listed);
}

h5reader_status check_query_size(const inputs *opened, const query *parsed,
                                 const char *command_name, uint64_t most_tebibytes) {
    uint64_t bytes = 0;
    uint64_t chunks = 0;
    for (size_t i = 0; i < opened->count; i++) {
        const h5reader_dataset_info *info = h5reader_describe(opened->datasets[i]);
        bytes = saturating_sum(
            bytes, saturating_product(parsed->selected.size, info->element->native_bytes));
        chunks = saturating_sum(chunks, region_chunk_count(&parsed->selected, info));
    }
    if (divide_up(bytes, 1024 * GIB) > most_tebibytes || chunks > GIB) {
        return h5reader_fail(H5READER_ERROR_LIMIT,
                             "%s takes at most %" PRIu64 " TiB in 2^30 chunks; select a part",
                             command_name, most_tebibytes);
    }
    return H5READER_OK;
}
