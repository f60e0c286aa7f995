/* Preloaded into MPICH jobs by the launcher. MPICH on UCX spins without ever yielding, so with more
 * ranks than cores each message waits out a whole time slice. */
#include <dlfcn.h>
#include <sched.h>

unsigned ucp_worker_progress(void *worker) {
    static _Thread_local unsigned (*progress)(void *);
    if (!progress) {
        *(void **)&progress = dlsym(RTLD_NEXT, "ucp_worker_progress");
    }
    unsigned events = progress(worker);
    if (events == 0) {
        sched_yield();
    }
    return events;
}
