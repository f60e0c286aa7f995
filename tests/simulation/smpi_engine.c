/* SimGrid's SMPI as the engine. It matches the messages, and shares each link fairly among them. */
#include "engine.h"
#include "model.h"

#include <limits.h>
#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <simgrid/semaphore.h>
#include <smpi/smpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    MPI_Comm job; /* a duplicate: SMPI 3.32 crashes on receives from any rank of MPI_COMM_WORLD */
    MPI_Request *requests;
    operation **operations;
    int count, capacity;
    bool has_news;
    sg_sem_t turn;
} process;

static process *processes;
static void (*job_main)(int rank);

static process *own_process(void) {
    return sg_actor_self_get_data();
}

/* Stands in for the data of messages that have none. SMPI neither backs nor copies it. */
static void *placeholder(void) {
    static void *block;
    return block = block != NULL ? block : SMPI_SHARED_MALLOC(INT_MAX);
}

static void sleep_until(double time) {
    /* Anything shorter is below SimGrid's precision. */
    if (time > simgrid_get_clock() + 2e-9) {
        sg_actor_sleep_for(time - simgrid_get_clock());
    }
}

static MPI_Request *add_request(process *p, operation *o) {
    if (p->count == p->capacity) {
        p->capacity = 2 * p->capacity + 8;
        p->requests = reallocarray(p->requests, (size_t)p->capacity, sizeof(MPI_Request));
        p->operations = reallocarray(p->operations, (size_t)p->capacity, sizeof(operation *));
        require(p->requests != NULL && p->operations != NULL, "out of memory");
    }
    p->operations[p->count] = o;
    return &p->requests[p->count++];
}

static operation *start(operation wanted, double time) {
    process *p = own_process();
    operation *o = zeros(1, sizeof *o);
    *o = wanted;
    void *data = o->data != NULL ? o->data : placeholder();
    int bytes = (int)o->bytes;
    sleep_until(time);
    if (o->kind == RECEIVE) {
        MPI_Irecv(data, bytes, MPI_BYTE, o->from < 0 ? MPI_ANY_SOURCE : o->from, o->tag, p->job,
                  add_request(p, o));
    } else if (o->kind == SEND && bytes < EAGER_BYTES) {
        MPI_Send(data, bytes, MPI_BYTE, o->to, o->tag, p->job);
        o->is_done = p->has_news = true;
    } else {
        MPI_Issend(data, bytes, MPI_BYTE, o->to, o->tag, p->job, add_request(p, o));
    }
    return o;
}

static void complete(process *p, int index, MPI_Status *status) {
    operation *o = p->operations[index];
    if (o->kind == RECEIVE) {
        int bytes = 0;
        require(status->MPI_ERROR == MPI_SUCCESS, "a message is longer than its receive");
        MPI_Get_count(status, MPI_BYTE, &bytes);
        o->from = status->MPI_SOURCE;
        o->bytes = (size_t)bytes;
    }
    o->is_done = p->has_news = true;
    p->count--;
    p->requests[index] = p->requests[p->count];
    p->operations[index] = p->operations[p->count];
}

static void advance(double time) {
    process *p = own_process();
    sleep_until(time);
    for (int found = 1; found && p->count > 0;) {
        int index = MPI_UNDEFINED;
        MPI_Status status;
        MPI_Testany(p->count, p->requests, &index, &found, &status);
        found = found && index != MPI_UNDEFINED;
        if (found) {
            complete(p, index, &status);
        }
    }
}

static void await_operation(void) {
    process *p = own_process();
    if (!p->has_news) {
        int index = MPI_UNDEFINED;
        MPI_Status status;
        require(p->count > 0, "a rank waits, but has no message under way");
        MPI_Waitany(p->count, p->requests, &index, &status);
        complete(p, index, &status);
    }
    p->has_news = false;
}

static void suspend(void) {
    sg_sem_acquire(own_process()->turn);
}

static void resume(int rank) {
    sg_sem_release(processes[rank].turn);
}

static void actor_main(int argc, char **argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &processes[rank].job);
    sg_actor_self_set_data(&processes[rank]);
    job_main(rank);
}

/* SimGrid's C interface takes the machine, and the ranks' places on it, only from XML files. */
static void load(void (*loader)(const char *), void (*describe)(FILE *, int), int rank_count) {
    char path[] = "/tmp/h5reader-simulation-XXXXXX.xml";
    FILE *file = fdopen(mkstemps(path, 4), "w");
    require(file != NULL, "cannot write %s", path);
    (void)fputs("<?xml version='1.0'?>\n"
                "<!DOCTYPE platform SYSTEM 'https://simgrid.org/simgrid.dtd'>\n"
                "<platform version='4.1'>\n",
                file);
    describe(file, rank_count);
    require(fputs("</platform>\n", file) >= 0 && fclose(file) == 0, "cannot write %s", path);
    loader(path);
    unlink(path);
}

static void describe_machine(FILE *file, int rank_count) {
    (void)fprintf(file,
                  "<cluster id='machine' prefix='node' suffix='' radical='0-%d' speed='1Gf' "
                  "core='%d' bw='%gBps' lat='%gs' sharing_policy='SPLITDUPLEX' "
                  "loopback_bw='%gBps' loopback_lat='%gs'/>\n",
                  host_of(rank_count - 1), RANKS_A_NODE, LINK_RATE, LINK_LATENCY / 2, IN_NODE_RATE,
                  IN_NODE_LATENCY);
}

static void describe_ranks(FILE *file, int rank_count) {
    for (int rank = 0; rank < rank_count; rank++) {
        (void)fprintf(file,
                      "<actor host='node%d' function='job'><prop id='instance_id' value='job'/>"
                      "<prop id='rank' value='%d'/></actor>\n",
                      host_of(rank), rank);
    }
}

static void run(int rank_count, void (*rank_main)(int rank)) {
    char eager[64];
    char detached[64];
    char stack[64];
    (void)snprintf(eager, sizeof eager, "--cfg=smpi/async-small-thresh:%d", EAGER_BYTES);
    (void)snprintf(detached, sizeof detached, "--cfg=smpi/send-is-detached-thresh:%d", EAGER_BYTES);
    (void)snprintf(stack, sizeof stack, "--cfg=contexts/stack-size:%d", STACK_BYTES / 1024);
    /* A message takes its latency and its bytes, with none of the corrections that suit TCP. */
    const char *arguments[] = {"simulate",
                               "--log=root.thres:error",
                               "--cfg=network/model:CM02",
                               "--cfg=network/crosstraffic:0",
                               "--cfg=network/TCP-gamma:0",
                               "--cfg=smpi/privatization:no",
                               "--cfg=smpi/simulate-computation:no",
                               "--cfg=smpi/test:0",
                               eager,
                               detached,
                               stack,
                               NULL};
    int count = (int)(sizeof arguments / sizeof *arguments) - 1;
    smpi_init_options();
    simgrid_init(&count, (char **)arguments);
    SMPI_init();
    load(simgrid_load_platform, describe_machine, rank_count);
    SMPI_app_instance_register("job", actor_main, rank_count);
    load(simgrid_load_deployment, describe_ranks, rank_count);

    job_main = rank_main;
    processes = zeros((size_t)rank_count, sizeof *processes);
    for (int rank = 0; rank < rank_count; rank++) {
        processes[rank].turn = sg_sem_init(0);
    }
    simgrid_run();
}

const engine smpi_engine = {run,   simgrid_get_clock, start, advance, await_operation, suspend,
                            resume};
