/* What the simulated jobs read. Each workload checks every value. */
#ifndef SIMULATION_WORKLOADS_H
#define SIMULATION_WORKLOADS_H

#include "rank.h"

/* The reader that a rank uses, and which part of the work it wants. One part is all of it. */
typedef struct {
    h5reader *reader;
    uint64_t part, part_count;
} share;

typedef struct {
    const char *name, *description;
    void (*write)(const char *path);
    void (*read)(share own); /* calls begin_timing and end_timing once */
} workload;

/* The last has no name. */
extern const workload workloads[];

/* The file that `write` made. Its made-up values begin where `write` says. */
extern stored_file input;

/* The time is from the last rank's start to the last rank's end. The last rank starts `delay`
 * seconds after the others. */
void begin_timing(double delay);

/* `bytes` is what the rank has read. */
void end_timing(uint64_t bytes);

#define must(call) require((call) == H5READER_OK, "%s", h5reader_error_message())
#define expect(condition) \
    require(condition, "rank %d read a wrong value, in %s", self->rank, __func__)

static inline void *made(const void *handle) {
    require(handle != NULL, "%s", h5reader_error_message());
    return (void *)handle;
}

/* ---- In sonata.c ---- */

void write_and_load_circuit(const char *path);
void load_circuit(share own);
void find_node_set(share own);
void read_report(share own);
void scan_spikes(share own);

/* ---- In inputs.c ---- */

enum { COLUMN_COUNT = 14, SMALL_COLUMN_COUNT = 256, SMALL_COLUMN_ROWS = 1 << 16 };
enum { BLOCK_EDGE = 16, OBJECT_COUNT = 120, ATTRIBUTE_SIZE = 8, ZONE_FIELDS = 3, FIELD_SIZE = 256 };
enum { GZIP_ROWS = 25000, STRING_COUNT = 2000, OUTPUT_NODES = 4096, REPORT_FRAMES = 16 };

/* Datasets "0", "1", ... of uint32, with made-up values. */
void write_columns(const char *path);
void write_small_columns(const char *path);
void write_mesh(const char *path); /* a cube of BLOCK_EDGE for each rank */
uint32_t made_up_value(size_t dataset, uint64_t index);

/* In these, each number is one more than its index among all of its kind. */
void write_tables(const char *path);     /* "gzip", and "strings" that spell those numbers */
void write_attributes(const char *path); /* "values", on the datasets objects/0, objects/1, ... */
void write_zones(const char *path);      /* zones/RANK/0, zones/RANK/1, ... */
void write_report(const char *path);     /* with one element a node */
void write_spikes(const char *path);     /* one for each node */

#endif
