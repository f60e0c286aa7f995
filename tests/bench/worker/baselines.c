#include "baselines.h"

#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_ELEMENTS = 4 * MIB / ELEMENT_BYTES,
    RANGES_A_CLOCK_CHECK = 64,
    RANGES_A_LEAF = 4,    /* so few are joined faster one by one than by halves */
    CACHE_SLOTS = 100003, /* a prime, as HDF5 advises */
    RADIX_BITS = 11
};

/* The arrays below describe two axes; with one, their first entry is left out. */
static int skipped_axes(const picks *of) {
    return of->row_count == 0;
}

static hid_t output_space(const picks *of, uint64_t rows, uint64_t length) {
    hsize_t shape[] = {rows, length};
    return checked(H5Screate_simple(2 - skipped_axes(of), shape + skipped_axes(of), NULL));
}

static void select_block(hid_t space, H5S_seloper_t operation, const picks *of, uint64_t first_row,
                         uint64_t rows, uint64_t row_step, h5reader_range range) {
    hsize_t start[] = {first_row, range.begin};
    hsize_t stride[] = {row_step, 1};
    hsize_t count[] = {rows, range.end - range.begin};
    int skipped = skipped_axes(of);
    checked(H5Sselect_hyperslab(space, operation, start + skipped, stride + skipped,
                                count + skipped, NULL));
}

static void read_spaces(const plain_source *from, hid_t memory, hid_t space, void *out) {
    checked(H5Dread(from->dataset, from->type, memory, space, H5P_DEFAULT, out));
}

static bool read_ranges(const plain_source *from, const picks *wanted, uint32_t *out) {
    hid_t space = checked(H5Dget_space(from->dataset));
    uint64_t rows = picked_rows(wanted);
    hid_t memory = output_space(wanted, rows, wanted->row_size);
    uint64_t filled = 0;
    size_t place = 0;
    for (size_t call = 1; place < wanted->count; call++) {
        if (call % RANGES_A_CLOCK_CHECK == 0 && now_seconds() > from->deadline) {
            break;
        }
        h5reader_range range = next_run(wanted, &place);
        h5reader_range target = {filled, filled + range.end - range.begin};
        select_block(space, H5S_SELECT_SET, wanted, 0, rows, wanted->row_step, range);
        select_block(memory, H5S_SELECT_SET, wanted, 0, rows, 1, target);
        read_spaces(from, memory, space, out);
        filled = target.end;
    }
    H5Sclose(memory);
    H5Sclose(space);
    return place == wanted->count;
}

static hsize_t *list_points(const picks *wanted) {
    hsize_t *points =
        allocate(picked_elements(wanted), (2 - skipped_axes(wanted)) * sizeof *points);
    hsize_t *next = points;
    for (uint64_t row = 0; row < picked_rows(wanted); row++) {
        for (size_t place = 0; place < wanted->count; place++) {
            h5reader_range range = pick_at(wanted, place);
            for (uint64_t index = range.begin; index < range.end; index++) {
                if (wanted->row_count > 0) {
                    *next++ = row * wanted->row_step;
                }
                *next++ = index;
            }
        }
    }
    return points;
}

static bool read_points(const plain_source *from, const picks *wanted, uint32_t *out) {
    hid_t space = checked(H5Dget_space(from->dataset));
    hid_t memory = output_space(wanted, picked_rows(wanted), wanted->row_size);
    hsize_t *points = list_points(wanted);
    checked(H5Sselect_elements(space, H5S_SELECT_SET, picked_elements(wanted), points));
    free(points);
    read_spaces(from, memory, space, out);
    H5Sclose(memory);
    H5Sclose(space);
    return true;
}

/* Each range, with the whole of the other axis if there is one. */
static hid_t select_few(hid_t space, const picks *wanted, size_t begin, size_t end) {
    hid_t selected = checked(H5Scopy(space));
    checked(H5Sselect_none(selected));
    hsize_t start[] = {0, 0};
    hsize_t count[] = {0, 0};
    checked(H5Sget_simple_extent_dims(space, count, NULL));
    size_t axis = wanted->row_count > 0;
    for (size_t place = begin; place < end; place++) {
        h5reader_range range = pick_at(wanted, place);
        start[axis] = range.begin;
        count[axis] = range.end - range.begin;
        checked(H5Sselect_hyperslab(selected, place == begin ? H5S_SELECT_SET : H5S_SELECT_OR,
                                    start, NULL, count, NULL));
    }
    return selected;
}

hid_t join_and_close(hid_t left, hid_t right) {
    hid_t joined = checked(H5Scombine_select(left, H5S_SELECT_OR, right));
    H5Sclose(left);
    H5Sclose(right);
    return joined;
}

/* Joins by halves, from the bottom up: two unions are joined as soon as they are of equal size. */
hid_t select_union(hid_t space, const picks *wanted, double deadline) {
    hid_t pending[64] = {select_few(space, wanted, 0, least_of(RANGES_A_LEAF, wanted->count))};
    size_t depth = 1;
    bool late = false;
    for (size_t leaf = 1; leaf * RANGES_A_LEAF < wanted->count && !late; leaf++) {
        size_t begin = leaf * RANGES_A_LEAF;
        hid_t part =
            select_few(space, wanted, begin, least_of(begin + RANGES_A_LEAF, wanted->count));
        for (size_t carries = leaf; carries % 2 == 1 && depth > 0; carries /= 2) {
            part = join_and_close(pending[--depth], part);
        }
        pending[depth++] = part;
        late = now_seconds() > deadline;
    }
    if (late) {
        while (depth > 0) {
            H5Sclose(pending[--depth]);
        }
        return H5I_INVALID_HID;
    }
    for (; depth > 1; depth--) {
        pending[depth - 2] = join_and_close(pending[depth - 2], pending[depth - 1]);
    }
    return pending[0];
}

static bool read_union(const plain_source *from, const picks *wanted, uint32_t *out) {
    hid_t whole = checked(H5Dget_space(from->dataset));
    hid_t space = select_union(whole, wanted, from->deadline);
    H5Sclose(whole);
    if (space == H5I_INVALID_HID) {
        return false;
    }
    if (wanted->row_count > 0) {
        /* H5Scombine_select is wrong for strided operands, so the rows are thinned afterwards. */
        h5reader_range span = {0, pick_at(wanted, wanted->count - 1).end};
        select_block(space, H5S_SELECT_AND, wanted, 0, wanted->row_count, wanted->row_step, span);
    }
    hid_t memory = output_space(wanted, picked_rows(wanted), wanted->row_size);
    read_spaces(from, memory, space, out);
    H5Sclose(memory);
    H5Sclose(space);
    return true;
}

/* The place after the last pick that fits a block beginning with the pick at `first`. */
static size_t block_end(const picks *wanted, size_t first) {
    uint64_t bound = pick_at(wanted, first).begin + BLOCK_ELEMENTS;
    size_t low = first + 1;
    size_t high = wanted->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (pick_at(wanted, middle).end <= bound) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static uint32_t *extract(const uint32_t *block, const picks *wanted, size_t first, size_t end,
                         uint32_t *out) {
    uint64_t origin = pick_at(wanted, first).begin;
    if (wanted->indices) {
        for (size_t place = first; place < end; place++) {
            *out++ = block[wanted->indices[place] - origin];
        }
        return out;
    }
    for (size_t place = first; place < end; place++) {
        h5reader_range range = wanted->ranges[place];
        memcpy(out, block + (range.begin - origin), (range.end - range.begin) * sizeof *out);
        out += range.end - range.begin;
    }
    return out;
}

/* A range that is alone in its block, however long, is read straight into the output. */
static bool read_blocks(const plain_source *from, const picks *wanted, uint32_t *out) {
    hid_t space = checked(H5Dget_space(from->dataset));
    uint32_t *block = allocate(BLOCK_ELEMENTS, sizeof *block);
    bool late = false;
    for (uint64_t row = 0; row < picked_rows(wanted); row++) {
        for (size_t first = 0; first < wanted->count;) {
            late = now_seconds() > from->deadline;
            if (late) {
                break;
            }
            size_t end = block_end(wanted, first);
            h5reader_range span = {pick_at(wanted, first).begin, pick_at(wanted, end - 1).end};
            bool alone = end == first + 1;
            hid_t memory = output_space(wanted, 1, span.end - span.begin);
            select_block(space, H5S_SELECT_SET, wanted, row * wanted->row_step, 1, 1, span);
            read_spaces(from, memory, space, alone ? out : block);
            H5Sclose(memory);
            out = alone ? out + (span.end - span.begin) : extract(block, wanted, first, end, out);
            first = end;
        }
    }
    free(block);
    H5Sclose(space);
    return !late;
}

bool uses_method(const char *reader, const char *method) {
    const char *rest = after_prefix(reader, method);
    return rest != NULL && (*rest == '\0' || *rest == ':');
}

baseline *find_baseline(const char *reader) {
    static const struct {
        const char *method;
        baseline *read;
    } known[] = {{"ranges", read_ranges},
                 {"points", read_points},
                 {"union", read_union},
                 {"blocks", read_blocks}};
    for (size_t index = 0; index < LENGTH_OF(known); index++) {
        if (uses_method(reader, known[index].method)) {
            return known[index].read;
        }
    }
    die("this workload has no reader named %s", reader);
}

hid_t open_for_baseline(const char *reader, const char *path) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    const char *tuning = reader + strcspn(reader, ":");
    if (is_named(tuning, ":unbuffered")) {
        checked(H5Pset_sieve_buf_size(access, 0));
        checked(H5Pset_cache(access, 0, 0, 0, 0));
    } else if (is_named(tuning, ":cache")) {
        checked(H5Pset_cache(access, 0, CACHE_SLOTS, 1024 * MIB, 0));
    } else if (*tuning != '\0') {
        die("%s: a baseline is tuned by :unbuffered or :cache", reader);
    }
    hid_t file = checked(H5Fopen(path, H5F_ACC_RDONLY, access));
    H5Pclose(access);
    return file;
}

/* A radix sort of words that hold an index above its place in the caller's order. It is several
 * times faster than the comparison sort that most programs would call. */
static uint64_t *sort_with_places(const picks *wanted) {
    uint64_t *words = allocate(wanted->count, sizeof *words);
    uint64_t *spare = allocate(wanted->count, sizeof *spare);
    uint64_t used_bits = 0;
    for (size_t place = 0; place < wanted->count; place++) {
        words[place] = wanted->indices[place] << 32U | place;
        used_bits |= wanted->indices[place];
    }
    require(used_bits <= UINT32_MAX && wanted->count <= UINT32_MAX);
    const uint64_t mask = (1U << (unsigned)RADIX_BITS) - 1;
    for (unsigned shift = 32; used_bits >> (shift - 32) != 0; shift += RADIX_BITS) {
        size_t starts[(1U << (unsigned)RADIX_BITS) + 1] = {0};
        for (size_t place = 0; place < wanted->count; place++) {
            starts[(words[place] >> shift & mask) + 1]++;
        }
        for (size_t digit = 1; digit <= mask; digit++) {
            starts[digit] += starts[digit - 1];
        }
        for (size_t place = 0; place < wanted->count; place++) {
            spare[starts[words[place] >> shift & mask]++] = words[place];
        }
        uint64_t *sorted = spare;
        spare = words;
        words = sorted;
    }
    free(spare);
    return words;
}

static bool begins_new_index(const uint64_t *words, size_t place) {
    return place == 0 || words[place] >> 32U != words[place - 1] >> 32U;
}

bool read_with(baseline *read, const plain_source *from, const picks *wanted, uint32_t *out) {
    if (!wanted->shuffled) {
        return read(from, wanted, out);
    }
    size_t count = wanted->count;
    uint64_t *words = sort_with_places(wanted);
    picks distinct = {.indices = allocate(count, sizeof(uint64_t))};
    for (size_t place = 0; place < count; place++) {
        if (begins_new_index(words, place)) {
            distinct.indices[distinct.count++] = words[place] >> 32U;
        }
    }
    distinct.row_size = distinct.count;
    uint32_t *values = allocate(distinct.count, sizeof *values);
    bool finished = read(from, &distinct, values);
    for (size_t place = 0, taken = 0; finished && place < count; place++) {
        taken += begins_new_index(words, place);
        out[words[place] & UINT32_MAX] = values[taken - 1];
    }
    free(values);
    free_picks(&distinct);
    free(words);
    return finished;
}
