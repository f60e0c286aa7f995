/* Locks, of the process and of single objects. fork() waits for all of them, so that the child
 * finds none held by a thread that it does not have. */
#ifndef H5READER_BASE_LOCKS_H
#define H5READER_BASE_LOCKS_H

#include "base/lru.h"

#include <pthread.h>

/* A thread that holds one may take only those after it. It may take the same one again. */
typedef enum { LOCK_REGISTRY, LOCK_HDF5, LOCK_STORAGE, LOCK_COUNT } process_lock;

/* Both return how many times this thread holds the lock afterwards. */
unsigned lock_take(process_lock lock);
unsigned lock_release(process_lock lock);
unsigned lock_depth(process_lock lock);

/* An object's own mutex. Hold it briefly, and take no other lock meanwhile. It must not move
 * between its creation and its destruction. */
typedef struct {
    pthread_mutex_t mutex;
    lru_link link;
} object_lock;

void object_lock_create(object_lock *lock);
void object_lock_destroy(object_lock *lock);

static inline void object_lock_take(object_lock *lock) {
    pthread_mutex_lock(&lock->mutex);
}

static inline void object_lock_release(object_lock *lock) {
    pthread_mutex_unlock(&lock->mutex);
}

/* Changes in the child of a fork. Threads that started under another value do not exist there. */
extern unsigned forks_so_far;

static inline unsigned fork_generation(void) {
    return forks_so_far;
}

#endif
