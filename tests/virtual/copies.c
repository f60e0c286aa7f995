/* Each node has source files of its own, under the same names. No rank gets another node's bytes.
 */
#include "sample.h"

#include <h5reader/joined.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIZE = 4000 };

static int32_t node(void) {
    return test_rank() / 2;
}

static void write_virtual(const char *path) {
    hid_t file = create_file(path);
    hid_t space = H5Screate_simple(1, (hsize_t[]){SIZE}, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    assert_hdf5(H5Pset_virtual(creation, space, "own.h5", "x", space));
    write_dataset(file, "x", H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, creation, NULL);
    H5Pclose(creation);
    H5Sclose(space);
    close_file(file);
}

/* Each pair of ranks, which is a node, stands in its own folder. */
static int write_files(void **state) {
    (void)state;
    scratch_file("virtual.h5", write_virtual);
    scratch_file("first.h5", write_virtual);
    mkdir(scratch_path("node%d", node()), S_IRWXU);
    assert_int_equal(chdir(scratch_path("node%d", node())), 0);
    if (test_rank() % 2 == 0) {
        int32_t values[SIZE];
        for (int32_t i = 0; i < SIZE; i++) {
            values[i] = node() * SIZE + i;
        }
        hid_t file = create_file("own.h5");
        hid_t chunks = chunked_layout(1, (hsize_t[]){100}, WITH_GZIP);
        write_dataset(file, "x", H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, chunks, values);
        H5Pclose(chunks);
        close_file(file);
    }
    test_barrier();
    return 0;
}

static void expect_own_values(h5reader_dataset *dataset) {
    static int32_t out[2 * SIZE];
    assert_ok(read_all(dataset, H5READER_INT32, out, sizeof out));
    for (uint64_t i = 0; i < h5reader_describe(dataset)->size; i++) {
        assert_that(out[i] == node() * SIZE + (int32_t)(i % SIZE), "element %d is %d", (int)i,
                    out[i]);
    }
    h5reader_close_dataset(dataset);
}

static void a_shared_virtual_dataset_gives_each_node_its_own_sources(const char *backend) {
    h5reader_file *file =
        test_open(scratch_path("virtual.h5"), "backend=%s,aggregators=1", backend);
    expect_own_values(test_dataset(file, "x"));
    h5reader_close_file(file);
}

static void a_joined_dataset_gives_each_node_its_own_parts(const char *backend) {
    h5reader *reader = test_reader("backend=%s,aggregators=1", backend);
    const char *paths[] = {scratch_path("first.h5"), "/proc/self/cwd/own.h5"};
    expect_own_values(h5reader_open_joined(reader, paths, 2, "x", NULL));
    h5reader_destroy(reader);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(a_shared_virtual_dataset_gives_each_node_its_own_sources),
        on_every_backend(a_joined_dataset_gives_each_node_its_own_parts),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
