/* Files opened on an image in memory, and on a source of the user's. */
#include "sample.h"

#include <h5reader/source.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { SOUND, FAILS, FAILS_SILENTLY, GIVES_LESS, GIVES_MORE } behaviour;

typedef struct {
    unsigned char *bytes;
    uint64_t size, identity;
    behaviour reads;
    atomic_int calls, callers, overlaps, closes;
} image;

static image load_sample(void) {
    FILE *stream = fopen(sample_path(), "rb");
    assert_that(stream != NULL && fseek(stream, 0, SEEK_END) == 0, "cannot open the sample");
    image loaded = {.size = (uint64_t)ftell(stream)};
    loaded.bytes = test_allocate(loaded.size, 1);
    rewind(stream);
    assert_int_equal(fread(loaded.bytes, 1, loaded.size, stream), loaded.size);
    fclose(stream);
    return loaded;
}

static h5reader_status give_size(void *context, uint64_t *bytes) {
    *bytes = ((image *)context)->size;
    return H5READER_OK;
}

static h5reader_status give_identity(void *context, uint64_t *identity) {
    *identity = ((image *)context)->identity;
    return H5READER_OK;
}

static h5reader_status give_bytes(void *context, const h5reader_extent *extents, size_t count,
                                  uint64_t *bytes_read) {
    image *from = context;
    from->calls++;
    from->overlaps += from->callers++ > 0;
    sched_yield();
    *bytes_read = (uint64_t)(from->reads == GIVES_MORE) - (from->reads == GIVES_LESS);
    for (size_t i = 0; i < count; i++) {
        memcpy(extents[i].out, from->bytes + extents[i].offset, extents[i].bytes);
        *bytes_read += extents[i].bytes;
    }
    from->callers--;
    if (from->reads == FAILS) {
        return h5reader_fail(H5READER_ERROR_IO, "the tape is jammed");
    }
    return from->reads == FAILS_SILENTLY ? H5READER_ERROR_IO : H5READER_OK;
}

static void count_close(void *context) {
    ((image *)context)->closes++;
}

static const h5reader_source table = {sizeof table,  give_size,   give_bytes,
                                      give_identity, count_close, false};

static void read_every_column(h5reader_file *file) {
    assert_made(file);
    for (size_t i = 0; i < SAMPLE_COLUMN_COUNT; i++) {
        h5reader_dataset *column = test_dataset(file, sample_columns[i]);
        assert_true(i > 2 || h5reader_describe(column)->slow_path_reason == NULL);
        assert_ok(sample_read_comb(column, (uint64_t)test_rank(), 90, 700, SAMPLE_SIZE));
        h5reader_close_dataset(column);
    }
    h5reader_close_file(file);
}

static void an_image_reads_like_its_file(const char *backend) {
    image sample = load_sample();
    h5reader *reader = test_reader("backend=%s", backend);
    read_every_column(h5reader_open_memory(reader, "image", sample.bytes, sample.size));
    assert_refused(h5reader_open_memory(reader, "image", sample.bytes, sample.size / 2),
                   H5READER_ERROR_IO, "image: the file is truncated");
    assert_refused(h5reader_open_memory(reader, "image", NULL, 0), H5READER_ERROR_FORMAT,
                   "not an HDF5 file");
    assert_refused(
        h5reader_open_memory(reader, "image", is_last_rank() ? NULL : sample.bytes, sample.size),
        H5READER_ERROR_ARGUMENT, "the image is NULL");
    h5reader_destroy(reader);
    free(sample.bytes);
}

static void a_source_gets_one_call_at_a_time_and_one_close(const char *backend) {
    image sample = load_sample();
    h5reader *reader = test_reader("backend=%s,threads=4,concurrent_requests=4,max_gap=0", backend);
    read_every_column(h5reader_open_source(reader, "tape", &table, &sample));
    h5reader_destroy(reader);
    assert_int_equal(sample.overlaps, 0);
    assert_int_equal(sample.closes, 1);
    free(sample.bytes);
}

static void a_failing_source_is_an_error_on_all_ranks(const char *backend) {
    static const char *const messages[] = {[FAILS] = "the tape is jammed",
                                           [FAILS_SILENTLY] = "the source failed",
                                           [GIVES_LESS] = "the source gave",
                                           [GIVES_MORE] = "the source gave"};
    image sample = load_sample();
    h5reader *reader = test_reader("backend=%s,aggregators=1,owner_read_size=1GiB", backend);
    for (behaviour fault = FAILS; fault <= GIVES_MORE; fault++) {
        sample.reads = test_rank() == 0 ? fault : SOUND;
        assert_refused(h5reader_open_source(reader, "tape", &table, &sample), H5READER_ERROR_IO,
                       messages[fault]);
        sample.reads = SOUND;
        h5reader_file *file = h5reader_open_source(reader, "tape", &table, &sample);
        h5reader_dataset *column = test_dataset(file, "contiguous");
        sample.reads = test_rank() == 0 ? fault : SOUND;
        assert_fails(sample_read(column, 0, SAMPLE_SIZE), H5READER_ERROR_IO, messages[fault]);
        sample.reads = SOUND;
        assert_ok(sample_read(column, 0, SAMPLE_SIZE));
        h5reader_close_dataset(column);
        h5reader_close_file(file);
    }
    h5reader_destroy(reader);
    assert_int_equal(sample.closes, 8);
    free(sample.bytes);
}

static void a_table_may_be_short_but_not_incomplete(void **state) {
    (void)state;
    image sample = load_sample();
    h5reader *reader = test_reader("backend=serial");
    h5reader_source changed = table;
    changed.struct_size = offsetof(h5reader_source, identity);
    read_every_column(h5reader_open_source(reader, "tape", &changed, &sample));
    assert_int_equal(sample.closes, 0);
    changed = table;
    changed.read = is_last_rank() ? NULL : table.read;
    assert_refused(h5reader_open_source(reader, "tape", &changed, &sample), H5READER_ERROR_ARGUMENT,
                   "a source needs");
    assert_refused(h5reader_open_source(reader, "tape", NULL, &sample), H5READER_ERROR_ARGUMENT,
                   "a source needs");
    assert_refused(h5reader_open_source(reader, NULL, &table, &sample), H5READER_ERROR_ARGUMENT,
                   "NULL");
    assert_null(h5reader_open_source(NULL, "tape", &table, &sample));
    assert_int_equal(sample.closes, 3);
    h5reader_destroy(reader);
    free(sample.bytes);
}

static void ranks_must_give_the_same_identity(void **state) {
    (void)state;
    image sample = load_sample();
    h5reader *reader = test_reader("backend=serial");
    h5reader_file *file = h5reader_open_source(reader, "tape", &table, &sample);
    assert_made(file);
    assert_int_equal(sample.calls > 0, test_rank() == 0);
    h5reader_close_file(file);
    if (test_rank_count() > 1) {
        sample.identity = is_last_rank();
        assert_refused(h5reader_open_source(reader, "tape", &table, &sample),
                       H5READER_ERROR_MISMATCH, "");
    }
    h5reader_destroy(reader);
    free(sample.bytes);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        on_every_backend(an_image_reads_like_its_file),
        on_every_backend(a_source_gets_one_call_at_a_time_and_one_close),
        on_every_backend(a_failing_source_is_an_error_on_all_ranks),
        cmocka_unit_test(a_table_may_be_short_but_not_incomplete),
        cmocka_unit_test(ranks_must_give_the_same_identity),
    };
    return RUN_TESTS_ON_RANKS(argc, argv, tests, sample_setup);
}
