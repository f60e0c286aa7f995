/* The CPU and memory quotas of a container, from made-up control groups. */
#include "base/linux.h"
#include "support.h"

#include <string.h>
#include <sys/stat.h>

static void write_text(const char *name, const char *text) {
    write_bytes(scratch_path("%s", name), 0, text, strlen(text));
}

static size_t quota_for(const char *name, const char *membership) {
    write_text(name, membership);
    return quota_cores(scratch_path("%s", name), scratch_path("."));
}

static void the_tightest_quota_of_a_group_and_its_parents_counts(void **state) {
    (void)state;
    assert_int_equal(mkdir(scratch_path("job"), 0700), 0);
    assert_int_equal(mkdir(scratch_path("job/step"), 0700), 0);
    write_text("job/step/cpu.max", "max 100000\n");
    assert_int_equal(quota_for("unlimited", "0::/job/step\n"), SIZE_MAX);
    write_text("job/cpu.max", "250000 100000\n");
    assert_int_equal(quota_for("limited", "0::/job/step\n"), 3);
}

static void version_1_groups_are_read_too(void **state) {
    (void)state;
    assert_int_equal(mkdir(scratch_path("cpu,cpuacct"), 0700), 0);
    write_text("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write_text("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    const char *membership = "5:memory:/docker/1\n4:cpu,cpuacct:/docker/1\n";
    assert_int_equal(quota_for("old", membership), SIZE_MAX);
    write_text("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    assert_int_equal(quota_for("old", membership), 1);
}

static void the_tightest_memory_limit_counts_in_both_versions(void **state) {
    (void)state;
    assert_int_equal(mkdir(scratch_path("pod"), 0700), 0);
    assert_int_equal(mkdir(scratch_path("pod/task"), 0700), 0);
    assert_int_equal(mkdir(scratch_path("memory"), 0700), 0);
    write_text("new", "0::/pod/task\n");
    write_text("pod/task/memory.max", "max\n");
    assert_int_equal(quota_memory(scratch_path("new"), scratch_path(".")), SIZE_MAX);
    write_text("pod/memory.max", "8589934592\n");
    assert_int_equal(quota_memory(scratch_path("new"), scratch_path(".")), 8589934592);
    write_text("pod/task/memory.high", "1048576\n");
    assert_int_equal(quota_memory(scratch_path("new"), scratch_path(".")), 1048576);

    write_text("first", "5:memory:/docker/1\n");
    write_text("memory/memory.limit_in_bytes", "4096\n");
    assert_int_equal(quota_memory(scratch_path("first"), scratch_path(".")), 4096);
}

static void without_control_groups_there_is_no_quota(void **state) {
    (void)state;
    assert_int_equal(quota_cores(scratch_path("absent"), scratch_path(".")), SIZE_MAX);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_quota_of_a_group_and_its_parents_counts),
        cmocka_unit_test(version_1_groups_are_read_too),
        cmocka_unit_test(the_tightest_memory_limit_counts_in_both_versions),
        cmocka_unit_test(without_control_groups_there_is_no_quota),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
