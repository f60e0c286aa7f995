#include "circuit_table.h"

#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { BLOCK = 1024, FIRST_STREAM = 100 };

static const char population[] = "/nodes/cells";

typedef struct {
    const char *name;
    double least, most;
} number_column;

static const number_column numbers[] = {
    {"0/x", 0, 500},
    {"0/y", 0, 2000},
    {"0/z", 0, 500},
    {"0/orientation_w", -1, 1},
    {"0/orientation_x", -1, 1},
    {"0/orientation_y", -1, 1},
    {"0/orientation_z", -1, 1},
    {"0/dynamics_params/holding_current", -0.2, 0},
    {"0/dynamics_params/threshold_current", 0.05, 0.4},
};

static const char *const mtypes[] = {"L1_DAC", "L23_MC", "L23_PC", "L4_SS", "L5_TPC", "L6_IPC"};
static const char *const etypes[] = {"bNAC", "cACint", "cADpyr"};

static hsize_t block_rows(const circuit_writer *writer, uint64_t first) {
    const uint64_t left = writer->options->cells - first;
    return left < BLOCK ? left : BLOCK;
}

static circuit_table create_column(circuit_writer *writer, const char *name, hid_t type) {
    return circuit_create_table(writer, population, name, type, writer->options->cells, 1, false);
}

static void write_numbers(circuit_writer *writer, const number_column *column, uint64_t stream) {
    circuit_table table = create_column(writer, column->name, H5T_NATIVE_DOUBLE);
    for (uint64_t first = 0; first < writer->options->cells; first += BLOCK) {
        double values[BLOCK];
        for (size_t i = 0; i < BLOCK; i++) {
            const double share =
                circuit_fraction(circuit_random(writer->options, stream, first + i));
            values[i] = column->least + share * (column->most - column->least);
        }
        circuit_append(writer, &table, block_rows(writer, first), values);
    }
    circuit_close_table(writer, &table);
}

static void write_codes(circuit_writer *writer, const char *name, size_t kinds, uint64_t stream) {
    circuit_table table = create_column(writer, name, H5T_NATIVE_UINT32);
    for (uint64_t first = 0; first < writer->options->cells; first += BLOCK) {
        uint32_t codes[BLOCK];
        for (size_t i = 0; i < BLOCK; i++) {
            codes[i] = (uint32_t)(circuit_random(writer->options, stream, first + i) % kinds);
        }
        circuit_append(writer, &table, block_rows(writer, first), codes);
    }
    circuit_close_table(writer, &table);
}

static void write_library(circuit_writer *writer, const char *name, hid_t type,
                          const char *const *strings, size_t count) {
    circuit_table table = circuit_create_table(writer, population, name, type, count, 1, false);
    circuit_append(writer, &table, count, strings);
    circuit_close_table(writer, &table);
}

static void write_names(circuit_writer *writer, const char *name, hid_t type, const char *prefix,
                        uint64_t stream) {
    circuit_table table = create_column(writer, name, type);
    for (uint64_t first = 0; first < writer->options->cells; first += BLOCK) {
        char text[BLOCK][32];
        const char *strings[BLOCK];
        for (size_t i = 0; i < BLOCK; i++) {
            const uint64_t number = circuit_random(writer->options, stream, first + i) % 10000;
            snprintf(text[i], sizeof text[i], "%s_%u", prefix, (unsigned)number);
            strings[i] = text[i];
        }
        circuit_append(writer, &table, block_rows(writer, first), strings);
    }
    circuit_close_table(writer, &table);
}

void circuit_write_cells(circuit_writer *writer) {
    const hid_t text = circuit_string_type();
    uint64_t stream = FIRST_STREAM;
    write_codes(writer, "node_type_id", 1, stream++);
    write_codes(writer, "0/mtype", COUNT(mtypes), stream++);
    write_codes(writer, "0/etype", COUNT(etypes), stream++);
    write_library(writer, "0/@library/mtype", text, mtypes, COUNT(mtypes));
    write_library(writer, "0/@library/etype", text, etypes, COUNT(etypes));
    write_names(writer, "0/morphology", text, "morphology", stream++);
    write_names(writer, "0/model_template", text, "hoc:model", stream++);
    for (size_t i = 0; i < COUNT(numbers); i++) {
        write_numbers(writer, &numbers[i], stream++);
    }
    H5Tclose(text);
}
