#include "fixtures.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

h5reader_series *try_series(const char *path, const h5reader_series_options *options) {
    h5reader *reader = test_reader("backend=auto");
    h5reader_series *series = h5reader_open_series(reader, path, options);
    h5reader_destroy(reader);
    return series;
}

h5reader_series *test_series(const char *path, const h5reader_series_options *options) {
    h5reader_series *series = try_series(path, options);
    assert_made(series);
    return series;
}

double number_at(const h5reader_series *series, int64_t step, const char *object,
                 const char *name) {
    double number = 0;
    assert_ok(h5reader_read_step_value(series, step, object, name, H5READER_FLOAT64, &number,
                                       sizeof number));
    return number;
}

h5reader_step_value_info info_at(const h5reader_series *series, int64_t step, const char *object,
                                 const char *name) {
    h5reader_step_value_info info = {0};
    assert_ok(h5reader_describe_step_value(series, step, object, name, &info, sizeof info));
    return info;
}

bool varies(const h5reader_series *series, const char *object, const char *name) {
    bool answer = false;
    assert_ok(h5reader_series_varies(series, object, name, &answer));
    return answer;
}

int64_t step_near(const h5reader_series *series, double time) {
    int64_t step = -1;
    assert_ok(h5reader_find_step(series, time, &step));
    return step;
}

h5reader_status status_at(const h5reader_series *series, int64_t step, const char *object,
                          const char *name) {
    double numbers[MESH_CELLS];
    return h5reader_read_step_value(series, step, object, name, H5READER_FLOAT64, numbers,
                                    sizeof numbers);
}

void assert_text_at(const h5reader_series *series, int64_t step, const char *object,
                    const char *name, const char *expected) {
    char *strings[8] = {0};
    assert_ok(h5reader_read_step_value(series, step, object, name, H5READER_STRING, (void *)strings,
                                       sizeof strings));
    char joined[256] = "";
    for (size_t i = 0; i < COUNT_OF(strings) && strings[i] != NULL; i++) {
        size_t used = strlen(joined);
        snprintf(joined + used, sizeof joined - used, "%s%s", i > 0 ? " " : "", strings[i]);
    }
    h5reader_free_strings(strings, COUNT_OF(strings));
    assert_string_equal(joined, expected);
}

void assert_steps(const h5reader_series *series, const char *layout, const int64_t *steps,
                  size_t count) {
    const h5reader_series_info *info = h5reader_describe_series(series);
    assert_string_equal(info->layout, layout);
    assert_int_equal(info->step_count, count);
    assert_memory_equal(info->steps, steps, count * sizeof *steps);
}

double dataset_element(h5reader_series *series, int64_t step, const char *object, size_t place) {
    h5reader_dataset *dataset = h5reader_open_step_dataset(series, step, object);
    assert_made(dataset);
    size_t size = h5reader_describe(dataset)->size;
    assert_that(place < size, "'%s' has only %zu elements", object, size);
    double *values = test_allocate(size, sizeof *values);
    h5reader_selection *all = h5reader_select_all();
    assert_ok(
        h5reader_read_selection(dataset, all, H5READER_FLOAT64, values, size * sizeof *values));
    double element = values[place];
    h5reader_selection_free(all);
    free(values);
    h5reader_close_dataset(dataset);
    return element;
}

void write_number(hid_t parent, const char *object, const char *name, double value) {
    htri_t exists = 0;
    H5E_BEGIN_TRY {
        exists = H5Oexists_by_name(parent, object, H5P_DEFAULT);
    }
    H5E_END_TRY;
    if (exists <= 0) {
        write_group(parent, object);
    }
    write_attribute(parent, object, name, H5T_NATIVE_DOUBLE, SCALAR, &value);
}

static void write_counting(hid_t parent, const char *name, hsize_t rows, double first) {
    double *values = test_allocate(rows * MESH_CELLS, sizeof *values);
    for (size_t i = 0; i < rows * MESH_CELLS; i++) {
        values[i] = first + (double)i;
    }
    write_dataset(parent, name, H5T_NATIVE_DOUBLE, 2, (hsize_t[]){rows, MESH_CELLS}, H5P_DEFAULT,
                  values);
    free(values);
}

const int64_t openpmd_steps[OPENPMD_STEP_COUNT] = {3, 20, 100};

hid_t create_openpmd(const char *path) {
    hid_t file = create_file(path);
    write_string_attribute(file, "/", "openPMD", "1.1.0");
    write_string_attribute(file, "/", "basePath", "/data/%T/");
    write_string_attribute(file, "/", "author", "nobody");
    return file;
}

void write_openpmd_step(hid_t file, int64_t step) {
    char path[32];
    snprintf(path, sizeof path, "/data/%lld", (long long)step);
    write_number(file, path, "time", (double)step / 2);
    write_number(file, path, "timeUnitSI", 4);
    write_number(file, path, "dt", 0.5);
    if (step != 20) {
        write_number(file, path, "checkpoint", 1);
    }
    hid_t group = H5Gopen2(file, path, H5P_DEFAULT);
    write_counting(group, "meshes/E/x", 1, (double)step);
    write_vector(group, "energy", H5T_NATIVE_INT64, 1, &(int64_t){-step});
    write_attribute(group, "meshes/E", "unitDimension", H5T_NATIVE_DOUBLE, 7,
                    (double[7]){1, 1, -3, -1});
    hid_t label = string_type(2);
    write_attribute(group, "meshes/E", "axisLabels", label, 2, "y\0x");
    H5Tclose(label);
    H5Gclose(group);
}

void write_openpmd(const char *path) {
    hid_t file = create_openpmd(path);
    for (size_t i = 0; i < OPENPMD_STEP_COUNT; i++) {
        write_openpmd_step(file, openpmd_steps[i]);
    }
    close_file(file);
}

const char *openpmd_files(const char *name) {
    for (size_t i = 0; test_rank() == 0 && i < OPENPMD_STEP_COUNT; i++) {
        hid_t file = create_openpmd(scratch_path("%s_%06d.h5", name, (int)openpmd_steps[i]));
        write_openpmd_step(file, openpmd_steps[i]);
        close_file(file);
    }
    test_barrier();
    return scratch_path("%s_%%06T.h5", name);
}

static void write_increment(hid_t file, const char *name, double increment, double offset) {
    write_dataset(file, name, H5T_NATIVE_DOUBLE, 0, NULL, H5P_DEFAULT, &increment);
    write_number(file, name, "offset", offset);
}

void write_h5md(const char *path) {
    hid_t file = create_file(path);
    write_number(file, "h5md", "version", 1);
    write_counting(file, "particles/position/value", 4, 0);
    write_vector(file, "particles/position/step", H5T_NATIVE_INT, 4, (int[]){0, 10, 20, 30});
    write_vector(file, "particles/position/time", H5T_NATIVE_FLOAT, 4, (float[]){0, 1, 2, 3});
    write_string_attribute(file, "particles/position/value", "unit", "nm");

    write_vector(file, "observables/energy/value", H5T_NATIVE_INT, 3, (int[]){-1, -2, -3});
    write_increment(file, "observables/energy/step", 15, 10);
    write_increment(file, "observables/energy/time", 1.5, 1);

    write_vector(file, "observables/volume/value", H5T_NATIVE_INT, 6, (int[]){8, 8, 8, 8, 8, 8});
    write_vector(file, "observables/volume/step", H5T_NATIVE_INT, 6,
                 (int[]){40, 0, 10, 20, 25, 30});
    close_file(file);
}
