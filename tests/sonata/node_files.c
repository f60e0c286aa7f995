#include "fixtures.h"

static const int64_t group_ids[] = {0, 2, 10};
static const char *const mtypes[][MTYPES] = {
    {"L1", "L2", "L3"}, {"L3", "L4", "L5"}, {"\xce\xb1", "", "L1"}};

size_t node_group(group_layout layout, uint64_t node) {
    return layout == THREE_GROUPS ? node / 2 % 3 : 0;
}

const char *node_mtype(group_layout layout, uint64_t node) {
    return mtypes[node_group(layout, node)][node % MTYPES];
}

/* Gives the group's nodes in the order that it stores them. */
static size_t list_members(group_layout layout, size_t group, uint64_t *members) {
    size_t count = 0;
    for (uint64_t i = 0; i < NODE_COUNT; i++) {
        const uint64_t node = layout == ONE_GROUP_REVERSED || group == 1 ? NODE_COUNT - 1 - i : i;
        if (node_group(layout, node) == group) {
            members[count++] = node;
        }
    }
    return count;
}

static void write_columns(hid_t group, size_t place, const uint64_t *members, size_t count) {
    double x[NODE_COUNT];
    float position[NODE_COUNT][3];
    int32_t current[NODE_COUNT];
    uint32_t codes[NODE_COUNT];
    uint8_t layer[NODE_COUNT];
    char text[NODE_COUNT][16];
    const char *names[NODE_COUNT];
    for (size_t i = 0; i < count; i++) {
        const int node = (int)members[i];
        x[i] = node + 0.25;
        for (int axis = 0; axis < 3; axis++) {
            position[i][axis] = (float)(10 * node + axis);
        }
        current[i] = -node;
        codes[i] = (uint32_t)node % MTYPES;
        layer[i] = (uint8_t)(node % 6);
        snprintf(text[i], sizeof text[i], "cell %d", node);
        names[i] = text[i];
    }
    write_vector(group, "x", H5T_NATIVE_DOUBLE, count, x);
    write_dataset(group, "position", H5T_NATIVE_FLOAT, 2, (hsize_t[]){count, 3}, H5P_DEFAULT,
                  position);
    write_vector(group, "dynamics_params/current", H5T_NATIVE_INT32, count, current);
    write_vector(group, "mtype", H5T_NATIVE_UINT32, count, codes);
    write_strings(group, "@library/mtype", MTYPES, mtypes[place]);
    write_strings(group, "name", count, names);
    if (place == 0) {
        write_vector(group, "layer", H5T_NATIVE_UINT8, count, layer);
    }
}

void write_node_file(const char *path, group_layout layout) {
    const hid_t file = create_file(path);
    int64_t types[NODE_COUNT];
    int64_t ids[NODE_COUNT];
    uint64_t indices[NODE_COUNT];
    for (size_t place = 0; place < (layout == THREE_GROUPS ? 3 : 1); place++) {
        uint64_t members[NODE_COUNT];
        const size_t count = list_members(layout, place, members);
        for (size_t i = 0; i < count; i++) {
            types[members[i]] = (int64_t)members[i] - 1;
            ids[members[i]] = group_ids[place];
            indices[members[i]] = i;
        }
        char name[32];
        snprintf(name, sizeof name, "/nodes/n/%d", (int)group_ids[place]);
        write_group(file, name);
        const hid_t group = H5Gopen2(file, name, H5P_DEFAULT);
        write_columns(group, place, members, count);
        H5Gclose(group);
    }
    write_vector(file, "/nodes/n/node_type_id", H5T_NATIVE_INT64, NODE_COUNT, types);
    if (layout != NO_GROUP_COLUMNS) {
        write_vector(file, "/nodes/n/node_group_id", H5T_NATIVE_INT64, NODE_COUNT, ids);
        write_vector(file, "/nodes/n/node_group_index", H5T_NATIVE_UINT64, NODE_COUNT, indices);
    }
    if (layout == THREE_GROUPS) {
        write_group(file, "/nodes/n/5");
    }
    close_file(file);
}

void write_grouped_nodes(const char *path) {
    write_node_file(path, THREE_GROUPS);
}
