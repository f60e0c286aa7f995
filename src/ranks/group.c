#include "ranks/group.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <math.h>

struct rank_group {
    transport via;
    uint64_t calls;
    uint64_t counters[2];
    rank_group *parent;

    /* Found when first needed. Either group may be this one. */
    rank_group *node, *arranged;
    node_layout nodes;
};

const transport *group_transport(const rank_group *group) {
    return &group->via;
}

int group_rank(const rank_group *group) {
    return group != NULL ? group->via.rank : 0;
}

int group_size(const rank_group *group) {
    return group != NULL ? group->via.size : 1;
}

static rank_group *whole_of(const rank_group *group) {
    return group->parent != NULL ? group->parent : (rank_group *)group;
}

void group_count_call(rank_group *group) {
    whole_of(group)->calls++;
}

uint64_t group_call_count(const rank_group *group) {
    return group != NULL ? group->calls : 0;
}

uint64_t *group_counters(rank_group *group) {
    return group->counters;
}

void group_enqueue(rank_group *group, pending_task *task) {
    task->line = whole_of(group);
    task_enqueue(task);
}

bool group_advance_tasks(const rank_group *group, bool *has_moved) {
    return tasks_advance(whole_of(group), has_moved);
}

void group_pause(const rank_group *group, idleness *idle, bool has_moved, double longest_sleep) {
    if (group_advance_tasks(group, &has_moved)) {
        longest_sleep = fmin(longest_sleep, SHORT_SLEEP);
    }
    back_off(&group->via, idle, has_moved, longest_sleep);
}

/* Makes a group of the transport that a call with this `status` has made, on all ranks or none. */
static h5reader_status adopt(h5reader_status status, transport *made, rank_group *parent,
                             rank_group **group) {
    if (status != H5READER_OK) {
        return group_agree(parent, status, 0);
    }
    rank_group adopted = {.via = *made, .parent = parent};
    rank_group *kept = allocate(1, sizeof adopted);
    status = group_agree(parent != NULL ? parent : &adopted, allocated(kept), 0);
    if (status != H5READER_OK || kept == NULL) {
        free(kept);
        made->kind->close(made);
        return status;
    }
    *kept = adopted;
    *group = kept;
    return H5READER_OK;
}

h5reader_status group_create(transport *via, rank_group **group) {
    return adopt(H5READER_OK, via, NULL, group);
}

void group_close(rank_group *group) {
    if (group == NULL) {
        return;
    }
    group_close(group->arranged != group ? group->arranged : NULL);
    group_close(group->node != group ? group->node : NULL);
    group->via.kind->close(&group->via);
    free(group->nodes.starts);
    free(group);
}

static h5reader_status split(rank_group *group, split_kind how, int key, rank_group **part) {
    transport made;
    group_count_call(group);
    TRY(group->via.kind->check(&group->via));
    return adopt(group->via.kind->split(&group->via, how, key, &made), &made, group, part);
}

h5reader_status group_node(rank_group *group, rank_group **node) {
    if (group != NULL && group->node == NULL) {
        TRY(split(group, SPLIT_BY_NODE, 0, &group->node));
        /* Communicators are scarce. */
        if (group_size(group->node) == group_size(group)) {
            group_close(group->node);
            group->node = group;
        }
    }
    *node = group != NULL ? group->node : NULL;
    return H5READER_OK;
}

int node_of(const node_layout *nodes, int rank) {
    int low = 0;
    for (int high = nodes->count; high - low > 1;) {
        int middle = low + (high - low) / 2;
        *(nodes->starts[middle] <= rank ? &low : &high) = middle;
    }
    return low;
}

typedef struct {
    int first_rank, rank_count;
} node_entry;

/* Each node's first rank tells of its node. Returns whether the nodes lie in blocks of ranks. */
static h5reader_status list_nodes(rank_group *group, const rank_group *node, node_layout *nodes,
                                  bool *are_blocks) {
    node_entry own = {group_rank(group), group_size(node)};
    void *all = NULL;
    size_t bytes = 0;
    TRY(group_gather(group, H5READER_OK, 0, &own, group_rank(node) == 0 ? sizeof own : 0, &all,
                     &bytes));
    /* The starts are half as long as the entries, and overwrite those that have been used. */
    *nodes = (node_layout){.count = (int)(bytes / sizeof own), .starts = all};
    *are_blocks = true;
    for (int i = 0, start = 0; i < nodes->count; i++) {
        node_entry entry = ((const node_entry *)all)[i];
        *are_blocks &= entry.first_rank == start;
        nodes->most_ranks = (int)larger((uint64_t)nodes->most_ranks, (uint64_t)entry.rank_count);
        nodes->starts[i] = start;
        start += entry.rank_count;
    }
    nodes->starts[nodes->count] = group_size(group);
    return H5READER_OK;
}

static h5reader_status arrange(rank_group *group) {
    rank_group *node = NULL;
    bool are_blocks = false;
    TRY(group_node(group, &node));
    free(group->nodes.starts);
    group->nodes.starts = NULL;
    TRY(list_nodes(group, node, &group->nodes, &are_blocks));
    if (are_blocks) {
        group->arranged = group;
        return H5READER_OK;
    }
    int first_of_node = group_rank(group);
    TRY(group_broadcast(node, &first_of_node, sizeof first_of_node));
    return split(group, SPLIT_NOTHING, first_of_node, &group->arranged);
}

h5reader_status group_by_node(rank_group *group, rank_group **arranged, const node_layout **nodes) {
    TRY(group->arranged == NULL ? arrange(group) : H5READER_OK);
    *arranged = group->arranged;
    *nodes = &group->nodes;
    return H5READER_OK;
}
