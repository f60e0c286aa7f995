#include "decode/output.h"

static const caller_order unchanged;

static const caller_order *order_of(const output *o, size_t k) {
    const selected_axis *a = selection_axis(o->selection, k);
    return a != NULL ? &a->order : &unchanged;
}

static size_t axis_count_of(const output *o) {
    return o->selection->is_flat ? 1 : o->dataset->axis_count;
}

static uint64_t canonical_size(const output *o, size_t k) {
    const selected_axis *a = selection_axis(o->selection, k);
    return a != NULL ? axis_size(&a->runs) : o->dataset->shape[k];
}

static uint64_t caller_size(const output *o, size_t k) {
    const selected_axis *a = selection_axis(o->selection, k);
    return a != NULL ? a->size : o->dataset->shape[k];
}

/* The output element for a canonical position; `*length` more follow it in step. */
static uint64_t place_of(const output *o, uint64_t position, uint64_t *length) {
    *length = UINT64_MAX;
    if (o->reordered_axes == 0) {
        return position;
    }
    if (o->reordered_axes == 1 && o->inner == 1) {
        return caller_place(order_of(o, 0), position, length);
    }
    uint64_t within = position % o->inner;
    uint64_t place = within;
    uint64_t stride = o->inner;
    position /= o->inner;
    for (size_t k = o->reordered_axes; k-- > 0;) {
        uint64_t in_step = 0;
        place += caller_place(order_of(o, k), position % canonical_size(o, k), &in_step) * stride;
        if (k + 1 == o->reordered_axes) {
            *length = in_step * o->inner - within;
        }
        position /= canonical_size(o, k);
        stride *= caller_size(o, k);
    }
    return place;
}

static h5reader_status name_element(const output *o, uint64_t position) {
    uint64_t coordinates[H5READER_MAX_AXES] = {0};
    for (size_t k = axis_count_of(o); k-- > 0;) {
        axis a = selection_bind(o->selection, k, o->dataset->shape[k]);
        coordinates[k] = axis_index_at(&a, position % axis_size(&a));
        position /= axis_size(&a);
    }
    if (o->selection->is_flat) {
        geometry_flat_coordinates(o->dataset, coordinates[0], coordinates);
    }
    char text[H5READER_MAX_AXES * 24];
    format_coordinates(text, sizeof text, coordinates, o->dataset->axis_count);
    return FAIL(H5READER_ERROR_CONVERSION, "element %s: %s", text, h5reader_error_message());
}

/* The run's values are `spacing` positions apart. */
static inline h5reader_status convert(const output *o, uint64_t position, uint64_t spacing,
                                      value_run run) {
    if (o->converter != NULL) {
        return o->converter->convert(o->converter->context, run);
    }
    size_t failed = 0;
    h5reader_status status = convert_values(o->part.type, o->target, run, &failed);
    return status == H5READER_ERROR_CONVERSION ? name_element(o, position + failed * spacing)
                                               : status;
}

/* Unsorted indices, or a reversed row: no two values follow one another in the output. */
static bool lie_apart(const output *o) {
    if (o->reordered_axes == 0) {
        return o->to.row_length == 1;
    }
    return o->reordered_axes == 1 && o->inner == 1 && order_of(o, 0)->piece_positions == NULL;
}

/* Also starts fetching those cache lines. */
static void find_addresses(const output *o, uint64_t position, size_t count,
                           unsigned char **restrict addresses) {
    const uint64_t *places = order_of(o, 0)->piece_places;
    if (places != NULL && is_one_row(&o->to)) {
        unsigned char *first = destination_at(&o->to, 0, &(uint64_t){0});
        for (size_t i = 0, step = o->to.step; i < count; i++) {
            addresses[i] = first + places[position + i] * step;
            __builtin_prefetch(addresses[i], 1);
        }
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t place = places != NULL ? places[position + i] : position + i;
        addresses[i] = destination_at(&o->to, place, &(uint64_t){0});
        __builtin_prefetch(addresses[i], 1);
    }
}

static inline void store_each(unsigned char *const *addresses, const unsigned char *packed,
                              size_t count, size_t bytes) {
    for (size_t i = 0; i < count; i++) {
        memcpy(addresses[i], packed + i * bytes, bytes);
    }
}

/* For such numbers, converting a batch and then scattering it is much the faster. */
static h5reader_status scatter(const output *o, uint64_t position, value_run run) {
    enum { BATCH = 128 };
    uint64_t converted[BATCH];
    unsigned char *packed = (unsigned char *)converted;
    unsigned char *addresses[BATCH];
    size_t bytes = o->target_bytes;
    for (size_t done = 0; done < run.count; done += BATCH) {
        size_t count = smaller(BATCH, run.count - done);
        find_addresses(o, position + done, count, addresses);
        TRY(convert(
            o, position + done, 1,
            (value_run){run.from + done * run.from_stride, run.from_stride, packed, bytes, count}));
        if (bytes == 4) { /* a constant size needs no call */
            store_each(addresses, packed, count, 4);
        } else if (bytes == 8) {
            store_each(addresses, packed, count, 8);
        } else {
            store_each(addresses, packed, count, bytes);
        }
    }
    return H5READER_OK;
}

/* `first` is the first column of some whole rows. */
static h5reader_status fill_columns(const output *o, uint64_t position, value_run first) {
    uint64_t width = o->to.row_length;
    for (uint64_t column = 0; column < width; column++) {
        value_run run = {first.from + column * first.from_stride, first.from_stride * width,
                         first.to + column * o->to.step, first.to_stride, first.count};
        TRY(convert(o, position + column, width, run));
    }
    return H5READER_OK;
}

static h5reader_status put(sink *self, uint64_t position, uint64_t count,
                           const unsigned char *elements) {
    const output *o = (const output *)self;
    value_run run = {elements + o->part.offset, o->dataset->element_bytes, NULL, o->to.step, count};
    if (o->target < H5READER_STRING && lie_apart(o)) {
        return scatter(o, position, run);
    }
    for (uint64_t end = position + count; position < end; position += run.count) {
        uint64_t in_step = 0;
        uint64_t in_row = 0;
        uint64_t place = place_of(o, position, &in_step);
        in_step = smaller(in_step, end - position);
        run.to = destination_at(&o->to, place, &in_row);
        value_run column = run;
        column.count = in_row < in_step
                           ? destination_rows_across(&o->to, place, in_step, &column.to_stride)
                           : 0;
        run.count = column.count > 0 ? column.count * in_row : smaller(in_row, in_step);
        TRY(column.count > 0 ? fill_columns(o, position, column) : convert(o, position, 1, run));
        run.from += run.count * run.from_stride;
    }
    return H5READER_OK;
}

static bool needs_no_conversion(const output *o) {
    const value_type *t = o->part.type;
    if (o->target == H5READER_NATIVE) {
        return t->verbatim && o->converter == NULL;
    }
    return o->target < H5READER_STRING && o->target == t->info.type && !t->number.swapped &&
           t->bytes == o->target_bytes;
}

/* Once its selection and its destination are known. */
static void become_sink(output *o) {
    o->reordered_axes = 0;
    o->inner = 1;
    for (size_t k = 0; k < axis_count_of(o); k++) {
        o->inner *= caller_size(o, k);
        if (order_of(o, k)->piece_places != NULL) {
            o->reordered_axes = k + 1;
            o->inner = 1;
        }
    }
    size_t bytes = o->target_bytes;
    o->base = (sink){.put = put, .record_bytes = destination_record_bytes(&o->to, bytes)};
    if (o->reordered_axes == 0 && needs_no_conversion(o) && is_one_row(&o->to) &&
        o->to.step == bytes && o->dataset->element_bytes == bytes) {
        o->base.takes_stored_form = true;
        o->base.direct = o->size > 0 ? destination_at(&o->to, 0, &(uint64_t){0}) : NULL;
    }
}

h5reader_status output_open(output *o, const geometry *dataset, element_part part,
                            const h5reader_read *read) {
    TRY(check_target(part.type, read->type));
    bool native = read->type == H5READER_NATIVE;
    size_t bytes = native ? part.type->info.native_bytes : h5reader_type_size(read->type);
    const converter *own = read->selection->converter;
    bytes = own != NULL ? own->bytes : bytes;
    *o = (output){.converter = own,
                  .dataset = dataset,
                  .selection = without_placement(read->selection),
                  .part = part,
                  .target = read->type,
                  .target_bytes = bytes};
    TRY(selection_check(o->selection, dataset->axis_count, dataset->shape, &o->size));
    TRY(destination_open(&o->to, read, o->size, bytes));
    become_sink(o);
    o->pointers = read->type == H5READER_STRING || (native && part.type->info.holds_pointers);
    return H5READER_OK;
}

h5reader_status output_open_part(output *o, const output *whole, const h5reader_selection *part,
                                 uint64_t first_place) {
    *o = *whole;
    o->selection = part;
    o->to.first_place = first_place;
    TRY(selection_check(part, o->dataset->axis_count, o->dataset->shape, &o->size));
    become_sink(o);
    return H5READER_OK;
}

void output_clear(const output *o) {
    for (uint64_t place = 0; o->pointers && place < o->size; place++) {
        memset(destination_at(&o->to, place, &(uint64_t){0}), 0, o->target_bytes);
    }
}

/* The type of the values as they stand in the output. */
static const value_type *owning_type(const output *o) {
    static const value_type string = {.info = {.type_class = H5READER_CLASS_STRING,
                                               .native_bytes = sizeof(char *),
                                               .holds_pointers = true},
                                      .bytes = sizeof(char *)};
    return o->target == H5READER_STRING ? &string : o->part.type;
}

static h5reader_status copy_within(const output *o, uint64_t from, uint64_t to, uint64_t count) {
    for (uint64_t done = 0; done < count;) {
        uint64_t in_rows[2] = {0};
        value_run run = {destination_at(&o->to, from + done, &in_rows[0]), o->to.step,
                         destination_at(&o->to, to + done, &in_rows[1]), o->to.step, 0};
        run.count = smaller(count - done, smaller(in_rows[0], in_rows[1]));
        if (o->pointers) {
            TRY(convert_values(owning_type(o), H5READER_NATIVE, run, &(size_t){0}));
        } else if (run.count == 1 && o->target_bytes == 4) { /* too short for a call */
            memcpy(run.to, run.from, 4);
        } else {
            copy_values(run, o->target_bytes);
        }
        done += run.count;
    }
    return H5READER_OK;
}

/* Completes the `size` elements from `first` on, which make one index of the axes before k. */
static h5reader_status fill_axis(const output *o, size_t k, size_t last_repeating, uint64_t first,
                                 uint64_t size) {
    const caller_order *order = order_of(o, k);
    uint64_t stride = size / caller_size(o, k);
    for (uint64_t position = 0; k < last_repeating && position < canonical_size(o, k); position++) {
        uint64_t in_step = 0;
        uint64_t place = caller_place(order, position, &in_step);
        TRY(fill_axis(o, k + 1, last_repeating, first + place * stride, stride));
    }
    const repeat *repeats = order->repeats.data;
    for (size_t i = 0; i < order->repeats.size / sizeof *repeats; i++) {
        TRY(copy_within(o, first + repeats[i].from * stride, first + repeats[i].to * stride,
                        repeats[i].length * stride));
    }
    return H5READER_OK;
}

h5reader_status output_fill_repeats(const output *o) {
    for (size_t k = o->reordered_axes; o->size > 0 && k-- > 0;) {
        if (order_of(o, k)->repeats.size > 0) {
            return fill_axis(o, 0, k, 0, o->size);
        }
    }
    return H5READER_OK;
}

void output_discard(const output *o) {
    for (uint64_t place = 0, count = 0; o->pointers && place < o->size; place += count) {
        unsigned char *values = destination_at(&o->to, place, &count);
        count = smaller(count, o->size - place);
        free_native(owning_type(o), values, o->to.step, count);
    }
}
