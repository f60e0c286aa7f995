/* SONATA circuits, reports and spikes, on any backend.
 *
 * The rules of <h5reader.h> hold. Calls marked "a read" are collective exactly when
 * h5reader_read_selection is; each rank passes its own selection, which may be empty. Selections
 * have one axis. An open handle keeps its file usable, and never changes, so threads may share it
 * as they may the file. The library owns the structs that it returns, and later releases may add
 * members at their ends. */
#ifndef H5READER_SONATA_H
#define H5READER_SONATA_H

#include <h5reader.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct h5reader_population h5reader_population;
typedef struct h5reader_report h5reader_report;
typedef struct h5reader_spikes h5reader_spikes;

/* ---- What a file holds ---- */

typedef enum {
    H5READER_POPULATION_NODES = 0,
    H5READER_POPULATION_EDGES = 1,
    H5READER_POPULATION_REPORT = 2,
    H5READER_POPULATION_SPIKES = 3
} h5reader_population_kind;

typedef struct {
    size_t count;
    const char *const *names; /* in strcmp order; "" for the unnamed one of an older layout */
} h5reader_population_list;

/* Collective. A file with none of that kind gives an empty list. */
H5READER_API h5reader_population_list *h5reader_list_populations(h5reader_file *file,
                                                                 h5reader_population_kind kind);
H5READER_API void h5reader_population_list_free(h5reader_population_list *list);

/* ---- Nodes and edges ----
 *
 * A population is a table with a row for each node or edge. SONATA calls its columns attributes;
 * that word here means HDF5's. */

/* Collective. A NULL `population` opens the only one. */
H5READER_API h5reader_population *h5reader_open_nodes(h5reader_file *file, const char *population);
H5READER_API h5reader_population *h5reader_open_edges(h5reader_file *file, const char *population);
H5READER_API void h5reader_close_population(h5reader_population *population);

typedef struct {
    const char *name;        /* "x", "dynamics_params/holding_current", "source_node_id", ... */
    h5reader_type type;      /* the natural type to read it as; H5READER_STRING with a library */
    const char *stored_type; /* in the first group that has it, as h5reader_type_info names it */
    size_t width;            /* values a row: 1, or more for a 2-D column */
    bool in_every_group;
    bool has_library; /* it holds codes into an @library table of strings */
    uint64_t library_size;
    bool in_type_table; /* which gives the values that the file lacks; see <h5reader/circuit.h> */
} h5reader_column_info;

typedef struct {
    const char *name;
    uint64_t size; /* nodes or edges */
    size_t group_count;
    size_t column_count;
    const h5reader_column_info *const *columns; /* in strcmp order */
    const char *source; /* the node populations that edges join; NULL if the file does not say */
    const char *target;
    bool has_afferent_index;
    bool has_efferent_index;
    h5reader_file *file;     /* that holds it; open for as long as the population is */
    const char *type_table;  /* the path of the table that a circuit's config gives it, or NULL */
    const char *config_type; /* its "type" in that config, such as "virtual", or NULL */
} h5reader_population_info;

/* Local. Valid until the population is closed. */
H5READER_API const h5reader_population_info *
h5reader_describe_population(const h5reader_population *population);

/* Local. NULL if there is no such column, which is not an error. */
H5READER_API const h5reader_column_info *h5reader_find_column(const h5reader_population *population,
                                                              const char *name);

typedef struct {
    size_t struct_size; /* sizeof(h5reader_column) */
    const char *name;
    /* Not H5READER_NATIVE. A library column gives strings as H5READER_STRING, else its codes. */
    h5reader_type type;
    void *out;
    size_t out_bytes;  /* from `out` to the end of the last row, or more */
    size_t out_stride; /* bytes from one row to the next, to fill structs; 0: packed */
    size_t width;      /* values a row, which must be the column's; 0 means 1 */
    /* One value of `type` for the rows that lack the column; for a string, a `const char **`.
     * With NULL, such a row is an error. */
    const void *default_value;
} h5reader_column;

/* A read. All ranks name the same columns and types, in the same order. Every string returned, a
 * default too, is the caller's to free. After a failure the outputs hold nothing of use, and
 * nothing to free. */
H5READER_API h5reader_status h5reader_read_columns(h5reader_population *population,
                                                   const h5reader_selection *rows,
                                                   const h5reader_column *columns, size_t count);

/* A read. One column, of any width, packed and with no default. */
H5READER_API h5reader_status h5reader_read_column(h5reader_population *population,
                                                  const h5reader_selection *rows, const char *name,
                                                  h5reader_type type, void *out, size_t out_bytes);

/* A read. The `library_size` strings that a column's codes stand for. The tables of several groups
 * are joined in group order, and codes are returned as places in the joined table. */
H5READER_API h5reader_status h5reader_read_library(h5reader_population *population,
                                                   const char *name, char **out, size_t out_bytes);

/* ---- The edges of nodes ----
 *
 * Afferent edges end at a node, and efferent edges start there. They are found through the file's
 * index or, with none, by scanning the id column in bounded memory. A node that the file does not
 * know has no edges. */

/* A read. The edge ids of all these nodes, ascending, each once. */
H5READER_API h5reader_selection *h5reader_afferent_edges(h5reader_population *edges,
                                                         const h5reader_selection *nodes);
H5READER_API h5reader_selection *h5reader_efferent_edges(h5reader_population *edges,
                                                         const h5reader_selection *nodes);

/* A read. The edges that start at one of `sources` and end at one of `targets`, ascending. */
H5READER_API h5reader_selection *h5reader_connecting_edges(h5reader_population *edges,
                                                           const h5reader_selection *sources,
                                                           const h5reader_selection *targets);

/* A read. The edge ids node by node, in the caller's order, and ascending within a node. Node i's
 * are at offsets[i] up to offsets[i + 1] of the result, so `offsets` needs one extra entry. */
H5READER_API h5reader_selection *h5reader_afferent_edges_by_node(h5reader_population *edges,
                                                                 const h5reader_selection *nodes,
                                                                 uint64_t *offsets,
                                                                 size_t offsets_bytes);
H5READER_API h5reader_selection *h5reader_efferent_edges_by_node(h5reader_population *edges,
                                                                 const h5reader_selection *nodes,
                                                                 uint64_t *offsets,
                                                                 size_t offsets_bytes);

/* A read. How many target or source nodes h5reader_select_all() stands for above: the length of
 * the index or, with none, the largest id plus one. */
H5READER_API h5reader_status h5reader_count_targets(h5reader_population *edges, uint64_t *count);
H5READER_API h5reader_status h5reader_count_sources(h5reader_population *edges, uint64_t *count);

/* Collective. H5READER_ERROR_FORMAT unless each index that the population
 * has lists every edge, once, under the node that the id column names. */
H5READER_API h5reader_status h5reader_check_indices(h5reader_population *edges);

/* ---- Reports ----
 *
 * A time window holds start <= t < stop; -INFINITY and INFINITY leave an end open. */

/* Collective. A NULL `population` opens the only one. */
H5READER_API h5reader_report *h5reader_open_report(h5reader_file *file, const char *population);
H5READER_API void h5reader_close_report(h5reader_report *report);

typedef struct {
    const char *name;
    size_t node_count;
    const uint64_t *node_ids; /* in the file's order, which h5reader_select_all() stands for */
    uint64_t element_count;
    uint64_t frame_count; /* frame i is at start + i * step */
    double start, stop, step;
    h5reader_type type;     /* the natural type to read the values as */
    const char *units;      /* NULL if the file does not say */
    const char *time_units; /* likewise */
} h5reader_report_info;

/* Local. Valid until the report is closed. */
H5READER_API const h5reader_report_info *h5reader_describe_report(const h5reader_report *report);

typedef struct {
    size_t frame_count;
    size_t node_count;
    size_t element_count;
    double *times;         /* [frame_count] */
    uint64_t *node_ids;    /* [node_count], in the caller's order */
    uint64_t *offsets;     /* [node_count + 1]: node i has elements offsets[i] to offsets[i + 1] */
    uint64_t *element_ids; /* [element_count] */
    h5reader_type type;
    void *values; /* [frame_count][element_count] */
} h5reader_frames;

/* A read. Every `stride`th frame of the window, from its first, as a number type. Ranks may ask
 * for different windows. A node that is not in the report has no elements. */
H5READER_API h5reader_frames *h5reader_read_report(h5reader_report *report,
                                                   const h5reader_selection *nodes, double start,
                                                   double stop, uint64_t stride,
                                                   h5reader_type type);

/* A read. The same, for the window start <= t <= stop. */
H5READER_API h5reader_frames *h5reader_read_report_inclusive(h5reader_report *report,
                                                             const h5reader_selection *nodes,
                                                             double start, double stop,
                                                             uint64_t stride, h5reader_type type);
H5READER_API void h5reader_frames_free(h5reader_frames *frames);

/* ---- Spikes ---- */

/* Collective. A NULL `population` opens the only one. */
H5READER_API h5reader_spikes *h5reader_open_spikes(h5reader_file *file, const char *population);
H5READER_API void h5reader_close_spikes(h5reader_spikes *spikes);

typedef enum {
    H5READER_SPIKES_UNSORTED = 0,
    H5READER_SPIKES_BY_NODE = 1,
    H5READER_SPIKES_BY_TIME = 2
} h5reader_spike_order;

typedef struct {
    const char *name;
    uint64_t size;
    h5reader_spike_order order;
    const char *time_units; /* NULL if the file does not say */
} h5reader_spikes_info;

/* Local. Valid until the spikes are closed. */
H5READER_API const h5reader_spikes_info *h5reader_describe_spikes(const h5reader_spikes *spikes);

typedef struct {
    size_t count;
    uint64_t *node_ids;
    double *times;
} h5reader_spike_list;

/* A read. The spikes of these nodes within the window, each once, in the file's order. Ranks may
 * ask for different windows. */
H5READER_API h5reader_spike_list *h5reader_read_spikes(h5reader_spikes *spikes,
                                                       const h5reader_selection *nodes,
                                                       double start, double stop);

/* A read. The same, for the window start <= t <= stop. */
H5READER_API h5reader_spike_list *h5reader_read_spikes_inclusive(h5reader_spikes *spikes,
                                                                 const h5reader_selection *nodes,
                                                                 double start, double stop);
H5READER_API void h5reader_spike_list_free(h5reader_spike_list *list);

#ifdef __cplusplus
}
#endif

#endif
