/* Sums a dataset through the backend in preload.c:  sum_dataset FILE DATASET */
#include "preload.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool print_sum(h5reader_file *file, h5reader_dataset *dataset) {
    size_t count = h5reader_describe(dataset)->size;
    double *values = calloc(count, sizeof *values);
    h5reader_selection *all = h5reader_select_all();
    h5reader_statistics statistics;
    bool ok = h5reader_read_selection(dataset, all, H5READER_FLOAT64, values,
                                      count * sizeof *values) == H5READER_OK &&
              h5reader_file_statistics(file, &statistics, sizeof statistics) == H5READER_OK;
    if (ok) {
        double sum = 0;
        for (size_t i = 0; i < count; i++) {
            sum += values[i];
        }
        printf("backend %s, requests %" PRIu64 ", sum %.17g\n", h5reader_backend_name(file),
               statistics.requests, sum);
    }
    h5reader_selection_free(all);
    free(values);
    return ok;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: sum_dataset FILE DATASET\n");
        return 2;
    }
    h5reader *reader =
        preload_register(64 << 20) == H5READER_OK ? h5reader_create("backend=preload") : NULL;
    h5reader_file *file = h5reader_open_file(reader, argv[1]);
    h5reader_dataset *dataset = h5reader_open_dataset(file, argv[2]);
    bool ok = dataset != NULL && print_sum(file, dataset);
    if (!ok) {
        fprintf(stderr, "sum_dataset: %s\n", h5reader_error_message());
    }
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
    h5reader_destroy(reader);
    return ok ? 0 : 1;
}
