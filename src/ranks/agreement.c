/* A group's collective calls. Each is a sweep, and waits for it. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "ranks/group.h"
#include "ranks/sweep.h"

#include <limits.h>

static h5reader_status run_sweep(rank_group *group, sweep *s) {
    s->via = group_transport(group);
    group_count_call(group);
    TRY(s->via->kind->check(s->via));
    for (idleness idle = {0};;) {
        bool has_moved = false;
        TRY(sweep_advance(s, &has_moved));
        if (s->is_done) {
            return H5READER_OK;
        }
        group_pause(group, &idle, has_moved, sweep_longest_sleep(s));
    }
}

/* What some ranks have to say. All agreements send this, so any two of them match. */
typedef struct {
    enum { SOUND, MISMATCHED, FAILED_IN_CONSEQUENCE, FAILED } state;
    uint32_t word_count;
    uint64_t signature;
    uint64_t payload_bytes; /* if they are too many, they are counted but left out */
    union {
        failure failure;
        uint64_t words[MOST_AGREED_WORDS + GROUP_PAYLOAD_BYTES / 8]; /* and then the payload */
    };
} vote;

static unsigned char *payload_of(vote *v) {
    return (unsigned char *)(v->words + v->word_count);
}

static size_t size_of(const vote *v) {
    size_t contents = v->word_count * sizeof(uint64_t) +
                      (v->payload_bytes <= GROUP_PAYLOAD_BYTES ? v->payload_bytes : 0);
    return offsetof(vote, words) + (v->state > MISMATCHED ? sizeof(failure) : contents);
}

static void join_payload(vote *v, const void *bytes, uint64_t size) {
    if (size > 0 && v->payload_bytes + size <= GROUP_PAYLOAD_BYTES) {
        memcpy(payload_of(v) + v->payload_bytes, bytes, size);
    }
    v->payload_bytes += size;
}

static void merge_votes(sweep *s, size_t incoming_bytes) {
    merge_function merge = *(const merge_function *)s->context;
    vote *own = s->value;
    vote *other = s->incoming;
    if (other->state > own->state) {
        memcpy(own, other, incoming_bytes);
    } else if (own->state != SOUND) {
        return;
    } else if (own->signature != other->signature || own->word_count != other->word_count ||
               (merge != NULL && own->payload_bytes != other->payload_bytes)) {
        own->state = MISMATCHED;
    } else {
        for (size_t i = 0; i < own->word_count; i++) {
            own->words[i] = larger(own->words[i], other->words[i]);
        }
        if (merge != NULL) {
            merge(payload_of(own), payload_of(other), own->payload_bytes);
        } else {
            join_payload(own, payload_of(other), other->payload_bytes);
        }
    }
    s->size = size_of(own);
}

typedef struct {
    h5reader_status status;
    uint64_t signature;
    uint64_t *most;
    size_t word_count;
    const void *payload;
    size_t size;
    merge_function merge; /* NULL: the payloads are joined */
} ballot;

/* The votes are on the stack, which a rank without memory has too. */
static h5reader_status agree(rank_group *group, ballot b, vote *v) {
    v->state = SOUND;
    v->word_count = (uint32_t)b.word_count;
    v->signature = b.signature;
    v->payload_bytes = 0;
    if (b.status != H5READER_OK) {
        v->state = last_failure()->is_consequence ? FAILED_IN_CONSEQUENCE : FAILED;
        failure_name_rank(group_rank(group));
        v->failure = *last_failure();
        v->failure.status = b.status;
    } else {
        for (size_t i = 0; i < b.word_count; i++) {
            v->words[i] = b.most[i];
        }
        join_payload(v, b.payload, b.size);
    }
    vote incoming;
    TRY(run_sweep(group, &(sweep){.radix = WIDE_TREE,
                                  .value = v,
                                  .size = size_of(v),
                                  .room = sizeof *v,
                                  .merge = merge_votes,
                                  .incoming = &incoming,
                                  .context = &b.merge}));
    if (v->state == MISMATCHED) {
        return FAIL(H5READER_ERROR_MISMATCH,
                    "the ranks made different calls, or named different files or datasets in one");
    }
    for (size_t i = 0; i < b.word_count && v->state == SOUND; i++) {
        b.most[i] = v->words[i];
    }
    return v->state == SOUND ? b.status : failure_raise(&v->failure);
}

h5reader_status group_agree(rank_group *group, h5reader_status status, uint64_t signature) {
    return group_agree_on(group, status, signature, NULL, 0);
}

h5reader_status group_agree_on(rank_group *group, h5reader_status status, uint64_t signature,
                               uint64_t *most, size_t count) {
    return group_agree_with(group, status, signature, most, count, NULL, 0, &(size_t){0});
}

h5reader_status group_agree_with(rank_group *group, h5reader_status status, uint64_t signature,
                                 uint64_t *most, size_t count, void *bytes, size_t room,
                                 size_t *size) {
    if (group == NULL) {
        return status;
    }
    vote v;
    size_t own = group_rank(group) == 0 ? *size : 0;
    TRY(agree(group, (ballot){status, signature, most, count, bytes, own, NULL}, &v));
    *size = smaller(v.payload_bytes, room);
    if (*size > 0) {
        memcpy(bytes, payload_of(&v), *size);
    }
    return H5READER_OK;
}

h5reader_status group_merge(rank_group *group, h5reader_status status, uint64_t signature,
                            void *value, size_t size, merge_function merge) {
    if (group == NULL) {
        return status;
    }
    vote v;
    TRY(agree(group, (ballot){status, signature, NULL, 0, value, size, merge}, &v));
    memcpy(value, payload_of(&v), size);
    return H5READER_OK;
}

/* Gathers into `*all`, which has room for a payload, and is replaced if that is too little. */
static h5reader_status gather(rank_group *group, ballot b, void **all, size_t *total) {
    vote v;
    TRY(agree(group, b, &v));
    TRY(allocated(*all));
    *total = v.payload_bytes;
    if (*total <= GROUP_PAYLOAD_BYTES) {
        memcpy(*all, payload_of(&v), *total);
        return H5READER_OK;
    }
    if (*total > INT_MAX) {
        return FAIL(H5READER_ERROR_LIMIT, "the ranks cannot share 2 GiB or more at once");
    }
    free(*all);
    *all = allocate(*total, 1);
    TRY(agree(group, (ballot){.status = allocated(*all)}, &v));
    TRY(allocated(*all));
    if (b.size > 0) {
        memcpy(*all, b.payload, b.size);
    }
    return run_sweep(group,
                     &(sweep){.radix = NARROW_TREE, .value = *all, .size = b.size, .room = *total});
}

h5reader_status group_gather(rank_group *group, h5reader_status status, uint64_t signature,
                             const void *own, size_t size, void **all, size_t *total) {
    void *room = NULL;
    size_t bytes = size;
    if (status == H5READER_OK) {
        status = allocated(room = allocate(group != NULL ? GROUP_PAYLOAD_BYTES : size, 1));
    }
    if (group != NULL) {
        status =
            gather(group, (ballot){status, signature, .payload = own, .size = size}, &room, &bytes);
    } else if (status == H5READER_OK && size > 0) {
        memcpy(room, own, size);
    }
    if (status != H5READER_OK) {
        free(room);
        return status;
    }
    *all = room;
    *total = bytes;
    return H5READER_OK;
}

h5reader_status group_share(rank_group *group, h5reader_status status, uint64_t signature,
                            void **bytes, size_t *size) {
    if (group_rank(group) != 0) {
        return group_gather(group, status, signature, NULL, 0, bytes, size);
    }
    void *copy = NULL;
    if (group != NULL) {
        status = group_gather(group, status, signature, *bytes, *size, &copy, &(size_t){0});
    }
    free(copy);
    return status;
}

h5reader_status group_broadcast(rank_group *group, void *bytes, size_t size) {
    for (size_t done = 0; group != NULL && done < size; done += GIB) {
        size_t part = smaller(size - done, GIB);
        TRY(run_sweep(group, &(sweep){.radix = part > GROUP_PAYLOAD_BYTES ? NARROW_TREE : WIDE_TREE,
                                      .only_spreads = true,
                                      .value = (char *)bytes + done,
                                      .size = part,
                                      .room = part}));
    }
    return H5READER_OK;
}

static void merge_words(void *value, const void *other, size_t size,
                        uint64_t (*combine)(uint64_t, uint64_t)) {
    uint64_t *words = value;
    for (size_t i = 0; i < size / sizeof *words; i++) {
        words[i] = combine(words[i], ((const uint64_t *)other)[i]);
    }
}

static void keep_least(void *value, const void *other, size_t size) {
    merge_words(value, other, size, smaller);
}

static void add_up(void *value, const void *other, size_t size) {
    merge_words(value, other, size, saturating_sum);
}

static void keep_most(void *value, const void *other, size_t size) {
    merge_words(value, other, size, larger);
}

h5reader_status group_reduce(rank_group *group, reduction how, uint64_t *values, size_t count) {
    static const merge_function merges[] = {
        [REDUCE_MIN] = keep_least, [REDUCE_SUM] = add_up, [REDUCE_MAX] = keep_most};
    enum { AT_ONCE = GROUP_PAYLOAD_BYTES / sizeof *values };
    for (size_t done = 0; done < count; done += AT_ONCE) {
        TRY(group_merge(group, H5READER_OK, how, values + done,
                        smaller(count - done, AT_ONCE) * sizeof *values, merges[how]));
    }
    return H5READER_OK;
}
