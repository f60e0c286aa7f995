#include "hdf5/joined.h"

#include <hdf5.h>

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
    uint64_t length;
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
        c->length = NO_INDEX;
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
    c->length = j->options.new_axis ? 1 : part->geometry.shape[j->options.axis];
    size_t count = part_shape(j, c->length, shape);
    bool fits = part->info.axis_count == j->part_axis_count &&
                memcmp(shape, part->geometry.shape, count * sizeof *shape) == 0;
    return fits ? H5READER_OK : fail_shape(j, part);
}

h5reader_status join_measure(const join *j, const char *path, uint64_t *length) {
    part_check c = {j, 0};
    h5reader_status status =
        mapped_inspect(j->dataset, (source_name){path, j->name}, check_part, &c);
    *length = c.length;
    return status;
}

static h5reader_status make_box(hyperslab *h, size_t axis_count, const uint64_t *shape,
                                size_t along, uint64_t first) {
    stride edges[H5READER_MAX_AXES];
    for (size_t k = 0; k < axis_count; k++) {
        edges[k] = one_run(k == along ? first : 0, shape[k]);
    }
    return hyperslab_from_strides(h, axis_count, edges, shape);
}

static h5reader_status add_part(const join *j, const char *path, h5reader_range along) {
    const geometry *g = &j->dataset->geometry;
    mapping *m = mapping_table_add(&j->dataset->mapped->table, (source_name){path, j->name});
    TRY(allocated(m));
    uint64_t shape[H5READER_MAX_AXES];
    memcpy(shape, g->shape, sizeof shape);
    shape[j->options.axis] = along.end - along.begin;
    TRY(make_box(&m->virtual_side, g->axis_count, shape, j->options.axis, along.begin));
    m->virtual_side.bounds[j->options.axis] = along; /* an empty part keeps its place too */
    size_t count = part_shape(j, along.end - along.begin, shape);
    return make_box(&m->source_side, count, shape, 0, 0);
}

h5reader_status join_finish(const join *j, char *const *paths, const uint64_t *lengths,
                            size_t count) {
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        if (lengths[i] != NO_INDEX) {
            h5reader_range along = {end, saturating_sum(end, lengths[i])};
            TRY(along.end > INT64_MAX ? FAIL(H5READER_ERROR_LIMIT, "it has 2^63 elements or more")
                                      : add_part(j, paths[i], along));
            end = along.end;
        }
    }
    j->dataset->geometry.shape[j->options.axis] = end;
    return mapped_finish(j->dataset);
}
