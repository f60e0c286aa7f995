#include "base/memory.h"
#include "commands.h"
#include "query.h"
#include "ranks.h"
#include "report.h"

#include <h5reader/plan.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAP_CELLS = 64, MAX_RANKS = 1 << 20, MAX_TEBIBYTES = 256 };

typedef struct {
    uint64_t file_bytes;
    uint64_t cell_bytes;
    uint64_t read[MAP_CELLS];
    uint64_t unplaced_bytes; /* left to HDF5, or in another file */
} file_map;

static void mark_request(void *context, uint64_t offset, uint64_t bytes) {
    file_map *map = context;
    while (bytes > 0 && offset < map->file_bytes) {
        uint64_t room = map->cell_bytes - offset % map->cell_bytes;
        uint64_t part = bytes < room ? bytes : room;
        map->read[offset / map->cell_bytes] += part;
        offset += part;
        bytes -= part;
    }
    map->unplaced_bytes += bytes;
}

static char map_symbol(uint64_t read, uint64_t cell_bytes) {
    static const char symbols[] = ".-+#";
    size_t level = (size_t)(read > 0) + (read > cell_bytes / 10) + (read > cell_bytes / 10 * 9);
    return symbols[level];
}

static json_t *describe_map(const file_map *map) {
    size_t cells = (map->file_bytes + map->cell_bytes - 1) / map->cell_bytes;
    char picture[MAP_CELLS + 1] = "";
    for (size_t i = 0; i < cells; i++) {
        uint64_t rest = map->file_bytes - i * map->cell_bytes;
        picture[i] = map_symbol(map->read[i], rest < map->cell_bytes ? rest : map->cell_bytes);
    }
    return json_pack("{so so so so ss}", "file_bytes", json_count(map->file_bytes), "cell_bytes",
                     json_count(map->cell_bytes), "bytes_read", json_shape(map->read, cells),
                     "unplaced_bytes", json_count(map->unplaced_bytes), "picture", picture);
}

static const struct {
    const char *key;
    const char *label;
    size_t offset;
    bool is_size;
} counts[] = {
    {"requests", "requests", offsetof(h5reader_statistics, requests), false},
    {"bytes_read", "read", offsetof(h5reader_statistics, bytes_read), true},
    {"bytes_wanted", "wanted", offsetof(h5reader_statistics, bytes_wanted), true},
    {"chunks_decoded", "chunks decoded", offsetof(h5reader_statistics, chunks_decoded), false},
    {"messages_sent", "messages sent", offsetof(h5reader_statistics, messages_sent), false},
    {"selection_bytes_sent", "selections sent", offsetof(h5reader_statistics, selection_bytes_sent),
     true},
    {"data_bytes_sent", "data sent", offsetof(h5reader_statistics, data_bytes_sent), true},
};

static json_t *describe_counts(const h5reader_statistics *statistics) {
    json_t *described = json_object();
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        const void *member = (const char *)statistics + counts[i].offset;
        json_object_set_new(described, counts[i].key, json_count(*(const uint64_t *)member));
    }
    return described;
}

static json_t *describe_plan(const h5reader_job *job, const h5reader_plan *plan) {
    json_t *most = describe_counts(plan->most);
    json_object_set_new(most, "messages_received", json_count(plan->most_messages_received));
    json_object_set_new(most, "memory_bytes", json_count(plan->most_memory_bytes));
    return json_pack("{ss si si so so so so so}", "backend", plan->backend, "ranks",
                     job->rank_count, "nodes", job->node_count, "aggregators",
                     json_count(plan->most->aggregators), "rounds", json_count(plan->most->rounds),
                     "total", describe_counts(plan->total), "most", most, "map",
                     describe_map(job->context));
}

static void print_map(const json_t *map) {
    json_t *size = size_cell(json_object_get(map, "file_bytes"));
    json_t *unplaced = size_cell(json_object_get(map, "unplaced_bytes"));
    printf("\nThe file, %s:\n|%s|\n . untouched   - up to 10%% read   + up to 90%%   # more\n",
           json_string_value(size), json_member_text(map, "picture"));
    if (json_number_value(json_object_get(map, "unplaced_bytes")) > 0) {
        printf("Not on the map: %s that HDF5 itself reads.\n", json_string_value(unplaced));
    }
    json_decref(size);
    json_decref(unplaced);
}

static json_t *count_cell(const json_t *described, const char *key, bool is_size) {
    json_t *count = json_object_get(described, key);
    return is_size ? size_cell(count) : json_incref(count);
}

static void print_plan(const json_t *report) {
    static const char *const facts[] = {"backend", "ranks", "nodes", "aggregators", "rounds"};
    json_t *rows = json_array();
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++) {
        json_array_append_new(rows, json_pack("[sO]", facts[i], json_object_get(report, facts[i])));
    }
    print_table(rows);
    putchar('\n');

    const json_t *total = json_object_get(report, "total");
    const json_t *most = json_object_get(report, "most");
    rows = json_pack("[[sss]]", "PREDICTED", "ALL RANKS", "BUSIEST RANK");
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        json_array_append_new(rows, json_pack("[soo]", counts[i].label,
                                              count_cell(total, counts[i].key, counts[i].is_size),
                                              count_cell(most, counts[i].key, counts[i].is_size)));
    }
    json_array_append_new(rows, json_pack("[sno]", "messages received",
                                          count_cell(most, "messages_received", false)));
    json_array_append_new(rows,
                          json_pack("[sno]", "memory", count_cell(most, "memory_bytes", true)));
    print_table(rows);
    print_map(json_object_get(report, "map"));
}

static h5reader_status report_plan(const inputs *opened, h5reader_selection *const *selections,
                                   int ranks, const arguments *given) {
    struct stat file = {0};
    stat(h5reader_file_path(opened->file), &file);
    file_map map = {.file_bytes = (uint64_t)file.st_size};
    map.cell_bytes = map.file_bytes / MAP_CELLS + 1;
    h5reader_job job = {.struct_size = sizeof job,
                        .options = given->options,
                        .rank_count = ranks,
                        .node_count = given->nodes ? (int)given->nodes : 1,
                        .datasets = opened->datasets,
                        .dataset_count = opened->count,
                        .selections = (const h5reader_selection *const *)selections,
                        .on_request = mark_request,
                        .context = &map};
    h5reader_plan *plan = h5reader_plan_job(&job);
    if (!plan) {
        return h5reader_last_status();
    }
    print_report(describe_plan(&job, plan), given->json, print_plan);
    h5reader_plan_free(plan);
    return H5READER_OK;
}

static h5reader_status plan_shares(const inputs *opened, const region *selected, int ranks,
                                   const arguments *given) {
    h5reader_selection **selections = allocate_zeroed((size_t)ranks, sizeof(h5reader_selection *));
    if (!selections) {
        return H5READER_ERROR_MEMORY;
    }
    h5reader_status status = H5READER_OK;
    for (int rank = 0; !status && rank < ranks; rank++) {
        region share = region_share(selected, rank, ranks, given->deal);
        selections[rank] = region_select(&share);
        status = selections[rank] ? H5READER_OK : h5reader_last_status();
    }
    if (!status) {
        status = report_plan(opened, selections, ranks, given);
    }
    for (int rank = 0; rank < ranks; rank++) {
        h5reader_selection_free(selections[rank]);
    }
    free(selections);
    return status;
}

h5reader_status command_plan(const arguments *given) {
    int ranks = given->ranks ? (int)given->ranks : rank_count();
    if (ranks > MAX_RANKS || given->nodes > (uint64_t)ranks) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "plan takes up to %d ranks, and no more nodes than ranks", MAX_RANKS);
    }
    if (this_rank() > 0) {
        return H5READER_OK;
    }
    inputs opened = {0};
    query parsed = {0};
    h5reader *reader = h5reader_create(NULL);
    h5reader_status status = open_inputs(reader, given, &opened);
    if (!status) {
        status = parse_query(&opened, given, &parsed);
    }
    if (!status) {
        status = check_query_size(&opened, &parsed, "plan", MAX_TEBIBYTES);
    }
    if (!status) {
        status = plan_shares(&opened, &parsed.selected, ranks, given);
    }
    free_query(&parsed);
    close_inputs(&opened);
    h5reader_destroy(reader);
    return status;
}
