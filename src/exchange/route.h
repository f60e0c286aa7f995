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

enum { MOST_LEVELS = 20 };

typedef struct {
    int first_rank, rank_count; /* the block that this rank is in */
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

#endif
