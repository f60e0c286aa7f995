#include "wave.h"

#include <hdf5.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A `count` of 0 makes a scalar. */
static bool put(hid_t object, const char *name, hid_t type, hsize_t count, const void *values) {
    const hid_t space = count > 0 ? H5Screate_simple(1, &count, NULL) : H5Screate(H5S_SCALAR);
    const hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    const bool ok = attribute >= 0 && H5Awrite(attribute, type, values) >= 0;
    H5Sclose(space);
    return attribute >= 0 && H5Aclose(attribute) >= 0 && ok;
}

static bool put_number(hid_t object, const char *name, double value) {
    return put(object, name, H5T_NATIVE_DOUBLE, 0, &value);
}

static bool put_vector(hid_t object, const char *name, hsize_t count, const double *values) {
    return put(object, name, H5T_NATIVE_DOUBLE, count, values);
}

/* openPMD asks for strings of fixed length. */
static bool put_strings(hid_t object, const char *name, size_t bytes, hsize_t count,
                        const char *strings) {
    const hid_t type = H5Tcopy(H5T_C_S1);
    const bool ok = H5Tset_size(type, bytes) >= 0 && put(object, name, type, count, strings);
    H5Tclose(type);
    return ok;
}

static bool put_text(hid_t object, const char *name, const char *text) {
    return put_strings(object, name, strlen(text) + 1, 0, text);
}

static bool describe_series(hid_t file) {
    return put_text(file, "openPMD", "1.1.0") &&
           put(file, "openPMDextension", H5T_NATIVE_UINT32, 0, &(uint32_t){0}) &&
           put_text(file, "basePath", "/data/%T/") && put_text(file, "meshesPath", "meshes/") &&
           put_text(file, "iterationEncoding", "groupBased") &&
           put_text(file, "iterationFormat", "/data/%T/");
}

static bool describe_step(hid_t file, const char *path, uint64_t step) {
    const hid_t group = H5Gopen2(file, path, H5P_DEFAULT);
    return put_number(group, "time", (double)step) && put_number(group, "dt", 1) &&
           put_number(group, "timeUnitSI", 1e-15) && H5Gclose(group) >= 0;
}

static bool describe_record(hid_t file, const char *path, bool fortran) {
    static const double volts_a_metre[7] = {1, 1, -3, -1};
    const hid_t record = H5Gopen2(file, path, H5P_DEFAULT);
    return put_strings(record, "axisLabels", sizeof "z", WAVE_AXES,
                       fortran ? "x\0y\0z" : "z\0y\0x") &&
           put_text(record, "geometry", "cartesian") &&
           put_text(record, "dataOrder", fortran ? "F" : "C") &&
           put_vector(record, "gridSpacing", WAVE_AXES, (double[]){1, 1, 1}) &&
           put_vector(record, "gridGlobalOffset", WAVE_AXES, (double[]){0, 0, 0}) &&
           put_number(record, "gridUnitSI", 1e-6) && put_number(record, "timeOffset", 0) &&
           put_vector(record, "unitDimension", 7, volts_a_metre) && H5Gclose(record) >= 0;
}

static bool write_component(hid_t file, const char *path, const uint64_t *shape, uint64_t step) {
    const hsize_t extents[WAVE_AXES] = {shape[0], shape[1], shape[2]};
    const size_t cells = shape[0] * shape[1] * shape[2];
    double *values = calloc(cells, sizeof *values);
    if (values == NULL) {
        perror(path);
        return false;
    }
    for (size_t cell = 0; cell < cells; cell++) {
        values[cell] = sin(0.01 * ((double)cell - (double)step));
    }
    const hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    const hid_t space = H5Screate_simple(WAVE_AXES, extents, NULL);
    const hid_t dataset =
        H5Dcreate2(file, path, H5T_NATIVE_DOUBLE, space, links, H5P_DEFAULT, H5P_DEFAULT);
    const bool ok =
        H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0 &&
        put_vector(dataset, "position", WAVE_AXES, (double[]){0, 0, 0.5}) &&
        put_number(dataset, "unitSI", 1e9) && H5Dclose(dataset) >= 0;
    H5Sclose(space);
    H5Pclose(links);
    free(values);
    return ok;
}

static bool write_step(hid_t file, const wave_options *options, uint64_t step) {
    char group[32];
    char record[48];
    char component[64];
    snprintf(group, sizeof group, "/data/%" PRIu64, step);
    snprintf(record, sizeof record, "%s/meshes/E", group);
    snprintf(component, sizeof component, "%s/x", record);
    return write_component(file, component, options->shape, step) &&
           describe_record(file, record, options->fortran_order) &&
           describe_step(file, group, step);
}

bool write_wave(const char *path, const wave_options *options) {
    const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    bool ok = file >= 0 && describe_series(file);
    for (uint64_t i = 0; ok && i < options->step_count; i++) {
        ok = write_step(file, options, i * WAVE_STEP_INTERVAL);
    }
    return file >= 0 && H5Fclose(file) >= 0 && ok;
}
