#include "fixtures.h"

typedef struct {
    char *name;
    char *mtype;
    char *absent_text;
    double x;
    double position[3];
    float current;
    int16_t type_id;
    int8_t layer;
    uint8_t mtype_code;
    int32_t absent_pair[2];
} record;

#define MEMBER(column, type, member, ...)                                                 \
    {                                                                                     \
        sizeof(h5reader_column), column, type, &records->member, count * sizeof *records, \
            sizeof *records, __VA_ARGS__                                                  \
    }

static h5reader_population *open_nodes(const char *path, uint64_t reader) {
    h5reader_file *file = open_with_reader(path, reader);
    h5reader_population *nodes = h5reader_open_nodes(file, NULL);
    assert_made(nodes);
    h5reader_close_file(file);
    return nodes;
}

static record *read_records(h5reader_population *nodes, const id_choice *rows) {
    const size_t count = rows->count;
    record *records = test_allocate(count + 1, sizeof *records);
    const h5reader_column columns[] = {
        MEMBER("name", H5READER_STRING, name, 0, NULL),
        MEMBER("mtype", H5READER_STRING, mtype, 0, NULL),
        MEMBER("region", H5READER_STRING, absent_text, 0, &(const char *){"nowhere"}),
        MEMBER("x", H5READER_FLOAT64, x, 1, NULL),
        MEMBER("position", H5READER_FLOAT64, position, 3, NULL),
        MEMBER("dynamics_params/current", H5READER_FLOAT32, current, 0, &(float){99}),
        MEMBER("node_type_id", H5READER_INT16, type_id, 0, NULL),
        MEMBER("layer", H5READER_INT8, layer, 0, &(int8_t){-1}),
        MEMBER("mtype", H5READER_UINT8, mtype_code, 0, NULL),
        MEMBER("pair", H5READER_INT32, absent_pair, 2, &(int32_t){7}),
    };
    assert_ok(h5reader_read_columns(nodes, rows->selection, columns, COUNT_OF(columns)));
    return records;
}

static void check_record(record *got, group_layout layout, int node, char *const *library) {
    char name[32];
    snprintf(name, sizeof name, "cell %d", node);
    assert_string_equal(got->name, name);
    assert_string_equal(got->mtype, node_mtype(layout, (uint64_t)node));
    assert_string_equal(library[got->mtype_code], got->mtype);
    assert_string_equal(got->absent_text, "nowhere");
    assert_true(got->x == node + 0.25 && got->current == (float)-node && got->type_id == node - 1);
    for (int axis = 0; axis < 3; axis++) {
        assert_true(got->position[axis] == 10 * node + axis);
    }
    assert_true(got->layer == (node_group(layout, (uint64_t)node) == 0 ? node % 6 : -1));
    assert_true(got->absent_pair[0] == 7 && got->absent_pair[1] == 7);
    h5reader_free_strings(&got->name, 1);
    h5reader_free_strings(&got->mtype, 1);
    h5reader_free_strings(&got->absent_text, 1);
}

static void check_rows(h5reader_population *nodes, group_layout layout, const id_choice *rows) {
    char *library[3 * MTYPES] = {NULL};
    assert_ok(h5reader_read_library(nodes, "mtype", library, sizeof library));
    record *records = read_records(nodes, rows);
    float *packed = test_allocate(rows->count, 3 * sizeof *packed);
    assert_ok(h5reader_read_column(nodes, rows->selection, "position", H5READER_FLOAT32, packed,
                                   rows->count * 3 * sizeof *packed));
    for (size_t i = 0; i < rows->count; i++) {
        check_record(&records[i], layout, (int)rows->ids[i], library);
        assert_true(packed[3 * i + 2] == (float)(10 * rows->ids[i] + 2));
    }
    assert_memory_equal(&records[rows->count], &(record){0}, sizeof(record));
    free(packed);
    free(records);
    h5reader_free_strings(library, COUNT_OF(library));
}

static void columns_fill_records_in_every_layout(void **state) {
    (void)state;
    const uint64_t seeds = test_seed_count(2 * READER_COUNT);
    for (group_layout layout = NO_GROUP_COLUMNS; layout <= THREE_GROUPS; layout++) {
        const char *path = scratch_path("layout%d.h5", (int)layout);
        ON_RANK_0(write_node_file(path, layout));
        for (uint64_t seed = test_first_seed(); seed < test_first_seed() + seeds; seed++) {
            test_context("layout %d, seed %d", (int)layout, (int)seed);
            h5reader_population *nodes = open_nodes(path, seed);
            id_choice rows = choose_ids(3 * seed + layout, NODE_COUNT, NODE_COUNT);
            check_rows(nodes, layout, &rows);
            free_choice(&rows);
            h5reader_close_population(nodes);
        }
    }
}

static void a_population_describes_its_columns(void **state) {
    (void)state;
    static const char *const names[] = {
        "dynamics_params/current", "layer",        "mtype",    "name", "node_group_id",
        "node_group_index",        "node_type_id", "position", "x"};
    h5reader_population *nodes = open_nodes(scratch_file("described.h5", write_grouped_nodes), 2);
    const h5reader_population_info *info = h5reader_describe_population(nodes);
    assert_string_equal(info->name, "n");
    assert_int_equal(info->size, NODE_COUNT);
    assert_int_equal(info->group_count, 4);
    assert_int_equal(info->column_count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_string_equal(info->columns[i]->name, names[i]);
        assert_ptr_equal(h5reader_find_column(nodes, names[i]), info->columns[i]);
    }
    const h5reader_column_info *mtype = h5reader_find_column(nodes, "mtype");
    assert_true(mtype->type == H5READER_STRING && mtype->has_library);
    assert_int_equal(mtype->library_size, 3 * MTYPES);
    assert_string_equal(mtype->stored_type, "uint32");
    const h5reader_column_info *position = h5reader_find_column(nodes, "position");
    assert_true(position->type == H5READER_FLOAT32 && position->width == 3);
    assert_false(h5reader_find_column(nodes, "layer")->in_every_group);
    assert_true(h5reader_find_column(nodes, "node_type_id")->in_every_group);
    assert_null(h5reader_find_column(nodes, "y"));
    h5reader_close_population(nodes);
}

static void write_two_populations(const char *path) {
    const hid_t file = create_file(path);
    write_vector(file, "/nodes/thalamus/0/x", H5T_NATIVE_INT8, 2, (int8_t[]){1, 2});
    write_vector(file, "/nodes/cortex/node_type_id", H5T_NATIVE_INT8, 3, (int8_t[]){-1, -1, -1});
    write_group(file, "/nodes/cortex/0");
    write_group(file, "/edges/broken");
    close_file(file);
}

static void an_unknown_population_lists_those_there_are(void **state) {
    (void)state;
    h5reader_file *file = open_with_reader(scratch_file("two.h5", write_two_populations), 2);
    h5reader_population_list *list = h5reader_list_populations(file, H5READER_POPULATION_NODES);
    assert_made(list);
    assert_int_equal(list->count, 2);
    for (size_t i = 0; i < list->count; i++) {
        h5reader_population *nodes = h5reader_open_nodes(file, list->names[i]);
        assert_made(nodes);
        assert_int_equal(h5reader_describe_population(nodes)->size, 3 - i);
        h5reader_close_population(nodes);
    }
    h5reader_population_list_free(list);
    assert_refused(h5reader_open_nodes(file, "retina"), H5READER_ERROR_NOT_FOUND,
                   "no node population 'retina'; it has 'cortex', 'thalamus'");
    assert_refused(h5reader_open_nodes(file, NULL), H5READER_ERROR_ARGUMENT,
                   "name one of 'cortex', 'thalamus'");
    assert_refused(h5reader_open_edges(file, NULL), H5READER_ERROR_FORMAT, "'target_node_id'");
    assert_refused(h5reader_open_report(file, "r"), H5READER_ERROR_NOT_FOUND, "it has none");
    assert_refused(h5reader_list_populations(file, (h5reader_population_kind)9),
                   H5READER_ERROR_ARGUMENT, "not a kind");
    h5reader_close_file(file);
}

/* Reads rows 0 to 2 into room for eight doubles. */
static h5reader_status try_column(h5reader_population *nodes, h5reader_column column) {
    double out[8];
    column.struct_size = column.struct_size > 0 ? column.struct_size : sizeof column;
    column.out = out;
    column.out_bytes = sizeof out;
    h5reader_selection *rows = SELECT(0, 1, 2);
    const h5reader_status status = h5reader_read_columns(nodes, rows, &column, 1);
    h5reader_selection_free(rows);
    return status;
}

#define TRY(nodes, ...) try_column(nodes, (h5reader_column){__VA_ARGS__})

static void bad_requests_are_named(void **state) {
    (void)state;
    h5reader_population *nodes = open_nodes(scratch_file("requests.h5", write_grouped_nodes), 2);
    assert_fails(TRY(nodes, .name = "y"), H5READER_ERROR_NOT_FOUND,
                 "no column 'y'; it has 'dynamics_params/current', 'layer', 'mtype'");
    assert_fails(TRY(nodes, .name = "layer"), H5READER_ERROR_NOT_FOUND,
                 "row 2 is in group 2, which lacks 'layer'");
    assert_fails(TRY(nodes, .name = "position"), H5READER_ERROR_TYPE, "width of 3, not 1");
    assert_fails(TRY(nodes, .name = "position", .type = H5READER_FLOAT64, .width = 3),
                 H5READER_ERROR_BUFFER, "need 72 bytes");
    assert_fails(TRY(nodes, .name = "x", .type = H5READER_FLOAT64, .out_stride = 4),
                 H5READER_ERROR_ARGUMENT, "stride");
    assert_fails(TRY(nodes, .name = "x", .out_stride = SIZE_MAX), H5READER_ERROR_LIMIT, "overflow");
    assert_fails(TRY(nodes, .name = "x", .type = H5READER_INT32), H5READER_ERROR_CONVERSION, "x");
    assert_fails(TRY(nodes, .name = "x", .type = H5READER_NATIVE), H5READER_ERROR_ARGUMENT, "'x'");
    assert_fails(TRY(nodes, .name = "x", .struct_size = 8), H5READER_ERROR_ARGUMENT, "struct_size");
    assert_fails(TRY(nodes, .name = NULL), H5READER_ERROR_ARGUMENT, "name is NULL");
    h5reader_selection *outside = SELECT(1, 9999);
    assert_fails(h5reader_read_column(nodes, outside, "x", H5READER_FLOAT64, NULL, 0),
                 H5READER_ERROR_BOUNDS, "requests.h5: index 9999");
    h5reader_selection_free(outside);
    char *library[MTYPES];
    assert_fails(h5reader_read_library(nodes, "x", library, sizeof library), H5READER_ERROR_TYPE,
                 "no library");
    assert_fails(h5reader_read_library(nodes, "mtype", library, sizeof library),
                 H5READER_ERROR_BUFFER, "9 strings");
    h5reader_close_population(nodes);
}

/* The grouped nodes, with every row of one dataset set to `value`; or, with no rows, without it. */
static h5reader_population *open_altered(const char *name, size_t rows, int64_t value) {
    const char *path = scratch_path("altered.h5");
    int64_t values[NODE_COUNT];
    for (size_t i = 0; i < rows; i++) {
        values[i] = value;
    }
    ON_RANK_0(write_grouped_nodes(path);
              rows > 0 ? replace_integers(path, name, rows, 1, values) : remove_object(path, name));
    return open_nodes(path, 2);
}

static void expect_damage(h5reader_population *nodes, h5reader_status status, const char *text) {
    assert_fails(TRY(nodes, .name = "mtype", .type = H5READER_STRING), status, text);
    assert_fails(TRY(nodes, .name = "mtype", .type = H5READER_INT32), status, text);
    h5reader_close_population(nodes);
}

static void damaged_groups_and_codes_are_errors(void **state) {
    (void)state;
    const char *index = "/nodes/n/node_group_index";
    const char *id = "/nodes/n/node_group_id";
    expect_damage(open_altered(index, NODE_COUNT, 20), H5READER_ERROR_FORMAT,
                  "index 20 is outside the 20 rows");
    expect_damage(open_altered(index, NODE_COUNT, -1), H5READER_ERROR_FORMAT, "the index -1");
    expect_damage(open_altered(index, 9, 0), H5READER_ERROR_FORMAT, "9 rows, not 60");
    expect_damage(open_altered(id, 0, 0), H5READER_ERROR_FORMAT, "but no node_group_id");
    expect_damage(open_altered(id, NODE_COUNT, 5), H5READER_ERROR_NOT_FOUND, "in group 5");
    expect_damage(open_altered(id, NODE_COUNT, -1), H5READER_ERROR_NOT_FOUND, "the file lacks");
    expect_damage(open_altered("/nodes/n/0/mtype", 20, MTYPES), H5READER_ERROR_FORMAT,
                  "the code 3, but its library has 3");
}

static void write_long_library(const char *path) {
    const char *names[200];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        names[i] = "same";
    }
    const hid_t file = create_file(path);
    write_vector(file, "/nodes/n/0/kind", H5T_NATIVE_INT16, 3, (int16_t[]){0, 127, 128});
    write_strings(file, "/nodes/n/0/@library/kind", COUNT_OF(names), names);
    close_file(file);
}

static void a_code_must_fit_its_type(void **state) {
    (void)state;
    h5reader_population *nodes = open_nodes(scratch_file("library.h5", write_long_library), 2);
    assert_fails(TRY(nodes, .name = "kind", .type = H5READER_INT8), H5READER_ERROR_CONVERSION,
                 "code 128");
    h5reader_selection *all = h5reader_select_all();
    for (h5reader_type type = H5READER_INT16; type <= H5READER_FLOAT64; type++) {
        double codes[3] = {0};
        double plain[3] = {0};
        assert_ok(h5reader_read_column(nodes, all, "kind", type, codes, sizeof codes));
        h5reader_file *file = open_with_reader(scratch_path("library.h5"), 0);
        assert_ok(
            h5reader_read_attribute(file, "/nodes/n/0/kind", NULL, type, plain, sizeof plain));
        assert_memory_equal(codes, plain, sizeof codes);
        h5reader_close_file(file);
    }
    h5reader_selection_free(all);
    h5reader_close_population(nodes);
}

static void structs_of_a_later_header_are_accepted(void **state) {
    (void)state;
    h5reader_population *nodes = open_nodes(scratch_file("later.h5", write_grouped_nodes), 2);
    double values[2] = {0};
    const struct {
        h5reader_column known;
        uint64_t added;
    } columns[] = {
        {{sizeof *columns, "x", H5READER_FLOAT64, &values[0], sizeof(double), 0, 0, NULL}, 0},
        {{sizeof *columns, "node_type_id", H5READER_FLOAT64, &values[1], sizeof(double), 0, 0,
          NULL},
         0},
    };
    h5reader_selection *rows = SELECT(9);
    assert_ok(h5reader_read_columns(nodes, rows, &columns->known, COUNT_OF(columns)));
    assert_true(values[0] == 9.25 && values[1] == 8);
    h5reader_selection_free(rows);
    h5reader_close_population(nodes);
}

static void structs_of_the_released_header_are_accepted(void **state) {
    (void)state;
    h5reader_population *nodes = open_nodes(scratch_file("released.h5", write_grouped_nodes), 2);
    double values[2] = {0};
    const struct {
        size_t struct_size;
        const char *name;
        h5reader_type type;
        void *out;
        size_t out_bytes, out_stride, width;
        const void *default_value;
    } columns[] = {
        {sizeof *columns, "x", H5READER_FLOAT64, &values[0], sizeof(double), 0, 0, NULL},
        {sizeof *columns, "y", H5READER_FLOAT64, &values[1], sizeof(double), 0, 0, &(double){4}},
    };
    h5reader_selection *rows = SELECT(9);
    assert_ok(h5reader_read_columns(nodes, rows, (const void *)columns, COUNT_OF(columns)));
    assert_true(values[0] == 9.25 && values[1] == 4);
    h5reader_selection_free(rows);
    h5reader_close_population(nodes);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_fill_records_in_every_layout),
        cmocka_unit_test(a_population_describes_its_columns),
        cmocka_unit_test(an_unknown_population_lists_those_there_are),
        cmocka_unit_test(bad_requests_are_named),
        cmocka_unit_test(damaged_groups_and_codes_are_errors),
        cmocka_unit_test(a_code_must_fit_its_type),
        cmocka_unit_test(structs_of_a_later_header_are_accepted),
        cmocka_unit_test(structs_of_the_released_header_are_accepted),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
