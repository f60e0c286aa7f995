#include "decode/numbers.h"

#include "base/arithmetic.h"

#include <inttypes.h>
#include <math.h>

/* Values are widened, checked and narrowed a block at a time, in loops simple enough to vectorise.
 */
enum { BLOCK = 256 };

static const char *const type_names[] = {"int8",    "int16",   "int32",  "int64",
                                         "uint8",   "uint16",  "uint32", "uint64",
                                         "float32", "float64", "string", "native"};

const char *type_name(h5reader_type type) {
    return type_names[type];
}

number_format format_of(h5reader_type type) {
    if (type >= H5READER_FLOAT32) {
        return (number_format){NUMBER_FLOAT, type == H5READER_FLOAT32 ? 4 : 8, false};
    }
    return (number_format){type < H5READER_UINT8 ? NUMBER_SIGNED : NUMBER_UNSIGNED,
                           (size_t)1 << (unsigned)type % 4, false};
}

h5reader_type natural_type(number_format format) {
    if (format.kind == NUMBER_FLOAT || format.kind == NUMBER_BFLOAT) {
        return format.bytes <= 4 ? H5READER_FLOAT32 : H5READER_FLOAT64;
    }
    int first = format.kind == NUMBER_SIGNED ? H5READER_INT8 : H5READER_UINT8;
    return (h5reader_type)(first + __builtin_ctzll(format.bytes));
}

size_t h5reader_type_size(h5reader_type type) {
    if (type == H5READER_STRING) {
        return sizeof(char *);
    }
    return (unsigned)type < H5READER_STRING ? format_of(type).bytes : 0;
}

static inline void copy_strided(value_run run, size_t bytes) {
    for (size_t i = 0; i < run.count; i++) {
        memcpy(run.to + i * run.to_stride, run.from + i * run.from_stride, bytes);
    }
}

void copy_values(value_run run, size_t bytes) {
    if (run.from_stride == bytes && run.to_stride == bytes) {
        memcpy(run.to, run.from, run.count * bytes);
    } else if (bytes == 4) {
        copy_strided(run, 4);
    } else if (bytes == 8) {
        copy_strided(run, 8);
    } else {
        copy_strided(run, bytes);
    }
}

/* One block, packed and aligned. */
typedef union {
    int8_t i8[BLOCK];
    int16_t i16[BLOCK];
    int32_t i32[BLOCK];
    int64_t i64[BLOCK];
    uint8_t u8[BLOCK];
    uint16_t u16[BLOCK];
    uint32_t u32[BLOCK];
    uint64_t u64[BLOCK];
    float f32[BLOCK];
    double f64[BLOCK];
    long double extended[BLOCK];
} values;

#define EACH(statement)                  \
    for (size_t i = 0; i < count; i++) { \
        statement;                       \
    }                                    \
    break

static void load(number_format format, const unsigned char *from, size_t stride, size_t count,
                 values *v) {
    copy_values((value_run){from, stride, (unsigned char *)v, format.bytes, count}, format.bytes);
    switch (format.swapped ? format.bytes : 1) {
    case 2:
        EACH(v->u16[i] = __builtin_bswap16(v->u16[i]));
    case 4:
        EACH(v->u32[i] = __builtin_bswap32(v->u32[i]));
    case 8:
        EACH(v->u64[i] = __builtin_bswap64(v->u64[i]));
    default:
        break;
    }
}

static void widen_integers(number_format format, size_t count, const values *restrict v,
                           values *restrict wide) {
    switch (natural_type(format)) {
    case H5READER_INT8:
        EACH(wide->i64[i] = (int64_t)v->i8[i]);
    case H5READER_INT16:
        EACH(wide->i64[i] = v->i16[i]);
    case H5READER_INT32:
        EACH(wide->i64[i] = v->i32[i]);
    case H5READER_UINT8:
        EACH(wide->u64[i] = v->u8[i]);
    case H5READER_UINT16:
        EACH(wide->u64[i] = v->u16[i]);
    case H5READER_UINT32:
        EACH(wide->u64[i] = v->u32[i]);
    default:
        EACH(wide->u64[i] = v->u64[i]);
    }
}

uint64_t load_integer(number_format format, const void *from) {
    values narrow;
    values wide;
    load(format, from, format.bytes, 1, &narrow);
    widen_integers(format, 1, &narrow, &wide);
    return wide.u64[0];
}

static float float_from_half(uint32_t half) {
    uint32_t exponent = half >> 10 & 0x1f;
    uint32_t fraction = half & 0x3ff;
    uint32_t bits = (exponent == 0x1f ? 0xff : exponent + 112) << 23 | fraction << 13;
    float magnitude = (float)fraction * 0x1p-24F;
    if (exponent != 0) {
        memcpy(&magnitude, &bits, sizeof magnitude);
    }
    return (half & 0x8000) != 0 ? -magnitude : magnitude;
}

static long double float_at(number_format format, const values *v, size_t i) {
    switch (format.bytes) {
    case 2:
        return float_from_half(v->u16[i]);
    case 4:
        return v->f32[i];
    case 8:
        return v->f64[i];
    default:
        return v->extended[i];
    }
}

static uint64_t largest_integer(number_format format) {
    return UINT64_MAX >> (64 - 8 * format.bytes + (format.kind == NUMBER_SIGNED));
}

static int64_t smallest_integer(number_format format) {
    return format.kind == NUMBER_SIGNED ? -(int64_t)largest_integer(format) - 1 : 0;
}

/* The next four return how many values, from the first on, fit. */

static size_t check_integers(number_format from, number_format to, size_t count,
                             const values *wide) {
    bool is_signed = from.kind == NUMBER_SIGNED;
    uint64_t least = is_signed ? (uint64_t)smallest_integer(to) : 0;
    uint64_t span = smaller(largest_integer(to), is_signed ? INT64_MAX : UINT64_MAX) - least;
    size_t fitting = 0;
    while (fitting < count && wide->u64[fitting] - least <= span) {
        fitting++;
    }
    return fitting;
}

static size_t integers_from_floats(number_format from, number_format to, size_t count,
                                   const values *v, values *wide) {
    long double least = (long double)smallest_integer(to);
    long double beyond = 2 * (long double)((largest_integer(to) >> 1) + 1);
    for (size_t i = 0; i < count; i++) {
        long double value = float_at(from, v, i);
        if (!(value >= least && value < beyond)) {
            return i;
        }
        wide->u64[i] = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
        if ((value < 0 ? (long double)wide->i64[i] : (long double)wide->u64[i]) != value) {
            return i;
        }
    }
    return count;
}

static size_t first_overflow(number_format from, number_format to, size_t count, const values *v,
                             const values *out) {
    for (size_t i = 0; to.bytes < from.bytes && i < count; i++) {
        bool infinite = to.bytes == 4 ? isinf(out->f32[i]) : isinf(out->f64[i]);
        if (infinite && isfinite(float_at(from, v, i))) {
            return i;
        }
    }
    return count;
}

static size_t floats_from_floats(number_format from, number_format to, size_t count,
                                 const values *restrict v, values *restrict out) {
    switch (from.bytes * 10 + to.bytes) {
    case 48:
        EACH(out->f64[i] = v->f32[i]);
    case 84:
        EACH(out->f32[i] = (float)v->f64[i]);
    default:
        for (size_t i = 0; i < count; i++) {
            if (to.bytes == 4) {
                out->f32[i] = from.bytes == 2 ? float_from_half(v->u16[i]) : (float)v->extended[i];
            } else {
                out->f64[i] = (double)float_at(from, v, i);
            }
        }
    }
    return first_overflow(from, to, count, v, out);
}

static void narrow_integers(bool is_signed, number_format to, size_t count,
                            const values *restrict wide, values *restrict out) {
    switch (natural_type(to)) {
    case H5READER_FLOAT32:
        EACH(out->f32[i] = is_signed ? (float)wide->i64[i] : (float)wide->u64[i]);
    case H5READER_FLOAT64:
        EACH(out->f64[i] = is_signed ? (double)wide->i64[i] : (double)wide->u64[i]);
    case H5READER_INT8:
    case H5READER_UINT8:
        EACH(out->u8[i] = (uint8_t)wide->u64[i]);
    case H5READER_INT16:
    case H5READER_UINT16:
        EACH(out->u16[i] = (uint16_t)wide->u64[i]);
    case H5READER_INT32:
    case H5READER_UINT32:
        EACH(out->u32[i] = (uint32_t)wide->u64[i]);
    default:
        EACH(out->u64[i] = wide->u64[i]);
    }
}

static size_t convert_block(number_format from, number_format to, size_t count, const values *v,
                            values *out) {
    if (from.kind == NUMBER_FLOAT && to.kind == NUMBER_FLOAT) {
        return floats_from_floats(from, to, count, v, out);
    }
    values wide;
    size_t fitting = count;
    if (from.kind == NUMBER_FLOAT) {
        fitting = integers_from_floats(from, to, count, v, &wide);
    } else {
        widen_integers(from, count, v, &wide);
        fitting = to.kind == NUMBER_FLOAT ? count : check_integers(from, to, count, &wide);
    }
    narrow_integers(from.kind == NUMBER_SIGNED || from.bytes < 8, to, fitting, &wide, out);
    return fitting;
}

static h5reader_status misfit(number_format from, number_format to, const values *v, size_t i) {
    const char *target = type_name(natural_type(to));
    if (from.kind == NUMBER_FLOAT) {
        return FAIL(H5READER_ERROR_CONVERSION, "the value %.17Lg does not fit %s",
                    float_at(from, v, i), target);
    }
    from.swapped = false;
    uint64_t value = load_integer(from, (const unsigned char *)v + i * from.bytes);
    bool negative = from.kind == NUMBER_SIGNED && value > INT64_MAX;
    return FAIL(H5READER_ERROR_CONVERSION, "the value %s%" PRIu64 " does not fit %s",
                negative ? "-" : "", negative ? 0 - value : value, target);
}

#define EACH_AS_DOUBLE(c_type)                                                       \
    EACH(c_type value; memcpy(&value, run.from + i * run.from_stride, sizeof value); \
         double wide = (double)value; memcpy(run.to + i * run.to_stride, &wide, sizeof wide))

/* Simulators keep their columns as doubles in records. Those stores cannot be vectorised, so one
 * pass beats three. False if the format is a rarer one. */
static bool widen_into_records(number_format from, value_run run) {
    size_t count = run.count;
    if (from.swapped || (from.kind == NUMBER_FLOAT && from.bytes != 4)) {
        return false;
    }
    switch (natural_type(from)) {
    case H5READER_FLOAT32:
        EACH_AS_DOUBLE(float);
    case H5READER_INT32:
        EACH_AS_DOUBLE(int32_t);
    case H5READER_UINT32:
        EACH_AS_DOUBLE(uint32_t);
    case H5READER_INT64:
        EACH_AS_DOUBLE(int64_t);
    case H5READER_UINT64:
        EACH_AS_DOUBLE(uint64_t);
    default:
        return false;
    }
    return true;
}

static h5reader_status convert_bfloats(number_format from, number_format to, value_run run,
                                       size_t *failed) {
    values halves;
    uint32_t floats[BLOCK];
    for (size_t done = 0; done < run.count; done += BLOCK) {
        size_t count = smaller(BLOCK, run.count - done);
        load(from, run.from + done * run.from_stride, run.from_stride, count, &halves);
        for (size_t i = 0; i < count; i++) {
            floats[i] = (uint32_t)halves.u16[i] << 16;
        }
        value_run block = {(const unsigned char *)floats, sizeof *floats,
                           run.to + done * run.to_stride, run.to_stride, count};
        h5reader_status status = convert_numbers(format_of(H5READER_FLOAT32), to, block, failed);
        if (status != H5READER_OK) {
            *failed += done;
            return status;
        }
    }
    return H5READER_OK;
}

h5reader_status convert_numbers(number_format from, number_format to, value_run run,
                                size_t *failed) {
    if (from.kind == NUMBER_BFLOAT) {
        return convert_bfloats(from, to, run, failed);
    }
    bool same = from.kind == to.kind && from.bytes == to.bytes;
    if (same && !from.swapped) {
        copy_values(run, to.bytes);
        return H5READER_OK;
    }
    if (to.kind == NUMBER_FLOAT && to.bytes == 8 && run.to_stride > 8 &&
        widen_into_records(from, run)) {
        return H5READER_OK;
    }
    values in;
    values out;
    for (size_t done = 0; done < run.count; done += BLOCK) {
        size_t count = smaller(BLOCK, run.count - done);
        load(from, run.from + done * run.from_stride, run.from_stride, count, &in);
        size_t fitting = same ? count : convert_block(from, to, count, &in, &out);
        if (fitting < count) {
            *failed = done + fitting;
            return misfit(from, to, &in, fitting);
        }
        copy_values((value_run){(const unsigned char *)(same ? &in : &out), to.bytes,
                                run.to + done * run.to_stride, run.to_stride, count},
                    to.bytes);
    }
    return H5READER_OK;
}
