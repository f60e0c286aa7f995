/* Results held once a node. The node's first rank reads into a window, and the others only take
 * part in that read. */
#include "backends/file_handle.h"
#include "mpi/window.h"
#include "selection/selection.h"

#include <h5reader/shared.h>

typedef struct {
    h5reader_shared base;
    window *window; /* NULL if the values are private */
    void *private_values;
} shared_result;

static uint64_t hash_axis(uint64_t hash, const selected_axis *a) {
    const caller_order *order = &a->order;
    hash = hash_number(hash, a->whole ? UINT64_MAX : a->size);
    for (uint64_t run = 0; !a->whole && run < a->runs.count; run++) {
        hash = hash_number(hash_number(hash, axis_start(&a->runs, run)), axis_end(&a->runs, run));
    }
    for (uint64_t piece = 0; order->piece_places != NULL && piece < order->piece_count; piece++) {
        hash = hash_number(hash, order->piece_places[piece]);
        hash = order->piece_positions ? hash_number(hash, order->piece_positions[piece]) : hash;
    }
    return hash_bytes(hash, order->repeats.data, order->repeats.size);
}

/* Of the elements and their order. */
static uint64_t hash_selection(uint64_t hash, const h5reader_selection *s) {
    hash = hash_number(hash_number(hash, s->axis_count), s->part_count);
    if (s->points != NULL) {
        hash = hash_bytes(hash_number(hash, s->points->axis_count), s->points->coordinates,
                          s->points->count * s->points->axis_count * sizeof(uint64_t));
    }
    for (size_t i = 0; i < s->part_count; i++) {
        hash = hash_selection(hash, s->parts[i]);
    }
    for (size_t k = 0; k < s->axis_count; k++) {
        hash = hash_axis(hash, s->axes[k]);
    }
    return hash;
}

static h5reader_status measure(const h5reader_dataset *dataset, const h5reader_selection *selection,
                               h5reader_type type, h5reader_shared *result) {
    const h5reader_dataset_info *info = h5reader_describe(dataset);
    TRY(h5reader_read_size(dataset, selection, &result->size));
    if (selection->placement != NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT,
                    "a shared result is packed, so its selection cannot be a placed one");
    }
    if (type == H5READER_STRING || (type == H5READER_NATIVE && info->element->holds_pointers)) {
        return FAIL(H5READER_ERROR_TYPE,
                    "%s: strings and sequences are read as pointers, which ranks cannot share; "
                    "read them with h5reader_read_selection",
                    info->name);
    }
    result->bytes =
        saturating_product(result->size, type == H5READER_NATIVE ? info->element->native_bytes
                                                                 : h5reader_type_size(type));
    return result->bytes <= PTRDIFF_MAX
               ? H5READER_OK
               : FAIL(H5READER_ERROR_LIMIT, "%s: the result's size overflows", info->name);
}

/* Collective. */
static h5reader_status find_memory(shared_result *r, const h5reader_dataset *dataset,
                                   rank_group *node) {
    const h5reader *reader = dataset->file->reader;
    const char **reason = &r->base.private_reason;
    if (node == NULL) {
        *reason = reader->absence != NULL ? reader->absence : "the file has no communicator";
    } else if (group_size(node) == 1) {
        *reason = "no other rank is on this node";
    } else if (h5reader_describe(dataset)->axis_count == 0) {
        *reason = "a scalar is not worth sharing";
    } else {
        TRY(window_open(node, r->base.bytes, &r->window, reason));
        if (r->window != NULL) {
            r->base.values = window_memory(r->window);
            return H5READER_OK;
        }
        if (reader->settings.strict) {
            return FAIL(H5READER_ERROR_UNSUPPORTED, "%s, and strict is true", *reason);
        }
    }
    r->base.values = r->private_values = allocate(r->base.bytes, 1);
    return allocated(r->private_values);
}

/* Collective. */
static h5reader_status fill(shared_result *r, h5reader_dataset *dataset,
                            const h5reader_selection *selection, h5reader_type type,
                            rank_group *group) {
    rank_group *node = NULL;
    TRY(group_node(group, &node));
    TRY(group_agree(group, find_memory(r, dataset, node), 0));
    void *out = (void *)r->base.values;
    h5reader_status status =
        r->window == NULL || group_rank(node) == 0
            ? h5reader_read_selection(dataset, selection, type, out, r->base.bytes)
            : h5reader_read_rows(dataset, 0, 0, type, out, 0);
    /* The read may have been local. This also keeps each rank back until the values are there. */
    atomic_thread_fence(memory_order_release);
    status = group_agree(group, status, 0);
    atomic_thread_fence(memory_order_acquire);
    return status;
}

const h5reader_shared *h5reader_read_shared(h5reader_dataset *dataset,
                                            const h5reader_selection *selection,
                                            h5reader_type type) {
    if (dataset == NULL) {
        h5reader_fail_null("the dataset");
        return NULL;
    }
    rank_group *group = dataset->file->reader->group;
    shared_result *r = allocate_zeroed(1, sizeof *r);
    h5reader_status status =
        r != NULL ? measure(dataset, selection, type, &r->base) : H5READER_ERROR_MEMORY;
    uint64_t signature = hash_number(hash_text(dataset->signature, "read_shared"), type);
    if (status == H5READER_OK && group != NULL) {
        signature = hash_selection(signature, selection);
    }
    status = group_agree(group, status, signature);
    if (status == H5READER_ERROR_MISMATCH) {
        h5reader_fail(status, "%s; a shared read needs the same selection and type on all",
                      h5reader_error_message());
    }
    if (status != H5READER_OK || r == NULL ||
        fill(r, dataset, selection, type, group) != H5READER_OK) {
        h5reader_shared_free((h5reader_shared *)r);
        return NULL;
    }
    return &r->base;
}

static void release(const h5reader_shared *shared, void (*let_go)(window *w)) {
    shared_result *r = (shared_result *)shared;
    if (r != NULL) {
        let_go(r->window);
        free(r->private_values);
        free(r);
    }
}

void h5reader_shared_free(const h5reader_shared *shared) {
    release(shared, window_close);
}

void h5reader_shared_abandon(const h5reader_shared *shared) {
    release(shared, window_abandon);
}
