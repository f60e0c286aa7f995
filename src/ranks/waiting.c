#include "ranks/waiting.h"

#include <math.h>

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

task_list pending_tasks = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* Unlike a pthread_t, it is never reused. */
static uint64_t thread_number(void) {
    static _Thread_local uint64_t number;
    return number != 0 ? number : (number = ++pending_tasks.threads);
}

static pending_task **link_to(const pending_task *task) {
    pending_task **link = &pending_tasks.first;
    while (*link != task) {
        link = &(*link)->next;
    }
    return link;
}

static void unlist(pending_task *task) {
    *link_to(task) = task->next;
    task->is_listed = false;
    pending_tasks.count--;
}

void task_enqueue(pending_task *task) {
    pthread_mutex_lock(&pending_tasks.mutex);
    task->thread = thread_number();
    task->is_listed = true;
    *link_to(NULL) = task;
    pending_tasks.count++;
    pthread_mutex_unlock(&pending_tasks.mutex);
}

bool task_is_done(const pending_task *task) {
    pthread_mutex_lock(&pending_tasks.mutex);
    bool is_done = !task->is_listed;
    pthread_mutex_unlock(&pending_tasks.mutex);
    return is_done;
}

void task_withdraw(pending_task *task) {
    for (bool is_listed = true; is_listed;) {
        pthread_mutex_lock(&pending_tasks.mutex);
        if (task->is_listed && !task->is_busy) {
            unlist(task);
        }
        is_listed = task->is_listed;
        pthread_mutex_unlock(&pending_tasks.mutex);
    }
}

static bool leads_its_line(const pending_task *task) {
    const pending_task *earlier = pending_tasks.first;
    while (earlier->line != task->line) {
        earlier = earlier->next;
    }
    return earlier == task;
}

bool tasks_advance(const void *line, bool *has_moved) {
    if (pending_tasks.count == 0) {
        return false;
    }
    failure kept = *last_failure();
    bool are_left = false;
    pthread_mutex_lock(&pending_tasks.mutex);
    for (pending_task *task = pending_tasks.first; task != NULL; task = task->next) {
        if ((task->line != line && task->thread != thread_number()) || !leads_its_line(task)) {
            continue;
        }
        bool is_done = false;
        if (!task->is_busy) {
            task->is_busy = true;
            pthread_mutex_unlock(&pending_tasks.mutex);
            is_done = task->advance(task, has_moved);
            pthread_mutex_lock(&pending_tasks.mutex);
            task->is_busy = false;
        }
        if (is_done) {
            unlist(task);
        }
        are_left |= !is_done;
    }
    pthread_mutex_unlock(&pending_tasks.mutex);
    *last_failure() = kept;
    return are_left;
}
