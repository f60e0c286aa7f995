#include "base/options.h"

#include "base/arithmetic.h"
#include "base/spelling.h"
#include "base/threads.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <strings.h>

#define HINT_PREFIX "hint."

typedef struct {
    h5reader_option_info info;
    size_t offset;
    uint64_t least, most;
} option;

#define OPTION(name, type, initial, least, most, help) \
    { {#name, type, initial, help}, offsetof(option_set, name), least, most }
#define FLAG(name, initial, help) OPTION(name, "bool", initial, 0, 0, help)
#define CHOICE(name, choices, initial, help) OPTION(name, choices, initial, 0, 0, help)
#define PRIORITY(name, help) OPTION(name, "count", "auto", 0, 1000, help)
#define LARGEST_SIZE (1024 * GIB)

/* A number may be set to "auto" if that is its default. */
static const option table[] = {
    OPTION(backend, "text", "auto", 0, 0,
           "serial, aggregating, collective, phdf5, a registered name, or auto to take the highest "
           "bid for each file."),
    FLAG(strict, "false", "Fail where the backend or MPI cannot be used, instead of falling back."),
    FLAG(collective_metadata, "true", "Rank 0 reads the metadata, and the others receive it."),
    FLAG(collective_transfer, "true",
         "Reads are collective calls. If false, each rank reads alone, when it likes."),
    OPTION(threads, "count", "auto", 1, MAX_THREADS,
           "Threads that read and decode. Auto: the cores the process may use, or 1 a rank under "
           "MPI. Always 1 under MPI_THREAD_SINGLE."),
    OPTION(buffer_size, "size", "64MiB", 1, LARGEST_SIZE,
           "Memory for the buffers of one read. One chunk a thread is held if that is more. The "
           "default shrinks where a node's ranks would take too much of its memory."),
    OPTION(cache_size, "size", "64MiB", 0, LARGEST_SIZE,
           "Memory for decoded chunks and their locations, kept between reads. 0 keeps none. The "
           "default shrinks likewise."),
    OPTION(view_size, "size", "16MiB", 0, LARGEST_SIZE,
           "The most metadata that a view reads ahead and holds on each rank."),
    OPTION(max_gap, "size", "auto", 0, LARGEST_SIZE,
           "The largest hole that a request reads through. Auto: as the backend decides."),
    OPTION(max_request, "size", "auto", 1, LARGEST_SIZE,
           "The largest request, unless one element or chunk is larger. Auto: as the backend "
           "decides."),
    OPTION(concurrent_requests, "count", "auto", 1, MAX_THREADS,
           "Requests in flight. Auto: as the backend decides; 1 under MPI."),
    FLAG(read_ahead, "true",
         "Once data turns out not to be cached, announce the requests to come."),
    CHOICE(file_system, "auto|local|lustre|gpfs|nfs|beegfs|ceph|shared", "auto",
           "Overrides the detected file system."),
    OPTION(block_size, "size", "auto", 1, LARGEST_SIZE,
           "Overrides the detected block or stripe size, to which requests and file domains "
           "align."),
    OPTION(latency, "count", "auto", 0, 60000000,
           "Microseconds that a request to shared storage takes before its first byte. Auto: as "
           "the reader's own requests show, and 500 until then and in a plan."),
    OPTION(bandwidth, "size", "auto", 1, LARGEST_SIZE,
           "Bytes a second that one request to shared storage moves. Auto: likewise, and 1GB until "
           "then."),
    CHOICE(missing_sources, "error|fill", "error",
           "What a virtual dataset gives where its source is missing, and external storage past "
           "the end of its file."),
    FLAG(swmr, "false",
         "Read a file that a SWMR writer has open, or left behind, as it stood when opened."),
    OPTION(aggregators, "count", "auto", 1, INT_MAX,
           "Ranks that read for the others, at most all. Auto: as `grouping` decides."),
    OPTION(aggregator_cutoff, "count", "3", 0, 100,
           "The cost model doubles the aggregators while that saves more than this percentage."),
    OPTION(ranks_per_aggregator, "count", "1", 1, INT_MAX,
           "Limits an automatic number of aggregators to the ranks divided by this."),
    OPTION(bytes_per_aggregator, "size", "32MiB", 1, LARGEST_SIZE,
           "Wanted bytes in a file domain, for the volume, uniform, contiguous and hybrid "
           "groupings."),
    CHOICE(grouping, "cost|volume|uniform|contiguous|hybrid|unrefined", "cost",
           "How the wanted bytes are divided into file domains."),
    OPTION(
        owner_read_size, "size", "1MiB", 1, LARGEST_SIZE,
        "A piece this large that no other rank shares is read by its owner; if it is compressed, "
        "from a quarter of that. On shared storage the default grows with the ranks."),
    CHOICE(relay, "auto|always|never", "auto",
           "Whether a node's ranks combine their orders and share the replies. Auto: where that "
           "saves many small messages between nodes, or the same data crossing twice."),
    FLAG(overlap, "true", "An aggregator reads on while its replies travel."),
    FLAG(mpi_io, "true", "Aggregators read through MPI-IO. If false, with pread."),
    PRIORITY(serial_priority, "Its bid under backend=auto. Auto: 40 on a local disk, else 10."),
    PRIORITY(aggregating_priority, "Its bid. Auto: 30 on a shared file system, else 10."),
    PRIORITY(collective_priority,
             "Its bid. Auto: 50 on a shared file system with collective reads on several ranks, "
             "else 5."),
    PRIORITY(phdf5_priority, "Its bid. Auto: 20 where collective bids 50, else 1."),
    {{HINT_PREFIX "KEY", "text", "", "Passes an MPI-IO hint on, as in hint.cb_nodes=8."},
     offsetof(option_set, hints),
     0,
     0},
    FLAG(serve_small_reads, "false",
         "In place of H5Dread, also serve the reads that HDF5 makes as fast: small ones, and plain "
         "copies."),
    FLAG(verbose, "false", "Rank 0 logs each file's bids and backend to stderr."),
    FLAG(timing, "false",
         "Times planning, I/O, decoding and exchange. Closing a file logs their minimum, mean and "
         "maximum over the ranks to stderr."),
    FLAG(trace, "false", "Each rank logs the offset and size of each data request to stderr."),
};

const h5reader_option_info *h5reader_option_at(size_t index) {
    return index < LENGTH_OF(table) ? &table[index].info : NULL;
}

static const char *option_name_at(size_t index) {
    return index < LENGTH_OF(table) ? table[index].info.name : NULL;
}

/* The index of `word` in "a|b|c", or -1. */
static int find_choice(const char *choices, const char *word) {
    for (int index = 0; *choices != '\0'; index++) {
        size_t length = strcspn(choices, "|");
        if (strlen(word) == length && strncasecmp(choices, word, length) == 0) {
            return index;
        }
        choices += length + (choices[length] == '|');
    }
    return -1;
}

/* K and KiB are 1024, and kB is 1000, as in dd. 0 for an unknown unit. */
static uint64_t unit_bytes(const char *unit) {
    if (find_choice("|b|byte|bytes", unit) >= 0) {
        return 1;
    }
    const char *prefixes = "kmgt";
    const char *prefix = strchr(prefixes, tolower((unsigned char)unit[0]));
    int suffix = find_choice("b||i|ib", unit + 1);
    if (prefix == NULL || suffix < 0) {
        return 0;
    }
    uint64_t bytes = 1;
    for (; prefix >= prefixes; prefixes++) {
        bytes *= suffix == 0 ? 1000 : 1024;
    }
    return bytes;
}

/* Not strtod, whose decimal point follows the application's locale. */
static bool parse_number(const char *text, bool is_size, uint64_t *number) {
    uint64_t whole = 0;
    double fraction = 0;
    text += *text == '+';
    if (!isdigit((unsigned char)*text)) {
        return false;
    }
    for (; isdigit((unsigned char)*text); text++) {
        whole = saturating_sum(saturating_product(whole, 10), (uint64_t)(*text - '0'));
    }
    if (*text == '.') {
        double place = 1;
        for (text++; isdigit((unsigned char)*text); text++) {
            place /= 10;
            fraction += place * (*text - '0');
        }
    }
    text += strspn(text, " \t");
    uint64_t unit = is_size ? unit_bytes(text) : *text == '\0';
    double part = fraction * (double)unit + 0.5;
    *number = saturating_sum(saturating_product(whole, unit), (uint64_t)part);
    return unit > 1 || (unit == 1 && fraction == 0);
}

static h5reader_status set_number(const option *entry, const char *value, uint64_t *number) {
    bool is_size = strcmp(entry->info.type, "size") == 0;
    bool takes_auto = strcmp(entry->info.default_value, "auto") == 0;
    uint64_t parsed = OPTION_AUTO;
    if (!(takes_auto && strcasecmp(value, "auto") == 0) &&
        (!parse_number(value, is_size, &parsed) || parsed < entry->least || parsed > entry->most)) {
        return FAIL(H5READER_ERROR_OPTION,
                    "option '%s' takes %s from %" PRIu64 " to %" PRIu64 "%s, not '%s'",
                    entry->info.name,
                    is_size ? "a size such as 64KiB or 4MiB, in bytes" : "a whole number",
                    entry->least, entry->most, takes_auto ? ", or auto" : "", value);
    }
    *number = parsed;
    return H5READER_OK;
}

static h5reader_status set_flag(const option *entry, const char *value, bool *flag) {
    int choice = value == NULL ? 1 : find_choice("false|true|no|yes|off|on|0|1", value);
    if (choice < 0) {
        return FAIL(H5READER_ERROR_OPTION, "option '%s' takes true or false, not '%s'",
                    entry->info.name, value);
    }
    *flag = choice % 2 == 1;
    return H5READER_OK;
}

static h5reader_status set_choice(const option *entry, const char *value, uint64_t *chosen) {
    int choice = find_choice(entry->info.type, value);
    if (choice < 0) {
        return FAIL(H5READER_ERROR_OPTION, "option '%s' takes one of %s, not '%s'",
                    entry->info.name, entry->info.type, value);
    }
    *chosen = (uint64_t)choice;
    return H5READER_OK;
}

static h5reader_status set_backend(option_set *o, const char *value) {
    size_t length = strlen(value);
    if (length >= sizeof o->backend) {
        return FAIL(H5READER_ERROR_OPTION, "option 'backend': no name is as long as '%s'", value);
    }
    for (size_t i = 0; i <= length; i++) {
        o->backend[i] = (char)tolower((unsigned char)value[i]);
    }
    return H5READER_OK;
}

bool next_pair(const char *pairs, size_t *place, const char **key, const char **value) {
    if (pairs[*place] == '\0') {
        return false;
    }
    *key = pairs + *place;
    *value = *key + strlen(*key) + 1;
    *place = (size_t)(*value - pairs) + strlen(*value) + 1;
    return true;
}

static h5reader_status add_pair(char *pairs, const char *prefix, const char *key,
                                const char *value) {
    size_t end = 0;
    const char *ignored = NULL;
    while (next_pair(pairs, &end, &ignored, &ignored)) {
    }
    size_t key_size = strlen(key) + 1;
    size_t value_size = strlen(value) + 1;
    if (end + key_size + value_size >= PAIRS_CAPACITY) {
        return FAIL(H5READER_ERROR_OPTION, "option '%s%s': the %s pass %d bytes", prefix, key,
                    *prefix != '\0' ? "hints" : "backends' options", PAIRS_CAPACITY);
    }
    memcpy(pairs + end, key, key_size);
    memcpy(pairs + end + key_size, value, value_size);
    return H5READER_OK;
}

static h5reader_status add_hint(option_set *o, const char *key, const char *value) {
    if (*key == '\0' || value == NULL || *value == '\0') {
        return FAIL(H5READER_ERROR_OPTION,
                    "option '" HINT_PREFIX "%s' needs a key and a value, as in hint.cb_nodes=8",
                    key);
    }
    return add_pair(o->hints, HINT_PREFIX, key, value);
}

h5reader_status options_parse_value(const h5reader_option_info *declared, const char *key,
                                    const char *value, uint64_t *number) {
    option entry = {*declared, 0, 0, INT64_MAX};
    entry.info.name = key;
    *number = 0;
    if (strcmp(declared->type, "bool") == 0) {
        bool flag = false;
        TRY(set_flag(&entry, *value != '\0' ? value : NULL, &flag));
        *number = flag;
        return H5READER_OK;
    }
    if (strcmp(declared->type, "text") == 0) {
        return H5READER_OK;
    }
    return strchr(declared->type, '|') != NULL ? set_choice(&entry, value, number)
                                               : set_number(&entry, value, number);
}

static h5reader_status set_option(option_set *o, const option *entry, const char *value) {
    void *field = (char *)o + entry->offset;
    const char *type = entry->info.type;
    if (strcmp(type, "bool") == 0) {
        return set_flag(entry, value, field);
    }
    if (value == NULL || *value == '\0') {
        return FAIL(H5READER_ERROR_OPTION, "option '%s' needs a value, as in %s=%s",
                    entry->info.name, entry->info.name, entry->info.default_value);
    }
    if (field == o->backend) {
        return set_backend(o, value);
    }
    return strchr(type, '|') != NULL ? set_choice(entry, value, field)
                                     : set_number(entry, value, field);
}

h5reader_status options_set(option_set *o, const char *key, const char *value) {
    if (strncmp(key, HINT_PREFIX, strlen(HINT_PREFIX)) == 0) {
        return add_hint(o, key + strlen(HINT_PREFIX), value);
    }
    for (size_t i = 0; i < LENGTH_OF(table); i++) {
        if (strcmp(key, table[i].info.name) == 0) {
            o->is_buffer_size_set |= table[i].offset == offsetof(option_set, buffer_size);
            o->is_cache_size_set |= table[i].offset == offsetof(option_set, cache_size);
            o->is_owner_read_size_set |= table[i].offset == offsetof(option_set, owner_read_size);
            return set_option(o, &table[i], value);
        }
    }
    if (strchr(key, '.') != NULL) { /* checked when the reader is made */
        return add_pair(o->backend_options, "", key, value != NULL ? value : "");
    }
    if (value == NULL && find_choice("auto|serial|aggregating|collective|phdf5", key) >= 0) {
        return FAIL(H5READER_ERROR_OPTION, "unknown option '%s'; did you mean 'backend=%s'?", key,
                    key);
    }
    return FAIL(H5READER_ERROR_OPTION, "unknown option '%s'; did you mean '%s'?", key,
                nearest_name(key, option_name_at));
}

void options_default(option_set *o) {
    memset(o, 0, sizeof *o);
    for (size_t i = 0; i < LENGTH_OF(table); i++) {
        if (table[i].info.default_value[0] != '\0') {
            (void)set_option(o, &table[i], table[i].info.default_value);
        }
    }
}
