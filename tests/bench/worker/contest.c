#include "contest.h"

#include "storage.h"
#include "team.h"

#include <hdf5.h>
#include <inttypes.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_ROUNDS = 3, MOST_ROUNDS = 21 };

/* Rounds go on, within the bounds above, until they have taken this long. */
#define ROUNDS_SECONDS 0.8

/* A reader that takes this long, and this many times its rivals, is cut off and not run again. */
#define HOPELESS_SECONDS 0.05
#define HOPELESS_RATIO 2.0

/* Of the readers of one kind that take this long, only the fastest is run again. */
#define LONG_SECONDS 0.3

typedef struct {
    double seconds;
    bool capped;
    bool stayed_cached;
    storage_traffic traffic;
    uint64_t peak_bytes;
    h5reader_statistics total, most;
} outcome;

typedef struct {
    const char *reader;
    outcome observed;
    bool hopeless;
    double *seconds;
    size_t run_count;
} entrant;

const char *options_of(const char *reader) {
    return is_named(reader, "h5reader") ? "" : after_prefix(reader, "h5reader:");
}

bool is_limit(const char *reader) {
    return reader[0] == '+';
}

void keep_statistics(trial *run, const h5reader_file *file) {
    require(h5reader_file_statistics(file, &run->statistics, sizeof run->statistics) ==
            H5READER_OK);
}

static uint64_t memory_figure(const char *name) {
    FILE *status = fopen("/proc/self/status", "re");
    if (status == NULL) {
        die("cannot read /proc/self/status");
    }
    char line[256];
    uint64_t bytes = 0;
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, name, strlen(name)) == 0) {
            bytes = strtoull(line + strlen(name), NULL, 10) * KIB;
        }
    }
    fclose(status);
    return bytes;
}

/* Gives back what earlier runs freed, which would hide this one's growth. Returns what is left. */
static uint64_t reset_peak_memory(void) {
    H5garbage_collect();
    malloc_trim(0);
    FILE *control = fopen("/proc/self/clear_refs", "we");
    if (control == NULL || fputs("5", control) < 0 || fclose(control) != 0) {
        die("cannot reset the peak memory through /proc/self/clear_refs");
    }
    return memory_figure("VmRSS:");
}

static h5reader_statistics over_ranks(h5reader_statistics own, void (*reduce)(uint64_t *, size_t)) {
    uint64_t members[sizeof own / sizeof(uint64_t)];
    memcpy(members, &own, sizeof own);
    reduce(members, LENGTH_OF(members));
    memcpy(&own, members, sizeof own);
    return own;
}

/* The limit "+file:N": N evenly spaced ranks each read their part of the whole file. */
static void read_file_once(const char *path, const char *count) {
    uint64_t ranks = (uint64_t)team_size();
    uint64_t parts = least_of(strtoull(count, NULL, 10), ranks);
    for (uint64_t part = 0; part < parts; part++) {
        if (part * ranks / parts == (uint64_t)team_rank()) {
            storage_read_part(path, part, parts);
        }
    }
}

static void time_read(const settings *with, const contest *held, trial *run, double cap_seconds,
                      bool observed, outcome *result) {
    bool slow = with->storage == STORAGE_SLOW;
    const char *file_readers = after_prefix(run->reader, "+file:");
    uint64_t resident = observed ? reset_peak_memory() : 0;
    team_wait();
    run->deadline = now_seconds() + cap_seconds;
    if (observed || slow) {
        storage_watch(slow ? run->deadline : 0);
    }
    /* The ranks share a clock, and leave a barrier at different times when they share cores. */
    uint64_t negated_start = INT64_MAX - now_nanoseconds();
    if (file_readers) {
        read_file_once(held->path, file_readers);
    } else {
        held->read(held->context, run);
    }
    uint64_t end = now_nanoseconds();
    storage_unwatch();
    uint64_t peak = observed ? memory_figure("VmHWM:") : 0;

    uint64_t most[] = {negated_start, end, peak > resident ? peak - resident : 0, run->gave_up};
    team_most(most, LENGTH_OF(most));
    result->seconds = (double)(most[1] - (INT64_MAX - most[0])) * 1e-9;
    result->peak_bytes = most[2];
    result->capped = most[3] != 0 || (slow && result->seconds > cap_seconds);
    result->traffic = storage_take_traffic();
}

static outcome run_once(const settings *with, const contest *held, const char *reader,
                        double cap_seconds, bool observed) {
    outcome result = {0};
    trial run = {.reader = reader, .options = options_of(reader)};
    memset(held->out, POISON, held->out_bytes);
    if (held->open) {
        held->open(held->context, &run);
    }
    if (with->storage == STORAGE_COLD) {
        team_wait();
        uint64_t stayed_cached = !storage_empty_cache(held->path);
        team_most(&stayed_cached, 1);
        result.stayed_cached = stayed_cached != 0;
    }
    time_read(with, held, &run, cap_seconds, observed, &result);
    if (held->close) {
        held->close(held->context, &run);
    }
    if (!run.gave_up && !is_limit(reader) && !held->is_right(held->context)) {
        die("%s: %s read wrong values on rank %d", with->workload, reader, team_rank());
    }
    result.total = over_ranks(run.statistics, team_sum);
    result.most = over_ranks(run.statistics, team_most);
    return result;
}

static bool is_baseline(const char *reader) {
    return options_of(reader) == NULL && !is_limit(reader);
}

/* The time past which a reader has lost to the first `count`, which have been observed. */
static double hopeless_seconds(const entrant *entrants, size_t count, const char *reader) {
    double best_baseline = INFINITY;
    for (size_t index = 0; index < count; index++) {
        if (is_baseline(entrants[index].reader)) {
            best_baseline = fmin(best_baseline, entrants[index].observed.seconds);
        }
    }
    if (count == 0 || (isinf(best_baseline) && is_baseline(reader))) {
        return INFINITY;
    }
    double rival = fmax(isinf(best_baseline) ? 0 : best_baseline, entrants[0].observed.seconds);
    return fmax(HOPELESS_SECONDS, HOPELESS_RATIO * rival);
}

/* The first two readers are those under test, or one and its likely rival, so they always stay. So
 * do h5reader's others: the best of a sweep would otherwise be one lucky run. */
static bool is_outrun(const entrant *entrants, size_t count, size_t index) {
    const entrant *own = &entrants[index];
    if (index <= 1 || options_of(own->reader) != NULL) {
        return false;
    }
    for (size_t other = 1; other < count; other++) {
        const entrant *rival = &entrants[other];
        if (is_baseline(rival->reader) == is_baseline(own->reader) &&
            is_limit(rival->reader) == is_limit(own->reader) &&
            own->observed.seconds > fmax(LONG_SECONDS, rival->observed.seconds)) {
            return true;
        }
    }
    return false;
}

static void observe(const settings *with, const contest *held, entrant *entrants) {
    for (size_t index = 0; index < with->reader_count; index++) {
        entrant *next = &entrants[index];
        double bound =
            with->repeats_all ? INFINITY : hopeless_seconds(entrants, index, next->reader);
        next->observed = run_once(with, held, next->reader, fmin(with->cap_seconds, bound), true);
        if (with->storage != STORAGE_CACHED) {
            next->seconds[next->run_count++] = next->observed.seconds;
        }
    }
    for (size_t index = 0; index < with->reader_count; index++) {
        entrant *next = &entrants[index];
        double bound = hopeless_seconds(entrants, with->reader_count, next->reader);
        next->hopeless = next->observed.capped ||
                         (!with->repeats_all && (next->observed.seconds > bound ||
                                                 is_outrun(entrants, with->reader_count, index)));
    }
}

/* A reader finds the processor's caches as the one before left them, so each round has another
 * order: the rows of a Williams square, in which each reader follows each other equally often. */
static size_t whose_turn(size_t turn, size_t round, size_t count) {
    turn = round / count % 2 == 0 ? turn : count - 1 - turn;
    return (round + (turn % 2 == 1 ? (turn + 1) / 2 : count - turn / 2)) % count;
}

static void run_rounds(const settings *with, const contest *held, entrant *entrants, int rounds) {
    double spent = 0;
    for (int round = (int)entrants[0].run_count; round < rounds; round++) {
        if (with->runs < 0 && round >= FEWEST_ROUNDS && spent > ROUNDS_SECONDS) {
            return;
        }
        for (size_t turn = 0; turn < with->reader_count; turn++) {
            entrant *next = &entrants[whose_turn(turn, (size_t)round, with->reader_count)];
            if (!next->hopeless) {
                outcome result = run_once(with, held, next->reader, with->cap_seconds, false);
                next->seconds[next->run_count++] = result.seconds;
                next->observed.capped |= result.capped;
                spent += result.seconds;
            }
        }
    }
}

static void print_members(const char *name, const h5reader_statistics *of) {
#define MEMBER(member) printf("\"" #member "\": %" PRIu64 ", ", of->member)
    printf("\"%s\": {", name);
    MEMBER(requests);
    MEMBER(bytes_read);
    MEMBER(bytes_wanted);
    MEMBER(metadata_requests);
    MEMBER(metadata_bytes);
    MEMBER(chunks_decoded);
    MEMBER(aggregators);
    MEMBER(rounds);
    MEMBER(messages_sent);
    MEMBER(selection_bytes_sent);
    MEMBER(data_bytes_sent);
    printf("\"threads\": %" PRIu64 "}", of->threads);
#undef MEMBER
}

void print_statistics(const h5reader_statistics *total, const h5reader_statistics *most) {
    print_members("total", total);
    printf(", ");
    print_members("most", most);
}

static void print_entrant(const contest *held, const entrant *done) {
    const outcome *observed = &done->observed;
    printf("{\"runs\": [%.9f", done->run_count > 0 ? done->seconds[0] : observed->seconds);
    for (size_t run = 1; run < done->run_count; run++) {
        printf(", %.9f", done->seconds[run]);
    }
    printf("], \"capped\": %s, \"stayed_cached\": %s, ", observed->capped ? "true" : "false",
           observed->stayed_cached ? "true" : "false");
    printf("\"units\": %" PRIu64 ", \"requests\": %" PRIu64 ", \"bytes\": %" PRIu64
           ", \"repeated_bytes\": %" PRIu64 ", \"peak_bytes\": %" PRIu64 ", ",
           held->units, observed->traffic.requests, observed->traffic.bytes,
           observed->traffic.repeated_bytes, observed->peak_bytes);
    print_statistics(&observed->total, &observed->most);
    printf("}\n");
}

void run_contest(const settings *with, const contest *held) {
    if (with->reader_count == 0) {
        return;
    }
    storage_attach(held->path);
    if (team_rank() == 0 && with->storage != STORAGE_COLD) {
        storage_read_part(held->path, 0, 1);
    }
    int rounds = with->runs >= 0 ? with->runs : MOST_ROUNDS;
    entrant *entrants = allocate(with->reader_count, sizeof *entrants);
    for (size_t index = 0; index < with->reader_count; index++) {
        entrants[index] = (entrant){.reader = with->readers[index],
                                    .seconds = allocate((size_t)rounds, sizeof(double))};
    }
    observe(with, held, entrants);
    run_rounds(with, held, entrants, rounds);
    for (size_t index = 0; index < with->reader_count; index++) {
        if (team_rank() == 0) {
            print_entrant(held, &entrants[index]);
        }
        free(entrants[index].seconds);
    }
    free(entrants);
}
