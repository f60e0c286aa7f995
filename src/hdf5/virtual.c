#include "hdf5/virtual.h"

#include "hdf5/external.h"
#include "hdf5/source_file.h"

#include <hdf5.h>
#include <limits.h>
#include <stdio.h>

/* Sources that lead round in a circle would overflow HDF5's stack. */
enum { DEEPEST_NESTING = 8 };

/* `unchecked_sources` holds, for each mapping, its bounds on each axis. Emptying the first marks it
 * as checked. */
static h5reader_range *bounds_of(const stored_dataset *d, size_t mapping) {
    return (h5reader_range *)d->unchecked_sources.data + mapping * d->geometry.axis_count;
}

h5reader_status virtual_list_sources(stored_dataset *d, h5reader_hid creation) {
    size_t count = 0;
    if (H5Pget_virtual_count(creation, &count) < 0) {
        return H5READER_OK;
    }
    size_t axes = d->geometry.axis_count;
    TRY(allocated(buffer_extend(&d->unchecked_sources, count * axes * sizeof(h5reader_range))));
    for (size_t mapping = 0; mapping < count; mapping++) {
        hsize_t first[H5S_MAX_RANK] = {0};
        hsize_t last[H5S_MAX_RANK] = {0};
        hid_t space = H5Pget_virtual_vspace(creation, mapping);
        bool selects = H5Sget_select_bounds(space, first, last) >= 0;
        for (size_t k = 0; k < axes; k++) {
            uint64_t end = smaller(saturating_sum(last[k], 1), d->geometry.shape[k]);
            bounds_of(d, mapping)[k] = (h5reader_range){first[k], selects ? end : 0};
        }
        hdf5_close(space);
    }
    return H5READER_OK;
}

static bool may_touch(const stored_dataset *d, const region *wanted, const h5reader_range *bounds) {
    for (size_t k = 0; k < d->geometry.axis_count; k++) {
        bool is_whole = wanted == NULL || k >= wanted->axis_count;
        axis a = is_whole ? axis_of_range(0, d->geometry.shape[k]) : wanted->axes[k];
        h5reader_range mapped = {bounds[k].begin * a.scale, bounds[k].end * a.scale};
        uint64_t run = axis_run_from(&a, mapped.begin);
        if (run == a.count || larger(axis_start(&a, run), mapped.begin) >= mapped.end) {
            return false;
        }
    }
    return true;
}

typedef struct {
    char file[PATH_MAX], dataset[PATH_MAX];
} source_name;

/* It stays open while one mapping after another names it. */
typedef struct {
    source_name name;
    hdf5_file file;
    stored_dataset stored;
} source;

typedef struct {
    stored_dataset *dataset;
    const region *wanted;
    unsigned depth;
    hid_t creation;
    source *source;
} inspection;

static h5reader_status check_mappings(stored_dataset *d, const region *wanted, unsigned depth);

/* Makes "%%" one "%", and a numbered pattern its first name. Tells whether it was a pattern. */
static bool unescape(char *name) {
    bool numbered = false;
    for (char *mark = strchr(name, '%'); mark != NULL && mark[1] != '\0';
         mark = strchr(mark + 1, '%')) {
        numbered |= mark[1] != '%';
        mark[1] = mark[1] == '%' ? '%' : '0';
        memmove(mark, mark + 1, strlen(mark));
    }
    return numbered;
}

static void source_close(source *s) {
    stored_close(&s->stored);
    hdf5_close(s->file.id);
    memset(s, 0, sizeof *s);
}

static bool source_exists(const source *s) {
    return s->stored.id > 0;
}

static h5reader_status source_open(source *s, const stored_dataset *d, const source_name *name) {
    if (strcmp(s->name.file, name->file) == 0 && strcmp(s->name.dataset, name->dataset) == 0) {
        return H5READER_OK;
    }
    source_close(s);
    s->name = *name;
    if (source_file_open(d, name->file, true, &s->file) != H5READER_OK) {
        return H5READER_OK;
    }
    failure earlier = *last_failure();
    h5reader_status status = stored_open_dataset(&s->stored, &s->file, name->dataset);
    if (source_exists(s) || status == H5READER_ERROR_MEMORY) {
        return status;
    }
    *last_failure() = earlier;
    return H5READER_OK;
}

/* The box that a mapping takes of its source. One without bounds takes whatever is there. */
static box bounds_in_source(hid_t space, const geometry *g) {
    hsize_t first[H5S_MAX_RANK];
    hsize_t last[H5S_MAX_RANK];
    bool is_bounded = H5Sget_select_type(space) == H5S_SEL_HYPERSLABS &&
                      H5Sget_simple_extent_ndims(space) == (int)g->axis_count &&
                      H5Sget_select_bounds(space, first, last) >= 0;
    box b = {0};
    for (size_t k = 0; k < g->axis_count; k++) {
        bool has_end = is_bounded && last[k] != H5S_UNLIMITED;
        b.begin[k] = has_end ? first[k] : 0;
        b.end[k] = has_end ? last[k] + 1 : g->shape[k];
    }
    return b;
}

/* Where a block maps to a block and the source only lacks its last rows, drops from `bounds` the
 * part that is there. */
static void narrow_to_missing(const inspection *in, hid_t space, const box *taken,
                              h5reader_range *bounds) {
    const geometry *g = &in->source->stored.geometry;
    size_t axes = in->dataset->geometry.axis_count;
    uint64_t row = 1;
    for (size_t k = 1; k < g->axis_count; k++) {
        row *= taken->end[k] <= g->shape[k] ? taken->end[k] - taken->begin[k] : 0;
    }
    uint64_t volume = 1;
    for (size_t k = 0; k < axes; k++) {
        volume *= bounds[k].end - bounds[k].begin;
    }
    if (volume != (uint64_t)H5Sget_select_npoints(space) ||
        volume != row * (taken->end[0] - taken->begin[0])) {
        return;
    }
    uint64_t present = row * (larger(g->shape[0], taken->begin[0]) - taken->begin[0]);
    size_t k = 0;
    while (k + 1 < axes && bounds[k].end - bounds[k].begin == 1) {
        k++;
    }
    bounds[k].begin += present / larger(volume / larger(bounds[k].end - bounds[k].begin, 1), 1);
}

/* HDF5 reads on past the end of a source, into whatever lies behind it in the file. */
static h5reader_status check_extent(const inspection *in, size_t mapping, hid_t space,
                                    const box *taken, bool *is_complete) {
    const geometry *g = &in->source->stored.geometry;
    for (size_t k = 0; k < g->axis_count; k++) {
        if (taken->end[k] > g->shape[k]) {
            h5reader_range missing[H5READER_MAX_AXES];
            memcpy(missing, bounds_of(in->dataset, mapping),
                   in->dataset->geometry.axis_count * sizeof *missing);
            narrow_to_missing(in, space, taken, missing);
            *is_complete = false;
            return !may_touch(in->dataset, in->wanted, missing)
                       ? H5READER_OK
                       : FAIL(H5READER_ERROR_FORMAT,
                              "axis %zu has %" PRIu64 " elements, but is mapped as far as %" PRIu64,
                              k, g->shape[k], taken->end[k]);
        }
    }
    return H5READER_OK;
}

/* The source may be virtual itself, or lie in external storage. */
static h5reader_status check_contents(const inspection *in, const box *taken) {
    stored_dataset *s = &in->source->stored;
    const geometry *g = &s->geometry;
    axis axes[H5READER_MAX_AXES];
    h5reader_range span = {0, 0};
    for (size_t k = 0; k < g->axis_count; k++) {
        uint64_t end = smaller(taken->end[k], g->shape[k]);
        if (taken->begin[k] >= end) {
            return H5READER_OK;
        }
        axes[k] = axis_of_range(taken->begin[k], end);
        span = (h5reader_range){span.begin * g->shape[k] + taken->begin[k],
                                span.end * g->shape[k] + end - 1};
    }
    TRY(external_check_holds(s, (h5reader_range){span.begin, span.end + 1}));
    return check_mappings(s, &(region){.axis_count = g->axis_count, .axes = axes}, in->depth + 1);
}

static void note_chunks(stored_dataset *d, const stored_dataset *s) {
    const geometry *g = &s->geometry;
    uint64_t chunk = s->source_chunk;
    uint64_t chunk_row = s->source_chunk_row;
    if (g->filtered && s->info.size > 0) {
        /* Sources of the same rank may lie side by side; others are stacked. */
        const stored_dataset *rows = g->axis_count == d->geometry.axis_count ? d : s;
        chunk = g->unit_bytes / g->element_bytes;
        chunk_row = saturating_product(smaller(g->chunk_shape[0], g->shape[0]),
                                       rows->info.size / rows->geometry.shape[0]);
    }
    d->source_chunk = larger(d->source_chunk, chunk);
    d->source_chunk_row = larger(d->source_chunk_row, chunk_row);
}

static h5reader_status check_source(const inspection *in, size_t mapping, bool *is_complete) {
    hid_t space = H5Pget_virtual_srcspace(in->creation, mapping);
    box taken = bounds_in_source(space, &in->source->stored.geometry);
    h5reader_status status = check_extent(in, mapping, space, &taken, is_complete);
    hdf5_close(space);
    TRY(status);
    TRY(check_contents(in, &taken));
    note_chunks(in->dataset, &in->source->stored);
    return H5READER_OK;
}

static h5reader_status check_mapping(const inspection *in, size_t mapping) {
    source_name name = {0};
    H5Pget_virtual_filename(in->creation, mapping, name.file, sizeof name.file - 1);
    H5Pget_virtual_dsetname(in->creation, mapping, name.dataset, sizeof name.dataset - 1);
    /* A numbered pattern by design ends at a missing source. */
    bool may_be_missing = unescape(name.file);
    may_be_missing |= unescape(name.dataset) || in->dataset->file->fills_missing_sources;

    bool is_complete = true;
    h5reader_status status = source_open(in->source, in->dataset, &name);
    if (status == H5READER_OK && source_exists(in->source)) {
        status = check_source(in, mapping, &is_complete);
    } else if (status == H5READER_OK && !may_be_missing) {
        return FAIL(H5READER_ERROR_NOT_FOUND,
                    "its source '%s' in '%s' is missing; the option missing_sources=fill reads "
                    "fill values there",
                    name.dataset, name.file);
    }
    if (status != H5READER_OK) {
        return FAIL(status, "its source '%.200s' in '%.200s': %s", name.dataset, name.file,
                    h5reader_error_message());
    }
    if (is_complete) {
        bounds_of(in->dataset, mapping)->end = 0;
    }
    return H5READER_OK;
}

static size_t mapping_count(const stored_dataset *d) {
    return d->unchecked_sources.size / sizeof(h5reader_range) / d->geometry.axis_count;
}

static h5reader_status check_mappings(stored_dataset *d, const region *wanted, unsigned depth) {
    size_t mapping = 0;
    while (mapping < mapping_count(d) && !may_touch(d, wanted, bounds_of(d, mapping))) {
        mapping++;
    }
    if (mapping == mapping_count(d)) {
        return H5READER_OK;
    }
    if (depth == DEEPEST_NESTING) {
        return FAIL(H5READER_ERROR_LIMIT,
                    "virtual datasets lead round in a circle, or nest more than %d deep",
                    DEEPEST_NESTING);
    }
    inspection in = {d, wanted, depth, H5I_INVALID_HID, allocate_zeroed(1, sizeof(source))};
    TRY(allocated(in.source));
    in.creation = H5Dget_create_plist(d->id);
    h5reader_status status = H5READER_OK;
    for (; mapping < mapping_count(d) && status == H5READER_OK; mapping++) {
        if (may_touch(d, wanted, bounds_of(d, mapping))) {
            status = check_mapping(&in, mapping);
        }
    }
    hdf5_close(in.creation);
    source_close(in.source);
    free(in.source);
    return status;
}

h5reader_status virtual_check_sources(stored_dataset *d, const region *wanted) {
    if (mapping_count(d) == 0) {
        return H5READER_OK;
    }
    TRY(hdf5_check_alive(d->file->generation));
    driver_scope w;
    h5reader_lock_hdf5();
    scope_begin(&w, d->file->meter, d->file->owner);
    h5reader_status status = scope_end(&w, check_mappings(d, wanted, 0));
    h5reader_unlock_hdf5();
    return status;
}
