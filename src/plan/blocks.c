#include "plan/blocks.h"

#include "base/memory.h"

/* Holes this small do not make a piece less its owner's: rows of a block with halos, say. */
#define OWNED_GAP_BYTES (4 * KIB - 1)

static h5reader_range *span_at(const block_planner *p, size_t slot) {
    return &p->cursors[p->heap[slot]].span;
}

/* Of two that begin together the shorter goes first, which leaves the other's rest unshared. */
static bool precedes(const block_planner *p, size_t slot, size_t other) {
    const h5reader_range *a = span_at(p, slot);
    const h5reader_range *b = span_at(p, other);
    return a->begin != b->begin ? a->begin < b->begin : a->end < b->end;
}

static void sift_down(block_planner *p, size_t slot) {
    for (size_t child = 2 * slot + 1; child < p->heap_size; slot = child, child = 2 * slot + 1) {
        child += child + 1 < p->heap_size && precedes(p, child + 1, child);
        if (!precedes(p, child, slot)) {
            return;
        }
        size_t client = p->heap[slot];
        p->heap[slot] = p->heap[child];
        p->heap[child] = client;
    }
}

static void set_limits(block_planner *p, const block_limits *limits, bool direct) {
    const geometry *g = p->dataset;
    p->least_for_owner =
        divide_up(owned_from_bytes(limits->owner_read_size, g->filtered), g->unit_bytes);
    p->block_bytes = limits->block_bytes;
    p->longest = 1;
    if (!g->chunked) {
        p->longest = larger(limits->max_request / g->unit_bytes, 1);
        p->longest_gapless = direct ? limits->max_direct_request / g->unit_bytes : 0;
        p->gap = smaller(limits->max_gap / g->unit_bytes, p->longest - 1);
        p->whole_blocks = limits->whole_blocks;
    }
}

/* As in a loop over rows, where setting up the cursors would be a good part of each call. */
static bool is_one_block(const block_planner *p, const region *units) {
    const axis *a = units->axes;
    return units->axis_count == 1 && a->count == 1 && axis_size(a) <= p->longest &&
           !p->whole_blocks && p->least_for_owner == 0 && axis_start(a, 0) >= p->window.begin &&
           axis_end(a, 0) <= p->window.end;
}

h5reader_status block_planner_start(block_planner *p, const geometry *g, const block_limits *limits,
                                    const footprint *clients, size_t count, h5reader_range window,
                                    bool direct) {
    *p = (block_planner){.dataset = g, .window = window, .remaining = window};
    set_limits(p, limits, direct && count == 1);
    if (count == 1 && is_one_block(p, &clients->units)) {
        const axis *a = clients->units.axes;
        p->only_block = (h5reader_range){axis_start(a, 0), axis_end(a, 0)};
        return H5READER_OK;
    }
    p->cursors = allocate(count, sizeof(cursor) + 2 * sizeof(size_t) + sizeof(bool));
    TRY(allocated(p->cursors));
    p->heap = (size_t *)(p->cursors + count);
    p->listed = p->heap + count;
    p->is_listed = memset(p->listed + count, 0, count * sizeof(bool));
    uint64_t gap =
        p->least_for_owner > 0 ? smaller(p->gap, OWNED_GAP_BYTES / g->unit_bytes) : p->gap;
    for (size_t client = 0; client < count; client++) {
        cursor_start(&p->cursors[client], &clients[client].units, window, gap);
        if (p->cursors[client].span.begin != NO_INDEX) {
            p->heap[p->heap_size++] = client;
        }
    }
    for (size_t slot = p->heap_size / 2; slot-- > 0;) {
        sift_down(p, slot);
    }
    return H5READER_OK;
}

void block_planner_free(block_planner *p) {
    free(p->cursors);
}

/* Lists the first client, and drops its span up to `end`. */
static void take_first(block_planner *p, uint64_t end) {
    size_t client = p->heap[0];
    cursor *c = &p->cursors[client];
    if (!p->is_listed[client]) {
        p->is_listed[client] = true;
        p->listed[p->listed_count++] = client;
    }
    c->span.begin = end;
    if (end == c->span.end) {
        cursor_advance(c);
    }
    if (c->span.begin == NO_INDEX) {
        p->heap[0] = p->heap[--p->heap_size];
    }
    sift_down(p, 0);
}

static uint64_t second_begin(const block_planner *p) {
    uint64_t begin = NO_INDEX;
    for (size_t slot = 1; slot <= 2 && slot < p->heap_size; slot++) {
        begin = smaller(begin, span_at(p, slot)->begin);
    }
    return begin;
}

static bool wants_all(const cursor *c, uint64_t begin, uint64_t count) {
    return region_count_before(c->whole, begin + count) - region_count_before(c->whole, begin) ==
           count;
}

/* Whether the window cut this piece from a large stretch, whose owner can read it at no more cost.
 */
static bool is_cut_from_owned(const block_planner *p, h5reader_range piece) {
    const cursor *first = &p->cursors[p->heap[0]];
    uint64_t least = p->least_for_owner;
    return (piece.begin == p->window.begin && piece.end >= least &&
            wants_all(first, piece.end - least, least)) ||
           (piece.end == p->window.end && least <= p->dataset->unit_count - piece.begin &&
            wants_all(first, piece.begin, least));
}

/* Whether the first client alone wants a large stretch from `unit` on. */
static bool is_owned_from(const block_planner *p, uint64_t unit) {
    uint64_t end = smaller(span_at(p, 0)->end, second_begin(p));
    return p->least_for_owner > 0 && end > unit &&
           (end - unit >= p->least_for_owner || is_cut_from_owned(p, (h5reader_range){unit, end}));
}

static uint64_t cut(const block_planner *p, uint64_t begin, uint64_t longest) {
    uint64_t aligned = geometry_align_down(p->dataset, begin + longest, p->block_bytes);
    return aligned > span_at(p, 0)->begin ? aligned : begin + longest;
}

static uint64_t block_limit(const block_planner *p, uint64_t begin) {
    const cursor *first = &p->cursors[p->heap[0]];
    if (p->longest_gapless > p->longest && first->span.end - begin > p->longest) {
        uint64_t end = smaller(cut(p, begin, p->longest_gapless), first->span.end);
        if (wants_all(first, begin, end - begin)) {
            return end;
        }
    }
    return cut(p, begin, p->longest);
}

/* A long span is taken only as far as it is shared, in case the rest is its owner's alone. */
static uint64_t shared_end(const block_planner *p, uint64_t covered) {
    h5reader_range span = *span_at(p, 0);
    if (p->least_for_owner == 0 || span.end - span.begin < p->least_for_owner) {
        return span.end;
    }
    uint64_t end = is_owned_from(p, covered) ? covered : larger(covered, second_begin(p));
    return end > span.begin ? smaller(end, span.end) : span.end;
}

static h5reader_range merge_spans(block_planner *p) {
    uint64_t begin = span_at(p, 0)->begin;
    uint64_t end = begin;
    if (p->whole_blocks) {
        begin = larger(geometry_align_down(p->dataset, begin, p->block_bytes), p->remaining.begin);
        begin = end - begin < p->longest ? begin : end;
    }
    uint64_t limit = smaller(block_limit(p, begin), p->remaining.end);
    while (p->heap_size > 0) {
        uint64_t next = span_at(p, 0)->begin;
        if (next >= limit || next > end + p->gap || (next >= end && is_owned_from(p, next))) {
            break;
        }
        uint64_t taken = smaller(shared_end(p, larger(end, next)), limit);
        take_first(p, taken);
        if (p->whole_blocks) {
            taken = smaller(geometry_align_up(p->dataset, taken, p->block_bytes), limit);
        }
        end = larger(end, taken);
    }
    return (h5reader_range){begin, end};
}

uint64_t block_planner_upcoming(const block_planner *p) {
    if (p->only_block.end > 0) {
        return p->only_block.begin;
    }
    return p->heap_size > 0 ? span_at(p, 0)->begin : NO_INDEX;
}

bool block_planner_next(block_planner *p, block *next) {
    static const size_t only_client = 0;
    if (p->only_block.end > 0) {
        *next = (block){p->only_block, false, &only_client, 1};
        p->remaining.begin = p->only_block.end;
        p->only_block.end = 0;
        return true;
    }
    while (p->listed_count > 0) {
        p->is_listed[p->listed[--p->listed_count]] = false;
    }
    if (p->heap_size == 0) {
        return false;
    }
    h5reader_range first = *span_at(p, 0);
    next->left_to_owner = is_owned_from(p, first.begin);
    if (next->left_to_owner) {
        next->units = (h5reader_range){first.begin, smaller(first.end, second_begin(p))};
        take_first(p, next->units.end);
        p->pieces_left++;
    } else {
        next->units = merge_spans(p);
    }
    next->clients = p->listed;
    next->client_count = p->listed_count;
    p->remaining.begin = next->units.end;
    return true;
}
