/* Results that are held once a node. */
#include "sample.h"

#include <h5reader/grid.h>
#include <h5reader/shared.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static h5reader_place own_place(void) {
    h5reader_machine *machine = h5reader_map_machine(MPI_COMM_WORLD);
    h5reader_place place = *h5reader_machine_place(machine, test_rank());
    h5reader_machine_free(machine);
    return place;
}

/* The dataset, its file and its reader are closed before the result is used. */
static const h5reader_shared *read_whole(const char *path, const char *name, h5reader_type type,
                                         const char *options) {
    h5reader_file *file = test_open(path, "%s", options);
    h5reader_dataset *dataset = test_dataset(file, name);
    h5reader_selection *all = h5reader_select_all();
    const h5reader_shared *result = h5reader_read_shared(dataset, all, type);
    h5reader_selection_free(all);
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
    return result;
}

static void assert_sample(const h5reader_shared *result) {
    assert_made(result);
    assert_int_equal(result->size, SAMPLE_SIZE);
    assert_int_equal(result->bytes, SAMPLE_SIZE * sizeof(int32_t));
    int32_t *expected = sample_values(SAMPLE_SIZE);
    assert_memory_equal(result->values, expected, result->bytes);
    free(expected);
}

static void every_layout_gives_its_values(const char *backend) {
    static const char *const names[] = {"contiguous", "gzip", "scale_offset", "virtual", "matrix"};
    char options[64];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        (void)snprintf(options, sizeof options, "backend=%s,collective_transfer=%s", backend,
                       i == 1 ? "false" : "true");
        const h5reader_shared *result =
            read_whole(sample_path(), names[i], H5READER_INT32, options);
        assert_sample(result);
        assert_int_equal(result->private_reason == NULL, test_rank_count() > 1);
        h5reader_shared_free(result);
    }
}

static void a_node_holds_one_copy(void **state) {
    (void)state;
    const h5reader_place place = own_place();
    const h5reader_shared *result = read_whole(sample_path(), "gzip", H5READER_INT32, "");
    assert_sample(result);
    volatile int32_t *first = (int32_t *)result->values;
    test_barrier();
    if (place.rank_in_node == place.ranks_in_node - 1) {
        *first = -1 - place.node;
    }
    test_barrier();
    assert_int_equal(*first, -1 - place.node);
    h5reader_shared_free(result);
}

static void values_come_in_the_order_asked_for(void **state) {
    (void)state;
    const uint64_t indices[] = {900, 3, 900, 17};
    h5reader_file *file = test_open(sample_path(), "backend=collective");
    h5reader_dataset *dataset = test_dataset(file, "chunked");
    for (size_t count = 0; count <= COUNT_OF(indices); count += COUNT_OF(indices)) {
        h5reader_selection *selection = h5reader_select_indices(indices, count);
        const h5reader_shared *result = h5reader_read_shared(dataset, selection, H5READER_FLOAT64);
        assert_made(result);
        assert_non_null(result->values);
        assert_int_equal(result->size, count);
        for (size_t i = 0; i < count; i++) {
            assert_true(((const double *)result->values)[i] == sample_value(indices[i]));
        }
        h5reader_shared_free(result);
        h5reader_selection_free(selection);
    }
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
}

static void write_others(const char *path) {
    hid_t file = create_file(path);
    hid_t sequence = H5Tvlen_create(H5T_NATIVE_INT32);
    write_dataset(file, "scalar", H5T_NATIVE_INT32, 0, NULL, H5P_DEFAULT, &(int32_t){42});
    write_vector(file, "sequences", sequence, 3, NULL);
    H5Tclose(sequence);
    close_file(file);
}

static void a_scalar_is_read_and_pointers_are_refused(void **state) {
    (void)state;
    const char *path = scratch_file("others.h5", write_others);
    const h5reader_shared *result = read_whole(path, "scalar", H5READER_NATIVE, "");
    assert_made(result);
    assert_int_equal(*(const int32_t *)result->values, 42);
    h5reader_shared_free(result);
    assert_refused(read_whole(path, "sequences", H5READER_NATIVE, ""), H5READER_ERROR_TYPE,
                   "cannot share");
    assert_refused(read_whole(sample_path(), "strings", H5READER_STRING, ""), H5READER_ERROR_TYPE,
                   "cannot share");
}

static void a_placed_selection_is_refused(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=auto");
    h5reader_dataset *dataset = test_dataset(file, "contiguous");
    h5reader_selection *pair = h5reader_select_strided(0, 2, 1);
    h5reader_selection *placed = h5reader_select_placed(pair, &(uint64_t){2}, &(int64_t){-4}, 1);
    assert_refused(h5reader_read_shared(dataset, placed, H5READER_INT32), H5READER_ERROR_ARGUMENT,
                   "packed");
    h5reader_selection_free(placed);
    h5reader_selection_free(pair);
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
}

static void one_rank_alone_reads_from_a_view(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=auto");
    h5reader_file *view = h5reader_open_view(file, NULL);
    if (is_last_rank()) {
        h5reader_dataset *dataset = test_dataset(view, "gzip");
        h5reader_selection *all = h5reader_select_all();
        const h5reader_shared *result = h5reader_read_shared(dataset, all, H5READER_INT32);
        assert_sample(result);
        assert_non_null(result->private_reason);
        h5reader_shared_free(result);
        h5reader_selection_free(all);
        h5reader_close_dataset(dataset);
    }
    h5reader_close_file(view);
    h5reader_close_file(file);
}

static void a_failed_read_fails_on_every_rank(void **state) {
    (void)state;
    assert_refused(read_whole(sample_path(), "gzip", H5READER_INT8, "collective_transfer=false"),
                   H5READER_ERROR_CONVERSION, "gzip");
}

static void ranks_that_want_different_values_get_a_mismatch(void **state) {
    (void)state;
    const uint64_t others[][3] = {{1, 2, 4}, {1, 3, 2}, {1, 2, 2}};
    h5reader_file *file = test_open(sample_path(), "backend=auto");
    h5reader_dataset *dataset = test_dataset(file, "contiguous");
    for (size_t i = 0; test_rank_count() > 1 && i < COUNT_OF(others); i++) {
        h5reader_selection *selection =
            h5reader_select_indices(is_last_rank() ? others[i] : (uint64_t[]){1, 2, 3}, 3);
        assert_refused(h5reader_read_shared(dataset, selection, H5READER_INT32),
                       H5READER_ERROR_MISMATCH, "same selection");
        h5reader_selection_free(selection);
    }
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
}

/* A limit on the size of files also limits those in /dev/shm. */
static void short_shared_memory_gives_private_values_and_a_reason(void **state) {
    (void)state;
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    struct rlimit tight = {is_last_rank() ? 1 << 20 : usual.rlim_cur, usual.rlim_max};
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &tight), 0);
    const h5reader_shared *result = read_whole(sample_path(), "gzip", H5READER_INT32, "");
    assert_sample(result);
    assert_non_null(result->private_reason);
    if (test_rank_count() > 1) {
        assert_contains(result->private_reason, "too little shared memory");
        assert_refused(read_whole(sample_path(), "gzip", H5READER_INT32, "strict=true"),
                       H5READER_ERROR_UNSUPPORTED, "too little shared memory");
    }
    h5reader_shared_free(result);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
}

static void abandoned_values_last_until_the_last_rank_lets_go(void **state) {
    (void)state;
    const h5reader_shared *result = read_whole(sample_path(), "gzip", H5READER_INT32, "");
    if (!is_last_rank()) {
        h5reader_shared_abandon(result);
    }
    test_barrier();
    if (is_last_rank()) {
        pid_t child = fork();
        if (child == 0) {
            h5reader_shared_abandon(result);
            _exit(0);
        }
        assert_int_equal(waitpid(child, NULL, 0), child);
        assert_sample(result);
        h5reader_shared_abandon(result);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(every_layout_gives_its_values),
        cmocka_unit_test(a_node_holds_one_copy),
        cmocka_unit_test(values_come_in_the_order_asked_for),
        cmocka_unit_test(a_scalar_is_read_and_pointers_are_refused),
        cmocka_unit_test(a_placed_selection_is_refused),
        cmocka_unit_test(one_rank_alone_reads_from_a_view),
        cmocka_unit_test(a_failed_read_fails_on_every_rank),
        cmocka_unit_test(ranks_that_want_different_values_get_a_mismatch),
        cmocka_unit_test(short_shared_memory_gives_private_values_and_a_reason),
        cmocka_unit_test(abandoned_values_last_until_the_last_rank_lets_go),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
