#include "trial.h"

#include "pick.h"

#include <h5reader/layer.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_READS = 5, MOST_FIELDS = 4, UNTOUCHED = 0xA5, MARGIN = 16, OPTION_BYTES = 512 };

typedef struct {
    oracle truth;
    h5reader_dataset *dataset;
} subject;

typedef struct {
    const subject *from;
    uint64_t *elements;
    uint64_t count;
    unsigned char *memory; /* the output, with a margin on each side */
    bool fits;
} expectation;

trial trial_start(uint64_t seed) {
    trial run = {.shared = {seed}};
    run.own.state = random_next(&run.shared) + (uint64_t)test_rank();
    return run;
}

static void add_random_option(test_random *random, char *options, const char *key,
                              const char *const *values, size_t count) {
    if (random_one_in(random, 2)) {
        size_t length = strlen(options);
        (void)snprintf(options + length, OPTION_BYTES - length, ",%s=%s", key,
                       values[random_below(random, count)]);
    }
}

#define ADD_OPTION(key, ...)                                                    \
    add_random_option(random, options, key, (const char *const[]){__VA_ARGS__}, \
                      COUNT_OF(((const char *const[]){__VA_ARGS__})))

static void add_random_options(test_random *random, char *options) {
    ADD_OPTION("buffer_size", "4KiB", "5000", "16KiB", "100000", "1MiB");
    ADD_OPTION("max_request", "4KiB", "5001", "64KiB");
    ADD_OPTION("max_gap", "0", "1", "100", "4KiB", "1MiB");
    ADD_OPTION("threads", "1", "2", "3");
    ADD_OPTION("concurrent_requests", "1", "2");
    ADD_OPTION("read_ahead", "true", "false");
    ADD_OPTION("file_system", "local", "lustre", "gpfs", "nfs");
    ADD_OPTION("block_size", "512", "1000", "4KiB", "64KiB");
    ADD_OPTION("aggregators", "1", "2", "3", "4", "9");
    ADD_OPTION("ranks_per_aggregator", "1", "2");
    ADD_OPTION("bytes_per_aggregator", "4KiB", "64KiB");
    ADD_OPTION("grouping", "cost", "volume", "uniform", "contiguous", "hybrid", "unrefined");
    ADD_OPTION("owner_read_size", "1", "64", "4KiB");
    ADD_OPTION("relay", "auto", "always", "never");
    ADD_OPTION("cache_size", "0", "4KiB", "64MiB");
    ADD_OPTION("overlap", "true", "false");
    ADD_OPTION("collective_metadata", "true", "false");
    ADD_OPTION("collective_transfer", "true", "true", "false");
}

h5reader_file *trial_open(trial *run, const char *path, const char *backend) {
    char options[OPTION_BYTES];
    (void)snprintf(options, sizeof options, "backend=%s", backend);
    if (!random_one_in(&run->shared, 6)) {
        add_random_options(&run->shared, options);
    }
    if (run->starved) {
        test_random *random = &run->shared;
        ADD_OPTION("buffer_size", "1", "100", "700");
        ADD_OPTION("max_request", "1", "50", "333");
    }
    (void)snprintf(run->label, sizeof run->label, "%s with %s", path, options);
    test_context("%s", run->label);
    return test_open(path, "%s", options);
}

static bool all_fit(const expectation *expected, h5reader_type type) {
    for (uint64_t i = 0; i < expected->count; i++) {
        if (!oracle_fits(&expected->from->truth, expected->elements[i], type)) {
            return false;
        }
    }
    return true;
}

/* Seldom a type that some value does not fit, since that fails the batch on every rank. */
static h5reader_type choose_type(test_random *random, const expectation *expected) {
    bool may_fail = random_one_in(random, 24);
    for (;;) {
        h5reader_type type = (h5reader_type)random_between(random, 0, H5READER_NATIVE);
        if (oracle_allows(&expected->from->truth, type) && (may_fail || all_fit(expected, type))) {
            return type;
        }
    }
}

static size_t stride_of(const h5reader_read *read, const expectation *expected) {
    return read->out_stride ? read->out_stride : oracle_bytes(&expected->from->truth, read->type);
}

static void give_buffer(test_random *random, h5reader_read *read, expectation *expected) {
    size_t bytes = oracle_bytes(&expected->from->truth, read->type);
    if (random_one_in(random, 3)) {
        read->out_stride = bytes + random_below(random, 12);
    }
    if (expected->count > 0) {
        read->out_bytes = (expected->count - 1) * stride_of(read, expected) + bytes;
    }
    expected->memory = test_allocate(MARGIN + read->out_bytes + MARGIN, 1);
    memset(expected->memory, UNTOUCHED, MARGIN + read->out_bytes + MARGIN);
    read->out = expected->count > 0 ? expected->memory + MARGIN : NULL;
}

static h5reader_read prepare_read(test_random *random, const subject *from, const pick *chosen,
                                  expectation *expected) {
    *expected = (expectation){.from = from};
    expected->elements = pick_elements(chosen, &from->truth, &expected->count);
    uint64_t size = 0;
    assert_ok(h5reader_read_size(from->dataset, chosen->selection, &size));
    assert_that(size == expected->count, "%s: %" PRIu64 " elements, not %" PRIu64, from->truth.name,
                size, expected->count);

    h5reader_read read = {.dataset = from->dataset,
                          .selection = chosen->selection,
                          .type = choose_type(random, expected)};
    expected->fits = all_fit(expected, read.type);
    give_buffer(random, &read, expected);
    return read;
}

static void check_untouched(const unsigned char *bytes, size_t count, const expectation *expected) {
    for (size_t i = 0; i < count; i++) {
        assert_that(bytes[i] == UNTOUCHED, "%s: wrote outside its elements",
                    expected->from->truth.name);
    }
}

static void release_value(const h5reader_read *read, const unsigned char *value, size_t bytes) {
    if (read->type == H5READER_STRING) {
        char *text = NULL;
        memcpy((void *)&text, value, sizeof text);
        h5reader_free_strings(&text, 1);
    } else if (read->type == H5READER_NATIVE &&
               h5reader_describe(read->dataset)->element->holds_pointers) {
        void *aligned = memcpy(test_allocate(1, bytes), value, bytes);
        h5reader_free_values(read->dataset, aligned, 1);
        free(aligned);
    }
}

static void check_values(const h5reader_read *read, const expectation *expected) {
    const oracle *truth = &expected->from->truth;
    const h5reader_dataset_info *info = h5reader_describe(read->dataset);
    size_t bytes = oracle_bytes(truth, read->type);
    size_t stride = stride_of(read, expected);
    for (uint64_t i = 0; i < expected->count; i++) {
        const unsigned char *value = expected->memory + MARGIN + i * stride;
        assert_that(oracle_matches(truth, expected->elements[i], read->type, value),
                    "%s%s%s (%s, %s, filters \"%s\", %zu axes) as type %d, stride %zu: value "
                    "%" PRIu64 " of %" PRIu64 ", element %" PRIu64 ", is wrong",
                    truth->name, truth->field ? "." : "", truth->field ? truth->field : "",
                    info->element->name, info->layout, info->filters, info->axis_count,
                    (int)read->type, read->out_stride, i, expected->count, expected->elements[i]);
        check_untouched(value + bytes, i + 1 < expected->count ? stride - bytes : 0, expected);
        release_value(read, value, bytes);
    }
}

static h5reader_status submit(h5reader_file *file, const h5reader_read *reads, size_t count) {
    if (count == 1 && reads->out_stride == 0) {
        return h5reader_read_selection(reads->dataset, reads->selection, reads->type, reads->out,
                                       reads->out_bytes);
    }
    if (count % 2 == 1) {
        return h5reader_read_many(file, reads, count);
    }
    h5reader_pending *pending = h5reader_start_reads(file, reads, count);
    /* One process leaves it to the library's threads. Several ranks just wait. */
    while (test_rank_count() == 1 && !h5reader_is_done(pending)) {
        sched_yield();
    }
    return h5reader_wait(pending);
}

static void read_and_check(h5reader_file *file, const h5reader_read *reads, expectation *expected,
                           size_t count) {
    bool fails = false;
    for (size_t i = 0; i < count; i++) {
        fails |= !expected[i].fits;
    }
    if (h5reader_reads_are_collective(h5reader_file_reader(file))) {
        fails = test_max(fails);
    }
    assert_fails(submit(file, reads, count), fails ? H5READER_ERROR_CONVERSION : H5READER_OK, NULL);
    for (size_t i = 0; i < count; i++) {
        if (!fails) {
            check_values(&reads[i], &expected[i]);
        }
        check_untouched(expected[i].memory, MARGIN, &expected[i]);
        check_untouched(expected[i].memory + MARGIN + reads[i].out_bytes, MARGIN, &expected[i]);
        free(expected[i].memory);
        free(expected[i].elements);
    }
}

static void read_random_batch(trial *run, h5reader_file *file, const subject *subjects,
                              size_t subject_count) {
    h5reader_read reads[MOST_READS];
    expectation expected[MOST_READS];
    pick picks[MOST_READS];
    size_t pick_count = 0;
    size_t count = random_one_in(&run->shared, 2) ? 1 : random_between(&run->shared, 2, MOST_READS);

    /* At times all ranks select the same, and at times only some of them share a selection. */
    test_random alike = {random_next(&run->shared)};
    test_random *selecting = random_one_in(&run->shared, 6) ? &alike : &run->own;
    test_random *sharing = random_one_in(&run->shared, 4) ? &run->own : &run->shared;
    for (size_t i = 0; i < count; i++) {
        const subject *from = &subjects[random_below(&run->shared, subject_count)];
        bool shares = !random_one_in(sharing, 3);
        if (pick_count == 0 || !shares || !pick_suits(&picks[pick_count - 1], &from->truth)) {
            picks[pick_count++] = pick_random(selecting, &from->truth);
        }
        reads[i] = prepare_read(&run->own, from, &picks[pick_count - 1], &expected[i]);
    }
    read_and_check(file, reads, expected, count);
    for (size_t i = 0; i < pick_count; i++) {
        pick_free(&picks[i]);
    }
}

static void read_whole(trial *run, h5reader_file *file, const subject *from) {
    pick all = pick_all();
    expectation expected;
    h5reader_read read = prepare_read(&run->own, from, &all, &expected);
    if (!expected.fits) {
        read.type = H5READER_NATIVE;
        read.out_stride = 0;
        expected.fits = true;
        free(expected.memory);
        give_buffer(&run->own, &read, &expected);
    }
    read_and_check(file, &read, &expected, 1);
    pick_free(&all);
}

static void check_description(const subject *from) {
    const oracle *truth = &from->truth;
    const h5reader_dataset_info *info = h5reader_describe(from->dataset);
    assert_that(info->axis_count == truth->axis_count && info->size == truth->size &&
                    info->element->native_bytes == truth->element_bytes,
                "%s is described wrongly", truth->name);
    for (size_t axis = 0; axis < truth->axis_count; axis++) {
        assert_int_equal(info->shape[axis], truth->shape[axis]);
    }
}

/* Gives the number of subjects made: the dataset, then some of its fields. */
static size_t open_subjects(h5reader_file *file, const oracle *truth, subject *subjects) {
    subjects[0] = (subject){*truth, h5reader_open_dataset(file, truth->name)};
    assert_made(subjects[0].dataset);
    unsigned fields =
        truth->type_class == H5T_COMPOUND ? (unsigned)H5Tget_nmembers(truth->type) : 0;
    size_t count = 1;
    for (unsigned field = 0; field < fields && field < MOST_FIELDS; field++, count++) {
        subjects[count].truth = oracle_field(truth, field);
        subjects[count].dataset =
            h5reader_open_field(subjects[0].dataset, subjects[count].truth.field);
        assert_made(subjects[count].dataset);
    }
    return count;
}

void trial_read(trial *run, h5reader_file *file, const oracle *truths, size_t count, bool whole,
                int batch_count) {
    subject *subjects = test_allocate(count * (1 + MOST_FIELDS), sizeof *subjects);
    size_t subject_count = 0;
    for (size_t i = 0; i < count; i++) {
        subject_count += open_subjects(file, &truths[i], subjects + subject_count);
    }
    for (size_t i = 0; i < subject_count; i++) {
        check_description(&subjects[i]);
        if (whole) {
            read_whole(run, file, &subjects[i]);
        }
    }
    for (int batch = 0; batch < batch_count && subject_count > 0; batch++) {
        test_context("%s, batch %d", run->label, batch);
        read_random_batch(run, file, subjects, subject_count);
    }
    for (size_t i = 0; i < subject_count; i++) {
        h5reader_close_dataset(subjects[i].dataset);
        if (subjects[i].truth.field) {
            oracle_free(&subjects[i].truth);
        }
    }
    free(subjects);
}
