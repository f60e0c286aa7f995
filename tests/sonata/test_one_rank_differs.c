/* The collective rules: one rank's trouble is everyone's error, and nothing hangs. */
#include "fixtures.h"

static void use_everything(const every_kind *all) {
    h5reader_selection *two = SELECT(2);
    char *mtype = NULL;
    assert_ok(
        h5reader_read_column(all->nodes, two, "mtype", H5READER_STRING, &mtype, sizeof mtype));
    assert_string_equal(mtype, node_mtype(THREE_GROUPS, 2));
    h5reader_free_strings(&mtype, 1);
    h5reader_selection *indexed = h5reader_efferent_edges(all->edges, two);
    h5reader_selection *scanned = h5reader_efferent_edges(all->unindexed, two);
    assert_true(h5reader_selection_size(indexed) > 0);
    assert_int_equal(h5reader_selection_size(indexed), h5reader_selection_size(scanned));
    h5reader_frames *frames = h5reader_read_report(all->report, two, 10, 11, 1, H5READER_FLOAT32);
    assert_made(frames);
    assert_int_equal(frames->frame_count, 10);
    h5reader_spike_list *list = h5reader_read_spikes(all->spikes, two, -INFINITY, INFINITY);
    assert_made(list);
    assert_int_equal(list->count, 5000 / SPIKE_NODES);
    h5reader_spike_list_free(list);
    h5reader_frames_free(frames);
    h5reader_selection_free(scanned);
    h5reader_selection_free(indexed);
    h5reader_selection_free(two);
}

static void try_on_each_backend(void (*attempt)(const every_kind *all)) {
    for (size_t i = 0; i < TEST_BACKEND_COUNT; i++) {
        char options[64];
        snprintf(options, sizeof options, "backend=%s", test_backends[i]);
        test_context("%s", options);
        every_kind all = open_every_kind(options);
        attempt(&all);
        use_everything(&all);
        close_every_kind(&all);
    }
}

typedef struct {
    h5reader_file *file;
    h5reader_population_kind kind;
    const char *population_name, *column;
    h5reader_population *population;
    h5reader_selection *rows, *sources;
    h5reader_type type;
    void *out;
    size_t out_bytes, struct_size, width, count;
    double start;
    uint64_t stride;
} call_arguments;

/* Each spoils one argument. */
typedef enum {
    OTHER_FILE,
    BAD_KIND,
    OTHER_KIND,
    UNKNOWN_POPULATION,
    OTHER_POPULATION,
    NULL_COLUMN,
    UNKNOWN_COLUMN,
    NULL_ROWS,
    TWO_AXES,
    NULL_SOURCES,
    BAD_TYPE,
    NULL_OUTPUT,
    SMALL_OUTPUT,
    BAD_STRUCT_SIZE,
    BAD_WIDTH,
    NO_COLUMNS,
    BAD_WINDOW,
    NO_STRIDE,
    NO_FLAW
} flaw;

static void spoil(call_arguments *given, flaw kind, const every_kind *all) {
    given->file = kind == OTHER_FILE ? all->files[UNINDEXED] : given->file;
    given->kind = kind == BAD_KIND ? 9 : (kind == OTHER_KIND ? 1 : given->kind);
    given->population_name = kind == UNKNOWN_POPULATION ? "other" : NULL;
    given->population = kind == OTHER_POPULATION ? all->unindexed : given->population;
    given->column = kind == NULL_COLUMN ? NULL : (kind == UNKNOWN_COLUMN ? "other" : "mtype");
    given->type = kind == BAD_TYPE ? H5READER_NATIVE : given->type;
    given->out = kind == NULL_OUTPUT ? NULL : given->out;
    given->out_bytes = kind == SMALL_OUTPUT ? 1 : given->out_bytes;
    given->struct_size = kind == BAD_STRUCT_SIZE ? 8 : given->struct_size;
    given->width += kind == BAD_WIDTH;
    given->count -= kind == NO_COLUMNS;
    given->start = kind == BAD_WINDOW ? NAN : given->start;
    given->stride -= kind == NO_STRIDE;
    h5reader_selection *rows = given->rows;
    if (kind == NULL_ROWS || kind == NULL_SOURCES) {
        *(kind == NULL_ROWS ? &given->rows : &given->sources) = h5reader_select_strided(0, 9, 0);
    } else if (kind == TWO_AXES) {
        given->rows = h5reader_select_product((h5reader_selection *[]){rows, rows}, 2);
    }
}

/* Gives a constructor's status, and frees what it made. */
#define STATUS_OF(call, release)                                                                 \
    (made = (call), status = made != NULL ? H5READER_OK : h5reader_last_status(), release(made), \
     status)

enum {
    LIST,
    OPEN_NODES,
    OPEN_EDGES,
    OPEN_REPORT,
    OPEN_SPIKES,
    COLUMNS,
    LIBRARY,
    AFFERENT,
    EFFERENT_BY_NODE,
    CONNECTING,
    COUNT,
    CHECK,
    FRAMES,
    SPIKE_LIST,
    CALLS
};

static h5reader_status make_call(int call, const call_arguments *a, const every_kind *all) {
    const h5reader_column column = {a->struct_size, a->column, a->type,  a->out,
                                    a->out_bytes,   0,         a->width, NULL};
    h5reader_status status = H5READER_OK;
    void *made = NULL;
    switch (call) {
    case LIST:
        return STATUS_OF(h5reader_list_populations(a->file, a->kind),
                         h5reader_population_list_free);
    case OPEN_NODES:
        return STATUS_OF(h5reader_open_nodes(a->file, a->population_name),
                         h5reader_close_population);
    case OPEN_EDGES:
        return STATUS_OF(h5reader_open_edges(a->file, a->population_name),
                         h5reader_close_population);
    case OPEN_REPORT:
        return STATUS_OF(h5reader_open_report(a->file, a->population_name), h5reader_close_report);
    case OPEN_SPIKES:
        return STATUS_OF(h5reader_open_spikes(a->file, a->population_name), h5reader_close_spikes);
    case COLUMNS:
        return h5reader_read_columns(a->population, a->rows, &column, a->count);
    case LIBRARY:
        status = h5reader_read_library(a->population, a->column, a->out, a->out_bytes);
        h5reader_free_strings(a->out, status == H5READER_OK ? 3 * MTYPES : 0);
        return status;
    case AFFERENT:
        return STATUS_OF(h5reader_afferent_edges(a->population, a->rows), h5reader_selection_free);
    case EFFERENT_BY_NODE:
        return STATUS_OF(
            h5reader_efferent_edges_by_node(a->population, a->rows, a->out, a->out_bytes),
            h5reader_selection_free);
    case CONNECTING:
        return STATUS_OF(h5reader_connecting_edges(a->population, a->sources, a->rows),
                         h5reader_selection_free);
    case COUNT:
        return h5reader_count_targets(a->population, a->out);
    case CHECK:
        return h5reader_check_indices(a->population);
    case FRAMES:
        return STATUS_OF(
            h5reader_read_report(all->report, a->rows, a->start, 11, a->stride, a->type),
            h5reader_frames_free);
    default:
        return STATUS_OF(h5reader_read_spikes(all->spikes, a->rows, a->start, 11),
                         h5reader_spike_list_free);
    }
}

#define ONE(flaw) (1U << (flaw))
enum {
    OPENING = ONE(OTHER_FILE) | ONE(UNKNOWN_POPULATION),
    SELECTING = ONE(NULL_ROWS) | ONE(TWO_AXES),
    FILLING = ONE(OTHER_POPULATION) | ONE(NULL_OUTPUT) | ONE(SMALL_OUTPUT),
    NAMING = ONE(NULL_COLUMN) | ONE(UNKNOWN_COLUMN)
};

static const struct {
    size_t file;
    unsigned flaws; /* that it must notice */
} calls[CALLS] = {
    [LIST] = {NODES, ONE(OTHER_FILE) | ONE(BAD_KIND) | ONE(OTHER_KIND)},
    [OPEN_NODES] = {NODES, OPENING},
    [OPEN_EDGES] = {EDGES, OPENING},
    [OPEN_REPORT] = {REPORT, OPENING},
    [OPEN_SPIKES] = {SPIKES, OPENING},
    [COLUMNS] = {NODES, SELECTING | FILLING | NAMING | ONE(BAD_TYPE) | ONE(BAD_STRUCT_SIZE) |
                            ONE(BAD_WIDTH) | ONE(NO_COLUMNS)},
    [LIBRARY] = {NODES, FILLING | NAMING},
    [AFFERENT] = {EDGES, SELECTING | ONE(OTHER_POPULATION)},
    [EFFERENT_BY_NODE] = {EDGES, SELECTING | FILLING},
    [CONNECTING] = {EDGES, SELECTING | ONE(OTHER_POPULATION) | ONE(NULL_SOURCES)},
    [COUNT] = {EDGES, ONE(OTHER_POPULATION) | ONE(NULL_OUTPUT)},
    [CHECK] = {EDGES, ONE(OTHER_POPULATION)},
    [FRAMES] = {REPORT, SELECTING | ONE(BAD_TYPE) | ONE(BAD_WINDOW) | ONE(NO_STRIDE)},
    [SPIKE_LIST] = {SPIKES, SELECTING | ONE(BAD_WINDOW)},
};

static void try_call(const every_kind *all, int call, flaw kind, int odd_rank) {
    uint64_t out[3 * MTYPES];
    h5reader_selection *one = SELECT(1);
    call_arguments given = {.file = all->files[calls[call].file],
                            .column = "mtype",
                            .population = calls[call].file == NODES ? all->nodes : all->edges,
                            .rows = one,
                            .sources = one,
                            .type = H5READER_FLOAT64,
                            .out = out,
                            .out_bytes = sizeof out,
                            .struct_size = sizeof(h5reader_column),
                            .width = 1,
                            .count = 1,
                            .stride = 1};
    if (test_rank() == odd_rank) {
        spoil(&given, kind, all);
    }
    const h5reader_status status = make_call(call, &given, all);
    assert_that((status == H5READER_OK) == (kind == NO_FLAW), "call %d with flaw %d gave %d: %s",
                call, kind, status, h5reader_error_message());
    assert_int_equal(test_sum(status), status * (uint64_t)test_rank_count());
    if (kind == NULL_ROWS) {
        assert_message_has("step");
    }
    h5reader_selection_free(given.rows != one ? given.rows : NULL);
    h5reader_selection_free(one);
}

static void spoil_each_argument(const every_kind *all) {
    static int turn; /* so that the rank that differs changes from backend to backend too */
    turn++;
    for (int call = 0; call < CALLS; call++) {
        for (flaw kind = 0; kind < NO_FLAW; kind++) {
            if (calls[call].flaws & ONE(kind)) {
                try_call(all, call, kind, turn++ % test_rank_count());
            }
        }
        try_call(all, call, NO_FLAW, 0);
    }
}

static void each_bad_argument_of_each_call_on_one_rank_fails_all(void **state) {
    (void)state;
    try_on_each_backend(spoil_each_argument);
}

static void pass_bad_values(const every_kind *all) {
    h5reader_selection *row = SELECT(is_last_rank() ? 2 : 0);
    h5reader_selection *outside = SELECT(is_last_rank() ? NODE_COUNT : 0);
    uint64_t out[2];
    assert_fails(h5reader_read_column(all->nodes, row, "layer", H5READER_UINT64, out, sizeof out),
                 H5READER_ERROR_NOT_FOUND, "row 2 is in group 2");
    assert_fails(h5reader_read_column(all->nodes, outside, "x", H5READER_FLOAT64, out, sizeof out),
                 H5READER_ERROR_BOUNDS, "60");
    assert_fails(h5reader_read_column(all->nodes, row, "dynamics_params/current", H5READER_UINT64,
                                      out, sizeof out),
                 H5READER_ERROR_CONVERSION, "-2");
    h5reader_selection_free(outside);
    h5reader_selection_free(row);
}

static void a_bad_value_on_one_rank_fails_all(void **state) {
    (void)state;
    try_on_each_backend(pass_bad_values);
}

static void make_different_calls(const every_kind *all) {
    const h5reader_status status = H5READER_ERROR_MISMATCH;
    h5reader_selection *one = SELECT(1);
    uint64_t out[1];
    assert_fails(h5reader_read_column(all->nodes, one, is_last_rank() ? "mtype" : "node_type_id",
                                      H5READER_UINT64, out, sizeof out),
                 status, "h5reader_read_columns");
    char odd_rank[32];
    snprintf(odd_rank, sizeof odd_rank, "rank %d: ", test_rank_count() - 1);
    assert_message_has(odd_rank);
    assert_message_has("nodes.h5', column 'mtype' as uint64], but on rank 0");
    assert_message_has("column 'node_type_id' as uint64]");
    assert_fails(h5reader_read_column(all->nodes, one, "mtype",
                                      is_last_rank() ? H5READER_STRING : H5READER_UINT64, out,
                                      sizeof out),
                 status, "h5reader_read_columns");
    assert_refused(is_last_rank() ? h5reader_afferent_edges(all->edges, one)
                                  : h5reader_efferent_edges(all->edges, one),
                   status, "fferent_edges");
    assert_refused(h5reader_afferent_edges(is_last_rank() ? all->edges : all->unindexed, one),
                   status, "h5reader_afferent_edges");
    h5reader_selection_free(one);
    h5reader_file *file = all->files[NODES];
    assert_refused(h5reader_open_nodes(file, is_last_rank() ? "m" : "n"), H5READER_ERROR_NOT_FOUND,
                   "'m'");
    assert_refused(is_last_rank() ? h5reader_open_nodes(file, NULL)
                                  : h5reader_open_edges(file, NULL),
                   status, "h5reader_open_");
}

static void ranks_that_make_different_calls_get_an_error(void **state) {
    (void)state;
    try_on_each_backend(make_different_calls);
}

static void without_collective_transfer_ranks_read_alone(void **state) {
    (void)state;
    every_kind all = open_every_kind("backend=collective,collective_transfer=false");
    for (int turn = 0; turn < test_rank(); turn++) {
        use_everything(&all);
    }
    if (is_last_rank()) {
        assert_refused(h5reader_afferent_edges(all.edges, h5reader_select_strided(0, 9, 0)),
                       H5READER_ERROR_ARGUMENT, "step");
    }
    assert_ok(h5reader_check_indices(all.edges));
    close_every_kind(&all);
}

/* One for each of the index's tables, one for its sample of ids, and one for each column. */
static void a_load_reads_each_dataset_once_and_collectively(void **state) {
    (void)state;
    const every_kind all = open_every_kind("backend=collective");
    h5reader_file *file = all.files[EDGES];
    h5reader_population *edges = all.edges;
    const uint64_t before = test_statistics(file).collective_reads;
    h5reader_selection *nodes =
        h5reader_select_strided((uint64_t)test_rank(), EDGE_NODES, (uint64_t)test_rank_count());
    h5reader_selection *rows = h5reader_afferent_edges(edges, nodes);
    double weights[300];
    assert_ok(
        h5reader_read_column(edges, rows, "weight", H5READER_FLOAT64, weights, sizeof weights));
    assert_int_equal(test_statistics(file).collective_reads - before, 4);
    assert_int_equal(test_sum(h5reader_selection_size(rows)), COUNT_OF(weights));
    h5reader_selection_free(rows);
    h5reader_selection_free(nodes);
    close_every_kind(&all);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_bad_argument_of_each_call_on_one_rank_fails_all),
        cmocka_unit_test(a_bad_value_on_one_rank_fails_all),
        cmocka_unit_test(ranks_that_make_different_calls_get_an_error),
        cmocka_unit_test(without_collective_transfer_ranks_read_alone),
        cmocka_unit_test(a_load_reads_each_dataset_once_and_collectively),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_every_kind);
}
