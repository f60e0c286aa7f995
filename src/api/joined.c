/* Opens one dataset name across many files. The ranks share out the files to measure them, and a
 * part is not opened again until a read needs it. */
#include "hdf5/joined.h"

#include "api/dataset.h"
#include "api/metadata.h"
#include "api/path_list.h"
#include "hdf5/source_versions.h"
#include "storage/file_system.h"

typedef struct {
    h5reader *reader;
    join join;
    path_list files;
    size_t first; /* of the files, the first that has the dataset */
    h5reader_file *file;
    h5reader_dataset *dataset;
    uint64_t *facts;               /* a row for each of the files from `first` on */
    source_description *described; /* likewise; only this rank's share is filled in */
} joining;

static h5reader_status check_origins(const h5reader_join_options *o, uint64_t *signature) {
    if (o->origins == NULL) {
        return o->shape == NULL && o->origin_count == 0
                   ? H5READER_OK
                   : FAIL(H5READER_ERROR_ARGUMENT, "the origins are NULL, but `%s` is set",
                          o->shape != NULL ? "shape" : "origin_count");
    }
    if (o->axis != 0 || o->new_axis) {
        return FAIL(H5READER_ERROR_ARGUMENT, "parts at given origins are not joined along an axis");
    }
    if (o->origin_axes == 0 || o->origin_axes > H5READER_MAX_AXES) {
        return FAIL(H5READER_ERROR_ARGUMENT, "an origin must have 1 to %d axes, not %zu",
                    H5READER_MAX_AXES, o->origin_axes);
    }
    size_t row = o->origin_axes * sizeof *o->origins;
    *signature = hash_bytes(hash_number(*signature, row), o->origins, o->origin_count * row);
    *signature = hash_bytes(*signature, o->shape, o->shape != NULL ? row : 0);
    return H5READER_OK;
}

static h5reader_status check_arguments(joining *j, const char *const *paths, size_t count,
                                       const h5reader_join_options *options, uint64_t *signature) {
    h5reader_join_options *own = &j->join.options;
    if (options != NULL && options->struct_size < sizeof options->struct_size) {
        return FAIL(H5READER_ERROR_ARGUMENT,
                    "set the options' struct_size to sizeof(h5reader_join_options)");
    }
    if (options != NULL) {
        memcpy(own, options, smaller(options->struct_size, sizeof *own));
    }
    if (paths == NULL || count == 0) {
        return FAIL(H5READER_ERROR_ARGUMENT, "there are no files to join");
    }
    TRY(check_name(j->join.name, "the dataset's name"));
    *signature = hash_text(*signature, j->join.name + (j->join.name[0] == '/'));
    *signature =
        hash_number(hash_number(*signature, own->axis), 2 * own->new_axis + own->skip_absent);
    for (size_t i = 0; i < count; i++) {
        TRY(check_name(paths[i], "a file's path"));
        *signature = hash_text(*signature, paths[i]);
    }
    return check_origins(own, signature);
}

static h5reader_status open_first_file(joining *j) {
    for (; j->first < j->files.count; j->first++) {
        h5reader_close_file(j->file);
        j->file = h5reader_open_file(j->reader, j->files.paths[j->first]);
        TRY(j->file != NULL ? H5READER_OK : h5reader_last_status());
        h5reader_object_kind kind = H5READER_OBJECT_DATASET;
        TRY(j->join.options.skip_absent ? h5reader_find_object(j->file, j->join.name, &kind)
                                        : H5READER_OK);
        if (kind != H5READER_OBJECT_ABSENT) {
            return H5READER_OK;
        }
    }
    return FAIL(H5READER_ERROR_NOT_FOUND, "none of the %zu files has the dataset '%s'",
                j->files.count, j->join.name);
}

static size_t part_count(const joining *j) {
    return j->files.count - j->first;
}

static h5reader_status begin(h5reader_file *file, void *context) {
    joining *j = context;
    TRY(dataset_create(file, j->join.name, '/', NULL, &j->dataset));
    j->join.dataset = &j->dataset->stored;
    TRY(join_begin(&j->join, &file->hdf5));
    j->facts = allocate_zeroed(part_count(j), part_fact_count(&j->join) * sizeof *j->facts);
    j->described = allocate_zeroed(part_count(j), sizeof *j->described);
    return j->facts != NULL ? allocated(j->described) : H5READER_ERROR_MEMORY;
}

static h5reader_status measure_own_share(const joining *j) {
    size_t rank = (size_t)group_rank(j->reader->group);
    size_t share = divide_up(part_count(j), (size_t)group_size(j->reader->group));
    for (size_t i = rank * share; i < smaller((rank + 1) * share, part_count(j)); i++) {
        h5reader_lock_hdf5();
        h5reader_status status =
            join_measure(&j->join, j->files.paths[j->first + i],
                         j->facts + i * part_fact_count(&j->join), &j->described[i]);
        h5reader_unlock_hdf5();
        TRY(status);
    }
    return H5READER_OK;
}

/* On a node's own disk, the file that another rank measured may be a copy of this rank's. */
static h5reader_status finish(joining *j) {
    h5reader_join_options *o = &j->join.options;
    o->origins = o->origins != NULL ? o->origins + j->first * o->origin_axes : NULL;
    char *const *paths = j->files.paths + j->first;
    h5reader_lock_hdf5();
    h5reader_status status = join_finish(&j->join, paths, j->facts, j->described, part_count(j));
    if (status == H5READER_OK && group_size(j->reader->group) > 1 &&
        (j->file->has_copies || file_system_is_local(paths[0]))) {
        status = note_source_versions(j->join.dataset, NULL);
    }
    h5reader_unlock_hdf5();
    return status;
}

static h5reader_status agreed(const joining *j, h5reader_status status) {
    if (status != H5READER_OK) {
        failure_locate(j->file->path, j->join.name);
    }
    return group_agree(j->reader->group, status, 0);
}

static h5reader_status open_joined(joining *j, uint64_t signature) {
    const h5reader_join_options *o = &j->join.options;
    if (o->origins != NULL && o->origin_count != j->files.count) {
        return FAIL(H5READER_ERROR_ARGUMENT, "there are %zu origins for %zu files", o->origin_count,
                    j->files.count);
    }
    TRY(open_first_file(j));
    metadata_call call = {.run = begin,
                          .context = j,
                          .object = j->join.name,
                          .signature = call_signature(j->file, "join", NULL)};
    TRY(call_on_metadata(j->file, &call));
    TRY(agreed(j, measure_own_share(j)));
    rank_group *group = j->reader->group;
    TRY(group_reduce(group, REDUCE_SUM, j->facts, part_count(j) * part_fact_count(&j->join)));
    TRY(agreed(j, finish(j)));
    uint64_t identity = mapped_sources_identity(j->join.dataset);
    uint64_t extremes[] = {identity, INT64_MAX - identity};
    TRY(group_reduce(group, REDUCE_MAX, extremes, 2));
    j->join.dataset->has_copies = extremes[0] != INT64_MAX - extremes[1];
    dataset_adopt_description(j->dataset);
    j->dataset->signature = hash_number(j->dataset->signature, signature);
    return H5READER_OK;
}

h5reader_dataset *h5reader_open_joined(h5reader *reader, const char *const *paths,
                                       size_t path_count, const char *name,
                                       const h5reader_join_options *options) {
    if (reader == NULL) {
        h5reader_fail_null("the reader");
        return NULL;
    }
    joining j = {.reader = reader, .join = {.name = name}};
    uint64_t signature = hash_text(HASH_SEED, "open_joined");
    h5reader_status status = check_arguments(&j, paths, path_count, options, &signature);
    status = group_agree(reader->group, status, signature);
    if (status == H5READER_OK) {
        status = path_list_expand(&j.files, reader->group, paths, path_count);
    }
    if (status == H5READER_OK) {
        status = open_joined(&j, signature);
    }
    if (status != H5READER_OK) {
        h5reader_close_dataset(j.dataset);
        j.dataset = NULL;
    }
    h5reader_close_file(j.file);
    for (size_t i = 0; j.described != NULL && i < part_count(&j); i++) {
        buffer_free(&j.described[i].bytes);
    }
    free(j.described);
    path_list_free(&j.files);
    free(j.facts);
    return j.dataset;
}

const char *h5reader_joined_part(const h5reader_dataset *dataset, size_t index,
                                 h5reader_range *range) {
    const mapped_dataset *m = dataset != NULL ? dataset->whole->stored.mapped : NULL;
    if (m == NULL || !m->is_joined || index >= mapping_count(&m->table)) {
        return NULL;
    }
    const mapping *part = mapping_at(&m->table, index);
    if (range != NULL) {
        *range = part->virtual_side.bounds[m->joined_axis];
    }
    return m->table.sources[part->source].name.file;
}
