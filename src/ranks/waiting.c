#include "ranks/waiting.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

enum { POLLS_BEFORE_YIELDING = 16 };
#define SECONDS_BEFORE_SLEEPING 1e-3

void back_off(const transport *t, idleness *idle, bool has_moved, double longest_sleep) {
    if (has_moved) {
        *idle = (idleness){0};
    } else if (idle->polls < POLLS_BEFORE_YIELDING) {
        idle->start = ++idle->polls == POLLS_BEFORE_YIELDING ? t->kind->now(t) : 0;
    } else {
        double waited = t->kind->now(t) - idle->start;
        t->kind->pause(t, waited < SECONDS_BEFORE_SLEEPING ? 0 : fmin(waited / 32, longest_sleep));
    }
}

/* The tasks of all readers, oldest first. The mutex is not held while one advances. */
static struct {
    pthread_mutex_t mutex;
    pending_task *first;
    atomic_size_t count;
    _Atomic uint64_t threads;
} tasks = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* Unlike a pthread_t, it is never reused. */
static uint64_t thread_number(void) {
    static _Thread_local uint64_t number;
    return number != 0 ? number : (number = ++tasks.threads);
}

static pending_task **link_to(const pending_task *task) {
    pending_task **link = &tasks.first;
    while (*link != task) {
        link = &(*link)->next;
    }
    return link;
}

static void unlist(pending_task *task) {
    *link_to(task) = task->next;
    task->is_listed = false;
    tasks.count--;
}

void task_enqueue(pending_task *task) {
    pthread_mutex_lock(&tasks.mutex);
    task->thread = thread_number();
    task->is_listed = true;
    *link_to(NULL) = task;
    tasks.count++;
    pthread_mutex_unlock(&tasks.mutex);
}

bool task_is_done(const pending_task *task) {
    pthread_mutex_lock(&tasks.mutex);
    bool is_done = !task->is_listed;
    pthread_mutex_unlock(&tasks.mutex);
    return is_done;
}

void task_withdraw(pending_task *task) {
    for (bool is_listed = true; is_listed;) {
        pthread_mutex_lock(&tasks.mutex);
        if (task->is_listed && !task->is_busy) {
            unlist(task);
        }
        is_listed = task->is_listed;
        pthread_mutex_unlock(&tasks.mutex);
    }
}

static bool leads_its_line(const pending_task *task) {
    const pending_task *earlier = tasks.first;
    while (earlier->line != task->line) {
        earlier = earlier->next;
    }
    return earlier == task;
}

bool tasks_advance(const void *line, bool *has_moved) {
    if (tasks.count == 0) {
        return false;
    }
    failure kept = *last_failure();
    bool are_left = false;
    pthread_mutex_lock(&tasks.mutex);
    for (pending_task *task = tasks.first; task != NULL; task = task->next) {
        if ((task->line != line && task->thread != thread_number()) || !leads_its_line(task)) {
            continue;
        }
        bool is_done = false;
        if (!task->is_busy) {
            task->is_busy = true;
            pthread_mutex_unlock(&tasks.mutex);
            is_done = task->advance(task, has_moved);
            pthread_mutex_lock(&tasks.mutex);
            task->is_busy = false;
        }
        if (is_done) {
            unlist(task);
        }
        are_left |= !is_done;
    }
    pthread_mutex_unlock(&tasks.mutex);
    *last_failure() = kept;
    return are_left;
}
