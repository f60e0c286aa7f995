#include "storage/file_system.h"

#include "base/arithmetic.h"
#include "base/linux.h"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *name;
    uint32_t type;
    uint64_t usual_block; /* where st_blksize reports no more than a page */
} known[FILE_SYSTEM_KINDS] = {
    [FILE_SYSTEM_LOCAL] = {"local", 0, 4 * KIB},
    [FILE_SYSTEM_LUSTRE] = {"lustre", 0x0BD00BD0, MIB},
    [FILE_SYSTEM_GPFS] = {"gpfs", 0x47504653, 4 * MIB},
    [FILE_SYSTEM_NFS] = {"nfs", 0x6969, MIB},
    [FILE_SYSTEM_BEEGFS] = {"beegfs", 0x19830326, 512 * KIB},
    [FILE_SYSTEM_CEPH] = {"ceph", 0x00C36400, 4 * MIB},
    [FILE_SYSTEM_SHARED] = {"shared", 0, 64 * KIB},
};

/* A disk taken for shared storage costs a few bytes too many. The opposite mistake floods a file
 * server, so only these count as local. */
static const uint32_t local_types[] = {
    0xEF53,     /* ext2, ext3 and ext4 */
    0x58465342, /* XFS */
    0x9123683E, /* Btrfs */
    0x2FC12FC1, /* ZFS */
    0xF2F52010, /* F2FS */
    0xCA451A4E, /* bcachefs */
    0x01021994, /* tmpfs */
    0x858458F6, /* ramfs */
    0x794C7630, /* OverlayFS */
    0x73717368, /* SquashFS */
    0xE0F5E1E2, /* EROFS */
    0x4D44,     /* FAT */
    0x2011BAB0, /* exFAT */
    0x7366746E, /* NTFS */
    0x9660,     /* ISO 9660 */
};

enum {
    LUSTRE_PLAIN = 0x0BD10BD0,
    LUSTRE_POOLED = 0x0BD30BD0,
    LUSTRE_COMPOSITE = 0x0BD60BD0,
    LUSTRE_LAYOUT_CAPACITY = 65536
};

const char *file_system_name(uint64_t kind) {
    return known[kind].name;
}

/* A little-endian field of the layout; 0 past its end. */
static uint64_t field(const file_system_facts *facts, uint64_t offset, size_t bytes) {
    uint64_t value = 0;
    for (size_t i = bytes; offset + bytes <= facts->layout_bytes && i-- > 0;) {
        value = value << 8 | facts->layout[offset + i];
    }
    return value;
}

static uint64_t plain_stripe_bytes(const file_system_facts *facts, uint64_t offset) {
    uint64_t magic = field(facts, offset, 4);
    return magic == LUSTRE_PLAIN || magic == LUSTRE_POOLED ? field(facts, offset + 24, 4) : 0;
}

/* Of a composite layout, the component that holds most of the file decides. */
static uint64_t lustre_stripe_bytes(const file_system_facts *facts) {
    if (field(facts, 0, 4) != LUSTRE_COMPOSITE) {
        return plain_stripe_bytes(facts, 0);
    }
    uint64_t stripe = 0;
    uint64_t most_held = 0;
    for (uint64_t i = 0; i < field(facts, 14, 2); i++) {
        uint64_t entry = 32 + 48 * i;
        uint64_t begin = field(facts, entry + 8, 8);
        uint64_t end = smaller(field(facts, entry + 16, 8), larger(facts->size, 1));
        uint64_t bytes = plain_stripe_bytes(facts, field(facts, entry + 24, 4));
        if (bytes > 0 && end > begin && end - begin > most_held) {
            most_held = end - begin;
            stripe = bytes;
        }
    }
    return stripe;
}

static uint64_t kind_of_type(uint64_t type) {
    for (uint64_t kind = FILE_SYSTEM_LUSTRE; kind < FILE_SYSTEM_KINDS; kind++) {
        if (known[kind].type == (uint32_t)type) {
            return kind;
        }
    }
    for (size_t i = 0; i < LENGTH_OF(local_types); i++) {
        if (local_types[i] == (uint32_t)type) {
            return FILE_SYSTEM_LOCAL;
        }
    }
    return FILE_SYSTEM_SHARED;
}

file_system file_system_classify(const file_system_facts *facts, uint64_t kind,
                                 uint64_t block_bytes) {
    if (kind == FILE_SYSTEM_AUTO) {
        kind = kind_of_type(facts->type);
    }
    uint64_t stripe = kind == FILE_SYSTEM_LUSTRE ? lustre_stripe_bytes(facts) : 0;
    if (block_bytes == OPTION_AUTO) {
        bool reported = kind != FILE_SYSTEM_LOCAL && facts->preferred_bytes > 4 * KIB;
        block_bytes = reported ? facts->preferred_bytes : known[kind].usual_block;
        block_bytes = stripe > 0 ? stripe : block_bytes;
    }
    return (file_system){kind, block_bytes};
}

/* What cannot be learnt is left 0: opening the file then names any real trouble. */
file_system file_system_detect(const char *path, uint64_t kind, uint64_t block_bytes) {
    unsigned char layout[LUSTRE_LAYOUT_CAPACITY];
    file_system_facts facts = {.layout = layout};
    struct stat file;
    if (kind == FILE_SYSTEM_AUTO) {
        kind = kind_of_type(file_system_type(path));
    }
    if (kind != FILE_SYSTEM_LOCAL && stat(path, &file) == 0) {
        facts.preferred_bytes = (uint64_t)file.st_blksize;
        facts.size = (uint64_t)file.st_size;
    }
    if (kind == FILE_SYSTEM_LUSTRE) {
        facts.layout_bytes = read_extended_attribute(path, "lustre.lov", layout, sizeof layout);
    }
    return file_system_classify(&facts, kind, block_bytes);
}

bool file_system_is_local(const char *path) {
    return kind_of_type(file_system_type(path)) == FILE_SYSTEM_LOCAL;
}

const char *file_system_strip_prefix(const char *path, uint64_t *kind) {
    size_t length = strcspn(path, ":");
    if (path[length] != ':' || access(path, F_OK) == 0) {
        return path;
    }
    /* "ufs" is MPI-IO's name for an ordinary file system. */
    bool is_ufs = length == 3 && strncasecmp(path, "ufs", length) == 0;
    for (uint64_t named = FILE_SYSTEM_LOCAL; named < FILE_SYSTEM_KINDS; named++) {
        const char *name = known[named].name;
        if (is_ufs || (strlen(name) == length && strncasecmp(path, name, length) == 0)) {
            *kind = named;
            return path + length + 1;
        }
    }
    return path;
}
