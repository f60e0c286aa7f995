/* The workloads that read SONATA files. */
#include "circuit.h"
#include "load.h"
#include "workloads.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CIRCUIT_CELLS = 60000 };

/* As one process loads it from the real file, before the simulation starts. */
static circuit_part whole_circuit;
static h5reader *one_process;

void write_and_load_circuit(const char *path) {
    require(
        write_circuit(path, &(circuit_options){.cells = CIRCUIT_CELLS, .synapses_per_cell = 40}),
        "cannot write the circuit");
    one_process = h5reader_create("threads=1");
    circuit_input opened = open_from_file(one_process, path, NULL);
    whole_circuit = load_part(one_process, &opened);
    close_input(&opened);
}

static void expect_cell(const circuit_part *part, size_t index, uint64_t id) {
    const cell *expected = &whole_circuit.cells[id];
    const uint64_t count = whole_circuit.offsets[id + 1] - whole_circuit.offsets[id];
    for (size_t i = 0; i < CELL_TEXTS; i++) {
        expect(strcmp(part->cells[index].texts[i], expected->texts[i]) == 0);
    }
    for (size_t i = 0; i < CELL_NUMBERS; i++) {
        expect(part->cells[index].numbers[i] == expected->numbers[i]);
    }
    expect(part->offsets[index + 1] - part->offsets[index] == count);
    expect(memcmp(&part->synapses[part->offsets[index]],
                  &whole_circuit.synapses[whole_circuit.offsets[id]],
                  count * sizeof(synapse)) == 0);
}

/* As examples/sonata does. */
void load_circuit(share own) {
    begin_timing(0);
    h5reader_file *file = made(open_stored(own.reader, &input, 0));
    circuit_input opened = {made(h5reader_open_edges(file, NULL)),
                            made(h5reader_open_nodes(file, NULL)), NULL};
    /* The cells are dealt here, and the example is told that there is one rank to load them. */
    opened.cells = h5reader_select_strided(own.part, CIRCUIT_CELLS, own.part_count);
    circuit_part part = load_part(one_process, &opened);
    end_timing(part.cell_count * sizeof(cell) + part.offsets[part.cell_count] * sizeof(synapse));
    for (size_t i = 0; i < part.cell_count; i++) {
        expect_cell(&part, i, own.part + i * own.part_count);
    }
    free_part(&part);
    close_input(&opened);
    h5reader_close_file(file);
}

/* A file that has this text, and goes when the process ends. */
static void write_text(const char *text, char path[32]) {
    FILE *file = made(tmpfile());
    require(fputs(text, file) >= 0 && fflush(file) == 0, "cannot write a temporary file");
    (void)snprintf(path, 32, "/proc/self/fd/%d", fileno(file));
}

void find_node_set(share own) {
    static char config[32];
    static char sets[32];
    static uint64_t expected_count;
    if (config[0] == '\0') {
        write_text("{\"networks\": {\"nodes\": [], \"edges\": []}}", config);
        write_text("{\"rim\": {\"x\": {\"$gt\": 499}}}", sets);
        for (size_t i = 0; i < CIRCUIT_CELLS; i++) {
            expected_count += whole_circuit.cells[i].numbers[0] > 499;
        }
    }
    h5reader_circuit *circuit = made(h5reader_open_circuit(own.reader, config));
    must(h5reader_circuit_add_node_sets(circuit, sets));
    h5reader_file *file = made(open_stored(own.reader, &input, 0));
    h5reader_population *nodes = made(h5reader_open_nodes(file, NULL));
    begin_timing(0);
    h5reader_selection *rim = made(h5reader_circuit_node_set(circuit, "rim", nodes));
    end_timing(8 * expected_count);
    uint64_t *ids = zeros(expected_count, sizeof *ids);
    expect(h5reader_selection_size(rim) == expected_count);
    must(h5reader_selection_indices(rim, CIRCUIT_CELLS, ids, 8 * expected_count));
    for (size_t i = 0; i < expected_count; i++) {
        expect(whole_circuit.cells[ids[i]].numbers[0] > 499 && (i == 0 || ids[i] > ids[i - 1]));
    }
    free(ids);
    h5reader_selection_free(rim);
    h5reader_close_population(nodes);
    h5reader_close_file(file);
    h5reader_close_circuit(circuit);
}

/* One node or, for the one part that is all of the work, every node. */
static h5reader_selection *select_nodes(share own) {
    const uint64_t first = own.part % OUTPUT_NODES;
    return made(h5reader_select_strided(first, own.part_count > 1 ? first + 1 : OUTPUT_NODES, 1));
}

void read_report(share own) {
    h5reader_selection *nodes = select_nodes(own);
    begin_timing(0);
    h5reader_file *file = made(open_stored(own.reader, &input, 0));
    h5reader_report *report = made(h5reader_open_report(file, NULL));
    h5reader_frames *frames =
        made(h5reader_read_report(report, nodes, -INFINITY, INFINITY, 1, H5READER_FLOAT64));
    end_timing(8 * frames->frame_count * frames->element_count);
    const double *value = frames->values;
    expect(frames->frame_count == REPORT_FRAMES &&
           frames->element_count == h5reader_selection_size(nodes));
    for (uint64_t frame = 0; frame < REPORT_FRAMES; frame++) {
        for (uint64_t i = 0; i < frames->element_count; i++) {
            expect(*value++ == (double)(frame * OUTPUT_NODES + own.part % OUTPUT_NODES + i + 1));
        }
    }
    h5reader_frames_free(frames);
    h5reader_close_report(report);
    h5reader_close_file(file);
    h5reader_selection_free(nodes);
}

void scan_spikes(share own) {
    h5reader_selection *nodes = select_nodes(own);
    begin_timing(0);
    h5reader_file *file = made(open_stored(own.reader, &input, 0));
    h5reader_spikes *spikes = made(h5reader_open_spikes(file, NULL));
    h5reader_spike_list *list = made(h5reader_read_spikes(spikes, nodes, -INFINITY, INFINITY));
    end_timing(16 * list->count);
    expect(list->count == h5reader_selection_size(nodes));
    for (uint64_t i = 0; i < list->count; i++) {
        const uint64_t id = own.part % OUTPUT_NODES + i;
        expect(list->node_ids[i] == id && list->times[i] == (double)(id + 1));
    }
    h5reader_spike_list_free(list);
    h5reader_close_spikes(spikes);
    h5reader_close_file(file);
    h5reader_selection_free(nodes);
}
