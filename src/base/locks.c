#include "base/locks.h"

#include <pthread.h>

static pthread_mutex_t mutexes[] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                    PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
_Static_assert(sizeof mutexes / sizeof(pthread_mutex_t) == LOCK_COUNT, "one mutex for each lock");

static _Thread_local unsigned depths[LOCK_COUNT];
static unsigned generation;

unsigned lock_take(process_lock lock) {
    if (depths[lock] == 0) {
        pthread_mutex_lock(&mutexes[lock]);
    }
    return ++depths[lock];
}

unsigned lock_release(process_lock lock) {
    if (--depths[lock] == 0) {
        pthread_mutex_unlock(&mutexes[lock]);
    }
    return depths[lock];
}

unsigned lock_depth(process_lock lock) {
    return depths[lock];
}

unsigned fork_generation(void) {
    return generation;
}

static void take_all(void) {
    for (int lock = 0; lock < LOCK_COUNT; lock++) {
        lock_take((process_lock)lock);
    }
}

static void release_all(void) {
    for (int lock = LOCK_COUNT; lock-- > 0;) {
        lock_release((process_lock)lock);
    }
}

static void release_all_in_child(void) {
    generation++;
    release_all();
}

__attribute__((constructor)) static void prepare_for_fork(void) {
    pthread_atfork(take_all, release_all, release_all_in_child);
}
