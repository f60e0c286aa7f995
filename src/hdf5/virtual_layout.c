#include "hdf5/virtual_layout.h"

#include <hdf5.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

enum { NO_AXIS = H5READER_MAX_AXES };

/* One side of a mapping, as HDF5 describes it. */
typedef struct {
    hid_t space;
    enum { TAKES_ALL, TAKES_NONE, TAKES_STRIDES, TAKES_BOXES } kind;
    size_t axis_count, unlimited_axis;
    stride strides[H5READER_MAX_AXES];
    uint64_t sizes[H5READER_MAX_AXES];
} stored_side;

typedef struct {
    hid_t creation;
    source_survey survey;
    geometry *dataset;
    mapping_table *table;
    bool is_unlimited[H5READER_MAX_AXES];
    buffer missing; /* the numbers of unlimited mappings whose source is missing */

    /* The mapping in hand. */
    stored_side virtual_side, source_side;
    char file_pattern[PATH_MAX], dataset_pattern[PATH_MAX];
    char file[PATH_MAX], dataset_name[PATH_MAX];
} layout_reader;

static h5reader_status fail_damaged(void) {
    return hdf5_fail(H5READER_ERROR_FORMAT, "one of its mappings is damaged");
}

static h5reader_status read_strides(stored_side *s) {
    hsize_t start[H5S_MAX_RANK];
    hsize_t step[H5S_MAX_RANK];
    hsize_t count[H5S_MAX_RANK];
    hsize_t block[H5S_MAX_RANK];
    if (H5Sget_regular_hyperslab(s->space, start, step, count, block) < 0) {
        return fail_damaged();
    }
    for (size_t k = 0; k < s->axis_count; k++) {
        bool is_one_block = block[k] == H5S_UNLIMITED;
        s->strides[k] = is_one_block ? one_run(start[k], 1)
                                     : (stride){start[k], block[k], larger(step[k], 1), count[k]};
        s->sizes[k] = saturating_product(count[k], block[k]);
        s->unlimited_axis = is_one_block || count[k] == H5S_UNLIMITED ? k : s->unlimited_axis;
    }
    return H5READER_OK;
}

static h5reader_status describe_side(stored_side *s) {
    H5S_sel_type type = H5Sget_select_type(s->space);
    s->unlimited_axis = NO_AXIS;
    if (type == H5S_SEL_ALL || type == H5S_SEL_NONE) {
        s->kind = type == H5S_SEL_ALL ? TAKES_ALL : TAKES_NONE;
        return H5READER_OK;
    }
    int axis_count = H5Sget_simple_extent_ndims(s->space);
    if (type != H5S_SEL_HYPERSLABS || axis_count < 1 || axis_count > H5READER_MAX_AXES) {
        return fail_damaged();
    }
    s->axis_count = (size_t)axis_count;
    s->kind = H5Sis_regular_hyperslab(s->space) > 0 ? TAKES_STRIDES : TAKES_BOXES;
    return s->kind == TAKES_STRIDES ? read_strides(s) : H5READER_OK;
}

static h5reader_status read_boxes(const stored_side *s, hyperslab *h) {
    _Static_assert(sizeof(h5reader_range) == 2 * sizeof(hsize_t), "boxes are converted in place");
    hssize_t count = H5Sget_select_hyper_nblocks(s->space);
    if (count <= 0) {
        return fail_damaged();
    }
    size_t box_bytes = s->axis_count * sizeof(h5reader_range);
    buffer boxes = {0};
    TRY(allocated(buffer_extend(&boxes, saturating_product((uint64_t)count, box_bytes))));
    if (H5Sget_select_hyper_blocklist(s->space, 0, (hsize_t)count, boxes.data) < 0) {
        buffer_free(&boxes);
        return fail_damaged();
    }
    for (size_t i = 0; i < (size_t)count; i++) {
        h5reader_range *edges = (h5reader_range *)boxes.data + i * s->axis_count;
        hsize_t corners[2 * H5S_MAX_RANK];
        memcpy(corners, edges, box_bytes);
        for (size_t k = 0; k < s->axis_count; k++) {
            edges[k] = (h5reader_range){corners[k], saturating_sum(corners[s->axis_count + k], 1)};
        }
    }
    return hyperslab_from_boxes(h, s->axis_count, boxes);
}

static h5reader_status convert_side(const stored_side *s, hyperslab *h) {
    if (s->kind == TAKES_STRIDES) {
        return hyperslab_from_strides(h, s->axis_count, s->strides, s->sizes);
    }
    return s->kind == TAKES_BOXES ? read_boxes(s, h) : H5READER_OK;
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

/* Each block of the unlimited axis has a source of its own, up to the first that is missing. */
static h5reader_status add_numbered(layout_reader *r) {
    stored_side *v = &r->virtual_side;
    stride blocks = v->strides[v->unlimited_axis];
    for (uint64_t number = 0;; number++) {
        if (!expand_names(r, number)) {
            return fail_damaged();
        }
        uint64_t length = 0;
        TRY(source_length(r, 0, &length));
        if (length == NO_INDEX) {
            return H5READER_OK;
        }
        v->strides[v->unlimited_axis] = one_run(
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
    if (v->kind == TAKES_NONE || s->kind == TAKES_NONE) {
        return H5READER_OK;
    }
    if (v->kind == TAKES_ALL) {
        v->kind = TAKES_STRIDES;
        v->axis_count = r->dataset->axis_count;
        for (size_t k = 0; k < v->axis_count; k++) {
            v->sizes[k] = r->dataset->shape[k];
            v->strides[k] = one_run(0, v->sizes[k]);
        }
    }
    if (v->unlimited_axis == NO_AXIS) {
        return add_mapping(r);
    }
    r->is_unlimited[v->unlimited_axis] = true;
    if (s->unlimited_axis == NO_AXIS) {
        return add_numbered(r);
    }
    uint64_t length = 0;
    TRY(source_length(r, s->unlimited_axis, &length));
    return length == NO_INDEX
               ? buffer_append(&r->missing, &number, sizeof number)
               : add_cut(r, stride_size_below(s->strides[s->unlimited_axis], length));
}

/* Such a mapping adds nothing to the shape. It is kept so that a read of its elements fails. */
static h5reader_status add_missing(layout_reader *r, size_t number) {
    (void)number;
    size_t k = r->virtual_side.unlimited_axis;
    return add_cut(r, stride_size_below(r->virtual_side.strides[k], r->dataset->shape[k]));
}

static h5reader_status describe_mapping(layout_reader *r, size_t number) {
    if (H5Pget_virtual_filename(r->creation, number, r->file_pattern, PATH_MAX - 1) < 0 ||
        H5Pget_virtual_dsetname(r->creation, number, r->dataset_pattern, PATH_MAX - 1) < 0) {
        return fail_damaged();
    }
    expand_names(r, 0);
    TRY(describe_side(&r->virtual_side));
    return describe_side(&r->source_side);
}

static h5reader_status read_mapping(layout_reader *r, size_t number,
                                    h5reader_status (*add)(layout_reader *, size_t)) {
    r->virtual_side.space = H5Pget_virtual_vspace(r->creation, number);
    r->source_side.space = H5Pget_virtual_srcspace(r->creation, number);
    h5reader_status status = describe_mapping(r, number);
    if (status == H5READER_OK) {
        status = add(r, number);
    }
    hdf5_close(r->virtual_side.space);
    hdf5_close(r->source_side.space);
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
        TRY(read_mapping(r, number, add_in_hand));
    }
    fit_unlimited_axes(r);
    for (size_t i = 0; i < r->missing.size / sizeof(size_t); i++) {
        TRY(read_mapping(r, ((const size_t *)r->missing.data)[i], add_missing));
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
