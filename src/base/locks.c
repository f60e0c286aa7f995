#include "base/locks.h"

static pthread_mutex_t mutexes[] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                    PTHREAD_MUTEX_INITIALIZER};
_Static_assert(sizeof mutexes / sizeof(pthread_mutex_t) == LOCK_COUNT, "one mutex for each lock");

static _Thread_local unsigned depths[LOCK_COUNT];
unsigned forks_so_far;

static lru_list object_locks;
static pthread_mutex_t object_locks_mutex = PTHREAD_MUTEX_INITIALIZER;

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

void object_lock_create(object_lock *lock) {
    pthread_mutex_init(&lock->mutex, NULL);
    pthread_mutex_lock(&object_locks_mutex);
    lru_add(&object_locks, &lock->link);
    pthread_mutex_unlock(&object_locks_mutex);
}

void object_lock_destroy(object_lock *lock) {
    pthread_mutex_lock(&object_locks_mutex);
    lru_remove(&object_locks, &lock->link);
    pthread_mutex_unlock(&object_locks_mutex);
    pthread_mutex_destroy(&lock->mutex);
}

static void for_each_object_lock(void (*act)(object_lock *)) {
    for (lru_link *link = object_locks.oldest; link != NULL; link = link->newer) {
        act(LRU_ENTRY(link, object_lock, link));
    }
}

static void take_all(void) {
    for (int lock = 0; lock < LOCK_COUNT; lock++) {
        lock_take((process_lock)lock);
    }
    pthread_mutex_lock(&object_locks_mutex);
    for_each_object_lock(object_lock_take);
}

static void release_all(void) {
    for_each_object_lock(object_lock_release);
    pthread_mutex_unlock(&object_locks_mutex);
    for (int lock = LOCK_COUNT; lock-- > 0;) {
        lock_release((process_lock)lock);
    }
}

static void release_all_in_child(void) {
    forks_so_far++;
    release_all();
}

__attribute__((constructor)) static void prepare_for_fork(void) {
    pthread_atfork(take_all, release_all, release_all_in_child);
}
