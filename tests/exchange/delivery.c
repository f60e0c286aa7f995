/* Every rank is given each element that it wants, once, whether or not relays stand between. The
 * file is an image in memory. */
#include "random.h"
#include "sample.h"

#include "backends/built_in.h"
#include "exchange/played_job.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_RANKS = 40, READS = 5, MOST_CLIENTS = 2, MOST_RANGES = 20 };
static const char *const names[READS] = {"contiguous", "gzip", "strings", "chunked", "matrix"};

typedef struct {
    sink base;
    const footprint *wanted;
    bool takes_strings;
    uint64_t position_sum;
} checking_sink;

static h5reader_status check_values(sink *self, uint64_t position, uint64_t count,
                                    const unsigned char *elements) {
    checking_sink *s = (checking_sink *)self;
    assert_between(position + count, 1, s->wanted->size);
    for (uint64_t i = 0; i < count; i++) {
        int32_t value = 0;
        const char *text = NULL;
        if (s->takes_strings) {
            memcpy((void *)&text, elements + i * sizeof text, sizeof text);
            value = (int32_t)strtol(text, NULL, 10);
        } else {
            memcpy(&value, elements + i * sizeof value, sizeof value);
        }
        uint64_t index = region_index_at(&s->wanted->elements, position + i);
        assert_that(value == sample_value(index), "element %" PRIu64 " is wrong", index);
        s->position_sum += position + i;
    }
    return H5READER_OK;
}

static h5reader_selection *random_axis(test_random *random, uint64_t extent) {
    if (random_one_in(random, 4)) {
        return h5reader_select_strided(random_below(random, 2), extent,
                                       9 + random_below(random, 2));
    }
    h5reader_range ranges[MOST_RANGES];
    size_t count = random_below(random, MOST_RANGES);
    for (size_t i = 0; i < count; i++) {
        uint64_t begin = random_below(random, extent);
        ranges[i] =
            (h5reader_range){begin, smaller(begin + random_below(random, extent / 50), extent)};
    }
    return h5reader_select_ranges(ranges, count);
}

static h5reader_selection *random_product(test_random *random) {
    h5reader_selection *axes[] = {random_axis(random, SAMPLE_ROWS),
                                  h5reader_select_strided(random_below(random, 2), 9, 2)};
    h5reader_selection *product = h5reader_select_product(axes, 1 + random_below(random, 2));
    h5reader_selection_free(axes[0]);
    h5reader_selection_free(axes[1]);
    return product;
}

static h5reader_selection *random_cells(test_random *random) {
    uint64_t corner[] = {random_below(random, 3), 5, SAMPLE_ROWS - 1, random_below(random, 3)};
    h5reader_selection *parts[MOST_CLIENTS] = {random_product(random),
                                               h5reader_select_points(corner, 2, 2)};
    h5reader_selection *cells =
        h5reader_select_union(parts, 1 + random_below(random, MOST_CLIENTS));
    h5reader_selection_free(parts[0]);
    h5reader_selection_free(parts[1]);
    return cells;
}

typedef struct {
    part_list parts[READS];
    placed_read reads[READS];
    checking_sink sinks[READS][MOST_CLIENTS];
} rank_reads;

static void choose_reads(test_random *random, h5reader_dataset **datasets, bool wants_much,
                         rank_reads *rank) {
    h5reader_selection *rows =
        wants_much ? h5reader_select_strided(random_below(random, 100), SAMPLE_SIZE, 1)
                   : random_axis(random, SAMPLE_SIZE);
    h5reader_selection *cells = random_cells(random);
    for (size_t i = 0; i < READS; i++) {
        stored_dataset *d = &datasets[i]->stored;
        part_list *parts = &rank->parts[i];
        assert_ok(parts_create(parts, &d->geometry, i + 1 < READS ? rows : cells, false));
        for (size_t k = 0; k < parts->count; k++) {
            rank->sinks[i][k] = (checking_sink){{.put = check_values, .needs_calling_thread = true},
                                                &parts->footprints[k],
                                                d->type->info.holds_pointers,
                                                0};
            parts->sinks[k] = &rank->sinks[i][k].base;
        }
        local_read read = read_of_parts(parts, d);
        rank->reads[i] = (placed_read){read.transfer, .selections = read.selections};
    }
    h5reader_selection_free(rows);
    h5reader_selection_free(cells);
}

static void check_complete_and_free(rank_reads *rank) {
    for (size_t i = 0; i < READS; i++) {
        for (size_t k = 0; k < rank->parts[i].count; k++) {
            const checking_sink *s = &rank->sinks[i][k];
            uint64_t size = s->wanted->size;
            assert_between(s->base.taken, size, size);
            assert_between(s->position_sum, size * (size - 1) / 2, size * (size - 1) / 2);
        }
        parts_free(&rank->parts[i]);
    }
}

/* Only the reads that a rank names in an uneven batch have to be complete. */
static played_rank name_reads(test_random *random, rank_reads *rank, bool is_uneven) {
    size_t first = is_uneven ? random_below(random, READS) : 0;
    size_t count = is_uneven ? random_below(random, READS - first + 1) : READS;
    for (size_t i = 0; i < READS; i++) {
        if (i < first || i >= first + count) {
            parts_free(&rank->parts[i]);
            rank->parts[i] = (part_list){0};
        }
    }
    return (played_rank){.reads = rank->reads + first, .read_count = count};
}

static void play_job(h5reader_file *file, h5reader_dataset **datasets, uint64_t seed) {
    test_random random = {seed};
    int count = (int)random_between(&random, 1, random_one_in(&random, 4) ? MOST_RANKS : 12);
    option_set settings = file->reader->settings;
    settings.relay = seed % 3;
    settings.aggregators = random_one_in(&random, 4) ? OPTION_AUTO : random_between(&random, 1, 12);
    settings.buffer_size = random_one_in(&random, 2) ? 4 * KIB : MIB;
    settings.owner_read_size = random_one_in(&random, 2) ? 256 : MIB;
    settings.overlap = random_one_in(&random, 2);
    policy rules = make_policy(POLICY_COLLECTIVE, &settings, &file->site.base, 1, NULL);
    batch_plan plan = {
        .job = {.settings = &settings,
                .rules = &rules,
                .rank_count = count,
                .node_count = (int)random_between(&random, 1, (uint64_t)(count + 2) / 3)},
        .is_uneven = random_one_in(&random, 3),
        .carries_values = true};
    bool want_much = random_one_in(&random, 4);
    rank_reads *reads = test_allocate(MOST_RANKS, sizeof *reads);
    played_rank *ranks = test_allocate(MOST_RANKS, sizeof *ranks);
    for (int i = 0; i < count; i++) {
        choose_reads(&random, datasets, want_much, &reads[i]);
        ranks[i] = name_reads(&random, &reads[i], plan.is_uneven);
    }
    stream_setup streams = {
        .queue = file->reader->queue, .rules = &rules, .in_background = random_one_in(&random, 3)};
    assert_ok(play_two_phase(plan, ranks, &file->unshared, streams));
    for (int i = 0; i < count; i++) {
        check_complete_and_free(&reads[i]);
    }
    free(ranks);
    free(reads);
}

static void each_rank_gets_what_it_wants(void **state) {
    (void)state;
    enum { CAPACITY = 8 << 20 };
    char *image = test_allocate(CAPACITY, 1);
    FILE *sample = fopen(sample_path(), "rb");
    assert_that(sample != NULL, "no sample");
    size_t bytes = fread(image, 1, CAPACITY, sample);
    fclose(sample);
    h5reader *reader = make_default_reader();
    h5reader_file *file = h5reader_open_memory(reader, "sample", image, bytes);
    h5reader_dataset *datasets[READS];
    assert_ok(h5reader_open_datasets(file, names, READS, datasets));
    uint64_t end = test_first_seed() + test_seed_count(45);
    for (uint64_t seed = test_first_seed(); seed < end; seed++) {
        test_context("seed %" PRIu64, seed);
        play_job(file, datasets, seed);
    }
    for (size_t i = 0; i < READS; i++) {
        h5reader_close_dataset(datasets[i]);
    }
    h5reader_close_file(file);
    h5reader_destroy(reader);
    free(image);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_rank_gets_what_it_wants)};
    return RUN_TESTS(argc, argv, tests, sample_setup);
}
