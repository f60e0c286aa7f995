/* Fortran's arguments as C sees them. An optional argument that is absent is NULL. A handle is a
 * struct that holds one pointer, so it comes as a pointer to that pointer. */
#ifndef H5READER_FORTRAN_ARGUMENTS_H
#define H5READER_FORTRAN_ARGUMENTS_H

#include <ISO_Fortran_binding.h>
#include <h5reader/grid.h>
#include <h5reader/layer.h>

typedef const CFI_cdesc_t *argument;

/* A copy of an array's descriptor, with the axes in the file's order. */
typedef struct {
    unsigned char *first;
    CFI_type_t type;
    size_t element_bytes, size, axis_count;
    uint64_t shape[H5READER_MAX_AXES];
    int64_t strides[H5READER_MAX_AXES];
} array;

/* The module's h5reader_block. Its axes are in Fortran's order. */
typedef struct {
    int axis_count;
    int dims[H5READER_MAX_AXES], coords[H5READER_MAX_AXES], periods[H5READER_MAX_AXES];
    int64_t shape[H5READER_MAX_AXES], halo[H5READER_MAX_AXES];
    int64_t first[H5READER_MAX_AXES], last[H5READER_MAX_AXES], count[H5READER_MAX_AXES];
} grid_block;

/* The block's cells, and in `axes` its extents in the file's order. */
h5reader_selection *h5reader_f_select_block(const grid_block *block, h5reader_block_axis *axes);

/* One range on each axis, in Fortran's order. `steps` may be NULL. */
h5reader_selection *h5reader_f_select_box(const h5reader_range *ranges, const int64_t *steps,
                                          size_t axis_count);

/* How every procedure ends. Without `stat` a failure stops the program, as in Fortran's own
 * statements. */
void h5reader_f_report(h5reader_status status, int *stat, argument errmsg);

static inline h5reader_status status_of(const void *handle) {
    return handle != NULL ? H5READER_OK : h5reader_last_status();
}

/* Zeroed. Like an allocate statement, it stops the program if there is no memory. */
void *h5reader_f_allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* For free(). A string without its trailing blanks; NULL if it is absent. */
char *h5reader_f_text(argument string);
char *h5reader_f_trimmed(const void *characters, size_t length);

/* Pads it with blanks. Text that does not fit is an error. */
h5reader_status h5reader_f_store_text(const char *text, void *characters, size_t length);

array h5reader_f_array(argument values);

/* In Fortran's order of elements. */
unsigned char *h5reader_f_element(const array *a, size_t index);

/* H5READER_NATIVE if it is none of the library's numbers, nor a string. */
h5reader_type h5reader_f_type(const array *a);

/* An element of an array of integers or logicals. */
int64_t h5reader_f_integer(const array *a, size_t index);

/* For free(). An array's integers, each less `base`. One that is below `base` gives NULL. */
uint64_t *h5reader_f_indices(argument integers, int64_t base, const char *what, size_t *count);

/* Turns each row of `width` numbers from Fortran's order of axes to the file's. */
void h5reader_f_reverse_rows(uint64_t *numbers, size_t count, size_t width);

/* The arguments that H5READER_COMM would give. */
h5reader_status h5reader_f_communicator(argument comm, h5reader_mpi_family *family,
                                        int64_t *handle);

#endif
