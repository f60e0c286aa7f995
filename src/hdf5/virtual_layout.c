#include "hdf5/virtual_layout.h"

#include "hdf5/hyperslabs.h"

#include <hdf5.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

enum { NO_AXIS = H5READER_MAX_AXES };

/* One side of a mapping, as HDF5 describes it. */
typedef struct {
    space_listing taken;
    size_t unlimited_axis;
    uint64_t sizes[H5READER_MAX_AXES];
} stored_side;

/* The source that an unlimited mapping lacks: its only one, or the first of a numbered series. */
typedef struct {
    size_t mapping;
    uint64_t number;
} missing_source;

typedef struct {
    hid_t creation;
    source_survey survey;
    geometry *dataset;
    mapping_table *table;
    bool is_unlimited[H5READER_MAX_AXES];
    buffer missing; /* of missing_source */

    /* The mapping in hand. */
    stored_side virtual_side, source_side;
    char file_pattern[PATH_MAX], dataset_pattern[PATH_MAX];
    char file[PATH_MAX], dataset_name[PATH_MAX];
} layout_reader;

static h5reader_status fail_damaged(void) {
    return hdf5_fail(H5READER_ERROR_FORMAT, "one of its mappings is damaged");
}

/* Closes `space`. An unlimited block becomes a stride of single indices, to be cut like any other.
 */
static h5reader_status take_side(hid_t space, stored_side *s) {
    h5reader_status status = space < 0 ? fail_damaged() : list_space(space, &s->taken);
    hdf5_close(space);
    TRY(status == H5READER_ERROR_ARGUMENT || s->taken.kind == TAKES_POINTS ? fail_damaged()
                                                                           : status);
    s->unlimited_axis = NO_AXIS;
    for (size_t k = 0; s->taken.kind == TAKES_STRIDES && k < s->taken.axis_count; k++) {
        stride *blocks = &s->taken.strides[k];
        s->sizes[k] = saturating_product(blocks->count, blocks->length);
        if (blocks->count == UNLIMITED_STRIDE || blocks->length == UNLIMITED_STRIDE) {
            s->unlimited_axis = k;
        }
        *blocks = blocks->length == UNLIMITED_STRIDE ? one_run(blocks->first, 1) : *blocks;
    }
    return H5READER_OK;
}

static h5reader_status convert_side(const stored_side *s, hyperslab *h) {
    const space_listing *taken = &s->taken;
    if (taken->kind != TAKES_BOXES) {
        return taken->kind == TAKES_STRIDES
                   ? hyperslab_from_strides(h, taken->axis_count, taken->strides, s->sizes)
                   : H5READER_OK;
    }
    buffer boxes = {0};
    TRY(buffer_append(&boxes, taken->list.data, taken->list.size));
    return hyperslab_from_boxes(h, taken->axis_count, boxes);
}

/* Makes "%%" one "%", and "%b" the number. Tells whether there was a "%b". */
static bool expand(const char *pattern, uint64_t number, char name[PATH_MAX]) {
    bool is_numbered = false;
    size_t length = 0;
    for (; *pattern != '\0' && length + 24 < PATH_MAX; pattern++) {
        bool is_escape = pattern[0] == '%' && pattern[1] != '\0';
        pattern += is_escape;
        if (is_escape && *pattern == 'b') {
            length += (size_t)snprintf(name + length, PATH_MAX - length, "%" PRIu64, number);
            is_numbered = true;
        } else {
            name[length++] = *pattern;
        }
    }
    name[length] = '\0';
    return is_numbered;
}

static bool expand_names(layout_reader *r, uint64_t number) {
    bool is_numbered = expand(r->file_pattern, number, r->file);
    return expand(r->dataset_pattern, number, r->dataset_name) || is_numbered;
}

static h5reader_status add_mapping(layout_reader *r) {
    mapping *m = mapping_table_add(r->table, (source_name){r->file, r->dataset_name});
    TRY(allocated(m));
    TRY(convert_side(&r->virtual_side, &m->virtual_side));
    return convert_side(&r->source_side, &m->source_side);
}

static h5reader_status source_length(const layout_reader *r, size_t k, uint64_t *length) {
    return r->survey.length_of(r->survey.context, (source_name){r->file, r->dataset_name}, k,
                               length);
}

static h5reader_status note_missing(layout_reader *r, missing_source source) {
    return buffer_append(&r->missing, &source, sizeof source);
}

/* Each block of the unlimited axis has a source of its own, up to the first that is missing. */
static h5reader_status add_numbered(layout_reader *r, size_t mapping_number) {
    stored_side *v = &r->virtual_side;
    stride blocks = v->taken.strides[v->unlimited_axis];
    for (uint64_t number = 0;; number++) {
        if (!expand_names(r, number)) {
            return fail_damaged();
        }
        uint64_t length = 0;
        TRY(source_length(r, 0, &length));
        if (length == NO_INDEX) {
            return note_missing(r, (missing_source){mapping_number, number});
        }
        v->taken.strides[v->unlimited_axis] = one_run(
            saturating_sum(blocks.first, saturating_product(number, blocks.step)), blocks.length);
        v->sizes[v->unlimited_axis] = blocks.length;
        TRY(add_mapping(r));
    }
}

static h5reader_status add_cut(layout_reader *r, uint64_t size) {
    r->virtual_side.sizes[r->virtual_side.unlimited_axis] = size;
    r->source_side.sizes[r->source_side.unlimited_axis] = size;
    return add_mapping(r);
}

static h5reader_status add_in_hand(layout_reader *r, size_t number) {
    stored_side *v = &r->virtual_side;
    const stored_side *s = &r->source_side;
    if (v->taken.kind == TAKES_NONE || s->taken.kind == TAKES_NONE) {
        return H5READER_OK;
    }
    if (v->taken.kind == TAKES_ALL) {
        v->taken.kind = TAKES_STRIDES;
        v->taken.axis_count = r->dataset->axis_count;
        for (size_t k = 0; k < v->taken.axis_count; k++) {
            v->sizes[k] = r->dataset->shape[k];
            v->taken.strides[k] = one_run(0, v->sizes[k]);
        }
    }
    if (v->unlimited_axis == NO_AXIS) {
        return add_mapping(r);
    }
    r->is_unlimited[v->unlimited_axis] = true;
    if (s->unlimited_axis == NO_AXIS) {
        return add_numbered(r, number);
    }
    uint64_t length = 0;
    TRY(source_length(r, s->unlimited_axis, &length));
    return length == NO_INDEX
               ? note_missing(r, (missing_source){number, 0})
               : add_cut(r, stride_size_below(s->taken.strides[s->unlimited_axis], length));
}

/* A missing source adds nothing to the shape, but other mappings may reach past its elements. They
 * are mapped all the same, so that a read of them fails. A series ends at its first gap, so there
 * that holds for all later blocks too. */
static h5reader_status add_missing(layout_reader *r, uint64_t number) {
    stored_side *v = &r->virtual_side;
    stride *blocks = &v->taken.strides[v->unlimited_axis];
    blocks->first = saturating_sum(blocks->first, saturating_product(number, blocks->step));
    uint64_t size = stride_size_below(*blocks, r->dataset->shape[v->unlimited_axis]);
    if (r->source_side.unlimited_axis != NO_AXIS) {
        return add_cut(r, size);
    }
    if (size == 0) {
        return H5READER_OK;
    }
    expand_names(r, number);
    v->sizes[v->unlimited_axis] = size;
    r->source_side.taken.kind = TAKES_ALL;
    TRY(add_mapping(r));
    mapping_at(r->table, mapping_count(r->table) - 1)->known = SOURCE_ABSENT;
    return H5READER_OK;
}

/* HDF5 fails to give the source side of a mapping that is empty. */
static h5reader_status take_mapping(layout_reader *r, size_t number) {
    if (H5Pget_virtual_filename(r->creation, number, r->file_pattern, PATH_MAX - 1) < 0 ||
        H5Pget_virtual_dsetname(r->creation, number, r->dataset_pattern, PATH_MAX - 1) < 0) {
        return fail_damaged();
    }
    expand_names(r, 0);
    TRY(take_side(H5Pget_virtual_vspace(r->creation, number), &r->virtual_side));
    return r->virtual_side.taken.kind == TAKES_NONE
               ? H5READER_OK
               : take_side(H5Pget_virtual_srcspace(r->creation, number), &r->source_side);
}

static h5reader_status put_mapping_down(layout_reader *r, h5reader_status status) {
    buffer_free(&r->virtual_side.taken.list);
    buffer_free(&r->source_side.taken.list);
    return status;
}

static void fit_unlimited_axes(const layout_reader *r) {
    geometry *g = r->dataset;
    for (size_t k = 0; k < g->axis_count; k++) {
        g->shape[k] = r->is_unlimited[k] ? 0 : g->shape[k];
        for (size_t i = 0; r->is_unlimited[k] && i < mapping_count(r->table); i++) {
            const hyperslab *h = &mapping_at(r->table, i)->virtual_side;
            g->shape[k] = larger(g->shape[k], k < h->axis_count ? h->bounds[k].end : 0);
        }
    }
}

static h5reader_status read_all(layout_reader *r) {
    size_t count = 0;
    if (H5Pget_virtual_count(r->creation, &count) < 0) {
        return fail_damaged();
    }
    for (size_t number = 0; number < count; number++) {
        h5reader_status status = take_mapping(r, number);
        TRY(put_mapping_down(r, status == H5READER_OK ? add_in_hand(r, number) : status));
    }
    fit_unlimited_axes(r);
    const missing_source *missing = r->missing.data;
    for (size_t i = 0; i < r->missing.size / sizeof *missing; i++) {
        h5reader_status status = take_mapping(r, missing[i].mapping);
        TRY(put_mapping_down(r,
                             status == H5READER_OK ? add_missing(r, missing[i].number) : status));
    }
    return H5READER_OK;
}

h5reader_status virtual_layout_read(h5reader_hid creation, source_survey survey, geometry *g,
                                    mapping_table *table) {
    layout_reader *r = allocate_zeroed(1, sizeof *r);
    TRY(allocated(r));
    r->creation = creation;
    r->survey = survey;
    r->dataset = g;
    r->table = table;
    h5reader_status status = read_all(r);
    buffer_free(&r->missing);
    free(r);
    return status;
}
