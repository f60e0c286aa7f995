/* Loads a circuit as a simulator does. The code is the same for every backend, with or without MPI.
 */
#include "load.h"
#include "job.h"

#include <string.h>

static const char *const cell_texts[CELL_TEXTS] = {"morphology", "mtype", "etype",
                                                   "model_template"};
static const char *const cell_numbers[CELL_NUMBERS] = {"x",
                                                       "y",
                                                       "z",
                                                       "orientation_w",
                                                       "orientation_x",
                                                       "orientation_y",
                                                       "orientation_z",
                                                       "dynamics_params/holding_current",
                                                       "dynamics_params/threshold_current"};
static const char *const synapse_numbers[SYNAPSE_NUMBERS] = {
    "target_node_id",      "source_node_id",           "conductance",       "delay",
    "decay_time",          "depression_time",          "facilitation_time", "u_syn",
    "u_hill_coefficient",  "conductance_scale_factor", "n_rrp_vesicles",    "syn_type_id",
    "afferent_section_id", "afferent_section_pos"};

/* A column that fills one member of `count` records. Where the file lacks it, "" or -1. */
static h5reader_column member(const char *name, h5reader_type type, void *first, size_t count,
                              size_t record_size) {
    static const char *const no_text = "";
    static const double no_number = -1;
    return (h5reader_column){.struct_size = sizeof(h5reader_column),
                             .name = name,
                             .type = type,
                             .out = first,
                             .out_bytes = count * record_size,
                             .out_stride = record_size,
                             .default_value =
                                 type == H5READER_STRING ? (const void *)&no_text : &no_number};
}

static void load_cells(h5reader_population *nodes, const h5reader_selection *mine,
                       circuit_part *part) {
    h5reader_column columns[CELL_TEXTS + CELL_NUMBERS];
    for (size_t i = 0; i < CELL_TEXTS; i++) {
        columns[i] = member(cell_texts[i], H5READER_STRING, &part->cells->texts[i],
                            part->cell_count, sizeof(cell));
    }
    for (size_t i = 0; i < CELL_NUMBERS; i++) {
        columns[CELL_TEXTS + i] = member(cell_numbers[i], H5READER_FLOAT64,
                                         &part->cells->numbers[i], part->cell_count, sizeof(cell));
    }
    require(h5reader_read_columns(nodes, mine, columns, CELL_TEXTS + CELL_NUMBERS) == H5READER_OK);
}

static void load_synapses(h5reader_population *edges, const h5reader_selection *mine,
                          circuit_part *part) {
    h5reader_selection *rows = h5reader_afferent_edges_by_node(
        edges, mine, part->offsets, (part->cell_count + 1) * sizeof *part->offsets);
    require(rows != NULL);
    const uint64_t count = h5reader_selection_size(rows);
    part->synapses = job_allocate(count, sizeof(synapse));
    h5reader_column columns[SYNAPSE_NUMBERS];
    for (size_t i = 0; i < SYNAPSE_NUMBERS; i++) {
        columns[i] = member(synapse_numbers[i], H5READER_FLOAT64, &part->synapses->numbers[i],
                            count, sizeof(synapse));
    }
    require(h5reader_read_columns(edges, rows, columns, SYNAPSE_NUMBERS) == H5READER_OK);
    h5reader_selection_free(rows);
}

/* NULL if this file does not hold the nodes that the edges end at. */
static h5reader_population *open_targets(h5reader_file *file, const h5reader_population *edges) {
    const char *target = h5reader_describe_population(edges)->target;
    h5reader_population_list *list = h5reader_list_populations(file, H5READER_POPULATION_NODES);
    require(list != NULL);
    h5reader_population *nodes = NULL;
    for (size_t i = 0; target != NULL && i < list->count; i++) {
        if (strcmp(list->names[i], target) == 0) {
            nodes = h5reader_open_nodes(file, target);
            require(nodes != NULL);
        }
    }
    h5reader_population_list_free(list);
    return nodes;
}

circuit_part load_part(h5reader *reader, h5reader_file *file, const char *population) {
    h5reader_population *edges = h5reader_open_edges(file, population);
    require(edges != NULL);
    h5reader_population *nodes = open_targets(file, edges);
    uint64_t cells = nodes != NULL ? h5reader_describe_population(nodes)->size : 0;
    require(nodes != NULL || h5reader_count_targets(edges, &cells) == H5READER_OK);

    const uint64_t rank = (uint64_t)h5reader_rank(reader);
    h5reader_selection *mine =
        h5reader_select_strided(rank, cells, (uint64_t)h5reader_rank_count(reader));
    circuit_part part = {.cell_count = h5reader_selection_size(mine)};
    part.cells = job_allocate(part.cell_count, sizeof *part.cells);
    part.offsets = job_allocate(part.cell_count + 1, sizeof *part.offsets);
    if (nodes != NULL) {
        load_cells(nodes, mine, &part);
    }
    load_synapses(edges, mine, &part);

    h5reader_selection_free(mine);
    h5reader_close_population(nodes);
    h5reader_close_population(edges);
    return part;
}

void free_part(circuit_part *part) {
    for (size_t i = 0; i < part->cell_count; i++) {
        h5reader_free_strings(part->cells[i].texts, CELL_TEXTS);
    }
    free(part->cells);
    free(part->offsets);
    free(part->synapses);
}
