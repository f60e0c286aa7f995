#include "fixtures.h"

h5reader_file *open_with_reader(const char *path, uint64_t reader) {
    reader %= READER_COUNT;
    if (reader < TEST_BACKEND_COUNT) {
        return test_open(path, "backend=%s", test_backends[reader]);
    }
    return test_open(path, "backend=collective,collective_%s=false",
                     reader == TEST_BACKEND_COUNT ? "transfer" : "metadata");
}

id_choice choose_these(const uint64_t *ids, size_t count) {
    id_choice choice = {test_allocate(count, sizeof *ids), count,
                        h5reader_select_indices(ids, count)};
    assert_made(choice.selection);
    memcpy(choice.ids, ids, count * sizeof *ids);
    return choice;
}

id_choice choose_ids(uint64_t seed, uint64_t extent, uint64_t limit) {
    enum { MOST_SCATTERED = 30 };
    test_random random = {seed * 100 + (uint64_t)test_rank()};
    id_choice choice = {test_allocate(extent + MOST_SCATTERED, sizeof *choice.ids), 0, NULL};
    const uint64_t kind = random_below(&random, 6);
    if (kind < 2) {
        const uint64_t step = kind == 0 ? 1 : random_between(&random, 1, 4);
        const uint64_t first = kind == 0 ? 0 : random_below(&random, extent);
        for (uint64_t id = first; id < extent; id += step) {
            choice.ids[choice.count++] = id;
        }
        choice.selection =
            kind == 0 ? h5reader_select_all() : h5reader_select_strided(first, extent, step);
    } else {
        choice.count = kind == 2 || limit == 0 ? 0 : random_between(&random, 1, MOST_SCATTERED);
        for (size_t i = 0; i < choice.count; i++) {
            choice.ids[i] = random_below(&random, limit);
        }
        choice.selection = h5reader_select_indices(choice.ids, choice.count);
    }
    assert_made(choice.selection);
    return choice;
}

bool is_chosen(const id_choice *choice, uint64_t id) {
    for (size_t i = 0; i < choice->count; i++) {
        if (choice->ids[i] == id) {
            return true;
        }
    }
    return false;
}

void free_choice(id_choice *choice) {
    free(choice->ids);
    h5reader_selection_free(choice->selection);
}

void remove_object(const char *path, const char *name) {
    const hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    assert_hdf5(H5Ldelete(file, name, H5P_DEFAULT));
    close_file(file);
}

void replace_integers(const char *path, const char *name, size_t rows, size_t width,
                      const int64_t *values) {
    remove_object(path, name);
    const hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    write_dataset(file, name, H5T_NATIVE_INT64, width > 1 ? 2 : 1, (hsize_t[]){rows, width},
                  H5P_DEFAULT, values);
    close_file(file);
}
