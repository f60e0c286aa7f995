/* Every dataset in the folder H5READER_TEST_DATA reads as H5Dread reads it, or fails clearly. */
#include "trial.h"

#include <glob.h>
#include <h5reader/codec.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DATASETS = 512, HUGE_ELEMENTS = 1 << 24 };

typedef struct {
    char *names[MOST_DATASETS];
    size_t count;
} name_list;

static hssize_t dataset_size(hid_t file, const char *name) {
    hid_t object = H5Oopen(file, name, H5P_DEFAULT);
    if (object < 0) {
        return -1;
    }
    hssize_t size = -1;
    if (H5Iget_type(object) == H5I_DATASET) {
        hid_t space = H5Dget_space(object);
        size = H5Sget_simple_extent_npoints(space);
        H5Sclose(space);
    }
    H5Oclose(object);
    return size;
}

static herr_t note_name(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)group;
    (void)link;
    name_list *list = context;
    assert_true(list->count < MOST_DATASETS);
    list->names[list->count++] = strdup(name);
    return 0;
}

static void check_unreadable_file(const char *path) {
    for (size_t backend = 0; backend < TEST_BACKEND_COUNT; backend++) {
        h5reader *reader = test_reader("backend=%s", test_backends[backend]);
        assert_refused(h5reader_open_file(reader, path), H5READER_ERROR_FORMAT, path);
        h5reader_destroy(reader);
    }
}

static bool has_codec(const char *name) {
    size_t i = 0;
    while (h5reader_codec_at(i) != NULL && strcmp(h5reader_codec_at(i)->name, name) != 0) {
        i++;
    }
    return h5reader_codec_at(i) != NULL;
}

/* In this folder, the only datasets that HDF5 cannot read are those that need the LZF or the LZ4
 * plugin. Each of them counts up from 0. */
static void check_plugin_dataset(const char *path, const char *name) {
    for (size_t backend = 0; backend < TEST_BACKEND_COUNT; backend++) {
        test_context("%s in %s with %s", name, path, test_backends[backend]);
        h5reader_file *file = test_open(path, "backend=%s", test_backends[backend]);
        h5reader_dataset *dataset = h5reader_open_dataset(file, name);
        assert_made(dataset);
        const h5reader_dataset_info *info = h5reader_describe(dataset);
        double *out = test_allocate(info->size, sizeof *out);
        h5reader_selection *all = h5reader_select_all();
        h5reader_status status =
            h5reader_read_selection(dataset, all, H5READER_FLOAT64, out, info->size * sizeof *out);
        if (has_codec(strstr(info->filters, "lzf") != NULL ? "lzf" : "lz4")) {
            assert_ok(status);
            for (size_t i = 0; i < info->size; i++) {
                assert_true(out[i] == (double)i);
            }
        } else {
            assert_fails(status, H5READER_ERROR_UNSUPPORTED, "HDF5_PLUGIN_PATH");
        }
        h5reader_selection_free(all);
        free(out);
        h5reader_close_dataset(dataset);
        h5reader_close_file(file);
    }
}

static void check_readable(const char *path, const oracle *truths, size_t count, bool huge) {
    uint64_t first = test_first_seed();
    for (uint64_t seed = first; count > 0 && seed < first + test_seed_count(1); seed++) {
        trial run = trial_start(seed);
        for (size_t backend = 0; backend < TEST_BACKEND_COUNT; backend++) {
            h5reader_file *file = trial_open(&run, path, test_backends[backend]);
            trial_read(&run, file, truths, count, !huge, 2 + (int)count / 2);
            h5reader_close_file(file);
        }
    }
}

/* Gives the number of datasets compared. */
static size_t check_file(const char *path, bool huge) {
    test_context("%s", path);
    hid_t source = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (source < 0) {
        check_unreadable_file(path);
        return 0;
    }
    name_list list = {0};
    assert_hdf5(H5Lvisit(source, H5_INDEX_NAME, H5_ITER_INC, note_name, &list));
    oracle *truths = test_allocate(list.count, sizeof *truths);
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++) {
        hssize_t size = dataset_size(source, list.names[i]);
        if (size < 0 || (size > HUGE_ELEMENTS) != huge) {
            continue;
        }
        if (oracle_load(source, list.names[i], &truths[count])) {
            count++;
        } else {
            check_plugin_dataset(path, list.names[i]);
        }
    }
    close_file(source);
    check_readable(path, truths, count, huge);
    for (size_t i = 0; i < count; i++) {
        oracle_free(&truths[i]);
    }
    for (size_t i = 0; i < list.count; i++) {
        free(list.names[i]);
    }
    free(truths);
    return count;
}

static void check_folder(bool huge) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    const char *folder = getenv("H5READER_TEST_DATA");
    assert_that(folder != NULL, "H5READER_TEST_DATA is not set");
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/*/*.{h5,hdf5}", folder);
    glob_t paths;
    assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &paths), 0);
    size_t count = 0;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        count += check_file(paths.gl_pathv[i], huge);
    }
    print_message("%zu datasets in %zu files\n", count, paths.gl_pathc);
    assert_true(count > 0);
    globfree(&paths);
}

static void ordinary_datasets_agree_with_h5dread(void **state) {
    (void)state;
    check_folder(false);
}

static void huge_datasets_agree_with_h5dread(void **state) {
    (void)state;
    check_folder(true);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_datasets_agree_with_h5dread),
        cmocka_unit_test(huge_datasets_agree_with_h5dread),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
