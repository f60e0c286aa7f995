/* A view is a second handle on a file, whose reader has no communicator. So every call on it is
 * local, and only its catalog, which the ranks fill together, sets it apart from any other file. */
#include "api/file.h"
#include "api/metadata.h"
#include "api/shared_file.h"
#include "hdf5/walk.h"

/* Fewer are not worth another rank's opening the file. */
enum { FEWEST_OBJECTS_A_WALKER = 48 };

static h5reader_status create_view(h5reader_file *file, h5reader_file **created) {
    h5reader *reader = h5reader_create_local(file->reader);
    TRY(allocated(reader));
    h5reader_status status = file_create(reader, file->path, created);
    h5reader_destroy(reader);
    TRY(status);
    h5reader_file *view = *created;
    view->origin = h5reader_retain_file(file);
    view->number = file->number;
    view->storage = file->storage != NULL ? storage_retain(file->storage) : NULL;
    view->meter.rank = file->meter.rank;
    view->site = (file_site){file->site.base, &view->reader->settings};
    view->site.base.rank_count = 1;
    view->site.base.collective_transfer = false;
    hdf5_file_follow(&view->hdf5, &file->hdf5);
    const backend_entry *entry = NULL;
    TRY(registry_resolve(view->reader, h5reader_backend_name(file), &entry,
                         &view->fallback_reason));
    view->keeps_handles = backend_opens_together(entry);
    return backend_open(view, entry);
}

/* The walk is breadth first, in rounds. In each, some ranks write records, and all take them in.
 * While few objects wait, rank 0 visits them alone, and goes on to those that it finds. */
typedef struct {
    h5reader_file *file;
    catalog *known;
    size_t visited;    /* of the catalog's `unvisited` */
    size_t solo_until; /* rank 0 goes on alone at least so far */
    bool is_full;      /* on this rank */
    bool is_over;

    /* This rank's part of a shared round. */
    size_t walker, walker_count;
    buffer records;
} walk;

static size_t met_count(const walk *w) {
    return w->known->unvisited.size / sizeof(keyed);
}

static uint64_t room_left(const walk *w) {
    uint64_t limit = w->file->reader->settings.view_size;
    return limit - smaller(limit, catalog_bytes(w->known));
}

static bool goes_on(const walk *w) {
    return w->visited < met_count(w) && !w->is_full;
}

static bool is_for_one_rank(const walk *w) {
    return w->visited < w->solo_until || met_count(w) - w->visited < 2 * FEWEST_OBJECTS_A_WALKER;
}

static h5reader_status visit_alone(walk *w, uint64_t address) {
    uint64_t room = room_left(w);
    TRY(record_object(&w->file->unshared, address, &w->known->records, &room));
    w->is_full = room == 0;
    return catalog_index(w->known);
}

static h5reader_status walk_alone(void *context) {
    walk *w = context;
    if (w->known->indexed == 0) {
        uint64_t top = 0;
        TRY(locate_group(&w->file->unshared, w->known->group, &top));
        TRY(top != 0 ? visit_alone(w, top) : H5READER_OK);
    }
    while (goes_on(w) && is_for_one_rank(w)) {
        uint64_t address = ((const keyed *)w->known->unvisited.data)[w->visited++].key;
        TRY(catalog_at(w->known, address) == NULL ? visit_alone(w, address) : H5READER_OK);
    }
    return H5READER_OK;
}

/* Each walker takes neighbouring addresses, which share pages of the file. */
static h5reader_status walk_own_share(void *context) {
    walk *w = context;
    size_t count = met_count(w) - w->visited;
    keyed *waiting = allocate(count, sizeof *waiting);
    TRY(allocated(waiting));
    memcpy(waiting, (const keyed *)w->known->unvisited.data + w->visited, count * sizeof *waiting);
    h5reader_status status = sort_by_key(&waiting, count);
    uint64_t room = room_left(w) / w->walker_count;
    for (size_t i = count * w->walker / w->walker_count;
         i < count * (w->walker + 1) / w->walker_count && status == H5READER_OK && !w->is_full;
         i++) {
        status = record_object(&w->file->unshared, waiting[i].key, &w->records, &room);
        w->is_full = room == 0;
    }
    free(waiting);
    return status;
}

/* What the walk leaves out is no failure of this call. */
static h5reader_status run_walker(walk *w, h5reader_status (*work)(void *context)) {
    failure earlier = *last_failure();
    TRY(hdf5_file_run(&w->file->unshared, NULL, work, w));
    *last_failure() = earlier;
    return H5READER_OK;
}

static h5reader_status blamed(const walk *w, h5reader_status status) {
    if (status != H5READER_OK) {
        failure_locate(w->file->path, w->known->group);
    }
    return status;
}

static h5reader_status take_in(const walk *w, const void *records, size_t size) {
    h5reader_status status = buffer_append(&w->known->records, records, size);
    return blamed(w, status == H5READER_OK ? catalog_index(w->known) : status);
}

/* After the last round no agreement is needed: a rank that cannot hold the records asks HDF5. */
static h5reader_status end_round(walk *w, h5reader_status status, bool is_last) {
    if (is_last && status != H5READER_OK) {
        catalog_free(w->known);
    }
    w->is_over = is_last;
    return is_last ? H5READER_OK : group_agree(file_group(w->file), status, 0);
}

static h5reader_status solo_round(walk *w, h5reader_status status, uint64_t signature) {
    rank_group *group = file_group(w->file);
    bool is_first = group_rank(group) == 0;
    size_t start = w->known->records.size;
    if (status == H5READER_OK && is_first) {
        status = blamed(w, run_walker(w, walk_alone));
    }
    size_t size = w->known->records.size - start;
    uint64_t most[] = {w->visited, is_first && goes_on(w)};
    parcel records;
    records.bytes = size > 0 ? (char *)w->known->records.data + start : NULL;
    records.size = size;
    TRY(send_from_first(group, status, signature, most, LENGTH_OF(most), &records));
    w->visited = most[0];
    status = is_first ? H5READER_OK : take_in(w, records.bytes, records.size);
    parcel_free(&records);
    return end_round(w, status, !most[1]);
}

static h5reader_status shared_round(walk *w) {
    rank_group *group = file_group(w->file);
    size_t met = met_count(w);
    size_t rank = (size_t)group_rank(group);
    w->walker_count =
        smaller((met - w->visited) / FEWEST_OBJECTS_A_WALKER, (size_t)group_size(group));
    size_t step = (size_t)group_size(group) / w->walker_count; /* spreads them over the nodes */
    w->walker = rank / step;
    bool walks = rank % step == 0 && w->walker < w->walker_count;
    h5reader_status status = walks ? blamed(w, run_walker(w, walk_own_share)) : H5READER_OK;
    void *records = NULL;
    size_t size = 0;
    status = group_gather(group, status, 0, w->records.data, w->records.size, &records, &size);
    buffer_free(&w->records);
    TRY(status);
    uint64_t any_is_full = w->is_full;
    status = take_in(w, records, size);
    free(records);
    TRY(group_agree_on(group, status, 0, &any_is_full, 1));
    /* One walker's share of the room may be full while the whole is not, so rank 0 ends the job. */
    *(any_is_full ? &w->solo_until : &w->visited) = met;
    w->is_full = false;
    w->is_over = !goes_on(w);
    return H5READER_OK;
}

/* `status` is that of making the view. */
static h5reader_status read_ahead(h5reader_file *file, catalog *known, const char *group,
                                  h5reader_status status, uint64_t signature) {
    walk w = {.file = file, .known = known};
    if (status == H5READER_OK) {
        status = allocated(known->group = copy_text(group, strlen(group)));
    }
    TRY(solo_round(&w, status, signature));
    while (!w.is_over) {
        TRY(is_for_one_rank(&w) ? solo_round(&w, H5READER_OK, 0) : shared_round(&w));
    }
    buffer_free(&known->unvisited);
    return H5READER_OK;
}

static h5reader_status find_group(h5reader_file *file, void *group) {
    return locate_group(&file->hdf5, group, &(uint64_t){0});
}

/* Under a SWMR writer, the extents that the file holds are those in `hdf5`. */
static bool can_read_ahead(const h5reader_file *file) {
    return file->sharing != SHARES_NOTHING && !file->hdf5.swmr && file->storage != NULL;
}

h5reader_file *h5reader_open_view(h5reader_file *file, const char *group) {
    if (file == NULL) {
        h5reader_fail_null("the file");
        return NULL;
    }
    group = path_or_root(group);
    uint64_t signature = call_signature(file, "view", group);
    h5reader_file *view = file_group(file) == NULL ? h5reader_retain_file(file) : NULL;
    h5reader_status status =
        view == NULL ? blame_file(file, create_view(file, &view)) : H5READER_OK;
    const object_record *known = NULL;
    if (group == NULL) {
        /* Each rank is about to read, and must not find the file gone if it is the last to. */
        if (status == H5READER_OK && file->storage != NULL) {
            status = blame_file(file, storage_ensure_open(file->storage));
        }
        status = group_agree(file_group(file), status, signature);
    } else if (can_read_ahead(file)) {
        status = read_ahead(file, view != NULL ? &view->read_ahead : &(catalog){0}, group, status,
                            signature);
    } else if (!catalog_find(&file->read_ahead, group, &known) ||
               kind_of_record(known) != H5READER_OBJECT_GROUP) {
        status = call_on_metadata(file, &(metadata_call){.run = find_group,
                                                         .context = (void *)group,
                                                         .object = group,
                                                         .signature = signature,
                                                         .status = status});
    }
    if (status != H5READER_OK) {
        h5reader_close_file(view);
        return NULL;
    }
    return view;
}
