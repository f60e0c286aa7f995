/* The plan of a read, as data. A resolver turns a transfer into work items, and appends them to a
 * list of bounded length. The list is merged into requests, run, emptied and filled again, so
 * nothing ever holds the plan of a whole job. */
#ifndef H5READER_TRANSFER_WORK_LIST_H
#define H5READER_TRANSFER_WORK_LIST_H

#include "plan/blocks.h"
#include "transfer/cache.h"
#include "transfer/transfer.h"

typedef struct resolver resolver;
typedef struct work_list work_list;

/* One chunk or one span of elements: where its bytes lie, and which clients want some of it. */
typedef struct {
    resolver *resolver;
    storage *storage; /* NULL if it needs no request from the list */
    h5reader_range extent;
    h5reader_range units;
    union {
        uint64_t first_element; /* that the extent starts with; counted within a chunk */
        size_t collection;      /* of the global heap, as its batch numbers them */
    };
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
    bool is_put_off;    /* its delivery, for the clients that are left */
} work_item;

/* One request to a storage, and the consecutive items that it serves. */
typedef struct {
    storage *storage; /* NULL: items that need no request, grouped into a task */
    h5reader_range extent;
    size_t first_item, end_item;
    unsigned char *out; /* where its bytes belong; NULL for a buffer of the queue's */
} storage_request;

/* One thread's working memory. Zero-initialised, it is ready. */
typedef struct {
    buffer scratch;
    decoder decoder;
} worker_memory;

/* What one kind of resolver does. */
typedef struct {
    /* Appends items until the list is full or closed, or sets `is_done`. */
    h5reader_status (*resume)(resolver *self, work_list *list);
    void (*free)(resolver *self);

    /* Makes an item's bytes into elements, on any thread. NULL if they are the elements. */
    h5reader_status (*decode)(const work_list *list, work_item *item, const unsigned char *bytes,
                              worker_memory *memory, fetched *out);
    /* Replaces deliver_to_clients, or is NULL. */
    h5reader_status (*deliver)(const work_list *list, work_item *item, const fetched *from,
                               worker_memory *memory);

    /* Either is then for the calling thread. Items that HDF5 delivers have no storage. */
    bool resumes_by_hdf5, delivers_by_hdf5;
} resolver_kind;

/* The first member of each kind's own struct. */
struct resolver {
    const resolver_kind *kind;
    transfer transfer;
    bool is_done;
    void *owned; /* memory of its transfer that is freed with it, or NULL */
    resolver *next_retired;
};

/* Sets `*opened` as soon as there is something to free, so retire it after a failure too. */
typedef h5reader_status (*resolver_opener)(const transfer *t, work_list *list, resolver **opened);

typedef struct {
    buffer items, clients, requests;
} list_memory;

struct work_list {
    /* These hold for a whole stream, though a tuned one gets new rules between two lists. */
    const policy *rules;
    meter *meter;
    chunk_cache *cache;          /* or NULL */
    struct request_queue *queue; /* NULL in a dry run */
    bool codecs_may_fetch;       /* from a dataset's own storage */
    resolver_opener open_any;    /* for a resolver that maps a dataset to others */
    h5reader_status (*progress)(void *context, bool *may_deliver); /* as in a stream_setup */
    void *context;
    uint64_t admitted_bytes; /* to the cache, so far */
    h5reader_range reach;    /* the part of the file that requests have covered */
    uint64_t hole_bytes;     /* that they have read through */

    size_t capacity;                      /* in items */
    uint64_t byte_capacity, listed_bytes; /* of the items, as they are when decoded */
    bool is_closed;             /* set by a resolver: run these items before asking for more */
    bool keeps_order;           /* its items are columns in step */
    bool needs_calling_thread;  /* to deliver some of its items */
    bool holds_source_datasets; /* which only the calling thread may close, by clearing it */
    bool is_on_calling_thread, awaits_caller; /* the second is set if a resolver had to stop */
    list_memory memory;
    resolver *retired;
};

/* For callbacks that take one context. */
typedef struct {
    const work_list *list;
    const work_item *item;
} listed_item;

static inline work_item *work_items(const work_list *list) {
    return list->memory.items.data;
}

static inline size_t work_item_count(const work_list *list) {
    return list->memory.items.size / sizeof(work_item);
}

static inline storage_request *work_requests(const work_list *list) {
    return list->memory.requests.data;
}

static inline size_t work_request_count(const work_list *list) {
    return list->memory.requests.size / sizeof(storage_request);
}

static inline const size_t *clients_of(const work_list *list, const work_item *item) {
    return (const size_t *)list->memory.clients.data + item->first_client;
}

/* How many more items it takes; 0 if it is full or closed. */
size_t work_list_room(const work_list *list);

/* Allocates a resolver of `bytes`, zeroed after its first member, with a copy of `*t`. */
h5reader_status resolver_create(const resolver_kind *kind, size_t bytes, const transfer *t,
                                resolver **created);

/* Lets it append at most `most_items`. One that cannot go on without the calling thread closes the
 * list instead. */
h5reader_status resolver_resume(resolver *r, work_list *list, size_t most_items);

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

/* Picks each client's elements out of an item's, and puts them in its sink. It takes those
 * clients off the item, and may put off the rest. */
h5reader_status deliver_to_clients(const work_list *list, work_item *item, const fetched *from);

static inline h5reader_status blame_item(const work_item *item, h5reader_status status) {
    return status == H5READER_OK ? status : stored_blame(item->resolver->transfer.dataset, status);
}

/* Returns `status`, which is that of running the list, unless a file that it read has changed. */
h5reader_status work_list_confirm(const work_list *list, h5reader_status status);

void work_list_clear(work_list *list);
void list_memory_free(list_memory *memory);

#endif
