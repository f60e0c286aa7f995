/* The ranks form a tree, and a meeting is two sweeps of empty messages up and down it. The first
 * tells each rank that all have come, and the second that none has left. A rank may leave only
 * during the first. It tells its neighbours, who leave too and tell theirs.
 *
 * In the second sweep a rank waits only for ranks that are known to be in this call, and each of
 * those sends something before it returns. MPI's non-blocking collectives would not do: they need
 * a rank that has left to go on calling MPI. */
#include "meeting.h"

#if H5READER_USE_MPI

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MOST_CHILDREN = 8 };
enum { TAG_HERE, TAG_HERE_FOR_SCATTERED, TAG_LEFT, TAG_FINALIZING };

/* Reading together pays when some rank's selection is scattered. A program that reads a cell at a
 * time may be in step too, but would only be slowed down. */
enum { FEWEST_SCATTERED_RANGES = 16 };

/* So a joint read adds its time to a rank's patience if it was scattered, and otherwise uses
 * patience up, as waiting does. A rank also gains this share of all other time, which bounds what
 * meetings can cost. It can save up a few times what it began with. */
#define SHARE_OF_TIME_TO_WAIT 0.05
#define MOST_SAVED_PATIENCE 5

typedef struct {
    int rank;
    int sweeps;          /* of this meeting, that it has passed on to this rank */
    uint64_t times_left; /* that it has said so */
    bool is_finalizing;
} neighbour;

struct meeting {
    MPI_Comm comm;
    pid_t process;
    neighbour neighbours[MOST_CHILDREN + 1]; /* the children, then the parent */
    int child_count, neighbour_count;
    uint64_t times_left; /* each failed meeting makes every rank say so once to each neighbour */
    bool is_scattered;   /* as far as this rank has heard */

    double patience, most_patience, last_end;
    uint64_t reads_to_skip, next_skip;
};

static void tell(const meeting *m, int first, int end, int tag) {
    for (int i = first; i < end; i++) {
        MPI_Request request;
        MPI_Isend(NULL, 0, MPI_BYTE, m->neighbours[i].rank, tag, m->comm, &request);
        MPI_Request_free(&request);
    }
}

static bool has_left(const meeting *m, const neighbour *n) {
    return n->times_left > m->times_left || n->is_finalizing;
}

/* Takes at most one message, since the next may belong to the next meeting. */
static bool hear(meeting *m, neighbour *n) {
    int has_message = 0;
    MPI_Status status;
    MPI_Iprobe(n->rank, MPI_ANY_TAG, m->comm, &has_message, &status);
    if (has_message) {
        MPI_Recv(NULL, 0, MPI_BYTE, n->rank, status.MPI_TAG, m->comm, MPI_STATUS_IGNORE);
        const bool is_here =
            status.MPI_TAG <= TAG_HERE_FOR_SCATTERED && n->times_left == m->times_left;
        n->sweeps += is_here;
        m->is_scattered |= is_here && status.MPI_TAG == TAG_HERE_FOR_SCATTERED;
        n->times_left += status.MPI_TAG == TAG_LEFT;
        n->is_finalizing = status.MPI_TAG == TAG_FINALIZING;
    }
    return has_message;
}

/* Leaves the core to ranks that still work. */
static void rest(double waiting_since) {
    if (MPI_Wtime() - waiting_since < 1e-3) {
        sched_yield();
    } else {
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    }
}

/* Waits until these neighbours have passed on this sweep. False if any has left, or time is up. */
static bool await(meeting *m, int first, int end, int sweep, double deadline) {
    const double start = MPI_Wtime();
    while (first < end) {
        if (m->neighbours[first].sweeps >= sweep) {
            first++;
            continue;
        }
        bool heard = false;
        for (int i = 0; i < m->neighbour_count; i++) {
            heard |= !has_left(m, &m->neighbours[i]) && hear(m, &m->neighbours[i]);
            if (has_left(m, &m->neighbours[i])) {
                return false;
            }
        }
        if (!heard && MPI_Wtime() > deadline) {
            return false;
        }
        if (!heard) {
            rest(start);
        }
    }
    return true;
}

static int here_tag(const meeting *m) {
    return m->is_scattered ? TAG_HERE_FOR_SCATTERED : TAG_HERE;
}

static bool sweep_tree(meeting *m, int sweep, double deadline) {
    if (!await(m, 0, m->child_count, sweep, deadline)) {
        return false;
    }
    tell(m, m->child_count, m->neighbour_count, here_tag(m));
    if (!await(m, m->child_count, m->neighbour_count, sweep, deadline)) {
        return false;
    }
    tell(m, 0, m->child_count, here_tag(m));
    return true;
}

static bool meet(meeting *m) {
    const double start = MPI_Wtime();
    m->patience =
        fmin(m->patience + (start - m->last_end) * SHARE_OF_TIME_TO_WAIT, m->most_patience);
    for (int i = 0; i < m->neighbour_count; i++) {
        m->neighbours[i].sweeps = 0;
    }
    const bool met =
        m->patience > 0 && sweep_tree(m, 1, start + m->patience) && sweep_tree(m, 2, INFINITY);
    if (!met) {
        tell(m, 0, m->neighbour_count, TAG_LEFT);
        m->times_left++;
    }
    m->last_end = MPI_Wtime();
    m->patience -= m->last_end - start;
    return met;
}

static bool may_call_mpi(const meeting *m) {
    int finalized = 0;
    int level = MPI_THREAD_SINGLE;
    int is_main = 0;
    MPI_Finalized(&finalized);
    if (finalized || m->process != getpid()) {
        return false;
    }
    MPI_Query_thread(&level);
    MPI_Is_thread_main(&is_main);
    return is_main || level == MPI_THREAD_MULTIPLE;
}

/* After each failure in a row, the ranks skip twice as many reads. Ranks that were in step, and
 * only far apart in time, thus meet again at the same read. */
bool meeting_read_together(meeting *m, size_t ranges, bool (*read)(void *context), void *context) {
    if (m == NULL || !may_call_mpi(m)) {
        return false;
    }
    if (m->reads_to_skip > 0) {
        m->reads_to_skip--;
        return false;
    }
    m->is_scattered = ranges >= FEWEST_SCATTERED_RANGES;
    if (!meet(m) || !read(context)) {
        m->reads_to_skip = m->next_skip;
        m->next_skip = 2 * m->next_skip + 1;
        return false;
    }
    const double end = MPI_Wtime();
    m->patience += m->is_scattered ? end - m->last_end : m->last_end - end;
    m->last_end = end;
    m->next_skip = 0;
    return true;
}

/* MPI_Finalize calls this first. It takes the messages of meetings that this rank never came to. */
static int finalize(MPI_Comm self, int key, void *attribute, void *unused) {
    (void)self, (void)key, (void)unused;
    meeting *m = attribute;
    const double start = MPI_Wtime();
    tell(m, 0, m->neighbour_count, TAG_FINALIZING);
    for (int i = 0; i < m->neighbour_count; i++) {
        while (!m->neighbours[i].is_finalizing) {
            if (!hear(m, &m->neighbours[i])) {
                rest(start);
            }
        }
    }
    MPI_Comm_free(&m->comm);
    free(m);
    return MPI_SUCCESS;
}

meeting *meeting_create(int64_t comm, double patience) {
    MPI_Comm own = MPI_COMM_NULL;
    if (MPI_Comm_dup(H5READER_COMM_FROM_INT(comm), &own) != MPI_SUCCESS) {
        return NULL;
    }
    /* A lost message would leave a neighbour waiting for ever. */
    MPI_Comm_set_errhandler(own, MPI_ERRORS_ARE_FATAL);
    meeting *m = malloc(sizeof *m);
    int all_have_one = m != NULL;
    MPI_Allreduce(MPI_IN_PLACE, &all_have_one, 1, MPI_INT, MPI_MIN, own);
    if (m == NULL || !all_have_one) {
        MPI_Comm_free(&own);
        free(m);
        return NULL;
    }
    *m = (meeting){.comm = own,
                   .process = getpid(),
                   .patience = patience,
                   .most_patience = MOST_SAVED_PATIENCE * patience,
                   .last_end = MPI_Wtime()};
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(own, &rank);
    MPI_Comm_size(own, &size);
    for (int64_t child = (int64_t)rank * MOST_CHILDREN + 1;
         child < size && m->child_count < MOST_CHILDREN; child++) {
        m->neighbours[m->child_count++].rank = (int)child;
    }
    m->neighbours[m->child_count].rank = (rank - 1) / MOST_CHILDREN;
    m->neighbour_count = m->child_count + (rank > 0);

    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, m);
    MPI_Comm_free_keyval(&key);
    return m;
}

#else

meeting *meeting_create(int64_t comm, double patience) {
    (void)comm, (void)patience;
    return NULL;
}

bool meeting_read_together(meeting *m, size_t ranges, bool (*read)(void *context), void *context) {
    (void)m, (void)ranges, (void)read, (void)context;
    return false;
}

#endif
