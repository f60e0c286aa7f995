/* Reads a time window of a report, with the nodes dealt to the ranks, and prints each node's peak:
 *
 *     mpirun -n 4 read_report REPORT.h5 [START STOP [STRIDE [POPULATION]]] */
#include "job.h"

#include <h5reader/sonata.h>

#include <inttypes.h>
#include <math.h>

static const char usage[] = "usage: read_report REPORT.h5 [START STOP [STRIDE [POPULATION]]]";

static double number(const char *text) {
    char *end = NULL;
    const double value = strtod(text, &end);
    job_require(end != text && *end == '\0', usage);
    return value;
}

static h5reader_selection *deal_nodes(const h5reader *reader, const h5reader_report_info *info) {
    const size_t ranks = (size_t)h5reader_rank_count(reader);
    uint64_t *ids = job_allocate(info->node_count / ranks + 1, sizeof *ids);
    size_t count = 0;
    for (size_t i = (size_t)h5reader_rank(reader); i < info->node_count; i += ranks) {
        ids[count++] = info->node_ids[i];
    }
    h5reader_selection *nodes = h5reader_select_indices(ids, count);
    free(ids);
    return nodes;
}

static void print_peak(const h5reader_frames *frames, size_t node) {
    const double *values = frames->values;
    size_t peak = SIZE_MAX;
    for (size_t frame = 0; frame < frames->frame_count; frame++) {
        for (size_t element = frames->offsets[node]; element < frames->offsets[node + 1];
             element++) {
            const size_t place = frame * frames->element_count + element;
            peak = peak == SIZE_MAX || values[place] > values[peak] ? place : peak;
        }
    }
    if (peak == SIZE_MAX) {
        printf("node %" PRIu64 ": no values in this window\n", frames->node_ids[node]);
    } else {
        printf("node %" PRIu64 ": peak %g in element %" PRIu64 " at time %g\n",
               frames->node_ids[node], values[peak],
               frames->element_ids[peak % frames->element_count],
               frames->times[peak / frames->element_count]);
    }
    fflush(stdout); /* whole lines, so that those of several ranks do not run together */
}

int main(int argc, char **argv) {
    job_start();
    job_require(argc >= 2 && argc != 3 && argc <= 6 && argv[1][0] != '-', usage);
    const double start = argc > 3 ? number(argv[2]) : -INFINITY;
    const double stop = argc > 3 ? number(argv[3]) : INFINITY;
    const double stride = argc > 4 ? number(argv[4]) : 1;
    job_require(stride >= 1 && stride < 1e15 && stride == (double)(uint64_t)stride,
                "the stride is a whole number of frames, 1 or more");

    h5reader *reader = make_collective_reader(MPI_COMM_WORLD, true, true);
    h5reader_file *file = h5reader_open_file(reader, argv[1]);
    h5reader_report *report = h5reader_open_report(file, argc > 5 ? argv[5] : NULL);
    require(report != NULL);
    h5reader_selection *mine = deal_nodes(reader, h5reader_describe_report(report));
    h5reader_frames *frames =
        h5reader_read_report(report, mine, start, stop, (uint64_t)stride, H5READER_FLOAT64);
    require(frames != NULL);
    for (size_t node = 0; node < frames->node_count; node++) {
        print_peak(frames, node);
    }

    h5reader_frames_free(frames);
    h5reader_selection_free(mine);
    h5reader_close_report(report);
    h5reader_close_file(file);
    h5reader_destroy(reader);
    job_finish();
    return 0;
}
