#include "sonata/report.h"

#include "selection/sort.h"
#include "sonata/names.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    h5reader_dataset *node_ids, *pointers, *time;
} report_mapping;

/* In the older layout, the file's root holds `mapping` and a group for each variable. */
static bool is_older_variable(const sonata_tree *tree) {
    return tree->path[0] == '\0' && tree->name[0] != '\0';
}

static bool is_wanted(const sonata_tree *tree, const char *group) {
    return strcmp(group, "mapping") == 0 ||
           (is_older_variable(tree) && strcmp(group, tree->name) == 0);
}

static h5reader_status find_datasets(h5reader_report *report, report_mapping *mapping) {
    const sonata_tree *tree = &report->tree;
    TRY(sonata_require_dataset(tree, "mapping/element_ids", "mapping/element_id", 1,
                               &report->element_ids));
    TRY(sonata_require_dataset(tree, "mapping/node_ids", "mapping/gids", 1, &mapping->node_ids));
    TRY(sonata_require_dataset(tree, "mapping/index_pointers", "mapping/index_pointer", 1,
                               &mapping->pointers));
    TRY(sonata_require_dataset(tree, "mapping/time", NULL, 1, &mapping->time));
    char *data =
        is_older_variable(tree) ? sonata_format("%s/data", tree->name) : sonata_format("data");
    TRY(allocated(data));
    const h5reader_status status = sonata_require_dataset(tree, data, NULL, 2, &report->data);
    free(data);
    return status;
}

static h5reader_status measure(h5reader_report *report, const report_mapping *mapping) {
    const sonata_tree *tree = &report->tree;
    const h5reader_dataset_info *data = h5reader_describe(report->data);
    h5reader_report_info *info = &report->info;
    info->name = tree->name;
    info->frame_count = data->shape[0];
    info->element_count = data->shape[1];
    info->type = data->element->type;
    info->node_count = sonata_rows(mapping->node_ids);
    h5reader_status status = sonata_require_rows(tree, report->element_ids, info->element_count);
    /* The last node's end may be left out. */
    if (status == H5READER_OK && sonata_rows(mapping->pointers) != info->node_count) {
        status = sonata_require_rows(tree, mapping->pointers, info->node_count + 1);
    }
    return status == H5READER_OK ? sonata_require_rows(tree, mapping->time, 3) : status;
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
    return FAIL(H5READER_ERROR_FORMAT, "%s: mapping/time starts at %g with a step of %g",
                report->tree.where, info->start, info->step);
}

static h5reader_status read_mapping(sonata_call *call, h5reader_report *report,
                                    const report_mapping *mapping) {
    const size_t count = report->info.node_count;
    report->node_ids = allocate_zeroed(count, sizeof *report->node_ids);
    report->pointers =
        report->node_ids != NULL ? allocate_zeroed(count + 1, sizeof(uint64_t)) : NULL;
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
    const h5reader_status status = sonata_read(call, reads, LENGTH_OF(reads));
    h5reader_selection_free(all);
    return status == H5READER_OK ? set_times(report, mapping, time) : status;
}

static h5reader_status check_pointers(const h5reader_report *report) {
    const uint64_t *pointers = report->pointers;
    for (size_t i = 0; i < report->info.node_count; i++) {
        if (pointers[i] > pointers[i + 1] || pointers[i + 1] > report->info.element_count) {
            return FAIL(H5READER_ERROR_FORMAT,
                        "%s: the index pointers give node %" PRIu64 " the range [%" PRIu64
                        ", %" PRIu64 "), which is not within the %" PRIu64 " elements",
                        report->tree.where, report->node_ids[i], pointers[i], pointers[i + 1],
                        report->info.element_count);
        }
    }
    return H5READER_OK;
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
    uint64_t *sorted = report->sorted_ids = allocate(count, 2 * sizeof *sorted);
    TRY(allocated(sorted));
    TRY(sort_with_places(report->node_ids, count, sorted, sorted + count));
    for (size_t i = 1; i < count; i++) {
        if (sorted[i - 1] == sorted[i]) {
            return FAIL(H5READER_ERROR_FORMAT, "%s lists node %" PRIu64 " twice",
                        report->tree.where, sorted[i]);
        }
    }
    return H5READER_OK;
}

h5reader_range sonata_report_elements(const h5reader_report *report, uint64_t id) {
    const size_t count = report->info.node_count;
    const uint64_t *sorted = report->sorted_ids != NULL ? report->sorted_ids : report->node_ids;
    const size_t up_to = count_up_to(sorted, count, id);
    if (up_to == 0 || sorted[up_to - 1] != id) {
        return (h5reader_range){0, 0};
    }
    const size_t place = report->sorted_ids != NULL ? sorted[count + up_to - 1] : up_to - 1;
    return (h5reader_range){report->pointers[place], report->pointers[place + 1]};
}

static h5reader_status read_units(h5reader_report *report, const report_mapping *mapping) {
    h5reader_status status = sonata_read_label(&report->tree, h5reader_describe(report->data)->name,
                                               "units", &report->units);
    if (status == H5READER_OK) {
        status = sonata_read_label(&report->tree, h5reader_describe(mapping->time)->name, "units",
                                   &report->time_units);
    }
    report->info.units = report->units;
    report->info.time_units = report->time_units;
    return status;
}

static h5reader_status load_report(sonata_call *call, const char *name, h5reader_report *report) {
    report_mapping mapping = {0};
    TRY(sonata_open_tree(call, H5READER_POPULATION_REPORT, name, is_wanted, &report->tree));
    TRY(find_datasets(report, &mapping));
    TRY(measure(report, &mapping));
    TRY(read_units(report, &mapping));
    TRY(read_mapping(call, report, &mapping));
    TRY(check_pointers(report));
    return sort_nodes(report);
}

h5reader_report *h5reader_open_report(h5reader_file *file, const char *population) {
    if (file == NULL) {
        h5reader_fail_null("the file");
        return NULL;
    }
    sonata_call call = sonata_collective_call(h5reader_file_reader(file), file, __func__);
    h5reader_report *report = allocate_zeroed(1, sizeof *report);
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
    free(report->sorted_ids);
    free(report->pointers);
    free(report->node_ids);
    sonata_close_tree(&report->tree);
    free(report);
}

const h5reader_report_info *h5reader_describe_report(const h5reader_report *report) {
    if (report == NULL) {
        h5reader_fail_null("the report");
        return NULL;
    }
    return &report->info;
}
