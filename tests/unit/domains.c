/* File domains for a dataset of 1024 bytes, so that a bin of the demand is one element. */
#include "plan/domains.h"
#include "selection/selection.h"
#include "support.h"

enum { SIZE = 1024, RANKS = 16 };

/* Three stretches, of 300, 50 and 50 bytes. */
static const h5reader_range stretches[] = {{0, 300}, {500, 550}, {974, SIZE}};

static void assert_edges(const char *text, uint64_t block_bytes, size_t count,
                         const uint64_t *edges) {
    option_set o;
    test_context("%s", text);
    assert_ok(options_load(&o, text));
    geometry g = {.axis_count = 1, .shape = {SIZE}, .element_bytes = 1, .offset = 10};
    assert_ok(geometry_complete(&g));
    h5reader_selection *selection = h5reader_select_ranges(stretches, COUNT_OF(stretches));
    axis bound = selection_bind(selection, 0, SIZE);
    footprint f;
    assert_ok(footprint_create(&f, &g, &bound));
    demand wanted;
    rank_demand own = {0};
    demand_clear(&wanted);
    track_place place = demand_place_by_shape(&wanted, &g);
    demand_size_bins(&wanted, RANKS);
    demand_add(&wanted, &own, place, &g, &f);
    demand_end_rank(&wanted, &own);

    policy rules =
        make_policy(POLICY_COLLECTIVE, &o, &(h5reader_site){.block_bytes = block_bytes}, 1, NULL);
    domains d;
    assert_ok(domains_create(&d, &wanted,
                             &(job_model){&o, &rules, .rank_count = RANKS, .node_count = 1}));
    assert_int_equal(d.count, count);
    for (size_t i = 0; i < count; i++) {
        h5reader_range units = domain_of(&d, place, &g, (h5reader_range){i, i + 1});
        assert_int_equal(units.begin, edges[i]);
        assert_int_equal(units.end, edges[i + 1]);
        assert_int_equal(domain_owner(&d, place, &g, units.begin), i);
        assert_int_equal(domain_owner(&d, place, &g, units.end - 1), i);
    }
    domains_free(&d);
    footprint_free(&f);
    h5reader_selection_free(selection);
}

static void domains_follow_the_wanted_bytes(void **state) {
    (void)state;
    assert_edges("aggregators=4", 1, 4, (uint64_t[]){0, 100, 200, 500, SIZE});
}

static void edges_fall_on_the_blocks_of_the_file(void **state) {
    (void)state;
    assert_edges("aggregators=4", 64, 4, (uint64_t[]){0, 118, 182, 502, SIZE});
}

static void each_grouping_cuts_in_its_own_way(void **state) {
    (void)state;
    assert_edges("grouping=cost", 1, 1, (uint64_t[]){0, SIZE});
    assert_edges("grouping=volume,bytes_per_aggregator=160", 1, 3, (uint64_t[]){0, 160, 520, SIZE});
    assert_edges("grouping=uniform,bytes_per_aggregator=160", 1, 3,
                 (uint64_t[]){0, 133, 267, SIZE});
    assert_edges("grouping=contiguous,bytes_per_aggregator=160", 1, 3,
                 (uint64_t[]){0, 300, 550, SIZE});
    assert_edges("grouping=hybrid,bytes_per_aggregator=160", 1, 3, (uint64_t[]){0, 133, 300, SIZE});
    assert_edges("grouping=unrefined", 1, 3, (uint64_t[]){0, 500, 974, SIZE});
}

static void the_ratio_limits_the_aggregators(void **state) {
    (void)state;
    assert_edges("grouping=volume,bytes_per_aggregator=1,ranks_per_aggregator=8", 1, 2,
                 (uint64_t[]){0, 200, SIZE});
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(domains_follow_the_wanted_bytes),
        cmocka_unit_test(edges_fall_on_the_blocks_of_the_file),
        cmocka_unit_test(each_grouping_cuts_in_its_own_way),
        cmocka_unit_test(the_ratio_limits_the_aggregators),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
