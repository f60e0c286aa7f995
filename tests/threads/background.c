/* What the library's threads do while the program is away, and what they leave to it. The file
 * comes from a source that the test can hold up. */
#include "base/locks.h"
#include "sample.h"

#include <h5reader/source.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* More chunks than a blocking read lists at once. */
enum { SIZE = 80000, CHUNK = 8, MOST_NAPS = 60000 };

static pthread_t main_thread;
static atomic_int foreign_hdf5_calls;

unsigned __real_lock_take(process_lock lock);
unsigned __wrap_lock_take(process_lock lock) {
    foreign_hdf5_calls += lock == LOCK_HDF5 && !pthread_equal(pthread_self(), main_thread);
    return __real_lock_take(lock);
}

static struct {
    unsigned char *image;
    size_t bytes;
    atomic_bool holds_up;
    atomic_size_t held, calls, extents;
} served;

static void nap(unsigned *naps) {
    assert_that(++*naps < MOST_NAPS, "the library's threads do not get there");
    usleep(1000);
}

static h5reader_status served_size(void *context, uint64_t *bytes) {
    (void)context;
    *bytes = served.bytes;
    return H5READER_OK;
}

static h5reader_status served_read(void *context, const h5reader_extent *extents, size_t count,
                                   uint64_t *bytes_read) {
    (void)context;
    served.held++;
    for (unsigned naps = 0; served.holds_up && !pthread_equal(pthread_self(), main_thread);) {
        nap(&naps);
    }
    *bytes_read = 0;
    for (const h5reader_extent *e = extents; e < extents + count; e++) {
        memcpy(e->out, served.image + e->offset, e->bytes);
        *bytes_read += e->bytes;
    }
    served.calls++;
    served.extents += count;
    served.held--;
    return H5READER_OK;
}

static void write_columns(const char *path) {
    int32_t *values = sample_values(SIZE);
    hid_t file = create_file(path);
    write_vector(file, "contiguous", H5T_NATIVE_INT32, SIZE, values);
    hid_t creation = chunked_layout(1, (hsize_t[]){CHUNK}, WITH_CHECKSUM);
    write_dataset(file, "chunked", H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, creation, values);
    H5Pclose(creation);
    close_file(file);
    free(values);
}

static int load_file(void **state) {
    main_thread = pthread_self();
    FILE *file = fopen(scratch_file("columns.h5", write_columns), "rb");
    assert_that(file != NULL, "the file cannot be opened");
    served.image = test_allocate(4 << 20, 1);
    served.bytes = fread(served.image, 1, 4 << 20, file);
    fclose(file);
    return sample_setup(state);
}

typedef struct {
    h5reader_file *file;
    h5reader_dataset *column;
    uint64_t step;
    int32_t out[SIZE];
    h5reader_pending *pending;
} served_read_of;

static served_read_of *start(const char *options, const char *name, uint64_t step) {
    static const h5reader_source source = {.struct_size = sizeof source,
                                           .size = served_size,
                                           .read = served_read,
                                           .thread_safe = true};
    served_read_of *r = test_allocate(1, sizeof *r);
    h5reader *reader = test_reader("%s", options);
    r->file = h5reader_open_source(reader, "served", &source, NULL);
    h5reader_destroy(reader);
    r->column = test_dataset(r->file, name);
    r->step = step;
    h5reader_selection *comb = h5reader_select_strided(0, SIZE, step);
    h5reader_read read = {r->column, comb, H5READER_INT32, r->out, sizeof r->out, 0};
    served.calls = served.extents = 0;
    r->pending = h5reader_start_reads(r->file, &read, 1);
    h5reader_selection_free(comb);
    return r;
}

static void check_and_close(served_read_of *r) {
    for (uint64_t i = 0; i < SIZE / r->step; i++) {
        assert_that(r->out[i] == sample_value(i * r->step), "element %d is wrong", (int)i);
    }
    h5reader_close_dataset(r->column);
    h5reader_close_file(r->file);
    free(r);
}

static void all_is_fetched_without_another_call(void **state) {
    (void)state;
    static const char *const options[] = {"backend=serial,threads=1", "backend=aggregating",
                                          "file_system=shared"};
    for (size_t i = 0; i < 2 * COUNT_OF(options); i++) {
        char all[100];
        snprintf(all, sizeof all, "%s,max_gap=0,max_request=64", options[i / 2]);
        test_context("%s, case %zu", all, i);
        bool is_chunked = i % 2 == 1;
        served_read_of *r = start(all, is_chunked ? "chunked" : "contiguous", 8);
        for (unsigned naps = 0; test_statistics(r->file).requests < SIZE / 8;) {
            nap(&naps);
        }
        assert_ok(h5reader_wait(r->pending));
        assert_int_equal(test_statistics(r->file).requests, SIZE / 8);
        check_and_close(r);
    }
}

static void a_source_gets_lists_of_extents(void **state) {
    (void)state;
    served_read_of *r = start("backend=serial,threads=1,max_gap=0", "contiguous", 100);
    assert_ok(h5reader_wait(r->pending));
    assert_int_equal(served.extents, SIZE / 100);
    assert_between(served.calls, 1, SIZE / 100 / 16);
    check_and_close(r);
}

static served_read_of *start_held_up(const char *name) {
    served.holds_up = true;
    served_read_of *r = start("backend=serial,threads=2,max_request=4KiB", name, 1);
    for (unsigned naps = 0; served.held == 0;) {
        nap(&naps);
    }
    return r;
}

static void asking_never_waits_for_the_source(void **state) {
    (void)state;
    served_read_of *r = start_held_up("chunked");
    assert_false(h5reader_is_done(r->pending));
    served.holds_up = false;
    assert_ok(h5reader_wait(r->pending));
    check_and_close(r);
}

static bool stop_and_let_go(void) {
    served.holds_up = false;
    return true;
}

static void a_stopped_wait_leaves_no_thread_at_work(void **state) {
    (void)state;
    served_read_of *r = start_held_up("contiguous");
    h5reader_set_stop_check(stop_and_let_go);
    assert_fails(h5reader_wait(r->pending), H5READER_ERROR_INTERRUPTED, NULL);
    h5reader_set_stop_check(NULL);
    assert_int_equal(served.held, 0);
    assert_ok(read_all(r->column, H5READER_INT32, r->out, sizeof r->out));
    check_and_close(r);
}

/* ThreadSanitizer lets the child of a threaded process start no thread, so its read is small. */
static void a_forked_child_cannot_complete_it_but_can_read(void **state) {
    (void)state;
    served_read_of *r = start_held_up("chunked");
    pid_t child = fork();
    if (child == 0) {
        bool is_refused = h5reader_is_done(r->pending) &&
                          h5reader_wait(r->pending) == H5READER_ERROR_ARGUMENT &&
                          strstr(h5reader_error_message(), "fork") != NULL;
        bool has_read = sample_read(r->column, 10, 90) == H5READER_OK;
        h5reader_close_dataset(r->column);
        h5reader_close_file(r->file);
        _exit(is_refused && has_read ? 0 : 1);
    }
    int outcome = -1;
    assert_int_equal(waitpid(child, &outcome, 0), child);
    served.holds_up = false;
    assert_int_equal(outcome, 0);
    assert_ok(h5reader_wait(r->pending));
    check_and_close(r);
}

/* The buffer is so small that each column takes many lists. */
static void hdf5_is_called_only_by_the_programs_thread(void **state) {
    (void)state;
    static int32_t out[SAMPLE_SIZE];
    static char *texts[SAMPLE_SIZE];
    h5reader_file *file = test_open(sample_path(), "threads=3,buffer_size=8KiB,max_request=64");
    h5reader_selection *all = h5reader_select_all();
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_read read = {
            test_dataset(file, sample_columns[i]), all, H5READER_INT32, out, sizeof out, 0};
        if (strstr(sample_columns[i], "strings") != NULL) {
            read =
                (h5reader_read){read.dataset, all, H5READER_STRING, (void *)texts, sizeof texts, 0};
        }
        h5reader_pending *pending = h5reader_start_reads(file, &read, 1);
        for (unsigned naps = 0; !h5reader_is_done(pending);) {
            nap(&naps);
        }
        assert_ok(h5reader_wait(pending));
        h5reader_free_read(&read);
        h5reader_close_dataset(read.dataset);
    }
    h5reader_selection_free(all);
    h5reader_close_file(file);
    assert_int_equal(foreign_hdf5_calls, 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_is_fetched_without_another_call),
        cmocka_unit_test(a_source_gets_lists_of_extents),
        cmocka_unit_test(asking_never_waits_for_the_source),
        cmocka_unit_test(a_stopped_wait_leaves_no_thread_at_work),
        cmocka_unit_test(a_forked_child_cannot_complete_it_but_can_read),
        cmocka_unit_test(hdf5_is_called_only_by_the_programs_thread),
    };
    int outcome = RUN_TESTS(argc, argv, tests, load_file);
    free(served.image);
    return outcome;
}
