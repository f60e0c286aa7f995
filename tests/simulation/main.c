/* Runs one workload on simulated ranks, and prints its time and counts as a JSON object.
 *
 *     simulate smpi|clock RANKS WORKLOAD together|alone|broadcast [OPTIONS]
 *
 * With no arguments, it lists the workloads. tests/simulation/run is the command for people. */
#include "model.h"
#include "workloads.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* The defaults that a rank has on a large node of a Lustre machine, whatever machine this is. */
#define SITE_OPTIONS                                                                               \
    "file_system=lustre,block_size=1MiB,mpi_io=false,threads=1,concurrent_requests=1,buffer_size=" \
    "64MiB,cache_size=64MiB"

typedef enum { TOGETHER, ALONE, BROADCAST, WAY_COUNT } way;

stored_file input = {.made_up_from = UINT64_MAX};

static const workload *chosen;
static way chosen_way;
static const char *more_options = "";

static meeting everyone;
static double last_start, last_end;
static counts total, most;

static void empty_all_caches(void *unused) {
    (void)unused;
    empty_caches();
}

void begin_timing(double delay) {
    meet(&everyone, rank_count, empty_all_caches, NULL);
    self->done = (counts){0};
    self->clock += self->rank == rank_count - 1 ? delay : 0;
    last_start = fmax(last_start, self->clock);
}

void end_timing(uint64_t bytes) {
    if (chosen_way == BROADCAST) {
        broadcast_placeholder(bytes);
    }
    last_end = fmax(last_end, self->clock);
    const double stands_for = (double)job_size / rank_count;
    total.requests += stands_for * self->done.requests;
    total.bytes_read += stands_for * self->done.bytes_read;
    total.opens += stands_for * self->done.opens;
    total.sent += self->done.sent;
    most.requests = fmax(most.requests, self->done.requests);
    most.sent = fmax(most.sent, self->done.sent);
    most.bytes_sent = fmax(most.bytes_sent, self->done.bytes_sent);
    most.received = fmax(most.received, self->done.received);
    meet(&everyone, rank_count, NULL, NULL);
}

static void print_result(void *unused) {
    (void)unused;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf(
        "{\"ms\": %.4f, \"requests\": %.0f, \"most_requests\": %.0f, \"mb_read\": %.3f, \"opens\": "
        "%.0f, "
        "\"messages\": %.0f, \"most_sent\": %.0f, \"most_received\": %.0f, \"most_mb_sent\": %.3f, "
        "\"process_mb\": %ld}\n",
        1e3 * (last_end - last_start), total.requests, most.requests, total.bytes_read / 1e6,
        total.opens, total.sent, most.sent, most.received, most.bytes_sent / 1e6,
        usage.ru_maxrss / 1000);
}

static void rank_main(void) {
    char options[1024];
    (void)snprintf(options, sizeof options, SITE_OPTIONS ",backend=%s%s%s",
                   chosen_way == ALONE ? "serial" : "auto", *more_options ? "," : "", more_options);
    h5reader *reader = chosen_way == TOGETHER
                           ? h5reader_create_from_handle(H5READER_MPI_OTHER, 0, options)
                           : h5reader_create(options);
    require(reader != NULL, "%s", h5reader_error_message());
    if (chosen_way != BROADCAST) {
        const int part = (job_size - rank_count) / 2 + self->rank;
        chosen->read((share){reader, (uint64_t)part, (uint64_t)job_size});
    } else if (self->rank == 0) {
        chosen->read((share){reader, 0, 1});
    } else {
        begin_timing(0);
        end_timing(0);
    }
    h5reader_destroy(reader);
    /* Only now has every rank checked its values. */
    meet(&everyone, rank_count, print_result, NULL);
}

static void write_input(void) {
    char path[] = "/tmp/h5reader-simulation-XXXXXX";
    input.descriptor = mkstemp(path);
    require(input.descriptor >= 0, "cannot write %s", path);
    chosen->write(path);
    input.size = (uint64_t)lseek(input.descriptor, 0, SEEK_END);
    unlink(path);
}

int main(int argc, char **argv) {
    static const char *const ways[WAY_COUNT] = {"together", "alone", "broadcast"};
    if (argc < 5) {
        for (const workload *w = workloads; w->name != NULL; w++) {
            printf("%s\t%s\n", w->name, w->description);
        }
        return 0;
    }
    for (chosen = workloads; chosen->name != NULL && strcmp(chosen->name, argv[3]) != 0;) {
        chosen++;
    }
    while (chosen_way < WAY_COUNT && strcmp(ways[chosen_way], argv[4]) != 0) {
        chosen_way++;
    }
    job_size = (int)strtol(argv[2], NULL, 10);
    require(chosen->name != NULL && chosen_way < WAY_COUNT && job_size > 0, "bad arguments");
    /* Nodes whose ranks read alone all do alike, so the middle one stands for them. */
    rank_count = chosen_way == ALONE && job_size > RANKS_A_NODE ? RANKS_A_NODE : job_size;
    more_options = argc > 5 ? argv[5] : "";
    /* Huge pages would fill the parts of stacks and buffers that ranks never touch. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    write_input();
    run_ranks(strcmp(argv[1], "smpi") == 0 ? &smpi_engine : &clock_engine, rank_main);
}
