/* SONATA files whose contents the tests know, and readers to try them with. */
#ifndef TESTS_SONATA_FIXTURES_H
#define TESTS_SONATA_FIXTURES_H

#include "support.h"

#include <h5reader/circuit.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Every backend, and the collective one without collective reads or metadata. */
enum { READER_COUNT = TEST_BACKEND_COUNT + 2 };
h5reader_file *open_with_reader(const char *path, uint64_t reader);

/* Ids as a test asks for them, and the same as a selection. */
typedef struct {
    uint64_t *ids;
    size_t count;
    h5reader_selection *selection;
} id_choice;

/* Differs from rank to rank: none, all below `extent`, a stride, or ids below `limit` in any order
 * and with repeats. */
id_choice choose_ids(uint64_t seed, uint64_t extent, uint64_t limit);
id_choice choose_these(const uint64_t *ids, size_t count);
bool is_chosen(const id_choice *choice, uint64_t id);
void free_choice(id_choice *choice);

#define SELECT(...) \
    h5reader_select_indices((uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))

/* Replaces a one-axis dataset, or with `width` 2 a table, of an existing file. */
void replace_integers(const char *path, const char *name, size_t rows, size_t width,
                      const int64_t *values);
void remove_object(const char *path, const char *name);

/* ---- /edges/e: edge i has the "weight" i / 2 ---- */

typedef struct {
    const char *index_group; /* NULL: no index */
    const char *node_table;
    bool signed_ids, sorted, chunked;
    size_t edge_count;
} edge_variant;

enum { EDGE_NODES = 40 };

/* The target or the source of an edge. Some nodes have none. */
uint64_t edge_node(const edge_variant *variant, bool afferent, uint64_t edge);
void write_edge_file(const char *path, const edge_variant *variant);
void write_plain_edges(const char *path);

/* Checks both forms of lookup against a scan of `ids`, the id column of that side. */
void check_lookup(h5reader_population *edges, bool afferent, const uint64_t *ids, uint64_t seed);

/* ---- /nodes/n ----
 *
 * Every group has x (i + 0.25), name ("cell i"), position (3 wide: 10 * i + axis),
 * dynamics_params/current (-i) and mtype (with a library of its own). Only group 0 has layer. */

enum { NODE_COUNT = 60, MTYPES = 3 };

typedef enum {
    NO_GROUP_COLUMNS,
    ONE_GROUP_REVERSED, /* node_group_index is not the node's id */
    THREE_GROUPS        /* 0, 2 and 10, beside the empty group 5 */
} group_layout;

/* 0, 1 or 2: the group's place among those with rows. */
size_t node_group(group_layout layout, uint64_t node);
const char *node_mtype(group_layout layout, uint64_t node);
void write_node_file(const char *path, group_layout layout);
void write_grouped_nodes(const char *path);

/* ---- /report/r: frame f is at time 10 + f / 10, and holds 1000 * f + column ---- */

enum { REPORT_NODES = 12, REPORT_FRAMES = 50 };

typedef struct {
    const char *pointers;
    bool unsorted, float64, float32_time, chunked, no_last_pointer;
} report_variant;

uint64_t report_node(const report_variant *variant, size_t place);

/* The node at `place` has place % 4 elements, whose ids are 7 * column. */
uint64_t report_first_column(size_t place);
void write_report_file(const char *path, const report_variant *variant);
void write_plain_report(const char *path);

/* ---- /spikes/s, or /spikes ---- */

enum { SPIKE_NODES = 200, SPIKE_DURATION = 1000 };

typedef struct {
    const char *sorting; /* the attribute; NULL: absent */
    h5reader_spike_order order;
    bool as_enum, flat;
    size_t count;
} spike_variant;

uint64_t spike_node(const spike_variant *variant, uint64_t row);
double spike_time(const spike_variant *variant, uint64_t row);
void write_spike_file(const char *path, const spike_variant *variant);
void write_plain_spikes(const char *path);

/* Checks a read against a plain loop over the whole table. */
void check_spikes(h5reader_spikes *spikes, const uint64_t *ids, const double *times,
                  const id_choice *nodes, double start, double stop);

/* ---- Circuits. All of these are collective ---- */

/* Gives the path of a scratch file with this text. */
const char *write_text(const char *name, const char *text);

/* Gives the path of a config that names the grouped nodes, this type table and these node sets. */
const char *write_typed_circuit(const char *type_table, const char *node_sets);

/* Through a reader of its own. NULL after a failure. */
h5reader_circuit *open_test_circuit(const char *config, const char *options);

/* ---- A small file of each kind ---- */

enum { NODES, EDGES, UNINDEXED, REPORT, SPIKES, KINDS };

typedef struct {
    h5reader_file *files[KINDS];
    h5reader_population *nodes, *edges, *unindexed;
    h5reader_report *report;
    h5reader_spikes *spikes;
} every_kind;

/* A CMocka group set-up. */
int write_every_kind(void **state);
every_kind open_every_kind(const char *options);
void close_every_kind(const every_kind *all);

/* Collective. Rank 0 runs the statement while the others wait, before and after. */
#define ON_RANK_0(statement)    \
    do {                        \
        test_barrier();         \
        if (test_rank() == 0) { \
            statement;          \
        }                       \
        test_barrier();         \
    } while (0)

#endif
