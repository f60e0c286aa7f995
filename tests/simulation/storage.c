/* The simulated storage, as a source. */
#include "base/arithmetic.h"
#include "base/locks.h"
#include "model.h"
#include "rank.h"

#include <h5reader/source.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const stored_file *file;
    uint64_t identity;
    bool is_open;
} open_file;

/* A node's cache knows only whole requests: it serves those that one of its ranks has made before.
 */
typedef struct {
    uint64_t key;
    double arrival;
} cached_request;

enum { CACHE_SLOTS = 1 << 20 };
static cached_request cache[CACHE_SLOTS];
static uint64_t cache_generation;

void empty_caches(void) {
    cache_generation++;
}

/* Gives the time at which a queue is done with a piece of work that joins it now. */
static double join_queue(double *free_at, double seconds) {
    return *free_at = fmax(*free_at, engine_time()) + seconds;
}

static double time_of_arrival(double bytes) {
    static double storage_free_at;
    static double *link_free_at;
    if (link_free_at == NULL) {
        link_free_at = zeros((size_t)rank_count, sizeof *link_free_at);
    }
    self->done.requests++;
    self->done.bytes_read += bytes;
    double service = fmax(bytes / STORAGE_RATE, 1 / STORAGE_REQUESTS_A_SECOND);
    double served = join_queue(&storage_free_at, service * job_size / rank_count);
    double carried = join_queue(&link_free_at[host_of(self->rank)], bytes / LINK_RATE);
    return fmax(self->clock + bytes / STREAM_RATE, fmax(served, carried)) + STORAGE_LATENCY;
}

static void request(const open_file *f, uint64_t offset, uint64_t bytes) {
    /* The ranks share one HDF5, so no other may run while this one is inside it. */
    if (lock_depth(LOCK_HDF5) == 0) {
        catch_up();
    }
    const uint64_t facts[] = {cache_generation, (uint64_t)host_of(self->rank), f->identity, offset,
                              bytes};
    const uint64_t key = hash_bytes(HASH_SEED, facts, sizeof facts);
    cached_request *slot = &cache[(key >> 20) % CACHE_SLOTS];
    if (slot->key == key) {
        self->clock = fmax(self->clock + (double)bytes / COPY_RATE, slot->arrival);
    } else {
        self->clock = time_of_arrival((double)bytes);
        *slot = (cached_request){key, self->clock};
    }
}

static void make_up(uint64_t offset, uint64_t bytes, unsigned char *out) {
    for (uint64_t done = 0; done < bytes;) {
        const uint32_t word = made_up_word(offset + done);
        if ((offset + done) % 4 == 0 && bytes - done >= 4) {
            memcpy(out + done, &word, 4);
            done += 4;
        } else {
            out[done] = ((const unsigned char *)&word)[(offset + done) % 4];
            done++;
        }
    }
}

/* A rank opens the file when it first reads from it, which takes a request of no bytes. */
static h5reader_status read_extents(void *context, const h5reader_extent *extents, size_t count,
                                    uint64_t *bytes_read) {
    open_file *f = context;
    if (!f->is_open) {
        f->is_open = true;
        self->done.opens++;
        request(f, 0, 0);
    }
    *bytes_read = 0;
    for (const h5reader_extent *e = extents; e < extents + count; e++) {
        request(f, e->offset, e->bytes);
        uint64_t real = clamped(f->file->made_up_from, e->offset, e->offset + e->bytes) - e->offset;
        require(real == 0 ||
                    pread(f->file->descriptor, e->out, real, (off_t)e->offset) == (ssize_t)real,
                "cannot read an input file");
        make_up(e->offset + real, e->bytes - real, (unsigned char *)e->out + real);
        *bytes_read += e->bytes;
    }
    return H5READER_OK;
}

static h5reader_status give_size(void *context, uint64_t *bytes) {
    *bytes = ((const open_file *)context)->file->size;
    return H5READER_OK;
}

static h5reader_status give_identity(void *context, uint64_t *identity) {
    *identity = ((const open_file *)context)->identity;
    return H5READER_OK;
}

h5reader_file *open_stored(h5reader *reader, const stored_file *file, uint64_t copy) {
    static const h5reader_source source = {.struct_size = sizeof source,
                                           .size = give_size,
                                           .read = read_extents,
                                           .identity = give_identity,
                                           .close = free,
                                           .thread_safe = true};
    open_file *f = zeros(1, sizeof *f);
    *f = (open_file){file, hash_number(hash_number(HASH_SEED, file->size), copy), false};
    return h5reader_open_source(reader, "simulated.h5", &source, f);
}
