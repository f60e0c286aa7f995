/* The library's transport on an engine. With the calls at the end, it takes the place of MPI. */
#include "model.h"
#include "mpi/group.h"
#include "mpi/window.h"
#include "rank.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum { TAG_BITS = 20, CHANNELS = 1 << 10 };

typedef struct {
    int colour, key, rank;
    transport *part;
} split_call;

/* All the ranks of a communicator share this. It is never freed. */
typedef struct {
    int size;
    int channel;  /* keeps its messages apart from those of the other communicators */
    int *members; /* their ranks in the job */
    int *rank_of; /* by the rank in the job */
    meeting meeting;
    split_call *calls;
    window *window; /* the one that is being opened */
} communicator;

static const transport_kind simulated;

static h5reader_status check(const transport *t) {
    (void)t;
    return H5READER_OK;
}

static int tag_on(const communicator *c, int tag) {
    require(tag >= 0 && tag < 1 << TAG_BITS, "the tag %d is out of range", tag);
    return c->channel << TAG_BITS | tag;
}

/* Messages that were sent to a rank and not yet received. Tags share these counters. */
static int *unreceived(int rank, int tag) {
    enum { COUNTERS = 61 };
    static int *counters;
    counters = counters != NULL ? counters : zeros((size_t)rank_count * COUNTERS, sizeof(int));
    return &counters[rank * COUNTERS + tag % COUNTERS];
}

static h5reader_status start_send(const transport *t, envelope to, const void *bytes,
                                  bool is_synchronous, message_ticket *started) {
    const communicator *c = t->context;
    ++*unreceived(c->members[to.rank], to.tag);
    *started =
        (uintptr_t)start_operation((operation){.kind = is_synchronous ? SYNCHRONOUS_SEND : SEND,
                                               .from = self->rank,
                                               .to = c->members[to.rank],
                                               .tag = tag_on(c, to.tag),
                                               .bytes = to.bytes,
                                               .data = (void *)bytes});
    return H5READER_OK;
}

static h5reader_status start_receive(const transport *t, envelope from, void *room,
                                     message_ticket *started) {
    const communicator *c = t->context;
    if (from.rank == ANY_RANK) {
        self->clock += WILDCARD_SECONDS_A_RANK * t->size / (1 + *unreceived(self->rank, from.tag));
    }
    *started = (uintptr_t)start_operation(
        (operation){.kind = RECEIVE,
                    .from = from.rank == ANY_RANK ? -1 : c->members[from.rank],
                    .to = self->rank,
                    .tag = tag_on(c, from.tag),
                    .bytes = from.bytes,
                    .data = room});
    return H5READER_OK;
}

static h5reader_status test(const transport *t, message_ticket started, bool *is_done,
                            envelope *received) {
    const communicator *c = t->context;
    operation *o = (operation *)(uintptr_t)started; /* NOLINT(performance-no-int-to-ptr) */
    *is_done = test_operation(o);
    if (*is_done && received != NULL) {
        *received = (envelope){c->rank_of[o->from], o->tag % (1 << TAG_BITS), o->bytes};
        --*unreceived(self->rank, received->tag);
    }
    if (*is_done) {
        free(o);
    }
    return H5READER_OK;
}

static double now(const transport *t) {
    (void)t;
    return self->clock;
}

static void pause_on(const transport *t, double seconds) {
    (void)t;
    pause_for(seconds);
}

static int compare_calls(const void *first, const void *second) {
    const split_call *a = first;
    const split_call *b = second;
    if (a->colour != b->colour) {
        return a->colour - b->colour;
    }
    return a->key != b->key ? a->key - b->key : a->rank - b->rank;
}

static void make_parts(void *context) {
    static int splits;
    communicator *whole = context;
    split_call *calls = whole->calls;
    int *members = zeros((size_t)whole->size, sizeof *members);
    int *rank_of = zeros((size_t)rank_count, sizeof *rank_of);
    const int channel = 1 + splits++ % (CHANNELS - 1);
    qsort(calls, (size_t)whole->size, sizeof *calls, compare_calls);
    for (int first = 0, end = 0; first < whole->size; first = end) {
        while (end < whole->size && calls[end].colour == calls[first].colour) {
            end++;
        }
        communicator *part = zeros(1, sizeof *part);
        *part = (communicator){.size = end - first,
                               .channel = channel,
                               .members = members + first,
                               .rank_of = rank_of};
        for (int i = first; i < end; i++) {
            members[i] = whole->members[calls[i].rank];
            rank_of[members[i]] = i - first;
            *calls[i].part = (transport){&simulated, i - first, part->size, {.context = part}};
        }
    }
    free(calls);
    whole->calls = NULL;
}

/* Making a communicator is MPI's own work, so it takes what a formula says: three steps for each
 * level of a binary tree, and the time for a node's ranks to gather some bytes from every rank. */
static void divide(communicator *c, split_call own, double gathered_bytes) {
    if (c->calls == NULL) {
        c->calls = zeros((size_t)c->size, sizeof *c->calls);
    }
    c->calls[own.rank] = own;
    meet(&c->meeting, c->size, make_parts, c);
    self->clock +=
        3 * log2(c->size) * LINK_LATENCY + gathered_bytes * c->size * RANKS_A_NODE / LINK_RATE;
}

static h5reader_status split(const transport *t, split_kind how, int key, transport *part) {
    const bool by_node = how == SPLIT_BY_NODE;
    divide(t->context, (split_call){by_node ? host_of(self->rank) : 0, key, t->rank, part},
           by_node ? 0 : 8);
    return H5READER_OK;
}

static void close_transport(transport *t) {
    (void)t;
}

static const transport_kind simulated = {.check = check,
                                         .send = start_send,
                                         .receive = start_receive,
                                         .test = test,
                                         .now = now,
                                         .pause = pause_on,
                                         .split = split,
                                         .close = close_transport};

/* ---- The baseline's broadcast, on channel 0 ---- */

static size_t finish(operation *o) {
    while (!test_operation(o)) {
        pause_for(0);
        self->clock = fmax(self->clock, self->woken_at);
    }
    size_t bytes = o->bytes;
    free(o);
    return bytes;
}

/* Among the `count` ranks first, first + step, and so on. */
static size_t pass_down(size_t bytes, int first, int step, int count) {
    const int place = (self->rank - first) / step;
    int reach = 1;
    while (reach <= place) {
        reach *= 2;
    }
    if (place > 0) {
        bytes = finish(start_operation((operation){.kind = RECEIVE,
                                                   .from = self->rank - reach / 2 * step,
                                                   .to = self->rank,
                                                   .bytes = INT_MAX}));
    }
    for (; place + reach < count; reach *= 2) {
        finish(start_operation((operation){
            .kind = SEND, .from = self->rank, .to = self->rank + reach * step, .bytes = bytes}));
    }
    return bytes;
}

void broadcast_placeholder(size_t bytes) {
    const int first = host_of(self->rank) * RANKS_A_NODE;
    require(bytes <= INT_MAX, "a broadcast takes less than 2 GiB");
    if (self->rank == first) {
        bytes = pass_down(bytes, 0, RANKS_A_NODE, host_of(rank_count - 1) + 1);
    }
    pass_down(bytes, first, 1,
              rank_count - first < RANKS_A_NODE ? rank_count - first : RANKS_A_NODE);
}

/* ---- In place of src/mpi ---- */

h5reader_status group_open(h5reader_mpi_family family, int64_t handle, rank_group **group,
                           const char **absence) {
    static communicator job;
    (void)family, (void)handle;
    if (job.members == NULL) {
        job = (communicator){.size = rank_count, .members = zeros((size_t)rank_count, sizeof(int))};
    }
    job.members[self->rank] = self->rank;
    transport duplicate;
    divide(&job, (split_call){0, 0, self->rank, &duplicate}, 0);
    *absence = NULL;
    return group_create(&duplicate, group);
}

bool mpi_is_running(void) {
    return true;
}

bool mpi_allows_threads(void) {
    return false;
}

struct window {
    int holders;
    void *memory;
};

h5reader_status window_open(rank_group *node, size_t bytes, window **opened,
                            const char **shortage) {
    communicator *c = group_transport(node)->context;
    if (c->window == NULL) {
        c->window = zeros(1, sizeof *c->window);
        *c->window = (window){c->size, zeros(bytes, 1)};
    }
    *opened = c->window;
    *shortage = NULL;
    meet(&c->meeting, c->size, NULL, NULL);
    c->window = NULL;
    self->clock += WINDOW_SECONDS;
    return group_agree(node, H5READER_OK, 0);
}

void *window_memory(const window *w) {
    return w->memory;
}

void window_close(window *w) {
    if (w != NULL && --w->holders == 0) {
        free(w->memory);
        free(w);
    }
}

void window_abandon(window *w) {
    window_close(w);
}
