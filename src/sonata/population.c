#include "sonata/population.h"

#include <stdio.h>
#include <stdlib.h>

static h5reader_dataset *index_table(const sonata_source *source, const char *group,
                                     sonata_side side, const char *table) {
    char path[64];
    (void)snprintf(path, sizeof path, "%s/%s/%s", group,
                   side == SONATA_AFFERENT ? "target_to_source" : "source_to_target", table);
    return sonata_dataset(source, path);
}

static void find_index(const sonata_source *source, sonata_side side, sonata_edge_end *end) {
    /* Published circuits have each of these. */
    static const char *const spellings[] = {"indices", "indicies", "incidies"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        h5reader_dataset *edges = index_table(source, spellings[i], side, "range_to_edge_id");
        h5reader_dataset *nodes = index_table(source, spellings[i], side, "node_id_to_ranges");
        if (nodes == NULL) {
            nodes = index_table(source, spellings[i], side, "node_id_to_range");
        }
        if (nodes != NULL && edges != NULL) {
            end->node_ranges = nodes;
            end->edge_ranges = edges;
            return;
        }
    }
}

static h5reader_status open_end(sonata_call *call, const sonata_source *source, sonata_side side,
                                sonata_edge_end *end) {
    const char *name = side == SONATA_AFFERENT ? "target_node_id" : "source_node_id";
    const h5reader_status status = sonata_require_dataset(source, name, NULL, 1, &end->ids);
    if (status != H5READER_OK) {
        return status;
    }
    find_index(source, side, end);
    return sonata_read_label(call, h5reader_describe(end->ids)->name, "node_population",
                             &end->node_population);
}

static h5reader_status measure_edges(sonata_call *call, h5reader_population *edges) {
    const sonata_source *source = &edges->source;
    sonata_edge_end *target = &edges->ends[SONATA_AFFERENT];
    sonata_edge_end *origin = &edges->ends[SONATA_EFFERENT];
    h5reader_status status = open_end(call, source, SONATA_AFFERENT, target);
    if (status == H5READER_OK) {
        status = open_end(call, source, SONATA_EFFERENT, origin);
    }
    if (status != H5READER_OK) {
        return status;
    }
    edges->yardstick = target->ids;
    edges->group_id_column = sonata_dataset(source, "edge_group_id");
    edges->group_index_column = sonata_dataset(source, "edge_group_index");
    edges->info.target = target->node_population;
    edges->info.source = origin->node_population;
    edges->info.has_afferent_index = target->node_ranges != NULL;
    edges->info.has_efferent_index = origin->node_ranges != NULL;
    return sonata_require_rows(source, origin->ids, sonata_rows(target->ids));
}

static bool has_one_axis(const h5reader_dataset *dataset) {
    return dataset != NULL && h5reader_describe(dataset)->axis_count == 1;
}

/* No dataset is in every real node file, so any with a row for each node gives the size. */
static h5reader_status measure_nodes(h5reader_population *nodes) {
    const sonata_source *source = &nodes->source;
    nodes->group_id_column = sonata_dataset(source, "node_group_id");
    nodes->group_index_column = sonata_dataset(source, "node_group_index");
    h5reader_dataset *const standard[] = {sonata_dataset(source, "node_type_id"),
                                          nodes->group_id_column, nodes->group_index_column,
                                          sonata_dataset(source, "node_id")};
    for (size_t i = 0; nodes->yardstick == NULL && i < sizeof standard / sizeof(void *); i++) {
        nodes->yardstick = has_one_axis(standard[i]) ? standard[i] : NULL;
    }
    for (size_t i = 0; nodes->yardstick == NULL && i < nodes->part_count; i++) {
        const sonata_part *part = &nodes->parts[i];
        if (part->group == nodes->only_group && has_one_axis(part->values)) {
            nodes->yardstick = part->values;
        }
    }
    return nodes->yardstick != NULL
               ? H5READER_OK
               : sonata_require_dataset(source, "node_type_id", NULL, 1, &nodes->yardstick);
}

static h5reader_status load_population(sonata_call *call, h5reader_population_kind kind,
                                       const char *name, h5reader_population *population) {
    population->is_edges = kind == H5READER_POPULATION_EDGES;
    h5reader_status status = sonata_open_source(call, kind, name, &population->source);
    if (status == H5READER_OK) {
        status = sonata_find_columns(population);
    }
    if (status == H5READER_OK) {
        status = population->is_edges ? measure_edges(call, population) : measure_nodes(population);
    }
    if (status == H5READER_OK) {
        population->info.name = population->source.name;
        population->info.size = sonata_rows(population->yardstick);
    }
    return status;
}

static h5reader_population *open_population(h5reader_file *file, const char *function,
                                            h5reader_population_kind kind, const char *name) {
    if (file == NULL) {
        h5reader_fail_null("the file");
        return NULL;
    }
    sonata_call call = sonata_collective_call(file, function, h5reader_file_path(file));
    h5reader_population *population = sonata_allocate(1, sizeof *population);
    const h5reader_status status =
        population != NULL ? load_population(&call, kind, name, population) : sonata_made(NULL);
    if (sonata_agree(&call, status) != H5READER_OK) {
        h5reader_close_population(population);
        return NULL;
    }
    return population;
}

h5reader_population *h5reader_open_nodes(h5reader_file *file, const char *population) {
    return open_population(file, __func__, H5READER_POPULATION_NODES, population);
}

h5reader_population *h5reader_open_edges(h5reader_file *file, const char *population) {
    return open_population(file, __func__, H5READER_POPULATION_EDGES, population);
}

void h5reader_close_population(h5reader_population *population) {
    if (population == NULL) {
        return;
    }
    for (size_t side = 0; side < SONATA_SIDES; side++) {
        h5reader_free_strings(&population->ends[side].node_population, 1);
    }
    free(population->group_ids);
    free(population->parts);
    free(population->columns);
    free(population->column_infos);
    free(population->column_names);
    sonata_close_source(&population->source);
    free(population);
}

const h5reader_population_info *
h5reader_describe_population(const h5reader_population *population) {
    if (population == NULL) {
        h5reader_fail_null("the population");
        return NULL;
    }
    return &population->info;
}

const h5reader_column_info *h5reader_find_column(const h5reader_population *population,
                                                 const char *name) {
    const sonata_column *column =
        population != NULL && name != NULL ? sonata_column_named(population, name) : NULL;
    return column != NULL ? &column->info : NULL;
}
