#include "ranks/sweep.h"

#include "ranks/waiting.h"

/* The tree is k-nomial: a rank's subtree is a run of ranks that starts with it, so with ranks
 * placed node by node most messages stay within a node. */
typedef struct {
    int parent; /* or ANY_RANK */
    int children[MOST_CHILDREN];
    int child_count;
} family;

static void find_family(const sweep *s, family *f) {
    int64_t place = s->via->rank;
    f->parent = ANY_RANK;
    f->child_count = 0;
    for (int64_t apart = 1; apart < s->via->size; apart *= s->radix) {
        if (place % (apart * s->radix) != 0) {
            f->parent = (int)(place - place % (apart * s->radix));
            return;
        }
        for (int64_t i = 1; i < s->radix && place + i * apart < s->via->size; i++) {
            f->children[f->child_count++] = (int)(place + i * apart);
        }
    }
}

static h5reader_status receive_from(sweep *s, int rank, void *room, size_t *bytes, bool *is_done) {
    const transport *t = s->via;
    envelope from = {rank, s->tag, *bytes};
    if (!s->has_started_step) {
        TRY(t->kind->receive(t, from, room, s->tickets));
    }
    TRY(t->kind->test(t, s->tickets[0], is_done, &from));
    *bytes = from.bytes;
    return H5READER_OK;
}

static h5reader_status take_from_child(sweep *s, int child, bool *is_done) {
    bool joins = s->merge == NULL;
    size_t bytes = s->room - (joins ? s->size : 0);
    TRY(receive_from(s, child, joins ? (char *)s->value + s->size : s->incoming, &bytes, is_done));
    if (*is_done && joins) {
        s->size += bytes;
    } else if (*is_done) {
        s->merge(s, bytes);
    }
    return H5READER_OK;
}

static h5reader_status take_from_parent(sweep *s, int parent, bool *is_done) {
    size_t bytes = s->room;
    TRY(receive_from(s, parent, s->value, &bytes, is_done));
    s->size = *is_done ? bytes : s->size;
    return H5READER_OK;
}

static h5reader_status send_value(sweep *s, int rank, message_ticket *started) {
    return s->via->kind->send(s->via, (envelope){rank, s->tag, s->size}, s->value, false, started);
}

/* The steps are: a receive from each child, a send to the parent, a receive from it, the sends to
 * all children, and then the end of each of those. */
static h5reader_status take_step(sweep *s, const family *f, bool *is_done) {
    int step = s->step - f->child_count;
    if ((step < 1 && s->only_spreads) || ((step == 0 || step == 1) && f->parent == ANY_RANK)) {
        return H5READER_OK;
    }
    if (step < 0) {
        return take_from_child(s, f->children[s->step], is_done);
    }
    if (step == 0) {
        TRY(s->has_started_step ? H5READER_OK : send_value(s, f->parent, s->tickets));
        return s->via->kind->test(s->via, s->tickets[0], is_done, NULL);
    }
    if (step == 1) {
        return take_from_parent(s, f->parent, is_done);
    }
    if (step > 2) {
        return s->via->kind->test(s->via, s->tickets[step - 3], is_done, NULL);
    }
    for (int i = f->child_count; i-- > 0;) { /* the largest subtree first */
        TRY(send_value(s, f->children[i], &s->tickets[i]));
    }
    return H5READER_OK;
}

h5reader_status sweep_advance(sweep *s, bool *has_moved) {
    family f;
    find_family(s, &f);
    for (; s->step < 2 * f.child_count + 3; s->step++) {
        bool is_done = true;
        TRY(take_step(s, &f, &is_done));
        s->has_started_step = !is_done;
        if (!is_done) {
            return H5READER_OK;
        }
        *has_moved = true;
    }
    s->is_done = true;
    return H5READER_OK;
}

/* Were all ranks to sleep alike, a late rank would cost a sleep at each level, up and down. So only
 * leaves sleep long, their parents briefly, and the few ranks above those not at all. */
double sweep_longest_sleep(const sweep *s) {
    enum { LARGEST_MESSAGE_IN_ONE_PIECE = 32768 };
    int place = s->via->rank;
    if (place % (WIDE_TREE * WIDE_TREE) == 0 && s->via->size - place > WIDE_TREE) {
        return 0;
    }
    return place % s->radix == 0 || s->room > LARGEST_MESSAGE_IN_ONE_PIECE ? SHORT_SLEEP
                                                                           : LONG_SLEEP;
}
