#include "commands.h"
#include "ranks.h"
#include "report.h"
#include "trial.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_REPEAT = 3, MAX_REPEAT = 1000, MAX_CANDIDATES = 2 * MAX_REPEATED_FLAGS };

typedef struct {
    const char *name;
    char *options;
    char *failure; /* why it did not run */
    double *seconds;
    trial last;
} candidate;

typedef struct {
    const arguments *given;
    char *shared_options;
    char *path;
    query parsed;
    candidate candidates[MAX_CANDIDATES];
    size_t count;
    size_t repeat;
} comparison;

/* Of two values for one key, the later holds. */
static char *join_options(const char *first, const char *key, const char *rest) {
    char *joined = NULL;
    first = first ? first : "";
    rest = rest ? rest : "";
    int length = asprintf(&joined, "%s%s%s%s", first, *first && *rest ? "," : "", key, rest);
    return or_exit(length < 0 ? NULL : joined);
}

static void add_candidate(comparison *all, const char *key, const char *name) {
    all->candidates[all->count++] =
        (candidate){.name = name,
                    .options = join_options(all->shared_options, key, name),
                    .seconds = allocate_or_exit(all->repeat * sizeof(double))};
}

static void add_candidates(comparison *all) {
    for (size_t i = 0; i < MAX_REPEATED_FLAGS && h5reader_backend_at(i); i++) {
        if (strcmp(h5reader_backend_at(i), "auto") != 0) {
            add_candidate(all, "backend=", h5reader_backend_at(i));
        }
    }
    for (size_t i = 0; i < all->given->trials.count; i++) {
        add_candidate(all, "", all->given->trials.values[i]);
    }
}

static h5reader_status parse_selection(comparison *all) {
    inputs opened = {0};
    h5reader *reader = create_reader(all->candidates[0].options);
    h5reader_status status = open_inputs(reader, all->given, &opened);
    if (!status) {
        all->path = or_exit(strdup(h5reader_file_path(opened.file)));
        status = parse_query(&opened, all->given, &all->parsed);
    }
    if (!status) {
        status = check_query_size(&opened, &all->parsed, "compare", (uint64_t)rank_count());
    }
    close_inputs(&opened);
    h5reader_destroy(reader);
    return status;
}

/* A backend that cannot be used here drops out. Any other failure ends the comparison. */
static h5reader_status run_candidate(comparison *all, candidate *each, double *seconds) {
    if (all->given->cold) {
        drop_from_cache(all->path);
    }
    h5reader_status status =
        run_trial(all->given, each->options, &all->parsed.selected, &each->last);
    *seconds = each->last.seconds;
    if (status == H5READER_ERROR_UNSUPPORTED && each != all->candidates) {
        each->failure = or_exit(strdup(h5reader_error_message()));
        return H5READER_OK;
    }
    if (!status && each->last.checksum != all->candidates[0].last.checksum) {
        return h5reader_fail(H5READER_ERROR_IO, "%s and %s read different values",
                             all->candidates[0].name, each->name);
    }
    return status;
}

/* Candidates take turns, after a run that spares the first of them an empty cache. */
static h5reader_status run_candidates(comparison *all) {
    double unused = 0;
    h5reader_status status = run_candidate(all, all->candidates, &unused);
    for (size_t turn = 0; turn < all->repeat; turn++) {
        for (candidate *each = all->candidates; each < all->candidates + all->count; each++) {
            if (!status && !each->failure) {
                status = run_candidate(all, each, &each->seconds[turn]);
            }
        }
    }
    return status;
}

static int compare_seconds(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *seconds, size_t count) {
    qsort(seconds, count, sizeof *seconds, compare_seconds);
    return (seconds[(count - 1) / 2] + seconds[count / 2]) / 2;
}

static json_t *describe_candidate(const candidate *each, size_t repeat) {
    json_t *described =
        json_pack("{so so}", "name", json_text(each->name), "options", json_text(each->options));
    json_t *outcome = NULL;
    if (each->failure) {
        outcome = json_pack("{so}", "unavailable", json_text(each->failure));
    } else {
        const h5reader_statistics *total = &each->last.total;
        outcome =
            json_pack("{ss sf so so so so so so}", "backend", each->last.backend, "seconds",
                      median(each->seconds, repeat), "requests", json_count(total->requests),
                      "bytes_read", json_count(total->bytes_read), "chunks_decoded",
                      json_count(total->chunks_decoded), "cache_hits",
                      json_count(total->cache_hits), "hdf5_reads", json_count(total->hdf5_reads),
                      "checksum", json_sprintf("%016" PRIx64, each->last.checksum));
    }
    json_object_update_new(described, outcome);
    return described;
}

static json_t *describe_comparison(const comparison *all) {
    json_t *results = json_array();
    const candidate *best = all->candidates;
    for (const candidate *each = best; each < all->candidates + all->count; each++) {
        json_array_append_new(results, describe_candidate(each, all->repeat));
        if (!each->failure &&
            median(each->seconds, all->repeat) < median(best->seconds, all->repeat)) {
            best = each;
        }
    }
    return json_pack("{si si sb so so}", "ranks", rank_count(), "repeat", (int)all->repeat, "cold",
                     all->given->cold, "results", results, "winner", json_text(best->options));
}

static json_t *table_row(const json_t *result) {
    json_t *name = json_object_get(result, "name");
    const char *reason = json_member_text(result, "unavailable");
    if (reason) {
        return json_pack("[Os+]", name, "unavailable: ", reason);
    }
    return json_pack("[OoOoO]", name,
                     json_sprintf("%.6f", json_number_value(json_object_get(result, "seconds"))),
                     json_object_get(result, "requests"),
                     size_cell(json_object_get(result, "bytes_read")),
                     json_object_get(result, "checksum"));
}

static void print_for_shell(const char *text) {
    putchar('\'');
    for (; *text; text++) {
        printf(*text == '\'' ? "'\\%c'" : "%c", *text);
    }
    putchar('\'');
}

static void print_comparison(const json_t *report) {
    const json_t *results = json_object_get(report, "results");
    json_t *rows = json_pack("[[sssss]]", "CANDIDATE", "SECONDS", "REQUESTS", "READ", "CHECKSUM");
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_array_append_new(rows, table_row(json_array_get(results, i)));
    }
    print_table(rows);
    printf("\nFastest on %d rank%s, %s:\nexport H5READER_OPTIONS=", rank_count(),
           rank_count() > 1 ? "s" : "",
           json_is_true(json_object_get(report, "cold"))
               ? "with the file dropped from the page cache"
               : "with the file cached (--cold drops it)");
    print_for_shell(json_member_text(report, "winner"));
    putchar('\n');
}

h5reader_status command_compare(const arguments *given) {
    if (given->repeat > MAX_REPEAT) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "--repeat is at most %d", MAX_REPEAT);
    }
    comparison all = {.given = given, .repeat = given->repeat ? given->repeat : DEFAULT_REPEAT};
    /* Left in the environment, a backend would override every candidate's. */
    all.shared_options = join_options(given->options, "", getenv("H5READER_OPTIONS"));
    unsetenv("H5READER_OPTIONS");
    add_candidates(&all);
    h5reader_status status = parse_selection(&all);
    if (!status) {
        status = run_candidates(&all);
    }
    if (!status) {
        print_report(describe_comparison(&all), given->json, print_comparison);
    }
    for (candidate *each = all.candidates; each < all.candidates + all.count; each++) {
        free(each->options);
        free(each->failure);
        free(each->seconds);
    }
    free_query(&all.parsed);
    free(all.path);
    free(all.shared_options);
    return status;
}
