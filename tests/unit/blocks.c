/* The planner against a table of who wants each unit. */
#include "plan/blocks.h"
#include "selection/selection.h"
#include "support.h"

enum { MOST_CLIENTS = 5, MOST_UNITS = 14 * 14 * 14, MOST_AXES = 3 };

typedef struct {
    geometry dataset;
    block_limits rules;
    h5reader_selection *axes[MOST_CLIENTS][MOST_AXES];
    footprint footprints[MOST_CLIENTS];
    size_t client_count;
    unsigned wanted_by[MOST_UNITS]; /* a bit for each client */
} scene;

static h5reader_selection *random_axis(test_random *random, uint64_t extent) {
    uint64_t begin = random_below(random, extent);
    if (random_one_in(random, 4)) {
        return h5reader_select_all();
    }
    if (random_one_in(random, 3)) {
        return h5reader_select_strided(begin, extent, random_between(random, 1, 6));
    }
    h5reader_range ranges[4];
    for (size_t i = 0; i < COUNT_OF(ranges); i++, begin = random_below(random, extent)) {
        uint64_t length = random_between(random, 1, extent / 5 + 1);
        ranges[i] = (h5reader_range){begin, smaller(begin + length, extent)};
    }
    return h5reader_select_ranges(ranges, COUNT_OF(ranges));
}

static void mark_wanted(scene *s, const axis *axes, size_t k, uint64_t unit) {
    const geometry *g = &s->dataset;
    if (k == smaller(g->axis_count, MOST_AXES)) {
        s->wanted_by[unit] |= 1U << s->client_count;
        return;
    }
    for (uint64_t run = 0; run < axes[k].count; run++) {
        for (uint64_t i = axis_start(&axes[k], run); i < axis_end(&axes[k], run); i++) {
            mark_wanted(s, axes, k + 1,
                        unit * g->grid[k] + (g->chunked ? i / g->chunk_shape[k] : i));
        }
    }
}

static void set_scene(scene *s, test_random *random) {
    *s = (scene){.dataset = {.axis_count = random_between(random, 1, MOST_AXES),
                             .element_bytes = random_between(random, 1, 12),
                             .chunked = random_one_in(random, 3)}};
    geometry *g = &s->dataset;
    g->offset = g->chunked ? 0 : random_below(random, 100);
    for (size_t k = 0; k < g->axis_count; k++) {
        g->shape[k] = random_between(random, 1, g->axis_count == 1 ? 2000 : 14);
        g->chunk_shape[k] = random_between(random, 1, 7);
    }
    assert_ok(geometry_complete(g));
    size_t clients = random_between(random, 1, MOST_CLIENTS);
    s->rules = (block_limits){.max_gap = random_one_in(random, 3) ? 0 : random_below(random, 200),
                              .max_request = random_between(random, 1, 2000),
                              .block_bytes = random_between(random, 1, 300),
                              .whole_blocks = clients == 1 && random_one_in(random, 2)};
    s->rules.owner_read_size = s->rules.whole_blocks ? 0 : random_below(random, 600);
    for (; s->client_count < clients; s->client_count++) {
        axis axes[MOST_AXES];
        for (size_t k = 0; k < g->axis_count; k++) {
            s->axes[s->client_count][k] = random_axis(random, g->shape[k]);
            axes[k] = selection_bind(s->axes[s->client_count][k], 0, g->shape[k]);
        }
        assert_ok(footprint_create(&s->footprints[s->client_count], g, axes));
        mark_wanted(s, axes, 0, 0);
    }
}

static void clear_scene(scene *s) {
    for (size_t client = 0; client < s->client_count; client++) {
        footprint_free(&s->footprints[client]);
        for (size_t k = 0; k < MOST_AXES; k++) {
            h5reader_selection_free(s->axes[client][k]);
        }
    }
}

/* The bytes of the block, and of what its first client wants without a gap on either side. */
static uint64_t stretch_around(const scene *s, const block *b) {
    unsigned owner = 1U << b->clients[0];
    h5reader_range units = b->units;
    while (units.begin > 0 && (s->wanted_by[units.begin - 1] & owner)) {
        units.begin--;
    }
    while (units.end < s->dataset.unit_count && (s->wanted_by[units.end] & owner)) {
        units.end++;
    }
    return (units.end - units.begin) * s->dataset.unit_bytes;
}

static void check_block(const scene *s, const block *b, h5reader_range window) {
    const geometry *g = &s->dataset;
    unsigned listed = 0;
    for (size_t i = 0; i < b->client_count; i++) {
        listed |= 1U << b->clients[i];
    }
    uint64_t hole = 0;
    for (uint64_t unit = b->units.begin; unit < b->units.end; unit++) {
        assert_int_equal(s->wanted_by[unit] & ~listed, 0);
        hole = s->wanted_by[unit] == 0 ? hole + g->unit_bytes : 0;
        assert_true(s->rules.whole_blocks || hole <= (g->chunked ? 0 : 3 * s->rules.max_gap));
    }
    uint64_t bytes = (b->units.end - b->units.begin) * g->unit_bytes;
    if (b->left_to_owner) {
        assert_int_equal(b->client_count, 1);
        bool was_cut = b->units.begin == window.begin || b->units.end == window.end;
        assert_between(s->rules.owner_read_size, 1, was_cut ? stretch_around(s, b) : bytes);
    } else {
        assert_between(bytes, 1, larger(g->chunked ? 0 : s->rules.max_request, g->unit_bytes));
    }
}

static void assert_unwanted(const scene *s, uint64_t begin, uint64_t end) {
    assert_true(begin <= end);
    for (uint64_t unit = begin; unit < end; unit++) {
        assert_int_equal(s->wanted_by[unit], 0);
    }
}

static void every_wanted_unit_is_in_one_block_that_lists_its_clients(void **state) {
    (void)state;
    static scene s;
    for (uint64_t seed = 0; seed < test_seed_count(3000); seed++) {
        test_random random = {test_first_seed() + seed};
        test_context("seed %llu", (unsigned long long)random.state);
        set_scene(&s, &random);
        h5reader_range window = {0, s.dataset.unit_count};
        if (random_one_in(&random, 2)) {
            window.begin = random_below(&random, window.end);
            window.end = random_between(&random, window.begin, window.end);
        }
        block_planner planner;
        assert_ok(block_planner_start(&planner, &s.dataset, &s.rules, s.footprints, s.client_count,
                                      window, false));
        for (block b; block_planner_next(&planner, &b); window.begin = b.units.end) {
            assert_unwanted(&s, window.begin, b.units.begin);
            check_block(&s, &b, planner.window);
        }
        assert_unwanted(&s, window.begin, window.end);
        block_planner_free(&planner);
        clear_scene(&s);
    }
}

static void a_huge_column_is_one_step_of_the_cursor(void **state) {
    (void)state;
    const uint64_t rows = UINT64_C(1) << 50;
    axis axes[] = {axis_of_range(0, rows), axis_of_range(1, 2)};
    axes[0].extent = rows;
    axes[1].extent = 3;
    cursor c;
    cursor_start(&c, &(region){2, axes, false}, (h5reader_range){0, 3 * rows}, 2);
    assert_int_equal(c.span.begin, 1);
    assert_int_equal(c.span.end, 3 * rows - 1);
}

static void slabs_with_halos_are_left_to_their_owners(void **state) {
    (void)state;
    geometry g = {.axis_count = 1, .shape = {2000}, .element_bytes = 1};
    block_limits rules = {.max_request = 500, .block_bytes = 1, .owner_read_size = 100};
    axis slabs[] = {axis_of_range(0, 1010), axis_of_range(990, 2000)};
    footprint footprints[2];
    assert_ok(geometry_complete(&g));
    for (size_t i = 0; i < 2; i++) {
        slabs[i].extent = 2000;
        assert_ok(footprint_create(&footprints[i], &g, &slabs[i]));
    }
    block_planner planner;
    assert_ok(
        block_planner_start(&planner, &g, &rules, footprints, 2, (h5reader_range){0, 2000}, false));
    const uint64_t ends[] = {990, 1010, 2000};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        block b;
        assert_true(block_planner_next(&planner, &b));
        assert_int_equal(b.units.end, ends[i]);
        assert_int_equal(b.left_to_owner, i != 1);
    }
    block_planner_free(&planner);
    footprint_free(&footprints[0]);
    footprint_free(&footprints[1]);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_wanted_unit_is_in_one_block_that_lists_its_clients),
        cmocka_unit_test(a_huge_column_is_one_step_of_the_cursor),
        cmocka_unit_test(slabs_with_halos_are_left_to_their_owners),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
