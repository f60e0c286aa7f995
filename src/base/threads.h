/* Starting threads. */
#ifndef H5READER_BASE_THREADS_H
#define H5READER_BASE_THREADS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

enum { MAX_THREADS = 256 };

/* False if it cannot start. The application's signals stay with the application's threads. */
bool start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* Runs tasks 0 to count - 1 on up to `workers` threads, of which the caller's is one. */
void run_in_parallel(size_t workers, size_t count, void (*task)(void *context, size_t index),
                     void *context);

#endif
