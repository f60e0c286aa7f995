/* Boxes of a compressed array, read by one process: in a loop of small calls, or all in one call.
 * Each run opens the dataset afresh, outside the timing. */
#include "arrays.h"
#include "baselines.h"
#include "codecs.h"
#include "direct_chunks.h"
#include "opened.h"
#include "random.h"
#include "workloads.h"

#include <h5reader/interop.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How h5reader is asked. */
typedef enum {
    A_CALL_EACH,
    A_CALL_EACH_AGAIN, /* and only the second loop is timed */
    AS_POINTS,
    AS_UNION,
    AS_DATASPACE
} calling;

typedef enum { IN_TURN, ANYWHERE, IN_FIRST_CHUNK } placing;

typedef struct {
    const char *name;
    const array *data;
    size_t box_count; /* the most, if they are in turn */
    hsize_t box_shape[MOST_AXES];
    placing placed;
    calling called;
    bool by_handles; /* the program's own, with h5reader_read_hdf5 */
} recipe;

static const array signal = {"signal", VALUES_NORMAL_FLOATS, true, 1, {1048576}, {65536}, "gzip"};
/* With the chunks that h5py chooses for this shape. */
static const array features = {"features", VALUES_NORMAL_FLOATS, false, 2, {100000, 32}, {6250, 2},
                               "gzip"};
static const array frames = {"frames",         VALUES_COUNTS,   false,       3,
                             {40, 1062, 1028}, {1, 1062, 1028}, "bitshuffle"};
static const array volume = {"volume",        VALUES_NORMAL_FLOATS, false, 3,
                             {256, 256, 256}, {32, 32, 32},         "gzip"};
static const array image = {"image",      VALUES_NORMAL_FLOATS, false, 2,
                            {4096, 4096}, {128, 128},           "gzip"};

static const recipe known[] = {
    {"slices", &signal, SIZE_MAX, {1024}, IN_TURN, A_CALL_EACH, false},
    {"rows", &features, 500, {1, 32}, IN_TURN, A_CALL_EACH, false},
    {"element", &signal, 1000, {1}, IN_FIRST_CHUNK, A_CALL_EACH_AGAIN, false},
    {"frames", &frames, 1, {SIZE_MAX, 1062, 1028}, IN_TURN, A_CALL_EACH, false},
    {"points", &volume, 2000, {1, 1, 1}, ANYWHERE, AS_POINTS, false},
    {"boxes", &volume, 1000, {4, 4, 4}, ANYWHERE, AS_UNION, false},
    {"overlapping-boxes", &image, 300, {200, 200}, ANYWHERE, AS_DATASPACE, true},
    {"hdf5-slices", &signal, SIZE_MAX, {1024}, IN_TURN, A_CALL_EACH, true},
    {"hdf5-element", &signal, 1000, {1}, IN_FIRST_CHUNK, A_CALL_EACH_AGAIN, true},
};

/* The values of the boxes: box after box, or in the array's order and once each. */
typedef struct {
    char *values;
    size_t bytes;
} expectation;

typedef struct {
    array data;
    calling called;
    bool by_handles;
    char *path;
    box *boxes;
    size_t box_count;
    size_t box_bytes;
    char *out;
    expectation by_box, by_place;
    const expectation *expected; /* of the last run */
    direct_chunks *direct;
    opened_dataset opened;
    hid_t joined; /* for AS_DATASPACE, whose union is made before the timing */
} workload;

static void place_boxes(workload *work, const recipe *made) {
    const array *of = &work->data;
    box next = {.count = {1}};
    for (int axis = 0; axis < of->axis_count; axis++) {
        next.count[axis] = least_of(made->box_shape[axis], of->shape[axis]);
    }
    work->box_bytes = box_size(of, &next) * element_bytes(of);
    work->box_count = made->placed == IN_TURN
                          ? least_of(made->box_count, of->shape[0] / next.count[0])
                          : made->box_count;
    work->boxes = allocate(work->box_count, sizeof(box));
    test_random random = {1};
    for (size_t index = 0; index < work->box_count; index++) {
        next.start[0] = index * next.count[0];
        for (int axis = 0; made->placed != IN_TURN && axis < of->axis_count; axis++) {
            uint64_t room = made->placed == ANYWHERE ? of->shape[axis]
                                                     : least_of(of->chunk[axis], of->shape[axis]);
            next.start[axis] = random_below(&random, room - next.count[axis] + 1);
        }
        work->boxes[index] = next;
    }
}

static void expect_values(workload *work, bool may_overlap) {
    const array *of = &work->data;
    box whole = whole_box(of);
    uint64_t size = may_overlap ? box_size(of, &whole) : 0;
    bool *is_wanted = memset(allocate(size, sizeof(bool)), 0, size * sizeof(bool));
    work->by_box.bytes = work->box_count * work->box_bytes;
    char *next = work->by_box.values = allocate(work->by_box.bytes, 1);
    for (const box *part = work->boxes; part < work->boxes + work->box_count; part++) {
        for (uint64_t index = 0, count = box_size(of, part); index < count; index++) {
            uint64_t place = place_in_array(of, part, index);
            next = put_value(of, place, next);
            if (may_overlap) {
                is_wanted[place] = true;
            }
        }
    }
    next = work->by_place.values = allocate(size, element_bytes(of));
    for (uint64_t place = 0; place < size; place++) {
        if (is_wanted[place]) {
            next = put_value(of, place, next);
        } else if (work->called == AS_DATASPACE) {
            next = (char *)memset(next, POISON, element_bytes(of)) + element_bytes(of);
        }
    }
    work->by_place.bytes = (size_t)(next - work->by_place.values);
    free(is_wanted);
}

static h5reader_selection *select_box(const array *of, const box *part) {
    h5reader_selection *axes[MOST_AXES] = {0};
    int named = of->axis_count;
    while (named > 1 && part->count[named - 1] == of->shape[named - 1]) {
        named--;
    }
    for (int axis = 0; axis < named; axis++) {
        h5reader_range range = {part->start[axis], part->start[axis] + part->count[axis]};
        axes[axis] = h5reader_select_ranges(&range, 1);
    }
    if (named == 1) {
        return axes[0];
    }
    h5reader_selection *product = h5reader_select_product(axes, (size_t)named);
    for (int axis = 0; axis < named; axis++) {
        h5reader_selection_free(axes[axis]);
    }
    return product;
}

static void read_and_free(const workload *work, h5reader_selection *selection, char *out,
                          size_t bytes) {
    require(h5reader_read_selection(work->opened.dataset, selection, H5READER_NATIVE, out, bytes) ==
            H5READER_OK);
    h5reader_selection_free(selection);
}

/* The first corner of each box; to free. */
static uint64_t *list_corners(const workload *work) {
    size_t axis_count = (size_t)work->data.axis_count;
    uint64_t *corners = allocate(work->box_count * axis_count, sizeof *corners);
    for (size_t index = 0; index < work->box_count * axis_count; index++) {
        corners[index] = work->boxes[index / axis_count].start[index % axis_count];
    }
    return corners;
}

static h5reader_selection *select_all_boxes(const workload *work) {
    if (work->called == AS_POINTS) {
        uint64_t *corners = list_corners(work);
        h5reader_selection *points =
            h5reader_select_points(corners, work->box_count, (size_t)work->data.axis_count);
        free(corners);
        return points;
    }
    h5reader_selection **parts = allocate(work->box_count, sizeof(h5reader_selection *));
    for (size_t index = 0; index < work->box_count; index++) {
        parts[index] = select_box(&work->data, &work->boxes[index]);
    }
    h5reader_selection *joined = h5reader_select_union(parts, work->box_count);
    for (size_t index = 0; index < work->box_count; index++) {
        h5reader_selection_free(parts[index]);
    }
    free((void *)parts);
    return joined;
}

static void read_with_h5reader(const workload *work) {
    if (work->called == AS_POINTS || work->called == AS_UNION) {
        read_and_free(work, select_all_boxes(work), work->out, work->by_box.bytes);
        return;
    }
    for (size_t index = 0; index < work->box_count; index++) {
        read_and_free(work, select_box(&work->data, &work->boxes[index]),
                      work->out + index * work->box_bytes, work->box_bytes);
    }
}

static void read_spaces(const workload *work, hid_t memory, hid_t space, void *out) {
    hid_t dataset = work->opened.plain_dataset;
    hid_t type = array_type(&work->data);
    if (work->opened.reader) {
        require(h5reader_read_hdf5(work->opened.reader, dataset, type, memory, space, out) ==
                H5READER_OK);
    } else {
        checked(H5Dread(dataset, type, memory, space, H5P_DEFAULT, out));
    }
}

/* The memory has the box's own shape: with any other, HDF5 would map the elements one by one. */
static bool read_each_box(const workload *work, double deadline) {
    hid_t space = checked(H5Dget_space(work->opened.plain_dataset));
    hid_t memory = checked(H5Screate_simple(work->data.axis_count, work->boxes->count, NULL));
    size_t index = 0;
    for (; index < work->box_count && (index % 16 != 0 || now_seconds() < deadline); index++) {
        const box *part = &work->boxes[index];
        checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, part->start, NULL, part->count, NULL));
        read_spaces(work, memory, space, work->out + index * work->box_bytes);
    }
    H5Sclose(memory);
    H5Sclose(space);
    return index == work->box_count;
}

/* Joins by halves, which is much faster than one by one. */
static hid_t join_boxes(const array *of, const box *boxes, size_t count) {
    if (count == 1) {
        hid_t space = checked(H5Screate_simple(of->axis_count, of->shape, NULL));
        checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, boxes->start, NULL, boxes->count, NULL));
        return space;
    }
    return join_and_close(join_boxes(of, boxes, count / 2),
                          join_boxes(of, boxes + count / 2, count - count / 2));
}

static hid_t select_corners(const workload *work) {
    hid_t space = checked(H5Dget_space(work->opened.plain_dataset));
    uint64_t *corners = list_corners(work);
    checked(H5Sselect_elements(space, H5S_SELECT_SET, work->box_count, (const hsize_t *)corners));
    free(corners);
    return space;
}

static void read_packed_and_close(const workload *work, hid_t space) {
    hsize_t size = (hsize_t)checked(H5Sget_select_npoints(space));
    hid_t memory = checked(H5Screate_simple(1, &size, NULL));
    read_spaces(work, memory, space, work->out);
    H5Sclose(memory);
    H5Sclose(space);
}

static void read_boxes(void *context, trial *run) {
    workload *work = context;
    work->expected = &work->by_box;
    if (work->called == AS_DATASPACE && !uses_method(run->reader, "ranges")) {
        /* Into the same places of a whole array, which HDF5 fills much faster than a packed one. */
        read_spaces(work, H5S_ALL, work->joined, work->out);
        work->expected = &work->by_place;
    } else if (run->options && !work->by_handles) {
        read_with_h5reader(work);
    } else if (run->options || uses_method(run->reader, "ranges")) {
        run->gave_up = !read_each_box(work, run->deadline);
    } else if (uses_method(run->reader, "points")) {
        read_packed_and_close(work, select_corners(work));
    } else if (uses_method(run->reader, "union") && work->by_place.bytes > 0) {
        read_packed_and_close(work, join_boxes(&work->data, work->boxes, work->box_count));
        work->expected = &work->by_place;
    } else if (is_named(run->reader, "direct")) {
        run->statistics.threads = read_direct_chunks(work->direct, &(picks){0}, (void *)work->out);
    } else {
        die("this workload has no reader named %s", run->reader);
    }
}

static void begin_run(void *context, trial *run) {
    workload *work = context;
    if (work->by_handles && run->options) {
        work->opened = open_for_run(work->path, &(trial){.reader = "union"});
        work->opened.reader = h5reader_create(run->options);
    } else {
        work->opened = open_for_run(work->path, run);
    }
    if (is_named(run->reader, "direct") && work->direct == NULL) {
        work->direct = find_direct_chunks(work->path, work->opened.plain_dataset, work->data.codec);
    }
    if (work->called == A_CALL_EACH_AGAIN) {
        run->deadline = INFINITY;
        read_boxes(work, run);
        memset(work->out, 0, work->by_box.bytes);
    }
}

static void end_run(void *context, trial *run) {
    const workload *work = context;
    close_after_run(&work->opened, run);
}

static bool is_right(void *context) {
    const workload *work = context;
    return memcmp(work->out, work->expected->values, work->expected->bytes) == 0;
}

static void measure(const settings *with, const recipe *made) {
    workload work = {.data = *made->data, .called = made->called, .by_handles = made->by_handles};
    work.data.shape[0] = scaled(with, work.data.shape[0]);
    if (!is_named(work.data.codec, "gzip")) {
        register_codec(work.data.codec);
    }
    work.path = array_file(with, &work.data);
    place_boxes(&work, made);
    expect_values(&work, made->placed == ANYWHERE);
    size_t out_bytes =
        work.by_box.bytes > work.by_place.bytes ? work.by_box.bytes : work.by_place.bytes;
    work.out = allocate(out_bytes, 1);
    if (work.called == AS_DATASPACE) {
        work.joined = join_boxes(&work.data, work.boxes, work.box_count);
    }
    run_contest(with, &(contest){.path = work.path,
                                 .units = work.box_count,
                                 .context = &work,
                                 .out = work.out,
                                 .out_bytes = out_bytes,
                                 .open = begin_run,
                                 .read = read_boxes,
                                 .close = end_run,
                                 .is_right = is_right});
    if (work.called == AS_DATASPACE) {
        H5Sclose(work.joined);
    }
    free_direct_chunks(work.direct);
    free(work.out);
    free(work.by_place.values);
    free(work.by_box.values);
    free(work.boxes);
    free(work.path);
}

bool run_boxes(const settings *with) {
    for (size_t index = 0; index < LENGTH_OF(known); index++) {
        if (is_named(with->workload, known[index].name)) {
            measure(with, &known[index]);
            return true;
        }
    }
    return false;
}
