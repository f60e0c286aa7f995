#include "interop/conversion.h"

#include "base/arithmetic.h"
#include "hdf5/library.h"

#include <float.h>
#include <hdf5.h>
#include <math.h>

/* One field, or several that lie alike in both types. */
typedef struct {
    size_t from, to; /* offsets within an element */
    bool converts;   /* otherwise it copies target.bytes */
    number_format source, target;
} move;

/* HDF5's macros for these each call H5open, which a program with a handle has done. */
static hid_t native_type_of(number_format format) {
    static const hid_t *const types[] = {
        &H5T_NATIVE_INT8_g,  &H5T_NATIVE_INT16_g,  &H5T_NATIVE_INT32_g,  &H5T_NATIVE_INT64_g,
        &H5T_NATIVE_UINT8_g, &H5T_NATIVE_UINT16_g, &H5T_NATIVE_UINT32_g, &H5T_NATIVE_UINT64_g,
        &H5T_NATIVE_FLOAT_g, &H5T_NATIVE_DOUBLE_g};
    return *types[natural_type(format)];
}

/* False unless it is one of C's integers or floats, in either byte order. */
static bool find_format(hid_t type, number_format *format) {
    H5T_class_t type_class = H5Tget_class(type);
    *format = (number_format){NUMBER_FLOAT, H5Tget_size(type), false};
    if ((type_class != H5T_INTEGER && type_class != H5T_FLOAT) || format->bytes > 8) {
        return false;
    }
    if (type_class == H5T_INTEGER) {
        format->kind = H5Tget_sign(type) == H5T_SGN_2 ? NUMBER_SIGNED : NUMBER_UNSIGNED;
    }
    if (H5Tequal(type, native_type_of(*format)) > 0) {
        return true;
    }
    hid_t reordered = H5Tcopy(native_type_of(*format));
    format->swapped =
        H5Tset_order(reordered, H5Tget_order(type)) >= 0 && H5Tequal(type, reordered) > 0;
    hdf5_close(reordered);
    return format->swapped;
}

/* HDF5 converts this machine's numbers as C does. It converts others bit by bit, and then rounds
 * differently and changes a NaN. Floats that become integers are clipped as a rule. */
static bool converts_as_hdf5(number_format from, number_format to) {
    if (to.swapped || to.kind != NUMBER_FLOAT) {
        return !to.swapped && from.kind != NUMBER_FLOAT;
    }
    return !from.swapped ||
           (from.kind == NUMBER_FLOAT ? from.bytes == to.bytes : from.bytes < to.bytes);
}

static bool holds_pointers(hid_t type) {
    H5T_class_t type_class = H5Tget_class(type);
    bool found = type_class == H5T_VLEN || type_class == H5T_REFERENCE ||
                 (type_class == H5T_STRING && H5Tis_variable_str(type) != 0);
    int parts = type_class == H5T_COMPOUND ? H5Tget_nmembers(type) : type_class == H5T_ARRAY;
    for (int i = 0; !found && i < parts; i++) {
        hid_t part =
            type_class == H5T_ARRAY ? H5Tget_super(type) : H5Tget_member_type(type, (unsigned)i);
        found = holds_pointers(part);
        hdf5_close(part);
    }
    return found;
}

static outcome add_move(conversion *c, move next) {
    move *last = c->moves.size > 0 ? (move *)((char *)c->moves.data + c->moves.size) - 1 : NULL;
    if (last != NULL && !last->converts && !next.converts &&
        last->from + last->target.bytes == next.from && last->to + last->target.bytes == next.to) {
        last->target.bytes += next.target.bytes;
        return SERVED;
    }
    return buffer_append(&c->moves, &next, sizeof next) == H5READER_OK ? SERVED : PASSED_FAILED;
}

static outcome plan_part(conversion *c, hid_t stored, hid_t wanted, size_t from, size_t to);

/* Fields are matched by name. One that is not stored keeps what the buffer held. */
static outcome plan_fields(conversion *c, hid_t stored, hid_t wanted, size_t from, size_t to) {
    outcome planned = SERVED;
    int count = H5Tget_nmembers(wanted);
    for (unsigned i = 0; planned == SERVED && (int)i < count; i++) {
        char *name = H5Tget_member_name(wanted, i);
        int match = name != NULL ? H5Tget_member_index(stored, name) : -1;
        planned = name != NULL ? SERVED : PASSED_FAILED;
        H5free_memory(name);
        if (match >= 0) {
            hid_t source = H5Tget_member_type(stored, (unsigned)match);
            hid_t target = H5Tget_member_type(wanted, i);
            planned =
                plan_part(c, source, target, from + H5Tget_member_offset(stored, (unsigned)match),
                          to + H5Tget_member_offset(wanted, i));
            hdf5_close(source);
            hdf5_close(target);
        }
    }
    return planned;
}

static outcome plan_part(conversion *c, hid_t stored, hid_t wanted, size_t from, size_t to) {
    move m = {.from = from, .to = to, .target.bytes = H5Tget_size(wanted)};
    if (H5Tequal(stored, wanted) > 0) {
        return add_move(c, m);
    }
    if (H5Tget_class(stored) == H5T_COMPOUND && H5Tget_class(wanted) == H5T_COMPOUND) {
        return plan_fields(c, stored, wanted, from, to);
    }
    m.converts = find_format(stored, &m.source) && find_format(wanted, &m.target) &&
                 converts_as_hdf5(m.source, m.target);
    return m.converts ? add_move(c, m) : PASSED_CONVERSION;
}

outcome conversion_plan(conversion *c, h5reader_hid stored_type, h5reader_hid memory_type) {
    *c = (conversion){.stored_bytes = H5Tget_size(stored_type),
                      .memory_bytes = H5Tget_size(memory_type)};
    if (c->stored_bytes == 0 || c->memory_bytes == 0) {
        return PASSED_ARGUMENTS;
    }
    if (holds_pointers(stored_type)) {
        return PASSED_POINTERS;
    }
    outcome planned = plan_part(c, stored_type, memory_type, 0, 0);
    const move *moves = c->moves.data;
    size_t count = c->moves.size / sizeof *moves;
    size_t written = 0;
    for (size_t i = 0; i < count; i++) {
        written += moves[i].target.bytes;
    }
    c->leaves_holes = written < c->memory_bytes;
    c->is_copy = count == 1 && !moves->converts && !c->leaves_holes && written == c->stored_bytes;
    return planned == SERVED && count == 0 ? PASSED_CONVERSION : planned;
}

/* HDF5 gives infinity for whatever is above the largest float, even if C would round it down. */
static void narrow_doubles(value_run run) {
    for (size_t i = 0; i < run.count; i++) {
        double wide = 0;
        memcpy(&wide, run.from + i * run.from_stride, sizeof wide);
        float narrow = (float)(fabs(wide) > FLT_MAX ? copysign(INFINITY, wide) : wide);
        memcpy(run.to + i * run.to_stride, &narrow, sizeof narrow);
    }
}

static h5reader_status run_move(const move *m, value_run run) {
    run.from += m->from;
    run.to += m->to;
    if (!m->converts) {
        copy_values(run, m->target.bytes);
    } else if (m->source.kind == NUMBER_FLOAT && m->target.bytes < m->source.bytes) {
        narrow_doubles(run);
    } else {
        return convert_numbers(m->source, m->target, run, &(size_t){0});
    }
    return H5READER_OK;
}

h5reader_status conversion_run(const void *plan, value_run run) {
    const conversion *c = plan;
    const move *moves = c->moves.data;
    size_t move_count = c->moves.size / sizeof *moves;
    /* Each field passes over the same records, so take few enough to stay in the cache. */
    size_t most = move_count > 1 ? divide_up(8 * KIB, c->memory_bytes) : run.count;
    for (size_t left = run.count; left > 0; left -= run.count) {
        run.count = smaller(left, most);
        for (size_t i = 0; i < move_count; i++) {
            TRY(run_move(&moves[i], run));
        }
        run.from += run.count * run.from_stride;
        run.to += run.count * run.to_stride;
    }
    return H5READER_OK;
}
