#include "sonata/report.h"
#include "sonata/runs.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    h5reader_dataset *node_ids, *pointers, *time;
} report_mapping;

static h5reader_status find_datasets(h5reader_report *report, report_mapping *mapping) {
    const struct {
        const char *name, *other_name;
        size_t axis_count;
        h5reader_dataset **dataset;
    } wanted[] = {
        {"data", NULL, 2, &report->data},
        {"mapping/element_ids", NULL, 1, &report->element_ids},
        {"mapping/node_ids", NULL, 1, &mapping->node_ids},
        {"mapping/index_pointers", "mapping/index_pointer", 1, &mapping->pointers},
        {"mapping/time", NULL, 1, &mapping->time},
    };
    h5reader_status status = H5READER_OK;
    for (size_t i = 0; status == H5READER_OK && i < sizeof wanted / sizeof *wanted; i++) {
        status = sonata_require_dataset(&report->source, wanted[i].name, wanted[i].other_name,
                                        wanted[i].axis_count, wanted[i].dataset);
    }
    return status;
}

static h5reader_status measure(h5reader_report *report, const report_mapping *mapping) {
    const sonata_source *source = &report->source;
    const h5reader_dataset_info *data = h5reader_describe(report->data);
    h5reader_report_info *info = &report->info;
    info->name = source->name;
    info->frame_count = data->shape[0];
    info->element_count = data->shape[1];
    info->type = data->element->type;
    info->node_count = sonata_rows(mapping->node_ids);
    h5reader_status status = sonata_require_rows(source, report->element_ids, info->element_count);
    /* The last node's end may be left out. */
    if (status == H5READER_OK && sonata_rows(mapping->pointers) != info->node_count) {
        status = sonata_require_rows(source, mapping->pointers, info->node_count + 1);
    }
    return status == H5READER_OK ? sonata_require_rows(source, mapping->time, 3) : status;
}

/* A step of 0.1 stored as float32 is a whole frame off after 70 million. Gives the 0.1 back. */
static double as_written(double stored) {
    char text[32];
    (void)snprintf(text, sizeof text, "%.*g", FLT_DIG, stored);
    return strtof(text, NULL) == (float)stored ? strtod(text, NULL) : stored;
}

static h5reader_status set_times(h5reader_report *report, const report_mapping *mapping,
                                 const double time[3]) {
    const bool single = h5reader_describe(mapping->time)->element->type == H5READER_FLOAT32;
    h5reader_report_info *info = &report->info;
    info->start = single ? as_written(time[0]) : time[0];
    info->stop = single ? as_written(time[1]) : time[1];
    info->step = single ? as_written(time[2]) : time[2];
    if (isfinite(info->start) && isfinite(info->step) && info->step > 0) {
        return H5READER_OK;
    }
    return h5reader_fail(H5READER_ERROR_FORMAT, "%s: mapping/time starts at %g with a step of %g",
                         report->source.where, info->start, info->step);
}

static h5reader_status read_mapping(sonata_call *call, h5reader_report *report,
                                    const report_mapping *mapping) {
    const size_t count = report->info.node_count;
    report->node_ids = sonata_allocate(count, sizeof *report->node_ids);
    report->pointers =
        report->node_ids != NULL ? sonata_allocate(count + 1, sizeof(uint64_t)) : NULL;
    h5reader_selection *all = report->pointers != NULL ? h5reader_select_all() : NULL;
    if (all == NULL) {
        return sonata_made(all);
    }
    report->info.node_ids = report->node_ids;
    report->pointers[count] = report->info.element_count;
    double time[3] = {0};
    const size_t bytes = count * sizeof(uint64_t);
    const h5reader_read reads[] = {
        {mapping->node_ids, all, H5READER_UINT64, report->node_ids, bytes, 0},
        {mapping->pointers, all, H5READER_UINT64, report->pointers, bytes + sizeof(uint64_t), 0},
        {mapping->time, all, H5READER_FLOAT64, time, sizeof time, 0},
    };
    h5reader_status status = sonata_agree(call, H5READER_OK);
    if (status == H5READER_OK) {
        /* Opening is collective even where this read is not, and then its failure is local. */
        status = h5reader_read_many(call->file, reads, sizeof reads / sizeof *reads);
        if (h5reader_reads_are_collective(h5reader_file_reader(call->file))) {
            sonata_shared(call, status);
        }
    }
    h5reader_selection_free(all);
    return status == H5READER_OK ? set_times(report, mapping, time) : status;
}

static h5reader_status check_pointers(const h5reader_report *report) {
    const uint64_t *pointers = report->pointers;
    for (size_t i = 0; i < report->info.node_count; i++) {
        if (pointers[i] > pointers[i + 1] || pointers[i + 1] > report->info.element_count) {
            return h5reader_fail(H5READER_ERROR_FORMAT,
                                 "%s: the index pointers give node %" PRIu64 " the range [%" PRIu64
                                 ", %" PRIu64 "), which is not within the %" PRIu64 " elements",
                                 report->source.where, report->node_ids[i], pointers[i],
                                 pointers[i + 1], report->info.element_count);
        }
    }
    return H5READER_OK;
}

static int compare_nodes(const void *left, const void *right) {
    return sonata_compare(((const sonata_report_node *)left)->id,
                          ((const sonata_report_node *)right)->id);
}

static h5reader_status sort_nodes(h5reader_report *report) {
    const size_t count = report->info.node_count;
    size_t ascending = 1;
    while (ascending < count && report->node_ids[ascending - 1] < report->node_ids[ascending]) {
        ascending++;
    }
    if (ascending >= count) {
        return H5READER_OK;
    }
    report->sorted = sonata_allocate(count, sizeof *report->sorted);
    if (report->sorted == NULL) {
        return sonata_made(report->sorted);
    }
    for (size_t i = 0; i < count; i++) {
        report->sorted[i] = (sonata_report_node){report->node_ids[i], i};
    }
    qsort(report->sorted, count, sizeof *report->sorted, compare_nodes);
    for (size_t i = 1; i < count; i++) {
        if (report->sorted[i - 1].id == report->sorted[i].id) {
            return h5reader_fail(H5READER_ERROR_FORMAT, "%s lists node %" PRIu64 " twice",
                                 report->source.where, report->sorted[i].id);
        }
    }
    return H5READER_OK;
}

h5reader_range sonata_report_elements(const h5reader_report *report, uint64_t id) {
    const size_t count = report->info.node_count;
    size_t place = 0;
    if (report->sorted == NULL) {
        place = sonata_count_below(report->node_ids, count, id);
    } else {
        const sonata_report_node key = {.id = id};
        const sonata_report_node *found =
            bsearch(&key, report->sorted, count, sizeof key, compare_nodes);
        place = found != NULL ? found->place : count;
    }
    if (place == count || report->node_ids[place] != id) {
        return (h5reader_range){0, 0};
    }
    return (h5reader_range){report->pointers[place], report->pointers[place + 1]};
}

static h5reader_status read_units(sonata_call *call, h5reader_report *report,
                                  const report_mapping *mapping) {
    h5reader_status status =
        sonata_read_label(call, h5reader_describe(report->data)->name, "units", &report->units);
    if (status == H5READER_OK) {
        status = sonata_read_label(call, h5reader_describe(mapping->time)->name, "units",
                                   &report->time_units);
    }
    report->info.units = report->units;
    report->info.time_units = report->time_units;
    return status;
}

static h5reader_status load_report(sonata_call *call, const char *name, h5reader_report *report) {
    report_mapping mapping = {0};
    h5reader_status status =
        sonata_open_source(call, H5READER_POPULATION_REPORT, name, &report->source);
    if (status == H5READER_OK) {
        status = find_datasets(report, &mapping);
    }
    if (status == H5READER_OK) {
        status = measure(report, &mapping);
    }
    if (status == H5READER_OK) {
        status = read_units(call, report, &mapping);
    }
    if (status == H5READER_OK) {
        status = read_mapping(call, report, &mapping);
    }
    if (status == H5READER_OK) {
        status = check_pointers(report);
    }
    return status == H5READER_OK ? sort_nodes(report) : status;
}

h5reader_report *h5reader_open_report(h5reader_file *file, const char *population) {
    if (file == NULL) {
        h5reader_fail_null("the file");
        return NULL;
    }
    sonata_call call = sonata_collective_call(file, __func__, h5reader_file_path(file));
    h5reader_report *report = sonata_allocate(1, sizeof *report);
    const h5reader_status status =
        report != NULL ? load_report(&call, population, report) : sonata_made(report);
    if (sonata_agree(&call, status) != H5READER_OK) {
        h5reader_close_report(report);
        return NULL;
    }
    return report;
}

void h5reader_close_report(h5reader_report *report) {
    if (report == NULL) {
        return;
    }
    h5reader_free_strings(&report->units, 1);
    h5reader_free_strings(&report->time_units, 1);
    free(report->sorted);
    free(report->pointers);
    free(report->node_ids);
    sonata_close_source(&report->source);
    free(report);
}

const h5reader_report_info *h5reader_describe_report(const h5reader_report *report) {
    if (report == NULL) {
        h5reader_fail_null("the report");
        return NULL;
    }
    return &report->info;
}
