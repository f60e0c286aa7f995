/* File system detection, on made-up answers from the kernel. */
#include "storage/file_system.h"
#include "base/arithmetic.h"
#include "support.h"

enum { LUSTRE = 0x0BD00BD0, GPFS = 0x47504653 };

static void put(unsigned char *layout, size_t offset, size_t bytes, uint64_t value) {
    for (size_t i = 0; i < bytes; i++) {
        layout[offset + i] = (unsigned char)(value >> 8 * i);
    }
}

static void put_plain(unsigned char *layout, size_t offset, uint32_t magic, uint64_t stripe) {
    put(layout, offset, 4, magic);
    put(layout, offset + 24, 4, stripe);
    put(layout, offset + 28, 2, 4);
}

static void assert_classified(file_system_facts facts, const char *name, uint64_t block_bytes) {
    file_system found = file_system_classify(&facts, FILE_SYSTEM_AUTO, OPTION_AUTO);
    assert_string_equal(file_system_name(found.kind), name);
    assert_int_equal(found.block_bytes, block_bytes);
}

static void assert_type(uint64_t type, uint64_t preferred, const char *name, uint64_t block_bytes) {
    assert_classified((file_system_facts){.type = type, .preferred_bytes = preferred}, name,
                      block_bytes);
}

static void each_type_gets_its_name_and_block(void **state) {
    (void)state;
    assert_type(GPFS, 16 * MIB, "gpfs", 16 * MIB);
    assert_type(GPFS, 4096, "gpfs", 4 * MIB);
    assert_type(0x6969, 32768, "nfs", 32768);
    assert_type(0x19830326, 512 * KIB, "beegfs", 512 * KIB);
    assert_type(0x00C36400, 4 * MIB, "ceph", 4 * MIB);
    assert_type(LUSTRE, 2 * MIB, "lustre", 2 * MIB);
    assert_type(0x01021994, 2 * MIB, "local", 4096);
    assert_type(0xEF53, 4096, "local", 4096);
}

static void what_is_not_known_to_be_local_is_shared(void **state) {
    (void)state;
    const uint64_t fuse_panfs_weka_9p_smb[] = {0x65735546, 0xAAD7AAEA, 0x18031977,
                                               0x01021997, 0xFE534D42, 0xFF534D42};
    for (size_t i = 0; i < LENGTH_OF(fuse_panfs_weka_9p_smb); i++) {
        assert_type(fuse_panfs_weka_9p_smb[i], 4096, "shared", 64 * KIB);
    }
    assert_type(0x65735546, MIB, "shared", MIB);
}

static void a_lustre_layout_gives_the_stripe(void **state) {
    (void)state;
    unsigned char layout[32] = {0};
    file_system_facts facts = {LUSTRE, 4096, GIB, layout, sizeof layout};
    put_plain(layout, 0, 0x0BD10BD0, 8 * MIB);
    assert_classified(facts, "lustre", 8 * MIB);
    put_plain(layout, 0, 0x0BD30BD0, 2 * MIB);
    assert_classified(facts, "lustre", 2 * MIB);
    facts.layout_bytes = 27;
    assert_classified(facts, "lustre", MIB);
}

static void a_composite_layout_gives_the_stripe_of_most_of_the_file(void **state) {
    (void)state;
    unsigned char layout[192] = {0};
    put(layout, 0, 4, 0x0BD60BD0);
    put(layout, 14, 2, 2);
    put(layout, 32 + 16, 8, GIB);
    put(layout, 32 + 24, 4, 128);
    put(layout, 80 + 8, 8, GIB);
    put(layout, 80 + 16, 8, UINT64_MAX);
    put(layout, 80 + 24, 4, 160);
    put_plain(layout, 128, 0x0BD10BD0, 2 * MIB);
    put_plain(layout, 160, 0x0BD10BD0, 16 * MIB);
    file_system_facts facts = {LUSTRE, 4096, 3 * GIB / 2, layout, sizeof layout};
    assert_classified(facts, "lustre", 2 * MIB);
    facts.size = 10 * GIB;
    assert_classified(facts, "lustre", 16 * MIB);

    put(layout, 14, 2, UINT16_MAX);
    put(layout, 80 + 24, 4, UINT32_MAX);
    assert_classified(facts, "lustre", 2 * MIB);
}

static void options_override_the_facts(void **state) {
    (void)state;
    file_system_facts facts = {.type = GPFS, .preferred_bytes = 8 * MIB};
    assert_int_equal(file_system_classify(&facts, FILE_SYSTEM_LOCAL, OPTION_AUTO).block_bytes,
                     4096);
    assert_int_equal(file_system_classify(&facts, FILE_SYSTEM_AUTO, 100).block_bytes, 100);
    assert_int_equal(file_system_classify(&facts, FILE_SYSTEM_NFS, 100).kind, FILE_SYSTEM_NFS);
}

static void only_a_known_prefix_is_stripped(void **state) {
    (void)state;
    uint64_t kind = FILE_SYSTEM_AUTO;
    assert_string_equal(file_system_strip_prefix("run:2/a.h5", &kind), "run:2/a.h5");
    assert_int_equal(kind, FILE_SYSTEM_AUTO);
    assert_string_equal(file_system_strip_prefix("LUSTRE:a:b.h5", &kind), "a:b.h5");
    assert_int_equal(kind, FILE_SYSTEM_LUSTRE);
    assert_string_equal(file_system_strip_prefix("ufs:a.h5", &kind), "a.h5");
    assert_int_equal(kind, FILE_SYSTEM_LOCAL);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_type_gets_its_name_and_block),
        cmocka_unit_test(what_is_not_known_to_be_local_is_shared),
        cmocka_unit_test(a_lustre_layout_gives_the_stripe),
        cmocka_unit_test(a_composite_layout_gives_the_stripe_of_most_of_the_file),
        cmocka_unit_test(options_override_the_facts),
        cmocka_unit_test(only_a_known_prefix_is_stripped),
    };
    return RUN_TESTS(argc, argv, tests, NULL);
}
