/* Waiting for other ranks. MPI's own waits spin, and so take a core from the ranks that still work
 * and from the file system's client. They also leave pending reads standing still. */
#ifndef H5READER_RANKS_WAITING_H
#define H5READER_RANKS_WAITING_H

#include "ranks/transport.h"

#include <pthread.h>
#include <stdatomic.h>

/* In seconds. The short one is for a rank that others wait for, as they do while it moves a large
 * message. */
#define LONG_SLEEP 1e-3
#define SHORT_SLEEP 1e-4

/* Starts as zeros. */
typedef struct {
    unsigned polls;
    double start;
} idleness;

/* Call it between polls. Unless the last one `has_moved` something, it returns at once at first,
 * then yields, and then sleeps for a small part of the time that has passed. So waiting adds little
 * to a short delay or to a long one. */
void back_off(const transport *t, idleness *idle, bool has_moved, double longest_sleep);

/* Work that other ranks depend on, and that goes on after the call that started it. Every wait
 * advances it, since the rank that is waited for may in turn be polling for it. The tasks of one
 * `line` run one after another. Set the first member, and zero the rest. */
typedef struct pending_task {
    bool (*advance)(struct pending_task *self, bool *has_moved); /* returns whether it is done */
    const void *line;
    uint64_t thread;
    bool is_listed, is_busy;
    struct pending_task *next;
} pending_task;

/* The tasks of all readers, oldest first. The mutex is not held while one advances. */
typedef struct {
    pthread_mutex_t mutex;
    pending_task *first;
    atomic_size_t count;
    _Atomic uint64_t threads;
} task_list;

/* That of this process. A simulation of many ranks gives each its own. */
extern task_list pending_tasks;

void task_enqueue(pending_task *task);
bool task_is_done(const pending_task *task);

/* Takes it off its line, done or not. */
void task_withdraw(pending_task *task);

/* Advances the tasks of `line`, and those that this thread has started. Returns whether some are
 * left. The thread's last failure is kept. */
bool tasks_advance(const void *line, bool *has_moved);

#endif
