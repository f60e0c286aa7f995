#include "arguments.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void stop(const char *message) {
    (void)fprintf(stderr, "h5reader: %s\n", message);
    exit(EXIT_FAILURE);
}

/* The compiler cannot check this for an argument of type(*). */
static void require_string(argument given) {
    if (given->type != CFI_type_char || given->rank != 0) {
        stop(
            "an argument that should be a string is not; name the optional arguments, as in stat=");
    }
}

void h5reader_f_report(h5reader_status status, int *stat, argument errmsg) {
    if (stat != NULL) {
        *stat = (int)status;
    }
    if (status == H5READER_OK) {
        return;
    }
    const char *message = h5reader_error_message();
    bool names_an_index = (status == H5READER_ERROR_BOUNDS && strstr(message, "out of bounds")) ||
                          (status == H5READER_ERROR_CONVERSION && strstr(message, "element "));
    char text[2048];
    (void)snprintf(text, sizeof text, "%s%s", message,
                   names_an_index ? " (counting from 0, with the axes in the file's order)" : "");
    if (stat == NULL) {
        stop(text);
    }
    if (errmsg != NULL) {
        require_string(errmsg);
        memset(errmsg->base_addr, ' ', errmsg->elem_len);
        memcpy(errmsg->base_addr, text, strnlen(text, errmsg->elem_len));
    }
}

void *h5reader_f_allocate(size_t count, size_t size) {
    void *memory = calloc(count > 0 ? count : 1, size);
    if (memory == NULL) {
        stop("out of memory");
    }
    return memory;
}

char *h5reader_f_trimmed(const void *characters, size_t length) {
    while (length > 0 && ((const char *)characters)[length - 1] == ' ') {
        length--;
    }
    char *text = h5reader_f_allocate(length + 1, 1);
    return length > 0 ? memcpy(text, characters, length) : text;
}

char *h5reader_f_text(argument string) {
    if (string == NULL) {
        return NULL;
    }
    require_string(string);
    return h5reader_f_trimmed(string->base_addr, string->elem_len);
}

h5reader_status h5reader_f_store_text(const char *text, void *characters, size_t length) {
    size_t used = strnlen(text, length);
    if (text[used + strspn(text + used, " ")] != '\0') {
        return h5reader_fail(H5READER_ERROR_CONVERSION,
                             "the string '%.80s' has %zu characters, but the variable holds %zu",
                             text, strlen(text), length);
    }
    memset(characters, ' ', length);
    memcpy(characters, text, used);
    return H5READER_OK;
}

array h5reader_f_array(argument values) {
    array a = {.first = values->base_addr,
               .type = values->type,
               .element_bytes = values->elem_len,
               .size = 1,
               .axis_count = (size_t)values->rank};
    for (size_t k = 0; k < a.axis_count; k++) {
        const CFI_dim_t *axis = &values->dim[a.axis_count - 1 - k];
        a.shape[k] = axis->extent > 0 ? (uint64_t)axis->extent : 0;
        a.strides[k] = axis->sm;
        a.size *= a.shape[k];
    }
    return a;
}

unsigned char *h5reader_f_element(const array *a, size_t index) {
    int64_t offset = 0;
    for (size_t k = a->axis_count; k > 1; index /= a->shape[k]) {
        k--;
        offset += (int64_t)(index % a->shape[k]) * a->strides[k];
    }
    return a->first + offset + (int64_t)index * a->strides[0];
}

h5reader_type h5reader_f_type(const array *a) {
    static const struct {
        CFI_type_t fortran;
        h5reader_type own;
    } types[] = {{CFI_type_int8_t, H5READER_INT8},   {CFI_type_int16_t, H5READER_INT16},
                 {CFI_type_int32_t, H5READER_INT32}, {CFI_type_int, H5READER_INT32},
                 {CFI_type_int64_t, H5READER_INT64}, {CFI_type_long_long, H5READER_INT64},
                 {CFI_type_float, H5READER_FLOAT32}, {CFI_type_double, H5READER_FLOAT64},
                 {CFI_type_char, H5READER_STRING}};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (types[i].fortran == a->type) {
            return types[i].own;
        }
    }
    return H5READER_NATIVE;
}

int64_t h5reader_f_integer(const array *a, size_t index) {
    const void *element = h5reader_f_element(a, index);
    switch (a->element_bytes) {
    case 1:
        return *(const int8_t *)element;
    case 2:
        return *(const int16_t *)element;
    case 4:
        return *(const int32_t *)element;
    default:
        return *(const int64_t *)element;
    }
}

uint64_t *h5reader_f_indices(argument integers, int64_t base, const char *what, size_t *count) {
    array a = h5reader_f_array(integers);
    if (h5reader_f_type(&a) > H5READER_INT64) {
        h5reader_fail(H5READER_ERROR_TYPE, "`%s` must be of type integer", what);
        return NULL;
    }
    uint64_t *indices = h5reader_f_allocate(a.size, sizeof *indices);
    for (size_t i = 0; i < a.size; i++) {
        int64_t index = h5reader_f_integer(&a, i);
        if (index < base) {
            h5reader_fail(H5READER_ERROR_BOUNDS,
                          "`%s` holds %" PRId64 ", but the least that it may hold is %" PRId64,
                          what, index, base);
            free(indices);
            return NULL;
        }
        indices[i] = (uint64_t)index - (uint64_t)base;
    }
    *count = a.size;
    return indices;
}

void h5reader_f_reverse_rows(uint64_t *numbers, size_t count, size_t width) {
    for (size_t row = 0; row < count; row += width) {
        for (size_t low = row, high = row + width - 1; low < high; low++, high--) {
            uint64_t number = numbers[low];
            numbers[low] = numbers[high];
            numbers[high] = number;
        }
    }
}

/* mpi_f08's type holds only the integer that `mpi` uses, so neither module is needed here. */
h5reader_status h5reader_f_communicator(argument comm, h5reader_mpi_family *family,
                                        int64_t *handle) {
    *family = H5READER_MPI_NONE;
    *handle = 0;
    if (comm == NULL) {
        return H5READER_OK;
    }
    array a = h5reader_f_array(comm);
    bool is_f08 = a.type == CFI_type_struct && (a.element_bytes == 4 || a.element_bytes == 8);
    if (a.axis_count > 0 || !(is_f08 || h5reader_f_type(&a) <= H5READER_INT64)) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "`comm` is not a communicator; name the argument that was meant");
    }
    /* Nothing in a Fortran handle tells which MPI it is of. */
    h5reader_mpi_family own = h5reader_build()->mpi_family;
    *family = own != H5READER_MPI_NONE ? own : H5READER_MPI_OTHER;
    *handle = h5reader_f_integer(&a, 0);
    return H5READER_OK;
}
