/* H5MD: an element is a group whose dataset `value` has a row for each entry of its `step`. The
 * steps of the series are those of all its elements. */
#include "series/h5md.h"

#include "base/arithmetic.h"
#include "series/pattern.h"
#include "series/tree.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t step;
    size_t row;
} element_row;

typedef struct {
    const char *name; /* from the H5MD root */
    h5reader_dataset *value, *step;
    size_t row_count;
    int64_t *steps; /* by row */
} h5md_element;

typedef struct {
    series_scan *scan;
    const char *root;
    buffer all_steps; /* int64_t, ascending and distinct */
    char *time_unit;  /* of the series: the first that an element states */
} h5md_scan;

typedef h5reader_status element_visitor(h5md_scan *md, const h5md_element *element);

/* Leaves `dataset` NULL if the element has no such dataset. */
static h5reader_status open_member(const h5md_scan *md, const char *element, const char *name,
                                   h5reader_dataset **dataset) {
    const series_scan *scan = md->scan;
    char *group = series_join(md->root, element);
    char *path = group ? series_join(group, name) : NULL;
    free(group);
    h5reader_object_kind kind = H5READER_OBJECT_ABSENT;
    h5reader_status status =
        path ? h5reader_find_object(scan->file, path, &kind) : H5READER_ERROR_MEMORY;
    if (status == H5READER_OK && kind == H5READER_OBJECT_DATASET) {
        *dataset = h5reader_open_dataset(scan->file, path);
        status = *dataset ? H5READER_OK : h5reader_last_status();
    }
    free(path);
    return status;
}

/* How many of `rows` a `step` or `time` covers. A writer that stopped may have left it short. */
static uint64_t rows_covered(const h5reader_dataset *list, uint64_t rows) {
    const h5reader_dataset_info *info = h5reader_describe(list);
    bool is_increment = info->axis_count == 0 && info->size == 1;
    return is_increment || info->size > rows ? rows : info->size;
}

/* Reads the first `count` entries of a list, or else its increment and offset, as 8-byte `type`. */
static h5reader_status read_list(series_scan *scan, h5reader_dataset *list, h5reader_type type,
                                 size_t count, void *entries, void *increment, void *offset) {
    enum { ENTRY_BYTES = 8 };
    const h5reader_dataset_info *info = h5reader_describe(list);
    if (info->axis_count > 0 && info->size != info->shape[0]) {
        return h5reader_fail(H5READER_ERROR_FORMAT, "'%s' is neither a list nor a scalar",
                             info->name);
    }
    if (info->axis_count > 0) {
        h5reader_selection *rows = h5reader_select_strided(0, count, 1);
        h5reader_status status =
            h5reader_read_selection(list, rows, type, entries, count * ENTRY_BYTES);
        h5reader_selection_free(rows);
        return status;
    }
    h5reader_status status =
        h5reader_read_attribute(scan->file, info->name, NULL, type, increment, ENTRY_BYTES);
    if (status == H5READER_OK) {
        status =
            h5reader_read_attribute(scan->file, info->name, "offset", type, offset, ENTRY_BYTES);
    }
    return status == H5READER_ERROR_NOT_FOUND ? H5READER_OK : status;
}

static h5reader_status read_steps(series_scan *scan, h5md_element *element) {
    uint64_t rows = rows_covered(element->step, h5reader_describe(element->value)->shape[0]);
    if (rows > scan->builder.limit / sizeof(series_run)) {
        return series_check_room(&scan->builder, rows, sizeof(series_run));
    }
    if (rows == 0) {
        return H5READER_OK;
    }
    int64_t *steps = element->steps = allocate_zeroed((size_t)rows, sizeof *steps);
    if (!steps) {
        return H5READER_ERROR_MEMORY;
    }
    element->row_count = (size_t)rows;
    int64_t increment = 0;
    h5reader_status status = read_list(scan, element->step, H5READER_INT64, element->row_count,
                                       steps, &increment, &steps[0]);
    bool is_increment = h5reader_describe(element->step)->axis_count == 0;
    for (size_t row = 1; status == H5READER_OK && is_increment && row < rows; row++) {
        if (__builtin_add_overflow(steps[row - 1], increment, &steps[row])) {
            status = h5reader_fail(H5READER_ERROR_LIMIT, "the steps of '%s' overflow 64 bits",
                                   element->name);
        }
    }
    return status;
}

static h5reader_status visit_group(h5md_scan *md, const char *name, element_visitor *visit) {
    h5md_element element = {.name = name};
    h5reader_status status = open_member(md, name, "step", &element.step);
    if (status == H5READER_OK && element.step) {
        status = open_member(md, name, "value", &element.value);
        /* Such a `value` is later held as a dataset that says why it cannot be read. */
        status = series_can_defer(status) ? H5READER_OK : status;
    }
    if (element.value && h5reader_describe(element.value)->axis_count > 0) {
        status = read_steps(md->scan, &element);
    }
    if (status == H5READER_OK && element.row_count > 0) {
        status = visit(md, &element);
    }
    free(element.steps);
    h5reader_close_dataset(element.value);
    h5reader_close_dataset(element.step);
    return status;
}

static h5reader_status visit_elements(h5md_scan *md, const series_tree *tree,
                                      element_visitor *visit) {
    for (size_t i = 0; i < tree->count; i++) {
        if (tree->members[i].kind == H5READER_OBJECT_GROUP) {
            TRY(visit_group(md, tree->members[i].name, visit));
        }
    }
    return H5READER_OK;
}

static h5reader_status merge_steps(h5md_scan *md, const h5md_element *element) {
    buffer *all_steps = &md->all_steps;
    TRY(buffer_append(all_steps, element->steps, element->row_count * sizeof(int64_t)));
    int64_t *steps = (int64_t *)all_steps->data;
    size_t count = all_steps->size / sizeof *steps;
    qsort(steps, count, sizeof *steps, series_compare_steps);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (distinct == 0 || steps[i] != steps[distinct - 1]) {
            steps[distinct++] = steps[i];
        }
    }
    all_steps->size = distinct * sizeof *steps;
    return series_check_room(&md->scan->builder, distinct, sizeof *steps);
}

static size_t index_of(const buffer *all_steps, int64_t step) {
    size_t index = 0;
    series_find_index((const int64_t *)all_steps->data, all_steps->size / sizeof step, step,
                      &index);
    return index;
}

/* A unit such as "ps" or "10 fs", in seconds. NaN for any other. */
static double seconds_in(const char *unit) {
    static const struct {
        const char *name;
        double seconds;
    } known[] = {{"s", 1},      {"ms", 1e-3},  {"us", 1e-6}, {"ns", 1e-9},
                 {"ps", 1e-12}, {"fs", 1e-15}, {"as", 1e-18}};
    char *name = NULL;
    double factor = strtod(unit, &name);
    factor = name == unit ? 1 : factor;
    name += strspn(name, " ");
    for (size_t i = 0; i < LENGTH_OF(known); i++) {
        if (strcmp(name, known[i].name) == 0) {
            return factor * known[i].seconds;
        }
    }
    return NAN;
}

/* The factor that brings these times to the unit of the series. Times without a unit have it. */
static h5reader_status find_time_scale(h5md_scan *md, const h5reader_dataset *times,
                                       double *scale) {
    const char *path = h5reader_describe(times)->name;
    char *unit = NULL;
    h5reader_status status =
        h5reader_read_attribute(md->scan->file, path, "unit", H5READER_STRING, &unit, sizeof unit);
    if (status != H5READER_OK || !unit || !*unit) {
        free(unit);
        return status == H5READER_ERROR_NOT_FOUND || status == H5READER_ERROR_TYPE ? H5READER_OK
                                                                                   : status;
    }
    if (!md->time_unit) {
        md->time_unit = unit;
        return H5READER_OK;
    }
    *scale = strcmp(unit, md->time_unit) == 0 ? 1 : seconds_in(unit) / seconds_in(md->time_unit);
    if (!isnormal(*scale)) {
        status = h5reader_fail(H5READER_ERROR_FORMAT,
                               "the times of '%s' are in '%s', which cannot be converted to the "
                               "'%s' of other elements",
                               path, unit, md->time_unit);
    }
    free(unit);
    return status;
}

static h5reader_status offer_times(h5md_scan *md, const h5md_element *element) {
    series_scan *scan = md->scan;
    h5reader_dataset *list = NULL;
    const char *name = scan->options.time_name ? scan->options.time_name : "time";
    h5reader_status status = open_member(md, element->name, name, &list);
    size_t count = list ? (size_t)rows_covered(list, element->row_count) : 0;
    double *times = NULL;
    double increment = 0;
    double offset = 0;
    double scale = 1;
    if (count > 0) {
        status = find_time_scale(md, list, &scale);
    }
    if (count > 0 && status == H5READER_OK) {
        times = allocate_zeroed(count, sizeof *times);
        status = times ? read_list(scan, list, H5READER_FLOAT64, count, times, &increment, &offset)
                       : H5READER_ERROR_MEMORY;
    }
    for (size_t row = 0; status == H5READER_OK && times && row < count; row++) {
        bool is_list = h5reader_describe(list)->axis_count > 0;
        series_offer_time(&scan->builder, index_of(&md->all_steps, element->steps[row]),
                          scale * (is_list ? times[row] : offset + increment * (double)row));
    }
    free(times);
    h5reader_close_dataset(list);
    return status;
}

/* Adds the `count` rows that claim one step. Unless they are known to agree, none is the value. */
static h5reader_status add_step_rows(series_scan *scan, const h5md_element *element,
                                     const element_row *rows, size_t count,
                                     const series_value *values, size_t index) {
    series_value value = values[rows[0].row];
    series_span span = {(uint32_t)index, 1, (int32_t)rows[0].row};
    bool agree =
        count == 1 || series_form_of(scan->builder.pool.data, value).refusal == H5READER_OK;
    for (size_t i = 1; i < count; i++) {
        agree = agree && memcmp(&values[rows[i].row], &value, sizeof value) == 0;
    }
    h5reader_status status = H5READER_OK;
    if (!agree) {
        char reason[128];
        snprintf(reason, sizeof reason,
                 "its list of steps repeats this step %zu times, so the row is ambiguous", count);
        span.row = AMBIGUOUS_ROW;
        status = series_refuse_value(&scan->builder, H5READER_ERROR_FORMAT, reason, &value);
    }
    return status == H5READER_OK ? series_add_value(&scan->builder, element->name, "", span, value)
                                 : status;
}

static h5reader_status hold_element(h5md_scan *md, const h5md_element *element) {
    series_scan *scan = md->scan;
    size_t count = element->row_count;
    series_value *values = allocate_zeroed(count, sizeof *values);
    element_row *rows = allocate_zeroed(count, sizeof *rows);
    h5reader_status status = values && rows ? series_hold_rows(scan, element->value, count, values)
                                            : H5READER_ERROR_MEMORY;
    if (status == H5READER_OK && values && rows) {
        for (size_t row = 0; row < count; row++) {
            rows[row] = (element_row){element->steps[row], row};
        }
        qsort(rows, count, sizeof *rows, series_compare_steps);
        for (size_t first = 0, end = 0; status == H5READER_OK && first < count; first = end) {
            while (end < count && rows[end].step == rows[first].step) {
                end++;
            }
            status = add_step_rows(scan, element, rows + first, end - first, values,
                                   index_of(&md->all_steps, rows[first].step));
        }
    }
    free(rows);
    free(values);
    return status == H5READER_OK ? offer_times(md, element) : status;
}

static h5reader_status hold_elements(h5md_scan *md, const series_tree *tree) {
    series_scan *scan = md->scan;
    TRY(visit_elements(md, tree, merge_steps));
    size_t count = md->all_steps.size / sizeof(int64_t);
    if (count == 0) {
        return h5reader_fail(H5READER_ERROR_NOT_FOUND, "no H5MD element of the file has a step");
    }
    const int64_t *steps = md->all_steps.data;
    for (size_t i = 0; i < count; i++) {
        TRY(series_add_step(&scan->builder, steps[i], scan->path, md->root));
    }
    TRY(visit_elements(md, tree, hold_element));
    series_span every_step = {0, (uint32_t)count, NO_ROW};
    return series_hold_tree(scan, md->root, "", H5READER_OBJECT_GROUP, every_step);
}

h5reader_status series_scan_h5md(series_scan *scan, const char *root) {
    h5md_scan md = {.scan = scan, .root = root};
    series_tree tree = {0};
    h5reader_status status = series_list_tree(scan->file, root, &tree);
    if (status == H5READER_OK) {
        status = hold_elements(&md, &tree);
    }
    free(md.time_unit);
    buffer_free(&md.all_steps);
    series_tree_free(&tree);
    return status;
}

h5reader_status series_find_h5md_root(h5reader_file *file, char **root) {
    h5reader_listing *tree = h5reader_list_tree(file, "/");
    h5reader_status status = tree ? H5READER_OK : h5reader_last_status();
    for (size_t i = 0; tree && status == H5READER_OK && i < tree->count; i++) {
        char *slash = strrchr(tree->names[i], '/');
        if (tree->kinds[i] != H5READER_OBJECT_GROUP || !slash || strcmp(slash, "/h5md") != 0) {
            continue;
        }
        *slash = '\0';
        if (*root) {
            status = h5reader_fail(H5READER_ERROR_FORMAT,
                                   "'%s' and '/%s' are both H5MD roots; give one as group_pattern",
                                   *root, tree->names[i]);
        } else {
            *root = series_join("/", tree->names[i]);
            status = allocated(*root);
        }
    }
    h5reader_listing_free(tree);
    return status;
}
