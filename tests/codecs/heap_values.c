/* Variable-length strings and sequences, which h5reader reads from the global heap itself. */
#include "trial.h"

#include <h5reader/source.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { RECORDS = 300, NAMES = 30000, FEW_NAMES = 400, NAME_BYTES = 16, SECTOR = 512 };
enum { TRACES = 40, TRACE_BYTES = 100000 };

typedef struct {
    int16_t code;
    const char *label;
} tag;

typedef struct {
    const char *names[2];
    int8_t flag;
    hvl_t tags;
    double weight;
    hvl_t numbers;
} record;

static char texts[NAMES][NAME_BYTES];
static const char *names[NAMES];

/* With `is_stored` the numbers are big-endian, and the fields are packed. */
static hid_t record_type(bool is_stored) {
    hid_t text = string_type(H5T_VARIABLE);
    hid_t pair = H5Tarray_create2(text, 1, (hsize_t[]){2});
    hid_t one_tag = H5Tcreate(H5T_COMPOUND, is_stored ? 2 + sizeof(char *) : sizeof(tag));
    H5Tinsert(one_tag, "code", is_stored ? sizeof(char *) : 0,
              is_stored ? H5T_STD_I16BE : H5T_NATIVE_INT16);
    H5Tinsert(one_tag, "label", is_stored ? 0 : offsetof(tag, label), text);
    hid_t tags = H5Tvlen_create(one_tag);
    hid_t numbers = H5Tvlen_create(is_stored ? H5T_STD_I32BE : H5T_NATIVE_INT32);
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(record));
    H5Tinsert(type, "names", offsetof(record, names), pair);
    H5Tinsert(type, "flag", offsetof(record, flag), H5T_NATIVE_INT8);
    H5Tinsert(type, "tags", offsetof(record, tags), tags);
    H5Tinsert(type, "weight", offsetof(record, weight), H5T_NATIVE_DOUBLE);
    H5Tinsert(type, "numbers", offsetof(record, numbers), numbers);
    if (is_stored) {
        H5Tpack(type);
    }
    const hid_t parts[] = {text, pair, one_tag, tags, numbers};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        H5Tclose(parts[i]);
    }
    return type;
}

/* Writes `count` values at the start of a dataset of RECORDS, and closes the types and the list. */
static void write_start(hid_t file, const char *name, hid_t stored, hid_t memory, hid_t creation,
                        hsize_t count, const void *values) {
    hid_t space = H5Screate_simple(1, (hsize_t[]){RECORDS}, NULL);
    hid_t dataset = H5Dcreate2(file, name, stored, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    if (count > 0) {
        H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){0}, NULL, &count, NULL);
        assert_hdf5(H5Dwrite(dataset, memory, space, space, H5P_DEFAULT, values));
    }
    assert_hdf5(H5Dclose(dataset));
    H5Sclose(space);
    H5Pclose(creation);
    H5Tclose(memory);
    H5Tclose(stored);
}

static void write_text(hid_t file, const char *name, hid_t creation, hsize_t count) {
    write_start(file, name, string_type(H5T_VARIABLE), string_type(H5T_VARIABLE), creation, count,
                names);
}

static const char *const forms[] = {"records",      "zipped_records", "compact",
                                    "half_written", "unwritten",      "filled"};

static void write_forms(const char *path, size_t field_bytes, hsize_t user_block) {
    static tag tags[RECORDS + 3];
    static int32_t numbers[RECORDS + 5];
    static record records[RECORDS];
    for (size_t i = 0; i < RECORDS; i++) {
        tags[i] = (tag){(int16_t)(i - 7), names[i + 1]};
        numbers[i] = (int32_t)(i * i);
        records[i] = (record){{names[i], i % 3 == 0 ? "" : NULL},
                              (int8_t)i,
                              {i % 4, &tags[i]},
                              0.5 * (double)i,
                              {i % 6, &numbers[i]}};
    }
    hid_t file_creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_sizes(file_creation, field_bytes, field_bytes);
    H5Pset_userblock(file_creation, user_block);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, file_creation, H5P_DEFAULT);
    H5Pclose(file_creation);
    const hsize_t chunk = 32;
    write_start(file, "records", record_type(true), record_type(false),
                H5Pcreate(H5P_DATASET_CREATE), RECORDS, records);
    write_start(file, "zipped_records", record_type(true), record_type(false),
                chunked_layout(1, &chunk, WITH_SHUFFLE | WITH_GZIP), RECORDS, records);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_layout(creation, H5D_COMPACT);
    write_text(file, "compact", creation, RECORDS);
    write_text(file, "half_written", chunked_layout(1, &chunk, 0), RECORDS / 2);
    write_text(file, "unwritten", H5Pcreate(H5P_DATASET_CREATE), 0);
    creation = H5Pcreate(H5P_DATASET_CREATE);
    hid_t text = string_type(H5T_VARIABLE);
    H5Pset_fill_value(creation, text, (const char *[]){"nobody"});
    H5Tclose(text);
    write_text(file, "filled", creation, 10);
    close_file(file);
}

static void write_usual_forms(const char *path) {
    write_forms(path, 8, 0);
}

static void write_narrow_forms(const char *path) {
    write_forms(path, 4, 1024);
}

static void write_many(const char *path) {
    hid_t file = create_file(path);
    write_strings(file, "names", NAMES, names);
    close_file(file);
}

static void write_few(const char *path) {
    hid_t file = create_file(path);
    hid_t text = string_type(H5T_VARIABLE);
    write_strings(file, "names", FEW_NAMES, names);
    write_attribute(file, "names", "copy", text, FEW_NAMES, names);
    H5Tclose(text);
    close_file(file);
}

static void write_traces(const char *path) {
    static unsigned char samples[TRACE_BYTES + TRACES];
    hvl_t traces[TRACES];
    for (size_t i = 0; i < TRACES; i++) {
        samples[TRACE_BYTES - 1 + i] = (unsigned char)i;
        traces[i] = (hvl_t){TRACE_BYTES, samples + i};
    }
    hid_t file = create_file(path);
    hid_t type = H5Tvlen_create(H5T_NATIVE_UINT8);
    hid_t creation = chunked_layout(1, (hsize_t[]){TRACES}, 0);
    write_dataset(file, "traces", type, 1, (hsize_t[]){TRACES}, creation, traces);
    H5Pclose(creation);
    H5Tclose(type);
    close_file(file);
}

static int write_files(void **state) {
    (void)state;
    for (size_t i = 0; i < NAMES; i++) {
        snprintf(texts[i], NAME_BYTES, "cell %zu", 7 * i);
        names[i] = texts[i];
    }
    scratch_file("usual.h5", write_usual_forms);
    scratch_file("narrow.h5", write_narrow_forms);
    scratch_file("many.h5", write_many);
    scratch_file("few.h5", write_few);
    scratch_file("traces.h5", write_traces);
    return 0;
}

static uint64_t size_of(const char *path) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return (uint64_t)status.st_size;
}

static void nested_values_in_every_layout_agree_with_h5dread(void **state) {
    (void)state;
    for (uint64_t seed = test_first_seed(); seed < test_first_seed() + test_seed_count(2); seed++) {
        const char *path = scratch_path(seed % 2 == 0 ? "usual.h5" : "narrow.h5");
        hid_t source = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
        oracle truths[COUNT_OF(forms)];
        for (size_t i = 0; i < COUNT_OF(forms); i++) {
            assert_true(oracle_load(source, forms[i], &truths[i]));
        }
        close_file(source);
        trial run = trial_start(seed);
        for (size_t backend = 0; backend < TEST_BACKEND_COUNT; backend++) {
            h5reader_file *file = trial_open(&run, path, test_backends[backend]);
            trial_read(&run, file, truths, COUNT_OF(forms), true, 4);
            h5reader_close_file(file);
        }
        for (size_t i = 0; i < COUNT_OF(forms); i++) {
            oracle_free(&truths[i]);
        }
    }
}

/* A read that succeeds must be right. Closes the dataset. */
static h5reader_status check_names(h5reader_dataset *dataset, size_t count) {
    static char *out[NAMES];
    h5reader_selection *all = h5reader_select_all();
    h5reader_status status =
        h5reader_read_selection(dataset, all, H5READER_STRING, (void *)out, sizeof out);
    for (size_t i = 0; status == H5READER_OK && i < count; i++) {
        assert_that(strcmp(out[i], names[i]) == 0, "name %zu is '%s'", i, out[i]);
    }
    h5reader_free_strings(out, status == H5READER_OK ? count : 0);
    h5reader_selection_free(all);
    h5reader_close_dataset(dataset);
    return status;
}

static void collections_are_merged_and_read_once(void **state) {
    (void)state;
    const char *path = scratch_path("many.h5");
    h5reader_file *file = test_open(path, "backend=aggregating");
    assert_ok(check_names(h5reader_open_dataset(file, "names"), NAMES));
    h5reader_statistics seen = test_statistics(file);
    assert_int_equal(seen.hdf5_reads, 0);
    assert_between(seen.requests, 2, 4);
    assert_between(seen.bytes_read, 16 * NAMES, size_of(path) + 16 * NAMES);
    h5reader_close_file(file);
}

static void more_values_than_fit_the_buffer_come_in_batches(const char *backend) {
    h5reader_file *file =
        test_open(scratch_path("many.h5"), "backend=%s,buffer_size=1MiB,threads=2", backend);
    assert_ok(check_names(h5reader_open_dataset(file, "names"), NAMES));
    h5reader_close_file(file);
}

static void one_long_element_costs_only_itself(const char *backend) {
    h5reader_file *file = test_open(scratch_path("traces.h5"), "backend=%s", backend);
    h5reader_dataset *dataset = h5reader_open_dataset(file, "traces");
    h5reader_selection *one = h5reader_select_indices(&(uint64_t){17}, 1);
    hvl_t out;
    assert_ok(h5reader_read_selection(dataset, one, H5READER_NATIVE, &out, sizeof out));
    assert_int_equal(out.len, TRACE_BYTES);
    assert_int_equal(((unsigned char *)out.p)[TRACE_BYTES - 1], 17);
    assert_between(test_statistics(file).bytes_read, 0, TRACE_BYTES + 4096);
    h5reader_free_values(dataset, &out, 1);
    h5reader_selection_free(one);
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
}

/* A sector is taken to lie within the heap if it has a name at each end. */
static void a_zeroed_heap_sector_is_an_error(void **state) {
    (void)state;
    const char *path = scratch_path("few.h5");
    size_t bytes = size_of(path);
    unsigned char *image = test_allocate(2, bytes);
    FILE *stream = fopen(path, "rb");
    assert_that(stream != NULL && fread(image + bytes, 1, bytes, stream) == bytes,
                "cannot read it");
    fclose(stream);
    size_t refused[2] = {0, 0};
    for (size_t at = 0; at + SECTOR <= bytes; at += SECTOR) {
        memcpy(image, image + bytes, bytes);
        if (memmem(image + at, 64, "cell ", 5) == NULL ||
            memmem(image + at + SECTOR - 64, 64, "cell ", 5) == NULL) {
            continue;
        }
        memset(image + at, 0, SECTOR);
        const char *backend = test_backends[at / SECTOR % TEST_BACKEND_COUNT];
        test_context("the sector at %zu, with %s", at, backend);
        h5reader *reader = test_reader("backend=%s", backend);
        h5reader_file *file = h5reader_open_memory(reader, "damaged", image, bytes);
        assert_made(file);
        for (size_t way = 0; way < 2; way++) {
            h5reader_status status =
                check_names(way == 0 ? h5reader_open_dataset(file, "names")
                                     : h5reader_open_attribute(file, "names", "copy"),
                            FEW_NAMES);
            if (status != H5READER_OK) {
                assert_fails(status, H5READER_ERROR_FORMAT, "heap");
                assert_message_has("'names");
                refused[way]++;
            }
        }
        h5reader_close_file(file);
        h5reader_destroy(reader);
    }
    assert_true(refused[0] > 10 && refused[1] > 10);
    free(image);
}

static void write_lying_descriptors(const char *path) {
    write_few(path);
    uint64_t offset = dataset_offset(path, "names");
    write_bytes(path, offset, "\xFF\xFF\xFF\xFF", 4);   /* a length past the end of the file */
    write_bytes(path, offset + 16, "\x05", 1);          /* a length that is not the object's */
    write_bytes(path, offset + 32 + 4, "\x60\x00", 2);  /* an address outside the heap */
    write_bytes(path, offset + 48 + 12, "\xFF\x7F", 2); /* an index that no object has */
}

static void a_descriptor_that_lies_is_an_error(const char *backend) {
    h5reader_file *file =
        test_open(scratch_file("lies.h5", write_lying_descriptors), "backend=%s", backend);
    h5reader_dataset *dataset = h5reader_open_dataset(file, "names");
    for (uint64_t i = 0; i < 4; i++) {
        char *out = NULL;
        h5reader_selection *one = h5reader_select_indices(&(uint64_t){is_last_rank() ? i : 9}, 1);
        assert_fails(
            h5reader_read_selection(dataset, one, H5READER_STRING, (void *)&out, sizeof out),
            H5READER_ERROR_FORMAT, "heap");
        assert_null(out);
        h5reader_selection_free(one);
    }
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
    test_barrier();
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_values_in_every_layout_agree_with_h5dread),
        cmocka_unit_test(collections_are_merged_and_read_once),
        on_every_backend(more_values_than_fit_the_buffer_come_in_batches),
        on_every_backend(one_long_element_costs_only_itself),
        cmocka_unit_test(a_zeroed_heap_sector_is_an_error),
        on_every_backend(a_descriptor_that_lies_is_an_error),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
