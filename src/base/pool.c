#include "base/pool.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

typedef struct {
    pool *owner;
    pthread_t thread;
} member;

struct pool {
    pthread_mutex_t mutex;
    pthread_cond_t work_posted, work_done;
    bool closing;
    size_t started, busy;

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

static pool *pool_create(void) {
    pool *p = allocate_zeroed(1, sizeof *p);
    if (p != NULL) {
        pthread_mutex_init(&p->mutex, NULL);
        pthread_cond_init(&p->work_posted, NULL);
        pthread_cond_init(&p->work_done, NULL);
    }
    return p;
}

h5reader_status pool_run(pool **threads, size_t workers, size_t count, pool_task task,
                         void *context) {
    workers = smaller(smaller(workers, count), MAX_THREADS);
    if (workers <= 1) {
        for (size_t i = 0; i < count; i++) {
            TRY(task(context, i, 0));
        }
        return H5READER_OK;
    }
    if (*threads == NULL) {
        *threads = pool_create();
    }
    pool *p = *threads;
    TRY(allocated(p));

    pthread_mutex_lock(&p->mutex);
    p->task = task;
    p->context = context;
    p->workers = workers;
    p->count = count;
    p->grain = clamped(count / (workers * 64), 1, 16);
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
    return failure_raise(&p->first_failure);
}

size_t pool_size(const pool *threads) {
    return threads == NULL ? 1 : threads->started + 1;
}

void pool_free(pool *threads) {
    if (threads == NULL) {
        return;
    }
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
