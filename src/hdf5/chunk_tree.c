/* The layouts are those of the HDF5 File Format Specification: "Version 1 B-trees", "Data Object
 * Header Prefix" and "The Data Layout Message". */
#include "hdf5/chunk_tree.h"

#include "base/stopping.h"
#include "hdf5/driver_reads.h"
#include "hdf5/file_format.h"

#include <endian.h>
#include <hdf5.h>

enum {
    ADDRESS_BYTES = 8, /* files with shorter addresses are left to HDF5 */
    NODE_HEAD_BYTES = 8 + 2 * ADDRESS_BYTES,
    KEY_HEAD_BYTES = 8, /* the chunk's size and filter mask, before its coordinates */
    MOST_LEVELS = 8,
    LEAVES_AT_ONCE = 64,
    LARGEST_NODE = 65536,
    HEADER_BYTES_SEARCHED = 1024,
    LAYOUT_MESSAGE = 8
};

typedef struct {
    storage *storage;
    const geometry *geometry;
    meter *meter;
    uint64_t base; /* addresses count from the end of the user block */
    uint64_t root;
    size_t entry_bytes; /* a key, and the address that follows it */
    size_t most_entries, node_bytes;
    uint64_t loaded[MOST_LEVELS]; /* the address of the node held for each depth, or 0 */
    size_t guesses[MOST_LEVELS];  /* how many of its entries came up to the last chunk */
    unsigned char *nodes;
} chunk_tree;

static uint64_t number_at(const unsigned char *bytes, size_t size) {
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return le64toh(number);
}

/* The root that a layout message names; 0 unless it is of version 3, and chunked on these axes. */
static uint64_t root_in_layout(const unsigned char *message, size_t bytes, size_t axis_count) {
    bool is_tree = bytes >= 3 + ADDRESS_BYTES && message[0] == 3 && message[1] == H5D_CHUNKED &&
                   message[2] == axis_count + 1;
    return is_tree ? number_at(message + 3, ADDRESS_BYTES) : 0;
}

/* Looks only at the start of the header's first block, where HDF5 puts the layout. */
static uint64_t root_in_header(const unsigned char header[HEADER_BYTES_SEARCHED],
                               size_t axis_count) {
    size_t at = 16;
    uint64_t block_bytes = number_at(header + 8, 4);
    size_t type_bytes = 2;
    size_t head_bytes = 8;
    if (memcmp(header, "OHDR\2", 5) == 0) {
        enum { LENGTH_WIDTH = 3, HAS_ORDER = 4, HAS_LIMITS = 16, HAS_TIMES = 32 };
        unsigned flags = header[5];
        size_t width = (size_t)1 << (flags & LENGTH_WIDTH);
        at = 6 + (flags & HAS_TIMES ? 16U : 0) + (flags & HAS_LIMITS ? 4U : 0) + width;
        block_bytes = number_at(header + at - width, width);
        type_bytes = 1;
        head_bytes = flags & HAS_ORDER ? 6 : 4;
    } else if (header[0] != 1) {
        return 0;
    }
    size_t end = smaller(saturating_sum(at, block_bytes), HEADER_BYTES_SEARCHED);
    while (at + head_bytes <= end) {
        uint64_t type = number_at(header + at, type_bytes);
        size_t bytes = number_at(header + at + type_bytes, 2);
        at += head_bytes;
        if (type == LAYOUT_MESSAGE) {
            return root_in_layout(header + at, smaller(bytes, end - at), axis_count);
        }
        at += bytes;
    }
    return 0;
}

static bool lies_in_file(const chunk_tree *tree, uint64_t address, uint64_t bytes) {
    return address != 0 &&
           saturating_sum(saturating_sum(tree->base, address), bytes) <= tree->storage->size;
}

static chunk_tree tree_of(const stored_dataset *d, uint64_t base, size_t most_entries) {
    size_t entry_bytes = KEY_HEAD_BYTES + 8 * (d->geometry.axis_count + 1) + ADDRESS_BYTES;
    return (chunk_tree){.storage = d->storage,
                        .geometry = &d->geometry,
                        .meter = d->file->meter,
                        .base = base,
                        .root = d->tree.root,
                        .entry_bytes = entry_bytes,
                        .most_entries = most_entries,
                        .node_bytes = NODE_HEAD_BYTES + most_entries * entry_bytes};
}

h5reader_status chunk_tree_locate(stored_dataset *d) {
    H5D_chunk_index_t kind = H5D_CHUNK_IDX_NTYPES;
    if (d->tree.root != 0 || H5Dget_chunk_index_type(d->id, &kind) < 0 ||
        kind != H5D_CHUNK_IDX_BTREE) {
        return H5READER_OK;
    }
    file_format format;
    TRY(file_format_of(d->id, &format));
    chunk_tree tree = tree_of(d, format.base, format.most_tree_entries);
    if (!format.lies_at_addresses || format.address_bytes != ADDRESS_BYTES ||
        tree.node_bytes > LARGEST_NODE || !lies_in_file(&tree, d->address, 1)) {
        return H5READER_OK;
    }
    unsigned char header[HEADER_BYTES_SEARCHED] = {0};
    uint64_t offset = tree.base + d->address;
    TRY(driver_read_metadata(d->id, offset, smaller(sizeof header, d->storage->size - offset),
                             header));
    uint64_t root = root_in_header(header, d->geometry.axis_count);
    if (lies_in_file(&tree, root, tree.node_bytes)) {
        d->tree.base = tree.base;
        d->tree.most_entries = tree.most_entries;
        d->tree.root = root;
    }
    return H5READER_OK;
}

h5reader_status fail_damaged_index(void) {
    return FAIL(H5READER_ERROR_FORMAT, "its index of chunks is damaged");
}

/* Leaves are on level 0. */
static unsigned level_of(const unsigned char *node) {
    return node[5];
}

static size_t entry_count(const unsigned char *node) {
    return number_at(node + 6, 2);
}

static const unsigned char *entry_at(const chunk_tree *tree, const unsigned char *node, size_t i) {
    return node + NODE_HEAD_BYTES + i * tree->entry_bytes;
}

/* Compares an entry's coordinates with others, which are little-endian like those in the file. */
static int compare_key(const chunk_tree *tree, const unsigned char *entry,
                       const unsigned char *coordinates) {
    for (size_t k = 0; k < tree->geometry->axis_count; k++) {
        uint64_t own = number_at(entry + KEY_HEAD_BYTES + 8 * k, 8);
        uint64_t other = number_at(coordinates + 8 * k, 8);
        if (own != other) {
            return own < other ? -1 : 1;
        }
    }
    return 0;
}

/* These nodes have no checksum. HDF5 takes the chunks of zeroed entries for unwritten ones, but
 * their keys are out of order. */
static h5reader_status check_node(const chunk_tree *tree, const unsigned char *node) {
    bool is_sound = memcmp(node, "TREE\1", 5) == 0 && entry_count(node) <= tree->most_entries;
    for (size_t i = 1; is_sound && i < entry_count(node); i++) {
        is_sound = compare_key(tree, entry_at(tree, node, i - 1),
                               entry_at(tree, node, i) + KEY_HEAD_BYTES) <= 0;
    }
    return is_sound ? H5READER_OK : fail_damaged_index();
}

/* The last entry at or before the coordinates, or NULL. It is usually the one that was found last,
 * or the next, so the first probes go there. */
static const unsigned char *search_node(const chunk_tree *tree, const unsigned char *node,
                                        const unsigned char *coordinates, size_t *guess) {
    size_t low = 0;
    size_t high = entry_count(node);
    for (size_t probe = *guess - 1; low < high; probe++) {
        size_t middle =
            low <= probe && probe < smaller(high, *guess + 2) ? probe : low + (high - low) / 2;
        if (compare_key(tree, entry_at(tree, node, middle), coordinates) <= 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    *guess = low;
    return low > 0 ? entry_at(tree, node, low - 1) : NULL;
}

typedef struct {
    unsigned char coordinates[8 * H5READER_MAX_AXES];
} chunk_key;

static void make_key(const chunk_tree *tree, uint64_t chunk, chunk_key *key) {
    uint64_t origin[H5READER_MAX_AXES];
    geometry_chunk_origin(tree->geometry, chunk, origin);
    for (size_t k = 0; k < tree->geometry->axis_count; k++) {
        memcpy(key->coordinates + 8 * k, &(uint64_t){htole64(origin[k])}, 8);
    }
}

static uint64_t address_in(const chunk_tree *tree, const unsigned char *entry) {
    return number_at(entry + tree->entry_bytes - ADDRESS_BYTES, ADDRESS_BYTES);
}

/* Gives the address of the leaf that would list the chunk, or 0. It reads only the nodes above the
 * leaves, and the root. */
static h5reader_status find_leaf(chunk_tree *tree, uint64_t chunk, uint64_t *leaf) {
    chunk_key key;
    make_key(tree, chunk, &key);
    *leaf = 0;
    uint64_t address = tree->root;
    for (size_t depth = 0; depth < MOST_LEVELS && *leaf == 0; depth++) {
        unsigned char *node = tree->nodes + depth * tree->node_bytes;
        if (tree->loaded[depth] != address) {
            tree->loaded[depth] = 0;
            TRY(read_metadata(tree->storage, tree->meter,
                              (h5reader_extent){tree->base + address, tree->node_bytes, node}));
            TRY(check_node(tree, node));
            tree->loaded[depth] = address;
        }
        if (level_of(node) > 0) {
            const unsigned char *entry =
                search_node(tree, node, key.coordinates, &tree->guesses[depth]);
            address = entry != NULL ? address_in(tree, entry) : 0;
        }
        if (!lies_in_file(tree, address, tree->node_bytes)) {
            break;
        }
        *leaf = level_of(node) <= 1 ? address : 0;
    }
    return H5READER_OK;
}

/* Consecutive locations that one leaf has to answer. */
typedef struct {
    uint64_t address;
    chunk_location *first, *end;
} leaf_query;

static void search_leaf(const chunk_tree *tree, const unsigned char *leaf, leaf_query query) {
    size_t guess = 0;
    for (chunk_location *location = query.first; level_of(leaf) == 0 && location < query.end;
         location++) {
        chunk_key key;
        make_key(tree, location->chunk, &key);
        const unsigned char *entry = search_node(tree, leaf, key.coordinates, &guess);
        if (entry != NULL && compare_key(tree, entry, key.coordinates) == 0 &&
            lies_in_file(tree, address_in(tree, entry), number_at(entry, 4))) {
            location->offset = tree->base + address_in(tree, entry);
            location->bytes = number_at(entry, 4);
            location->skipped_filters = (uint32_t)number_at(entry + 4, 4);
        }
    }
}

static h5reader_status fetch_leaves(const chunk_tree *tree, leaf_readers readers,
                                    const h5reader_extent *leaves, size_t count) {
    TRY(check_for_stop());
    meter_add(tree->meter, STATISTIC(metadata_requests), count);
    meter_add(tree->meter, STATISTIC(metadata_bytes), count * tree->node_bytes);
    size_t outer = meter_enter(tree->meter, STATISTIC(io_nanoseconds));
    h5reader_status status = readers.fetch != NULL
                                 ? readers.fetch(readers.context, tree->storage, leaves, count)
                                 : storage_fetch(tree->storage, leaves, count, NULL);
    meter_leave(tree->meter, outer);
    return storage_confirm(tree->storage, status);
}

/* `room` holds a leaf for each query. */
static h5reader_status answer_some(const chunk_tree *tree, leaf_readers readers,
                                   const leaf_query *queries, size_t count, unsigned char *room) {
    h5reader_extent leaves[LEAVES_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        leaves[i] = (h5reader_extent){tree->base + queries[i].address, tree->node_bytes,
                                      room + i * tree->node_bytes};
    }
    TRY(fetch_leaves(tree, readers, leaves, count));
    for (size_t i = 0; i < count; i++) {
        TRY(check_node(tree, leaves[i].out));
        search_leaf(tree, leaves[i].out, queries[i]);
    }
    return H5READER_OK;
}

static h5reader_status answer_queries(const chunk_tree *tree, leaf_readers readers,
                                      const leaf_query *queries, size_t count) {
    if (count == 1 && queries->address == tree->root) {
        search_leaf(tree, tree->nodes, *queries);
        return H5READER_OK;
    }
    unsigned char *room = allocate(smaller(count, LEAVES_AT_ONCE), tree->node_bytes);
    h5reader_status status = allocated(room);
    for (size_t i = 0; i < count && status == H5READER_OK; i += LEAVES_AT_ONCE) {
        status = answer_some(tree, readers, queries + i, smaller(count - i, LEAVES_AT_ONCE), room);
    }
    free(room);
    return status;
}

/* Nearly all nodes are leaves, and each takes a request. So they are listed first, and then read
 * several at a time. */
h5reader_status chunk_tree_find(const stored_dataset *d, leaf_readers readers,
                                chunk_location *locations, size_t count) {
    chunk_tree tree = tree_of(d, d->tree.base, d->tree.most_entries);
    tree.nodes = allocate(MOST_LEVELS, tree.node_bytes);
    leaf_query *queries = allocate(count, sizeof *queries);
    h5reader_status status = tree.nodes != NULL ? allocated(queries) : H5READER_ERROR_MEMORY;
    size_t listed = 0;
    for (size_t i = 0; i < count && status == H5READER_OK; i++) {
        uint64_t leaf = 0;
        status = find_leaf(&tree, locations[i].chunk, &leaf);
        if (listed > 0 && queries[listed - 1].address == leaf) {
            queries[listed - 1].end = locations + i + 1;
        } else if (leaf != 0) {
            queries[listed++] = (leaf_query){leaf, locations + i, locations + i + 1};
        }
    }
    if (status == H5READER_OK) {
        status = answer_queries(&tree, readers, queries, listed);
    }
    free(queries);
    free(tree.nodes);
    return status;
}
