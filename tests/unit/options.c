/* Option strings as people type them. */
#include "base/options.h"
#include "base/arithmetic.h"
#include "support.h"

#include <stdlib.h>

static option_set parsed(const char *text) {
    option_set o;
    test_context("%s", text);
    options_default(&o);
    assert_ok(options_parse(&o, text));
    return o;
}

static void assert_rejected(const char *text, const char *cause) {
    option_set o;
    test_context("%s", text);
    options_default(&o);
    assert_fails(options_parse(&o, text), H5READER_ERROR_OPTION, cause);
}

static void every_default_is_a_valid_value(void **state) {
    (void)state;
    option_set defaults = parsed("");
    for (size_t i = 0; h5reader_option_at(i) != NULL; i++) {
        const h5reader_option_info *info = h5reader_option_at(i);
        option_set o = defaults;
        if (info->default_value[0] != '\0') {
            assert_ok(options_set(&o, info->name, info->default_value));
        }
        o.is_buffer_size_set = o.is_cache_size_set = o.is_owner_read_size_set = false;
        assert_memory_equal(&o, &defaults, sizeof o);
    }
    assert_string_equal(defaults.backend, "auto");
    assert_int_equal(defaults.buffer_size, 64 * MIB);
    assert_true(defaults.collective_metadata && defaults.collective_transfer && !defaults.strict);
}

static void spellings_of_one_setting_agree(void **state) {
    (void)state;
    const char *const spellings[] = {
        " backend = aggregating , max_gap = 1 MiB , strict = true ,",
        "Backend=Aggregating;MAX-GAP=1m;strict", "backend='aggregating' max_gap=1024K strict=ON",
        "backend=\"aggregating\"\r\nmax_gap=1048576\r\nstrict=1\r\n",
        "strict=no,backend=serial,,backend=aggregating,max_gap=0.0009765625GiB,strict=yes"};
    option_set clean = parsed("backend=aggregating,max_gap=1MiB,strict=true");
    assert_int_equal(clean.max_gap, MIB);
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        option_set o = parsed(spellings[i]);
        assert_string_equal(o.backend, clean.backend);
        assert_int_equal(o.max_gap, clean.max_gap);
        assert_true(o.strict);
    }
}

static void sizes_are_binary_unless_they_end_in_a_plain_b(void **state) {
    (void)state;
    assert_int_equal(parsed("max_gap=0").max_gap, 0);
    assert_int_equal(parsed("max_gap=12 bytes").max_gap, 12);
    assert_int_equal(parsed("max_gap=4k").max_gap, 4096);
    assert_int_equal(parsed("max_gap=4kB").max_gap, 4000);
    assert_int_equal(parsed("max_gap=2MB").max_gap, 2000000);
    assert_int_equal(parsed("max_gap=1.5Mi").max_gap, 3 * MIB / 2);
    assert_int_equal(parsed("max_gap=1TiB").max_gap, 1024 * GIB);
    assert_true(parsed("max_gap=1,max_gap=AUTO").max_gap == OPTION_AUTO);
}

static void bad_values_name_their_option(void **state) {
    (void)state;
    assert_rejected("max_gap=-1", "'max_gap' takes a size");
    assert_rejected("max_gap=1XB", "'1XB'");
    assert_rejected("max_gap=1.5", "'1.5'");
    assert_rejected("max_gap=1,5MiB", "a comma ends the value");
    assert_rejected("max_gap=99999999999999999999999", "'max_gap'");
    assert_rejected("buffer_size=auto", "'buffer_size'");
    assert_rejected("threads=0", "from 1 to 256");
    assert_rejected("threads=2k", "whole number");
    assert_rejected("threads", "needs a value");
    assert_rejected("strict=perhaps", "true or false");
    assert_rejected("grouping=best", "cost|volume");
    assert_rejected("backend='serial", "never closed");
    assert_rejected("hint.cb_nodes", "needs a key and a value");
}

static void unknown_keys_name_the_nearest(void **state) {
    (void)state;
    assert_rejected("max_gpa=1", "did you mean 'max_gap'");
    assert_rejected("buffer=1", "did you mean 'buffer_size'");
    assert_rejected("num_aggregators=4", "did you mean 'aggregators'");
    assert_rejected("collective", "did you mean 'backend=collective'");
}

static void hints_keep_their_text(void **state) {
    (void)state;
    option_set o = parsed("HINT.IBM_largeblock-io=true,hint.cb_config_list=\"a:1,b:2\"");
    size_t cursor = 0;
    const char *key = NULL;
    const char *value = NULL;
    assert_true(options_next_hint(&o, &cursor, &key, &value));
    assert_string_equal(key, "IBM_largeblock-io");
    assert_true(options_next_hint(&o, &cursor, &key, &value));
    assert_string_equal(value, "a:1,b:2");
    assert_false(options_next_hint(&o, &cursor, &key, &value));
}

static void the_environment_overrides_the_code(void **state) {
    (void)state;
    option_set o;
    setenv("H5READER_OPTIONS", "threads=3", 1);
    assert_ok(options_load(&o, "threads=2,max_gap=7"));
    assert_int_equal(o.threads, 3);
    assert_int_equal(o.max_gap, 7);
    setenv("H5READER_OPTIONS", "treads=3", 1);
    assert_fails(options_load(&o, NULL), H5READER_ERROR_OPTION, "H5READER_OPTIONS: unknown");
    unsetenv("H5READER_OPTIONS");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_default_is_a_valid_value),
        cmocka_unit_test(spellings_of_one_setting_agree),
        cmocka_unit_test(sizes_are_binary_unless_they_end_in_a_plain_b),
        cmocka_unit_test(bad_values_name_their_option),
        cmocka_unit_test(unknown_keys_name_the_nearest),
        cmocka_unit_test(hints_keep_their_text),
        cmocka_unit_test(the_environment_overrides_the_code),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
