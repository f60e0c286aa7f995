/* Each memory bound of the manual, on the bytes that the library itself allocates. */
#include "api/dataset.h"
#include "sample.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

enum { NUMBERS = 1 << 20, STRINGS = 20000, CLIENTS = 32, PENDING = 16 };
#define BUFFER_SIZE MIB

/* What a work list and a few words for each client and range may take in these reads. */
#define PLAN_BYTES (384 * KIB)

static _Atomic int64_t held, most_held;

static void *counted(void *memory) {
    int64_t bytes = (int64_t)malloc_usable_size(memory);
    int64_t now = atomic_fetch_add(&held, bytes) + bytes;
    for (int64_t most = atomic_load(&most_held);
         now > most && !atomic_compare_exchange_weak(&most_held, &most, now);) {
    }
    return memory;
}

void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size) {
    return counted(__real_malloc(size));
}

void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size) {
    return counted(__real_calloc(count, size));
}

void *__real_realloc(void *memory, size_t size);
void *__wrap_realloc(void *memory, size_t size) {
    held -= (int64_t)malloc_usable_size(memory);
    return counted(__real_realloc(memory, size));
}

void __real_free(void *memory);
void __wrap_free(void *memory) {
    held -= (int64_t)malloc_usable_size(memory);
    __real_free(memory);
}

static void start_counting(void) {
    held = 0;
    most_held = 0;
}

static const char *path;

static void write_columns(const char *name) {
    hid_t file = create_file(name);
    int32_t *values = sample_values(NUMBERS);
    write_vector(file, "contiguous", H5T_NATIVE_INT32, NUMBERS, values);
    hid_t creation = chunked_layout(1, (hsize_t[]){1 << 13}, WITH_SHUFFLE | WITH_CHECKSUM);
    write_dataset(file, "chunked", H5T_NATIVE_INT32, 1, (hsize_t[]){NUMBERS}, creation, values);
    H5Pclose(creation);
    free(values);

    static const char *texts[STRINGS];
    for (size_t i = 0; i < STRINGS; i++) {
        texts[i] = "a string of a few words";
    }
    write_strings(file, "strings", STRINGS, texts);
    hid_t type = string_type(H5T_VARIABLE);
    creation = chunked_layout(1, (hsize_t[]){2000}, WITH_GZIP);
    write_dataset(file, "chunked_strings", type, 1, (hsize_t[]){STRINGS}, creation, (void *)texts);
    H5Pclose(creation);
    H5Tclose(type);
    close_file(file);
}

static int write_file(void **state) {
    (void)state;
    path = scratch_file("columns.h5", write_columns);
    return 0;
}

static h5reader_status discard(sink *self, uint64_t position, uint64_t count,
                               const unsigned char *elements) {
    (void)self, (void)position, (void)count, (void)elements;
    return H5READER_OK;
}

/* As an aggregator serves ranks that all want everything, but with no output to count. */
static void serve_many_clients(h5reader_file *file, const char *name, policy_kind kind) {
    h5reader_dataset *column = test_dataset(file, name);
    stored_dataset *d = &column->stored;
    h5reader_selection *all = h5reader_select_all();
    footprint footprints[CLIENTS];
    sink clients[CLIENTS];
    sink *sinks[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++) {
        assert_ok(footprint_of_selection(&footprints[i], &d->geometry, all));
        clients[i] = (sink){.put = discard};
        sinks[i] = &clients[i];
    }
    transfer t = {.dataset = d,
                  .window = {0, d->geometry.unit_count},
                  .footprints = footprints,
                  .sinks = sinks,
                  .client_count = CLIENTS};
    policy rules = make_policy(kind, file->site.settings, &file->site.base, 2, NULL);
    stream_setup setup = {.queue = file->reader->queue, .meter = &file->meter, .rules = &rules};
    start_counting();
    assert_ok(stream_run(&setup, &t, 1));
    assert_between((uint64_t)most_held, 1, BUFFER_SIZE + PLAN_BYTES);
    for (size_t i = 0; i < CLIENTS; i++) {
        assert_int_equal(clients[i].taken, footprints[i].size);
        footprint_free(&footprints[i]);
    }
    h5reader_selection_free(all);
    h5reader_close_dataset(column);
}

static const char *const columns[] = {"contiguous", "chunked", "strings", "chunked_strings"};

static void alone_a_read_holds_its_buffer_however_many_clients_it_has(void **state) {
    (void)state;
    static const policy_kind kinds[] = {POLICY_SERIAL, POLICY_AGGREGATING, POLICY_COLLECTIVE};
    for (size_t i = 0; i < COUNT_OF(kinds) * COUNT_OF(columns); i++) {
        test_context("policy %zu, %s", i / COUNT_OF(columns), columns[i % COUNT_OF(columns)]);
        h5reader_file *file = test_open(path, "buffer_size=1MiB,cache_size=0,threads=2");
        serve_many_clients(file, columns[i % COUNT_OF(columns)], kinds[i / COUNT_OF(columns)]);
        h5reader_close_file(file);
    }
}

static void alone_a_reader_keeps_its_cache_and_its_buffer(void **state) {
    (void)state;
    h5reader_file *file = test_open(path, "buffer_size=1MiB,cache_size=1MiB,threads=2");
    h5reader_dataset *column = test_dataset(file, "chunked");
    start_counting();
    for (uint64_t first = 0; first < NUMBERS; first += 1 << 13) {
        assert_ok(sample_read(column, first, first + 10));
    }
    assert_between((uint64_t)most_held, MIB / 2, MIB + PLAN_BYTES);
    assert_ok(sample_read_comb(column, 0, 1, 500, NUMBERS));
    assert_between((uint64_t)held, 1, MIB + BUFFER_SIZE + PLAN_BYTES);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
}

static void alone_started_reads_share_one_buffer(void **state) {
    (void)state;
    enum { STEP = 256 };
    static int32_t out[PENDING][NUMBERS / STEP];
    h5reader_file *file =
        test_open(path, "backend=aggregating,buffer_size=1MiB,cache_size=0,threads=4");
    h5reader_dataset *both[] = {test_dataset(file, "contiguous"), test_dataset(file, "chunked")};
    h5reader_selection *comb = h5reader_select_strided(0, NUMBERS, STEP);
    h5reader_pending *pending[PENDING];
    start_counting();
    for (size_t i = 0; i < PENDING; i++) {
        h5reader_read read = {both[i % 2], comb, H5READER_INT32, out[i], sizeof *out, 0};
        pending[i] = h5reader_start_reads(file, &read, 1);
    }
    for (bool are_done = false; !are_done;) {
        are_done = true;
        for (size_t i = 0; i < PENDING; i++) {
            are_done &= h5reader_is_done(pending[i]);
        }
    }
    for (size_t i = 0; i < PENDING; i++) {
        assert_ok(h5reader_wait(pending[i]));
        assert_int_equal(out[i][100], sample_value((uint64_t)100 * STEP));
    }
    /* Their work lists may take a quarter more. */
    assert_between((uint64_t)most_held, 1, BUFFER_SIZE + BUFFER_SIZE / 4 + PLAN_BYTES);
    h5reader_selection_free(comb);
    h5reader_close_dataset(both[0]);
    h5reader_close_dataset(both[1]);
    h5reader_close_file(file);
}

/* The aggregator wants nothing itself, so that no output is counted there. */
static void together_an_aggregator_holds_its_buffer(void **state) {
    (void)state;
    for (size_t i = 0; i < 2 * COUNT_OF(columns); i++) {
        const char *name = columns[i / 2];
        test_context("%s, case %zu", name, i);
        h5reader_file *file = test_open(
            path, "backend=collective,aggregators=1,buffer_size=1MiB,cache_size=0,relay=never");
        h5reader_dataset *column = test_dataset(file, name);
        bool is_text = strstr(name, "strings") != NULL;
        uint64_t count = test_rank() == 0 ? 0 : is_text ? STRINGS : NUMBERS;
        h5reader_selection *range = h5reader_select_ranges(&(h5reader_range){0, count}, 1);
        h5reader_read read = {
            column,    range, is_text ? H5READER_STRING : H5READER_INT32, test_allocate(count, 8),
            count * 8, 0};
        start_counting();
        assert_ok(i % 2 == 0 ? h5reader_read_many(file, &read, 1)
                             : h5reader_wait(h5reader_start_reads(file, &read, 1)));
        if (test_rank() == 0 || !is_text) {
            assert_between((uint64_t)most_held, 1, BUFFER_SIZE + PLAN_BYTES);
        }
        h5reader_free_read(&read);
        free(read.out);
        h5reader_selection_free(range);
        h5reader_close_dataset(column);
        h5reader_close_file(file);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alone_a_read_holds_its_buffer_however_many_clients_it_has),
        cmocka_unit_test(alone_a_reader_keeps_its_cache_and_its_buffer),
        cmocka_unit_test(alone_started_reads_share_one_buffer),
        cmocka_unit_test(together_an_aggregator_holds_its_buffer),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, write_file);
}
