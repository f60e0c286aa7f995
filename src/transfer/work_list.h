/* The plan of a read, as data. A resolver turns a transfer into work items, and appends them to a
 * list of bounded length. The list is merged into requests, run, emptied and filled again, so
 * nothing ever holds the plan of a whole job. */
#ifndef H5READER_TRANSFER_WORK_LIST_H
#define H5READER_TRANSFER_WORK_LIST_H

#include "base/pool.h"
#include "plan/blocks.h"
#include "transfer/cache.h"
#include "transfer/transfer.h"

typedef struct resolver resolver;
typedef struct work_list work_list;

/* One chunk or one span of elements: where its bytes lie, and which clients want some of it. */
typedef struct {
    resolver *resolver;
    storage *source; /* NULL if it needs no request from the list */
    h5reader_range extent;
    h5reader_range units;
    uint64_t first_element;              /* that the extent starts with; counted within a chunk */
    uint64_t position;                   /* in its one sink, if it `fits_in_place` */
    uint64_t decoded_bytes;              /* 0 unless it has to be decoded */
    cache_entry *cached;                 /* the decoded chunk, which the list releases */
    uint32_t first_client, client_count; /* in the list's `clients` */
    uint32_t skipped_filters;
    uint32_t stretch;   /* differs between two items that have an owner's piece between them */
    bool is_merged;     /* its resolver has already joined it with its neighbours */
    bool fits_in_place; /* the extent is a run of its sink's output, as it stands */
    bool in_place;      /* and has a request of its own, which reads straight to there */
    bool is_kept;       /* once decoded, in the cache */
    bool codec_fetches; /* the parts of the extent that it needs */
} work_item;

/* One request to a source, and the consecutive items that it serves. */
typedef struct {
    storage *source; /* NULL: items that need no request, grouped into a task */
    h5reader_range extent;
    size_t first_item, end_item;
} source_request;

/* One thread's working memory. Zero-initialised, it is ready. */
typedef struct {
    buffer bytes;
    buffer parts; /* of a chunk that its codec fetches */
    decoder decoder;
    uint64_t requests, bytes_read; /* for this list: threads would queue for the file's meter */
} worker_memory;

/* What one kind of resolver does. */
typedef struct {
    /* Appends items until the list is full or closed, or sets `is_done`. On the calling thread. */
    h5reader_status (*resume)(resolver *self, work_list *list);
    void (*free)(resolver *self);

    /* Makes an item's bytes into elements, on any thread. NULL if they are the elements. */
    h5reader_status (*decode)(const work_list *list, work_item *item, const unsigned char *bytes,
                              worker_memory *memory, fetched *out);
    /* Replaces deliver_to_clients, or is NULL. */
    h5reader_status (*deliver)(const work_list *list, const work_item *item, const fetched *from,
                               worker_memory *memory);
    /* Its items call HDF5, or are for another reason not for worker threads. They have no source.
     */
    bool needs_calling_thread;
} resolver_kind;

/* The first member of each kind's own struct. */
struct resolver {
    const resolver_kind *kind;
    transfer transfer;
    bool is_done;
    resolver *next_retired;
};

/* Sets `*opened` as soon as there is something to free, so retire it after a failure too. */
typedef h5reader_status (*resolver_opener)(const transfer *t, work_list *list, resolver **opened);

struct work_list {
    /* These hold for a whole stream, though the rules may change between two lists. */
    const policy *rules;
    meter *meter;
    chunk_cache *cache;       /* or NULL */
    pool **threads;           /* for a resolver's own requests, or NULL */
    bool codecs_may_fetch;    /* from a dataset's own storage */
    resolver_opener open_any; /* for a resolver that maps a dataset to others */
    uint64_t admitted_bytes;  /* to the cache, so far */
    h5reader_range reach;     /* the part of the file that requests have covered */
    uint64_t hole_bytes;      /* that they have read through */

    size_t capacity;                      /* in items */
    uint64_t byte_capacity, listed_bytes; /* of the items, as they are when decoded */
    bool is_closed;            /* set by a resolver: run these items before asking for more */
    bool needs_calling_thread; /* for some of its sinks */
    buffer items, clients, requests;
    resolver *retired;
};

static inline work_item *work_items(const work_list *list) {
    return list->items.data;
}

static inline size_t work_item_count(const work_list *list) {
    return list->items.size / sizeof(work_item);
}

static inline const source_request *work_requests(const work_list *list) {
    return list->requests.data;
}

static inline size_t work_request_count(const work_list *list) {
    return list->requests.size / sizeof(source_request);
}

static inline const size_t *clients_of(const work_list *list, const work_item *item) {
    return (const size_t *)list->clients.data + item->first_client;
}

/* How many more items it takes; 0 if it is full or closed. */
size_t work_list_room(const work_list *list);

/* Allocates a resolver of `bytes`, zeroed after its first member, with a copy of `*t`. */
h5reader_status resolver_create(const resolver_kind *kind, size_t bytes, const transfer *t,
                                resolver **created);

/* Appends an item for a block's units and clients, with the rest zeroed. NULL if out of memory. The
 * pointer is good until the next append. */
work_item *work_list_append(work_list *list, resolver *owner, const block *b);

/* The planner's next block that this process is to read; it has no clients after the last. Pieces
 * that are left to their owners go to those sinks on the way. */
h5reader_status next_block(resolver *self, block_planner *planner, block *next);

/* Frees the resolver once the list has been run, in the order of these calls. Takes NULL too. */
void work_list_retire(work_list *list, resolver *r);

/* Frees it at once: for a resolver's `free`, on those that it opened and has not retired. */
void resolver_free(resolver *r);

/* Picks each client's elements out of an item's, and puts them in its sink. */
h5reader_status deliver_to_clients(const work_list *list, const work_item *item,
                                   const fetched *from);

void work_list_clear(work_list *list);
void work_list_free(work_list *list);

#endif
