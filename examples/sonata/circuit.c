#include "circuit_table.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const char *refusal(const circuit_options *options) {
    if (options->cells < 1 || options->cells > 100000000) {
        return "a circuit has from 1 to 100,000,000 cells";
    }
    if (options->synapses_per_cell > 1000000) {
        return "a cell has at most 1,000,000 synapses";
    }
    if (options->chunk_rows > 100000000) {
        return "a chunk has at most 100,000,000 rows";
    }
    if (options->gzip_level > 9) {
        return "the gzip level is at most 9";
    }
    return options->gzip_level > 0 && options->chunk_rows == 0 ? "gzip needs chunks" : NULL;
}

static const char *write_file(const char *path, const circuit_options *options) {
    errno = 0;
    circuit_writer writer = {options, H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT),
                             false};
    if (writer.file >= 0) {
        errno = 0;
        circuit_write_cells(&writer);
        circuit_write_synapses(&writer);
        if (H5Fclose(writer.file) >= 0 && !writer.failed) {
            return NULL;
        }
    }
    return errno != 0 ? strerror(errno) : "HDF5 failed";
}

bool write_circuit(const char *path, const circuit_options *options) {
    const char *problem = refusal(options);
    if (problem == NULL) {
        H5E_BEGIN_TRY {
            problem = write_file(path, options);
        }
        H5E_END_TRY;
    }
    if (problem != NULL) {
        fprintf(stderr, "cannot write the circuit %s: %s\n", path, problem);
    }
    return problem == NULL;
}
