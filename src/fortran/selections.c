/* Selections and grid blocks. h5reader.f90 declares these procedures. */
#include "arguments.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static void replace(h5reader_selection **selection, h5reader_selection *made, int *stat,
                    argument errmsg) {
    h5reader_selection_free(*selection);
    *selection = made;
    h5reader_f_report(status_of(made), stat, errmsg);
}

void h5reader_fortran_close_selection(h5reader_selection **selection) {
    h5reader_selection_free(*selection);
    *selection = NULL;
}

/* `count` numbers from `least` to `most`. A scalar stands for all, and so does `least` if the
 * argument is absent. */
static bool take_numbers(argument given, const char *what, int64_t least, int64_t most,
                         size_t count, int64_t *numbers) {
    size_t size = 1;
    uint64_t *above = given != NULL ? h5reader_f_indices(given, least, what, &size) : NULL;
    bool is_valid = given == NULL || above != NULL;
    if (above != NULL && given->rank > 0 && size != count) {
        is_valid = !h5reader_fail(H5READER_ERROR_ARGUMENT, "`%s` has %zu entries, and needs %zu",
                                  what, size, count);
    }
    for (size_t i = 0; is_valid && i < count; i++) {
        numbers[i] = (int64_t)((uint64_t)least + (above != NULL ? above[size > 1 ? i : 0] : 0));
        if (numbers[i] > most) {
            is_valid = !h5reader_fail(H5READER_ERROR_LIMIT, "an entry of `%s` is too large", what);
        }
    }
    free(above);
    return is_valid;
}

void h5reader_fortran_select_indices(h5reader_selection **selection, argument indices,
                                     argument base, int *stat, argument errmsg) {
    int64_t first = 1;
    size_t count = 0;
    uint64_t *from_zero =
        base == NULL || take_numbers(base, "base", INT64_MIN, INT64_MAX, 1, &first)
            ? h5reader_f_indices(indices, first, "indices", &count)
            : NULL;
    h5reader_selection *made = from_zero != NULL ? h5reader_select_indices(from_zero, count) : NULL;
    free(from_zero);
    replace(selection, made, stat, errmsg);
}

/* For free(). As in a section, a range whose `last` is below its `first` is empty. */
static h5reader_range *take_ranges(argument first, argument last, size_t *count) {
    uint64_t *begins = h5reader_f_indices(first, 1, "first", count);
    if (begins == NULL) {
        return NULL;
    }
    int64_t *ends = h5reader_f_allocate(*count, sizeof *ends);
    h5reader_range *ranges = take_numbers(last, "last", INT64_MIN, INT64_MAX, *count, ends)
                                 ? h5reader_f_allocate(*count, sizeof *ranges)
                                 : NULL;
    for (size_t i = 0; ranges != NULL && i < *count; i++) {
        if (ends[i] > (int64_t)begins[i]) {
            ranges[i] = (h5reader_range){begins[i], (uint64_t)ends[i]};
        }
    }
    free(ends);
    free(begins);
    return ranges;
}

void h5reader_fortran_select_ranges(h5reader_selection **selection, argument first, argument last,
                                    int *stat, argument errmsg) {
    size_t count = 0;
    h5reader_range *ranges = take_ranges(first, last, &count);
    h5reader_selection *made = ranges != NULL ? h5reader_select_ranges(ranges, count) : NULL;
    free(ranges);
    replace(selection, made, stat, errmsg);
}

h5reader_selection *h5reader_f_select_box(const h5reader_range *ranges, const int64_t *steps,
                                          size_t axis_count) {
    h5reader_selection **axes =
        (h5reader_selection **)h5reader_f_allocate(axis_count, sizeof(void *));
    for (size_t k = 0; k < axis_count; k++) {
        axes[axis_count - 1 - k] = h5reader_select_strided(ranges[k].begin, ranges[k].end,
                                                           steps != NULL ? (uint64_t)steps[k] : 1);
    }
    h5reader_selection *box = h5reader_select_product(axes, axis_count);
    for (size_t k = 0; k < axis_count; k++) {
        h5reader_selection_free(axes[k]);
    }
    free((void *)axes);
    return box;
}

void h5reader_fortran_select_box(h5reader_selection **selection, argument first, argument last,
                                 argument step, int *stat, argument errmsg) {
    size_t count = 0;
    h5reader_range *ranges = take_ranges(first, last, &count);
    int64_t *steps = h5reader_f_allocate(count, sizeof *steps);
    h5reader_selection *made =
        ranges != NULL && take_numbers(step, "step", 1, INT64_MAX, count, steps)
            ? h5reader_f_select_box(ranges, steps, count)
            : NULL;
    free(steps);
    free(ranges);
    replace(selection, made, stat, errmsg);
}

void h5reader_fortran_select_points(h5reader_selection **selection, argument points, int *stat,
                                    argument errmsg) {
    size_t count = 0;
    uint64_t *indices = h5reader_f_indices(points, 1, "points", &count);
    h5reader_selection *made = NULL;
    if (points->rank != 2 || points->dim[0].extent < 1) {
        h5reader_fail(H5READER_ERROR_ARGUMENT, "`points` must have the shape (axes, points)");
    } else if (indices != NULL) {
        size_t axis_count = (size_t)points->dim[0].extent;
        h5reader_f_reverse_rows(indices, count, axis_count);
        made = h5reader_select_points(indices, count / axis_count, axis_count);
    }
    free(indices);
    replace(selection, made, stat, errmsg);
}

static h5reader_selection *combine(h5reader_selection *(*call)(h5reader_selection *const *, size_t),
                                   argument given, bool reversed) {
    array a = h5reader_f_array(given);
    h5reader_selection **items = (h5reader_selection **)h5reader_f_allocate(a.size, sizeof(void *));
    for (size_t i = 0; i < a.size; i++) {
        items[reversed ? a.size - 1 - i : i] = *(h5reader_selection **)h5reader_f_element(&a, i);
    }
    h5reader_selection *made = call(items, a.size);
    free((void *)items);
    return made;
}

void h5reader_fortran_select_product(h5reader_selection **selection, argument axes, int *stat,
                                     argument errmsg) {
    replace(selection, combine(h5reader_select_product, axes, true), stat, errmsg);
}

void h5reader_fortran_select_union(h5reader_selection **selection, argument parts, int *stat,
                                   argument errmsg) {
    replace(selection, combine(h5reader_select_union, parts, false), stat, errmsg);
}

h5reader_selection *h5reader_f_select_block(const grid_block *block, h5reader_block_axis *axes) {
    uint64_t shape[H5READER_MAX_AXES] = {0};
    uint64_t halo[H5READER_MAX_AXES] = {0};
    int dims[H5READER_MAX_AXES] = {0};
    int coords[H5READER_MAX_AXES] = {0};
    int periods[H5READER_MAX_AXES] = {0};
    for (int k = 0, own = block->axis_count - 1; own >= 0; k++, own--) {
        shape[k] = (uint64_t)block->shape[own];
        halo[k] = (uint64_t)block->halo[own];
        dims[k] = block->dims[own];
        coords[k] = block->coords[own];
        periods[k] = block->periods[own];
    }
    h5reader_block reversed = {
        sizeof reversed, (size_t)block->axis_count, shape, dims, coords, halo, periods, NULL};
    return h5reader_select_block(&reversed, axes);
}

static bool take_ints(argument given, const char *what, size_t count, int *ints) {
    int64_t numbers[H5READER_MAX_AXES] = {0};
    bool is_valid = take_numbers(given, what, 0, INT_MAX, count, numbers);
    for (size_t k = 0; is_valid && k < count; k++) {
        ints[k] = (int)numbers[k];
    }
    return is_valid;
}

/* After a failure the block has no axes. */
static h5reader_status describe_grid(grid_block *block, argument shape, argument dims,
                                     argument coords, argument halo, argument periods) {
    *block = (grid_block){0};
    size_t count = h5reader_f_array(shape).size;
    array wraps = periods != NULL ? h5reader_f_array(periods) : (array){0};
    if (count > H5READER_MAX_AXES || (wraps.axis_count > 0 && wraps.size != count)) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "`shape` and `periods` need one entry for each axis");
    }
    for (size_t k = 0; periods != NULL && k < count; k++) {
        block->periods[k] = h5reader_f_integer(&wraps, wraps.axis_count > 0 ? k : 0) != 0;
    }
    if (!take_numbers(shape, "shape", 0, INT64_MAX, count, block->shape) ||
        !take_numbers(halo, "halo", 0, INT_MAX, count, block->halo) ||
        !take_ints(dims, "dims", count, block->dims) ||
        !take_ints(coords, "coords", count, block->coords)) {
        return h5reader_last_status();
    }
    block->axis_count = (int)count;
    return H5READER_OK;
}

static h5reader_status find_owned_cells(grid_block *block) {
    h5reader_block_axis axes[H5READER_MAX_AXES];
    h5reader_selection *cells = h5reader_f_select_block(block, axes);
    h5reader_status status = status_of(cells);
    for (int k = 0; cells != NULL && k < block->axis_count; k++) {
        h5reader_range owned = axes[block->axis_count - 1 - k].owned;
        block->first[k] = (int64_t)owned.begin + 1;
        block->last[k] = (int64_t)owned.end;
        block->count[k] = (int64_t)(owned.end - owned.begin);
    }
    h5reader_selection_free(cells);
    return status;
}

void h5reader_fortran_make_block(grid_block *block, argument shape, argument dims, argument coords,
                                 argument halo, argument periods, int *stat, argument errmsg) {
    h5reader_status status = describe_grid(block, shape, dims, coords, halo, periods);
    h5reader_f_report(status == H5READER_OK ? find_owned_cells(block) : status, stat, errmsg);
}

/* The communicator's axes are in Fortran's order, as for a program that calls MPI_Cart_create. */
static h5reader_status arrange_ranks(grid_block *block, argument comm, argument cart,
                                     h5reader_status status) {
    h5reader_mpi_family family = H5READER_MPI_NONE;
    int64_t handle = 0;
    if (h5reader_f_communicator(cart, &family, &handle) != H5READER_OK ||
        h5reader_f_communicator(comm, &family, &handle) != H5READER_OK) {
        return h5reader_last_status();
    }
    double weights[H5READER_MAX_AXES] = {0};
    for (int k = 0; k < block->axis_count; k++) {
        weights[k] = 1 / (block->shape[k] > 0 ? (double)block->shape[k] : 1);
    }
    /* A rank with a bad argument still joins, with no axes, so that the others do not wait. */
    char *own_failure = status != H5READER_OK ? strdup(h5reader_error_message()) : NULL;
    int64_t made = H5READER_NO_COMM;
    h5reader_status outcome = h5reader_cart_create_weighted_from_handle(
        family, handle, block->axis_count, weights, block->periods, block->dims, block->coords,
        cart != NULL ? &made : NULL);
    if (own_failure != NULL) {
        outcome = h5reader_fail(status, "%s", own_failure);
        free(own_failure);
    }
    if (cart != NULL && made != H5READER_NO_COMM) {
        memcpy(cart->base_addr, cart->elem_len == 8 ? (void *)&made : &(int32_t){(int32_t)made},
               cart->elem_len == 8 ? 8 : 4);
    }
    return outcome;
}

void h5reader_fortran_decompose(grid_block *block, argument shape, argument comm, argument halo,
                                argument periods, argument dims, argument cart, int *stat,
                                argument errmsg) {
    h5reader_status status =
        arrange_ranks(block, comm, cart, describe_grid(block, shape, dims, NULL, halo, periods));
    h5reader_f_report(status == H5READER_OK ? find_owned_cells(block) : status, stat, errmsg);
}
