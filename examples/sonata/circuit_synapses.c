/* A cell's synapses fall into connections, of about five synapses from one source. Connection j of
 * n takes its source from the jth nth of the cells. So the connections that start in a block of
 * cells can be listed without visiting the others, and the efferent index needs no sort. */
#include "circuit_table.h"

#include <stdlib.h>

enum { ID_COLUMNS = 2, BLOCK_ROWS = 1 << 20, SYNAPSES_PER_CONNECTION = 5 };
enum { DEGREE_STREAM = CIRCUIT_SYNAPSE_COLUMNS, SOURCE_STREAM };

const char *const circuit_synapse_columns[CIRCUIT_SYNAPSE_COLUMNS] = {
    "target_node_id",      "source_node_id",           "conductance",       "delay",
    "decay_time",          "depression_time",          "facilitation_time", "u_syn",
    "u_hill_coefficient",  "conductance_scale_factor", "n_rrp_vesicles",    "syn_type_id",
    "afferent_section_id", "afferent_section_pos",
};

static const struct {
    double least, most;
    bool whole;
} parameters[CIRCUIT_SYNAPSE_COLUMNS - ID_COLUMNS] = {
    {0.1, 2, false}, {0.1, 5, false},   {1.5, 9, false}, {300, 900, false},
    {10, 50, false}, {0.1, 0.6, false}, {1, 3, false},   {0.5, 1, false},
    {1, 5, true},    {0, 128, true},    {0, 400, true},  {0, 1, false},
};

static const char population[] = "/edges/synapses";

typedef struct {
    circuit_writer *writer;
    uint64_t cells;
    uint64_t *first_edge; /* of each cell, then the number of edges */
    uint64_t connections;
} wiring;

typedef struct {
    uint64_t begin, end;
} pair;

static uint64_t connection_count(const wiring *net, uint64_t target) {
    const uint64_t synapses = net->first_edge[target + 1] - net->first_edge[target];
    const uint64_t count = (synapses + SYNAPSES_PER_CONNECTION - 1) / SYNAPSES_PER_CONNECTION;
    return count < net->cells ? count : net->cells;
}

/* Gives the source of connection j of the target's `count`. */
static uint64_t connection(const wiring *net, uint64_t target, uint64_t j, uint64_t count,
                           pair *edges) {
    const uint64_t first = net->first_edge[target];
    const uint64_t synapses = net->first_edge[target + 1] - first;
    *edges = (pair){first + j * synapses / count, first + (j + 1) * synapses / count};
    const uint64_t lowest = j * net->cells / count;
    const uint64_t choices = (j + 1) * net->cells / count - lowest;
    return lowest + circuit_random(net->writer->options, SOURCE_STREAM, edges->begin) % choices;
}

static void wire(wiring *net) {
    const circuit_options *options = net->writer->options;
    const uint64_t spread = options->synapses_per_cell / 2;
    for (uint64_t cell = 0; cell < net->cells; cell++) {
        net->first_edge[cell + 1] = net->first_edge[cell] + options->synapses_per_cell - spread +
                                    circuit_random(options, DEGREE_STREAM, cell) % (2 * spread + 1);
        net->connections += connection_count(net, cell);
    }
}

static void fill_ids(const wiring *net, pair cells, bool sources, uint64_t *ids) {
    for (uint64_t target = cells.begin; target < cells.end; target++) {
        const uint64_t count = connection_count(net, target);
        for (uint64_t j = 0; j < count; j++) {
            pair edges;
            const uint64_t source = connection(net, target, j, count, &edges);
            for (uint64_t edge = edges.begin; edge < edges.end; edge++) {
                *ids++ = sources ? source : target;
            }
        }
    }
}

static void fill_parameter(const circuit_options *options, size_t column, pair edges, void *out) {
    const double least = parameters[column - ID_COLUMNS].least;
    const double span = parameters[column - ID_COLUMNS].most - least;
    const bool whole = parameters[column - ID_COLUMNS].whole;
    for (uint64_t i = 0; i < edges.end - edges.begin; i++) {
        const double value =
            least + span * circuit_fraction(circuit_random(options, column, edges.begin + i));
        if (whole) {
            ((uint32_t *)out)[i] = (uint32_t)value;
        } else {
            ((float *)out)[i] = (float)value;
        }
    }
}

static circuit_table create_column(const wiring *net, size_t column) {
    const char *name = circuit_synapse_columns[column];
    const uint64_t rows = net->first_edge[net->cells];
    if (column >= ID_COLUMNS) {
        const bool whole = parameters[column - ID_COLUMNS].whole;
        return circuit_create_table(net->writer, "/edges/synapses/0", name,
                                    whole ? H5T_NATIVE_UINT32 : H5T_NATIVE_FLOAT, rows, 1, true);
    }
    const circuit_table table =
        circuit_create_table(net->writer, population, name, H5T_NATIVE_UINT64, rows, 1, true);
    circuit_label(net->writer, &table, "node_population", "cells");
    return table;
}

static void write_columns(const wiring *net) {
    circuit_writer *writer = net->writer;
    const uint64_t most = writer->options->synapses_per_cell * 3 / 2 + 1;
    const uint64_t step = BLOCK_ROWS / most + 1;
    uint64_t *buffer = circuit_allocate(writer, step * most, sizeof *buffer);
    for (size_t column = 0; buffer != NULL && column < CIRCUIT_SYNAPSE_COLUMNS; column++) {
        circuit_table table = create_column(net, column);
        for (uint64_t cell = 0; !writer->failed && cell < net->cells; cell += step) {
            const pair cells = {cell, cell + step < net->cells ? cell + step : net->cells};
            const pair edges = {net->first_edge[cells.begin], net->first_edge[cells.end]};
            if (column < ID_COLUMNS) {
                fill_ids(net, cells, column == 1, buffer);
            } else {
                fill_parameter(writer->options, column, edges, buffer);
            }
            circuit_append(writer, &table, edges.end - edges.begin, buffer);
        }
        circuit_close_table(writer, &table);
    }
    free(buffer);
}

static void write_afferent_index(const wiring *net) {
    static const char group[] = "/edges/synapses/indices/target_to_source";
    circuit_writer *writer = net->writer;
    pair *pairs = circuit_allocate(writer, net->cells, sizeof *pairs);
    for (int of_edges = 0; pairs != NULL && of_edges < 2; of_edges++) {
        for (uint64_t cell = 0; cell < net->cells; cell++) {
            pairs[cell] = of_edges ? (pair){net->first_edge[cell], net->first_edge[cell + 1]}
                                   : (pair){cell, cell + 1};
        }
        circuit_table table =
            circuit_create_table(writer, group, of_edges ? "range_to_edge_id" : "node_id_to_ranges",
                                 H5T_NATIVE_UINT64, net->cells, 2, false);
        circuit_append(writer, &table, net->cells, pairs);
        circuit_close_table(writer, &table);
    }
    free(pairs);
}

/* Advances rows[source].end for each connection from these sources, and stores the connection there
 * if there is a table, which starts at row `first_row`. */
static void list_connections(const wiring *net, pair sources, pair *rows, pair *table,
                             uint64_t first_row) {
    for (uint64_t target = 0; target < net->cells; target++) {
        const uint64_t count = connection_count(net, target);
        for (uint64_t j = sources.begin * count / net->cells; j < count; j++) {
            pair edges;
            const uint64_t source = connection(net, target, j, count, &edges);
            if (source >= sources.end) {
                break;
            }
            if (source >= sources.begin && table != NULL) {
                table[rows[source].end - first_row] = edges;
            }
            rows[source].end += source >= sources.begin;
        }
    }
}

static void append_connections(const wiring *net, pair sources, pair *rows, circuit_table *table) {
    list_connections(net, sources, rows, NULL, 0);
    uint64_t count = 0;
    for (uint64_t source = sources.begin; source < sources.end; source++) {
        const uint64_t first = table->written + count;
        count += rows[source].end;
        rows[source] = (pair){first, first};
    }
    pair *block = circuit_allocate(net->writer, count, sizeof *block);
    if (block != NULL) {
        list_connections(net, sources, rows, block, table->written);
        circuit_append(net->writer, table, count, block);
    }
    free(block);
}

static void write_efferent_index(const wiring *net) {
    static const char group[] = "/edges/synapses/indices/source_to_target";
    circuit_writer *writer = net->writer;
    const uint64_t step = net->cells / (net->connections / (BLOCK_ROWS + net->cells) + 1) + 1;
    pair *rows = circuit_allocate(writer, net->cells, sizeof *rows);
    circuit_table table = circuit_create_table(writer, group, "range_to_edge_id", H5T_NATIVE_UINT64,
                                               net->connections, 2, false);
    for (uint64_t cell = 0; rows != NULL && !writer->failed && cell < net->cells; cell += step) {
        const pair sources = {cell, cell + step < net->cells ? cell + step : net->cells};
        append_connections(net, sources, rows, &table);
    }
    circuit_close_table(writer, &table);
    table = circuit_create_table(writer, group, "node_id_to_ranges", H5T_NATIVE_UINT64, net->cells,
                                 2, false);
    circuit_append(writer, &table, net->cells, rows);
    circuit_close_table(writer, &table);
    free(rows);
}

void circuit_write_synapses(circuit_writer *writer) {
    const uint64_t cells = writer->options->cells;
    wiring net = {writer, cells, circuit_allocate(writer, cells + 1, sizeof(uint64_t)), 0};
    if (net.first_edge == NULL) {
        return;
    }
    wire(&net);
    write_columns(&net);
    write_afferent_index(&net);
    write_efferent_index(&net);
    /* Never written, so it takes no space and reads as 0. */
    const circuit_table types = circuit_create_table(
        writer, population, "edge_type_id", H5T_NATIVE_INT64, net.first_edge[cells], 1, false);
    circuit_close_table(writer, &types);
    free(net.first_edge);
}
