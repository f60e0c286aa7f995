#include "mapping_generator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const virtual_names[VIRTUAL_COUNT] = {"first", "second",    "third",
                                                  "tiles", "unlimited", "numbered"};

enum { MOST_AXES = 4, NAME_CAPACITY = 48 };

typedef struct {
    int axis_count;
    hsize_t extents[MOST_AXES];
} shape;

typedef struct {
    test_random random;
    hid_t files[2];
    const char *file_names[2];
    unsigned source_count, depth;
} generator;

typedef struct {
    const char *file;
    char dataset[NAME_CAPACITY];
} source_name;

static hsize_t size_of(const shape *s) {
    hsize_t size = 1;
    for (int k = 0; k < s->axis_count; k++) {
        size *= s->extents[k];
    }
    return size;
}

static hid_t space_of(const shape *s) {
    return H5Screate_simple(s->axis_count, s->extents, NULL);
}

static shape random_shape(test_random *random) {
    shape s = {.axis_count = (int)random_between(random, 1, 3)};
    for (int k = 0; k < s.axis_count; k++) {
        s.extents[k] =
            random_between(random, 1, s.axis_count == 1 ? 200 : 36 / (unsigned)s.axis_count);
    }
    return s;
}

static hid_t random_type(test_random *random) {
    const hid_t types[] = {H5T_NATIVE_INT32, H5T_NATIVE_INT32, H5T_NATIVE_INT32, H5T_STD_I32BE,
                           H5T_STD_U16LE,    H5T_IEEE_F64BE,   H5T_NATIVE_FLOAT};
    return RANDOM_ITEM(random, types);
}

static hid_t random_layout(test_random *random, const shape *s, hid_t type) {
    if (random_one_in(random, 3) || size_of(s) == 0) {
        return H5Pcreate(H5P_DATASET_CREATE);
    }
    hsize_t chunk[MOST_AXES];
    for (int k = 0; k < s->axis_count; k++) {
        chunk[k] =
            random_one_in(random, 3) ? s->extents[k] : random_between(random, 1, s->extents[k]);
    }
    hid_t creation = chunked_layout(s->axis_count, chunk, (unsigned)random_below(random, 4));
    if (H5Tequal(type, H5T_NATIVE_INT32) > 0 && H5Pget_nfilters(creation) == 0 &&
        random_one_in(random, 2)) {
        assert_hdf5(H5Pset_scaleoffset(creation, H5Z_SO_INT, H5Z_SO_INT_MINBITS_DEFAULT));
    }
    return creation;
}

static void write_stored(generator *g, hid_t file, const char *name, const shape *s) {
    int32_t *values = test_allocate(size_of(s), sizeof *values);
    for (hsize_t i = 0; i < size_of(s); i++) {
        values[i] = (int32_t)random_between(&g->random, 1, 60000);
    }
    hid_t type = random_type(&g->random);
    hid_t creation = random_layout(&g->random, s, type);
    hid_t space = space_of(s);
    hid_t dataset = H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    assert_hdf5(dataset);
    if (!random_one_in(&g->random, 15)) {
        assert_hdf5(H5Dwrite(dataset, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    }
    H5Dclose(dataset);
    H5Sclose(space);
    H5Pclose(creation);
    free(values);
}

static void write_scattered(generator *g, const char *name, const shape *s);

/* It is stored in either file, or lies behind an external link, or is virtual itself. */
static source_name write_source(generator *g, const shape *s) {
    size_t file = random_below(&g->random, 2);
    source_name name = {.file = g->file_names[file]};
    (void)snprintf(name.dataset, sizeof name.dataset, "source %u", g->source_count++);
    if (file == 0 && g->depth < 2 && size_of(s) > 0 && random_one_in(&g->random, 3)) {
        g->depth++;
        write_scattered(g, name.dataset, s);
        g->depth--;
        return name;
    }
    write_stored(g, g->files[file], name.dataset, s);
    if (file == 1 && random_one_in(&g->random, 4)) {
        assert_hdf5(H5Lcreate_external(name.file, name.dataset, g->files[0], name.dataset,
                                       H5P_DEFAULT, H5P_DEFAULT));
        name.file = ".";
    }
    return name;
}

static void write_virtual(generator *g, const char *name, hid_t space, hid_t creation,
                          bool may_fill) {
    if (may_fill && !random_one_in(&g->random, 3)) {
        assert_hdf5(H5Pset_fill_value(creation, H5T_NATIVE_INT32, &(int32_t){7 + (int)g->depth}));
    }
    assert_hdf5(H5Dclose(H5Dcreate2(g->files[0], name, random_type(&g->random), space, H5P_DEFAULT,
                                    creation, H5P_DEFAULT)));
    H5Pclose(creation);
    H5Sclose(space);
}

static void add_mapping(hid_t creation, hid_t space, const source_name *source, hid_t taken) {
    assert_hdf5(H5Pset_virtual(creation, space, source->file, source->dataset, taken));
    H5Sclose(taken);
}

/* One element at a time and in ascending order, since HDF5 gets other unions wrong. */
static void select_element(hid_t space, const shape *s, hsize_t index) {
    hsize_t at[MOST_AXES];
    const hsize_t one[MOST_AXES] = {1, 1, 1, 1};
    for (int k = s->axis_count; k-- > 0;) {
        at[k] = index % s->extents[k];
        index /= s->extents[k];
    }
    H5S_seloper_t how = H5Sget_select_type(space) == H5S_SEL_ALL ? H5S_SELECT_SET : H5S_SELECT_OR;
    assert_hdf5(H5Sselect_hyperslab(space, how, at, NULL, one, NULL));
}

static hid_t select_any(test_random *random, const shape *s, hsize_t count) {
    hid_t space = space_of(s);
    for (hsize_t i = 0; count > 0; i++) {
        if (random_below(random, size_of(s) - i) < count) {
            select_element(space, s, i);
            count--;
        }
    }
    return space;
}

/* Any indices on the first axis, and all on the others: what a list of rows gives in h5py. */
static hid_t select_rows(test_random *random, const shape *s, shape *sizes) {
    hid_t space = space_of(s);
    *sizes = *s;
    sizes->extents[0] = 0;
    shape row = *s;
    row.extents[0] = 1;
    for (hsize_t at[MOST_AXES] = {0}; at[0] < s->extents[0]; at[0]++) {
        if (at[0] == s->extents[0] / 2 || random_one_in(random, 2)) {
            H5S_seloper_t how = sizes->extents[0]++ == 0 ? H5S_SELECT_SET : H5S_SELECT_OR;
            assert_hdf5(H5Sselect_hyperslab(space, how, at, NULL, row.extents, NULL));
        }
    }
    return space;
}

typedef struct {
    hsize_t start[MOST_AXES], step[MOST_AXES], count[MOST_AXES], block[MOST_AXES];
} strides;

static hid_t select_in(const shape *s, const strides *p) {
    hid_t space = space_of(s);
    assert_hdf5(H5Sselect_hyperslab(space, H5S_SELECT_SET, p->start, p->step, p->count, p->block));
    return space;
}

static hid_t select_strides(test_random *random, const shape *s, shape *sizes) {
    strides p;
    sizes->axis_count = s->axis_count;
    for (int k = 0; k < s->axis_count; k++) {
        bool is_whole = random_one_in(random, 3);
        p.start[k] = is_whole ? 0 : random_below(random, s->extents[k] / 2 + 1) % s->extents[k];
        hsize_t room = s->extents[k] - p.start[k];
        p.block[k] =
            is_whole ? room
                     : random_between(random, 1, random_one_in(random, 2) || room < 3 ? room : 3);
        p.step[k] = p.block[k] + random_below(random, 4);
        p.count[k] = (room - p.block[k]) / p.step[k] + 1;
        sizes->extents[k] = p.count[k] * p.block[k];
    }
    return select_in(s, &p);
}

static hsize_t random_divisor(test_random *random, hsize_t number) {
    hsize_t divisor = random_between(random, 1, number);
    while (number % divisor != 0) {
        divisor--;
    }
    return divisor;
}

/* Strides with these sizes, in a source whose shape it chooses. */
static hid_t select_with_sizes(test_random *random, const shape *sizes, shape *source) {
    strides p;
    source->axis_count = sizes->axis_count;
    for (int k = 0; k < sizes->axis_count; k++) {
        bool is_whole = random_one_in(random, 2);
        p.block[k] = is_whole ? sizes->extents[k] : random_divisor(random, sizes->extents[k]);
        p.count[k] = is_whole ? 1 : sizes->extents[k] / p.block[k];
        p.start[k] = is_whole ? 0 : random_below(random, 3);
        p.step[k] = p.block[k] + random_below(random, 2);
        source->extents[k] = p.start[k] + (p.count[k] - 1) * p.step[k] + p.block[k] +
                             (is_whole ? 0 : random_below(random, 2));
    }
    return select_in(source, &p);
}

/* The same sizes, or those with an axis of one index more, or others of the same product. */
static shape vary_sizes(test_random *random, shape sizes) {
    uint64_t way = random_below(random, 4);
    if (way == 0 && sizes.axis_count < MOST_AXES) {
        size_t k = random_below(random, (uint64_t)sizes.axis_count + 1);
        memmove(&sizes.extents[k] + 1, &sizes.extents[k],
                ((size_t)sizes.axis_count++ - k) * sizeof(hsize_t));
        sizes.extents[k] = 1;
    } else if (way == 1) {
        hsize_t rows = random_divisor(random, size_of(&sizes));
        sizes = (shape){2, {rows, size_of(&sizes) / rows}};
    }
    return sizes;
}

static hid_t select_source_side(test_random *random, shape sizes, shape *source) {
    *source = sizes = vary_sizes(random, sizes);
    uint64_t way = random_below(random, 6);
    if (way == 0 && size_of(&sizes) < 100) {
        source->extents[0] += random_between(random, 1, 3);
        return select_any(random, source, size_of(&sizes));
    }
    return way == 1 ? space_of(source) : select_with_sizes(random, &sizes, source);
}

static hid_t select_virtual_side(test_random *random, const shape *s, shape *sizes) {
    switch (random_below(random, 8)) {
    case 0:
        *sizes = *s;
        return space_of(s);
    case 1:
        *sizes = (shape){1, {random_between(random, 1, size_of(s) < 60 ? size_of(s) : 60)}};
        return select_any(random, s, size_of(sizes));
    case 2:
        return select_rows(random, s, sizes);
    default:
        return select_strides(random, s, sizes);
    }
}

/* Mappings anywhere, which overlap and leave holes. HDF5 leaves the holes alone if the mappings'
 * sizes add up to that of the read, so such a dataset keeps the fill value 0. A nested one is read
 * in parts of any size, so if it has several mappings, the first is whole. */
static void write_scattered(generator *g, const char *name, const shape *s) {
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    uint64_t count = random_between(&g->random, 1, g->depth > 0 ? 2 : 5);
    hsize_t mapped = 0;
    for (uint64_t i = 0; i < count; i++) {
        shape sizes = *s;
        shape source;
        bool is_background = g->depth > 0 && count > 1 && i == 0;
        hid_t space = is_background ? space_of(s) : select_virtual_side(&g->random, s, &sizes);
        hid_t taken = select_source_side(&g->random, sizes, &source);
        source_name written = write_source(g, &source);
        add_mapping(creation, space, &written, taken);
        H5Sclose(space);
        mapped += size_of(&sizes);
    }
    write_virtual(g, name, space_of(s), creation, mapped < size_of(s));
}

/* Most tiles of a grid, each from any place in one of two sources. */
static void write_tiles(generator *g, const char *name) {
    test_random *random = &g->random;
    hsize_t tile[] = {random_between(random, 1, 4), random_between(random, 1, 5)};
    shape s = {2, {tile[0] * random_between(random, 1, 7), tile[1] * random_between(random, 1, 7)}};
    source_name sources[] = {write_source(g, &s), write_source(g, &s)};
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    assert_hdf5(H5Pset_layout(creation, H5D_VIRTUAL));
    hid_t space = space_of(&s);
    for (hsize_t column = 0; column < s.extents[1]; column += tile[1]) {
        for (hsize_t row = 0; row < s.extents[0]; row += tile[0] * (1 + random_one_in(random, 9))) {
            hsize_t from[] = {random_below(random, s.extents[0] - tile[0] + 1),
                              random_below(random, s.extents[1] - tile[1] + 1)};
            hid_t taken = space_of(&s);
            assert_hdf5(H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){row, column}, NULL,
                                            tile, NULL));
            assert_hdf5(H5Sselect_hyperslab(taken, H5S_SELECT_SET, from, NULL, tile, NULL));
            add_mapping(creation, space, &RANDOM_ITEM(random, sources), taken);
        }
    }
    write_virtual(g, name, space, creation, true);
}

/* Two axes, of which `axis` is unlimited and the other is taken whole. */
static hid_t select_endless(int axis, hsize_t width, hsize_t first, hsize_t length,
                            hsize_t period) {
    hsize_t extents[] = {width, width};
    hsize_t limits[] = {width, width};
    hsize_t start[] = {0, 0};
    hsize_t step[] = {1, 1};
    hsize_t count[] = {1, 1};
    hsize_t block[] = {width, width};
    extents[axis] = 1;
    limits[axis] = H5S_UNLIMITED;
    start[axis] = first;
    step[axis] = period;
    block[axis] = length;
    count[axis] = length == H5S_UNLIMITED ? 1 : H5S_UNLIMITED;
    hid_t space = H5Screate_simple(2, extents, limits);
    assert_hdf5(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, step, count, block));
    return space;
}

/* Writers take turns along the unlimited axis, and have got to different lengths. */
static void write_endless(generator *g, const char *name, bool is_numbered) {
    test_random *random = &g->random;
    int axis = (int)random_below(random, 2);
    hsize_t width = random_between(random, 1, 6);
    hsize_t length = random_between(random, 1, 3);
    hsize_t writers = random_between(random, 1, 3);
    hsize_t period = length * writers + random_below(random, 2);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    for (unsigned writer = 0; writer < writers; writer++) {
        shape source = {2, {width, width}};
        /* HDF5 cannot read a mapping that ends within its first block. */
        source.extents[axis] = is_numbered ? length : random_between(random, 8, 16);
        source_name written = {.file = g->file_names[1]};
        for (int block = (int)random_below(random, 5); is_numbered && block >= 0; block--) {
            (void)snprintf(written.dataset, NAME_CAPACITY, "100%% %u-%d", writer, block);
            write_stored(g, g->files[1], written.dataset, &source);
        }
        (void)snprintf(written.dataset, NAME_CAPACITY, "100%%%% %u-%%b", writer);
        written = is_numbered ? written : write_source(g, &source);
        hsize_t block = random_one_in(random, 2) ? H5S_UNLIMITED : random_between(random, 1, 2);
        hid_t taken = is_numbered ? space_of(&source)
                                  : select_endless(axis, width, random_below(random, 2), block, 3);
        hid_t space = select_endless(axis, width, writer * length, length, period);
        add_mapping(creation, space, &written, taken);
        H5Sclose(space);
    }
    write_virtual(g, name, select_endless(axis, width, 0, length, period), creation, true);
}

void generate_mappings(const char *path, const char *second_path, uint64_t seed) {
    generator g = {.random = {seed},
                   .files = {create_file(path), create_file(second_path)},
                   .file_names = {".", strrchr(second_path, '/') + 1}};
    for (size_t i = 0; i < 3; i++) {
        shape s = random_shape(&g.random);
        write_scattered(&g, virtual_names[i], &s);
    }
    write_tiles(&g, virtual_names[3]);
    write_endless(&g, virtual_names[4], false);
    write_endless(&g, virtual_names[5], true);
    close_file(g.files[0]);
    close_file(g.files[1]);
}
