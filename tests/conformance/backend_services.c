/* What a user's backend may use of the library: the executor, chunk locations and options. */
#include "sample.h"

#include <fcntl.h>
#include <h5reader/backend.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    const char *executor_options;
    int descriptor;
    uint64_t bytes_served;
    int closings;
} tape;

static h5reader_status tape_size(void *context, uint64_t *bytes) {
    (void)context;
    *bytes = (uint64_t)lseek(tape.descriptor, 0, SEEK_END);
    return H5READER_OK;
}

static h5reader_status tape_read(void *context, const h5reader_extent *extents, size_t count,
                                 uint64_t *bytes_read) {
    (void)context;
    *bytes_read = 0;
    for (const h5reader_extent *e = extents; e < extents + count; e++) {
        *bytes_read += (uint64_t)pread(tape.descriptor, e->out, e->bytes, (off_t)e->offset);
    }
    tape.bytes_served += *bytes_read;
    return H5READER_OK;
}

static void tape_close(void *context) {
    (void)context;
    close(tape.descriptor);
    tape.closings++;
}

static h5reader_status open_file(void *context, h5reader_file *file, void **state) {
    const h5reader_source source = {
        .struct_size = sizeof source, .size = tape_size, .read = tape_read, .close = tape_close};
    tape.descriptor = open(h5reader_file_path(file), O_RDONLY);
    *state = h5reader_open_executor(file, tape.executor_options, &source, context);
    return *state != NULL ? H5READER_OK : h5reader_last_status();
}

static h5reader_status read_selection(void *state, h5reader_request *request) {
    return h5reader_delegate_read(state, &request, 1);
}

static const h5reader_option_info options[] = {{"block", "size", "1MiB", ""},
                                               {"rewind", "bool", "false", ""},
                                               {"speed", "slow|fast", "slow", ""},
                                               {"label", "text", "", ""},
                                               {0}};

static int set_up(void **state) {
    const h5reader_backend backend = {.struct_size = sizeof backend,
                                      .open_file = open_file,
                                      .read_selection = read_selection,
                                      .options = options};
    assert_ok(h5reader_register_backend("my-tape", &backend, NULL));
    return sample_setup(state);
}

static h5reader_statistics read_comb(const char *name, const char *executor_options) {
    tape.executor_options = executor_options;
    tape.bytes_served = 0;
    tape.closings = 0;
    h5reader_file *file = test_open(sample_path(), "backend=my-tape");
    h5reader_dataset *column = test_dataset(file, name);
    assert_ok(sample_read_comb(column, 0, 10, 2000, SAMPLE_SIZE));
    h5reader_statistics seen = test_statistics(file);
    h5reader_close_dataset(column);
    h5reader_close_file(file);
    assert_int_equal(tape.bytes_served, seen.bytes_read);
    assert_int_equal(tape.closings, 1);
    return seen;
}

static void the_executor_decodes_what_the_backends_source_fetches(void **state) {
    (void)state;
    assert_int_equal(read_comb("gzip", NULL).chunks_decoded, 10);
    assert_int_equal(read_comb("contiguous", NULL).requests, 1);
    assert_int_equal(read_comb("contiguous", "backend=serial").requests, 10);
    assert_int_equal(read_comb("contiguous", "max_gap=0").bytes_read, 400);
}

static void an_executor_with_bad_options_closes_its_source(void **state) {
    (void)state;
    tape.executor_options = "max_gop=0";
    tape.closings = 0;
    h5reader *reader = test_reader("backend=my-tape");
    assert_refused(h5reader_open_file(reader, sample_path()), H5READER_ERROR_OPTION, "max_gap");
    assert_int_equal(tape.closings, 1);
    h5reader_destroy(reader);
}

static void located_chunks_hold_their_values(void **state) {
    (void)state;
    h5reader_file *file = test_open(sample_path(), "backend=serial");
    h5reader_dataset *chunked = test_dataset(file, "chunked");
    h5reader_dataset *contiguous = test_dataset(file, "contiguous");
    const uint64_t elements[] = {3 * SAMPLE_CHUNK + 7, 0, SAMPLE_SIZE};
    h5reader_chunk_location found[3];
    assert_ok(h5reader_locate_chunks(chunked, elements, 2, found));
    int descriptor = open(sample_path(), O_RDONLY);
    for (size_t i = 0; i < 2; i++) {
        int32_t first = 0;
        assert_int_equal(pread(descriptor, &first, sizeof first, (off_t)found[i].offset), 4);
        assert_int_equal(first, sample_value(elements[i] / SAMPLE_CHUNK * SAMPLE_CHUNK));
        assert_int_equal(found[i].bytes, 4 * SAMPLE_CHUNK);
    }
    close(descriptor);
    assert_fails(h5reader_locate_chunks(chunked, elements, 3, found), H5READER_ERROR_BOUNDS,
                 "20000");
    assert_fails(h5reader_locate_chunks(contiguous, elements, 1, found), H5READER_ERROR_UNSUPPORTED,
                 "chunks");
    h5reader_close_dataset(contiguous);
    h5reader_close_dataset(chunked);
    h5reader_close_file(file);
}

static uint64_t number_of(const h5reader *reader, const char *key) {
    uint64_t number = 0;
    assert_ok(h5reader_backend_option(reader, key, NULL, &number));
    return number;
}

static void declared_options_are_typed_like_the_librarys_own(void **state) {
    (void)state;
    h5reader *reader = test_reader("My-Tape.Rewind my_tape.speed=FAST; my-tape.label='a, b'");
    const char *label = NULL;
    assert_ok(h5reader_backend_option(reader, "my-tape.label", &label, NULL));
    assert_string_equal(label, "a, b");
    assert_int_equal(number_of(reader, "my-tape.block"), 1 << 20);
    assert_int_equal(number_of(reader, "my-tape.rewind"), 1);
    assert_int_equal(number_of(reader, "my-tape.speed"), 1);
    h5reader_destroy(reader);

    assert_refused(h5reader_create("my-tape.blok=1"), H5READER_ERROR_OPTION, "block, rewind");
    assert_refused(h5reader_create("my-tape.block=big"), H5READER_ERROR_OPTION, "my_tape.block");
    assert_refused(h5reader_create("hnit.cb_nodes=2"), H5READER_ERROR_OPTION, "'hint.'");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_executor_decodes_what_the_backends_source_fetches),
        cmocka_unit_test(an_executor_with_bad_options_closes_its_source),
        cmocka_unit_test(located_chunks_hold_their_values),
        cmocka_unit_test(declared_options_are_typed_like_the_librarys_own),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, set_up);
}
