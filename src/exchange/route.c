#include "exchange/route.h"

#include <limits.h>

/* Below this, a reply costs more as a message than as the copies that a relay makes of it. Below
 * the second, the copies cost next to nothing. */
#define SMALL_REPLY (64 * KIB)
#define TINY_REPLY KIB

/* A tree pays if an aggregator would send this much, in replies that are not just a few words. */
#define BYTES_WORTH_A_TREE (256 * KIB)
#define REPLY_WORTH_A_TREE (4 * KIB)

/* The most ranks that one should hear from, with replies of those two sizes. */
enum { WIDEST_FAN = 1000, FAN_FOR_TINY_REPLIES = 128 };

/* So many empty orders cost no more than the barrier that a sparse route needs. */
enum { FREE_EMPTY_ORDERS = 128 };

h5reader_range route_share(const exchange_route *r, size_t level, size_t share) {
    size_t servers = r->levels[level].servers;
    return (h5reader_range){share * r->aggregators / servers,
                            (share + 1) * r->aggregators / servers};
}

static size_t share_in(const exchange_route *r, const route_level *l, size_t aggregator) {
    return ((aggregator + 1) * l->servers - 1) / r->aggregators;
}

size_t route_share_of(const exchange_route *r, size_t level, size_t aggregator) {
    return share_in(r, &r->levels[level], aggregator);
}

/* A few aggregators are each the first rank of a node, which has the file open already. More are
 * spaced evenly, with every other moved on by one, in case ranks alternate between sockets. */
static int aggregator_rank(const exchange_route *r, size_t i) {
    size_t nodes = (size_t)r->nodes->count;
    size_t ranks = (size_t)r->nodes->starts[nodes];
    if (r->aggregators <= nodes) {
        return r->nodes->starts[i * nodes / r->aggregators];
    }
    return (int)(i * ranks / r->aggregators + (ranks >= 2 * r->aggregators ? i % 2 : 0));
}

/* Servers ascend with their shares. */
static size_t share_served_by(const exchange_route *r, size_t level, int rank) {
    size_t low = 0;
    for (size_t high = r->levels[level].servers; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(route_server(r, level, middle) <= rank ? &low : &high) = middle;
    }
    return route_server(r, level, low) == rank ? low : NO_SHARE;
}

/* A relay is the middle one of its stretch of the block, so those of different levels are different
 * ranks. An aggregator is slow to answer while it reads, so the next rank stands in for it. */
static int relay_rank(const exchange_route *r, const route_level *l, size_t share) {
    size_t begin = share * (size_t)l->rank_count / l->servers;
    size_t end = (share + 1) * (size_t)l->rank_count / l->servers;
    int rank = l->first_rank + (int)((begin + end - 1) / 2);
    return rank + (end - begin > 1 && share_served_by(r, r->level_count - 1, rank) != NO_SHARE);
}

int route_server(const exchange_route *r, size_t level, size_t share) {
    return level + 1 == r->level_count ? aggregator_rank(r, share)
                                       : relay_rank(r, &r->levels[level], share);
}

/* A level of relays, as `rank` sees it. Up to half of a block's ranks relay. A power of two of
 * them, or one for each aggregator, makes the shares of one level lie within those of the one
 * before. */
static route_level with_block_of(const exchange_route *r, route_level l, int rank) {
    const node_layout *n = r->nodes;
    int64_t node = node_of(n, rank) / l.nodes_a_block * l.nodes_a_block;
    int64_t first = rank - (rank - n->starts[node]) % l.ranks_a_block;
    int64_t end = n->starts[node + l.nodes_a_block < n->count ? node + l.nodes_a_block : n->count];
    l.first_rank = (int)first;
    l.rank_count = (int)smaller((uint64_t)(end - first), (uint64_t)l.ranks_a_block);
    size_t half = larger((size_t)l.rank_count / 2, 1);
    for (l.servers = 1; 2 * l.servers <= half;) {
        l.servers *= 2;
    }
    l.servers = half >= r->aggregators ? r->aggregators : l.servers;
    return l;
}

h5reader_range route_shares_to_ask(const exchange_route *r, size_t level) {
    if (level == 0) {
        return (h5reader_range){0, r->levels[0].servers};
    }
    if (r->levels[level - 1].share == NO_SHARE) {
        return (h5reader_range){0, 0};
    }
    h5reader_range own = route_share(r, level - 1, r->levels[level - 1].share);
    return (h5reader_range){route_share_of(r, level, own.begin),
                            route_share_of(r, level, own.end - 1) + 1};
}

int route_next_sender(const exchange_route *r, size_t level, int *cursor) {
    if (level == 0) {
        return (*cursor)++;
    }
    route_level below = with_block_of(r, r->levels[level - 1], *cursor);
    *cursor += below.rank_count;
    size_t aggregator = route_share(r, level, r->levels[level].share).begin;
    return relay_rank(r, &below, share_in(r, &below, aggregator));
}

static void add_level(exchange_route *r, int64_t ranks, int64_t nodes, size_t fan, int rank) {
    r->levels[r->level_count++] = with_block_of(r, (route_level){ranks, nodes, .fan = fan}, rank);
}

/* The least fan, of at most `most`, that needs no more levels for `count` than `most` does. */
static size_t even_fan(size_t count, size_t most) {
    unsigned levels = 1;
    for (size_t reach = most; reach < count; reach *= most) {
        levels++;
    }
    for (size_t fan = 2;; fan++) {
        size_t reach = 1;
        for (unsigned i = 0; i < levels; i++) {
            reach *= fan;
        }
        if (reach >= count) {
            return fan;
        }
    }
}

/* Blocks grow within a node, then to the node, then over several. Returns the last level's fan. */
static size_t add_relay_levels(exchange_route *r, size_t most, int rank, bool needs_one) {
    const node_layout *n = r->nodes;
    size_t fan = even_fan((size_t)n->most_ranks, most);
    for (int64_t ranks = (int64_t)fan; ranks < n->most_ranks; ranks *= (int64_t)fan) {
        add_level(r, ranks, 1, fan, rank);
    }
    if ((n->count > 1 && n->most_ranks > 1) || (needs_one && r->level_count == 0)) {
        add_level(r, INT_MAX, 1, fan, rank);
    }
    if (n->count == 1) {
        return fan;
    }
    fan = even_fan((size_t)n->count, most);
    for (int64_t nodes = (int64_t)fan; nodes < n->count; nodes *= (int64_t)fan) {
        add_level(r, INT_MAX, nodes, fan, rank);
    }
    return fan;
}

/* A relay costs two copies of the data, so it must save a third of the orders, and more besides. */
static bool relaying_pays(const domains *d, double orders, size_t most_fan, int node_count) {
    double aggregators = (double)larger(d->occupied, 1);
    bool saves_orders = node_count > 1 && 2 * orders >= 3 * aggregators * node_count;
    return orders / aggregators > (double)(node_count > 1 ? most_fan : WIDEST_FAN) ||
           (saves_orders && (d->work.sent_bytes < orders * SMALL_REPLY || d->work.copies >= 2));
}

void route_choose(exchange_route *r, const node_layout *nodes, const domains *d,
                  const option_set *o, int rank) {
    int ranks = nodes->starts[nodes->count];
    double orders = expected_orders(&d->work, d->count);
    *r = (exchange_route){.nodes = nodes, .aggregators = d->count};
    r->spreads = o->relay != RELAY_NEVER && d->work.copies > TREE_FAN &&
                 d->work.sent_bytes >= (double)(d->count * BYTES_WORTH_A_TREE) &&
                 d->work.sent_bytes >= d->work.ranks * REPLY_WORTH_A_TREE;
    size_t most_fan = d->work.sent_bytes < orders * TINY_REPLY ? FAN_FOR_TINY_REPLIES : WIDEST_FAN;
    size_t fan = (size_t)ranks;
    if (r->spreads) {
        fan = add_relay_levels(r, TREE_FAN, rank, false);
    } else if (o->relay == RELAY_ALWAYS ||
               (o->relay == RELAY_AUTO && relaying_pays(d, orders, most_fan, nodes->count))) {
        fan = add_relay_levels(r, most_fan, rank, o->relay == RELAY_ALWAYS);
    }
    r->is_sparse =
        r->level_count == 0 &&
        (ranks > WIDEST_FAN || (double)ranks * (double)d->count > 2 * orders + FREE_EMPTY_ORDERS);
    r->levels[r->level_count++] =
        (route_level){.rank_count = ranks, .servers = d->count, .fan = fan};
    for (size_t level = 0; level < r->level_count; level++) {
        r->levels[level].share = share_served_by(r, level, rank);
    }
}
