/* Reading a report: one batch, of the values in two dimensions and of the element ids. */
#include "sonata/report.h"
#include "sonata/runs.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { TIME_AXIS, ELEMENT_AXIS, AXES };

static double magnitude(double value) {
    return value < 0 ? -value : value;
}

/* The first frame at or after `time`. Rounding must not move a frame across a window's edge:
 * 0.1 + 0.2 is frame 3 of a step of 0.1, although it is the larger number. */
static uint64_t first_frame_from(const h5reader_report_info *info, double time) {
    const double exact = (time - info->start) / info->step;
    if (exact > (double)info->frame_count) {
        return info->frame_count;
    }
    const double slack =
        1e-6 + 4 * DBL_EPSILON * (magnitude(time) + magnitude(info->start)) / info->step;
    const double position = exact - (slack < 0.5 ? slack : 0.5);
    if (position <= 0) {
        return 0;
    }
    const uint64_t whole = (uint64_t)position;
    return whole + ((double)whole < position);
}

static h5reader_selection *select_frames(const h5reader_report_info *info, double start,
                                         double stop, uint64_t stride, h5reader_frames *frames) {
    const uint64_t first = first_frame_from(info, start);
    const uint64_t past = first_frame_from(info, stop);
    frames->frame_count = past > first ? (past - first - 1) / stride + 1 : 0;
    frames->times = sonata_allocate(frames->frame_count, sizeof *frames->times);
    if (frames->times == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < frames->frame_count; i++) {
        frames->times[i] = info->start + (double)(first + i * stride) * info->step;
    }
    return h5reader_select_strided(sonata_min(first, past), past, stride);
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
    frames->offsets = sonata_allocate(frames->node_count + 1, sizeof *frames->offsets);
    return sonata_made(frames->offsets);
}

static h5reader_selection *select_elements(const h5reader_report *report,
                                           const h5reader_selection *nodes,
                                           h5reader_frames *frames) {
    sonata_runs runs = {0};
    h5reader_status status = list_nodes(&report->info, nodes, frames);
    for (size_t i = 0; status == H5READER_OK && i < frames->node_count; i++) {
        const h5reader_range elements = sonata_report_elements(report, frames->node_ids[i]);
        frames->element_count += elements.end - elements.begin;
        frames->offsets[i + 1] = frames->element_count;
        status = sonata_add_run(&runs, 0, elements.begin, elements.end);
    }
    h5reader_selection *selection =
        status == H5READER_OK ? sonata_select_runs(runs.items, runs.count) : NULL;
    free(runs.items);
    return selection;
}

static h5reader_status read_values(sonata_call *call, const h5reader_report *report,
                                   h5reader_selection *const *axes, h5reader_frames *frames) {
    const size_t size = h5reader_type_size(frames->type);
    h5reader_selection *block = h5reader_select_product(axes, AXES);
    const uint64_t count = h5reader_selection_size(block);
    frames->values = block != NULL ? sonata_allocate(count, size) : NULL;
    if (frames->values != NULL) {
        frames->element_ids = sonata_allocate(frames->element_count, sizeof *frames->element_ids);
    }
    const h5reader_read reads[] = {
        {report->data, block, frames->type, frames->values, count * size, 0},
        {report->element_ids, axes[ELEMENT_AXIS], H5READER_UINT64, frames->element_ids,
         frames->element_count * sizeof *frames->element_ids, 0},
    };
    const h5reader_status status = frames->element_ids != NULL
                                       ? sonata_read(call, reads, sizeof reads / sizeof *reads)
                                       : sonata_made(frames->element_ids);
    h5reader_selection_free(block);
    return status;
}

static h5reader_status check_arguments(const char *where, double start, double stop,
                                       uint64_t stride, h5reader_type type) {
    if (stride == 0) {
        return SONATA_FAIL(H5READER_ERROR_ARGUMENT, "%s: the stride must be 1 or more", where);
    }
    if ((unsigned)type > H5READER_FLOAT64) {
        return SONATA_FAIL(H5READER_ERROR_ARGUMENT, "%s must be read as a number type", where);
    }
    return sonata_check_window(where, start, stop);
}

h5reader_frames *h5reader_read_report(h5reader_report *report, const h5reader_selection *nodes,
                                      double start, double stop, uint64_t stride,
                                      h5reader_type type) {
    if (report == NULL) {
        h5reader_fail_null("the report");
        return NULL;
    }
    const sonata_source *source = &report->source;
    sonata_call call = sonata_reading_call(source->file, __func__, source->where);
    h5reader_selection *axes[AXES] = {NULL, NULL};
    h5reader_frames *frames = NULL;
    if (check_arguments(source->where, start, stop, stride, type) == H5READER_OK) {
        frames = sonata_allocate(1, sizeof *frames);
    }
    if (frames != NULL) {
        frames->type = type;
        axes[ELEMENT_AXIS] = select_elements(report, nodes, frames);
    }
    if (axes[ELEMENT_AXIS] != NULL) {
        axes[TIME_AXIS] = select_frames(&report->info, start, stop, stride, frames);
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
