/* Two-phase reading. Every rank goes through every step whatever has failed on it, and reports its
 * failure only at the end, so no rank is ever left waiting. */
#include "backends/built_in.h"
#include "exchange/aggregator.h"
#include "mpi/mailbox.h"
#include "mpi/mpi_file.h"

enum { TAG_ORDERS = 1, TAG_REPLIES = 2 };

typedef struct {
    h5reader_file *file;
    policy rules;
    h5reader_delegate *alone; /* with collective_transfer=false */
    rank_group *spread;
    int node_count;
    mpi_file *mpi_file; /* opened when this rank first aggregates */
} collective;

typedef struct {
    collective *self;
    wanted_read **reads;
    size_t count;
    demand demand;
    domains domains;
    order_list orders;
    order_book book;
    inbox inbox;
    void *message;
    size_t message_bytes;
    mailbox mailbox;
    workspace workspace;
    failure first;
} batch;

static bool is_sound(const batch *b) {
    return b->first.status == H5READER_OK;
}

/* The only step whose outcome is the same on all ranks. */
static h5reader_status sum_demand(batch *b, h5reader_request *const *requests) {
    rank_group *group = b->self->file->reader->group;
    b->reads = allocate(b->count, sizeof(wanted_read *));
    h5reader_status status =
        b->reads != NULL ? demand_create(&b->demand, b->count) : H5READER_ERROR_MEMORY;
    if (b->count > UINT32_MAX) {
        status = FAIL(H5READER_ERROR_LIMIT, "a batch has fewer than 2^32 reads");
    }
    TRY(group_agree(group, status, 0));
    TRY(status);
    for (size_t i = 0; i < b->count; i++) {
        b->reads[i] = &bound(requests[i])->wanted;
    }
    demand_widen_all(&b->demand, b->reads);
    TRY(group_reduce(group, REDUCE_MAX, b->demand.bounds, b->demand.bounds_length));
    demand_count_all(&b->demand, b->reads);
    return group_reduce(group, REDUCE_SUM, b->demand.counts, b->demand.counts_length);
}

/* A rank orders only once it has room for the replies. */
static h5reader_status prepare_orders(batch *b) {
    const collective *self = b->self;
    job_shape job = {self->file->site.settings, &self->rules, group_size(self->spread),
                     self->node_count};
    TRY(domains_for(&b->domains, &b->demand, b->reads, &job));
    meter_raise(&self->file->meter, STATISTIC(aggregators), b->domains.occupied);
    TRY(orders_write(&b->orders, b->reads, b->count, &b->domains, &self->rules));
    b->inbox = (inbox){b->reads, b->domains.count, &self->file->meter, NULL, {0}};
    b->message_bytes = reply_message_bytes(reply_limits_for(b->reads, b->count, &self->rules),
                                           b->orders.largest_reply);
    if (b->message_bytes > INT_MAX) {
        return FAIL(H5READER_ERROR_LIMIT, "an element of 2 GiB or more cannot be sent");
    }
    b->message = allocate(b->message_bytes, 1);
    return allocated(b->message);
}

static void take_order(void *context, int source, void *piece, size_t bytes) {
    batch *b = context;
    if (is_sound(b)) {
        failure_keep_first(&b->first, order_book_add(&b->book, source, piece, bytes));
    }
}

static h5reader_status send_order(void *context, int aggregator, const void *piece, size_t bytes) {
    batch *b = context;
    uint64_t ticket = 0;
    if (aggregator == group_rank(b->self->spread)) {
        take_order(b, aggregator, (void *)piece, bytes);
        return H5READER_OK;
    }
    return mailbox_send(&b->mailbox, aggregator, piece, bytes, &ticket);
}

static void exchange_orders(batch *b) {
    uint64_t piece[ORDER_PIECE_BYTES / sizeof(uint64_t)];
    b->mailbox =
        (mailbox){b->self->spread, TAG_ORDERS, piece, sizeof piece, take_order, b, 0, 0, {0}};
    if (is_sound(b)) {
        failure_keep_first(&b->first, orders_send(&b->orders, group_rank(b->self->spread),
                                                  &b->self->file->meter, send_order, b));
    }
    failure_keep_first(&b->first, mailbox_finish(&b->mailbox));
    b->mailbox.inbox = NULL;
    order_list_free(&b->orders);
}

static void take_reply(void *context, int source, void *message, size_t bytes) {
    batch *b = context;
    if (is_sound(b)) {
        failure_keep_first(&b->first, inbox_take(&b->inbox, source, message, bytes));
    }
}

static h5reader_status send_reply(void *context, int rank, void *bytes, size_t size,
                                  uint64_t *ticket) {
    batch *b = context;
    if (rank == group_rank(b->self->spread)) {
        take_reply(b, rank, bytes, size);
        return H5READER_OK;
    }
    return mailbox_send(&b->mailbox, rank, bytes, size, ticket);
}

static h5reader_status wait_for_reply(void *context, uint64_t ticket) {
    return mailbox_wait(&((batch *)context)->mailbox, ticket);
}

static h5reader_status fetch(void *context, const stored_dataset *d, uint64_t offset,
                             uint64_t bytes, void *out) {
    batch *b = context;
    collective *self = b->self;
    /* Other aggregators may be waiting for this rank to take their replies. */
    size_t outer = meter_enter(&self->file->meter, STATISTIC(exchange_nanoseconds));
    h5reader_status status = mailbox_poll(&b->mailbox);
    meter_leave(&self->file->meter, outer);
    TRY(status);
    if (d->storage != self->file->storage || !storage_is_file(d->storage)) {
        return storage_read(d->storage, offset, bytes, out);
    }
    if (self->mpi_file == NULL) {
        TRY(mpi_file_open(d->storage, self->file->site.settings, &self->mpi_file));
    }
    return mpi_file_read(self->mpi_file, offset, bytes, out);
}

static transfer own_setting(batch *b) {
    return (transfer){
        .rules = &b->self->rules, .meter = &b->self->file->meter, .workspace = &b->workspace};
}

static void exchange_replies(batch *b) {
    collective *self = b->self;
    b->mailbox = (mailbox){
        self->spread, TAG_REPLIES, b->message, b->message_bytes, take_reply, b, 0, 0, {0}};
    post replies = {.send = send_reply,
                    .wait = wait_for_reply,
                    .context = b,
                    .rank = group_rank(self->spread),
                    .overlap = self->file->site.settings->overlap};
    fetcher mpi_io = {fetch, b, false};
    aggregation a = {b->reads, b->count, &b->domains, &replies, own_setting(b)};
    a.setting.fetcher = &mpi_io;
    uint64_t held_bytes = 0;
    if (is_sound(b)) {
        failure_keep_first(&b->first, aggregator_serve(&a, &b->book, &held_bytes));
    }
    order_book_free(&b->book);
    failure_keep_first(&b->first, mailbox_finish(&b->mailbox));
}

static h5reader_status read_own_parts(batch *b) {
    for (size_t i = 0; i < b->count; i++) {
        if (!needs_aggregators(b->reads[i])) {
            TRY(transfer_own(b->reads[i], own_setting(b)));
        }
    }
    return inbox_read_own(&b->inbox, own_setting(b));
}

static h5reader_status run_batch(batch *b, h5reader_request *const *requests) {
    TRY(sum_demand(b, requests));
    failure_keep_first(&b->first, prepare_orders(b));
    meter_enter(&b->self->file->meter, STATISTIC(exchange_nanoseconds));
    exchange_orders(b);
    exchange_replies(b);
    TRY(failure_raise(&b->first));
    return read_own_parts(b);
}

static h5reader_status read_many(void *state, h5reader_request *const *requests, size_t count) {
    collective *self = state;
    for (size_t i = 0; i < count; i++) {
        bound(requests[i])->was_collective = self->alone == NULL;
    }
    if (self->alone != NULL) {
        return h5reader_delegate_read(self->alone, requests, count);
    }
    batch b = {.self = self, .count = count};
    size_t outer = meter_enter(&self->file->meter, STATISTIC(plan_nanoseconds));
    h5reader_status status = run_batch(&b, requests);
    meter_leave(&self->file->meter, outer);
    workspace_free(&b.workspace);
    free(b.message);
    inbox_free(&b.inbox);
    domains_free(&b.domains);
    demand_free(&b.demand);
    free((void *)b.reads);
    return status;
}

static h5reader_status read_selection(void *state, h5reader_request *request) {
    return read_many(state, &request, 1);
}

static h5reader_status open_file(void *context, h5reader_file *file, void **state) {
    (void)context;
    collective opened = {.file = file,
                         .rules =
                             collective_policy(file->site.settings, &file->site.base, file->cores)};
    if (file->site.base.collective_transfer) {
        TRY(group_spread(file->reader->group, &opened.spread, &opened.node_count));
    } else {
        opened.alone = h5reader_open_delegate(file, independent_backend(&file->site.base));
        TRY(opened.alone != NULL ? H5READER_OK : h5reader_last_status());
    }
    collective *self = allocate(1, sizeof *self);
    TRY(allocated(self));
    *self = opened;
    *state = self;
    return H5READER_OK;
}

static void close_file(void *state) {
    mpi_file_close(((collective *)state)->mpi_file);
    free(state);
}

static int priority(void *context, const h5reader_site *site) {
    (void)context;
    return bid(site_options(site)->collective_priority, suits_collective_reading(site), 50, 5);
}

const char *why_no_ranks(void *context, const h5reader *reader) {
    (void)context;
    if (reader->group != NULL) {
        return NULL;
    }
    if (reader->absence != NULL) {
        return reader->absence;
    }
    return mpi_version() == NULL ? "h5reader was built without MPI"
                                 : "the reader was made without an MPI communicator";
}

const h5reader_backend collective_backend = {.struct_size = sizeof(h5reader_backend),
                                             .open_file = open_file,
                                             .read_selection = read_selection,
                                             .read_many = read_many,
                                             .close_file = close_file,
                                             .priority = priority,
                                             .unavailable = why_no_ranks};
