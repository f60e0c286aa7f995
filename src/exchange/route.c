#include "exchange/route.h"

/* Below this, a reply costs more as a message than as the copies that a relay makes of it. Below
 * the second, the copies cost next to nothing. */
#define SMALL_REPLY (64 * KIB)
#define TINY_REPLY KIB

/* A tree pays if an aggregator would send this much, in replies that are not just a few words. */
#define BYTES_WORTH_A_TREE (256 * KIB)
#define REPLY_WORTH_A_TREE (4 * KIB)

/* The most ranks that one should hear from, with replies of those two sizes. */
enum { WIDEST_FAN = 1000, FAN_FOR_TINY_REPLIES = 128 };

h5reader_range route_share(const exchange_route *r, size_t level, size_t share) {
    size_t servers = r->levels[level].servers;
    return (h5reader_range){share * r->aggregators / servers,
                            (share + 1) * r->aggregators / servers};
}

size_t route_share_of(const exchange_route *r, size_t level, size_t aggregator) {
    return ((aggregator + 1) * r->levels[level].servers - 1) / r->aggregators;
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
int route_server(const exchange_route *r, size_t level, size_t share) {
    const route_level *l = &r->levels[level];
    if (level + 1 == r->level_count) {
        return aggregator_rank(r, share);
    }
    size_t begin = share * (size_t)l->rank_count / l->servers;
    size_t end = (share + 1) * (size_t)l->rank_count / l->servers;
    int rank = l->first_rank + (int)((begin + end - 1) / 2);
    return rank + (end - begin > 1 && share_served_by(r, r->level_count - 1, rank) != NO_SHARE);
}

/* Up to half of a block's ranks relay. A power of two of them, or one for each aggregator, makes
 * the shares of one level lie within those of the one before. */
static void add_level(exchange_route *r, int first, int end, size_t fan) {
    size_t half = larger((size_t)(end - first) / 2, 1);
    size_t servers = 1;
    while (2 * servers <= half) {
        servers *= 2;
    }
    r->levels[r->level_count++] = (route_level){
        first, end - first, half >= r->aggregators ? r->aggregators : servers, fan, NO_SHARE};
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
    int node = node_of(n, rank);
    int64_t first = n->starts[node];
    int64_t end = n->starts[node + 1];
    size_t fan = even_fan((size_t)n->most_ranks, most);
    for (int64_t size = (int64_t)fan; size < n->most_ranks; size *= (int64_t)fan) {
        int64_t begin = rank - (rank - first) % size;
        add_level(r, (int)begin, (int)smaller((uint64_t)(begin + size), (uint64_t)end), fan);
    }
    if ((n->count > 1 && n->most_ranks > 1) || (needs_one && r->level_count == 0)) {
        add_level(r, (int)first, (int)end, fan);
    }
    if (n->count == 1) {
        return fan;
    }
    fan = even_fan((size_t)n->count, most);
    for (int64_t size = (int64_t)fan; size < n->count; size *= (int64_t)fan) {
        int64_t begin = node - node % size;
        add_level(r, n->starts[begin],
                  n->starts[smaller((uint64_t)(begin + size), (uint64_t)n->count)], fan);
    }
    return fan;
}

/* A relay costs two copies of the data, so it must save a third of the orders, and more besides. */
static bool relaying_pays(const domains *d, double orders, int node_count) {
    double aggregators = (double)larger(d->occupied, 1);
    bool saves_orders = node_count > 1 && 2 * orders >= 3 * aggregators * node_count;
    return orders / aggregators > WIDEST_FAN ||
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
    size_t fan = (size_t)ranks;
    if (r->spreads) {
        fan = add_relay_levels(r, TREE_FAN, rank, false);
    } else if (o->relay == RELAY_ALWAYS ||
               (o->relay == RELAY_AUTO && relaying_pays(d, orders, nodes->count))) {
        bool is_tiny = d->work.sent_bytes < orders * TINY_REPLY;
        fan = add_relay_levels(r, is_tiny ? FAN_FOR_TINY_REPLIES : WIDEST_FAN, rank,
                               o->relay == RELAY_ALWAYS);
    }
    r->levels[r->level_count++] = (route_level){0, ranks, d->count, fan, NO_SHARE};
    for (size_t level = 0; level < r->level_count; level++) {
        r->levels[level].share = share_served_by(r, level, rank);
    }
}
