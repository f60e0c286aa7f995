/* Work that a read must not do, in layouts that hide it. */
#include "sample.h"

#include <h5reader/joined.h>
#include <h5reader/layer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PARTS = 4, CHUNKS = 64, CHUNK = 8192, PART_SIZE = CHUNKS / PARTS * CHUNK };
enum { RECORDS = 200, SEQUENCE = 5000, SMALL_DATASETS = 500, SMALL_SIZE = 16 };

static const char *parts[PARTS], *whole;

typedef struct {
    hvl_t before;
    int64_t number;
    const char *text;
} record;

static void write_records(hid_t file) {
    static unsigned char bytes[SEQUENCE];
    static record records[RECORDS];
    for (size_t i = 0; i < RECORDS; i++) {
        records[i] = (record){{SEQUENCE, bytes}, sample_value(i), "text"};
    }
    hid_t sequence = H5Tvlen_create(H5T_NATIVE_UINT8);
    hid_t text = string_type(H5T_VARIABLE);
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(record));
    assert_hdf5(H5Tinsert(type, "before", offsetof(record, before), sequence));
    assert_hdf5(H5Tinsert(type, "number", offsetof(record, number), H5T_NATIVE_INT64));
    assert_hdf5(H5Tinsert(type, "text", offsetof(record, text), text));
    write_vector(file, "records", type, RECORDS, records);
    H5Tclose(type);
    H5Tclose(text);
    H5Tclose(sequence);
}

static void write_whole(const char *path) {
    int32_t *values = sample_values((size_t)PARTS * PART_SIZE);
    hid_t file = create_file(path);
    hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
    hsize_t shape[] = {(hsize_t)PARTS * PART_SIZE};
    hid_t space = H5Screate_simple(1, shape, NULL);
    hid_t part_space = H5Screate_simple(1, (hsize_t[]){PART_SIZE}, NULL);
    hid_t creation = chunked_layout(1, (hsize_t[]){CHUNK}, WITH_GZIP);
    for (hsize_t i = 0; i < PARTS; i++) {
        hid_t part = create_file(parts[i]);
        write_dataset(part, "x", H5T_NATIVE_INT32, 1, (hsize_t[]){PART_SIZE}, creation,
                      values + i * PART_SIZE);
        close_file(part);
        assert_hdf5(H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){i * PART_SIZE}, NULL,
                                        (hsize_t[]){PART_SIZE}, NULL));
        assert_hdf5(H5Pset_virtual(layout, space, parts[i], "x", part_space));
    }
    write_dataset(file, "virtual", H5T_NATIVE_INT32, 1, shape, layout, NULL);
    write_records(file);
    for (size_t i = 0; i < SMALL_DATASETS; i++) {
        char name[32];
        snprintf(name, sizeof name, "small/%zu", i);
        write_vector(file, name, H5T_NATIVE_INT32, SMALL_SIZE, values + i);
    }
    H5Pclose(creation);
    H5Pclose(layout);
    H5Sclose(part_space);
    H5Sclose(space);
    close_file(file);
    free(values);
}

static int write_files(void **state) {
    for (int i = 0; i < PARTS; i++) {
        parts[i] = scratch_path("part-%d.h5", i);
    }
    whole = scratch_file("whole.h5", write_whole);
    return sample_setup(state);
}

static void ranks_share_the_decoding_of_joined_and_virtual_datasets(void **state) {
    (void)state;
    h5reader *reader = test_reader("backend=auto,file_system=local");
    h5reader_file *file = h5reader_open_file(reader, whole);
    h5reader_dataset *both[] = {test_dataset(file, "virtual"),
                                h5reader_open_joined(reader, parts, PARTS, "x", NULL)};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        assert_ok(sample_read_comb(both[i], 100 * (uint64_t)test_rank(), 100,
                                   100 * (uint64_t)test_rank_count(), (uint64_t)PARTS * PART_SIZE));
        assert_between(test_total_statistics(h5reader_dataset_file(both[i])).chunks_decoded, CHUNKS,
                       CHUNKS + (uint64_t)test_rank_count());
        h5reader_close_dataset(both[i]);
    }
    h5reader_close_file(file);
    h5reader_destroy(reader);
}

static void a_field_does_not_fetch_what_the_others_point_to(const char *backend) {
    h5reader_file *file = test_open(whole, "backend=%s,max_gap=0", backend);
    h5reader_dataset *records = test_dataset(file, "records");
    h5reader_dataset *number = h5reader_open_field(records, "number");
    assert_ok(sample_read(number, 0, RECORDS));
    assert_between(test_statistics(file).bytes_read, 0, RECORDS * (uint64_t)64);

    h5reader_dataset *text = h5reader_open_field(records, "text");
    char *texts[RECORDS];
    assert_ok(read_all(text, H5READER_STRING, (void *)texts, sizeof texts));
    assert_string_equal(texts[RECORDS - 1], "text");
    h5reader_free_strings(texts, RECORDS);
    h5reader_close_dataset(text);
    h5reader_close_dataset(number);
    h5reader_close_dataset(records);
    h5reader_close_file(file);
}

static void fields_of_one_batch_are_fetched_once(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=serial");
    h5reader_dataset *records = test_dataset(file, "records");
    h5reader_selection *all = h5reader_select_all();
    static int32_t values[SAMPLE_SIZE];
    static double halves[SAMPLE_SIZE];
    const h5reader_read reads[] = {
        {h5reader_open_field(records, "value"), all, H5READER_INT32, values, sizeof values, 0},
        {h5reader_open_field(records, "half"), all, H5READER_FLOAT64, halves, sizeof halves, 0}};
    assert_ok(h5reader_read_many(file, reads, 1));
    uint64_t once = test_statistics(file).bytes_read;
    memset(values, 0, sizeof values);
    assert_ok(h5reader_read_many(file, reads, 2));
    assert_between(test_statistics(file).bytes_read, once, 2 * once);
    for (size_t i = 0; i < SAMPLE_SIZE; i++) {
        assert_that(values[i] == sample_value(i) && 2 * halves[i] == values[i], "a field is wrong");
    }
    h5reader_close_dataset(reads[0].dataset);
    h5reader_close_dataset(reads[1].dataset);
    h5reader_selection_free(all);
    h5reader_close_dataset(records);
    h5reader_close_file(file);
}

/* Each rank takes its own, and the last of several takes none. */
static void small_datasets_of_a_view_share_requests(const char *backend) {
    h5reader_file *file = test_open(whole, "backend=%s", backend);
    h5reader_file *view = h5reader_open_view(file, NULL);
    h5reader_selection *all = h5reader_select_all();
    size_t takers = test_rank_count() > 1 ? (size_t)test_rank_count() - 1 : 1;
    static h5reader_read reads[SMALL_DATASETS];
    static int32_t out[SMALL_DATASETS][SMALL_SIZE];
    size_t count = 0;
    for (size_t i = (size_t)test_rank(); i < SMALL_DATASETS && test_rank() < (int)takers;
         i += takers) {
        char name[32];
        snprintf(name, sizeof name, "small/%zu", i);
        reads[count++] =
            (h5reader_read){test_dataset(view, name), all, H5READER_INT32, out[i], sizeof *out, 0};
    }
    memset(out, 0, sizeof out);
    assert_ok(h5reader_read_many(file, reads, count));
    assert_between(test_total_statistics(file).requests, 1, SMALL_DATASETS / 10);
    for (size_t k = 0; k < count; k++) {
        size_t i = (size_t)test_rank() + k * takers;
        assert_int_equal(out[i][SMALL_SIZE - 1], sample_value(i + SMALL_SIZE - 1));
    }

    h5reader_file *other = h5reader_open_file(h5reader_file_reader(file), parts[0]);
    h5reader_read stranger = {test_dataset(other, "x"), all, H5READER_INT32, out, sizeof out, 0};
    assert_fails(h5reader_read_many(file, is_last_rank() ? &stranger : reads, 1),
                 H5READER_ERROR_ARGUMENT, "not opened from the batch's file");
    h5reader_close_dataset(stranger.dataset);
    h5reader_close_file(other);
    for (size_t k = 0; k < count; k++) {
        h5reader_close_dataset(reads[k].dataset);
    }
    h5reader_selection_free(all);
    h5reader_close_file(view);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_share_the_decoding_of_joined_and_virtual_datasets),
        on_every_backend(a_field_does_not_fetch_what_the_others_point_to),
        cmocka_unit_test(fields_of_one_batch_are_fetched_once),
        on_every_backend(small_datasets_of_a_view_share_requests),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
