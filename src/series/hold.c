#include "series/hold.h"

#include "decode/numbers.h"
#include "series/pattern.h"
#include "series/tree.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_BYTES = 1 << 20 };

/* The form of the dataset, or of a row of it if `skipped_axes` is 1. */
static series_form form_for(const h5reader_dataset_info *info, size_t skipped_axes) {
    const h5reader_type_info *element = info->element;
    bool native_only = element->type == H5READER_NATIVE;
    series_form form = {.size = skipped_axes ? info->size / info->shape[0] : info->size,
                        .element_bytes =
                            native_only ? element->native_bytes : h5reader_type_size(element->type),
                        .type_class = element->type_class,
                        .type = element->type,
                        .axis_count = info->axis_count - skipped_axes};
    form.is_native = form.type != H5READER_STRING && form.element_bytes == element->native_bytes;
    for (size_t axis = 0; axis < form.axis_count; axis++) {
        form.shape[axis] = info->shape[axis + skipped_axes];
    }
    return form;
}

static h5reader_status intern_value(series_builder *builder, const series_form *form,
                                    const void *content, size_t size, series_value *value) {
    size_t form_size = offsetof(series_form, shape) + form->axis_count * sizeof *form->shape;
    h5reader_status status = series_intern(builder, form, form_size, &value->form);
    return status == H5READER_OK ? series_intern(builder, content, size, &value->content) : status;
}

h5reader_status series_refuse_value(series_builder *builder, h5reader_status refusal,
                                    const char *reason, series_value *value) {
    series_form form = series_form_of(builder->pool.data, *value);
    form.refusal = refusal;
    return intern_value(builder, &form, reason, strlen(reason) + 1, value);
}

static h5reader_status refuse_all(series_builder *builder, series_form form,
                                  h5reader_status refusal, const char *reason, size_t count,
                                  series_value *values) {
    form.refusal = refusal;
    h5reader_status status = intern_value(builder, &form, reason, strlen(reason) + 1, values);
    for (size_t i = 1; i < count; i++) {
        values[i] = values[0];
    }
    return status;
}

/* Leaves out the padding of compounds, which would make equal values differ. */
static void copy_fields(const h5reader_type_info *type, const char *from, char *to) {
    if (type->type_class == H5READER_CLASS_COMPOUND) {
        for (size_t i = 0; i < type->member_count; i++) {
            size_t offset = type->field_offsets[i];
            copy_fields(type->field_types[i], from + offset, to + offset);
        }
    } else if (type->type_class == H5READER_CLASS_ARRAY) {
        for (size_t at = 0; at < type->native_bytes; at += type->base->native_bytes) {
            copy_fields(type->base, from + at, to + at);
        }
    } else {
        memcpy(to, from, type->native_bytes);
    }
}

/* An element's string, or an enum's name; NULL if it has neither. */
static const char *text_of(const h5reader_type_info *type, const char *element) {
    if (type->type == H5READER_STRING) {
        const char *text = *(char *const *)element;
        return text ? text : "";
    }
    bool named = type->type_class == H5READER_CLASS_ENUM && type->type != H5READER_NATIVE;
    for (size_t i = 0; named && i < type->member_count; i++) {
        if ((uint64_t)type->enum_values[i] == load_integer(format_of(type->type), element)) {
            return type->member_names[i];
        }
    }
    return NULL;
}

/* Printable characters, and then a terminator. */
static bool spells_text(const char *bytes, size_t size) {
    size_t length = 0;
    while (length < size && ((unsigned char)bytes[length] >= ' ' || isspace(bytes[length]))) {
        length++;
    }
    return length < size && strnlen(bytes, size) == length && bytes[size - 1] == '\0' &&
           (length > 0 || size == 1);
}

static h5reader_status hold_elements(series_builder *builder, const h5reader_type_info *type,
                                     series_form form, const char *elements, series_value *value) {
    buffer content = {0};
    size_t size = type->type == H5READER_STRING ? 0 : (size_t)(form.size * form.element_bytes);
    bool by_fields = type->type == H5READER_NATIVE;
    TRY(buffer_append(&content, elements, size));
    for (size_t at = 0; by_fields && at < size; at += type->native_bytes) {
        copy_fields(type, elements + at, memset((char *)content.data + at, 0, type->native_bytes));
    }
    form.is_char_array = form.is_char_array && spells_text(elements, size);
    h5reader_status status = H5READER_OK;
    form.has_text = true;
    for (size_t i = 0; status == H5READER_OK && form.has_text && i < form.size; i++) {
        const char *text = text_of(type, elements + i * form.element_bytes);
        form.has_text = text != NULL;
        status = text ? buffer_append(&content, text, strlen(text) + 1) : H5READER_OK;
    }
    if (status == H5READER_OK) {
        status = intern_value(builder, &form, content.data, content.size, value);
    }
    free(content.data);
    return status;
}

bool series_can_defer(h5reader_status status) {
    return status == H5READER_ERROR_UNSUPPORTED || status == H5READER_ERROR_CONVERSION ||
           status == H5READER_ERROR_NOT_FOUND;
}

static bool lies_in_other_files(const h5reader_dataset *dataset) {
    const char *layout = h5reader_describe(dataset)->layout;
    return strcmp(layout, "virtual") == 0 || strcmp(layout, "external") == 0;
}

/* Reads `count` values of one form. Frees the selection. */
static h5reader_status hold_batch(series_builder *builder, h5reader_dataset *dataset,
                                  h5reader_selection *selection, const series_form *form,
                                  size_t count, series_value *values) {
    const h5reader_type_info *type = h5reader_describe(dataset)->element;
    size_t value_bytes = (size_t)(form->size * form->element_bytes);
    char *elements = allocate_zeroed(count, value_bytes);
    h5reader_status status = elements ? h5reader_read_selection(dataset, selection, type->type,
                                                                elements, count * value_bytes)
                                      : H5READER_ERROR_MEMORY;
    if (status == H5READER_OK) {
        for (size_t i = 0; status == H5READER_OK && i < count; i++) {
            status = hold_elements(builder, type, *form, elements + i * value_bytes, &values[i]);
        }
        if (type->type == H5READER_STRING) {
            h5reader_free_strings((char **)elements, (size_t)(count * form->size));
        }
    } else if (series_can_defer(status) ||
               (status != H5READER_ERROR_MEMORY && lies_in_other_files(dataset))) {
        status = refuse_all(builder, *form, status, h5reader_error_message(), count, values);
    }
    free(elements);
    h5reader_selection_free(selection);
    return status;
}

/* Holds a dataset whole or, `by_rows`, its first `count` rows one by one. */
static h5reader_status hold_values(series_scan *scan, h5reader_dataset *dataset, bool by_rows,
                                   uint64_t max_bytes, size_t count, series_value *values) {
    const h5reader_dataset_info *info = h5reader_describe(dataset);
    series_builder *builder = &scan->builder;
    series_form form = form_for(info, by_rows);
    form.is_char_array = scan->chars_are_strings && strcmp(info->layout, "attribute") == 0 &&
                         form.type_class == H5READER_CLASS_INTEGER && form.element_bytes == 1 &&
                         form.axis_count == 1;
    if (form.size > max_bytes / info->element->native_bytes) {
        char reason[128];
        snprintf(reason, sizeof reason,
                 "it is larger than max_dataset_bytes, %" PRIu64
                 "; read it through h5reader_open_step_dataset",
                 max_bytes);
        return refuse_all(builder, form, H5READER_ERROR_LIMIT, reason, count, values);
    }
    if (form.type == H5READER_NATIVE && info->element->holds_pointers) {
        return refuse_all(builder, form, H5READER_ERROR_UNSUPPORTED,
                          "a series does not hold variable-length sequences or fields", count,
                          values);
    }
    if (form.size > builder->limit / form.element_bytes) {
        return series_check_room(builder, form.size, form.element_bytes);
    }
    size_t batch = 1 + BATCH_BYTES / (size_t)(form.size * form.element_bytes + 1);
    h5reader_status status = H5READER_OK;
    for (size_t first = 0; status == H5READER_OK && first < count; first += batch) {
        size_t end = count - first < batch ? count : first + batch;
        h5reader_selection *selection =
            by_rows ? h5reader_select_strided(first, end, 1) : h5reader_select_all();
        status = hold_batch(builder, dataset, selection, &form, end - first, values + first);
    }
    return status;
}

h5reader_status series_hold_rows(series_scan *scan, h5reader_dataset *dataset, size_t count,
                                 series_value *values) {
    return hold_values(scan, dataset, true, scan->options.max_dataset_bytes, count, values);
}

static h5reader_status hold_unopened(series_builder *builder, series_value *value) {
    h5reader_status status = h5reader_last_status();
    series_form unknown = {.type_class = H5READER_CLASS_OPAQUE, .type = H5READER_NATIVE};
    return series_can_defer(status)
               ? refuse_all(builder, unknown, status, h5reader_error_message(), 1, value)
               : status;
}

/* Holds an attribute or, if `name` is "", the dataset. */
static h5reader_status hold_value(series_scan *scan, const char *path, const char *key,
                                  const char *name, series_span span) {
    h5reader_dataset *dataset = *name ? h5reader_open_attribute(scan->file, path, name)
                                      : h5reader_open_dataset(scan->file, path);
    series_value value = {0};
    uint64_t max_bytes = *name ? UINT64_MAX : scan->options.max_dataset_bytes;
    h5reader_status status = dataset ? hold_values(scan, dataset, false, max_bytes, 1, &value)
                                     : hold_unopened(&scan->builder, &value);
    h5reader_close_dataset(dataset);
    return status == H5READER_OK ? series_add_value(&scan->builder, key, name, span, value)
                                 : status;
}

h5reader_status series_hold_object(series_scan *scan, const char *path, const char *key,
                                   h5reader_object_kind kind, series_span span) {
    if (kind != H5READER_OBJECT_GROUP && kind != H5READER_OBJECT_DATASET) {
        return H5READER_OK;
    }
    h5reader_listing *attributes = h5reader_list_attributes(scan->file, path);
    if (!attributes) {
        return h5reader_last_status();
    }
    h5reader_status status =
        kind == H5READER_OBJECT_DATASET ? hold_value(scan, path, key, "", span) : H5READER_OK;
    for (size_t i = 0; status == H5READER_OK && i < attributes->count; i++) {
        status = hold_value(scan, path, key, attributes->names[i], span);
    }
    h5reader_listing_free(attributes);
    return status;
}

h5reader_status series_hold_tree(series_scan *scan, const char *path, const char *key,
                                 h5reader_object_kind kind, series_span span) {
    h5reader_status status = series_hold_object(scan, path, key, kind, span);
    if (status != H5READER_OK || kind != H5READER_OBJECT_GROUP) {
        return status;
    }
    series_tree tree = {0};
    status = series_list_tree(scan->file, path, &tree);
    for (size_t i = 0; status == H5READER_OK && i < tree.count; i++) {
        const series_member *member = &tree.members[i];
        char *member_path = series_join(path, member->name);
        char *member_key = series_join(key, member->name);
        status = member_path && member_key
                     ? series_hold_object(scan, member_path, member_key, member->kind, span)
                     : H5READER_ERROR_MEMORY;
        free(member_path);
        free(member_key);
    }
    series_tree_free(&tree);
    return status;
}
