#include "transfer/chunk_batch.h"

#include "selection/sort.h"

#include <inttypes.h>

enum { CHUNKS_A_BATCH = 8192, CLIENTS_A_BATCH = 262144 };

/* Room for the index nodes that lie among a dataset's chunks. */
#define INDEX_NODE_BYTES (4 * KIB + 512)

/* Filling never-written chunks is shared among threads in pieces of about this size. */
#define FILL_BYTES_A_REQUEST MIB

struct collected {
    size_t clients_end;
    uint64_t stretch;
};

h5reader_status chunk_failure(const geometry *g, uint64_t chunk, h5reader_status status) {
    uint64_t origin[H5READER_MAX_AXES];
    char text[H5READER_MAX_AXES * 24];
    geometry_chunk_origin(g, chunk, origin);
    format_coordinates(text, sizeof text, origin, g->axis_count);
    return FAIL(status, "the chunk at %s: %s", text, h5reader_error_message());
}

h5reader_status chunk_batch_create(chunk_batch *b, const transfer *t) {
    uint64_t touched = 0;
    for (size_t client = 0; client < t->client_count; client++) {
        touched = saturating_sum(touched, region_size(&t->footprints[client].units));
    }
    size_t capacity = smaller(touched, CHUNKS_A_BATCH);
    *b = (chunk_batch){
        .requests = {.transfer = t, .extents = allocate(capacity, sizeof(h5reader_range))},
        .chunks = allocate(capacity, sizeof(wanted_chunk)),
        .first_chunks = allocate(capacity + 1, sizeof(size_t)),
        .capacity = capacity,
        .reach = {UINT64_MAX, 0},
        .locations = allocate(capacity, sizeof(chunk_location)),
        .collected = allocate(capacity, sizeof(struct collected))};
    bool complete = b->requests.extents != NULL && b->chunks != NULL && b->first_chunks != NULL &&
                    b->locations != NULL && b->collected != NULL;
    return complete ? H5READER_OK : H5READER_ERROR_MEMORY;
}

void chunk_batch_free(chunk_batch *b) {
    free(b->requests.extents);
    free(b->chunks);
    free(b->first_chunks);
    free(b->locations);
    free(b->collected);
    buffer_free(&b->clients);
}

static h5reader_status collect(chunk_batch *b, block_planner *planner) {
    b->count = b->clients.size = 0;
    while (b->count < b->capacity && b->clients.size < CLIENTS_A_BATCH * sizeof(size_t)) {
        block next;
        TRY(next_own_block(b->requests.transfer, planner, &next));
        if (next.client_count == 0) {
            break;
        }
        TRY(buffer_append(&b->clients, next.clients, next.client_count * sizeof(size_t)));
        b->locations[b->count].chunk = next.units.begin;
        b->collected[b->count++] =
            (struct collected){b->clients.size / sizeof(size_t), planner->pieces_left};
    }
    return H5READER_OK;
}

static h5reader_status trim_to_wanted(const transfer *t, wanted_chunk *c) {
    const geometry *g = &t->dataset->geometry;
    if (c->location.bytes != g->unit_bytes) {
        return chunk_failure(g, c->location.chunk,
                             FAIL(H5READER_ERROR_FORMAT,
                                  "it is stored in %" PRIu64 " bytes, but its size is %" PRIu64,
                                  c->location.bytes, g->unit_bytes));
    }
    h5reader_range wanted = {UINT64_MAX, 0};
    for (size_t i = 0; i < c->client_count; i++) {
        h5reader_range part =
            wanted_part_of_chunk(g, &t->footprints[c->clients[i]].elements, c->location.chunk);
        wanted = (h5reader_range){smaller(wanted.begin, part.begin), larger(wanted.end, part.end)};
    }
    c->first_element = wanted.begin;
    c->location.offset += wanted.begin * g->element_bytes;
    c->location.bytes = (wanted.end - wanted.begin) * g->element_bytes;
    return H5READER_OK;
}

static h5reader_status put_in_file_order(chunk_batch *b) {
    const transfer *t = b->requests.transfer;
    keyed *order = allocate(b->count, sizeof *order);
    TRY(allocated(order));
    for (size_t i = 0; i < b->count; i++) {
        order[i] = (keyed){b->locations[i].offset, i};
    }
    h5reader_status status = sort_by_key(&order, b->count);
    for (size_t i = 0; i < b->count && status == H5READER_OK; i++) {
        size_t which = order[i].value;
        size_t first_client = which > 0 ? b->collected[which - 1].clients_end : 0;
        b->chunks[i] =
            (wanted_chunk){.location = b->locations[which],
                           .stretch = b->collected[which].stretch,
                           .clients = (const size_t *)b->clients.data + first_client,
                           .client_count = b->collected[which].clients_end - first_client};
        if (!t->dataset->geometry.filtered && b->locations[which].bytes > 0) {
            status = trim_to_wanted(t, &b->chunks[i]);
        }
    }
    free(order);
    return status;
}

/* An aggregator reads through a hole only if the chunks it skips can account for it. Any other
 * hole holds other datasets' chunks, which the job may be reading elsewhere. */
static uint64_t widest_hole(const transfer *t, const chunk_location *before,
                            const chunk_location *after) {
    const geometry *g = &t->dataset->geometry;
    if (t->rules->owner_read_size == 0) {
        return t->rules->max_chunk_gap;
    }
    if (after->chunk < before->chunk) {
        return 0;
    }
    uint64_t apart = after->chunk - before->chunk;
    uint64_t skipped =
        g->filtered ? (apart - 1) * (larger(before->bytes, after->bytes) * 5 / 4)
                    : saturating_product(apart + 1, g->unit_bytes) - before->bytes - after->bytes;
    return smaller(t->rules->max_chunk_gap, saturating_sum(skipped, INDEX_NODE_BYTES));
}

/* Where chunks lie out of order, one batch's holes hold the chunks of others, and each batch would
 * read the whole dataset. In order, the holes never add up to the reach. */
static bool rereads_holes(const chunk_batch *b) {
    return b->hole_bytes > b->reach.end - b->reach.begin;
}

static bool joins_request(const chunk_batch *b, h5reader_range extent, size_t members,
                          const chunk_location *before, const chunk_location *next) {
    const transfer *t = b->requests.transfer;
    if (before->bytes == 0 || next->bytes == 0) {
        return before->bytes == next->bytes &&
               members * t->dataset->geometry.unit_bytes < FILL_BYTES_A_REQUEST;
    }
    /* Where requests are the threads' tasks, a small one that inflates hugely is not small. */
    bool enough_work = !t->rules->few_requests &&
                       members * t->dataset->geometry.unit_bytes >= 2 * t->rules->max_chunk_request;
    uint64_t hole = widest_hole(t, before, next);
    hole = rereads_holes(b) ? smaller(hole, INDEX_NODE_BYTES) : hole;
    return !enough_work && next->offset <= extent.end + hole &&
           next->offset + next->bytes - extent.begin <= t->rules->max_chunk_request;
}

static void merge_requests(chunk_batch *b) {
    request_list *list = &b->requests;
    for (size_t i = 0; i < b->count;) {
        size_t first = i;
        const chunk_location *c = &b->chunks[i].location;
        h5reader_range extent = {c->offset, c->offset + c->bytes};
        uint64_t holes = 0;
        for (i++; i < b->count; i++) {
            const chunk_location *next = &b->chunks[i].location;
            if (b->chunks[i].stretch != b->chunks[first].stretch ||
                !joins_request(b, extent, i - first, c, next)) {
                break;
            }
            holes += next->offset - smaller(extent.end, next->offset);
            extent.end = larger(extent.end, next->offset + next->bytes);
            c = next;
        }
        b->first_chunks[list->count] = first;
        request_list_add(list, extent);
        if (extent.end > extent.begin) {
            b->reach = (h5reader_range){smaller(b->reach.begin, extent.begin),
                                        larger(b->reach.end, extent.end)};
            b->hole_bytes += holes;
        }
    }
    b->first_chunks[list->count] = b->count;
}

h5reader_status chunk_batch_fill(chunk_batch *b, block_planner *planner) {
    request_list_clear(&b->requests);
    TRY(collect(b, planner));
    if (b->count == 0) {
        return H5READER_OK;
    }
    TRY(locate_chunks(b->requests.transfer->dataset, b->locations, b->count));
    TRY(put_in_file_order(b));
    merge_requests(b);
    return H5READER_OK;
}
