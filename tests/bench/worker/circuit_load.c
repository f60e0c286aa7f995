/* A simulator's whole start: each rank loads the attributes of cells[rank::size], finds their edges
 * through the index, and loads the synapse columns into records of doubles. All of it is timed. */
#include "circuit.h"
#include "contest.h"
#include "parallel.h"
#include "team.h"
#include "workloads.h"

#include <h5reader/sonata.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CELL_GROUP "/nodes/cells/0/"
#define INDEX_GROUP "/edges/synapses/indices/target_to_source/"

enum { CELLS = 31000, SYNAPSES_A_CELL = 1200, ID_COLUMNS = 2 };

static const char *const cell_texts[] = {"morphology", "model_template", "mtype", "etype"};
enum { FIRST_LIBRARY_TEXT = 2 };

static const char *const cell_numbers[] = {"x",
                                           "y",
                                           "z",
                                           "orientation_w",
                                           "orientation_x",
                                           "orientation_y",
                                           "orientation_z",
                                           "dynamics_params/holding_current",
                                           "dynamics_params/threshold_current"};

typedef struct {
    char *texts[LENGTH_OF(cell_texts)];
    double numbers[LENGTH_OF(cell_numbers)];
} cell;

typedef struct {
    double values[CIRCUIT_SYNAPSE_COLUMNS];
} synapse;

typedef struct {
    char *path;
    picks own_cells;
    cell *cells;
    synapse *synapses;
    size_t synapse_count;
    uint64_t text_checksum; /* of the last run */
    uint64_t first_checksum;
    bool has_run;
} workload;

static h5reader_column record_column(const char *name, h5reader_type type, void *member,
                                     size_t record_bytes, size_t count) {
    return (h5reader_column){.struct_size = sizeof(h5reader_column),
                             .name = name,
                             .type = type,
                             .out = member,
                             .out_bytes = (count - 1) * record_bytes + h5reader_type_size(type),
                             .out_stride = record_bytes};
}

static void load_cells(const workload *work, h5reader_file *file, const h5reader_selection *own) {
    h5reader_column columns[LENGTH_OF(cell_texts) + LENGTH_OF(cell_numbers)];
    h5reader_column *next = columns;
    size_t count = work->own_cells.count;
    for (size_t text = 0; text < LENGTH_OF(cell_texts); text++) {
        *next++ = record_column(cell_texts[text], H5READER_STRING,
                                (void *)&work->cells->texts[text], sizeof(cell), count);
    }
    for (size_t number = 0; number < LENGTH_OF(cell_numbers); number++) {
        *next++ = record_column(cell_numbers[number], H5READER_FLOAT64,
                                &work->cells->numbers[number], sizeof(cell), count);
    }
    h5reader_population *nodes = h5reader_open_nodes(file, "cells");
    require(h5reader_read_columns(nodes, own, columns, LENGTH_OF(columns)) == H5READER_OK);
    h5reader_close_population(nodes);
}

static void load_synapses(const workload *work, h5reader_file *file,
                          const h5reader_selection *own) {
    h5reader_column columns[CIRCUIT_SYNAPSE_COLUMNS];
    for (size_t column = 0; column < CIRCUIT_SYNAPSE_COLUMNS; column++) {
        columns[column] =
            record_column(circuit_synapse_columns[column], H5READER_FLOAT64,
                          &work->synapses->values[column], sizeof(synapse), work->synapse_count);
    }
    h5reader_population *edges = h5reader_open_edges(file, "synapses");
    h5reader_selection *afferent = h5reader_afferent_edges(edges, own);
    require(h5reader_read_columns(edges, afferent, columns, LENGTH_OF(columns)) == H5READER_OK);
    h5reader_selection_free(afferent);
    h5reader_close_population(edges);
}

static void load_with_h5reader(const workload *work, trial *run) {
    h5reader *reader = h5reader_create_mpi(MPI_COMM_WORLD, run->options);
    h5reader_file *file = h5reader_open_file(reader, work->path);
    h5reader_selection *own = select_picks(&work->own_cells);
    load_cells(work, file, own);
    load_synapses(work, file, own);
    keep_statistics(run, file);
    h5reader_selection_free(own);
    h5reader_close_file(file);
    h5reader_destroy(reader);
}

static hid_t open_in(hid_t file, const char *group, const char *name) {
    char path[256];
    snprintf(path, sizeof path, "%s%s", group, name);
    return checked(H5Dopen2(file, path, H5P_DEFAULT));
}

/* Reads in the stored type, since a conversion would make HDF5 read independently, and widens the
 * values into one member of each record. Closes the dataset. */
static void read_into_records(hid_t dataset, const selected_rows *rows, size_t count, void *scratch,
                              double *member, size_t stride) {
    hid_t type = checked(H5Dget_type(dataset));
    read_rows(dataset, rows, type, scratch);
#define WIDEN(native, c_type)                                                \
    if (H5Tequal(type, native) > 0) {                                        \
        for (; done < count; done++) {                                       \
            member[done * stride] = (double)((const c_type *)scratch)[done]; \
        }                                                                    \
    }
    size_t done = 0;
    WIDEN(H5T_NATIVE_FLOAT, float)
    WIDEN(H5T_NATIVE_DOUBLE, double)
    WIDEN(H5T_NATIVE_INT32, int32_t)
    WIDEN(H5T_NATIVE_UINT32, uint32_t)
    WIDEN(H5T_NATIVE_UINT64, uint64_t)
#undef WIDEN
    require(done == count);
    H5Tclose(type);
    H5Dclose(dataset);
}

/* HDF5 never reads strings collectively, and would make a request for each selected one. So every
 * rank reads the whole table, and copies the strings at `places`. */
static void pick_texts(const workload *work, hid_t file, const char *group, size_t text,
                       const uint64_t *places) {
    hid_t dataset = open_in(file, group, cell_texts[text]);
    hid_t type = checked(H5Dget_type(dataset));
    hid_t space = checked(H5Dget_space(dataset));
    size_t size = (size_t)checked(H5Sget_simple_extent_npoints(space));
    char **strings = allocate(size, sizeof(char *));
    checked(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, (void *)strings));
    for (size_t row = 0; row < work->own_cells.count; row++) {
        require(places[row] < size);
        work->cells[row].texts[text] = strdup(strings[places[row]]);
    }
    for (size_t place = 0; place < size; place++) {
        H5free_memory(strings[place]);
    }
    free((void *)strings);
    H5Sclose(space);
    H5Tclose(type);
    H5Dclose(dataset);
}

static void read_texts(const workload *work, hid_t file, const selected_rows *rows) {
    size_t count = work->own_cells.count;
    uint64_t *places = allocate(count, sizeof *places);
    uint32_t *codes = allocate(count, sizeof *codes);
    for (size_t text = 0; text < LENGTH_OF(cell_texts); text++) {
        bool coded = text >= FIRST_LIBRARY_TEXT;
        if (coded) {
            hid_t dataset = open_in(file, CELL_GROUP, cell_texts[text]);
            read_rows(dataset, rows, H5T_NATIVE_UINT32, codes);
            H5Dclose(dataset);
        }
        for (size_t row = 0; row < count; row++) {
            places[row] = coded ? codes[row] : pick_at(&work->own_cells, row).begin;
        }
        pick_texts(work, file, coded ? CELL_GROUP "@library/" : CELL_GROUP, text, places);
    }
    free(codes);
    free(places);
}

static void read_cells(const workload *work, hid_t file) {
    hid_t first = open_in(file, CELL_GROUP, cell_numbers[0]);
    selected_rows rows = select_rows(first, &work->own_cells);
    H5Dclose(first);
    read_texts(work, file, &rows);
    void *scratch = allocate(work->own_cells.count, sizeof(double));
    for (size_t number = 0; number < LENGTH_OF(cell_numbers); number++) {
        read_into_records(open_in(file, CELL_GROUP, cell_numbers[number]), &rows,
                          work->own_cells.count, scratch, &work->cells->numbers[number],
                          sizeof(cell) / sizeof(double));
    }
    free(scratch);
    close_rows(&rows);
}

/* The ranges that these rows of an index table hold. */
static picks follow_index(hid_t file, const char *name, const picks *wanted) {
    hid_t dataset = open_in(file, INDEX_GROUP, name);
    selected_rows rows = select_rows(dataset, wanted);
    picks found = {.ranges = allocate(wanted->row_size, sizeof(h5reader_range))};
    read_rows(dataset, &rows, H5T_NATIVE_UINT64, found.ranges);
    for (size_t row = 0; row < wanted->row_size; row++) {
        h5reader_range range = found.ranges[row];
        if (range.begin < range.end) {
            found.ranges[found.count++] = range;
            found.row_size += range.end - range.begin;
        }
    }
    close_rows(&rows);
    H5Dclose(dataset);
    return found;
}

static picks find_afferent(hid_t file, const picks *cells) {
    picks ranges = follow_index(file, "node_id_to_ranges", cells);
    picks edges = follow_index(file, "range_to_edge_id", &ranges);
    free_picks(&ranges);
    return edges;
}

static bool read_synapses(const workload *work, hid_t file, const trial *run) {
    picks edges = find_afferent(file, &work->own_cells);
    require(edges.row_size == work->synapse_count);
    void *scratch = allocate(edges.row_size, sizeof(uint64_t));
    selected_rows rows = {0};
    size_t column = 0;
    for (; column < CIRCUIT_SYNAPSE_COLUMNS && !is_overdue(run); column++) {
        const char *group = column < ID_COLUMNS ? "/edges/synapses/" : "/edges/synapses/0/";
        hid_t dataset = open_in(file, group, circuit_synapse_columns[column]);
        if (column == 0) {
            rows = select_rows(dataset, &edges);
        }
        read_into_records(dataset, &rows, edges.row_size, scratch, &work->synapses->values[column],
                          CIRCUIT_SYNAPSE_COLUMNS);
    }
    close_rows(&rows);
    free(scratch);
    free_picks(&edges);
    return column == CIRCUIT_SYNAPSE_COLUMNS;
}

static void load(void *context, trial *run) {
    if (run->options) {
        load_with_h5reader(context, run);
        return;
    }
    const workload *work = context;
    hid_t file = open_on_every_rank(run->reader, work->path);
    read_cells(work, file);
    run->gave_up = !read_synapses(work, file, run);
    H5Fclose(file);
}

static uint64_t mix(uint64_t checksum, uint64_t word) {
    checksum = (checksum ^ word) * 0x9E3779B97F4A7C15U;
    return checksum << 29U | checksum >> 35U;
}

static uint64_t mix_doubles(uint64_t checksum, const double *values, size_t count) {
    uint64_t sum = 0;
    for (size_t index = 0; index < count; index++) {
        uint64_t bits = 0;
        memcpy(&bits, &values[index], sizeof bits);
        sum += mix(index, bits);
    }
    return mix(checksum, sum);
}

static void consume_texts(void *context, trial *run) {
    if (is_limit(run->reader)) {
        return;
    }
    workload *work = context;
    work->text_checksum = 0;
    for (size_t row = 0; row < work->own_cells.count; row++) {
        for (size_t text = 0; text < LENGTH_OF(cell_texts); text++) {
            for (const char *letter = work->cells[row].texts[text]; *letter != '\0'; letter++) {
                work->text_checksum = mix(work->text_checksum, (unsigned char)*letter);
            }
            free(work->cells[row].texts[text]);
        }
    }
}

/* Every run of every reader must give what the first did. */
static bool is_right(void *context) {
    workload *work = context;
    uint64_t checksum = work->text_checksum;
    for (size_t row = 0; row < work->own_cells.count; row++) {
        checksum = mix_doubles(checksum, work->cells[row].numbers, LENGTH_OF(cell_numbers));
    }
    for (size_t row = 0; row < work->synapse_count; row++) {
        checksum = mix_doubles(checksum, work->synapses[row].values, CIRCUIT_SYNAPSE_COLUMNS);
    }
    if (!work->has_run) {
        work->first_checksum = checksum;
        work->has_run = true;
    }
    return checksum == work->first_checksum;
}

static void write_file(const char *path, const void *context) {
    require(write_circuit(path, context));
}

static size_t count_synapses(const workload *work) {
    h5reader *reader = h5reader_create_mpi(MPI_COMM_WORLD, "backend=collective");
    h5reader_file *file = h5reader_open_file(reader, work->path);
    h5reader_population *edges = h5reader_open_edges(file, "synapses");
    h5reader_selection *own = select_picks(&work->own_cells);
    h5reader_selection *afferent = h5reader_afferent_edges(edges, own);
    size_t count = h5reader_selection_size(afferent);
    require(count > 0);
    h5reader_selection_free(afferent);
    h5reader_selection_free(own);
    h5reader_close_population(edges);
    h5reader_close_file(file);
    h5reader_destroy(reader);
    return count;
}

void run_circuit(const settings *with) {
    team_start();
    size_t ranks = (size_t)team_size();
    circuit_options circuit = {.cells = scaled(with, CELLS), .synapses_per_cell = SYNAPSES_A_CELL};
    if (circuit.cells < ranks) {
        die("at this scale the circuit has fewer cells than ranks");
    }
    workload work = {.path = cached_file(with, "circuit", circuit.cells, write_file, &circuit)};
    work.own_cells = keep_hand(deal_blocks(circuit.cells, 1, 1, ranks), ranks, (size_t)team_rank());
    work.cells = allocate(work.own_cells.count, sizeof(cell));
    work.synapse_count = count_synapses(&work);
    work.synapses = allocate(work.synapse_count, sizeof(synapse));
    run_contest(with, &(contest){.path = work.path,
                                 .units = ranks,
                                 .context = &work,
                                 .out = work.synapses,
                                 .out_bytes = work.synapse_count * sizeof(synapse),
                                 .read = load,
                                 .close = consume_texts,
                                 .is_right = is_right});
    free(work.synapses);
    free(work.cells);
    free_picks(&work.own_cells);
    free(work.path);
}
