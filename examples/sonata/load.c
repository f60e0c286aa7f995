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

circuit_input open_from_file(h5reader *reader, const char *path, const char *population) {
    h5reader_file *file = h5reader_open_file(reader, path);
    circuit_input input = {.edges = h5reader_open_edges(file, population)};
    require(input.edges != NULL);
    input.nodes = open_targets(file, input.edges);
    h5reader_close_file(file);
    return input;
}

circuit_input open_from_config(h5reader *reader, const char *path, const char *population,
                               const char *node_set) {
    h5reader_circuit *circuit = h5reader_open_circuit(reader, path);
    circuit_input input = {.edges = h5reader_circuit_edges(circuit, population)};
    require(input.edges != NULL);
    const char *target = h5reader_describe_population(input.edges)->target;
    if (target != NULL || node_set != NULL) {
        input.nodes = h5reader_circuit_nodes(circuit, target);
        require(input.nodes != NULL);
    }
    if (node_set != NULL) {
        input.cells = h5reader_circuit_node_set(circuit, node_set, input.nodes);
        require(input.cells != NULL);
    }
    h5reader_close_circuit(circuit);
    return input;
}

void close_input(circuit_input *input) {
    h5reader_selection_free(input->cells);
    h5reader_close_population(input->nodes);
    h5reader_close_population(input->edges);
}

/* The ranks take the cells in turn. */
static h5reader_selection *deal_cells(h5reader *reader, const circuit_input *input) {
    const uint64_t rank = (uint64_t)h5reader_rank(reader);
    const uint64_t ranks = (uint64_t)h5reader_rank_count(reader);
    uint64_t size = input->nodes != NULL ? h5reader_describe_population(input->nodes)->size : 0;
    require(input->nodes != NULL || h5reader_count_targets(input->edges, &size) == H5READER_OK);
    if (input->cells == NULL) {
        return h5reader_select_strided(rank, size, ranks);
    }
    const uint64_t count = h5reader_selection_size(input->cells);
    uint64_t *ids = job_allocate(count, sizeof *ids);
    require(h5reader_selection_indices(input->cells, size, ids, count * sizeof *ids) ==
            H5READER_OK);
    size_t kept = 0;
    for (uint64_t i = rank; i < count; i += ranks) {
        ids[kept++] = ids[i];
    }
    h5reader_selection *mine = h5reader_select_indices(ids, kept);
    free(ids);
    return mine;
}

circuit_part load_part(h5reader *reader, const circuit_input *input) {
    h5reader_selection *mine = deal_cells(reader, input);
    circuit_part part = {.cell_count = h5reader_selection_size(mine)};
    part.cells = job_allocate(part.cell_count, sizeof *part.cells);
    part.offsets = job_allocate(part.cell_count + 1, sizeof *part.offsets);
    if (input->nodes != NULL) {
        load_cells(input->nodes, mine, &part);
    }
    load_synapses(input->edges, mine, &part);
    h5reader_selection_free(mine);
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
