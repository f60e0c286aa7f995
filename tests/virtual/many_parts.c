/* More parts than a process keeps open. */
#include "sample.h"

#include <h5reader/joined.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PARTS = 200 };

static const char *const names[] = {"contiguous", "chunked"};

static void write_parts(int32_t version) {
    hid_t chunks = chunked_layout(1, (hsize_t[]){1}, WITH_GZIP);
    for (int32_t part = 0; part < PARTS; part++) {
        hid_t file = create_file(scratch_path("new.h5"));
        int32_t value = version * PARTS + part;
        write_vector(file, names[0], H5T_NATIVE_INT32, 1, &value);
        write_dataset(file, names[1], H5T_NATIVE_INT32, 1, (hsize_t[]){1}, chunks, &value);
        close_file(file);
        assert_int_equal(rename(scratch_path("new.h5"), scratch_path("part.%d.h5", part)), 0);
    }
    H5Pclose(chunks);
}

static h5reader_dataset *join(h5reader *reader, const char *name) {
    return h5reader_open_joined(reader, (const char *[]){scratch_path("part.*.h5")}, 1, name, NULL);
}

/* The values are those of the first version, or else the status says why not. */
static bool reads_right_or_fails(h5reader_dataset *joined, h5reader_status allowed) {
    int32_t out[PARTS] = {0};
    h5reader_status status =
        joined != NULL ? h5reader_read_rows(joined, 0, PARTS, H5READER_INT32, out, sizeof out)
                       : h5reader_last_status();
    bool is_right = status == H5READER_OK;
    for (int32_t i = 0; is_right && i < PARTS; i++) {
        is_right = out[i] == i;
    }
    return is_right || (status != H5READER_OK && status == allowed);
}

static uint64_t address_space(void) {
    char text[64] = "";
    FILE *facts = fopen("/proc/self/statm", "r");
    assert_that(facts != NULL && fgets(text, sizeof text, facts) != NULL, "no statm");
    fclose(facts);
    return strtoull(text, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
}

/* It runs first, since a heap that has once been large would hide the limit. */
static void with_little_address_space_it_reads_or_is_out_of_memory(void **state) {
    (void)state;
    write_parts(0);
    for (uint64_t spare = 2; spare <= 60; spare += 1 + spare / 2) {
        pid_t child = fork();
        if (child == 0) {
            h5reader *reader = test_reader("threads=1");
            uint64_t limit = address_space() + (spare << 20);
            bool is_sound = setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0;
            for (size_t i = 0; i < COUNT_OF(names); i++) {
                is_sound &= reads_right_or_fails(join(reader, names[i]), H5READER_ERROR_MEMORY);
            }
            _exit(!is_sound);
        }
        int outcome = -1;
        assert_int_equal(waitpid(child, &outcome, 0), child);
        assert_that(outcome == 0, "with %d MiB to spare, it ended with %#x", (int)spare, outcome);
    }
}

static void parts_that_are_replaced_between_reads_are_never_mixed(void **state) {
    (void)state;
    write_parts(0);
    h5reader *reader = test_reader("backend=auto");
    h5reader_dataset *joined[] = {join(reader, names[0]), join(reader, names[1])};
    for (size_t i = 0; i < COUNT_OF(joined); i++) {
        assert_true(reads_right_or_fails(joined[i], H5READER_OK));
    }
    write_parts(1);
    for (size_t i = 0; i < COUNT_OF(joined); i++) {
        assert_true(reads_right_or_fails(joined[i], H5READER_ERROR_CHANGED));
        h5reader_close_dataset(joined[i]);
    }
    h5reader_destroy(reader);
}

/* A chunked part takes one request, for the only node of its index. */
static void hdf5_opens_each_part_only_once(void **state) {
    (void)state;
    write_parts(0);
    h5reader *reader = test_reader("backend=auto");
    for (size_t is_chunked = 0; is_chunked < COUNT_OF(names); is_chunked++) {
        h5reader_dataset *joined = join(reader, names[is_chunked]);
        assert_made(joined);
        uint64_t before = test_statistics(h5reader_dataset_file(joined)).metadata_requests;
        assert_true(reads_right_or_fails(joined, H5READER_OK));
        uint64_t after = test_statistics(h5reader_dataset_file(joined)).metadata_requests;
        assert_int_equal(after - before, is_chunked * PARTS);
        h5reader_close_dataset(joined);
    }
    h5reader_destroy(reader);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_little_address_space_it_reads_or_is_out_of_memory),
        cmocka_unit_test(hdf5_opens_each_part_only_once),
        cmocka_unit_test(parts_that_are_replaced_between_reads_are_never_mixed),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
