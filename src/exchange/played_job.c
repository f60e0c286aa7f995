#include "exchange/played_job.h"

/* A send or a receive. Each rank's that have not been matched wait in a list for their tag. */
typedef struct operation {
    envelope envelope; /* with the sender's rank */
    const void *bytes;
    void *room;
    bool is_done;
    struct operation *next;
} operation;

typedef struct {
    operation *first, *last;
} operation_list;

typedef struct {
    transport via;
    two_phase *exchange;
    bool is_done;
    operation_list sends[TWO_PHASE_TAGS]; /* to this rank */
    operation *receives[TWO_PHASE_TAGS];  /* it posts one for a tag at a time */
} player;

typedef struct {
    player *players;
    played_rank *ranks;
    buffer operations; /* of operation *, numbered by their tickets */
    buffer free_tickets;
} network;

static operation *operation_of(const network *n, message_ticket ticket) {
    return ((operation **)n->operations.data)[ticket];
}

static h5reader_status start_operation(network *n, operation started, message_ticket *ticket) {
    if (n->free_tickets.size == 0) {
        operation *made = allocate(1, sizeof *made);
        *ticket = n->operations.size / sizeof(operation *);
        if (made == NULL ||
            buffer_append(&n->operations, (void *)&made, sizeof(operation *)) != H5READER_OK) {
            free(made);
            return H5READER_ERROR_MEMORY;
        }
    } else {
        n->free_tickets.size -= sizeof *ticket;
        memcpy(ticket, (char *)n->free_tickets.data + n->free_tickets.size, sizeof *ticket);
    }
    *operation_of(n, *ticket) = started;
    return H5READER_OK;
}

static bool is_match(const operation *receive, const operation *send) {
    return receive->envelope.rank == ANY_RANK || receive->envelope.rank == send->envelope.rank;
}

static void deliver(network *n, int rank, operation *receive, operation *send) {
    memcpy(receive->room, send->bytes, send->envelope.bytes);
    receive->envelope = send->envelope;
    receive->is_done = send->is_done = true;
    n->players[rank].receives[send->envelope.tag] = NULL;
    /* A barrier's messages and empty orders are not counted. */
    n->ranks[rank].messages_received += send->envelope.bytes > 1 && send->envelope.rank != rank;
}

/* Every send is synchronous here, so no message is ever copied aside. */
static h5reader_status start_send(const transport *t, envelope to, const void *bytes,
                                  bool is_synchronous, message_ticket *started) {
    (void)is_synchronous;
    network *n = t->context;
    TRY(start_operation(n, (operation){{t->rank, to.tag, to.bytes}, .bytes = bytes}, started));
    operation *send = operation_of(n, *started);
    operation *receive = n->players[to.rank].receives[to.tag];
    operation_list *waiting = &n->players[to.rank].sends[to.tag];
    if (receive != NULL && is_match(receive, send)) {
        deliver(n, to.rank, receive, send);
    } else {
        *(waiting->first != NULL ? &waiting->last->next : &waiting->first) = send;
        waiting->last = send;
    }
    return H5READER_OK;
}

static h5reader_status start_receive(const transport *t, envelope from, void *room,
                                     message_ticket *started) {
    network *n = t->context;
    TRY(start_operation(n, (operation){from, .room = room}, started));
    operation *receive = n->players[t->rank].receives[from.tag] = operation_of(n, *started);
    operation_list *waiting = &n->players[t->rank].sends[from.tag];
    for (operation *send = waiting->first, *before = NULL; send != NULL; send = send->next) {
        if (is_match(receive, send)) {
            *(before != NULL ? &before->next : &waiting->first) = send->next;
            waiting->last = send == waiting->last ? before : waiting->last;
            deliver(n, t->rank, receive, send);
            break;
        }
        before = send;
    }
    return H5READER_OK;
}

static h5reader_status test(const transport *t, message_ticket started, bool *is_done,
                            envelope *received) {
    network *n = t->context;
    const operation *tested = operation_of(n, started);
    *is_done = tested->is_done;
    if (*is_done && received != NULL) {
        *received = tested->envelope;
    }
    return *is_done ? buffer_append(&n->free_tickets, &started, sizeof started) : H5READER_OK;
}

static double now(const transport *t) {
    (void)t;
    return 0;
}

static h5reader_status lay_out_nodes(node_layout *nodes, const job_model *job) {
    int64_t each = (int64_t)divide_up((uint64_t)job->rank_count, (uint64_t)job->node_count);
    *nodes = (node_layout){job->node_count, (int)each,
                           allocate((uint64_t)job->node_count + 1, sizeof(int))};
    TRY(allocated(nodes->starts));
    for (int i = 0; i <= nodes->count; i++) { /* each has at least one rank */
        nodes->starts[i] =
            (int)smaller((uint64_t)(i * each), (uint64_t)(job->rank_count - (nodes->count - i)));
    }
    return H5READER_OK;
}

/* In a real job each rank has a demand of its own, and they are merged. The sum is the same. */
static h5reader_status make_plan(batch_plan *plan, played_rank *ranks) {
    demand wanted;
    for (int i = 0; i < plan->job.rank_count; i++) {
        place_reads(plan, ranks[i].reads, ranks[i].read_count, &wanted);
    }
    for (int i = 0; i < plan->job.rank_count; i++) {
        add_reads(&wanted, ranks[i].reads, ranks[i].read_count);
    }
    return complete_plan(plan, &wanted);
}

static h5reader_status start_players(network *n, two_phase_setup setup) {
    static const transport_kind kind = {
        .send = start_send, .receive = start_receive, .test = test, .now = now};
    int count = setup.plan->job.rank_count;
    TRY(allocated(n->players = allocate_zeroed((uint64_t)count, sizeof(player))));
    for (int i = 0; i < count; i++) {
        player *p = &n->players[i];
        p->via = (transport){&kind, i, count, .context = n};
        TRY(allocated(p->exchange = two_phase_create()));
        setup.via = &p->via;
        setup.sparse_count = &(uint64_t){0};
        setup.reads = n->ranks[i].reads;
        setup.read_count = n->ranks[i].read_count;
        setup.streams.meter = &n->ranks[i].meter;
        two_phase_start(p->exchange, &setup, H5READER_OK);
    }
    return H5READER_OK;
}

/* A rank that is done while it still exchanges has lost its transport, and the others would wait.
 */
static void take_turns(network *n, int count) {
    for (int left = count; left > 0;) {
        for (player *p = n->players; p < n->players + count; p++) {
            if (!p->is_done && two_phase_advance(p->exchange, &(bool){false})) {
                p->is_done = true;
                left--;
                if (two_phase_is_exchanging(p->exchange)) {
                    return;
                }
            }
        }
    }
}

/* Returns the first failure that is not a mere consequence. */
static h5reader_status finish_players(network *n, int count, h5reader_status status) {
    failure first = {0};
    failure_keep_first(&first, status);
    for (int i = 0; n->players != NULL && i < count && n->players[i].exchange != NULL; i++) {
        n->ranks[i].held_bytes = two_phase_held_bytes(n->players[i].exchange);
        status = two_phase_finish(n->players[i].exchange, H5READER_OK, false);
        first.status = status != H5READER_OK && first.is_consequence ? H5READER_OK : first.status;
        failure_keep_first(&first, status);
    }
    return failure_raise(&first);
}

h5reader_status play_two_phase(batch_plan plan, played_rank *ranks, const hdf5_file *file,
                               stream_setup streams) {
    network n = {.ranks = ranks};
    node_layout nodes;
    plan.nodes = &nodes;
    TRY(lay_out_nodes(&nodes, &plan.job));
    h5reader_status status = make_plan(&plan, ranks);
    if (status == H5READER_OK) {
        status =
            start_players(&n, (two_phase_setup){.plan = &plan, .file = file, .streams = streams});
    }
    if (status == H5READER_OK) {
        take_turns(&n, plan.job.rank_count);
    }
    status = finish_players(&n, plan.job.rank_count, status);
    for (size_t i = 0; i < n.operations.size / sizeof(operation *); i++) {
        free(operation_of(&n, i));
    }
    buffer_free(&n.operations);
    buffer_free(&n.free_tickets);
    free(n.players);
    domains_free(&plan.domains);
    free(nodes.starts);
    return status;
}
