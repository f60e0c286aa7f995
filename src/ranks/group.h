/* The ranks of a reader. Every call takes NULL as a group of one, so that the code above need not
 * know whether there is MPI. */
#ifndef H5READER_RANKS_GROUP_H
#define H5READER_RANKS_GROUP_H

#include "ranks/waiting.h"

typedef struct rank_group rank_group;

/* Collective. Takes the transport over, and closes it after a failure. */
h5reader_status group_create(transport *via, rank_group **group);

/* Harmless after MPI_Finalize. */
void group_close(rank_group *group);

int group_rank(const rank_group *group);
int group_size(const rank_group *group);

/* Collective calls made so far. */
uint64_t group_call_count(const rank_group *group);

/* For code that makes its own calls or sends its own messages. These two do not take NULL. The
 * group's own messages have the tag 0. */
void group_count_call(rank_group *group);
const transport *group_transport(const rank_group *group);

/* Two counters for such code, which last as long as the group. */
uint64_t *group_counters(rank_group *group);

/* Pending reads, and every wait for the group's ranks. A pause first advances the pending reads of
 * the group and of this thread. `has_moved` and `longest_sleep` are as for back_off. */
void group_enqueue(rank_group *group, pending_task *task);
bool group_advance_tasks(const rank_group *group, bool *has_moved);
void group_pause(const rank_group *group, idleness *idle, bool has_moved, double longest_sleep);

/* The rest are collective. */

/* Gives every rank the failure of the lowest that has one, or else an error if the signatures
 * differ. Each public collective call starts with this, so any two of them match. If it fails,
 * the call must end at once, since the other ranks may be in a different one. */
h5reader_status group_agree(rank_group *group, h5reader_status status, uint64_t signature);

/* The next five agree in the same way, and carry something along in that one collective call. */
enum { MOST_AGREED_WORDS = 64, GROUP_PAYLOAD_BYTES = 15 << 10 };

/* Each of the words becomes the largest that any rank gave. */
h5reader_status group_agree_on(rank_group *group, h5reader_status status, uint64_t signature,
                               uint64_t *most, size_t count);

/* The same, and the other ranks get rank 0's `*size` bytes. All give the same `room`, of at most
 * GROUP_PAYLOAD_BYTES. It allocates nothing. */
h5reader_status group_agree_with(rank_group *group, h5reader_status status, uint64_t signature,
                                 uint64_t *most, size_t count, void *bytes, size_t room,
                                 size_t *size);

/* Merges all ranks' values, of one size of at most GROUP_PAYLOAD_BYTES, and gives each the result.
 */
typedef void (*merge_function)(void *value, const void *other, size_t size);
h5reader_status group_merge(rank_group *group, h5reader_status status, uint64_t signature,
                            void *value, size_t size, merge_function merge);

/* Gives each rank the bytes of all, joined in the order of the ranks, to free. Beyond
 * GROUP_PAYLOAD_BYTES in all it takes three collective calls, and 2 GiB are too many. */
h5reader_status group_gather(rank_group *group, h5reader_status status, uint64_t signature,
                             const void *own, size_t size, void **all, size_t *total);

/* Likewise gives the other ranks a copy of rank 0's bytes, to free. */
h5reader_status group_share(rank_group *group, h5reader_status status, uint64_t signature,
                            void **bytes, size_t *size);

/* From rank 0, with no agreement. */
h5reader_status group_broadcast(rank_group *group, void *bytes, size_t size);

/* In place. */
typedef enum { REDUCE_MIN, REDUCE_SUM, REDUCE_MAX } reduction;
h5reader_status group_reduce(rank_group *group, reduction how, uint64_t *values, size_t count);

/* The ranks that share this one's memory, in the group's order. It belongs to `group`. Only the
 * first call communicates. */
h5reader_status group_node(rank_group *group, rank_group **node);

/* The nodes of a job whose ranks are numbered node by node. */
typedef struct {
    int count;
    int most_ranks; /* on one */
    int *starts;    /* each one's first rank, and then the number of ranks */
} node_layout;

int node_of(const node_layout *nodes, int rank);

/* The same ranks, numbered node by node, which they usually are already. Both results belong to
 * `group`. Only the first call communicates. */
h5reader_status group_by_node(rank_group *group, rank_group **arranged, const node_layout **nodes);

#endif
