/* An engine for the sizes that SMPI cannot reach: a queue of events, in the order of their times.
 * It is quicker because a link carries one message at a time, in the order in which they come. */
#include "engine.h"
#include "model.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

typedef struct message {
    operation base;
    struct message *next; /* in a list of those that wait for their other end */
    struct message *receive;
    bool has_arrived;
    bool is_copy; /* of an eager send, which is done already; the data follows it */
} message;

typedef struct {
    message *first, *last;
} list;

/* For __builtin_setjmp. Unlike swapcontext, it makes no system call. */
typedef void *resume_point[5];

typedef struct {
    resume_point stopped_at;
    list posted, unexpected;
    bool has_news, is_waiting;
} process;

typedef struct {
    double time;
    uint64_t number; /* orders events of one time */
    void (*happen)(void *subject);
    void *subject;
} event;

static process *processes, *running;
static resume_point scheduler;
static char *stacks;
static void (*job_main)(int rank);
static event *heap;
static size_t event_count, heap_capacity;
static double present;
static struct { double out, in; } * link_free_at;

/* ---- Events ---- */

static bool is_before(const event *a, const event *b) {
    return a->time != b->time ? a->time < b->time : a->number < b->number;
}

static void schedule(double time, void (*happen)(void *), void *subject) {
    static uint64_t number;
    if (event_count == heap_capacity) {
        heap_capacity = 2 * heap_capacity + 1024;
        heap = reallocarray(heap, heap_capacity, sizeof *heap);
        require(heap != NULL, "out of memory");
    }
    const event added = {fmax(time, present), number++, happen, subject};
    size_t i = event_count++;
    for (; i > 0 && is_before(&added, &heap[(i - 1) / 2]); i = (i - 1) / 2) {
        heap[i] = heap[(i - 1) / 2];
    }
    heap[i] = added;
}

static event take_first_event(void) {
    const event first = heap[0];
    const event moved = heap[--event_count];
    size_t i = 0;
    for (size_t child = 1; child < event_count; i = child, child = 2 * i + 1) {
        child += child + 1 < event_count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &moved)) {
            break;
        }
        heap[i] = heap[child];
    }
    heap[i] = moved;
    return first;
}

/* ---- Ranks ---- */

static __attribute__((noinline)) void jump_to(resume_point point) {
    __builtin_longjmp(point, 1);
}

static void suspend(void) {
    if (__builtin_setjmp(running->stopped_at) == 0) {
        jump_to(scheduler);
    }
}

static void switch_to(void *subject) {
    running = subject;
    if (__builtin_setjmp(scheduler) == 0) {
        jump_to(running->stopped_at);
    }
}

static void process_main(void) {
    job_main((int)(running - processes));
    suspend();
}

static void launch(void *subject) {
    static ucontext_t context;
    running = subject;
    getcontext(&context);
    context.uc_stack =
        (stack_t){.ss_sp = stacks + (running - processes) * STACK_BYTES, .ss_size = STACK_BYTES};
    makecontext(&context, process_main, 0);
    if (__builtin_setjmp(scheduler) == 0) {
        setcontext(&context);
    }
}

static void resume(int rank) {
    schedule(present, switch_to, &processes[rank]);
}

static double now(void) {
    return present;
}

static void advance(double time) {
    if (time > present) {
        schedule(time, switch_to, running);
        suspend();
    }
}

static void await_operation(void) {
    if (!running->has_news) {
        running->is_waiting = true;
        suspend();
    }
    running->has_news = false;
}

static void complete(message *m) {
    int owner = m->base.kind == RECEIVE ? m->base.to : m->base.from;
    m->base.is_done = processes[owner].has_news = true;
    if (processes[owner].is_waiting) {
        processes[owner].is_waiting = false;
        resume(owner);
    }
}

/* ---- Messages ---- */

static bool stays_in_node(const message *m) {
    return host_of(m->base.from) == host_of(m->base.to);
}

/* Removes the first in `others` that matches `m`. If there is none, adds `m` to `own`. */
static message *match(message *m, list *others, list *own) {
    for (message *o = others->first, *before = NULL; o != NULL; before = o, o = o->next) {
        if (o->base.tag == m->base.tag &&
            (o->base.from == m->base.from || o->base.from < 0 || m->base.from < 0)) {
            *(before != NULL ? &before->next : &others->first) = o->next;
            others->last = o->next != NULL ? others->last : before;
            return o;
        }
    }
    *(own->last != NULL ? &own->last->next : &own->first) = m;
    own->last = m;
    return NULL;
}

static void deliver(message *send) {
    operation *receive = &send->receive->base;
    require(send->base.bytes <= receive->bytes, "a message is longer than its receive");
    if (send->base.data != NULL && send->base.bytes > 0) {
        memcpy(receive->data, send->base.data, send->base.bytes);
    }
    receive->from = send->base.from;
    receive->bytes = send->base.bytes;
    complete(send->receive);
    if (send->is_copy) {
        free(send);
    } else {
        complete(send);
    }
}

static void arrive(void *subject) {
    message *send = subject;
    send->has_arrived = true;
    if (send->receive != NULL) {
        deliver(send);
    }
}

/* Gives the time at which the link has carried the message. Packets of different messages take
 * turns, so a short one does not wait for the long ones before it. */
static double occupy(double *free_at, const message *m) {
    const double seconds = (double)m->base.bytes / LINK_RATE;
    *free_at = fmax(*free_at, present) + seconds;
    return m->base.bytes <= 1024 ? present + seconds : *free_at;
}

static void enter_node(void *subject) {
    message *send = subject;
    schedule(occupy(&link_free_at[host_of(send->base.to)].in, send), arrive, send);
}

static void transmit(message *send) {
    const double bytes = (double)send->base.bytes;
    if (stays_in_node(send)) {
        schedule(present + IN_NODE_LATENCY + bytes / IN_NODE_RATE, arrive, send);
    } else {
        double sent = occupy(&link_free_at[host_of(send->base.from)].out, send);
        schedule(sent - bytes / LINK_RATE + LINK_LATENCY, enter_node, send);
    }
}

static void post(void *subject) {
    message *m = subject;
    process *receiver = &processes[m->base.to];
    bool is_receive = m->base.kind == RECEIVE;
    message *other = is_receive ? match(m, &receiver->unexpected, &receiver->posted)
                                : match(m, &receiver->posted, &receiver->unexpected);
    if (m->is_copy) {
        transmit(m);
    }
    if (other != NULL) {
        message *send = is_receive ? other : m;
        send->receive = is_receive ? m : other;
        if (send->has_arrived) {
            deliver(send);
        } else if (!send->is_copy) {
            transmit(send);
        }
    }
}

static operation *start(operation wanted, double time) {
    message *m = zeros(1, sizeof *m);
    message *posted = m;
    m->base = wanted;
    if (wanted.kind == SEND && wanted.bytes < EAGER_BYTES) {
        posted = zeros(1, sizeof *m + wanted.bytes);
        *posted = (message){.base = wanted, .is_copy = true};
        posted->base.data = wanted.data ? memcpy(posted + 1, wanted.data, wanted.bytes) : NULL;
        complete(m);
    }
    schedule(time, post, posted);
    return &m->base;
}

static void run(int rank_count, void (*rank_main)(int rank)) {
    const size_t count = (size_t)rank_count;
    stacks = mmap(NULL, count * STACK_BYTES, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(stacks != MAP_FAILED, "out of memory");
    job_main = rank_main;
    processes = zeros(count, sizeof *processes);
    link_free_at = zeros(count, sizeof *link_free_at);
    for (size_t rank = 0; rank < count; rank++) {
        schedule(0, launch, &processes[rank]);
    }
    while (event_count > 0) {
        const event next = take_first_event();
        present = next.time;
        next.happen(next.subject);
    }
}

const engine clock_engine = {run, now, start, advance, await_operation, suspend, resume};
