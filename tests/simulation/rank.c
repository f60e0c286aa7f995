#include "rank.h"
#include "model.h"

#include <link.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

rank_state *self;
int rank_count, job_size;

static const engine *world;
static void (*job_main)(void);

/* The ranks share a thread, so each keeps a copy of the program's thread-local variables, which
 * include the library's. Its list of pending tasks is swapped likewise. */
static struct {
    char *live, *initial;
    size_t bytes;
} locals;

void stop(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("simulate: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputs("\n", stderr);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

void *zeros(size_t count, size_t size) {
    void *block = calloc(count > 0 ? count : 1, size);
    require(block != NULL, "out of memory");
    return block;
}

/* The program itself comes first. */
static int find_locals(struct dl_phdr_info *program, size_t size, void *unused) {
    (void)size, (void)unused;
    for (int i = 0; i < program->dlpi_phnum; i++) {
        if (program->dlpi_phdr[i].p_type == PT_TLS) {
            locals.live = program->dlpi_tls_data;
            locals.bytes = program->dlpi_phdr[i].p_memsz;
            locals.initial = memcpy(zeros(locals.bytes, 1), locals.live, locals.bytes);
        }
    }
    return 1;
}

/* Call it after each call of the engine, during which other ranks may have run. */
static void become(rank_state *rank) {
    if (self != rank) {
        if (self != NULL) {
            memcpy(self->thread_locals, locals.live, locals.bytes);
            memcpy(&self->tasks, &pending_tasks, sizeof pending_tasks);
        }
        memcpy(&pending_tasks, &rank->tasks, sizeof pending_tasks);
        memcpy(locals.live, rank->thread_locals, locals.bytes);
        self = rank;
    }
}

static void start_rank(int rank) {
    static meeting end;
    rank_state *own = zeros(1, sizeof *own + locals.bytes);
    own->rank = rank;
    own->clock = world->now();
    memcpy(own->thread_locals, locals.initial, locals.bytes);
    become(own);
    job_main();
    meet(&end, rank_count, NULL, NULL);
    /* Tidying up would take longer than some runs do. */
    _exit(fflush(stdout) != 0);
}

void run_ranks(const engine *on, void (*rank_main)(void)) {
    world = on;
    job_main = rank_main;
    dl_iterate_phdr(find_locals, NULL);
    on->run(rank_count, start_rank);
    stop("deadlock: the ranks wait for one another");
}

/* The library times its requests. Being hidden, this serves the library and no other. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("hidden"))) int clock_gettime(clockid_t clock, struct timespec *time) {
    (void)clock;
    const double seconds = self != NULL ? self->clock : 0;
    *time = (struct timespec){(time_t)seconds, (long)(1e9 * fmod(seconds, 1))};
    return 0;
}

void catch_up(void) {
    rank_state *own = self;
    if (own->polled_at != own->clock) {
        world->advance(own->clock);
        become(own);
        own->polled_at = own->clock = fmax(own->clock, world->now());
    }
}

operation *start_operation(operation wanted) {
    rank_state *own = self;
    own->clock = fmax(own->clock, own->woken_at) + MESSAGE_OVERHEAD;
    if (wanted.kind == RECEIVE) {
        own->done.received++;
    } else {
        own->done.sent++;
        own->done.bytes_sent += (double)wanted.bytes;
        own->clock += (double)wanted.bytes / COPY_RATE;
    }
    operation *started = world->start(wanted, own->clock);
    become(own);
    return started;
}

bool test_operation(const operation *o) {
    if (self->clock < self->woken_at) {
        return false;
    }
    if (!o->is_done) {
        catch_up();
    }
    if (o->is_done && o->kind == RECEIVE) {
        self->clock += (double)o->bytes / COPY_RATE;
    }
    return o->is_done;
}

/* To run every poll of every rank in the engine would take days. So a rank that pauses waits there
 * for its next operation, and the library then polls in vain until its clock reaches that time. The
 * rank so wakes just when the library's own rule for sleeping would have woken it. */
void pause_for(double seconds) {
    rank_state *own = self;
    if (own->clock >= own->woken_at) {
        catch_up();
        world->await_operation();
        become(own);
        own->woken_at = world->now();
    }
    /* One yield stands for up to 50 microseconds of them. */
    own->clock = seconds > 0 ? own->clock + seconds + TIMER_SLACK
                             : fmin(fmax(own->woken_at, own->clock + 1e-7), own->clock + 5e-5);
}

void meet(meeting *m, int size, void (*act)(void *context), void *context) {
    rank_state *own = self;
    catch_up();
    if (m->arrived == 0) {
        m->ranks = zeros((size_t)size, sizeof *m->ranks);
    }
    m->ranks[m->arrived++] = own->rank;
    if (m->arrived < size) {
        world->suspend();
    } else {
        if (act != NULL) {
            act(context);
        }
        int *others = m->ranks;
        *m = (meeting){0};
        for (int i = 0; i < size - 1; i++) {
            world->resume(others[i]);
        }
        free(others);
    }
    become(own);
    own->clock = fmax(own->clock, world->now());
}

double engine_time(void) {
    return world->now();
}
