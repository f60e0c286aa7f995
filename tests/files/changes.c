/* A file changes in each way, at each step of a run. The run gives the version that was opened, or
 * an error that says that it has changed. */
#include "sample.h"

#include <fcntl.h>
#include <h5reader/joined.h>
#include <h5reader/layer.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIZE = 1200, CHUNK = 20, LARGEST_FILE = 1 << 18 };

/* How the run reaches the file that changes. */
enum { DIRECTLY, AS_PART, AS_SOURCE, AS_NESTED_SOURCE, AS_LINKED_SOURCE, WAYS };
enum { OVERWRITE, REWRITE, REPLACE, APPEND, CUT, CHANGES };
enum { BEFORE_METADATA, BEFORE_READS, BETWEEN_READS, BEFORE_REREAD, STEPS };

static const char *const columns[] = {"contiguous", "chunked", "gzip", "strings"};

static struct {
    char bytes[LARGEST_FILE];
    size_t size;
} versions[2];

static void write_column(hid_t file, const char *group, size_t column, int32_t first) {
    static char texts[SIZE][12];
    const char *strings[SIZE];
    int32_t values[SIZE];
    for (int32_t i = 0; i < SIZE; i++) {
        values[i] = first + i;
        snprintf(texts[i], sizeof texts[i], "%d", values[i]);
        strings[i] = texts[i];
    }
    char name[32];
    snprintf(name, sizeof name, "%s/%s", group, columns[column]);
    hid_t creation = column == 0
                         ? H5Pcreate(H5P_DATASET_CREATE)
                         : chunked_layout(1, (hsize_t[]){CHUNK}, column == 2 ? WITH_GZIP : 0);
    if (column == 3) {
        write_strings(file, name, SIZE, strings);
    } else {
        write_dataset(file, name, H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, creation, values);
    }
    H5Pclose(creation);
}

/* Only the first version's "x" starts at 10000. The second stores "y" where that was. */
static void make_version(int32_t version) {
    const char *path = scratch_path("version.h5");
    hid_t file = create_file(path);
    for (int32_t turn = 0; turn < 2; turn++) {
        const char *group = turn == version ? "x" : "y";
        int32_t first = 10000 * (1 + turn + 2 * version);
        for (size_t column = 0; column < COUNT_OF(columns); column++) {
            write_column(file, group, column, first);
        }
        write_attribute(file, group, "first", H5T_NATIVE_INT32, SCALAR, &first);
    }
    close_file(file);
    FILE *stream = fopen(path, "rb");
    assert_that(stream != NULL, "cannot open %s", path);
    versions[version].size = fread(versions[version].bytes, 1, LARGEST_FILE, stream);
    assert_true(feof(stream));
    fclose(stream);
}

static void write_virtual(const char *name, const char *source) {
    hid_t file = create_file(scratch_path("%s", name));
    hid_t space = H5Screate_simple(1, (hsize_t[]){SIZE}, NULL);
    for (size_t column = 0; column < COUNT_OF(columns); column++) {
        char dataset[32];
        snprintf(dataset, sizeof dataset, "x/%s", columns[column]);
        hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
        hid_t type = column == 3 ? string_type(H5T_VARIABLE) : H5Tcopy(H5T_NATIVE_INT32);
        assert_hdf5(H5Pset_virtual(creation, space, source, dataset, space));
        write_dataset(file, dataset, type, 1, (hsize_t[]){SIZE}, creation, NULL);
        H5Tclose(type);
        H5Pclose(creation);
    }
    H5Sclose(space);
    close_file(file);
}

static void put_version(const char *path, int version) {
    FILE *stream = fopen(path, "wb");
    assert_that(stream != NULL, "cannot write %s", path);
    assert_int_equal(fwrite(versions[version].bytes, versions[version].size, 1, stream), 1);
    fclose(stream);
}

static void write_files_once(const char *first_part) {
    make_version(0);
    make_version(1);
    put_version(first_part, 0);
    write_virtual("source.h5", "t.h5");
    write_virtual("nested.h5", "source.h5");
    write_virtual("linked.h5", "link.h5");
    hid_t file = create_file(scratch_path("link.h5"));
    assert_hdf5(H5Lcreate_external("t.h5", "x", file, "x", H5P_DEFAULT, H5P_DEFAULT));
    close_file(file);
}

static int write_files(void **state) {
    (void)state;
    scratch_file("first.h5", write_files_once);
    return 0;
}

static void change_file(const char *path, int change) {
    if (change == OVERWRITE) { /* so that only the time of the last write tells */
        size_t size = versions[versions[1].size < versions[0].size].size;
        write_bytes(path, 0, versions[1].bytes, size);
    } else if (change == REWRITE) {
        put_version(path, 1);
    } else if (change == REPLACE) {
        put_version(scratch_path("next.h5"), 1);
        assert_int_equal(rename(scratch_path("next.h5"), path), 0);
    } else if (change == APPEND) {
        write_bytes(path, versions[0].size, versions[1].bytes, 1000);
    } else {
        assert_int_equal(truncate(path, (off_t)versions[0].size / 8), 0);
    }
}

typedef struct {
    const char *backend;
    int way, change, step;
    size_t column;
    bool has_changed;
} run;

static void reach_step(run *r, int step) {
    if (step != r->step) {
        return;
    }
    test_barrier();
    if (test_rank() == 0) {
        /* A file that only a source leads to is judged by a clock that moves in ticks. */
        usleep(r->way >= AS_NESTED_SOURCE && step == BEFORE_READS ? 11000 : 0);
        change_file(scratch_path("t.h5"), r->change);
    }
    test_barrier();
    r->has_changed = true;
}

/* A file that stays open is not troubled by what becomes of its name. */
static bool succeeded(const run *r, h5reader_status status) {
    bool may_fail = r->has_changed && !(r->way == DIRECTLY && r->change == REPLACE);
    /* HDF5 takes a link to a file that it cannot open for one that leads nowhere. */
    bool breaks_link = may_fail && r->way == AS_LINKED_SOURCE && r->change == CUT;
    if (status != H5READER_OK && !(breaks_link && status == H5READER_ERROR_NOT_FOUND)) {
        assert_fails(status, may_fail ? H5READER_ERROR_CHANGED : H5READER_OK, "changed");
    }
    return status == H5READER_OK;
}

/* The ranks take turns, so that aggregators have work. */
static void read_rows(const run *r, h5reader_dataset *dataset, uint64_t begin, uint64_t end) {
    uint64_t step = (uint64_t)test_rank_count();
    uint64_t skipped = r->way == AS_PART ? SIZE : 0;
    begin += (uint64_t)test_rank();
    h5reader_selection *rows = h5reader_select_strided(skipped + begin, skipped + end, step);
    static int32_t numbers[SIZE];
    static char *strings[SIZE];
    bool is_text = r->column == 3;
    h5reader_status status =
        is_text ? h5reader_read_selection(dataset, rows, H5READER_STRING, (void *)strings,
                                          sizeof strings)
                : h5reader_read_selection(dataset, rows, H5READER_INT32, numbers, sizeof numbers);
    for (uint64_t i = 0; succeeded(r, status) && begin + i * step < end; i++) {
        long value = is_text ? strtol(strings[i], NULL, 10) : numbers[i];
        assert_that(value == (long)(10000 + begin + i * step), "it read %ld", value);
    }
    h5reader_free_strings(strings, SIZE);
    h5reader_selection_free(rows);
}

static void make_run(run r) {
    static const char *const entries[] = {"t.h5", "first.h5", "source.h5", "nested.h5",
                                          "linked.h5"};
    test_context("backend %s, way %d, change %d, step %d, %s", r.backend, r.way, r.change, r.step,
                 columns[r.column]);
    const char *paths[] = {scratch_path("%s", entries[r.way]), scratch_path("t.h5")};
    test_barrier();
    if (test_rank() == 0) {
        unlink(paths[1]);
        put_version(paths[1], 0);
        /* Opening an old file need not wait for the clock. */
        assert_int_equal(utimensat(AT_FDCWD, paths[1], (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    }
    test_barrier();
    char name[32];
    snprintf(name, sizeof name, "x/%s", columns[r.column]);
    h5reader_file *file = test_open(paths[0], "backend=%s", r.backend);
    reach_step(&r, BEFORE_METADATA);
    h5reader_dataset *dataset =
        r.way == AS_PART ? h5reader_open_joined(h5reader_file_reader(file), paths, 2, name, NULL)
                         : h5reader_open_dataset(file, name);
    if (succeeded(&r, dataset != NULL ? H5READER_OK : h5reader_last_status())) {
        reach_step(&r, BEFORE_READS);
        read_rows(&r, dataset, 0, SIZE / 2);
        reach_step(&r, BETWEEN_READS);
        read_rows(&r, dataset, SIZE / 2, SIZE);
        reach_step(&r, BEFORE_REREAD);
        read_rows(&r, dataset, 0, SIZE);
    }
    int32_t first = 0;
    if (r.way == DIRECTLY &&
        succeeded(&r, h5reader_read_attribute(file, "x", "first", H5READER_INT32, &first,
                                              sizeof first))) {
        assert_int_equal(first, 10000);
    }
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
}

/* Each seed tries every way, change and step, with a backend and a column at random. */
static void a_run_gives_the_opened_version_or_says_that_it_changed(void **state) {
    (void)state;
    uint64_t seeds = test_seed_count(test_rank_count() > 1 ? 2 : 4);
    for (uint64_t seed = test_first_seed(); seed < test_first_seed() + seeds; seed++) {
        test_random random = {seed};
        for (int i = 0; i < WAYS * CHANGES * STEPS; i++) {
            run r = {.way = i % WAYS, .change = i / WAYS % CHANGES, .step = i / WAYS / CHANGES};
            r.backend = test_backends[random_below(&random, TEST_BACKEND_COUNT)];
            r.column = random_below(&random, COUNT_OF(columns));
            /* Until a mapped dataset is opened, its sources may become whatever they like. */
            if (r.way == DIRECTLY || r.step != BEFORE_METADATA) {
                make_run(r);
            }
        }
    }
}

static void a_write_just_after_the_one_before_is_noticed(const char *backend) {
    const char *path = scratch_path("t.h5");
    for (int i = 0; i < 4; i++) {
        if (test_rank() == 0) {
            put_version(path, 0);
        }
        test_barrier();
        h5reader_file *file = test_open(path, "backend=%s", backend);
        h5reader_dataset *dataset = test_dataset(file, "x/contiguous");
        run r = {.change = OVERWRITE};
        reach_step(&r, r.step);
        int32_t out[SIZE];
        assert_fails(read_all(dataset, H5READER_INT32, out, sizeof out), H5READER_ERROR_CHANGED,
                     "has changed since it was opened");
        h5reader_close_dataset(dataset);
        h5reader_close_file(file);
    }
}

static void write_external(const char *path) {
    int32_t *values = sample_values(SIZE);
    hid_t file = create_file(path);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    assert_hdf5(H5Pset_external(creation, scratch_path("x.raw"), 0, SIZE * sizeof *values));
    write_dataset(file, "x", H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, creation, values);
    H5Pclose(creation);
    close_file(file);
    free(values);
}

static void a_raw_file_of_external_storage_is_watched_too(const char *backend) {
    h5reader_file *file =
        test_open(scratch_file("external.h5", write_external), "backend=%s", backend);
    h5reader_dataset *dataset = test_dataset(file, "x");
    assert_ok(sample_read(dataset, 0, SIZE));
    test_barrier();
    if (test_rank() == 0) {
        usleep(11000);
        write_bytes(scratch_path("x.raw"), 0, "new", 3);
    }
    test_barrier();
    assert_fails(sample_read(dataset, 0, SIZE), H5READER_ERROR_CHANGED, "x.raw");
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
}

static void a_new_name_or_mode_is_no_change(const char *backend) {
    const char *path = scratch_path("t.h5");
    if (test_rank() == 0) {
        put_version(path, 0);
    }
    test_barrier();
    h5reader_file *file = test_open(scratch_path("source.h5"), "backend=%s", backend);
    h5reader_dataset *dataset = test_dataset(file, "x/contiguous");
    for (int i = 0; i < 2; i++) {
        const char *backup = scratch_path("backup.h5");
        test_barrier();
        assert_true(test_rank() != 0 ||
                    (link(path, backup) == 0 && chmod(path, S_IRWXU) == 0 && unlink(backup) == 0));
        test_barrier();
        read_rows(&(run){.way = AS_SOURCE}, dataset, 0, SIZE);
    }
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_gives_the_opened_version_or_says_that_it_changed),
        on_every_backend(a_write_just_after_the_one_before_is_noticed),
        on_every_backend(a_raw_file_of_external_storage_is_watched_too),
        on_every_backend(a_new_name_or_mode_is_no_change),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_files);
}
