#include "generator.h"

#include "random_values.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_AXES = 5, MOST_CHUNKS = 400, COMPACT_BYTES = 30000 };

const char *const generated_names[GENERATED_COUNT] = {"a", "b", "c", "d", "e", "linked"};

typedef struct {
    int axis_count;
    hsize_t extents[MOST_AXES];
} shape;

typedef struct {
    test_random *random;
    hid_t file;
    const char *path;
    const char *name;
    hid_t type, native_type;
    shape now, most, chunk;
    hid_t creation;
    bool must_be_written;
} draft;

static uint64_t shape_size(const shape *box) {
    uint64_t size = 1;
    for (int axis = 0; axis < box->axis_count; axis++) {
        size *= box->extents[axis];
    }
    return size;
}

static shape random_shape(test_random *random) {
    static const int axis_counts[] = {0, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 4, MOST_AXES};
    static const uint64_t longest[] = {0, 6000, 90, 20, 8, 5};
    shape box = {RANDOM_ITEM(random, axis_counts), {0}};
    for (int axis = 0; axis < box.axis_count; axis++) {
        uint64_t limit = random_one_in(random, 6) ? 3 : longest[box.axis_count];
        box.extents[axis] = random_one_in(random, 60) ? 0 : random_between(random, 1, limit);
    }
    if (box.axis_count > 0 && random_one_in(random, 16)) {
        box.extents[random_below(random, (uint64_t)box.axis_count)] *= 20;
    }
    return box;
}

static hid_t create_random_file(test_random *random, const char *path) {
    static const H5F_libver_t versions[] = {H5F_LIBVER_EARLIEST, H5F_LIBVER_V18, H5F_LIBVER_V110,
                                            H5F_LIBVER_LATEST};
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    assert_hdf5(H5Pset_libver_bounds(access, RANDOM_ITEM(random, versions), H5F_LIBVER_LATEST));
    if (random_one_in(random, 3)) {
        assert_hdf5(H5Pset_userblock(creation, 512U << random_below(random, 4)));
    } else if (random_one_in(random, 8)) {
        assert_hdf5(H5Pset_alignment(access, 1, 512));
    } else if (random_one_in(random, 8)) {
        assert_hdf5(H5Pset_file_space_strategy(creation, H5F_FSPACE_STRATEGY_PAGE, false, 1));
    }
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    assert_hdf5(file);
    H5Pclose(creation);
    H5Pclose(access);
    return file;
}

static bool has_too_many_chunks(const draft *made) {
    return shape_size(&made->now) > MOST_CHUNKS * shape_size(&made->chunk);
}

/* The greatest extents decide the chunk index: single, implicit, fixed, extensible or a B-tree. */
static void choose_chunks(draft *made) {
    bool grows = random_one_in(made->random, 2);
    bool single = random_one_in(made->random, 10);
    made->chunk.axis_count = made->now.axis_count;
    for (int axis = 0; axis < made->now.axis_count; axis++) {
        hsize_t extent = made->now.extents[axis];
        hsize_t longest = 1 + (extent >> random_below(made->random, 5));
        made->chunk.extents[axis] =
            single && extent > 0 ? extent : random_between(made->random, 1, longest);
    }
    while (has_too_many_chunks(made)) {
        made->chunk.extents[random_below(made->random, (uint64_t)made->now.axis_count)] *= 2;
    }
    for (int axis = 0; axis < made->now.axis_count; axis++) {
        hsize_t *most = &made->most.extents[axis];
        *most = *most > made->chunk.extents[axis] ? *most : made->chunk.extents[axis];
        if (grows && random_one_in(made->random, 2)) {
            *most = random_one_in(made->random, 4) ? *most * 2 : H5S_UNLIMITED;
        }
    }
    assert_hdf5(H5Pset_chunk(made->creation, made->chunk.axis_count, made->chunk.extents));
}

static void add_usual_filter(draft *made, H5Z_filter_t filter) {
    if (filter == H5Z_FILTER_SHUFFLE) {
        assert_hdf5(H5Pset_shuffle(made->creation));
    } else if (filter == H5Z_FILTER_DEFLATE) {
        assert_hdf5(H5Pset_deflate(made->creation, (unsigned)random_below(made->random, 4)));
    } else {
        assert_hdf5(H5Pset_fletcher32(made->creation));
    }
}

/* HDF5 1.14.6 cannot read back a scale-offset chunk whose values need all their bits. */
enum { SCALE_OFFSET_WORKS = !(H5_VERS_MAJOR == 1 && H5_VERS_MINOR == 14 && H5_VERS_RELEASE == 6) };

static void add_rare_filter(draft *made) {
    bool is_plain = H5Tget_precision(made->type) == 8 * H5Tget_size(made->type);
    unsigned abilities = 0;
    if (H5Zfilter_avail(H5Z_FILTER_SZIP) > 0) {
        H5Zget_filter_info(H5Z_FILTER_SZIP, &abilities);
    }
    if (!is_plain || !SCALE_OFFSET_WORKS) {
        assert_hdf5(H5Pset_nbit(made->creation));
    } else if ((abilities & H5Z_FILTER_CONFIG_ENCODE_ENABLED) && shape_size(&made->chunk) >= 8 &&
               random_one_in(made->random, 2)) {
        assert_hdf5(H5Pset_szip(made->creation, H5_SZIP_NN_OPTION_MASK, 8));
    } else {
        assert_hdf5(H5Pset_scaleoffset(made->creation, H5Z_SO_INT, H5Z_SO_INT_MINBITS_DEFAULT));
    }
}

static void choose_filters(draft *made) {
    static const H5Z_filter_t usual[] = {H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE,
                                         H5Z_FILTER_FLETCHER32};
    if (holds_pointers(made->type)) {
        add_usual_filter(made, H5Z_FILTER_DEFLATE);
        return;
    }
    if (H5Tget_class(made->type) == H5T_INTEGER && H5Tget_size(made->type) != 3 &&
        random_one_in(made->random, 5)) {
        add_rare_filter(made);
        return;
    }
    size_t first = random_one_in(made->random, 4) ? random_below(made->random, 3) : 0;
    size_t step = random_one_in(made->random, 6) ? 2 : 1;
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        if (!random_one_in(made->random, 3)) {
            add_usual_filter(made, usual[(first + i * step) % COUNT_OF(usual)]);
        }
    }
    if (random_one_in(made->random, 8)) {
        assert_hdf5(H5Pset_chunk_opts(made->creation, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS));
    }
}

static void choose_external_files(draft *made) {
    hsize_t bytes = shape_size(&made->now) * H5Tget_size(made->type);
    hsize_t pieces[] = {bytes / 2 + 1, bytes};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s.%s.%zu", made->path, made->name, i);
        write_bytes(path, 0, "head", 4);
        assert_hdf5(H5Pset_external(made->creation, path, 5, pieces[i]));
    }
    made->must_be_written = true;
}

static void select_random_box(test_random *random, const shape *within, hid_t space, shape *box) {
    hsize_t start[MOST_AXES];
    *box = *within;
    for (int axis = 0; axis < within->axis_count; axis++) {
        start[axis] = random_below(random, within->extents[axis]);
        box->extents[axis] = random_between(random, 1, within->extents[axis] - start[axis]);
    }
    assert_hdf5(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, box->extents, NULL));
}

static void write_box(const draft *made, hid_t dataset, hid_t file_space, const shape *box) {
    hid_t memory = H5Screate_simple(box->axis_count, box->extents, NULL);
    void *values = random_values(made->random, made->native_type, shape_size(box));
    assert_hdf5(H5Dwrite(dataset, made->native_type, memory, file_space, H5P_DEFAULT, values));
    free(values);
    H5Sclose(memory);
}

/* One box comes from another dataset, and the rest is the fill value. */
static void choose_virtual_source(draft *made) {
    char name[32];
    (void)snprintf(name, sizeof name, "source of %s", made->name);
    shape box;
    hid_t space = H5Screate_simple(made->now.axis_count, made->now.extents, NULL);
    select_random_box(made->random, &made->now, space, &box);
    hid_t source_space = H5Screate_simple(box.axis_count, box.extents, NULL);
    hid_t source = H5Dcreate2(made->file, name, made->type, source_space, H5P_DEFAULT, H5P_DEFAULT,
                              H5P_DEFAULT);
    write_box(made, source, H5S_ALL, &box);
    assert_hdf5(H5Pset_virtual(made->creation, space, ".", name, source_space));
    H5Dclose(source);
    H5Sclose(source_space);
    H5Sclose(space);
}

static void choose_layout(draft *made) {
    uint64_t size = shape_size(&made->now);
    bool is_box = made->now.axis_count > 0 && size > 0 && !holds_pointers(made->type);
    uint64_t kind = random_below(made->random, 20);
    if (kind == 0 && size > 0 && size * H5Tget_size(made->type) * 2 < COMPACT_BYTES) {
        assert_hdf5(H5Pset_layout(made->creation, H5D_COMPACT));
    } else if (kind == 1 && is_box) {
        choose_external_files(made);
    } else if (kind == 2 && is_box) {
        choose_virtual_source(made);
    } else if (kind >= 8 && made->now.axis_count > 0) {
        choose_chunks(made);
        if (kind >= 12) {
            choose_filters(made);
        }
        if (random_one_in(made->random, 5) && !holds_pointers(made->type)) {
            assert_hdf5(H5Pset_alloc_time(made->creation, H5D_ALLOC_TIME_EARLY));
        }
    }
}

static void choose_fill(draft *made) {
    if (random_one_in(made->random, 2) && !holds_pointers(made->type)) {
        void *value = random_values(made->random, made->native_type, 1);
        assert_hdf5(H5Pset_fill_value(made->creation, made->native_type, value));
        free(value);
    }
}

/* As a writer does when compression gains nothing: stored raw, with every filter masked out. */
static void write_raw_first_chunk(const draft *made, hid_t dataset) {
    const hsize_t origin[MOST_AXES] = {0};
    size_t bytes = shape_size(&made->chunk) * H5Tget_size(made->type);
    hsize_t old_bytes = 0;
    H5E_BEGIN_TRY {
        H5Dget_chunk_storage_size(dataset, origin, &old_bytes);
    }
    H5E_END_TRY
    /* HDF5 would keep the old mask of a chunk whose size stays the same. */
    if (old_bytes != bytes) {
        void *values = random_values(made->random, H5T_NATIVE_UINT8, bytes);
        uint32_t mask = (1U << (unsigned)H5Pget_nfilters(made->creation)) - 1;
        assert_hdf5(H5Dwrite_chunk(dataset, H5P_DEFAULT, mask, origin, bytes, values));
        free(values);
    }
}

static void write_values(const draft *made, hid_t dataset) {
    if (shape_size(&made->now) == 0 || H5Pget_layout(made->creation) == H5D_VIRTUAL) {
        return;
    }
    uint64_t kind = made->must_be_written ? 9 : random_below(made->random, 10);
    if (kind == 0) {
        return;
    }
    if (kind >= 4 || made->now.axis_count == 0) {
        write_box(made, dataset, H5S_ALL, &made->now);
        return;
    }
    for (uint64_t i = 0; i < kind; i++) {
        shape box;
        hid_t space = H5Dget_space(dataset);
        select_random_box(made->random, &made->now, space, &box);
        write_box(made, dataset, space, &box);
        H5Sclose(space);
    }
}

static void finish_chunks(const draft *made, const char *name) {
    hid_t dataset = H5Dopen2(made->file, name, H5P_DEFAULT);
    if (H5Tget_class(made->type) == H5T_INTEGER && shape_size(&made->now) > 0 &&
        H5Pget_nfilters(made->creation) > 0 && random_one_in(made->random, 3)) {
        write_raw_first_chunk(made, dataset);
    }
    assert_hdf5(H5Dclose(dataset));
}

static void generate_dataset(draft made) {
    made.type = random_type(made.random);
    made.native_type = H5Tget_native_type(made.type, H5T_DIR_ASCEND);
    made.creation = H5Pcreate(H5P_DATASET_CREATE);
    made.most = made.now;
    choose_fill(&made);
    choose_layout(&made);

    hid_t space = H5Screate_simple(made.now.axis_count, made.now.extents, made.most.extents);
    hid_t dataset =
        H5Dcreate2(made.file, made.name, made.type, space, H5P_DEFAULT, made.creation, H5P_DEFAULT);
    assert_hdf5(dataset);
    write_values(&made, dataset);
    assert_hdf5(H5Dclose(dataset));
    finish_chunks(&made, made.name);
    H5Sclose(space);
    H5Pclose(made.creation);
    H5Tclose(made.native_type);
    H5Tclose(made.type);
}

/* The last dataset lies in another file, which has its own user block. */
static void generate_linked_dataset(draft made) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s.linked", made.path);
    assert_hdf5(H5Lcreate_external(strrchr(path, '/') + 1, made.name, made.file, made.name,
                                   H5P_DEFAULT, H5P_DEFAULT));
    made.file = create_random_file(made.random, path);
    generate_dataset(made);
    close_file(made.file);
}

void generate_file(const char *path, uint64_t seed) {
    test_random random = {seed};
    draft made = {.random = &random, .file = create_random_file(&random, path), .path = path};
    for (size_t i = 0; i < GENERATED_COUNT; i++) {
        made.name = generated_names[i];
        /* Neighbours often have one shape, so that they can share a selection. */
        if (i == 0 || random_one_in(&random, 2)) {
            made.now = random_shape(&random);
        }
        if (i + 1 == GENERATED_COUNT && random_one_in(&random, 3)) {
            generate_linked_dataset(made);
        } else {
            generate_dataset(made);
        }
    }
    close_file(made.file);
}
