/* What all ranks work out alike: the summed demand, the aggregators and the route. */
#include "random.h"
#include "support.h"

#include "exchange/route.h"
#include "selection/selection.h"

#include <inttypes.h>

enum { COLUMNS = 14 };

static geometry column_of(uint64_t size) {
    geometry g = {.axis_count = 1, .shape = {size}, .element_bytes = 4};
    assert_ok(geometry_complete(&g));
    return g;
}

static void start_demand(demand *d, const geometry *g, track_place *places, int rank_count) {
    demand_clear(d);
    for (size_t i = 0; i < COLUMNS; i++) {
        places[i] = demand_place_by_shape(d, g);
    }
    demand_size_bins(d, rank_count);
}

static void add_rank(demand *d, const geometry *g, const track_place *places, h5reader_range rows) {
    axis bound = axis_of_range(rows.begin, rows.end);
    bound.extent = g->shape[0];
    footprint f;
    rank_demand own = {0};
    assert_ok(footprint_create(&f, g, &bound));
    for (size_t i = 0; i < COLUMNS; i++) {
        demand_add(d, &own, places[i], g, &f);
    }
    demand_end_rank(d, &own);
    footprint_free(&f);
}

/* The planner adds all ranks to one demand, and a real job merges theirs. */
static void merged_demands_equal_one_that_all_were_added_to(void **state) {
    (void)state;
    static demand all, merged, own;
    for (uint64_t seed = test_first_seed(); seed < test_first_seed() + test_seed_count(50);
         seed++) {
        test_context("seed %" PRIu64, seed);
        test_random random = {seed};
        geometry g = column_of((uint64_t)1 << random_between(&random, 4, 50));
        track_place places[COLUMNS];
        start_demand(&all, &g, places, 8);
        start_demand(&merged, &g, places, 8);
        for (int rank = 0; rank < 8; rank++) {
            uint64_t begin = random_below(&random, g.unit_count) >> random_below(&random, 20);
            uint64_t length =
                random_below(&random, g.unit_count - begin) >> random_below(&random, 40);
            start_demand(&own, &g, places, 8);
            add_rank(&own, &g, places, (h5reader_range){begin, begin + length + 1});
            add_rank(&all, &g, places, (h5reader_range){begin, begin + length + 1});
            demand_merge(&merged, &own);
        }
        assert_memory_equal(&merged, &all, demand_size(&all));
    }
}

typedef struct {
    option_set options;
    policy rules;
    job_model job;
    geometry column;
    track_place places[COLUMNS];
} slab_job;

static void describe_job(slab_job *s, int rank_count, int node_count) {
    assert_ok(options_load(&s->options, NULL));
    h5reader_site site = {.shared = true, .block_bytes = 4096, .rank_count = rank_count};
    s->rules = make_policy(POLICY_COLLECTIVE, &s->options, &site, 1, NULL);
    s->job =
        (job_model){&s->options, &s->rules, .rank_count = rank_count, .node_count = node_count};
}

/* Each rank wants its own `rows` of every column. */
static domains cut_slabs(slab_job *s, uint64_t rows) {
    static demand wanted;
    s->column = column_of(rows * (uint64_t)s->job.rank_count);
    start_demand(&wanted, &s->column, s->places, s->job.rank_count);
    for (uint64_t rank = 0; rank < (uint64_t)s->job.rank_count; rank++) {
        add_rank(&wanted, &s->column, s->places, (h5reader_range){rank * rows, (rank + 1) * rows});
    }
    domains d;
    assert_ok(domains_create(&d, &wanted, &s->job));
    return d;
}

static void small_columns_go_to_different_aggregators(void **state) {
    (void)state;
    slab_job s;
    describe_job(&s, 256, 4);
    domains d = cut_slabs(&s, 10);
    size_t owners = 1;
    for (size_t i = 0; i < COLUMNS; i++) {
        size_t owner = domain_owner(&d, s.places[i], &s.column, 0);
        owners += i > 0 && owner != domain_owner(&d, s.places[i - 1], &s.column, 0);
    }
    assert_int_equal(owners, COLUMNS);
    domains_free(&d);
}

static size_t aggregators_after(slab_job *s, double stream_rate) {
    domains d = cut_slabs(s, 1 << 24);
    request_times times = {.count[LONG_REQUESTS] = 1000,
                           .bytes[LONG_REQUESTS] = 4000 * MIB,
                           .nanoseconds[LONG_REQUESTS] =
                               (uint64_t)(4000 * MIB * 1e9 / stream_rate)};
    measure_node_capacity(&s->job, &times, d.count);
    domains_free(&d);
    return d.count;
}

static void aggregators_double_until_their_streams_slow_each_other_down(void **state) {
    (void)state;
    slab_job s;
    describe_job(&s, 64, 8);
    size_t first = aggregators_after(&s, 1e9);
    assert_int_equal(aggregators_after(&s, 1e9), 2 * first);
    assert_int_equal(aggregators_after(&s, 5e8), 4 * first);
    assert_int_equal(aggregators_after(&s, 1e9), 2 * first);
    assert_int_equal(aggregators_after(&s, 1e9), 2 * first);
}

static void check_level(const exchange_route *r, size_t level) {
    const route_level *l = &r->levels[level];
    for (size_t share = 0; share < l->servers; share++) {
        int server = route_server(r, level, share);
        assert_between(server, share > 0 ? route_server(r, level, share - 1) + 1 : l->first_rank,
                       l->first_rank + l->rank_count - 1);
        h5reader_range owners = route_share(r, level, share);
        assert_int_equal(route_share_of(r, level, owners.begin), share);
        assert_int_equal(route_share_of(r, level, owners.end - 1), share);
        assert_true(level == 0 || route_share_of(r, level - 1, owners.begin) ==
                                      route_share_of(r, level - 1, owners.end - 1));
    }
}

static void servers_are_distinct_and_shares_nest_on_any_nodes(void **state) {
    (void)state;
    option_set o;
    assert_ok(options_load(&o, "relay=always"));
    for (uint64_t seed = test_first_seed(); seed < test_first_seed() + test_seed_count(300);
         seed++) {
        test_context("seed %" PRIu64, seed);
        test_random random = {seed};
        int starts[65] = {0};
        node_layout nodes = {(int)random_between(&random, 1, 64), 0, starts};
        for (int i = 0; i < nodes.count; i++) {
            int size = (int)random_between(&random, 1, 1 + seed % 70);
            starts[i + 1] = starts[i] + size;
            nodes.most_ranks = size > nodes.most_ranks ? size : nodes.most_ranks;
        }
        uint64_t ranks = (uint64_t)starts[nodes.count];
        domains d = {.work = {.copies = seed % 2 ? 100 : 1, .sent_bytes = 1e12},
                     .count = larger(random_between(&random, 1, ranks) >> seed % 7, 1)};
        exchange_route r;
        route_choose(&r, &nodes, &d, &o, (int)random_below(&random, ranks));
        for (size_t level = 0; level < r.level_count; level++) {
            check_level(&r, level);
        }
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merged_demands_equal_one_that_all_were_added_to),
        cmocka_unit_test(small_columns_go_to_different_aggregators),
        cmocka_unit_test(aggregators_double_until_their_streams_slow_each_other_down),
        cmocka_unit_test(servers_are_distinct_and_shares_nest_on_any_nodes),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
