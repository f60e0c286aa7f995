/* Fitting a storage's costs to made-up times, and the policy and aggregators that follow. */
#include "plan/policy.h"
#include "support.h"

static const h5reader_site shared_site = {.shared = true, .block_bytes = 64 * KIB};

static option_set options_of(const char *text) {
    option_set o;
    assert_ok(options_load(&o, text));
    return o;
}

/* Of storage that takes `microseconds` a request, and 2 ns a byte. */
static request_times times_of(uint64_t microseconds, uint64_t short_count, uint64_t long_count) {
    uint64_t latency = 1000 * microseconds;
    return (request_times){{short_count, long_count},
                           {short_count * 8 * KIB, long_count * MIB},
                           {short_count * (latency + 16 * KIB), long_count * (latency + 2 * MIB)}};
}

static policy policy_after(request_times times, const char *options) {
    option_set o = options_of(options);
    storage_costs costs = estimate_costs(&times, &o);
    return make_policy(POLICY_TUNED, &o, &shared_site, 2, &costs);
}

static void the_gap_costs_as_much_as_a_request(void **state) {
    (void)state;
    assert_between(policy_after(times_of(1000, 16, 4), "").max_gap, 495000, 505000);
    assert_between(policy_after(times_of(100, 16, 4), "").max_gap, 49500, 50500);
}

static void requests_stay_short_until_their_costs_are_known(void **state) {
    (void)state;
    assert_int_equal(policy_after(times_of(1000, 1, 0), "").max_gap, 4095);
    assert_int_equal(policy_after(times_of(1000, 16, 0), "").max_request, MIB);
    assert_between(policy_after(times_of(1000, 16, 4), "").max_request, 7 * MIB, 8 * MIB);
}

static void more_requests_are_in_flight_the_longer_they_wait(void **state) {
    (void)state;
    assert_int_equal(policy_after(times_of(2, 16, 4), "").concurrent_requests, 2);
    assert_int_equal(policy_after(times_of(500, 16, 4), "").concurrent_requests, 4);
    assert_int_equal(policy_after(times_of(50000, 16, 4), "buffer_size=1GiB").concurrent_requests,
                     16);
}

static void explicit_options_win(void **state) {
    (void)state;
    request_times times = times_of(1000, 16, 4);
    policy p = policy_after(times, "max_gap=7,max_request=9KiB,concurrent_requests=3");
    assert_true(p.max_gap == 7 && p.max_request == 9 * KIB && p.concurrent_requests == 3);
    assert_between(policy_after(times, "latency=200,bandwidth=100MB").max_gap, 19990, 20000);
}

static void old_times_fade_once_the_data_is_cached(void **state) {
    (void)state;
    request_times all = times_of(1000, 100000, 4);
    request_times cached = times_of(2, 1000, 0);
    for (int i = 0; i < 4; i++) {
        request_times_add(&all, &cached);
    }
    assert_int_equal(policy_after(all, "").max_gap, 4095);
}

static void every_backend_keeps_the_requests_in_flight_that_are_asked_for(void **state) {
    (void)state;
    option_set o = options_of("concurrent_requests=12,buffer_size=12MiB");
    for (policy_kind kind = POLICY_SERIAL; kind <= POLICY_COLLECTIVE; kind++) {
        policy p = make_policy(kind, &o, &shared_site, 1, NULL);
        assert_int_equal(p.concurrent_requests, 12);
        assert_between(p.max_request, 1, kind == POLICY_COLLECTIVE ? MIB / 4 : MIB);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gap_costs_as_much_as_a_request),
        cmocka_unit_test(requests_stay_short_until_their_costs_are_known),
        cmocka_unit_test(more_requests_are_in_flight_the_longer_they_wait),
        cmocka_unit_test(explicit_options_win),
        cmocka_unit_test(old_times_fade_once_the_data_is_cached),
        cmocka_unit_test(every_backend_keeps_the_requests_in_flight_that_are_asked_for),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
