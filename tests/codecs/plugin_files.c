/* The built-in codecs, on what the real plugins wrote: see write_plugin_files.py. HDF5's plugins
 * are turned off here, so the values can only come from the codecs. */
#include "decode/filters.h"
#include "trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DATASETS = 64, NAME_BYTES = 64, MOST_PARAMETERS = 32 };

typedef struct {
    size_t count;
    char names[MOST_DATASETS][NAME_BYTES];
} dataset_list;

/* A dataset's first chunk, as the decoder gets it. */
typedef struct {
    pipeline filters;
    uint64_t shape[H5READER_MAX_AXES];
    stored_chunk stored;
    chunk_demand demand;
} first_chunk;

static const char *path_of(const char *name) {
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("PLUGIN_FILES"), name);
    return path;
}

static hid_t open_plainly(const char *name) {
    hid_t file = H5Fopen(path_of(name), H5F_ACC_RDONLY, H5P_DEFAULT);
    assert_hdf5(file);
    return file;
}

/* Empty if the writer had no plugin for it. */
static dataset_list list_datasets(hid_t file, const char *codec) {
    dataset_list list = {0};
    H5G_info_t group = {0};
    if (H5Lexists(file, codec, H5P_DEFAULT) > 0) {
        assert_hdf5(H5Gget_info_by_name(file, codec, &group, H5P_DEFAULT));
    }
    assert_true(group.nlinks <= MOST_DATASETS);
    for (; list.count < group.nlinks; list.count++) {
        char *name = list.names[list.count];
        size_t used = (size_t)snprintf(name, NAME_BYTES, "%s/", codec);
        assert_hdf5(H5Lget_name_by_idx(file, codec, H5_INDEX_NAME, H5_ITER_INC, list.count,
                                       name + used, NAME_BYTES - used, H5P_DEFAULT));
    }
    return list;
}

/* False if this build lacks one of its codecs. */
static bool load_first_chunk(hid_t file, const char *name, first_chunk *c) {
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    hid_t creation = H5Dget_create_plist(dataset);
    hid_t type = H5Dget_type(dataset);
    hsize_t shape[H5S_MAX_RANK];
    *c = (first_chunk){.filters.axis_count = (size_t)H5Pget_chunk(creation, H5S_MAX_RANK, shape)};
    c->filters.chunk_shape = c->shape;
    c->demand.chunk_bytes = c->demand.element_bytes = H5Tget_size(type);
    for (size_t k = 0; k < c->filters.axis_count; k++) {
        c->demand.chunk_bytes *= c->shape[k] = shape[k];
    }
    bool has_codecs = true;
    for (int i = 0; has_codecs && i < H5Pget_nfilters(creation); i++) {
        unsigned parameters[MOST_PARAMETERS];
        size_t count = MOST_PARAMETERS;
        int id = H5Pget_filter2(creation, (unsigned)i, NULL, &count, parameters, 0, NULL, NULL);
        assert_ok(pipeline_add(&c->filters, id, parameters, count, &has_codecs));
    }
    const hsize_t origin[H5S_MAX_RANK] = {0};
    hsize_t bytes = 0;
    assert_hdf5(H5Dget_chunk_storage_size(dataset, origin, &bytes));
    void *data = test_allocate(bytes, 1);
    c->stored = (stored_chunk){.data = data, .bytes = bytes};
#if H5_VERSION_GE(2, 0, 0)
    assert_hdf5(
        H5Dread_chunk2(dataset, H5P_DEFAULT, origin, &c->stored.skipped, data, &c->stored.bytes));
#else
    assert_hdf5(H5Dread_chunk(dataset, H5P_DEFAULT, origin, &c->stored.skipped, data));
#endif
    H5Tclose(type);
    H5Pclose(creation);
    H5Dclose(dataset);
    return has_codecs;
}

static void free_first_chunk(first_chunk *c) {
    pipeline_free(&c->filters);
    free((void *)c->stored.data);
}

/* Calls `check` for each dataset that this build can decode. */
static void for_each_chunk(const char *suffix, void (*check)(first_chunk *c, decoder *state)) {
    hid_t file = open_plainly("coded.h5");
    decoder state = {0};
    size_t checked = 0;
    for (size_t codec = 0; h5reader_codec_at(codec) != NULL; codec++) {
        dataset_list list = list_datasets(file, h5reader_codec_at(codec)->name);
        for (size_t i = 0; i < list.count; i++) {
            first_chunk c;
            test_context("%s", list.names[i]);
            if (load_first_chunk(file, list.names[i], &c) &&
                strstr(list.names[i], suffix) != NULL) {
                check(&c, &state);
                checked++;
            }
            free_first_chunk(&c);
        }
    }
    decoder_free(&state);
    close_file(file);
    if (checked == 0) {
        skip();
    }
}

static void compare_codec(hid_t plain, hid_t coded, const char *codec, uint64_t seed) {
    dataset_list list = list_datasets(plain, codec);
    oracle truths[MOST_DATASETS];
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++) {
        first_chunk c;
        bool has_codecs = load_first_chunk(coded, list.names[i], &c);
        free_first_chunk(&c);
        assert_true(has_codecs || !H5READER_HAVE_LZ4 || !H5READER_HAVE_ZSTD ||
                    strcmp(codec, "blosc") == 0);
        if (has_codecs && strstr(list.names[i], "blocks") == NULL) {
            assert_true(oracle_load(plain, list.names[i], &truths[count++]));
        }
    }
    trial run = trial_start(seed);
    for (size_t backend = 0; count > 0 && backend < TEST_BACKEND_COUNT; backend++) {
        h5reader_file *file = trial_open(&run, path_of("coded.h5"), test_backends[backend]);
        trial_read(&run, file, truths, count, backend == 0, (int)count / 2);
        h5reader_close_file(file);
    }
    for (size_t i = 0; i < count; i++) {
        oracle_free(&truths[i]);
    }
}

static void random_reads_give_what_was_written(void **state) {
    (void)state;
    hid_t plain = open_plainly("plain.h5");
    hid_t coded = open_plainly("coded.h5");
    for (uint64_t seed = 0; seed < test_seed_count(1); seed++) {
        for (size_t i = 0; h5reader_codec_at(i) != NULL; i++) {
            compare_codec(plain, coded, h5reader_codec_at(i)->name, test_first_seed() + seed + i);
        }
    }
    close_file(coded);
    close_file(plain);
}

static void a_small_value_needs_no_plugin(const char *backend) {
    h5reader_file *file = test_open(path_of("coded.h5"), "backend=%s", backend);
    int32_t grid[10 * 50];
    h5reader_status status =
        h5reader_read_attribute(file, "small/grid", NULL, H5READER_INT32, grid, sizeof grid);
    if (H5READER_HAVE_LZF) {
        assert_ok(status);
        for (size_t i = 0; i < COUNT_OF(grid); i++) {
            assert_int_equal(grid[i], i < 5 * 50 ? -1 : 7);
        }
        char *names[50];
        assert_ok(h5reader_read_attribute(file, "small/names", NULL, H5READER_STRING, (void *)names,
                                          sizeof names));
        assert_string_equal(names[49], "cell 49");
        h5reader_free_strings(names, COUNT_OF(names));
    } else {
        assert_fails(status, H5READER_ERROR_UNSUPPORTED, "HDF5_PLUGIN_PATH");
    }
    h5reader_close_file(file);
}

/* The context is the one wanted element: its coordinates, and its place in the chunk. */
typedef struct {
    size_t axis_count;
    uint64_t coordinates[H5READER_MAX_AXES], place;
} one_element;

static bool run_holds(const void *context, h5reader_range run) {
    const one_element *wanted = context;
    return run.begin <= wanted->place && wanted->place < run.end;
}

static bool box_holds(const void *context, const box *b) {
    const one_element *wanted = context;
    bool holds = true;
    for (size_t k = 0; k < wanted->axis_count; k++) {
        holds &= b->begin[k] <= wanted->coordinates[k] && wanted->coordinates[k] < b->end[k];
    }
    return holds;
}

static unsigned char byte_of(const fetched *from, uint64_t element, size_t width, size_t byte) {
    return from->data[from->form == FETCHED_SHUFFLED ? byte * from->plane_bytes + element
                                                     : element * width + byte];
}

/* A stored chunk that its codec fetches, into memory that holds something else. */
typedef struct {
    const unsigned char *stored;
    unsigned char *held;
    size_t *fetched_bytes;
} fetched_copy;

static h5reader_status copy_part(const void *context, h5reader_range part) {
    const fetched_copy *copy = context;
    memcpy(copy->held + part.begin, copy->stored + part.begin, part.end - part.begin);
    *copy->fetched_bytes += part.end - part.begin;
    return H5READER_OK;
}

/* Lets the codec fetch if it can. `*fetched_bytes` is then how many it did. */
static h5reader_status decode_fetching(const first_chunk *c, stored_chunk stored, decoder *state,
                                       const chunk_demand *demand, fetched *out,
                                       size_t *fetched_bytes) {
    fetched_copy copy = {stored.data, test_allocate(stored.bytes, 1), fetched_bytes};
    *fetched_bytes = 0;
    if (c->filters.fetches_blocks) {
        stored.data = memset(copy.held, 0x01, stored.bytes);
        stored.fetch = copy_part;
        stored.context = &copy;
    }
    h5reader_status status = decode_chunk(state, &c->filters, stored, demand, out);
    free(copy.held);
    return status;
}

/* Gives the most bytes that were written for any one element, or that its fetched bytes stand for.
 */
static size_t decode_single_elements(first_chunk *c, decoder *state) {
    size_t bytes = c->demand.chunk_bytes;
    size_t width = c->demand.element_bytes;
    unsigned char *whole = c->demand.room = test_allocate(2, bytes);
    fetched all;
    assert_ok(decode_chunk(state, &c->filters, c->stored, &c->demand, &all));
    one_element wanted = {.axis_count = c->filters.axis_count};
    chunk_demand demand = {bytes, width, whole + bytes, false, run_holds, box_holds, &wanted};
    test_random random = {bytes};
    size_t most_written = 0;
    for (int round = 0; round < 6; round++) {
        wanted.place = 0;
        for (size_t k = 0; k < wanted.axis_count; k++) {
            wanted.coordinates[k] =
                round == 0 ? c->shape[k] - 1 : random_below(&random, c->shape[k]);
            wanted.place = wanted.place * c->shape[k] + wanted.coordinates[k];
        }
        memset(demand.room, 0xAA, bytes);
        fetched part;
        size_t fetched_bytes = 0;
        assert_ok(decode_fetching(c, c->stored, state, &demand, &part, &fetched_bytes));
        for (size_t b = 0; b < width; b++) {
            assert_int_equal(byte_of(&part, wanted.place, width, b),
                             byte_of(&all, wanted.place, width, b));
        }
        size_t written = 0;
        for (size_t b = 0; b < bytes; b += 64) {
            written += demand.room[b] != 0xAA ? 64 : 0;
        }
        most_written = larger(most_written, written);
        most_written = larger(most_written, fetched_bytes * bytes / c->stored.bytes);
    }
    free(whole);
    return most_written;
}

static void check_single_elements(first_chunk *c, decoder *state) {
    decode_single_elements(c, state);
}

static void one_element_is_what_the_whole_chunk_has_there(void **state) {
    (void)state;
    for_each_chunk("/", check_single_elements);
}

static void check_few_blocks(first_chunk *c, decoder *state) {
    assert_true(c->filters.has_blocks);
    assert_between(decode_single_elements(c, state), 0, c->demand.chunk_bytes / 4);
}

static void one_element_costs_only_its_block(void **state) {
    (void)state;
    for_each_chunk("/blocks", check_few_blocks);
}

/* Input and output have allocations of their exact sizes, so that a sanitizer sees any overrun. */
static void check_damage(first_chunk *c, decoder *state) {
    if (c->demand.chunk_bytes > MIB) {
        return;
    }
    test_random random = {test_first_seed() + c->stored.bytes};
    c->demand.room = test_allocate(c->demand.chunk_bytes, 1);
    for (uint64_t round = 0; round < 20 * test_seed_count(1); round++) {
        stored_chunk damaged = c->stored;
        bool is_cut = round % 5 == 0;
        damaged.bytes = is_cut ? random_between(&random, 1, damaged.bytes - 1) : damaged.bytes;
        unsigned char *data = test_allocate(damaged.bytes, 1);
        damaged.data = memcpy(data, c->stored.data, damaged.bytes);
        if (!is_cut) {
            size_t reach =
                smaller(damaged.bytes, round % 5 == 1 ? SIZE_MAX : 8U << 2 * (round % 5 - 1));
            data[random_below(&random, reach)] ^= (unsigned char)random_between(&random, 1, 255);
        }
        fetched out;
        h5reader_status status = decode_chunk(state, &c->filters, damaged, &c->demand, &out);
        assert_that(status == H5READER_ERROR_FORMAT || (status == H5READER_OK && !is_cut),
                    "round %d gave status %d", (int)round, status);
        free(data);
    }
    free(c->demand.room);
}

static void a_damaged_chunk_stays_in_bounds_and_a_cut_one_fails(void **state) {
    (void)state;
    for_each_chunk("/", check_damage);
}

/* Each byte of the headers and of the blocks' starts in turn. */
static void check_damaged_starts(first_chunk *c, decoder *state) {
    size_t width = c->demand.element_bytes;
    one_element wanted = {.axis_count = c->filters.axis_count};
    chunk_demand demand = {c->demand.chunk_bytes,
                           width,
                           test_allocate(c->demand.chunk_bytes, 1),
                           false,
                           run_holds,
                           box_holds,
                           &wanted};
    unsigned char *data = (unsigned char *)c->stored.data;
    for (size_t i = 0; c->filters.fetches_blocks && i < 320; i++) {
        unsigned char first[8];
        fetched out;
        data[i] ^= 0x04;
        memset(demand.room, 0xAA, width);
        h5reader_status of_whole = decode_chunk(state, &c->filters, c->stored, &demand, &out);
        memcpy(first, demand.room, width);
        memset(demand.room, 0xAA, width);
        if (decode_fetching(c, c->stored, state, &demand, &out, &(size_t){0}) == H5READER_OK) {
            assert_that(of_whole == H5READER_OK && memcmp(first, demand.room, width) == 0,
                        "byte %zu", i);
        }
        data[i] ^= 0x04;
    }
    free(demand.room);
}

static void damage_never_lets_in_bytes_that_were_not_fetched(void **state) {
    (void)state;
    for_each_chunk("/blocks", check_damaged_starts);
}

static void check_other_sizes(first_chunk *c, decoder *state) {
    size_t bytes = c->demand.chunk_bytes;
    for (size_t i = 0; i < 2; i++) {
        fetched out;
        c->demand.chunk_bytes = bytes - c->demand.element_bytes + 2 * i * c->demand.element_bytes;
        c->demand.room = test_allocate(c->demand.chunk_bytes, 1);
        assert_fails(decode_chunk(state, &c->filters, c->stored, &c->demand, &out),
                     H5READER_ERROR_FORMAT, "its size");
        free(c->demand.room);
    }
}

static void a_chunk_of_another_size_fails(void **state) {
    (void)state;
    for_each_chunk("/", check_other_sizes);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_reads_give_what_was_written),
        on_every_backend(a_small_value_needs_no_plugin),
        cmocka_unit_test(one_element_is_what_the_whole_chunk_has_there),
        cmocka_unit_test(one_element_costs_only_its_block),
        cmocka_unit_test(a_damaged_chunk_stays_in_bounds_and_a_cut_one_fails),
        cmocka_unit_test(damage_never_lets_in_bytes_that_were_not_fetched),
        cmocka_unit_test(a_chunk_of_another_size_fails),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, NULL);
}
