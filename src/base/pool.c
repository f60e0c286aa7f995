#include "base/pool.h"

#include "base/arithmetic.h"
#include "base/locks.h"
#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

typedef struct {
    pool *owner;
    pthread_t thread;
} member;

struct pool {
    unsigned generation; /* of the process that its threads belong to */
    bool is_running;     /* these three change under LOCK_CACHE */
    size_t lent_workers;
    pool *next_lent;

    pthread_mutex_t mutex;
    pthread_cond_t work_posted, work_done;
    bool closing;
    atomic_size_t started;
    size_t busy;

    pool_task task;
    void *context;
    size_t workers, count, grain;
    atomic_size_t next;
    failure first_failure;

    member members[MAX_THREADS];
};

static void run_tasks(pool *p, size_t worker) {
    size_t first = 0;
    while ((first = atomic_fetch_add(&p->next, p->grain)) < p->count) {
        for (size_t i = first; i < smaller(first + p->grain, p->count); i++) {
            h5reader_status status = p->task(p->context, i, worker);
            if (status != H5READER_OK) {
                atomic_store(&p->next, p->count);
                pthread_mutex_lock(&p->mutex);
                failure_keep_first(&p->first_failure, status);
                pthread_mutex_unlock(&p->mutex);
                return;
            }
        }
    }
}

static void *serve(void *argument) {
    pool *p = ((member *)argument)->owner;
    size_t worker = (size_t)((member *)argument - p->members) + 1;
    pthread_mutex_lock(&p->mutex);
    while (!p->closing) {
        if (worker >= p->workers || atomic_load(&p->next) >= p->count) {
            pthread_cond_wait(&p->work_posted, &p->mutex);
            continue;
        }
        p->busy++;
        pthread_mutex_unlock(&p->mutex);
        run_tasks(p, worker);
        pthread_mutex_lock(&p->mutex);
        p->busy--;
        pthread_cond_signal(&p->work_done);
    }
    pthread_mutex_unlock(&p->mutex);
    return NULL;
}

/* A thread that cannot start only costs speed. The application's signals stay with its threads. */
static void start_threads(pool *p, size_t wanted) {
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    for (; p->started < wanted; p->started++) {
        member *m = &p->members[p->started];
        m->owner = p;
        if (pthread_create(&m->thread, NULL, serve, m) != 0) {
            break;
        }
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static pool *lent_pools;

/* Also forgets the threads, and the run, of the process that this one was forked from. */
static void start_afresh(pool *p) {
    pthread_mutex_init(&p->mutex, NULL);
    pthread_cond_init(&p->work_posted, NULL);
    pthread_cond_init(&p->work_done, NULL);
    p->generation = fork_generation();
    p->started = p->busy = p->count = 0;
    p->is_running = false;
}

static h5reader_status provide(pool **threads) {
    if (*threads == NULL) {
        *threads = allocate_zeroed(1, sizeof **threads);
        TRY(allocated(*threads));
        start_afresh(*threads);
    }
    return H5READER_OK;
}

/* False if another thread is running it. */
static bool try_to_take(pool *p) {
    lock_take(LOCK_CACHE);
    if (p->generation != fork_generation()) {
        start_afresh(p);
    }
    bool was_idle = !p->is_running;
    p->is_running = true;
    lock_release(LOCK_CACHE);
    return was_idle;
}

static h5reader_status run_alone(size_t count, pool_task task, void *context) {
    for (size_t i = 0; i < count; i++) {
        TRY(task(context, i, 0));
    }
    return H5READER_OK;
}

static h5reader_status run_taken(pool *p, size_t workers, size_t count, pool_task task,
                                 void *context) {
    pthread_mutex_lock(&p->mutex);
    p->task = task;
    p->context = context;
    p->workers = workers;
    p->count = count;
    p->grain = clamped(count / (workers * 64), 1, 16);
    p->first_failure.status = H5READER_OK;
    atomic_store(&p->next, 0);
    pthread_cond_broadcast(&p->work_posted);
    pthread_mutex_unlock(&p->mutex);
    if (p->started < workers - 1) {
        start_threads(p, workers - 1);
    }
    run_tasks(p, 0);
    pthread_mutex_lock(&p->mutex);
    while (p->busy > 0) {
        pthread_cond_wait(&p->work_done, &p->mutex);
    }
    pthread_mutex_unlock(&p->mutex);
    h5reader_status status = failure_raise(&p->first_failure);
    lock_take(LOCK_CACHE);
    p->is_running = false;
    lock_release(LOCK_CACHE);
    return status;
}

h5reader_status pool_run(pool **threads, size_t workers, size_t count, pool_task task,
                         void *context) {
    workers = smaller(smaller(workers, count), MAX_THREADS);
    if (workers > 1) {
        TRY(provide(threads));
    }
    return workers > 1 && try_to_take(*threads) ? run_taken(*threads, workers, count, task, context)
                                                : run_alone(count, task, context);
}

h5reader_status pool_lend(pool **threads, size_t workers) {
    if (workers <= 1) {
        return H5READER_OK;
    }
    TRY(provide(threads));
    lock_take(LOCK_CACHE);
    (*threads)->lent_workers = smaller(workers, MAX_THREADS);
    (*threads)->next_lent = lent_pools;
    lent_pools = *threads;
    lock_release(LOCK_CACHE);
    return H5READER_OK;
}

void run_on_lent_threads(size_t count, pool_task task, void *context) {
    lock_take(LOCK_CACHE);
    pool *p = count > 1 ? lent_pools : NULL;
    while (p != NULL && !try_to_take(p)) {
        p = p->next_lent;
    }
    lock_release(LOCK_CACHE);
    (void)(p != NULL ? run_taken(p, smaller(p->lent_workers, count), count, task, context)
                     : run_alone(count, task, context));
}

/* Waking a thread takes about a tenth of what it is given to do. */
size_t workers_for(uint64_t cost, size_t most) {
    return clamped(cost / (512 * KIB), 1, most);
}

size_t pool_size(const pool *threads) {
    return threads == NULL ? 1 : threads->started + 1;
}

static void stop_lending(pool *p) {
    lock_take(LOCK_CACHE);
    pool **link = &lent_pools;
    while (*link != NULL && *link != p) {
        link = &(*link)->next_lent;
    }
    *link = *link != NULL ? p->next_lent : NULL;
    lock_release(LOCK_CACHE);
    while (!try_to_take(p)) { /* another thread is sorting */
        sched_yield();
    }
}

void pool_free(pool *threads) {
    if (threads == NULL) {
        return;
    }
    stop_lending(threads);
    pthread_mutex_lock(&threads->mutex);
    threads->closing = true;
    pthread_cond_broadcast(&threads->work_posted);
    pthread_mutex_unlock(&threads->mutex);
    for (size_t i = 0; i < threads->started; i++) {
        pthread_join(threads->members[i].thread, NULL);
    }
    pthread_cond_destroy(&threads->work_posted);
    pthread_cond_destroy(&threads->work_done);
    pthread_mutex_destroy(&threads->mutex);
    free(threads);
}
