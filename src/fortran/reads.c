/* Reads and batches. h5reader.f90 declares these procedures.
 *
 * A rank whose arguments are wrong still joins a collective read, with a NULL selection. The read
 * then fails on all ranks, with that rank's message. */
#include "arguments.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One read, as far as it is known before its dataset is open. */
typedef struct {
    char *name; /* NULL if the program opened the dataset */
    h5reader_dataset *dataset;
    array values;                  /* of a block, only the cells that it fills */
    h5reader_selection *selection; /* placed; NULL after a mistake */
    h5reader_status mistake;
    char *message;

    /* What the dataset must be like. */
    enum { WHOLE, SELECTED, BOX, BLOCK } kind;
    size_t axis_count;                /* of a box or a block */
    uint64_t grid[H5READER_MAX_AXES]; /* a block's whole shape */
} entry;

typedef struct {
    entry *entries;
    size_t count;
    h5reader_pending *pending;
} batch;

/* Axes past the array's own are one element thick. */
static h5reader_selection *select_from(entry *e, argument start) {
    const array *a = &e->values;
    uint64_t *begins = h5reader_f_indices(start, 1, "start", &e->axis_count);
    if (begins == NULL) {
        return NULL;
    }
    h5reader_range *ranges = h5reader_f_allocate(e->axis_count, sizeof *ranges);
    for (size_t k = 0; a->size > 0 && k < e->axis_count; k++) {
        uint64_t length = k < a->axis_count ? a->shape[a->axis_count - 1 - k] : 1;
        ranges[k] = (h5reader_range){begins[k], begins[k] + length};
    }
    h5reader_selection *box = h5reader_f_select_box(ranges, NULL, e->axis_count);
    free(ranges);
    free(begins);
    return box;
}

/* Narrows the array to the cells that have values, since a wall cuts off some of the halo. */
static h5reader_selection *select_block(entry *e, const grid_block *block) {
    array *a = &e->values;
    h5reader_block_axis axes[H5READER_MAX_AXES];
    h5reader_selection *cells = h5reader_f_select_block(block, axes);
    e->axis_count = (size_t)block->axis_count;
    for (size_t k = 0; cells != NULL && k < e->axis_count; k++) {
        size_t own = e->axis_count - 1 - k;
        uint64_t halo = (uint64_t)block->halo[own];
        uint64_t padded = axes[k].owned.end - axes[k].owned.begin + 2 * halo;
        if (a->axis_count < e->axis_count || a->shape[k] != padded) {
            h5reader_fail(H5READER_ERROR_BUFFER,
                          "the array does not fit the block, whose axis %zu has %" PRIu64
                          " cells with its halo",
                          own + 1, padded);
            h5reader_selection_free(cells);
            return NULL;
        }
        e->grid[k] = (uint64_t)block->shape[own];
        a->first += a->size > 0 ? (int64_t)(halo - axes[k].halo_before) * a->strides[k] : 0;
        a->size = padded > 0 ? a->size / padded * axes[k].size : 0;
        a->shape[k] = axes[k].size;
    }
    return cells;
}

/* Strings come as pointers, in a packed array of their own. */
static h5reader_selection *place(const h5reader_selection *elements, const array *a) {
    if (h5reader_f_type(a) == H5READER_STRING) {
        return h5reader_select_placed(elements, &(uint64_t){a->size}, &(int64_t){sizeof(char *)},
                                      1);
    }
    return h5reader_select_placed(elements, a->shape, a->strides, a->axis_count);
}

static void note_mistake(entry *e) {
    const char *message = h5reader_error_message();
    e->mistake = h5reader_last_status();
    e->message = h5reader_f_trimmed(message, strlen(message));
}

static entry make_entry(h5reader_dataset *dataset, argument name, argument values,
                        h5reader_selection *const *selection, argument start,
                        const grid_block *block) {
    entry e = {
        .name = h5reader_f_text(name), .dataset = dataset, .values = h5reader_f_array(values)};
    if ((selection != NULL) + (start != NULL) + (block != NULL) > 1) {
        h5reader_fail(H5READER_ERROR_ARGUMENT, "give only one of `selection`, `start` and `block`");
    } else if (selection != NULL) {
        e.kind = SELECTED;
        e.selection = place(*selection, &e.values);
    } else {
        e.kind = start != NULL ? BOX : block != NULL ? BLOCK : WHOLE;
        h5reader_selection *own = start != NULL   ? select_from(&e, start)
                                  : block != NULL ? select_block(&e, block)
                                                  : h5reader_select_all();
        e.selection = own != NULL ? place(own, &e.values) : NULL;
        h5reader_selection_free(own);
    }
    if (e.selection == NULL) {
        note_mistake(&e);
    }
    return e;
}

static void close_own_dataset(entry *e) {
    if (e->name != NULL) {
        h5reader_close_dataset(e->dataset);
        e->dataset = NULL;
    }
}

static void free_entry(entry *e) {
    close_own_dataset(e);
    h5reader_selection_free(e->selection);
    free(e->message);
    free(e->name);
}

typedef struct {
    char text[H5READER_MAX_AXES * 22 + 4];
} shape_text;

/* In Fortran's order. With `squeezed`, axes of one element are left out. */
static shape_text spell(const uint64_t *shape, size_t axis_count, bool squeezed) {
    shape_text s = {"("};
    size_t length = 1;
    for (size_t k = axis_count; k-- > 0;) {
        if (!squeezed || shape[k] != 1) {
            length += (size_t)snprintf(s.text + length, sizeof s.text - length, "%s%" PRIu64,
                                       length > 1 ? ", " : "", shape[k]);
        }
    }
    s.text[length] = ')';
    return s;
}

static h5reader_status check_shape(const entry *e, const h5reader_dataset_info *info) {
    const array *a = &e->values;
    bool fits = true;
    if (e->kind == WHOLE) { /* an array of one axis may take any dataset's values in turn */
        fits = a->size == info->size &&
               (a->axis_count <= 1 || strcmp(spell(a->shape, a->axis_count, true).text,
                                             spell(info->shape, info->axis_count, true).text) == 0);
    } else if (e->kind == BOX) {
        fits = e->axis_count == info->axis_count;
    } else if (e->kind == BLOCK) {
        fits = e->axis_count <= info->axis_count &&
               memcmp(e->grid, info->shape, e->axis_count * sizeof *e->grid) == 0;
    }
    if (fits) {
        return H5READER_OK;
    }
    shape_text stored = spell(info->shape, info->axis_count, false);
    if (e->kind == BOX) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "'%s' has the shape %s, and `start` needs an index for each axis",
                             info->name, stored.text);
    }
    shape_text own = e->kind == BLOCK ? spell(e->grid, e->axis_count, false)
                                      : spell(a->shape, a->axis_count, false);
    return h5reader_fail(H5READER_ERROR_BUFFER, "'%s' has the shape %s, but the %s has %s",
                         info->name, stored.text, e->kind == BLOCK ? "block's grid" : "array",
                         own.text);
}

/* Complex numbers are stored as pairs of reals. */
static h5reader_status check_type(const array *a, const h5reader_dataset_info *info) {
    if (h5reader_f_type(a) != H5READER_NATIVE) {
        return H5READER_OK;
    }
    if (a->type != CFI_type_float_Complex && a->type != CFI_type_double_Complex) {
        return h5reader_fail(H5READER_ERROR_TYPE,
                             "'%s': values must be integers of up to 8 bytes, real or complex "
                             "numbers of kind real32 or real64, or strings",
                             info->name);
    }
    const h5reader_type_info *t = info->element;
    bool is_pair = t->type_class == H5READER_CLASS_COMPOUND && t->member_count == 2 &&
                   t->native_bytes == a->element_bytes;
    for (size_t i = 0; is_pair && i < 2; i++) {
        is_pair = t->field_types[i]->type_class == H5READER_CLASS_FLOAT &&
                  t->field_offsets[i] == i * a->element_bytes / 2 &&
                  t->field_types[i]->native_bytes == a->element_bytes / 2;
    }
    /* A pair whose first member is "i" or "imag" would come out swapped. */
    if (is_pair && strchr("iI", t->member_names[0][0]) == NULL) {
        return H5READER_OK;
    }
    return h5reader_fail(H5READER_ERROR_TYPE,
                         "'%s' does not hold complex numbers of this kind; read each field into "
                         "an array of reals",
                         info->name);
}

static h5reader_read read_of(const entry *e) {
    h5reader_read read = {e->dataset,      NULL,     h5reader_f_type(&e->values),
                          e->values.first, SIZE_MAX, 0};
    if (e->selection == NULL) {
        h5reader_fail(e->mistake, "%s", e->message);
    } else if (e->dataset != NULL && check_shape(e, h5reader_describe(e->dataset)) == H5READER_OK &&
               check_type(&e->values, h5reader_describe(e->dataset)) == H5READER_OK) {
        read.selection = e->selection;
    }
    return read;
}

static h5reader_status read_strings(h5reader_file *file, h5reader_read read, const array *a) {
    char **strings = (char **)h5reader_f_allocate(a->size, sizeof *strings);
    read.out = (void *)strings;
    h5reader_status status = h5reader_read_many(file, &read, 1);
    if (status == H5READER_OK) {
        for (size_t i = 0; status == H5READER_OK && i < a->size; i++) {
            status = h5reader_f_store_text(strings[i] != NULL ? strings[i] : "",
                                           h5reader_f_element(a, i), a->element_bytes);
        }
        h5reader_free_strings(strings, a->size);
        h5reader *reader = h5reader_file_reader(file);
        status =
            h5reader_reads_are_collective(reader) ? h5reader_agree(reader, status, NULL) : status;
    }
    free((void *)strings);
    return status;
}

/* Frees the entry. */
static h5reader_status read_one(entry *e) {
    h5reader_status status = H5READER_OK;
    if (e->dataset == NULL) {
        status = h5reader_fail_null("the dataset");
    } else {
        h5reader_file *file = h5reader_dataset_file(e->dataset);
        h5reader_read read = read_of(e);
        status = read.type == H5READER_STRING ? read_strings(file, read, &e->values)
                                              : h5reader_read_many(file, &read, 1);
    }
    free_entry(e);
    return status;
}

void h5reader_fortran_read_dataset(h5reader_dataset *const *dataset, argument values,
                                   h5reader_selection *const *selection, argument start,
                                   const grid_block *block, int *stat, argument errmsg) {
    entry e = make_entry(*dataset, NULL, values, selection, start, block);
    h5reader_f_report(read_one(&e), stat, errmsg);
}

void h5reader_fortran_read_by_name(h5reader_file *const *file, argument name, argument values,
                                   h5reader_selection *const *selection, argument start,
                                   const grid_block *block, int *stat, argument errmsg) {
    entry e = make_entry(NULL, name, values, selection, start, block);
    e.dataset = h5reader_open_dataset(*file, e.name);
    h5reader_f_report(read_one(&e), stat, errmsg);
}

void h5reader_fortran_read_attribute(h5reader_file *const *file, argument object, argument name,
                                     argument values, int *stat, argument errmsg) {
    entry e = make_entry(NULL, name, values, NULL, NULL, NULL);
    char *path = h5reader_f_text(object);
    e.dataset = h5reader_open_attribute(*file, path, e.name);
    free(path);
    h5reader_f_report(read_one(&e), stat, errmsg);
}

static void add(batch **b, entry e) {
    if (e.selection != NULL && h5reader_f_type(&e.values) == H5READER_STRING) {
        h5reader_selection_free(e.selection);
        e.selection = NULL;
        h5reader_fail(H5READER_ERROR_TYPE, "a batch takes only numbers; read strings on their own");
        note_mistake(&e);
    }
    if (*b == NULL) {
        *b = h5reader_f_allocate(1, sizeof **b);
    }
    size_t count = (*b)->count;
    if ((count & (count - 1)) == 0) { /* it is full at each power of two */
        entry *more = h5reader_f_allocate(2 * count, sizeof *more);
        for (size_t i = 0; i < count; i++) {
            more[i] = (*b)->entries[i];
        }
        free((*b)->entries);
        (*b)->entries = more;
    }
    (*b)->entries[(*b)->count++] = e;
}

void h5reader_fortran_add_dataset(batch **b, h5reader_dataset *const *dataset, argument values,
                                  h5reader_selection *const *selection, argument start,
                                  const grid_block *block) {
    add(b, make_entry(*dataset, NULL, values, selection, start, block));
}

void h5reader_fortran_add_by_name(batch **b, argument name, argument values,
                                  h5reader_selection *const *selection, argument start,
                                  const grid_block *block) {
    add(b, make_entry(NULL, name, values, selection, start, block));
}

static h5reader_status open_by_name(h5reader_file *file, const batch *b) {
    const char **names = (const char **)h5reader_f_allocate(b->count, sizeof *names);
    h5reader_dataset **datasets =
        (h5reader_dataset **)h5reader_f_allocate(b->count, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; i < b->count; i++) {
        if (b->entries[i].name != NULL) {
            names[count++] = b->entries[i].name;
        }
    }
    h5reader_status status =
        count > 0 ? h5reader_open_datasets(file, names, count, datasets) : H5READER_OK;
    for (size_t i = b->count; status == H5READER_OK && i-- > 0;) {
        if (b->entries[i].name != NULL) {
            b->entries[i].dataset = datasets[--count];
        }
    }
    free((void *)datasets);
    free((void *)names);
    return status;
}

static void empty(batch *b) {
    for (size_t i = 0; i < b->count; i++) {
        free_entry(&b->entries[i]);
    }
    free(b->entries);
    b->entries = NULL;
    b->count = 0;
}

/* Starts the reads that were added, and forgets them. */
static h5reader_status start_batch(h5reader_file *file, batch **handle) {
    batch *b = *handle = *handle != NULL ? *handle : h5reader_f_allocate(1, sizeof *b);
    if (b->pending != NULL) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT,
                             "the batch has been started, and needs h5reader_wait first");
    }
    h5reader_status status = open_by_name(file, b);
    if (status == H5READER_OK) {
        h5reader_read *reads = h5reader_f_allocate(b->count, sizeof *reads);
        size_t count = 0;
        for (bool is_valid = true; is_valid && count < b->count; count++) {
            reads[count] = read_of(&b->entries[count]);
            is_valid = reads[count].selection != NULL;
        }
        b->pending = h5reader_start_reads(file, reads, count);
        status = status_of(b->pending);
        free(reads);
    }
    empty(b);
    return status;
}

/* A batch that is empty and not started holds no memory, and so needs no closing. */
static h5reader_status finish_batch(batch **b) {
    if (*b == NULL) {
        return H5READER_OK;
    }
    h5reader_status status = (*b)->pending != NULL ? h5reader_wait((*b)->pending) : H5READER_OK;
    (*b)->pending = NULL;
    if ((*b)->count == 0) {
        free(*b);
        *b = NULL;
    }
    return status;
}

void h5reader_fortran_start(h5reader_file *const *file, batch **b, int *stat, argument errmsg) {
    h5reader_status status = start_batch(*file, b);
    if ((*b)->pending == NULL) {
        (void)finish_batch(b);
    }
    h5reader_f_report(status, stat, errmsg);
}

bool h5reader_fortran_is_done(batch *const *b) {
    return *b == NULL || (*b)->pending == NULL || h5reader_is_done((*b)->pending);
}

void h5reader_fortran_wait(batch **b, int *stat, argument errmsg) {
    bool was_never_started = *b != NULL && (*b)->pending == NULL;
    h5reader_f_report(was_never_started
                          ? h5reader_fail(H5READER_ERROR_ARGUMENT, "the batch has not been started")
                          : finish_batch(b),
                      stat, errmsg);
}

void h5reader_fortran_read_batch(h5reader_file *const *file, batch **b, int *stat,
                                 argument errmsg) {
    h5reader_fortran_start(file, b, stat, errmsg);
    if (stat == NULL || *stat == H5READER_OK) {
        h5reader_fortran_wait(b, stat, errmsg);
    }
}

void h5reader_fortran_close_batch(batch **b) {
    if (*b != NULL) {
        empty(*b);
    }
    (void)finish_batch(b);
}
