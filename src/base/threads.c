#include "base/threads.h"

#include "base/arithmetic.h"

#include <signal.h>
#include <stdatomic.h>

bool start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool has_started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return has_started;
}

typedef struct {
    void (*task)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
} task_list;

static void *run_tasks(void *list) {
    task_list *tasks = list;
    for (size_t i = 0; (i = atomic_fetch_add(&tasks->next, 1)) < tasks->count;) {
        tasks->task(tasks->context, i);
    }
    return NULL;
}

void run_in_parallel(size_t workers, size_t count, void (*task)(void *context, size_t index),
                     void *context) {
    task_list tasks = {task, context, count, 0};
    pthread_t threads[MAX_THREADS];
    size_t started = 0;
    while (started + 1 < smaller(smaller(workers, count), MAX_THREADS) &&
           start_thread(&threads[started], run_tasks, &tasks)) {
        started++;
    }
    run_tasks(&tasks);
    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
}
