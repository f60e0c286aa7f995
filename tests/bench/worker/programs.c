/* Parallel HDF5 programs that know nothing of h5reader. The driver runs each with and without the
 * preload library. Their one reader is "collective", timed from H5Fopen to H5Fclose. */
#include "arrays.h"
#include "parallel.h"
#include "team.h"
#include "workloads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { AXES = 3, MESH_SIDE = 128, MESH_CHUNK = 32, GHOST_CELLS = 2 };
enum { PARTICLES = 2097152, PARTICLE_COLUMNS = 8, STRIDE = 64, STRIDED_BLOCK = 16 };

typedef struct {
    double position[AXES];
    float mass;
    int64_t id;
    int16_t kind;
} particle;

/* The same H5Dread of each of a file's datasets, into one part of `out` after another. */
typedef struct {
    char *path;
    size_t dataset_count;
    hid_t type, memory_space, file_space;
    char *out, *expected;
    size_t bytes_a_dataset;
} program;

/* Whatever the read leaves alone keeps the contest's poison. */
static void make_room(program *p, size_t dataset_count, size_t bytes_a_dataset) {
    p->dataset_count = dataset_count;
    p->bytes_a_dataset = bytes_a_dataset;
    p->out = allocate(dataset_count, bytes_a_dataset);
    p->expected = allocate(dataset_count, bytes_a_dataset);
    memset(p->expected, POISON, dataset_count * bytes_a_dataset);
}

static hid_t select_box(int axis_count, const hsize_t *shape, const hsize_t *start,
                        const hsize_t *count) {
    hid_t space = checked(H5Screate_simple(axis_count, shape, NULL));
    checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL));
    return space;
}

/* ---- A block of a mesh, into the interior of an array with ghost cells ---- */

static void prepare_mesh(const settings *with, program *p, const char *codec) {
    hsize_t side = 2 * (hsize_t)ceil(MESH_SIDE * cbrt(with->scale) / 2);
    hsize_t chunk = codec != NULL ? MESH_CHUNK : 0;
    array mesh = {codec != NULL ? "gzip-mesh" : "mesh",
                  VALUES_NORMAL_FLOATS,
                  true,
                  AXES,
                  {side, side, side},
                  {chunk, chunk, chunk},
                  codec};
    p->path = array_file(with, &mesh);
    array padded = mesh;
    box own = {0};
    box interior = {0};
    for (unsigned axis = 0; axis < AXES; axis++) {
        own.start[axis] = ((unsigned)team_rank() >> axis & 1U) * side / 2;
        own.count[axis] = interior.count[axis] = side / 2;
        interior.start[axis] = GHOST_CELLS;
        padded.shape[axis] = side / 2 + 2 * (hsize_t)GHOST_CELLS;
    }
    box whole = whole_box(&padded);
    make_room(p, 1, box_size(&padded, &whole) * sizeof(double));
    for (uint64_t cell = 0; cell < box_size(&mesh, &own); cell++) {
        put_value(&mesh, place_in_array(&mesh, &own, cell),
                  p->expected + place_in_array(&padded, &interior, cell) * sizeof(double));
    }
    p->type = H5Tcopy(H5T_NATIVE_DOUBLE);
    p->file_space = select_box(AXES, mesh.shape, own.start, own.count);
    p->memory_space = select_box(AXES, padded.shape, interior.start, interior.count);
}

/* ---- Short blocks at a stride from the rank's part of each column, as h5bench reads them ---- */

static void prepare_strided(const settings *with, program *p) {
    hsize_t blocks = scaled(with, PARTICLES / STRIDE / (uint64_t)team_size());
    hsize_t length = blocks * STRIDE * (hsize_t)team_size();
    table columns = {
        "particle-columns", VALUES_UNIFORM_FLOATS, PARTICLE_COLUMNS, 0, length, 0, NULL};
    p->path = table_file(with, &columns);
    hsize_t start = blocks * STRIDE * (hsize_t)team_rank();
    hsize_t size = blocks * STRIDED_BLOCK;
    make_room(p, PARTICLE_COLUMNS, size * ELEMENT_BYTES);
    for (uint64_t place = 0; place < PARTICLE_COLUMNS * size; place++) {
        uint64_t row = start + place % size / STRIDED_BLOCK * STRIDE + place % STRIDED_BLOCK;
        uint32_t value = value_at(columns.values, place / size, row);
        memcpy(p->expected + place * sizeof value, &value, sizeof value);
    }
    p->type = H5Tcopy(H5T_NATIVE_FLOAT);
    p->memory_space = checked(H5Screate_simple(1, &size, NULL));
    p->file_space = checked(H5Screate_simple(1, &length, NULL));
    checked(H5Sselect_hyperslab(p->file_space, H5S_SELECT_SET, &start, (hsize_t[]){STRIDE}, &blocks,
                                (hsize_t[]){STRIDED_BLOCK}));
}

/* ---- The rank's part of packed records, into a struct with padding ---- */

static hid_t particle_type(void) {
    static const char *const axes[AXES] = {"x", "y", "z"};
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(particle));
    for (size_t axis = 0; axis < AXES; axis++) {
        checked(H5Tinsert(type, axes[axis], axis * sizeof(double), H5T_NATIVE_DOUBLE));
    }
    checked(H5Tinsert(type, "mass", offsetof(particle, mass), H5T_NATIVE_FLOAT));
    checked(H5Tinsert(type, "id", offsetof(particle, id), H5T_NATIVE_INT64));
    checked(H5Tinsert(type, "kind", offsetof(particle, kind), H5T_NATIVE_INT16));
    return type;
}

static void make_particles(particle *out, uint64_t first, uint64_t count) {
    for (uint64_t id = first; id < first + count; id++, out++) {
        for (int axis = 0; axis < AXES; axis++) {
            out->position[axis] = (double)id / (axis + 2);
        }
        out->mass = (float)(id % 1000);
        out->id = (int64_t)id;
        out->kind = (int16_t)(id % 7);
    }
}

static void write_particles(const char *path, const void *context) {
    hsize_t count = *(const hsize_t *)context;
    particle *all = allocate(count, sizeof *all);
    make_particles(all, 0, count);
    hid_t padded = particle_type();
    hid_t packed = H5Tcopy(padded);
    checked(H5Tpack(packed));
    hid_t file = checked(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t space = H5Screate_simple(1, &count, NULL);
    hid_t dataset = checked(
        H5Dcreate2(file, column_names[0], packed, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Dwrite(dataset, padded, H5S_ALL, H5S_ALL, H5P_DEFAULT, all));
    checked(H5Dclose(dataset));
    H5Sclose(space);
    H5Tclose(packed);
    H5Tclose(padded);
    checked(H5Fclose(file));
    free(all);
}

static void prepare_records(const settings *with, program *p) {
    hsize_t count = scaled(with, PARTICLES / (uint64_t)team_size());
    hsize_t length = count * (hsize_t)team_size();
    hsize_t start = count * (hsize_t)team_rank();
    p->path = cached_file(with, "particle-records", length, write_particles, &length);
    make_room(p, 1, count * sizeof(particle));
    make_particles((particle *)(void *)p->expected, start, count);
    p->type = particle_type();
    p->memory_space = checked(H5Screate_simple(1, &count, NULL));
    p->file_space = select_box(1, &length, &start, &count);
}

static void read_datasets(void *context, trial *run) {
    const program *p = context;
    hid_t file = open_on_every_rank(run->reader, p->path);
    for (size_t index = 0; index < p->dataset_count; index++) {
        hid_t dataset = checked(H5Dopen2(file, column_names[index], H5P_DEFAULT));
        hid_t transfer = transfer_list_for(dataset);
        checked(H5Dread(dataset, p->type, p->memory_space, p->file_space, transfer,
                        p->out + index * p->bytes_a_dataset));
        H5Pclose(transfer);
        H5Dclose(dataset);
    }
    H5Fclose(file);
}

static bool is_right(void *context) {
    const program *p = context;
    return memcmp(p->out, p->expected, p->dataset_count * p->bytes_a_dataset) == 0;
}

static void prepare_plain_mesh(const settings *with, program *p) {
    prepare_mesh(with, p, NULL);
}

static void prepare_gzip_mesh(const settings *with, program *p) {
    prepare_mesh(with, p, "gzip");
}

static const struct {
    const char *name;
    void (*prepare)(const settings *with, program *p);
} known[] = {{"mesh", prepare_plain_mesh},
             {"gzip-mesh", prepare_gzip_mesh},
             {"strided", prepare_strided},
             {"records", prepare_records}};

bool run_programs(const settings *with) {
    size_t index = 0;
    while (!is_named(with->workload, known[index].name)) {
        if (++index == LENGTH_OF(known)) {
            return false;
        }
    }
    team_start();
    program p = {0};
    known[index].prepare(with, &p);
    run_contest(with, &(contest){.path = p.path,
                                 .units = p.dataset_count,
                                 .context = &p,
                                 .out = p.out,
                                 .out_bytes = p.dataset_count * p.bytes_a_dataset,
                                 .read = read_datasets,
                                 .is_right = is_right});
    H5Sclose(p.file_space);
    H5Sclose(p.memory_space);
    H5Tclose(p.type);
    free(p.expected);
    free(p.out);
    free(p.path);
    return true;
}
