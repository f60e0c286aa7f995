/* Every thread runs the same loop: it picks a submission's next task under the queue's lock, and
 * does it without the lock. */
#include "transfer/queue.h"

#include "base/stopping.h"
#include "base/threads.h"
#include "transfer/scheduling.h"
#include "transfer/serving.h"

#include <time.h>

/* How long the caller sleeps at most, with a progress hook to call and with only a stop check. */
enum { HOOK_NANOSECONDS = 100000, STOP_NANOSECONDS = 50000000 };

struct request_queue {
    atomic_size_t references;
    uint64_t buffer_size;
    chunk_cache cache;

    object_lock lock; /* around the rest, and the queue's members of each submission */
    pthread_cond_t has_task, has_news;
    unsigned generation; /* of the process that its threads belong to */
    lru_list submissions;
    uint64_t running_bytes, listed_bytes; /* of those in the background */
    spare_memory spare;
    bool is_closing;
    size_t thread_count, idle_count;
    pthread_t threads[MAX_THREADS];
};

static const worker any_helper = {.takes_any_task = true};

/* Also forgets the threads and the work of the process that this one was forked from. */
static void start_afresh(request_queue *q) {
    pthread_condattr_t clock;
    pthread_condattr_init(&clock);
    pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
    pthread_cond_init(&q->has_task, NULL);
    pthread_cond_init(&q->has_news, &clock);
    pthread_condattr_destroy(&clock);
    q->generation = fork_generation();
    q->submissions = (lru_list){0};
    q->running_bytes = q->thread_count = q->idle_count = 0;
}

static void lock(request_queue *q) {
    object_lock_take(&q->lock);
    if (q->generation != fork_generation()) {
        start_afresh(q);
    }
}

static void unlock(request_queue *q) {
    object_lock_release(&q->lock);
}

/* ---- The queue's threads ---- */

static bool wants_helper(const submission *s) {
    return s->helpers < s->most_helpers && next_task(s, &any_helper).kind != NO_TASK;
}

static void set_linked(submission *s, bool is_linked) {
    if (s->is_linked != is_linked) {
        (is_linked ? lru_add : lru_remove)(&s->queue->submissions, &s->link);
        s->is_linked = is_linked;
    }
}

/* The oldest that wants a helper. Started reads run side by side only while their buffers fit. */
static submission *next_submission(request_queue *q) {
    for (lru_link *link = q->submissions.oldest, *next = NULL; link != NULL; link = next) {
        submission *s = LRU_ENTRY(link, submission, link);
        next = link->newer;
        if (!wants_helper(s)) {
            set_linked(s, false);
        } else if (!s->in_background || s->helpers > 0 || q->running_bytes == 0 ||
                   q->running_bytes + s->buffer_bytes <= q->buffer_size) {
            return s;
        }
    }
    return NULL;
}

static void do_task(submission *s, const worker *w, task t);

static void help(submission *s) {
    request_queue *q = s->queue;
    uint64_t bytes = s->in_background ? s->buffer_bytes : 0;
    q->running_bytes += s->helpers++ == 0 ? bytes : 0;
    if (q->idle_count > 0 && next_submission(q) != NULL) {
        pthread_cond_signal(&q->has_task);
    }
    worker self = any_helper;
    for (task t; (t = next_task(s, &self)).kind != NO_TASK;) {
        do_task(s, &self, t);
    }
    q->running_bytes -= --s->helpers == 0 ? bytes : 0;
    if (s->is_waited_for) {
        pthread_cond_broadcast(&q->has_news);
    }
}

static void *serve(void *queue) {
    request_queue *q = queue;
    lock(q);
    while (!q->is_closing) {
        submission *s = next_submission(q);
        if (s != NULL) {
            help(s);
        } else {
            q->idle_count++;
            pthread_cond_wait(&q->has_task, &q->lock.mutex);
            q->idle_count--;
        }
    }
    unlock(q);
    return NULL;
}

/* A thread that cannot start only costs speed. */
static void start_threads(request_queue *q, size_t wanted) {
    while (q->thread_count < wanted && start_thread(&q->threads[q->thread_count], serve, q)) {
        q->thread_count++;
    }
}

static void call_for_help(submission *s) {
    request_queue *q = s->queue;
    if (!wants_helper(s)) {
        return;
    }
    set_linked(s, true);
    if (q->idle_count > 0) {
        pthread_cond_signal(&q->has_task);
    } else if (s->in_background) { /* the threads are busy with other reads, if there are any */
        start_threads(q, smaller(q->thread_count + 1, s->most_threads));
    }
}

/* ---- The tasks. Each takes its work with the lock, and does it without. ---- */

static void leave_for_task(submission *s) {
    call_for_help(s);
    unlock(s->queue);
}

static void return_from_task(submission *s, h5reader_status status) {
    lock(s->queue);
    failure_keep_first(s->failure, status);
    if (s->is_waited_for) {
        pthread_cond_broadcast(&s->queue->has_news);
    }
}

static void refill(submission *s, const worker *w) {
    work_list *list = s->fetcher->list;
    s->is_refilling = true;
    unlock(s->queue);
    h5reader_status status = s->refill(s, w->is_caller);
    size_t count = status == H5READER_OK ? work_request_count(list) : 0;
    list_demand demand = count > 0 ? prepare_list(s->fetcher) : (list_demand){1, 1};
    return_from_task(s, status);
    s->is_refilling = false;
    s->awaits_caller = list->awaits_caller;
    s->is_done = status == H5READER_OK && count == 0 && !s->awaits_caller;
    s->next_request = 0;
    s->request_count = count;
    s->requests_a_fetch = demand.workers > 1 ? larger(count / demand.workers / 8, 1) : count;
    s->most_decoding = demand.decoders;
    s->most_helpers = demand.workers - !s->in_background;
    if (count > 0) {
        start_threads(s->queue, s->most_helpers);
        meter_raise(list->meter, STATISTIC(threads),
                    smaller(s->most_helpers, s->queue->thread_count) + !s->in_background);
    }
}

static void drop_fetch(submission *s, fetch *f) {
    fetch **link = &s->fetches;
    while (*link != f) {
        link = &(*link)->next;
    }
    *link = f->next;
    s->in_flight -= f->storage != NULL;
    spare_fetch(&s->queue->spare, f);
}

static void release_fetch(submission *s, fetch *f) {
    if (--f->users == 0 && f->next_item == f->end_item) {
        drop_fetch(s, f);
    }
}

static void fetch_next(submission *s, const worker *w) {
    fetch *f = take_fetch(&s->queue->spare);
    if (f == NULL) {
        failure_keep_first(s->failure, H5READER_ERROR_MEMORY);
        return;
    }
    s->next_request += fetch_plan(f, s->fetcher->list, s->next_request, s->requests_a_fetch);
    f->fetched_by = w;
    f->users = 1;
    f->next = s->fetches;
    s->fetches = f;
    if (f->storage != NULL) {
        s->in_flight++;
        leave_for_task(s);
        return_from_task(s, fetch_run(f, s->fetcher));
    }
    f->is_complete = true;
    release_fetch(s, f);
}

/* A delivery that was put off between two clients goes on before any other. */
static void release_or_hold(submission *s, item_run *run) {
    if (work_items(s->fetcher->list)[run->first_item].is_put_off) {
        run->next = s->held_for_caller;
        s->held_for_caller = run;
        return;
    }
    s->decoding--;
    release_fetch(s, run->from);
    spare_run(&s->queue->spare, run);
}

static void serve_items(submission *s, const worker *w, fetch *f) {
    const work_list *list = s->fetcher->list;
    item_run *run = take_run(&s->queue->spare);
    if (run == NULL) {
        failure_keep_first(s->failure, H5READER_ERROR_MEMORY);
        return;
    }
    run_plan(run, list, f, s->most_helpers > 0);
    f->users++;
    s->decoding++;
    bool is_held = list->needs_calling_thread && !(w->is_caller && w->may_deliver) &&
                   delivers_on_calling_thread(list, &work_items(list)[run->first_item]);
    leave_for_task(s);
    return_from_task(s, is_held ? run_decode(run, list) : run_serve(run, list));
    if (!is_held) {
        release_or_hold(s, run);
        return;
    }
    item_run **last = &s->held_for_caller;
    while (*last != NULL) {
        last = &(*last)->next;
    }
    *last = run;
}

static void deliver_held(submission *s) {
    item_run *run = s->held_for_caller;
    s->held_for_caller = run->next;
    leave_for_task(s);
    return_from_task(s, run_deliver(run, s->fetcher->list));
    release_or_hold(s, run);
}

static void do_task(submission *s, const worker *w, task t) {
    switch (t.kind) {
    case REFILL:
        refill(s, w);
        break;
    case FETCH:
        fetch_next(s, w);
        break;
    case SERVE_ITEMS:
        serve_items(s, w, t.from);
        break;
    default:
        deliver_held(s);
    }
}

/* ---- The caller's side ---- */

static bool is_forked(const submission *s) {
    return s->generation != fork_generation();
}

bool submission_is_torn(const submission *s) {
    return is_forked(s) && s->helpers > 0;
}

static bool is_over(const submission *s) {
    return is_forked(s) || (has_ended(s) && s->helpers == 0);
}

static void wait_for_news(submission *s) {
    request_queue *q = s->queue;
    uint64_t until = clock_nanoseconds() +
                     (s->fetcher->list->progress != NULL ? HOOK_NANOSECONDS : STOP_NANOSECONDS);
    struct timespec deadline = {(time_t)(until / 1000000000U), (long)(until % 1000000000U)};
    s->is_waited_for = true;
    pthread_cond_timedwait(&q->has_news, &q->lock.mutex, &deadline);
    s->is_waited_for = false;
    unlock(q);
    return_from_task(s, check_for_stop());
}

static void work_as_caller(submission *s, bool to_the_end) {
    worker self = {.is_caller = true, .may_deliver = true};
    const work_list *list = s->fetcher->list;
    while (!is_over(s)) {
        if (list->progress != NULL && !has_ended(s)) {
            self.may_deliver = true;
            leave_for_task(s);
            return_from_task(s, list->progress(list->context, &self.may_deliver));
        }
        self.takes_any_task = to_the_end || !s->in_background || s->queue->thread_count == 0;
        task t = next_task(s, &self);
        if (t.kind != NO_TASK) {
            do_task(s, &self, t);
            continue;
        }
        call_for_help(s);
        if (!to_the_end || is_over(s)) {
            return;
        }
        wait_for_news(s);
    }
}

void queue_submit(submission *s, bool fills_list) {
    s->generation = fork_generation();
    if (!s->in_background) {
        return;
    }
    s->most_helpers = 1;
    s->most_threads = most_workers(s->fetcher->list->rules);
    lock(s->queue);
    if (fills_list) {
        refill(s, &(worker){.is_caller = true});
    }
    leave_for_task(s);
}

bool queue_progress(submission *s) {
    lock(s->queue);
    lend_list_memory(&s->queue->spare, s->in_background ? NULL : s->fetcher->list);
    work_as_caller(s, false);
    bool was_over = is_over(s);
    unlock(s->queue);
    return was_over;
}

h5reader_status queue_finish(submission *s, h5reader_status status) {
    request_queue *q = s->queue;
    lock(q);
    lend_list_memory(&q->spare, s->in_background ? NULL : s->fetcher->list);
    failure_keep_first(s->failure, status);
    work_as_caller(s, true);
    if (!is_forked(s)) {
        set_linked(s, false);
    }
    for (item_run *run = NULL; !submission_is_torn(s) && (run = s->held_for_caller) != NULL;) {
        s->held_for_caller = run->next;
        spare_run(&q->spare, run);
    }
    while (!submission_is_torn(s) && s->fetches != NULL) {
        drop_fetch(s, s->fetches);
    }
    keep_spare_memory(&q->spare, s->is_done && !s->in_background ? s->fetcher->list : NULL,
                      q->buffer_size);
    unlock(q);
    if (is_forked(s) && status == H5READER_OK) {
        return FAIL(H5READER_ERROR_ARGUMENT,
                    "the read was started before a fork, so only the parent can complete it");
    }
    return is_forked(s) ? status : failure_raise(s->failure);
}

uint64_t queue_take_list_bytes(request_queue *q, uint64_t wanted) {
    lock(q);
    uint64_t taken = smaller(wanted, q->buffer_size / 4 - q->listed_bytes);
    q->listed_bytes += taken;
    unlock(q);
    return taken;
}

void queue_return_list_bytes(request_queue *q, uint64_t taken) {
    lock(q);
    q->listed_bytes -= taken;
    unlock(q);
}

/* ---- Its life ---- */

h5reader_status queue_create(uint64_t buffer_size, uint64_t cache_size, request_queue **created) {
    request_queue *q = allocate_zeroed(1, sizeof *q);
    TRY(allocated(q));
    atomic_init(&q->references, 1);
    q->buffer_size = buffer_size;
    cache_create(&q->cache, cache_size);
    object_lock_create(&q->lock);
    start_afresh(q);
    *created = q;
    return H5READER_OK;
}

request_queue *queue_retain(request_queue *q) {
    atomic_fetch_add(&q->references, 1);
    return q;
}

chunk_cache *queue_cache(request_queue *q) {
    return q->cache.capacity > 0 ? &q->cache : NULL;
}

void queue_release(request_queue *q) {
    if (q == NULL || atomic_fetch_sub(&q->references, 1) > 1) {
        return;
    }
    lock(q);
    q->is_closing = true;
    pthread_cond_broadcast(&q->has_task);
    unlock(q);
    for (size_t i = 0; i < q->thread_count; i++) {
        pthread_join(q->threads[i], NULL);
    }
    keep_spare_memory(&q->spare, NULL, 0);
    cache_free(&q->cache);
    pthread_cond_destroy(&q->has_task);
    pthread_cond_destroy(&q->has_news);
    object_lock_destroy(&q->lock);
    free(q);
}
