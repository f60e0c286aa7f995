/* Registers a codec, and sums a dataset that needs it:  sum_differences FILE DATASET
 *
 * The filter is an invented one. It stores each byte as its difference from the byte some distance
 * before it, and its one parameter is that distance. Smooth data then compresses better. */
#include <h5reader/codec.h>

#include <stdio.h>
#include <stdlib.h>

enum { DIFFERENCES_FILTER = 305 };

static h5reader_codec_ability examine(void *context, const unsigned *parameters, size_t count) {
    (void)context;
    return count == 1 && parameters[0] > 0 ? H5READER_CODEC_DECODES_WHOLE : H5READER_CODEC_DECLINES;
}

static h5reader_status decode(void *state, const h5reader_decoding *job, h5reader_decoded *result) {
    (void)state;
    if (job->in_bytes > job->out_capacity) {
        return h5reader_fail(H5READER_ERROR_FORMAT, "it holds too many differences");
    }
    size_t distance = job->parameters[0];
    for (size_t i = 0; i < job->in_bytes; i++) {
        job->out[i] = (unsigned char)(job->in[i] + (i < distance ? 0 : job->out[i - distance]));
    }
    result->bytes = job->in_bytes;
    return H5READER_OK;
}

static bool print_sum(h5reader_dataset *dataset) {
    size_t count = h5reader_describe(dataset)->size;
    double *values = calloc(count, sizeof *values);
    h5reader_selection *all = h5reader_select_all();
    bool ok = h5reader_read_selection(dataset, all, H5READER_FLOAT64, values,
                                      count * sizeof *values) == H5READER_OK;
    double sum = 0;
    for (size_t i = 0; ok && i < count; i++) {
        sum += values[i];
    }
    if (ok) {
        printf("filters %s, sum %.17g\n", h5reader_describe(dataset)->filters, sum);
    }
    h5reader_selection_free(all);
    free(values);
    return ok;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: sum_differences FILE DATASET\n");
        return 2;
    }
    const h5reader_codec codec = {
        .struct_size = sizeof codec, .decode = decode, .examine = examine};
    h5reader_status status =
        h5reader_register_codec(DIFFERENCES_FILTER, "differences", &codec, NULL);
    h5reader *reader = status == H5READER_OK ? h5reader_create(NULL) : NULL;
    h5reader_file *file = h5reader_open_file(reader, argv[1]);
    h5reader_dataset *dataset = h5reader_open_dataset(file, argv[2]);
    bool ok = dataset != NULL && print_sum(dataset);
    if (!ok) {
        fprintf(stderr, "sum_differences: %s\n", h5reader_error_message());
    }
    h5reader_close_dataset(dataset);
    h5reader_close_file(file);
    h5reader_destroy(reader);
    return ok ? 0 : 1;
}
