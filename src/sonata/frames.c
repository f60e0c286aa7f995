/* Reading a report: one batch, of the values in two dimensions and of the element ids. */
#include "base/ranges.h"
#include "sonata/node_ids.h"
#include "sonata/report.h"

#include <float.h>
#include <math.h>

enum { TIME_AXIS, ELEMENT_AXIS, AXES };

typedef struct {
    double start, stop;
    bool includes_stop;
} time_window;

/* How many frames come before `time` or, if `inclusive`, up to it. Rounding must not move a frame
 * across a window's edge: 0.1 + 0.2 is frame 3 of a step of 0.1, although it is the larger number.
 */
static uint64_t frames_before(const h5reader_report_info *info, double time, bool inclusive) {
    const double exact = (time - info->start) / info->step;
    const double slack =
        fmin(0.5, 1e-6 + 4 * DBL_EPSILON * (fabs(time) + fabs(info->start)) / info->step);
    const double count = inclusive ? floor(exact + slack) + 1 : ceil(exact - slack);
    return count < (double)info->frame_count ? (uint64_t)fmax(count, 0) : info->frame_count;
}

static h5reader_selection *select_frames(const h5reader_report_info *info, time_window window,
                                         uint64_t stride, h5reader_frames *frames) {
    const uint64_t first = frames_before(info, window.start, false);
    const uint64_t past = frames_before(info, window.stop, window.includes_stop);
    frames->frame_count = past > first ? (past - first - 1) / stride + 1 : 0;
    frames->times = allocate_zeroed(frames->frame_count, sizeof *frames->times);
    if (frames->times == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < frames->frame_count; i++) {
        frames->times[i] = info->start + (double)(first + i * stride) * info->step;
    }
    return h5reader_select_strided(first, past, stride);
}

static h5reader_status list_nodes(const h5reader_report_info *info, const h5reader_selection *nodes,
                                  h5reader_frames *frames) {
    frames->node_ids = sonata_list_ids(nodes, info->node_count, &frames->node_count);
    if (frames->node_ids == NULL) {
        return sonata_made(frames->node_ids);
    }
    if (h5reader_selection_size(nodes) == H5READER_SIZE_UNKNOWN) {
        memcpy(frames->node_ids, info->node_ids, info->node_count * sizeof *info->node_ids);
    }
    frames->offsets = allocate_zeroed(frames->node_count + 1, sizeof *frames->offsets);
    return sonata_made(frames->offsets);
}

static h5reader_selection *select_elements(const h5reader_report *report,
                                           const h5reader_selection *nodes,
                                           h5reader_frames *frames) {
    buffer ranges = {0};
    h5reader_status status = list_nodes(&report->info, nodes, frames);
    for (size_t i = 0; status == H5READER_OK && i < frames->node_count; i++) {
        const h5reader_range elements = sonata_report_elements(report, frames->node_ids[i]);
        frames->element_count += elements.end - elements.begin;
        frames->offsets[i + 1] = frames->element_count;
        status = append_range(&ranges, elements.begin, elements.end);
    }
    return finish_ranges(&ranges, status);
}

static h5reader_status read_values(sonata_call *call, const h5reader_report *report,
                                   h5reader_selection *const *axes, h5reader_frames *frames) {
    const size_t size = h5reader_type_size(frames->type);
    h5reader_selection *block = h5reader_select_product(axes, AXES);
    const uint64_t count = h5reader_selection_size(block);
    frames->values = block != NULL ? allocate_zeroed(count, size) : NULL;
    if (frames->values != NULL) {
        frames->element_ids = allocate_zeroed(frames->element_count, sizeof *frames->element_ids);
    }
    const h5reader_read reads[] = {
        {report->data, block, frames->type, frames->values, count * size, 0},
        {report->element_ids, axes[ELEMENT_AXIS], H5READER_UINT64, frames->element_ids,
         frames->element_count * sizeof *frames->element_ids, 0},
    };
    const h5reader_status status = frames->element_ids != NULL
                                       ? sonata_read(call, reads, LENGTH_OF(reads))
                                       : sonata_made(frames->element_ids);
    h5reader_selection_free(block);
    return status;
}

static h5reader_status check_arguments(const char *where, double start, double stop,
                                       uint64_t stride, h5reader_type type) {
    if (stride == 0) {
        return FAIL(H5READER_ERROR_ARGUMENT, "%s: the stride must be 1 or more", where);
    }
    if ((unsigned)type > H5READER_FLOAT64) {
        return FAIL(H5READER_ERROR_ARGUMENT, "%s must be read as a number type", where);
    }
    return sonata_check_window(where, start, stop);
}

static h5reader_frames *read_frames(h5reader_report *report, const h5reader_selection *nodes,
                                    time_window window, uint64_t stride, h5reader_type type) {
    if (report == NULL) {
        h5reader_fail_null("the report");
        return NULL;
    }
    const sonata_tree *tree = &report->tree;
    sonata_call call = sonata_tree_call(tree, "h5reader_read_report", true);
    h5reader_selection *axes[AXES] = {NULL, NULL};
    h5reader_frames *frames = NULL;
    if (check_arguments(tree->where, window.start, window.stop, stride, type) == H5READER_OK) {
        frames = allocate_zeroed(1, sizeof *frames);
    }
    if (frames != NULL) {
        frames->type = type;
        axes[ELEMENT_AXIS] = select_elements(report, nodes, frames);
    }
    if (axes[ELEMENT_AXIS] != NULL) {
        axes[TIME_AXIS] = select_frames(&report->info, window, stride, frames);
    }
    const h5reader_status status =
        axes[TIME_AXIS] != NULL ? read_values(&call, report, axes, frames) : sonata_made(NULL);
    h5reader_selection_free(axes[TIME_AXIS]);
    h5reader_selection_free(axes[ELEMENT_AXIS]);
    if (status != H5READER_OK) {
        sonata_agree(&call, status);
        h5reader_frames_free(frames);
        return NULL;
    }
    return frames;
}

h5reader_frames *h5reader_read_report(h5reader_report *report, const h5reader_selection *nodes,
                                      double start, double stop, uint64_t stride,
                                      h5reader_type type) {
    return read_frames(report, nodes, (time_window){start, stop, false}, stride, type);
}

h5reader_frames *h5reader_read_report_inclusive(h5reader_report *report,
                                                const h5reader_selection *nodes, double start,
                                                double stop, uint64_t stride, h5reader_type type) {
    return read_frames(report, nodes, (time_window){start, stop, true}, stride, type);
}

void h5reader_frames_free(h5reader_frames *frames) {
    if (frames != NULL) {
        free(frames->times);
        free(frames->node_ids);
        free(frames->offsets);
        free(frames->element_ids);
        free(frames->values);
        free(frames);
    }
}
