/* The keys are dealt into buckets by their highest bits. Each bucket then fits the processor's
 * cache, and one thread sorts it there. */
#include "selection/parallel_sort.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/threads.h"

#include <stdatomic.h>

enum { KEYS_A_THREAD = 32768, FEWEST_KEYS = 2 * KEYS_A_THREAD };
enum { SLICES = 8, KEYS_A_BUCKET = 2048, MOST_BUCKET_BITS = 10 };

static atomic_size_t most_threads = 1;

void set_sorting_threads(size_t threads) {
    atomic_store(&most_threads, threads);
}

typedef struct {
    const uint64_t *keys;
    size_t count;
    uint64_t *sorted, *places;
    uint64_t all_bits[SLICES];
    unsigned place_bits, low_bits; /* of a key, those below its bucket's number */
    size_t next[SLICES][1U << MOST_BUCKET_BITS];
} sorting;

static void run_tasks(sorting *s, size_t count, void (*task)(void *context, size_t index)) {
    size_t workers = smaller(atomic_load(&most_threads), smaller(s->count / KEYS_A_THREAD, SLICES));
    run_in_parallel(workers, count, task, s);
}

static size_t slice_begin(const sorting *s, size_t slice) {
    return smaller(slice * divide_up(s->count, SLICES), s->count);
}

static void find_bits(void *context, size_t slice) {
    sorting *s = context;
    uint64_t bits = 0;
    for (size_t i = slice_begin(s, slice), end = slice_begin(s, slice + 1); i < end; i++) {
        bits |= s->keys[i];
    }
    s->all_bits[slice] = bits;
}

static void count_slice(void *context, size_t slice) {
    sorting *s = context;
    size_t *restrict counts = s->next[slice];
    const uint64_t *keys = s->keys;
    unsigned low_bits = s->low_bits;
    for (size_t i = slice_begin(s, slice), end = slice_begin(s, slice + 1); i < end; i++) {
        counts[keys[i] >> low_bits]++;
    }
}

static void deal_slice(void *context, size_t slice) {
    sorting *s = context;
    size_t *restrict next = s->next[slice];
    uint64_t *restrict words = s->sorted;
    const uint64_t *keys = s->keys;
    unsigned low_bits = s->low_bits;
    unsigned place_bits = s->place_bits;
    size_t last = s->count - 1;
    for (size_t i = slice_begin(s, slice), end = slice_begin(s, slice + 1); i < end; i++) {
        size_t place = next[keys[i] >> low_bits]++;
        /* The processor's own prefetcher cannot follow this many buckets. */
        __builtin_prefetch(words + smaller(place + 8, last), 1);
        words[place] = keys[i] << place_bits | i;
    }
}

/* After dealing, the last slice's cursors stand at the ends of the buckets. */
static void sort_bucket(void *context, size_t bucket) {
    sorting *s = context;
    size_t begin = bucket > 0 ? s->next[SLICES - 1][bucket - 1] : 0;
    sort_packed_keys(s->sorted + begin, s->places + begin, s->next[SLICES - 1][bucket] - begin,
                     s->place_bits, s->low_bits);
}

static void sort_by_buckets(sorting *s, unsigned key_bits) {
    unsigned bucket_bits =
        (unsigned)smaller(bit_width(s->count / KEYS_A_BUCKET), smaller(key_bits, MOST_BUCKET_BITS));
    s->low_bits = key_bits - bucket_bits;
    run_tasks(s, SLICES, count_slice);
    for (size_t bucket = 0, before = 0; bucket >> bucket_bits == 0; bucket++) {
        for (size_t slice = 0; slice < SLICES; slice++) {
            size_t in_slice = s->next[slice][bucket];
            s->next[slice][bucket] = before;
            before += in_slice;
        }
    }
    run_tasks(s, SLICES, deal_slice);
    run_tasks(s, (size_t)1 << bucket_bits, sort_bucket);
}

h5reader_status parallel_sort_with_places(const uint64_t *keys, size_t count, uint64_t *sorted,
                                          uint64_t *places) {
    if (count < FEWEST_KEYS) {
        return sort_with_places(keys, count, sorted, places);
    }
    sorting *s = allocate_zeroed(1, sizeof *s);
    TRY(allocated(s));
    s->keys = keys;
    s->count = count;
    s->sorted = sorted;
    s->places = places;
    s->place_bits = bit_width(count);
    run_tasks(s, SLICES, find_bits);
    uint64_t all_bits = 0;
    for (size_t slice = 0; slice < SLICES; slice++) {
        all_bits |= s->all_bits[slice];
    }
    bool share_a_word = s->place_bits + bit_width(all_bits) <= 64;
    if (share_a_word) {
        sort_by_buckets(s, bit_width(all_bits));
    }
    free(s);
    return share_a_word ? H5READER_OK : sort_with_places(keys, count, sorted, places);
}
