#include "arguments.h"
#include "ranks.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>

static json_t *describe(const char *path, const h5reader_dataset_info *info) {
    bool null_space = info->axis_count == 0 && info->size == 0;
    return json_pack("{so so so ss so so sb so}", "name", json_text(path), "shape",
                     null_space ? json_null() : json_shape(info->shape, info->axis_count), "type",
                     json_text(info->element->name), "layout", info->layout, "chunk_shape",
                     info->chunk_shape ? json_shape(info->chunk_shape, info->axis_count)
                                       : json_null(),
                     "filters", json_text(info->filters), "fast_path", !info->slow_path_reason,
                     "slow_path_reason", json_text(info->slow_path_reason));
}

/* One damaged dataset does not hide the others. */
static h5reader_status add_dataset(h5reader_file *file, const char *path, json_t *datasets) {
    h5reader_dataset *dataset = h5reader_open_dataset(file, path);
    if (!dataset) {
        json_array_append_new(datasets, json_pack("{so so}", "name", json_text(path), "error",
                                                  json_text(h5reader_error_message())));
        return h5reader_last_status();
    }
    json_array_append_new(datasets, describe(path, h5reader_describe(dataset)));
    h5reader_close_dataset(dataset);
    return H5READER_OK;
}

static h5reader_status add_tree(h5reader_file *file, const char *group,
                                const h5reader_listing *tree, json_t *datasets) {
    const char *slash = *group && group[strlen(group) - 1] != '/' ? "/" : "";
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; i < tree->count; i++) {
        char *path = NULL;
        if (tree->kinds[i] != H5READER_OBJECT_DATASET) {
            continue;
        }
        if (asprintf(&path, "%s%s%s", group, slash, tree->names[i]) < 0) {
            return fail_memory();
        }
        h5reader_status added = add_dataset(file, path, datasets);
        status = added ? added : status;
        free(path);
    }
    return status;
}

static json_t *table_row(const json_t *dataset) {
    json_t *name = json_object_get(dataset, "name");
    if (json_object_get(dataset, "error")) {
        return json_pack("[Os+]", name, "error: ", json_member_text(dataset, "error"));
    }
    const json_t *shape = json_object_get(dataset, "shape");
    const json_t *chunk_shape = json_object_get(dataset, "chunk_shape");
    const char *reason = json_member_text(dataset, "slow_path_reason");
    json_t *chunks = json_is_array(chunk_shape) ? shape_cell(chunk_shape) : NULL;
    json_t *row = json_pack(
        "[O o O s++ O s+]", name, json_is_array(shape) ? shape_cell(shape) : json_string("null"),
        json_object_get(dataset, "type"), json_member_text(dataset, "layout"), chunks ? " " : "",
        chunks ? json_string_value(chunks) : "", json_object_get(dataset, "filters"),
        reason ? "no: " : "yes", reason ? reason : "");
    json_decref(chunks);
    return row;
}

static void print_datasets(const json_t *report) {
    const json_t *datasets = json_object_get(report, "datasets");
    json_t *rows =
        json_pack("[[ssssss]]", "DATASET", "SHAPE", "TYPE", "LAYOUT", "FILTERS", "FAST PATH");
    for (size_t i = 0; i < json_array_size(datasets); i++) {
        json_array_append_new(rows, table_row(json_array_get(datasets, i)));
    }
    print_table(rows);
}

static h5reader_status list_object(h5reader_file *file, const char *path, const arguments *given) {
    h5reader_object_kind kind = H5READER_OBJECT_ABSENT;
    h5reader_status status = h5reader_find_object(file, path, &kind);
    if (status) {
        return status;
    }
    h5reader_listing *tree = NULL;
    if (kind != H5READER_OBJECT_DATASET) {
        tree = h5reader_list_tree(file, path);
        if (!tree) {
            return h5reader_last_status();
        }
    }
    json_t *datasets = json_array();
    status = tree ? add_tree(file, path, tree, datasets) : add_dataset(file, path, datasets);
    h5reader_listing_free(tree);
    print_report(json_pack("{so so}", "file", json_text(given->file), "datasets", datasets),
                 given->json, print_datasets);
    return status;
}

h5reader_status command_ls(const arguments *given) {
    h5reader *reader = create_reader(given->options);
    h5reader_file *file = h5reader_open_file(reader, given->file);
    h5reader_status status = file ? list_object(file, given->object ? given->object : "/", given)
                                  : h5reader_last_status();
    h5reader_close_file(file);
    h5reader_destroy(reader);
    return status;
}
