#include "small_objects.h"

#include "parallel.h"
#include "tables.h"
#include "team.h"

#include <h5reader/layer.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { NAME_CAPACITY = 64 };

static const char *const attribute_names[] = {"time",    "dt",       "timeUnitSI", "unitSI",
                                              "spacing", "gridUnit", "position",   "offset"};

static void fill(double *values, size_t count, uint64_t first) {
    for (size_t index = 0; index < count; index++) {
        values[index] = (double)(first + index) + 0.5;
    }
}

/* A dataset of `length` values from `first` on, whose attributes take the first few of them. */
static void write_object(hid_t file, const char *name, hsize_t length, uint64_t first,
                         size_t attribute_count) {
    double *values = allocate(length, sizeof *values);
    fill(values, length, first);
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    checked(H5Pset_create_intermediate_group(links, true));
    hid_t space = H5Screate_simple(1, &length, NULL);
    hid_t scalar = H5Screate(H5S_SCALAR);
    hid_t dataset =
        checked(H5Dcreate2(file, name, H5T_NATIVE_DOUBLE, space, links, H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    for (size_t index = 0; index < attribute_count; index++) {
        hid_t attribute = checked(H5Acreate2(dataset, attribute_names[index], H5T_NATIVE_DOUBLE,
                                             scalar, H5P_DEFAULT, H5P_DEFAULT));
        checked(H5Awrite(attribute, H5T_NATIVE_DOUBLE, &values[index]));
        H5Aclose(attribute);
    }
    checked(H5Dclose(dataset));
    H5Sclose(scalar);
    H5Sclose(space);
    H5Pclose(links);
    free(values);
}

static hid_t create(const char *path) {
    return checked(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
}

static void make_room(small_job *job, size_t path_count, size_t value_count) {
    job->path_count = path_count;
    job->paths = allocate(path_count, sizeof *job->paths);
    job->value_count = value_count;
    job->expected = allocate(value_count, sizeof *job->expected);
}

static h5reader_range own_part(uint64_t count) {
    uint64_t rank = (uint64_t)team_rank();
    uint64_t ranks = (uint64_t)team_size();
    return (h5reader_range){count * rank / ranks, count * (rank + 1) / ranks};
}

static h5reader_file *view_or_file(const small_job *job, h5reader_file *file) {
    return job->uses_view ? h5reader_open_view(file, "/") : h5reader_retain_file(file);
}

static void get_attributes(h5reader_file *file, const char *object, size_t count, double *out) {
    for (size_t index = 0; index < count; index++) {
        require(h5reader_read_attribute(file, object, attribute_names[index], H5READER_FLOAT64,
                                        &out[index], sizeof *out) == H5READER_OK);
    }
}

static void get_hdf5_attributes(hid_t object, size_t count, double *out) {
    for (size_t index = 0; index < count; index++) {
        hid_t attribute = checked(H5Aopen(object, attribute_names[index], H5P_DEFAULT));
        checked(H5Aread(attribute, H5T_NATIVE_DOUBLE, &out[index]));
        H5Aclose(attribute);
    }
}

/* ---- Attributes that all ranks want, as in openPMD ---- */

enum { ATTRIBUTES = LENGTH_OF(attribute_names), RECORD_LENGTH = 64 };

static const char *record_name(uint64_t record, char name[NAME_CAPACITY]) {
    snprintf(name, NAME_CAPACITY, "/meshes/record%" PRIu64, record);
    return name;
}

static void write_records(const char *path, const void *count) {
    hid_t file = create(path);
    char name[NAME_CAPACITY];
    for (uint64_t record = 0; record < *(const uint64_t *)count; record++) {
        write_object(file, record_name(record, name), RECORD_LENGTH, record * ATTRIBUTES,
                     ATTRIBUTES);
    }
    checked(H5Fclose(file));
}

static void prepare_attributes(const settings *with, small_job *job) {
    make_room(job, 1, job->count * ATTRIBUTES);
    job->paths[0] = cached_file(with, "attributes", job->count, write_records, &job->count);
    fill(job->expected, job->value_count, 0);
}

static void read_attributes(const small_job *job, trial *run) {
    h5reader_file *file = h5reader_open_file(job->reader, job->paths[0]);
    h5reader_file *view = view_or_file(job, file);
    char name[NAME_CAPACITY];
    for (uint64_t record = 0; record < job->count; record++) {
        get_attributes(view, record_name(record, name), ATTRIBUTES, job->out + record * ATTRIBUTES);
    }
    keep_statistics(run, file);
    h5reader_close_file(view);
    h5reader_close_file(file);
}

static void read_hdf5_attributes(const small_job *job, const char *reader) {
    bool broadcasts = is_named(reader, "broadcast");
    if (!broadcasts || team_rank() == 0) {
        hid_t file = open_on_every_rank(broadcasts ? "each" : reader, job->paths[0]);
        char name[NAME_CAPACITY];
        for (uint64_t record = 0; record < job->count; record++) {
            hid_t object = checked(H5Oopen(file, record_name(record, name), H5P_DEFAULT));
            get_hdf5_attributes(object, ATTRIBUTES, job->out + record * ATTRIBUTES);
            H5Oclose(object);
        }
        H5Fclose(file);
    }
    if (broadcasts) {
        team_broadcast(job->out, job->value_count * sizeof *job->out);
    }
}

const small_objects attribute_objects = {"attributes", 120, prepare_attributes, read_attributes,
                                         read_hdf5_attributes};

/* ---- Zones, of which each rank wants its own, as in CGNS ---- */

enum { FIELDS = 3, FIELD_LENGTH = 256 };

/* Fields are numbered through all zones. */
static const char *field_name(uint64_t field, char name[NAME_CAPACITY]) {
    snprintf(name, NAME_CAPACITY, "/Base/Zone%" PRIu64 "/Coordinate%c", field / FIELDS,
             "XYZ"[field % FIELDS]);
    return name;
}

static void write_zones(const char *path, const void *count) {
    hid_t file = create(path);
    char name[NAME_CAPACITY];
    for (uint64_t field = 0; field < *(const uint64_t *)count * FIELDS; field++) {
        write_object(file, field_name(field, name), FIELD_LENGTH, field * FIELD_LENGTH, 0);
    }
    checked(H5Fclose(file));
}

static uint64_t first_own_field(const small_job *job) {
    return own_part(job->count).begin * FIELDS;
}

static void prepare_zones(const settings *with, small_job *job) {
    h5reader_range own = own_part(job->count);
    make_room(job, 1, (own.end - own.begin) * FIELDS * FIELD_LENGTH);
    job->paths[0] = cached_file(with, "zones", job->count, write_zones, &job->count);
    fill(job->expected, job->value_count, first_own_field(job) * FIELD_LENGTH);
}

static void read_zones(const small_job *job, trial *run) {
    size_t count = job->value_count / FIELD_LENGTH;
    h5reader_file *file = h5reader_open_file(job->reader, job->paths[0]);
    h5reader_file *view = h5reader_open_view(file, NULL);
    h5reader_selection *all = h5reader_select_all();
    h5reader_read *reads = allocate(count, sizeof *reads);
    char name[NAME_CAPACITY];
    for (size_t index = 0; index < count; index++) {
        field_name(first_own_field(job) + index, name);
        reads[index] = (h5reader_read){.dataset = h5reader_open_dataset(view, name),
                                       .selection = all,
                                       .type = H5READER_FLOAT64,
                                       .out = job->out + index * FIELD_LENGTH,
                                       .out_bytes = FIELD_LENGTH * sizeof *job->out};
    }
    require(h5reader_read_many(file, reads, count) == H5READER_OK);
    keep_statistics(run, file);
    for (size_t index = 0; index < count; index++) {
        h5reader_close_dataset(reads[index].dataset);
    }
    free(reads);
    h5reader_selection_free(all);
    h5reader_close_file(view);
    h5reader_close_file(file);
}

static void read_hdf5_zones(const small_job *job, const char *reader) {
    hid_t file = open_on_every_rank(reader, job->paths[0]);
    char name[NAME_CAPACITY];
    for (size_t index = 0; index < job->value_count / FIELD_LENGTH; index++) {
        field_name(first_own_field(job) + index, name);
        hid_t dataset = checked(H5Dopen2(file, name, H5P_DEFAULT));
        checked(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                        job->out + index * FIELD_LENGTH));
        H5Dclose(dataset);
    }
    H5Fclose(file);
}

const small_objects zone_objects = {"zones", 512, prepare_zones, read_zones, read_hdf5_zones};

/* ---- Files, with a few attributes and the rank's part of a dataset from each ---- */

enum { FILE_ATTRIBUTES = 3, FILE_LENGTH = 32768 };

static void write_step(const char *path, const void *step) {
    hid_t file = create(path);
    write_object(file, "field", FILE_LENGTH, *(const uint64_t *)step * FILE_LENGTH,
                 FILE_ATTRIBUTES);
    checked(H5Fclose(file));
}

static double *values_of_file(const small_job *job, double *values, size_t step) {
    return values + step * (job->value_count / job->count);
}

static void prepare_files(const settings *with, small_job *job) {
    h5reader_range own = own_part(FILE_LENGTH);
    make_room(job, job->count, job->count * (FILE_ATTRIBUTES + own.end - own.begin));
    for (uint64_t step = 0; step < job->count; step++) {
        job->paths[step] = cached_file(with, "step", step, write_step, &step);
        double *expected = values_of_file(job, job->expected, step);
        fill(expected, FILE_ATTRIBUTES, step * FILE_LENGTH);
        fill(expected + FILE_ATTRIBUTES, own.end - own.begin, step * FILE_LENGTH + own.begin);
    }
}

static void read_files(const small_job *job, trial *run) {
    (void)run;
    h5reader_range own = own_part(FILE_LENGTH);
    for (size_t step = 0; step < job->count; step++) {
        double *out = values_of_file(job, job->out, step);
        h5reader_file *file = h5reader_open_file(job->reader, job->paths[step]);
        h5reader_file *view = view_or_file(job, file);
        get_attributes(view, "field", FILE_ATTRIBUTES, out);
        h5reader_dataset *field = h5reader_open_dataset(view, "field");
        require(h5reader_read_rows(field, own.begin, own.end, H5READER_FLOAT64,
                                   out + FILE_ATTRIBUTES,
                                   (own.end - own.begin) * sizeof *out) == H5READER_OK);
        h5reader_close_dataset(field);
        h5reader_close_file(view);
        h5reader_close_file(file);
    }
}

static void read_hdf5_files(const small_job *job, const char *reader) {
    h5reader_range own = own_part(FILE_LENGTH);
    picks part = pick_range(own.begin, own.end);
    selected_rows rows = {0};
    for (size_t step = 0; step < job->count; step++) {
        double *out = values_of_file(job, job->out, step);
        hid_t file = open_on_every_rank(reader, job->paths[step]);
        hid_t field = checked(H5Dopen2(file, "field", H5P_DEFAULT));
        get_hdf5_attributes(field, FILE_ATTRIBUTES, out);
        if (step == 0) {
            rows = select_rows(field, &part);
        }
        read_rows(field, &rows, H5T_NATIVE_DOUBLE, out + FILE_ATTRIBUTES);
        H5Dclose(field);
        H5Fclose(file);
    }
    close_rows(&rows);
    free_picks(&part);
}

const small_objects file_objects = {"files", 100, prepare_files, read_files, read_hdf5_files};
