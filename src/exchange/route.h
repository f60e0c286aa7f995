/* The way of an order from a rank to the aggregators. Replies come back the same way.
 *
 * A route has levels. At each, the ranks are cut into blocks, and each block has a few servers that
 * share out the aggregators among them. A server takes orders from the servers of the smaller
 * blocks within its own; at the first level, from all its ranks. The last level has one block,
 * whose servers are the aggregators. The other servers are relays. So one level is a direct
 * exchange, two give each node its relays, and many make a tree. */
#ifndef H5READER_EXCHANGE_ROUTE_H
#define H5READER_EXCHANGE_ROUTE_H

#include "plan/domains.h"
#include "ranks/group.h"

/* Unless the route is sparse, a rank hears from at most MOST_SENDERS at all levels together. */
enum { MOST_LEVELS = 20, MOST_SENDERS = 4096 };

typedef struct {
    int64_t ranks_a_block, nodes_a_block; /* the first within a node, if the second is 1 */
    int first_rank, rank_count;           /* the block that this rank is in */
    size_t servers;
    size_t fan;   /* no server hears from more ranks */
    size_t share; /* that this rank serves, or NO_SHARE */
} route_level;

#define NO_SHARE SIZE_MAX

/* One rank's view. */
typedef struct {
    const node_layout *nodes;
    size_t aggregators;
    bool spreads; /* many ranks want the same data, and it passes down a tree */
    /* Ranks order directly, each from few of the aggregators, which cannot know from whom to expect
     * an order. On any other route every server gets one, perhaps empty, from all that might. */
    bool is_sparse;
    size_t level_count;
    route_level levels[MOST_LEVELS];
} exchange_route;

/* All ranks choose the same levels. */
void route_choose(exchange_route *r, const node_layout *nodes, const domains *d,
                  const option_set *o, int rank);

/* The aggregators that a share stands for. Each share lies within one of every earlier level. */
h5reader_range route_share(const exchange_route *r, size_t level, size_t share);
size_t route_share_of(const exchange_route *r, size_t level, size_t aggregator);
int route_server(const exchange_route *r, size_t level, size_t share);

/* The shares in which this rank may order: all at the first level, and above it those within the
 * one that it relays. */
h5reader_range route_shares_to_ask(const exchange_route *r, size_t level);

/* Steps through the ranks that order from this server, in ascending order. `*cursor` starts as the
 * block's first rank, and ends as its end. */
int route_next_sender(const exchange_route *r, size_t level, int *cursor);

#endif
