/* h5reader_read_hdf5: each rank works out whether h5reader can give what H5Dread would, and faster.
 * If all ranks can, they read together. Otherwise each calls H5Dread. */
#include "base/arithmetic.h"
#include "hdf5/library.h"
#include "interop/dataspace.h"
#include "interop/remembered.h"

#include <h5reader/interop.h>
#include <hdf5.h>

typedef struct {
    hid_t dataset, memory_type, memory_space, file_space; /* as the program gave them */
    void *out;

    dataset_key key;
    uint64_t name_hash;
    const char *obstacle; /* why it goes to H5Dread; the rest is set only if this is NULL */

    h5reader_selection *selection;
    uint64_t count;
    size_t memory_bytes; /* of an element */
    h5reader_type type;  /* to read it as */
    bool hdf5_converts;  /* from `type` to the memory type */
    hid_t places;        /* the space that selects the places in `out` */
    bool is_one_run;
    uint64_t first_place;
} hdf5_read;

/* H5Dread clips a value that does not fit, where h5reader would fail. */
static bool always_fits(h5reader_type from, h5reader_type to) {
    number_format source = format_of(from);
    number_format target = format_of(to);
    if (source.kind == target.kind) {
        return source.bytes <= target.bytes;
    }
    return source.kind != NUMBER_FLOAT && target.kind != NUMBER_UNSIGNED &&
           source.bytes < target.bytes;
}

/* Whether the stored bytes are the very values that the program wants. */
static bool is_stored_as_wanted(const hdf5_read *r) {
    hid_t stored = H5Dget_type(r->dataset);
    bool same = H5Tequal(stored, r->memory_type) > 0 && H5Tdetect_class(stored, H5T_REFERENCE) == 0;
    hid_t native = same ? H5Tget_native_type(stored, H5T_DIR_DEFAULT) : H5I_INVALID_HID;
    same = same && H5Tequal(native, stored) > 0;
    hdf5_close(native);
    hdf5_close(stored);
    return same;
}

static const char *choose_type(hdf5_read *r, const handle_info *info) {
    r->type = info->number_type;
    if (r->type != H5READER_NATIVE && r->memory_type == hdf5_type_of(r->type)) {
        r->memory_bytes = h5reader_type_size(r->type);
        return NULL;
    }
    r->memory_bytes = H5Tget_size(r->memory_type);
    if (r->type == H5READER_NATIVE) {
        return is_stored_as_wanted(r) ? NULL : "HDF5 has to convert its type";
    }
    h5reader_type wanted = number_type_of(r->memory_type, false);
    if (wanted != H5READER_NATIVE && always_fits(r->type, wanted)) {
        r->type = wanted;
        return NULL;
    }
    H5T_class_t wanted_class = H5Tget_class(r->memory_type);
    r->hdf5_converts = true;
    return wanted_class == H5T_INTEGER || wanted_class == H5T_FLOAT
               ? NULL
               : "HDF5 has to convert its type";
}

static bool has_shape_of(hid_t space, const handle_info *info) {
    hsize_t shape[H5S_MAX_RANK];
    return H5Sget_simple_extent_dims(space, shape, NULL) == (int)info->axis_count &&
           memcmp(shape, info->shape, info->axis_count * sizeof *shape) == 0;
}

static uint64_t selected_count(hid_t space, const handle_info *info) {
    if (space != H5S_ALL) {
        return (uint64_t)H5Sget_select_npoints(space);
    }
    uint64_t count = 1;
    for (size_t i = 0; i < info->axis_count; i++) {
        count = saturating_product(count, info->shape[i]);
    }
    return count;
}

static hid_t memory_places(const hdf5_read *r) {
#ifdef H5S_BLOCK
    if (r->memory_space == H5S_BLOCK) {
        return H5S_ALL;
    }
#endif
    return r->memory_space == H5S_ALL ? r->file_space : r->memory_space;
}

/* Whatever is wrong with the spaces, H5Dread is the one to say so. */
static const char *check_spaces(hdf5_read *r, const handle_info *info) {
    r->places = memory_places(r);
    bool is_sound = r->count <= INT64_MAX && (r->count == 0 || r->out != NULL) &&
                    (r->file_space == H5S_ALL ||
                     (has_shape_of(r->file_space, info) && H5Sselect_valid(r->file_space) > 0)) &&
                    (r->places == H5S_ALL || (selected_count(r->places, info) == r->count &&
                                              H5Sselect_valid(r->places) > 0));
    return is_sound ? NULL : "its dataspaces do not fit the dataset or each other";
}

/* For one box of uncompressed values, HDF5 has only to copy. A process that reads alone beats that
 * with its threads, so only if the box is large and its values can go straight to their place. */
static bool is_plain_copy(const hdf5_read *r, const handle_info *info) {
    enum { LARGE_BOX_ELEMENTS = 1 << 20 };
    if (info->filtered || !space_is_one_box(r->file_space, r->count)) {
        return false;
    }
    return r->count < LARGE_BOX_ELEMENTS ||
           !space_is_one_run(memory_places(r), r->count, &(uint64_t){0});
}

static const char *find_obstacle(hdf5_read *r, const handle_info *info, bool is_alone) {
    if (info->cannot_open != NULL || info->no_gain != NULL) {
        return info->cannot_open != NULL ? info->cannot_open : info->no_gain;
    }
    r->count = selected_count(r->file_space, info);
    if (is_alone && is_plain_copy(r, info)) {
        return "it is one box of uncompressed values";
    }
    const char *obstacle = check_spaces(r, info);
    return obstacle != NULL ? obstacle : choose_type(r, info);
}

/* Needs the lock. */
static h5reader_status prepare(remembered *memory, hdf5_read *r) {
    const handle_info *info = NULL;
    TRY(handle_look_up(&memory->handles, r->dataset, &info));
    r->key = info->key;
    r->name_hash = info->name_hash;
    r->obstacle = find_obstacle(r, info, memory->group == NULL);
    if (r->obstacle != NULL) {
        return H5READER_OK;
    }
    r->is_one_run = space_is_one_run(r->places, r->count, &r->first_place);
    return selection_from_space(r->file_space, info->axis_count, r->count, &r->selection);
}

typedef struct {
    const void *values;
    size_t bytes;
} packed_values;

static herr_t give_all(const void **values, size_t *bytes, void *context) {
    const packed_values *packed = context;
    *values = packed->values;
    *bytes = packed->bytes;
    return 0;
}

static h5reader_status convert_and_place(const hdf5_read *r, void *values, void *run) {
    packed_values packed = {values, r->count * r->memory_bytes};
    if (r->hdf5_converts && H5Tconvert(hdf5_type_of(r->type), r->memory_type, r->count, values,
                                       NULL, H5P_DEFAULT) < 0) {
        return hdf5_fail(H5READER_ERROR_CONVERSION, "HDF5 cannot convert the values");
    }
    if (run == NULL && H5Dscatter(give_all, &packed, r->memory_type, r->places, r->out) < 0) {
        return hdf5_fail(H5READER_ERROR_ARGUMENT, "HDF5 cannot place the values");
    }
    if (run != NULL && run != values) {
        memcpy(run, values, packed.bytes);
    }
    return H5READER_OK;
}

static h5reader_status read_with_h5reader(const hdf5_read *r, h5reader_dataset *dataset) {
    size_t read_bytes = r->type == H5READER_NATIVE ? r->memory_bytes : h5reader_type_size(r->type);
    char *run =
        r->is_one_run && r->count > 0 ? (char *)r->out + r->first_place * r->memory_bytes : NULL;
    bool in_place = r->is_one_run && read_bytes <= r->memory_bytes;
    void *values = in_place ? run : allocate(r->count, larger(read_bytes, r->memory_bytes));
    /* A NULL selection makes the failed allocation an error on all ranks. */
    h5reader_status status =
        h5reader_read_selection(dataset, in_place || values != NULL ? r->selection : NULL, r->type,
                                values, saturating_product(r->count, read_bytes));
    if (status == H5READER_OK && values != NULL && r->count > 0 &&
        (r->hdf5_converts || !in_place)) {
        h5reader_lock_hdf5();
        status = convert_and_place(r, values, run);
        h5reader_unlock_hdf5();
    }
    free(in_place ? NULL : values);
    return status;
}

/* Needs the lock. */
static h5reader_status read_with_hdf5(remembered *memory, hdf5_read *r) {
    meter_add(&memory->earlier_work, STATISTIC(hdf5_reads), 1);
    if (H5Dread(r->dataset, r->memory_type, r->memory_space, r->file_space, H5P_DEFAULT, r->out) >=
        0) {
        return H5READER_OK;
    }
    hdf5_fail(H5READER_ERROR_IO, "H5Dread failed");
    const handle_info *info = NULL;
    TRY(handle_look_up(&memory->handles, r->dataset, &info));
    r->count = selected_count(r->file_space, info);
    bool is_misuse = check_spaces(r, info) != NULL || H5Iget_type(r->memory_type) != H5I_DATATYPE;
    return h5reader_fail(is_misuse ? H5READER_ERROR_ARGUMENT : H5READER_ERROR_IO, "%s",
                         h5reader_error_message());
}

/* Leaves `*dataset` NULL, on all ranks, if the read has to go to H5Dread after all. */
static h5reader_status open_for_reading(remembered *memory, hdf5_read *r,
                                        h5reader_dataset **dataset) {
    TRY(agree_on_obstacle(memory->group, &r->obstacle));
    if (r->obstacle != NULL) {
        return H5READER_OK;
    }
    h5reader_status status = remembered_open(memory, r->dataset, &r->key, dataset, &r->obstacle);
    if (status == H5READER_ERROR_UNSUPPORTED) {
        r->obstacle = "h5reader cannot open it";
        return H5READER_OK;
    }
    const h5reader_dataset_info *info = *dataset != NULL ? h5reader_describe(*dataset) : NULL;
    if (info != NULL && info->element->holds_pointers) {
        r->obstacle = "HDF5 has to allocate its values";
    } else if (info != NULL && info->slow_path_reason != NULL) {
        r->obstacle = "it is not on the fast path";
    } else if (info != NULL && r->type == H5READER_NATIVE &&
               info->element->native_bytes != r->memory_bytes) {
        r->obstacle = "HDF5 has to convert its type";
    }
    return status;
}

static h5reader_status read_prepared(remembered *memory, hdf5_read *r) {
    h5reader_dataset *dataset = NULL;
    h5reader_status status = open_for_reading(memory, r, &dataset);
    if (status == H5READER_OK && r->obstacle == NULL) {
        status = read_with_h5reader(r, dataset);
    } else if (status == H5READER_OK) {
        h5reader_lock_hdf5();
        status = read_with_hdf5(memory, r);
        h5reader_unlock_hdf5();
    }
    h5reader_close_dataset(dataset);
    return group_agree(memory->group, status, 0);
}

static rank_group *reading_group(const h5reader *reader) {
    return h5reader_reads_are_collective(reader) ? reader->group : NULL;
}

h5reader_status h5reader_read_hdf5(h5reader *reader, h5reader_hid dataset, h5reader_hid memory_type,
                                   h5reader_hid memory_space, h5reader_hid file_space, void *out) {
    if (reader == NULL) {
        return h5reader_fail_null("the reader");
    }
    hdf5_read r = {.dataset = dataset,
                   .memory_type = memory_type,
                   .memory_space = memory_space,
                   .file_space = file_space,
                   .out = out};
    remembered *memory = remembered_by(reader);
    rank_group *group = reading_group(reader);
    h5reader_lock_hdf5();
    h5reader_status status = memory != NULL ? prepare(memory, &r) : H5READER_ERROR_MEMORY;
    /* The shortest reads cannot afford to take the lock twice. */
    bool is_done = status == H5READER_OK && group == NULL && r.obstacle != NULL;
    if (is_done) {
        status = read_with_hdf5(memory, &r);
    }
    h5reader_unlock_hdf5();
    if (!is_done) {
        status = group_agree(group, status, hash_text(r.name_hash, "read_hdf5"));
    }
    if (!is_done && status == H5READER_OK && memory != NULL) {
        status = read_prepared(memory, &r);
    }
    if (memory != NULL) {
        atomic_store_explicit(&memory->last_reason, r.obstacle, memory_order_relaxed);
    }
    h5reader_selection_free(r.selection);
    return status;
}

h5reader_dataset *h5reader_open_hdf5_dataset(h5reader *reader, h5reader_hid dataset) {
    if (reader == NULL) {
        h5reader_fail_null("the reader");
        return NULL;
    }
    remembered *memory = remembered_by(reader);
    const handle_info *found = NULL;
    h5reader_lock_hdf5();
    h5reader_status status =
        memory != NULL ? handle_look_up(&memory->handles, dataset, &found) : H5READER_ERROR_MEMORY;
    handle_info info = found != NULL ? *found : (handle_info){0};
    h5reader_unlock_hdf5();
    status = group_agree(reading_group(reader), status, hash_text(info.name_hash, "open_hdf5"));
    h5reader_dataset *opened = NULL;
    const char *obstacle = NULL;
    if (status == H5READER_OK && memory != NULL &&
        remembered_open(memory, dataset, &info.key, &opened, &obstacle) == H5READER_OK &&
        obstacle != NULL) {
        h5reader_fail(H5READER_ERROR_UNSUPPORTED,
                      "the dataset cannot be opened from its handle: %s", obstacle);
    }
    return opened;
}

h5reader_status h5reader_hdf5_statistics(h5reader *reader, h5reader_statistics *statistics,
                                         size_t struct_size) {
    if (reader == NULL) {
        return h5reader_fail_null("the reader");
    }
    if (statistics == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "`statistics` is NULL");
    }
    remembered *memory = remembered_by(reader);
    TRY(allocated(memory));
    uint64_t values[STATISTIC_COUNT];
    remembered_statistics(memory, values);
    memset(statistics, 0, struct_size);
    memcpy(statistics, values, smaller(struct_size, sizeof values));
    return H5READER_OK;
}

const char *h5reader_hdf5_reason(const h5reader *reader) {
    remembered *memory = reader != NULL ? atomic_load(&reader->interop) : NULL;
    return memory != NULL ? atomic_load(&memory->last_reason) : NULL;
}
