#include "sonata/population.h"

#include <stdio.h>

/* Published circuits have each of these. */
static const char *const index_groups[] = {"indices", "indicies", "incidies"};

static bool is_wanted(const sonata_tree *tree, const char *group) {
    (void)tree;
    for (size_t i = 0; i < LENGTH_OF(index_groups); i++) {
        if (strcmp(group, index_groups[i]) == 0) {
            return true;
        }
    }
    return sonata_is_group_name(group);
}

static h5reader_dataset *index_table(const sonata_tree *tree, const char *group, sonata_side side,
                                     const char *table) {
    char path[64];
    (void)snprintf(path, sizeof path, "%s/%s/%s", group,
                   side == SONATA_AFFERENT ? "target_to_source" : "source_to_target", table);
    return sonata_dataset(tree, path);
}

static void find_index(const sonata_tree *tree, sonata_side side, sonata_edge_end *end) {
    for (size_t i = 0; i < LENGTH_OF(index_groups); i++) {
        h5reader_dataset *edges = index_table(tree, index_groups[i], side, "range_to_edge_id");
        h5reader_dataset *nodes = index_table(tree, index_groups[i], side, "node_id_to_ranges");
        if (nodes == NULL) {
            nodes = index_table(tree, index_groups[i], side, "node_id_to_range");
        }
        if (nodes != NULL && edges != NULL) {
            end->node_ranges = nodes;
            end->edge_ranges = edges;
            return;
        }
    }
}

static h5reader_status open_end(const sonata_tree *tree, sonata_side side, sonata_edge_end *end) {
    const char *name = side == SONATA_AFFERENT ? "target_node_id" : "source_node_id";
    TRY(sonata_require_dataset(tree, name, NULL, 1, &end->ids));
    find_index(tree, side, end);
    return sonata_read_label(tree, h5reader_describe(end->ids)->name, "node_population",
                             &end->node_population);
}

static h5reader_status measure_edges(h5reader_population *edges) {
    const sonata_tree *tree = &edges->tree;
    sonata_edge_end *target = &edges->ends[SONATA_AFFERENT];
    sonata_edge_end *origin = &edges->ends[SONATA_EFFERENT];
    TRY(open_end(tree, SONATA_AFFERENT, target));
    TRY(open_end(tree, SONATA_EFFERENT, origin));
    edges->size_dataset = target->ids;
    edges->info.target = target->node_population;
    edges->info.source = origin->node_population;
    edges->info.has_afferent_index = target->node_ranges != NULL;
    edges->info.has_efferent_index = origin->node_ranges != NULL;
    return sonata_require_rows(tree, origin->ids, sonata_rows(target->ids));
}

static bool has_one_axis(const h5reader_dataset *dataset) {
    return dataset != NULL && h5reader_describe(dataset)->axis_count == 1;
}

/* No dataset is in every real node file, so any with a row for each node gives the size. */
static h5reader_status measure_nodes(h5reader_population *nodes) {
    const sonata_tree *tree = &nodes->tree;
    static const char *const standard[] = {"node_type_id", "node_group_id", "node_group_index",
                                           "node_id"};
    for (size_t i = 0; nodes->size_dataset == NULL && i < LENGTH_OF(standard); i++) {
        h5reader_dataset *dataset = sonata_dataset(tree, standard[i]);
        nodes->size_dataset = has_one_axis(dataset) ? dataset : NULL;
    }
    for (size_t i = 0; nodes->size_dataset == NULL && i < nodes->part_count; i++) {
        const sonata_part *part = &nodes->parts[i];
        if (part->group == nodes->only_group && has_one_axis(part->values)) {
            nodes->size_dataset = part->values;
        }
    }
    return nodes->size_dataset != NULL
               ? H5READER_OK
               : sonata_require_dataset(tree, "node_type_id", NULL, 1, &nodes->size_dataset);
}

h5reader_status sonata_load_population(sonata_call *call, h5reader_population_kind kind,
                                       const char *name, h5reader_population *population) {
    population->is_edges = kind == H5READER_POPULATION_EDGES;
    TRY(sonata_open_tree(call, kind, name, is_wanted, &population->tree));
    TRY(sonata_find_parts(population));
    TRY(population->is_edges ? measure_edges(population) : measure_nodes(population));
    population->info.name = population->tree.name;
    population->info.size = sonata_rows(population->size_dataset);
    population->info.file = population->tree.file;
    population->info.type_table = population->type_table.cells.path;
    return sonata_make_columns(population);
}

static h5reader_population *open_population(h5reader_file *file, const char *function,
                                            h5reader_population_kind kind, const char *name) {
    if (file == NULL) {
        h5reader_fail_null("the file");
        return NULL;
    }
    sonata_call call = sonata_collective_call(h5reader_file_reader(file), file, function);
    h5reader_population *population = allocate_zeroed(1, sizeof *population);
    const h5reader_status status = population != NULL
                                       ? sonata_load_population(&call, kind, name, population)
                                       : sonata_made(NULL);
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
    sonata_free_type_table(&population->type_table);
    free((void *)population->info.config_type);
    free(population->group_ids);
    free(population->parts);
    free(population->columns);
    free(population->column_infos);
    free(population->column_names);
    sonata_close_tree(&population->tree);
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
