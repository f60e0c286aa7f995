/* Codecs that a program registers, and filters that have none. */
#include "sample.h"

#include <h5reader/codec.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#if H5READER_HAVE_ZSTD
#include <zstd.h>
#endif

/* HDF5 keeps the ids from 256 to 511 for tests. Each of these filters adds its last parameter to
 * every byte, and its first parameter tells the codec how to behave. */
enum { ADDING = 300, UNKNOWN = 301, ON_ONE_RANK = 302, IN_BLOCKS = 303, ZSTD = 32015 };
typedef enum { SOUND, FAILS, FAILS_MUTELY, TOO_SHORT, TOO_LONG, DECLINES, BEHAVIOURS } behaviour;
enum { SIZE = 40000, CHUNK = 10000, PARAMETERS = 40, ADDED = 7 };

static const char *const names[BEHAVIOURS] = {"sound", "fails", "mute",
                                              "short", "long",  "declines"};
static int32_t written[SIZE];
static atomic_int live_states, decoded_chunks;

static size_t add_in_hdf5(unsigned flags, size_t count, const unsigned parameters[], size_t bytes,
                          size_t *capacity, void **data) {
    (void)capacity;
    unsigned added = flags & H5Z_FLAG_REVERSE ? 0U - parameters[count - 1] : parameters[count - 1];
    for (size_t i = 0; i < bytes; i++) {
        ((unsigned char *)*data)[i] += (unsigned char)added;
    }
    return bytes;
}

static void *create_state(void *context) {
    assert_that(context == written, "the context was not passed on");
    live_states++;
    return calloc(1, sizeof(atomic_bool));
}

static void free_state(void *state) {
    live_states--;
    free(state);
}

static h5reader_status decode(void *state, const h5reader_decoding *job, h5reader_decoded *result) {
    atomic_bool *is_busy = state;
    if (job->parameter_count != PARAMETERS || job->chunk_shape[0] != CHUNK ||
        job->element_bytes != sizeof *written || atomic_exchange(is_busy, true)) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "a wrong job, or a shared state");
    }
    for (size_t i = 0; i < job->in_bytes; i++) {
        job->out[i] = (unsigned char)(job->in[i] - job->parameters[PARAMETERS - 1]);
    }
    decoded_chunks++;
    atomic_store(is_busy, false);
    behaviour asked = memcmp(job->out, written, 8) == 0 ? (behaviour)job->parameters[0] : SOUND;
    result->bytes = job->in_bytes + (asked == TOO_LONG) - (asked == TOO_SHORT);
    if (asked == FAILS) {
        return h5reader_fail(H5READER_ERROR_FORMAT, "the key is wrong");
    }
    return asked == FAILS_MUTELY ? H5READER_ERROR_IO : H5READER_OK;
}

static h5reader_codec_ability examine(void *context, const unsigned *parameters, size_t count) {
    (void)context, (void)count;
    return parameters[0] == DECLINES ? H5READER_CODEC_DECLINES : H5READER_CODEC_DECODES_WHOLE;
}

static const h5reader_codec adding = {sizeof adding, decode, create_state, free_state, examine};

static void write_filtered(hid_t file, const char *name, int filter, behaviour asked,
                           unsigned before) {
    hid_t creation = chunked_layout(1, (hsize_t[]){CHUNK}, before);
    const unsigned parameters[PARAMETERS] = {asked, [PARAMETERS - 1] = ADDED};
    assert_hdf5(H5Pset_filter(creation, filter, H5Z_FLAG_OPTIONAL, PARAMETERS, parameters));
    write_dataset(file, name, H5T_NATIVE_INT32, 1, (hsize_t[]){SIZE}, creation,
                  filter == ZSTD ? NULL : written);
    H5Pclose(creation);
}

static void write_file(const char *path) {
    hid_t file = create_file(path);
    for (behaviour b = SOUND; b < BEHAVIOURS; b++) {
        write_filtered(file, names[b], ADDING, b, 0);
    }
    write_filtered(file, "chained", ADDING, SOUND, WITH_SHUFFLE | WITH_GZIP | WITH_CHECKSUM);
    write_filtered(file, "unknown", UNKNOWN, SOUND, 0);
    write_filtered(file, "on_one_rank", ON_ONE_RANK, SOUND, 0);
#if H5READER_HAVE_ZSTD
    /* Debian has no zstd plugin. What that stores is one plain frame. */
    write_filtered(file, "zstd", ZSTD, SOUND, 0);
    for (size_t first = 0; first < SIZE; first += CHUNK) {
        static char frame[ZSTD_COMPRESSBOUND(CHUNK * sizeof *written)];
        size_t bytes =
            ZSTD_compress(frame, sizeof frame, written + first, CHUNK * sizeof *written, 1);
        write_raw_chunk(file, "zstd", first, 0, frame, bytes);
    }
#endif
    close_file(file);
}

static int set_up(void **state) {
    (void)state;
    for (int32_t i = 0; i < SIZE; i++) {
        written[i] = 3 * i + 1;
    }
    for (int id = ADDING; id <= IN_BLOCKS; id++) {
        assert_hdf5(H5Zregister(
            &(H5Z_class2_t){H5Z_CLASS_T_VERS, id, 1, 1, "adding", NULL, NULL, add_in_hdf5}));
    }
    scratch_file("codecs.h5", write_file);
    assert_ok(h5reader_register_codec(ADDING, "adding", &adding, written));
    return 0;
}

/* Only the last rank wants the first chunk. A read that succeeds must be right. */
static h5reader_status read_dataset(const char *backend, const char *name, bool *is_fast) {
    static int32_t out[SIZE];
    size_t first = is_last_rank() ? 0 : CHUNK;
    h5reader_file *file = test_open(scratch_path("codecs.h5"), "backend=%s,threads=2", backend);
    h5reader_dataset *dataset = h5reader_open_dataset(file, name);
    h5reader_selection *rows = h5reader_select_strided(first, SIZE, 1);
    h5reader_status status =
        h5reader_read_selection(dataset, rows, H5READER_INT32, out, sizeof out);
    if (status == H5READER_OK) {
        assert_memory_equal(out, written + first, (SIZE - first) * sizeof *out);
        *is_fast = h5reader_describe(dataset)->slow_path_reason == NULL;
    }
    h5reader_selection_free(rows);
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
    return status;
}

static void a_registered_codec_decodes_on_the_fast_path(const char *backend) {
    static const char *const sound[] = {"sound", "chained"};
    for (size_t i = 0; i < COUNT_OF(sound); i++) {
        bool is_fast = false;
        decoded_chunks = 0;
        assert_ok(read_dataset(backend, sound[i], &is_fast));
        assert_true(is_fast);
        assert_true(test_sum((uint64_t)decoded_chunks) >= SIZE / CHUNK);
        assert_int_equal(live_states, 0);
    }
}

static void a_failure_or_a_wrong_size_is_an_error_on_all_ranks(const char *backend) {
    bool is_fast = false;
    assert_fails(read_dataset(backend, "fails", &is_fast), H5READER_ERROR_FORMAT,
                 "the chunk at [0]: the key is wrong");
    assert_fails(read_dataset(backend, "mute", &is_fast), H5READER_ERROR_IO,
                 "codec 'adding' failed");
    assert_fails(read_dataset(backend, "short", &is_fast), H5READER_ERROR_FORMAT, "39999 bytes");
    assert_fails(read_dataset(backend, "long", &is_fast), H5READER_ERROR_FORMAT, "40001 bytes");
}

static void hdf5_decodes_what_no_codec_takes(const char *backend) {
    static const char *const others[] = {"declines", "unknown"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        bool is_fast = true;
        assert_ok(read_dataset(backend, others[i], &is_fast));
        assert_false(is_fast);
    }
}

#if H5READER_HAVE_ZSTD
static void zstd_needs_no_plugin(const char *backend) {
    bool is_fast = false;
    assert_ok(read_dataset(backend, "zstd", &is_fast));
    assert_true(is_fast);
}
#endif

static void a_codec_that_only_one_rank_has_is_a_mismatch(void **state) {
    (void)state;
    if (is_last_rank()) {
        assert_ok(h5reader_register_codec(ON_ONE_RANK, "rare", &adding, written));
    }
    for (size_t i = 0; i < TEST_BACKEND_COUNT; i++) {
        bool is_fast = false;
        h5reader_status status = read_dataset(test_backends[i], "on_one_rank", &is_fast);
        assert_int_equal(status, test_rank_count() > 1 ? H5READER_ERROR_MISMATCH : H5READER_OK);
    }
}

enum { BLOCK_BYTES = 4000, LARGE_CHUNK = 100000 };

static h5reader_status decode_blocks(void *state, const h5reader_decoding *job,
                                     h5reader_decoded *result) {
    (void)state;
    result->bytes = job->in_bytes;
    for (size_t begin = 0; begin < job->in_bytes; begin += BLOCK_BYTES) {
        size_t end = begin + BLOCK_BYTES;
        if (!job->wants_bytes(job, begin, end)) {
            continue;
        }
        size_t excess = end == job->in_bytes; /* a fault of this codec's, in the last block */
        h5reader_status status = job->fetch ? job->fetch(job, begin, end + excess) : H5READER_OK;
        if (status != H5READER_OK) {
            return status;
        }
        for (size_t i = begin; i < end; i++) {
            job->out[i] = (unsigned char)(job->in[i] - ADDED);
        }
    }
    return H5READER_OK;
}

static h5reader_codec_ability announce_fetching(void *context, const unsigned *parameters,
                                                size_t count) {
    (void)context, (void)parameters, (void)count;
    return H5READER_CODEC_FETCHES_BLOCKS;
}

static void write_large_chunks(const char *path) {
    static int32_t indices[2 * LARGE_CHUNK];
    for (int32_t i = 0; i < 2 * LARGE_CHUNK; i++) {
        indices[i] = i;
    }
    hid_t file = create_file(path);
    hid_t creation = chunked_layout(1, (hsize_t[]){LARGE_CHUNK}, 0);
    assert_hdf5(H5Pset_filter(creation, IN_BLOCKS, 0, 1, &(unsigned){ADDED}));
    write_dataset(file, "indices", H5T_NATIVE_INT32, 1, (hsize_t[]){COUNT_OF(indices)}, creation,
                  indices);
    H5Pclose(creation);
    close_file(file);
}

static void a_codec_fetches_its_own_blocks_where_requests_are_cheap(void **state) {
    (void)state;
    h5reader_codec table = {sizeof table, decode_blocks, NULL, NULL, announce_fetching};
    assert_ok(h5reader_register_codec(IN_BLOCKS, "blocks", &table, NULL));
    const char *path = scratch_file("blocks.h5", write_large_chunks);
    for (size_t i = 0; i < TEST_BACKEND_COUNT; i++) {
        h5reader_file *file = test_open(path, "backend=%s", test_backends[i]);
        h5reader_dataset *dataset = test_dataset(file, "indices");
        int32_t out[2];
        assert_ok(read_range(dataset, 150999, 151001, H5READER_INT32, out, sizeof out));
        assert_true(out[0] == 150999 && out[1] == 151000);
        if (strcmp(test_backends[i], "serial") == 0) {
            h5reader_statistics counts;
            assert_ok(h5reader_file_statistics(file, &counts, sizeof counts));
            assert_int_equal(counts.bytes_read, 2 * BLOCK_BYTES);
            assert_int_equal(counts.chunks_decoded, 1);
            assert_fails(read_range(dataset, 99999, 100000, H5READER_INT32, out, sizeof out),
                         H5READER_ERROR_FORMAT, "to 400001, but it has 400000");
        }
        h5reader_close_dataset(dataset);
        h5reader_close_file(file);
    }
}

static void a_bad_registration_is_refused(void **state) {
    (void)state;
    assert_fails(h5reader_register_codec(ADDING, "again", &adding, NULL), H5READER_ERROR_ARGUMENT,
                 "already");
    assert_fails(h5reader_register_codec(0, "zero", &adding, NULL), H5READER_ERROR_ARGUMENT,
                 "filter id");
    assert_fails(h5reader_register_codec(400, NULL, &adding, NULL), H5READER_ERROR_ARGUMENT,
                 "name");
    assert_fails(h5reader_register_codec(400, "empty",
                                         &(h5reader_codec){.struct_size = sizeof adding}, NULL),
                 H5READER_ERROR_ARGUMENT, "decode");
}

static h5reader_status strip_checksum(void *calls, const h5reader_decoding *job,
                                      h5reader_decoded *result) {
    ++*(atomic_int *)calls;
    *result = (h5reader_decoded){job->in, job->in_bytes - 4};
    return H5READER_OK;
}

/* Its table ends after `decode`, so the slots behind that must be left alone. */
static void a_codec_takes_the_place_of_a_built_in_one(void **state) {
    (void)state;
    static atomic_int calls;
    h5reader_codec table = adding;
    table.struct_size = offsetof(h5reader_codec, create_state);
    table.decode = strip_checksum;
    assert_ok(h5reader_register_codec(H5Z_FILTER_FLETCHER32, "unchecked", &table, &calls));
    bool is_fast = false;
    assert_ok(read_dataset("serial", "chained", &is_fast));
    assert_true(calls > 0);
    size_t listed = 0;
    for (size_t i = 0; h5reader_codec_at(i) != NULL; i++) {
        if (h5reader_codec_at(i)->filter_id == H5Z_FILTER_FLETCHER32) {
            assert_string_equal(h5reader_codec_at(i)->name, "unchecked");
            listed++;
        }
    }
    assert_int_equal(listed, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(a_registered_codec_decodes_on_the_fast_path),
        on_every_backend(a_failure_or_a_wrong_size_is_an_error_on_all_ranks),
        on_every_backend(hdf5_decodes_what_no_codec_takes),
#if H5READER_HAVE_ZSTD
        on_every_backend(zstd_needs_no_plugin),
#endif
        cmocka_unit_test(a_codec_that_only_one_rank_has_is_a_mismatch),
        cmocka_unit_test(a_codec_fetches_its_own_blocks_where_requests_are_cheap),
        cmocka_unit_test(a_bad_registration_is_refused),
        cmocka_unit_test(a_codec_takes_the_place_of_a_built_in_one),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, set_up);
}
