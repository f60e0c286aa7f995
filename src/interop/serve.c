#include "interop/serve.h"

#include "backends/file_handle.h"
#include "hdf5/library.h"
#include "interop/conversion.h"
#include "interop/dataspace.h"
#include "selection/placement.h"

#include <hdf5.h>

/* One read in h5reader's terms. */
typedef struct {
    size_t axis_count;
    hsize_t shape[H5S_MAX_RANK]; /* of the dataset, as the program's HDF5 has it now */
    uint64_t count;
    hid_t places; /* the space that selects in the buffer; H5S_ALL if it is filled from its start */
    conversion conversion;
    h5reader_selection *selection;
    uint64_t first_byte;
} translation;

/* One allocation holds the arrays. */
typedef struct {
    const hdf5_reads *given;
    program_file file;
    translation *translations;
    dataset_key *keys;
    h5reader_dataset **datasets;
    h5reader_read *reads;
} batch;

static bool is_in_bounds(hid_t space) {
    return space == H5S_ALL || H5Sselect_valid(space) > 0;
}

static bool measure(const hdf5_reads *reads, size_t i, translation *t) {
    hid_t whole = H5Dget_space(reads->datasets[i]);
    hid_t file_space = reads->file_spaces[i];
    int axis_count = H5Sget_simple_extent_dims(whole, t->shape, NULL);
    t->count = (uint64_t)H5Sget_select_npoints(file_space == H5S_ALL ? whole : file_space);
    hdf5_close(whole);
    t->axis_count = axis_count > 0 ? (size_t)axis_count : 0;
    t->places = reads->memory_spaces[i] == H5S_ALL ? file_space : reads->memory_spaces[i];
#ifdef H5S_BLOCK
    t->places = reads->memory_spaces[i] == H5S_BLOCK ? H5S_ALL : t->places;
#endif
    hsize_t shape[H5S_MAX_RANK];
    return axis_count >= 0 && t->count <= INT64_MAX && (t->count == 0 || reads->outs[i] != NULL) &&
           H5Iget_type(reads->memory_types[i]) == H5I_DATATYPE &&
           (t->places == H5S_ALL || (uint64_t)H5Sget_select_npoints(t->places) == t->count) &&
           (file_space == H5S_ALL ||
            (H5Sget_simple_extent_dims(file_space, shape, NULL) == axis_count &&
             memcmp(shape, t->shape, t->axis_count * sizeof *shape) == 0));
}

bool arguments_fit(const hdf5_reads *reads, size_t i) {
    translation t;
    return measure(reads, i, &t) && is_in_bounds(reads->file_spaces[i]) && is_in_bounds(t.places);
}

static outcome translate_selection(translation *t, hid_t file_space) {
    if (t->count == 0) {
        t->selection = h5reader_select_indices(NULL, 0);
        return t->selection != NULL ? SERVED : PASSED_FAILED;
    }
    /* A point that comes twice is copied within the buffer, with whatever lies between its fields.
     */
    if (t->conversion.leaves_holes && file_space != H5S_ALL &&
        H5Sget_select_type(file_space) == H5S_SEL_POINTS) {
        return PASSED_SELECTION;
    }
    t->selection = file_space == H5S_ALL ? h5reader_select_all() : selection_from_space(file_space);
    if (t->selection != NULL && t->places != H5S_ALL) {
        h5reader_selection *values = t->selection;
        t->selection = selection_placed_by_space(values, t->places, t->conversion.memory_bytes,
                                                 &t->first_byte);
        h5reader_selection_free(values);
    }
    if (t->selection != NULL) {
        return SERVED;
    }
    return is_in_bounds(file_space) && is_in_bounds(t->places) ? PASSED_SELECTION
                                                               : PASSED_ARGUMENTS;
}

static outcome translate(batch *b, handle_table *handles, size_t i) {
    const hdf5_reads *given = b->given;
    handle_info *info = handle_look_up(handles, given->datasets[i], given->memory_types[i]);
    if (info == NULL) {
        return PASSED_ARGUMENTS;
    }
    handle_examine_file(info);
    if (info->obstacle == SERVED && info->file_obstacle == SERVED) {
        handle_examine_storage(info);
    }
    if (info->obstacle != SERVED || info->file_obstacle != SERVED) {
        return info->file_obstacle != SERVED ? info->file_obstacle : info->obstacle;
    }
    translation *t = &b->translations[i];
    b->keys[i] = (dataset_key){info->address, info->has_no_fill};
    b->file = i == 0 ? info->file : b->file;
    if (!program_files_are_one(&b->file, &info->file) || !measure(given, i, t)) {
        return PASSED_ARGUMENTS;
    }
    hid_t stored = H5Dget_type(info->handle);
    outcome planned = conversion_plan(&t->conversion, stored, given->memory_types[i]);
    hdf5_close(stored);
    info->obstacle = planned == PASSED_POINTERS ? planned : SERVED;
    return planned == SERVED ? translate_selection(t, given->file_spaces[i]) : planned;
}

static outcome translate_all(batch *b, handle_table *handles) {
    size_t count = b->given->count;
    b->translations =
        allocate_zeroed(count, sizeof(translation) + sizeof(dataset_key) +
                                   sizeof(h5reader_dataset *) + sizeof(h5reader_read));
    if (b->translations == NULL) {
        return PASSED_FAILED;
    }
    b->keys = (dataset_key *)(b->translations + count);
    b->reads = (h5reader_read *)(b->keys + count);
    b->datasets = (h5reader_dataset **)(b->reads + count);
    outcome result = SERVED;
    h5reader_lock_hdf5();
    for (size_t i = 0; result == SERVED && i < count; i++) {
        result = translate(b, handles, i);
    }
    h5reader_unlock_hdf5();
    return result;
}

/* The program may have seen another version of the file than h5reader has, such as by H5Drefresh.
 */
static h5reader_status bind(batch *b, size_t i) {
    translation *t = &b->translations[i];
    const h5reader_dataset *d = b->datasets[i];
    if (d->info.axis_count != t->axis_count ||
        memcmp(d->info.shape, t->shape, t->axis_count * sizeof *t->shape) != 0 ||
        d->stored.geometry.element_bytes != t->conversion.stored_bytes) {
        return FAIL(H5READER_ERROR_CHANGED, "the program has another version of the dataset");
    }
    if (!t->conversion.is_copy || !d->part.type->verbatim) {
        h5reader_selection *placed = t->selection;
        t->selection = selection_converted(
            placed, (converter){conversion_run, &t->conversion, t->conversion.memory_bytes});
        h5reader_selection_free(placed);
    }
    b->reads[i].selection = t->selection;
    b->reads[i].type = H5READER_NATIVE;
    b->reads[i].out = t->count > 0 ? (char *)b->given->outs[i] + t->first_byte : NULL;
    b->reads[i].out_bytes = PTRDIFF_MAX; /* H5Dread is not told either */
    return allocated(t->selection);
}

static h5reader_status read_opened(batch *b) {
    h5reader_file *file = b->datasets[0]->file;
    /* Cached chunks would otherwise hide a change. A rank that leaves the reading to others may not
     * have opened the file, and has none. */
    h5reader_status status =
        storage_descriptor(file->storage) >= 0 ? storage_check_version(file->storage) : H5READER_OK;
    for (size_t i = 0; i < b->given->count; i++) {
        b->reads[i].dataset = b->datasets[i];
        status = status == H5READER_OK ? bind(b, i) : status;
    }
    /* A NULL selection makes this rank's failure that of all, with no further agreement. */
    b->reads[0].selection = status == H5READER_OK ? b->reads[0].selection : NULL;
    status = h5reader_read_many(file, b->reads, b->given->count);
    return h5reader_reads_are_collective(file->reader) ? status
                                                       : group_agree(file_group(file), status, 0);
}

static outcome outcome_of(h5reader_status status, bool is_open) {
    switch (status) {
    case H5READER_ERROR_MEMORY:
    case H5READER_ERROR_INTERRUPTED:
        return PASSED_FAILED;
    case H5READER_ERROR_MISMATCH:
        return PASSED_OTHER_RANK;
    case H5READER_ERROR_CHANGED:
        return PASSED_CHANGED;
    case H5READER_ERROR_CONVERSION:
        return PASSED_CLIPPED;
    case H5READER_ERROR_UNSUPPORTED:
        return is_open ? PASSED_UNWRITTEN : PASSED_CANNOT_OPEN;
    default:
        return is_open ? PASSED_FAILED : PASSED_CANNOT_OPEN;
    }
}

/* Some obstacles show only after work that the next read should not repeat. */
static void keep_obstacle(const hdf5_reads *reads, handle_table *handles, outcome obstacle) {
    if (obstacle == PASSED_FAILED || obstacle == PASSED_OTHER_RANK) {
        return;
    }
    h5reader_lock_hdf5();
    /* In a batch, one dataset's obstacle is not the others'. */
    for (size_t i = 0; i < reads->count && (reads->count == 1 || obstacle == PASSED_CHANGED); i++) {
        handle_info *info = handle_if_known(handles, reads->datasets[i]);
        if (info != NULL) {
            info->obstacle = obstacle;
        }
    }
    h5reader_unlock_hdf5();
}

h5reader_status serve_reads(remembered *memory, handle_table *handles, const hdf5_reads *reads,
                            outcome *result) {
    batch b = {.given = reads};
    *result = *result == SERVED ? translate_all(&b, handles) : *result;
    bool is_translated = *result == SERVED;
    wanted_datasets wanted = {b.file, reads->count, reads->datasets, b.keys, false};
    h5reader_status status = remembered_open(memory, &wanted, b.datasets, result);
    bool is_open = is_translated && status == H5READER_OK && *result == SERVED;
    for (size_t i = 0; is_open && i < reads->count; i++) {
        *result = b.datasets[i]->info.slow_path_reason != NULL ? PASSED_FILTER : *result;
    }
    if (is_open && *result == SERVED) {
        status = read_opened(&b);
    }
    *result = status != H5READER_OK ? outcome_of(status, is_open) : *result;
    if (is_translated && *result != SERVED) {
        keep_obstacle(reads, handles, *result);
    }
    for (size_t i = 0; b.translations != NULL && i < reads->count; i++) {
        h5reader_close_dataset(b.datasets[i]);
        h5reader_selection_free(b.translations[i].selection);
        buffer_free(&b.translations[i].conversion.moves);
    }
    free(b.translations);
    return status;
}
