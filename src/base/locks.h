/* The process-wide locks. fork() waits for all of them, so that the child finds none held by a
 * thread that it does not have. */
#ifndef H5READER_BASE_LOCKS_H
#define H5READER_BASE_LOCKS_H

/* A thread that holds one may take only those after it. It may take the same one again. */
typedef enum { LOCK_REGISTRY, LOCK_HDF5, LOCK_STORAGE, LOCK_CACHE, LOCK_COUNT } process_lock;

/* Both return how many times this thread holds the lock afterwards. */
unsigned lock_take(process_lock lock);
unsigned lock_release(process_lock lock);
unsigned lock_depth(process_lock lock);

/* Changes in the child of a fork. Threads that started under another value do not exist there. */
unsigned fork_generation(void);

#endif
