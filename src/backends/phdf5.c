/* Parallel HDF5's own collective H5Dread, where it is known to be right: on stored, unfiltered
 * values in their stored type. Everything else goes the way of the collective backend. */
#include "backends/built_in.h"

#if H5READER_HAVE_PARALLEL_HDF5
#include "hdf5/reading.h"
#include "hdf5/spaces.h"
#include "mpi/overlap.h"
#include "mpi/parallel_hdf5.h"

/* Half of what OMPIO is known to read right in one piece. */
#define LARGEST_TRANSFER (32 * MIB)

typedef struct {
    const h5reader_dataset *dataset;
    h5reader_hid id;
} parallel_dataset;

typedef struct {
    h5reader_file *file;
    parallel_file parallel;
    const char *file_hazard;
    h5reader_delegate *safe_way;
    buffer datasets; /* the open datasets that parallel HDF5 may read */
} phdf5;

/* NULL if reads are not collective calls. */
static rank_group *readers(const phdf5 *self) {
    return self->file->site.base.collective_transfer ? self->file->reader->group : NULL;
}

static const char *dataset_hazard(const phdf5 *self, const stored_dataset *d) {
    const option_set *o = self->file->site.settings;
    if (self->file_hazard != NULL) {
        return self->file_hazard;
    }
    if (d->is_unnamed) {
        return "the dataset was opened by a reference, and has no path for parallel HDF5";
    }
    if (d->route == ROUTE_FILL) {
        return "the dataset was never written, on which parallel HDF5 can hang";
    }
    if (d->geometry.filtered) {
        return "the dataset is filtered, and parallel HDF5 can misread filtered chunks";
    }
    if (d->route != ROUTE_FILE || d->info.axis_count == 0) {
        return "parallel HDF5 does not read this layout or type collectively";
    }
    if (d->storage != self->file->storage) {
        return "the dataset lies behind an external link";
    }
    if (d->geometry.chunked && o->collective_metadata && !o->collective_transfer) {
        return "with collective metadata, one rank alone cannot look up chunks in parallel HDF5";
    }
    return d->geometry.element_bytes > LARGEST_TRANSFER ? "its elements are too large for MPI-IO"
                                                        : NULL;
}

static parallel_dataset *find_dataset(const phdf5 *self, const h5reader_dataset *dataset) {
    parallel_dataset *datasets = self->datasets.data;
    for (size_t i = self->datasets.size / sizeof *datasets; i-- > 0;) {
        if (datasets[i].dataset == dataset) {
            return &datasets[i];
        }
    }
    return NULL;
}

static h5reader_status open_dataset(void *state, const h5reader_dataset *dataset) {
    phdf5 *self = state;
    if (dataset_hazard(self, &dataset->stored) != NULL) {
        return H5READER_OK;
    }
    parallel_dataset opened = {dataset, 0};
    TRY(parallel_open_dataset(&self->parallel, dataset->name, &opened.id));
    h5reader_status status = buffer_append(&self->datasets, &opened, sizeof opened);
    if (status != H5READER_OK) {
        parallel_close_dataset(&self->parallel, opened.id);
    }
    return status;
}

static void close_dataset(void *state, const h5reader_dataset *dataset) {
    phdf5 *self = state;
    parallel_dataset *found = find_dataset(self, dataset);
    if (found != NULL) {
        parallel_close_dataset(&self->parallel, found->id);
        self->datasets.size -= sizeof *found;
        *found = ((parallel_dataset *)self->datasets.data)[self->datasets.size / sizeof *found];
    }
}

/* Finds where this rank's data ends in the file, and whether any of its chunks is not whole. */
static h5reader_status survey(const wanted_read *read, uint64_t *end, bool *lacks_chunks) {
    const geometry *g = &read->dataset->geometry;
    const region *units = &read->footprint.units;
    *end = 0;
    if (read->footprint.size == 0) {
        return H5READER_OK;
    }
    if (!g->chunked) {
        *end = g->offset + (region_index_at(units, read->footprint.size - 1) + 1) * g->unit_bytes;
        return H5READER_OK;
    }
    for (uint64_t i = 0; i < region_size(units) && !*lacks_chunks; i++) {
        chunk_location c = {.chunk = region_index_at(units, i)};
        TRY(locate_chunks(read->dataset, (leaf_readers){0}, &c, 1));
        *lacks_chunks = c.bytes != g->unit_bytes;
        *end = larger(*end, c.offset + c.bytes);
    }
    return H5READER_OK;
}

/* Whether any rank has failed, and whether `flag` holds on any. */
static h5reader_status any_rank(const phdf5 *self, h5reader_status status, bool *failed,
                                bool *flag) {
    uint64_t values[] = {status != H5READER_OK, *flag};
    h5reader_status reduced = group_reduce(readers(self), REDUCE_MAX, values, LENGTH_OF(values));
    *failed = values[0] != 0 || reduced != H5READER_OK;
    *flag = values[1] != 0;
    return status != H5READER_OK ? status : reduced;
}

static h5reader_status transfer_part(phdf5 *self, bound_request *r, parallel_read *part,
                                     uint64_t position) {
    meter *m = &self->file->meter;
    bool collective = readers(self) != NULL;
    size_t outer = meter_enter(m, STATISTIC(io_nanoseconds));
    h5reader_status status = parallel_transfer(&self->parallel, part, &collective);
    meter_leave(m, outer);
    /* HDF5 reports an independent transfer for a rank with no chunk, whatever the others did. */
    if (part->count > 0) {
        r->was_collective &= collective;
        meter_request(m, H5READER_NO_OFFSET, part->count * r->base.element_bytes);
    }
    TRY(status);
    return part->count > 0 ? sink_put(r->wanted.sink, position, part->count, part->out) : status;
}

/* All ranks make as many transfers as the one with the most to read. */
static h5reader_status transfer_in_rounds(phdf5 *self, bound_request *r, space_maker *spaces) {
    size_t element_bytes = r->base.element_bytes;
    uint64_t room = smaller(LARGEST_TRANSFER, self->file->site.settings->buffer_size / 2);
    uint64_t most = clamped(room / element_bytes, 1, larger(r->base.size, 1));
    parallel_read part = {.dataset = find_dataset(self, r->base.dataset)->id,
                          .memory_type = r->base.hdf5_type,
                          .out = allocate(most, element_bytes)};
    space_maker_start(spaces, r->wanted.dataset, r->wanted.selection, &r->wanted.footprint, most);
    r->was_collective = readers(self) != NULL;
    h5reader_status status = allocated(part.out);
    bool failed = false;
    bool more = true;
    for (uint64_t position = 0; more && !failed; position += part.count) {
        selected_part next = {0};
        if (status == H5READER_OK) {
            status = space_make(spaces, &next);
        }
        part.space = next.space;
        part.count = next.count;
        more = part.count > 0;
        status = any_rank(self, status, &failed, &more);
        if (more && !failed) {
            status = transfer_part(self, r, &part, position);
        }
    }
    free(part.out);
    if (!r->was_collective && readers(self) != NULL) {
        r->independent_reason = "HDF5 chose an independent transfer";
    }
    return status;
}

/* What the reads of a batch share. Columns of one shape often have one selection. */
typedef struct {
    space_maker spaces;
    const wanted_read *compared; /* the last whose overlap between ranks was looked for */
    bool may_overlap;
} batch_state;

/* Gives all ranks the same reason to decline the read, or NULL. `*end` is where this rank's data
 * ends in the file. */
static h5reader_status find_read_hazard(const phdf5 *self, const wanted_read *read, batch_state *b,
                                        uint64_t *end, const char **hazard) {
    bool lacks_chunks = false;
    h5reader_status status =
        is_product(read->selection) ? survey(read, end, &lacks_chunks) : H5READER_OK;
    if (status == H5READER_OK) {
        status = storage_check_holds(self->file->storage, *end);
    }
    enum { FAILED, HAS_PARTS, LACKS_CHUNKS, IS_NEW, FACTS };
    uint64_t facts[FACTS] = {
        status != H5READER_OK, !is_product(read->selection), lacks_chunks,
        b->compared == NULL || read->selection != b->compared->selection ||
            !have_one_shape(&read->dataset->geometry, &b->compared->dataset->geometry)};
    TRY(group_reduce(readers(self), REDUCE_MAX, facts, FACTS));
    if (facts[FAILED]) {
        return group_agree(readers(self), stored_blame(read->dataset, status), 0);
    }
    if (facts[HAS_PARTS] || facts[LACKS_CHUNKS]) {
        *hazard = facts[HAS_PARTS]
                      ? "parallel HDF5 would read points and unions with a call for each part"
                      : "some chunks were never written, which parallel HDF5 can misread";
        return H5READER_OK;
    }
    /* The hint cb_nodes = ranks would also avoid OMPIO's fault, but leaves each rank to read its
     * own small pieces, which takes several times as long. */
    if (facts[IS_NEW] && self->parallel.misreads_overlaps && readers(self) != NULL) {
        b->compared = NULL;
        TRY(find_overlap(readers(self), read->footprint.size > 0 ? &read->footprint.elements : NULL,
                         read->dataset->info.size, &b->may_overlap));
        b->compared = read;
    }
    if (b->may_overlap) {
        *hazard = "the ranks' selections overlap, or have too many runs to tell, and OMPIO before "
                  "4.1.5 can return zeros where they do";
    }
    return H5READER_OK;
}

static h5reader_status read_if_safe(phdf5 *self, bound_request *r, batch_state *b, bool *declined) {
    uint64_t end = 0;
    TRY(find_read_hazard(self, &r->wanted, b, &end, &r->independent_reason));
    *declined = r->independent_reason != NULL;
    if (*declined) {
        return H5READER_OK;
    }
    bool takes_turn = readers(self) != NULL;
    TRY(takes_turn ? parallel_take_turn(&self->parallel) : H5READER_OK);
    h5reader_status status = transfer_in_rounds(self, r, &b->spaces);
    if (takes_turn) {
        parallel_end_turn(&self->parallel);
    }
    TRY(status);
    /* MPI-IO reads past the end of a file as zeros. */
    return storage_check_holds(self->file->storage, end);
}

static h5reader_status read_many(void *state, h5reader_request *const *requests, size_t count) {
    phdf5 *self = state;
    h5reader_request **declined = allocate(count, sizeof(h5reader_request *));
    failure first = {0};
    failure_keep_first(&first, group_agree(readers(self), allocated((void *)declined), 0));
    size_t declined_count = 0;
    batch_state shared = {0};
    bool all_ranks_go_on = first.status == H5READER_OK && declined != NULL;
    for (size_t i = 0; all_ranks_go_on && i < count; i++) {
        bound_request *r = bound(requests[i]);
        r->independent_reason = dataset_hazard(self, r->wanted.dataset);
        bool is_declined = r->independent_reason != NULL;
        if (!is_declined) {
            failure_keep_first(&first, stored_blame(r->wanted.dataset,
                                                    read_if_safe(self, r, &shared, &is_declined)));
        }
        if (is_declined) {
            declined[declined_count++] = requests[i];
        }
    }
    space_maker_free(&shared.spaces);
    if (declined_count > 0) {
        failure_keep_first(&first,
                           h5reader_delegate_read(self->safe_way, declined, declined_count));
    }
    free((void *)declined);
    return failure_raise(&first);
}

static h5reader_status read_selection(void *state, h5reader_request *request) {
    return read_many(state, &request, 1);
}

static void close_file(void *state) {
    phdf5 *self = state;
    parallel_close(&self->parallel);
    buffer_free(&self->datasets);
    free(self);
}

/* It opens on all ranks or on none, because closing is collective. */
static h5reader_status open_file(void *context, h5reader_file *file, void **state) {
    (void)context;
    rank_group *group = file->reader->group;
    h5reader_delegate *safe_way = h5reader_open_delegate(file, "collective");
    phdf5 *self = safe_way != NULL ? allocate(1, sizeof *self) : NULL;
    h5reader_status status =
        group_agree(group, self != NULL ? H5READER_OK : h5reader_last_status(), 0);
    if (self == NULL) {
        return status;
    }
    *self = (phdf5){.file = file, .safe_way = safe_way};
    if (status == H5READER_OK) {
        status = parallel_open(&self->parallel, group, file->storage, file->site.settings,
                               &self->file_hazard);
    }
    if (status != H5READER_OK) {
        close_file(self);
        return status;
    }
    *state = self;
    return H5READER_OK;
}

static int priority(void *context, const h5reader_site *site) {
    (void)context;
    return bid(site_options(site)->phdf5_priority, suits_collective_reading(site), 20, 1);
}

const h5reader_backend phdf5_backend = {.struct_size = sizeof(h5reader_backend),
                                        .open_file = open_file,
                                        .read_selection = read_selection,
                                        .read_many = read_many,
                                        .close_file = close_file,
                                        .priority = priority,
                                        .open_dataset = open_dataset,
                                        .close_dataset = close_dataset,
                                        .unavailable = why_no_ranks,
                                        .fallback = "collective"};
#else
static const char *unavailable(void *context, const h5reader *reader) {
    const char *reason = why_no_ranks(context, reader);
    return reason != NULL ? reason : "h5reader was built with a serial HDF5, not a parallel one";
}

const h5reader_backend phdf5_backend = {
    .struct_size = sizeof(h5reader_backend), .unavailable = unavailable, .fallback = "collective"};
#endif
