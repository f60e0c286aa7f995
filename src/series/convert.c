#include "series/convert.h"

#include "base/memory.h"
#include "decode/numbers.h"

#include <inttypes.h>
#include <string.h>

static h5reader_status copy_numbers(const series_form *form, const void *content, h5reader_type to,
                                    void *out) {
    value_run run = {content, (size_t)form->element_bytes, out, h5reader_type_size(to),
                     (size_t)form->size};
    size_t failed = 0;
    h5reader_status status =
        convert_numbers(format_of((h5reader_type)form->type), format_of(to), run, &failed);
    return status == H5READER_OK
               ? status
               : h5reader_fail(status, "element %zu: %s", failed, h5reader_error_message());
}

static h5reader_status copy_strings(const series_form *form, const char *content, char **out) {
    if (!form->has_text) {
        return h5reader_fail(H5READER_ERROR_CONVERSION, "a value of the enum has no name");
    }
    const char *text = content;
    if (form->type != H5READER_STRING) {
        text += form->size * form->element_bytes;
    }
    for (size_t i = 0; i < form->size; i++, text += strlen(text) + 1) {
        out[i] = copy_text(text, strlen(text));
        if (!out[i]) {
            h5reader_free_strings(out, i);
            return H5READER_ERROR_MEMORY;
        }
    }
    return H5READER_OK;
}

static h5reader_status check_type(const series_form *form, h5reader_type type) {
    bool numeric = form->type < H5READER_STRING;
    bool textual = form->type == H5READER_STRING || form->type_class == H5READER_CLASS_ENUM;
    if ((unsigned)type > H5READER_NATIVE) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "%d is not an h5reader_type", (int)type);
    }
    if (type == H5READER_NATIVE ? form->is_native : type == H5READER_STRING ? textual : numeric) {
        return H5READER_OK;
    }
    if (numeric) {
        return h5reader_fail(H5READER_ERROR_TYPE, "it is held as %s; read it as a number",
                             type_name((h5reader_type)form->type));
    }
    return h5reader_fail(H5READER_ERROR_TYPE, "it can be read only as %s",
                         textual ? "H5READER_STRING" : "H5READER_NATIVE");
}

h5reader_status series_convert(const series_table *table, series_value value, h5reader_type type,
                               void *out, size_t out_bytes) {
    series_form form = series_form_of(table->pool, value);
    const char *content = table->pool + value.content;
    if (form.refusal != H5READER_OK) {
        return h5reader_fail((h5reader_status)form.refusal, "%s", content);
    }
    if (type == H5READER_STRING) {
        form = series_string_form(form);
    }
    h5reader_status status = check_type(&form, type);
    if (status != H5READER_OK || form.size == 0) {
        return status;
    }
    if (!out) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "the output is NULL");
    }
    uint64_t needed =
        form.size * (type == H5READER_NATIVE ? form.element_bytes : h5reader_type_size(type));
    if (out_bytes < needed) {
        return h5reader_fail(H5READER_ERROR_BUFFER,
                             "its %" PRIu64 " elements need %" PRIu64
                             " bytes, and the output has %zu",
                             form.size, needed, out_bytes);
    }
    if (type == H5READER_NATIVE) {
        memcpy(out, content, (size_t)needed);
        return H5READER_OK;
    }
    return type == H5READER_STRING ? copy_strings(&form, content, out)
                                   : copy_numbers(&form, content, type, out);
}
