#include "exchange/send_queue.h"

message *send_queue_new(send_queue *q, int rank, uint64_t room, uint64_t weight) {
    message *m = q->spares != NULL ? q->spares : allocate_zeroed(1, sizeof *m);
    if (m == NULL) {
        return NULL;
    }
    q->spares = m->next;
    *m = (message){.rank = rank, .contents = m->contents, .weight = weight};
    m->contents.size = 0;
    q->held_bytes += weight;
    if (m->contents.capacity / 2 > weight) {
        buffer_free(&m->contents);
    }
    if (buffer_scratch(&m->contents, room) == NULL) {
        send_queue_drop(q, m);
        return NULL;
    }
    return m;
}

void send_queue_add(send_queue *q, message *m) {
    m->next = NULL;
    *(q->first != NULL ? &q->last->next : &q->first) = m;
    q->last = m;
    q->unsent = q->unsent != NULL ? q->unsent : m;
}

void send_queue_drop(send_queue *q, message *m) {
    if (m != NULL && m->weight > 0) {
        q->held_bytes -= m->weight;
        m->next = q->spares;
        q->spares = m;
    }
}

static void drop_first(send_queue *q) {
    message *m = q->first;
    q->first = m->next;
    send_queue_drop(q, m);
}

/* Only the oldest is tested, so a poll costs the same however many are in flight. */
h5reader_status send_queue_advance(send_queue *q, bool *has_moved) {
    const transport *t = q->via;
    for (bool has_arrived = true; has_arrived && q->first != NULL;) {
        for (; q->unsent != NULL && q->in_flight < q->most_in_flight; q->in_flight++) {
            message *m = q->unsent;
            TRY(t->kind->send(t, (envelope){m->rank, q->tag, m->contents.size}, m->contents.data,
                              true, &m->ticket));
            q->unsent = m->next;
            *has_moved = true;
        }
        TRY(t->kind->test(t, q->first->ticket, &has_arrived, NULL));
        if (has_arrived) {
            drop_first(q);
            q->in_flight--;
            *has_moved = true;
        }
    }
    return H5READER_OK;
}

void send_queue_free(send_queue *q) {
    while (q->first != NULL) {
        drop_first(q);
    }
    while (q->spares != NULL) {
        message *m = q->spares;
        q->spares = m->next;
        buffer_free(&m->contents);
        free(m);
    }
    *q = (send_queue){q->via, q->tag, .most_in_flight = q->most_in_flight};
}
