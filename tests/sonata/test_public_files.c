/* Published files, against whole H5Dreads and plain loops. */
#include "fixtures.h"

#include <glob.h>

typedef struct {
    const char *path;
    hid_t file;
    h5reader_file *opened;
    uint64_t seed;
} subject;

/* NULL if there is no such dataset. */
static void *read_whole(hid_t group, const char *name, hid_t type) {
    hid_t dataset = H5I_INVALID_HID;
    H5E_BEGIN_TRY {
        dataset = H5Dopen2(group, name, H5P_DEFAULT);
    }
    H5E_END_TRY;
    if (dataset < 0) {
        return NULL;
    }
    const hid_t space = H5Dget_space(dataset);
    void *values = test_allocate((size_t)H5Sget_simple_extent_npoints(space), H5Tget_size(type));
    assert_hdf5(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    H5Sclose(space);
    H5Dclose(dataset);
    return values;
}

static void *require_whole(hid_t group, const char *name, hid_t type) {
    void *values = read_whole(group, name, type);
    assert_that(values != NULL, "there is no %s", name);
    return values;
}

static hid_t open_group(const subject *file, const char *root, const char *population) {
    char name[256];
    snprintf(name, sizeof name, "%s/%s", root, population);
    return H5Gopen2(file->file, name, H5P_DEFAULT);
}

/* The stored value of a row, or -7 if its group lacks the column. */
typedef struct {
    uint64_t *group_ids, *group_indices; /* NULL: group 0, and the row's id */
    double *top, *in_group[2];
} stored_column;

static double stored_value(const stored_column *stored, size_t width, uint64_t row, size_t i) {
    if (stored->top != NULL) {
        return stored->top[row * width + i];
    }
    const double *values = stored->in_group[stored->group_ids != NULL ? stored->group_ids[row] : 0];
    const uint64_t index = stored->group_indices != NULL ? stored->group_indices[row] : row;
    return values != NULL ? values[index * width + i] : -7;
}

static void check_numbers(h5reader_population *population, hid_t group, stored_column stored,
                          const h5reader_column_info *info, const id_choice *rows) {
    stored.top = read_whole(group, info->name, H5T_NATIVE_DOUBLE);
    for (int i = 0; i < 2; i++) {
        char name[256];
        snprintf(name, sizeof name, "%d/%s", i, info->name);
        stored.in_group[i] = read_whole(group, name, H5T_NATIVE_DOUBLE);
    }
    const size_t count = rows->count * info->width;
    double *values = test_allocate(count, sizeof *values);
    const h5reader_column column = {
        sizeof column,          info->name, H5READER_FLOAT64, values,
        count * sizeof *values, 0,          info->width,      &(double){-7}};
    assert_ok(h5reader_read_columns(population, rows->selection, &column, 1));
    for (size_t i = 0; i < count; i++) {
        const double value =
            stored_value(&stored, info->width, rows->ids[i / info->width], i % info->width);
        assert_that(values[i] == value || (isnan(value) && isnan(values[i])), "%s differs",
                    info->name);
    }
    free(values);
    free(stored.top);
    free(stored.in_group[0]);
    free(stored.in_group[1]);
}

/* These files keep text in one group, and fewer library entries than rows. */
static void check_texts(h5reader_population *population, hid_t group,
                        const h5reader_column_info *info, const id_choice *rows) {
    char name[256];
    snprintf(name, sizeof name, "0/%s", info->name);
    uint64_t *codes = info->has_library ? require_whole(group, name, H5T_NATIVE_UINT64) : NULL;
    snprintf(name, sizeof name, "0/%s%s", info->has_library ? "@library/" : "", info->name);
    const hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    const hid_t type = H5Dget_type(dataset);
    char **stored = require_whole(group, name, type);
    char **texts = test_allocate(rows->count, sizeof *texts);
    assert_ok(h5reader_read_column(population, rows->selection, info->name, H5READER_STRING, texts,
                                   rows->count * sizeof *texts));
    for (size_t i = 0; i < rows->count; i++) {
        assert_string_equal(texts[i], stored[codes != NULL ? codes[rows->ids[i]] : rows->ids[i]]);
    }
    h5reader_free_strings(texts, rows->count);
    const uint64_t size = h5reader_describe_population(population)->size;
    for (uint64_t i = 0; i < (info->has_library ? info->library_size : size); i++) {
        H5free_memory(stored[i]);
    }
    free(texts);
    free(stored);
    free(codes);
    H5Tclose(type);
    H5Dclose(dataset);
}

static void check_columns(subject *file, h5reader_population *population, hid_t group, bool edges) {
    const h5reader_population_info *info = h5reader_describe_population(population);
    const stored_column stored = {
        .group_ids =
            read_whole(group, edges ? "edge_group_id" : "node_group_id", H5T_NATIVE_UINT64),
        .group_indices =
            read_whole(group, edges ? "edge_group_index" : "node_group_index", H5T_NATIVE_UINT64)};
    for (size_t i = 0; i < info->column_count; i++) {
        const h5reader_column_info *column = info->columns[i];
        id_choice rows = choose_ids(file->seed++, info->size, info->size);
        if (column->type == H5READER_STRING) {
            check_texts(population, group, column, &rows);
        }
        if (column->type != H5READER_STRING || column->has_library) {
            check_numbers(population, group, stored, column, &rows);
        }
        free_choice(&rows);
    }
    free(stored.group_ids);
    free(stored.group_indices);
}

static void check_nodes(subject *file, const char *name) {
    h5reader_population *nodes = h5reader_open_nodes(file->opened, name);
    assert_made(nodes);
    const hid_t group = open_group(file, "/nodes", name);
    check_columns(file, nodes, group, false);
    H5Gclose(group);
    h5reader_close_population(nodes);
}

static void check_edges(subject *file, const char *name) {
    h5reader_population *edges = h5reader_open_edges(file->opened, name);
    assert_made(edges);
    assert_true(h5reader_describe_population(edges)->has_afferent_index);
    const hid_t group = open_group(file, "/edges", name);
    check_columns(file, edges, group, true);
    if (strstr(file->path, "edges_point_A") != NULL) {
        assert_fails(h5reader_check_indices(edges), H5READER_ERROR_FORMAT, "contradicts");
        for (uint64_t node = 0; node < 3; node++) {
            h5reader_selection *one = SELECT(node);
            assert_refused(h5reader_afferent_edges(edges, one), H5READER_ERROR_FORMAT,
                           "contradicts");
            assert_refused(h5reader_efferent_edges(edges, one), H5READER_ERROR_FORMAT,
                           "contradicts");
            h5reader_selection_free(one);
        }
    } else {
        assert_ok(h5reader_check_indices(edges));
        for (int turn = 0; turn < 4; turn++) {
            const bool afferent = turn % 2 == 0;
            uint64_t *ids = require_whole(group, afferent ? "target_node_id" : "source_node_id",
                                          H5T_NATIVE_UINT64);
            check_lookup(edges, afferent, ids, file->seed++);
            free(ids);
        }
    }
    H5Gclose(group);
    h5reader_close_population(edges);
}

/* The one report has an element a node, and a step of 0.1. */
static void check_report(subject *file, const char *name) {
    h5reader_report *report = h5reader_open_report(file->opened, name);
    const hid_t group = open_group(file, "/report", name);
    double *data = require_whole(group, "data", H5T_NATIVE_DOUBLE);
    const uint64_t nodes[] = {4, (uint64_t)test_rank(), 2};
    h5reader_selection *selection = h5reader_select_indices(nodes, 3);
    h5reader_frames *frames =
        h5reader_read_report(report, selection, 1234.5, 3999.9, 7, H5READER_FLOAT64);
    assert_made(frames);
    assert_int_equal(frames->frame_count, (39999 - 12345 + 6) / 7);
    for (size_t i = 0; i < frames->frame_count * 3; i++) {
        assert_true(((double *)frames->values)[i] == data[(12345 + i / 3 * 7) * 5 + nodes[i % 3]]);
    }
    h5reader_frames_free(frames);
    h5reader_selection_free(selection);
    free(data);
    H5Gclose(group);
    h5reader_close_report(report);
}

static void check_spike_file(subject *file, const char *name) {
    h5reader_spikes *spikes = h5reader_open_spikes(file->opened, name);
    assert_made(spikes);
    assert_int_not_equal(h5reader_describe_spikes(spikes)->order, H5READER_SPIKES_UNSORTED);
    const hid_t group = open_group(file, "/spikes", name);
    uint64_t *ids = require_whole(group, name[0] != '\0' ? "node_ids" : "gids", H5T_NATIVE_UINT64);
    double *times = require_whole(group, "timestamps", H5T_NATIVE_DOUBLE);
    for (int turn = 0; turn < 8; turn++) {
        id_choice nodes = choose_ids(file->seed++, 400, 100);
        check_spikes(spikes, ids, times, &nodes, 100 * turn, 300 * turn + 200);
        free_choice(&nodes);
    }
    free(times);
    free(ids);
    H5Gclose(group);
    h5reader_close_spikes(spikes);
}

static void check_file(subject *file) {
    static void (*const checks[])(subject *, const char *) = {check_nodes, check_edges,
                                                              check_report, check_spike_file};
    size_t populations = 0;
    for (size_t kind = 0; kind < COUNT_OF(checks); kind++) {
        h5reader_population_list *list =
            h5reader_list_populations(file->opened, (h5reader_population_kind)kind);
        assert_made(list);
        for (size_t i = 0; i < list->count; i++) {
            checks[kind](file, list->names[i]);
        }
        populations += list->count;
        h5reader_population_list_free(list);
    }
    assert_true(populations > 0);
}

static void every_population_reads_as_stored(void **state) {
    (void)state;
    char pattern[1024];
    snprintf(pattern, sizeof pattern, "%s/sonata-*/*.h5", getenv("H5READER_TEST_DATA"));
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc * 3; i++) {
        const char *path = found.gl_pathv[i / 3];
        test_context("%s, %s", path, test_backends[i % 3]);
        subject file = {path, H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT),
                        open_with_reader(path, i % 3), test_first_seed() + 1000 * i};
        check_file(&file);
        h5reader_close_file(file.opened);
        close_file(file.file);
    }
    globfree(&found);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_population_reads_as_stored)};
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
