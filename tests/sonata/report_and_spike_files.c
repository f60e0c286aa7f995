/* What simulations write: reports and spikes. */
#include "fixtures.h"

uint64_t report_node(const report_variant *variant, size_t place) {
    return 3 * (variant->unsorted ? place * 5 % REPORT_NODES : place) + 1;
}

uint64_t report_first_column(size_t place) {
    uint64_t column = 0;
    for (size_t before = 0; before < place; before++) {
        column += before % 4;
    }
    return column;
}

static void write_mapping(hid_t file, const report_variant *variant) {
    uint64_t nodes[REPORT_NODES];
    uint64_t pointers[REPORT_NODES + 1] = {0};
    uint32_t elements[4 * REPORT_NODES];
    for (size_t place = 0; place < REPORT_NODES; place++) {
        nodes[place] = report_node(variant, place);
        pointers[place + 1] = report_first_column(place + 1);
    }
    for (uint32_t column = 0; column < pointers[REPORT_NODES]; column++) {
        elements[column] = 7 * column;
    }
    write_group(file, "/report/r/mapping");
    const hid_t mapping = H5Gopen2(file, "/report/r/mapping", H5P_DEFAULT);
    write_vector(mapping, "node_ids", H5T_NATIVE_UINT64, REPORT_NODES, nodes);
    write_vector(mapping, variant->pointers, H5T_NATIVE_UINT64,
                 REPORT_NODES + !variant->no_last_pointer, pointers);
    write_vector(mapping, "element_ids", H5T_NATIVE_UINT32, pointers[REPORT_NODES], elements);
    if (variant->float32_time) {
        write_vector(mapping, "time", H5T_NATIVE_FLOAT, 3, (float[]){10, 15, 0.1F});
    } else {
        write_vector(mapping, "time", H5T_NATIVE_DOUBLE, 3, (double[]){10, 15, 0.1});
    }
    write_string_attribute(mapping, "time", "units", "ms");
    H5Gclose(mapping);
}

void write_report_file(const char *path, const report_variant *variant) {
    const hid_t file = create_file(path);
    write_mapping(file, variant);
    const size_t columns = report_first_column(REPORT_NODES);
    float singles[REPORT_FRAMES * 4 * REPORT_NODES];
    double doubles[REPORT_FRAMES * 4 * REPORT_NODES];
    for (size_t i = 0; i < REPORT_FRAMES * columns; i++) {
        const size_t value = 1000 * (i / columns) + i % columns;
        doubles[i] = singles[i] = (float)value;
    }
    const hid_t layout = variant->chunked ? chunked_layout(2, (hsize_t[]){8, 5}, WITH_GZIP)
                                          : H5Pcreate(H5P_DATASET_CREATE);
    write_dataset(file, "/report/r/data", variant->float64 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT,
                  2, (hsize_t[]){REPORT_FRAMES, columns}, layout,
                  variant->float64 ? (void *)doubles : singles);
    write_string_attribute(file, "/report/r/data", "units", "mV");
    H5Pclose(layout);
    close_file(file);
}

void write_plain_report(const char *path) {
    write_report_file(path, &(report_variant){"index_pointers", .unsorted = true});
}

uint64_t spike_node(const spike_variant *variant, uint64_t row) {
    test_random random = {row};
    return variant->order == H5READER_SPIKES_BY_NODE ? row * SPIKE_NODES / variant->count
                                                     : random_below(&random, SPIKE_NODES);
}

/* Whole numbers, so that many spikes lie on a window's very edge. */
double spike_time(const spike_variant *variant, uint64_t row) {
    test_random random = {~row};
    const uint64_t time = variant->order == H5READER_SPIKES_BY_TIME
                              ? row * SPIKE_DURATION / variant->count
                              : random_below(&random, SPIKE_DURATION);
    return (double)time;
}

static void write_sorting_enum(hid_t group, const char *sorting) {
    static const char *const names[] = {"none", "by_id", "by_time"};
    const hid_t type = H5Tenum_create(H5T_NATIVE_UINT8);
    uint8_t chosen = 0;
    for (uint8_t value = 0; value < 3; value++) {
        assert_hdf5(H5Tenum_insert(type, names[value], &value));
        chosen = strcmp(names[value], sorting) == 0 ? value : chosen;
    }
    write_attribute(group, ".", "sorting", type, SCALAR, &chosen);
    H5Tclose(type);
}

void write_spike_file(const char *path, const spike_variant *variant) {
    uint64_t *ids = test_allocate(variant->count, sizeof *ids);
    double *times = test_allocate(variant->count, sizeof *times);
    for (size_t row = 0; row < variant->count; row++) {
        ids[row] = spike_node(variant, row);
        times[row] = spike_time(variant, row);
    }
    const hid_t file = create_file(path);
    const char *name = variant->flat ? "/spikes" : "/spikes/s";
    write_group(file, name);
    const hid_t group = H5Gopen2(file, name, H5P_DEFAULT);
    write_vector(group, variant->flat ? "gids" : "node_ids", H5T_NATIVE_UINT64, variant->count,
                 ids);
    write_vector(group, "timestamps", H5T_NATIVE_DOUBLE, variant->count, times);
    write_string_attribute(group, "timestamps", "units", "ms");
    if (variant->sorting != NULL && variant->as_enum) {
        write_sorting_enum(group, variant->sorting);
    } else if (variant->sorting != NULL) {
        write_string_attribute(group, ".", "sorting", variant->sorting);
    }
    H5Gclose(group);
    close_file(file);
    free(times);
    free(ids);
}

void write_plain_spikes(const char *path) {
    write_spike_file(path, &(spike_variant){"by_id", H5READER_SPIKES_BY_NODE, .count = 5000});
}

void check_spikes(h5reader_spikes *spikes, const uint64_t *ids, const double *times,
                  const id_choice *nodes, double start, double stop) {
    h5reader_spike_list *list = h5reader_read_spikes(spikes, nodes->selection, start, stop);
    assert_made(list);
    const uint64_t size = h5reader_describe_spikes(spikes)->size;
    size_t count = 0;
    for (uint64_t row = 0; row < size; row++) {
        if (times[row] >= start && times[row] < stop && is_chosen(nodes, ids[row])) {
            assert_that(count < list->count && list->node_ids[count] == ids[row] &&
                            list->times[count] == times[row],
                        "spike %zu is not row %d", count, (int)row);
            count++;
        }
    }
    assert_int_equal(list->count, count);
    h5reader_spike_list_free(list);
}
