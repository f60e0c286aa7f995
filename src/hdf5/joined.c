#include "hdf5/joined.h"

#include <hdf5.h>
#include <inttypes.h>

enum { SHAPE_CAPACITY = 400 };

static h5reader_status check_axis(const join *j) {
    size_t count = j->part_axis_count + j->options.new_axis;
    if (j->part_axis_count == 0 && j->dataset->info.size == 0) {
        return FAIL(H5READER_ERROR_TYPE, "it has a null dataspace, which cannot be joined");
    }
    if (count > H5READER_MAX_AXES) {
        return FAIL(H5READER_ERROR_LIMIT, "with a new axis it would have more than %d",
                    H5READER_MAX_AXES);
    }
    if (j->options.origins != NULL && j->options.origin_axes != j->part_axis_count) {
        return FAIL(H5READER_ERROR_ARGUMENT, "it has %zu axes, but the origins have %zu",
                    j->part_axis_count, j->options.origin_axes);
    }
    return j->options.axis < count
               ? H5READER_OK
               : FAIL(H5READER_ERROR_ARGUMENT,
                      "it has %zu axes, so it cannot be joined on %saxis %zu", j->part_axis_count,
                      j->options.new_axis ? "a new " : "", j->options.axis);
}

h5reader_status join_begin(join *j, const hdf5_file *first) {
    stored_dataset *d = j->dataset;
    TRY(stored_open_dataset(d, first, j->name));
    TRY(mapped_open(d));
    mapped_close(d);
    j->part_axis_count = d->info.axis_count;
    TRY(check_axis(j));

    geometry part = d->geometry;
    d->geometry = (geometry){.axis_count = j->part_axis_count + j->options.new_axis};
    for (size_t k = 0; k < j->part_axis_count; k++) {
        d->geometry.shape[k + (j->options.new_axis && k >= j->options.axis)] = part.shape[k];
    }
    d->route = ROUTE_MAPPED;
    d->info = (h5reader_dataset_info){.axis_count = d->geometry.axis_count,
                                      .shape = d->geometry.shape,
                                      .layout = "joined",
                                      .filters = ""};
    hid_t type = H5Dget_type(d->id);
    h5reader_status status =
        H5Tdetect_class(type, H5T_REFERENCE) > 0
            ? FAIL(H5READER_ERROR_UNSUPPORTED,
                   "it holds references, which have a meaning only within their own file")
            : stored_read_as(d, type);
    hdf5_close(type);
    TRY(status);
    d->mapped = allocate_zeroed(1, sizeof *d->mapped);
    TRY(allocated(d->mapped));
    d->mapped->is_joined = true;
    d->mapped->joined_axis = j->options.axis;
    d->mapped->opened_at = time_of_day();
    return H5READER_OK;
}

/* The shape of a part whose length along the joined axis is given. A scalar has one axis here. */
static size_t part_shape(const join *j, uint64_t length, uint64_t *shape) {
    const geometry *g = &j->dataset->geometry;
    size_t count = 0;
    shape[0] = 1;
    for (size_t k = 0; k < g->axis_count; k++) {
        if (k != j->options.axis || !j->options.new_axis) {
            shape[count++] = k == j->options.axis ? length : g->shape[k];
        }
    }
    return larger(count, 1);
}

typedef struct {
    const join *join;
    uint64_t *facts;
} part_check;

static h5reader_status fail_shape(const join *j, const stored_dataset *part) {
    uint64_t first[H5READER_MAX_AXES];
    char found[SHAPE_CAPACITY];
    char expected[SHAPE_CAPACITY];
    part_shape(j, j->dataset->geometry.shape[j->options.axis], first);
    format_coordinates(found, sizeof found, part->info.shape, part->info.axis_count);
    format_coordinates(expected, sizeof expected, first, j->part_axis_count);
    return FAIL(H5READER_ERROR_TYPE, "its shape is %s, but the first part's is %s",
                found[0] != '\0' ? found : "[]", expected[0] != '\0' ? expected : "[]");
}

static h5reader_status check_part(void *context, const stored_dataset *part) {
    part_check *c = context;
    const join *j = c->join;
    if (part == NULL) {
        return j->options.skip_absent ? H5READER_OK
                                      : FAIL(H5READER_ERROR_NOT_FOUND, "no such dataset");
    }
    if (!has_same_native_type(part, j->dataset)) {
        bool is_named_alike = strcmp(part->type->name, j->dataset->type->name) == 0;
        return FAIL(H5READER_ERROR_TYPE, "it holds %s values, but the first part holds %s%s",
                    part->type->name, is_named_alike ? "another kind of " : "",
                    j->dataset->type->name);
    }
    uint64_t shape[H5READER_MAX_AXES];
    size_t count = part_shape(j, part->geometry.shape[j->options.axis], shape);
    if (part->info.axis_count != j->part_axis_count ||
        (j->options.origins == NULL &&
         memcmp(shape, part->geometry.shape, count * sizeof *shape) != 0)) {
        return fail_shape(j, part);
    }
    c->facts[PART_IS_PRESENT] = true;
    for (size_t k = 0; k < count; k++) {
        c->facts[PART_SHAPE + k] = smaller(part->geometry.shape[k], INT64_MAX);
    }
    return H5READER_OK;
}

h5reader_status join_measure(const join *j, const char *path, uint64_t *facts,
                             source_description *described) {
    TRY(source_inspect(j->dataset, (source_name){path, j->name}, described, check_part,
                       &(part_check){j, facts}));
    facts[PART_IDENTITY] = described->identity;
    return H5READER_OK;
}

static h5reader_status make_box(hyperslab *h, size_t axis_count, const uint64_t *origin,
                                const uint64_t *shape) {
    stride edges[H5READER_MAX_AXES] = {0};
    for (size_t k = 0; k < axis_count; k++) {
        edges[k] = one_run(origin[k], shape[k]);
    }
    TRY(hyperslab_from_strides(h, axis_count, edges, shape));
    for (size_t k = 0; k < axis_count; k++) { /* an empty part keeps its place too */
        h->bounds[k] = (h5reader_range){origin[k], origin[k] + shape[k]};
    }
    return H5READER_OK;
}

/* Grows the dataset to hold the part. */
static h5reader_status add_part(const join *j, const char *path, const uint64_t *origin,
                                const uint64_t *own_shape) {
    static const uint64_t corner[H5READER_MAX_AXES];
    geometry *g = &j->dataset->geometry;
    uint64_t shape[H5READER_MAX_AXES];
    for (size_t k = 0, own = 0; k < g->axis_count; k++) {
        shape[k] = j->options.new_axis && k == j->options.axis ? 1 : own_shape[own++];
        uint64_t end = saturating_sum(origin[k], shape[k]);
        if (j->options.shape != NULL && end > g->shape[k]) {
            return FAIL(H5READER_ERROR_ARGUMENT,
                        "its part in '%.700s' reaches to %" PRIu64 " on axis %zu, but the shape "
                        "that was given ends at %" PRIu64,
                        path, end, k, g->shape[k]);
        }
        if (end > INT64_MAX) {
            return FAIL(H5READER_ERROR_LIMIT, "it has 2^63 elements or more");
        }
        g->shape[k] = larger(g->shape[k], end);
    }
    mapping *m = mapping_table_add(&j->dataset->mapped->table, (source_name){path, j->name});
    TRY(allocated(m));
    m->known = j->dataset->file->swmr ? SOURCE_UNKNOWN : SOURCE_MEASURED;
    TRY(make_box(&m->virtual_side, g->axis_count, origin, shape));
    return make_box(&m->source_side, larger(j->part_axis_count, 1), corner, own_shape);
}

static h5reader_status add_parts(const join *j, char *const *paths, const uint64_t *facts,
                                 size_t count) {
    const h5reader_join_options *o = &j->options;
    geometry *g = &j->dataset->geometry;
    for (size_t k = 0; k < g->axis_count; k++) {
        g->shape[k] = o->shape != NULL ? o->shape[k] : 0;
    }
    uint64_t next[H5READER_MAX_AXES] = {0};
    for (size_t i = 0; i < count; i++, facts += part_fact_count(j)) {
        next[o->axis] = g->shape[o->axis];
        const uint64_t *origin = o->origins != NULL ? o->origins + i * g->axis_count : next;
        TRY(facts[PART_IS_PRESENT] ? add_part(j, paths[i], origin, facts + PART_SHAPE)
                                   : H5READER_OK);
    }
    return H5READER_OK;
}

h5reader_status join_finish(const join *j, char *const *paths, const uint64_t *facts,
                            source_description *described, size_t count) {
    stored_dataset *d = j->dataset;
    TRY(add_parts(j, paths, facts, count));
    TRY(mapped_finish(d));
    const mapping_table *table = &d->mapped->table;
    for (size_t i = 0, part = 0; i < count; i++, facts += part_fact_count(j)) {
        if (facts[PART_IS_PRESENT]) {
            size_t source = mapping_at(table, part++)->source;
            d->mapped->files[table->sources[source].file].identity = facts[PART_IDENTITY];
            source_adopt_description(d->mapped, source, &described[i]);
        }
    }
    if (j->options.origins == NULL) {
        return H5READER_OK;
    }
    hid_t creation = H5Dget_create_plist(d->id);
    h5reader_status status = mapped_read_fill_value(d, creation);
    hdf5_close(creation);
    return status;
}
