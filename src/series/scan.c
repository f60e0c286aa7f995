/* Finds the layout and the steps of each file, and what lies outside the steps. */
#include "series/scan.h"

#include "series/convert.h"
#include "series/h5md.h"
#include "series/pattern.h"
#include "series/shares.h"

#include <h5reader/layer.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char openpmd_layout[] = "openPMD";
static const char h5part_layout[] = "H5Part";
static const char h5md_layout[] = "H5MD";
static const char pattern_layout[] = "pattern";

static const char openpmd_groups[] = "/data/%T";
static const char h5part_groups[] = "/Step#%T";

/* The steps of one file. */
typedef struct {
    char *text;    /* a clean absolute path; NULL if the layout is not known */
    bool numbered; /* `text` has a %T. Otherwise it is the one step's group, or an H5MD root */
    step_pattern pattern;
    step_matches matches;
} step_groups;

static bool listing_has(const h5reader_listing *listing, const char *name) {
    for (size_t i = 0; i < listing->count; i++) {
        if (strcmp(listing->names[i], name) == 0) {
            return true;
        }
    }
    return false;
}

static h5reader_status fail_pattern(const char *text) {
    return h5reader_fail(H5READER_ERROR_ARGUMENT,
                         "the group pattern '%s' needs one %%T, for the step's number", text);
}

static h5reader_status use_pattern(step_groups *groups, const char *text) {
    groups->text = series_join("/", text);
    if (!groups->text) {
        return H5READER_ERROR_MEMORY;
    }
    step_pattern second;
    groups->numbered = pattern_parse(groups->text, &groups->pattern);
    return groups->numbered && pattern_parse(groups->pattern.suffix, &second) ? fail_pattern(text)
                                                                              : H5READER_OK;
}

/* A pattern without %T may still name an H5MD root. */
static h5reader_status use_given_pattern(series_scan *scan, step_groups *groups, const char *text) {
    TRY(use_pattern(groups, text));
    scan->layout = groups->numbered ? pattern_layout : h5md_layout;
    if (groups->numbered) {
        return H5READER_OK;
    }
    char *mark = series_join(groups->text, "h5md");
    h5reader_object_kind kind = H5READER_OBJECT_ABSENT;
    h5reader_status status =
        mark ? h5reader_find_object(scan->file, mark, &kind) : H5READER_ERROR_MEMORY;
    free(mark);
    return status == H5READER_OK && kind != H5READER_OBJECT_GROUP ? fail_pattern(text) : status;
}

static h5reader_status use_base_path(series_scan *scan, step_groups *groups) {
    char *base = NULL;
    h5reader_status status =
        h5reader_read_attribute(scan->file, "/", "basePath", H5READER_STRING, &base, sizeof base);
    if (status == H5READER_OK) {
        status = use_pattern(groups, base ? base : openpmd_groups);
        h5reader_free_strings(&base, 1);
    }
    return status;
}

static h5reader_status detect_by_members(series_scan *scan, step_groups *groups) {
    h5reader_listing *members = h5reader_list_group(scan->file, "/");
    if (!members) {
        return h5reader_last_status();
    }
    step_pattern h5part;
    pattern_parse(h5part_groups + 1, &h5part);
    scan->layout = listing_has(members, "h5md") ? h5md_layout : pattern_layout;
    for (size_t i = 0; scan->layout == pattern_layout && i < members->count; i++) {
        scan->layout = pattern_fits(&h5part, members->names[i]) ? h5part_layout : pattern_layout;
    }
    h5reader_listing_free(members);
    if (scan->layout == pattern_layout) {
        return H5READER_OK;
    }
    return use_pattern(groups, scan->layout == h5part_layout ? h5part_groups : "/");
}

static h5reader_status detect_layout(series_scan *scan, step_groups *groups) {
    if (scan->options.group_pattern) {
        return use_given_pattern(scan, groups, scan->options.group_pattern);
    }
    h5reader_listing *attributes = h5reader_list_attributes(scan->file, "/");
    if (!attributes) {
        return h5reader_last_status();
    }
    bool is_openpmd = listing_has(attributes, "openPMD");
    bool has_base_path = listing_has(attributes, "basePath");
    h5reader_listing_free(attributes);
    if (!is_openpmd) {
        return detect_by_members(scan, groups);
    }
    scan->layout = openpmd_layout;
    return has_base_path ? use_base_path(scan, groups) : use_pattern(groups, openpmd_groups);
}

/* Adds the step at `parent`/`member`, which is of this `kind`, or at `below` under that. */
static h5reader_status try_member(series_scan *scan, step_groups *groups, const char *parent,
                                  const char *member, h5reader_object_kind kind,
                                  const char *below) {
    char *member_path = series_join(parent, member);
    char *path = member_path ? series_join(member_path, below) : NULL;
    h5reader_status status = path ? H5READER_OK : H5READER_ERROR_MEMORY;
    if (path && *below && pattern_fits(&groups->pattern, path)) {
        status = h5reader_find_object(scan->file, path, &kind);
    }
    if (status == H5READER_OK &&
        (kind == H5READER_OBJECT_GROUP || kind == H5READER_OBJECT_DATASET)) {
        status = pattern_collect(&groups->pattern, path, &groups->matches);
    }
    free(path);
    free(member_path);
    return status;
}

static h5reader_status find_groups(series_scan *scan, step_groups *groups) {
    const char *slash = memrchr(groups->text, '/', groups->pattern.prefix_length);
    char *parent = copy_text(groups->text, strlen(groups->text));
    if (!parent) {
        return H5READER_ERROR_MEMORY;
    }
    parent[slash == groups->text ? 1 : slash - groups->text] = '\0';
    const char *below = strchrnul(groups->pattern.suffix, '/');

    h5reader_object_kind kind = H5READER_OBJECT_ABSENT;
    h5reader_listing *members = NULL;
    h5reader_status status = h5reader_find_object(scan->file, parent, &kind);
    if (status == H5READER_OK && kind == H5READER_OBJECT_GROUP) {
        members = h5reader_list_group(scan->file, parent);
        status = members ? H5READER_OK : h5reader_last_status();
    }
    for (size_t i = 0; status == H5READER_OK && members && i < members->count; i++) {
        status = try_member(scan, groups, parent, members->names[i], members->kinds[i], below);
    }
    h5reader_listing_free(members);
    free(parent);
    if (status == H5READER_OK && groups->matches.count == 0) {
        return h5reader_fail(H5READER_ERROR_NOT_FOUND, "nothing in '%s' matches the pattern '%s'",
                             scan->path, groups->text);
    }
    return status == H5READER_OK ? pattern_sort(&groups->matches) : status;
}

static bool leads_to_steps(const step_groups *groups, const char *path) {
    size_t length = strlen(path);
    size_t fixed = groups->numbered ? groups->pattern.prefix_length : strlen(groups->text);
    return length < fixed && strncmp(groups->text, path, length) == 0 &&
           groups->text[length] == '/';
}

static bool is_in_a_step(const step_groups *groups, const char *path) {
    return groups->numbered ? pattern_leads(&groups->pattern, path)
                            : strcmp(groups->text, path) == 0;
}

/* Holds, under absolute names, the group at `path` and all below it that is in no step. */
static h5reader_status hold_outside(series_scan *scan, const step_groups *groups, const char *path,
                                    series_span span) {
    h5reader_listing *members = h5reader_list_group(scan->file, path);
    if (!members) {
        return h5reader_last_status();
    }
    h5reader_status status = series_hold_object(scan, path, path, H5READER_OBJECT_GROUP, span);
    for (size_t i = 0; status == H5READER_OK && i < members->count; i++) {
        char *member = series_join(path, members->names[i]);
        if (!member) {
            status = H5READER_ERROR_MEMORY;
        } else if (leads_to_steps(groups, member)) {
            status = hold_outside(scan, groups, member, span);
        } else if (!is_in_a_step(groups, member)) {
            status = series_hold_tree(scan, member, member, members->kinds[i], span);
        }
        free(member);
    }
    h5reader_listing_free(members);
    return status;
}

static h5reader_status hold_step(series_scan *scan, int64_t step, const char *group) {
    series_span span = {scan->builder.header.step_count, 1, NO_ROW};
    h5reader_object_kind kind = H5READER_OBJECT_ABSENT;
    TRY(series_add_step(&scan->builder, step, scan->path, group));
    TRY(h5reader_find_object(scan->file, group, &kind));
    if (kind == H5READER_OBJECT_ABSENT) {
        return h5reader_fail(H5READER_ERROR_NOT_FOUND, "'%s' has no group '%s'", scan->path, group);
    }
    return series_hold_tree(scan, group, "", kind, span);
}

/* `file_step` is the number in the file's name, if it has one. */
static h5reader_status hold_numbered(series_scan *scan, step_groups *groups,
                                     const int64_t *file_step) {
    const step_matches *matches = &groups->matches;
    TRY(find_groups(scan, groups));
    if (file_step && matches->count > 1) {
        return h5reader_fail(H5READER_ERROR_FORMAT,
                             "'%s' holds %zu steps, and a path with %%T needs one a file",
                             scan->path, matches->count);
    }
    return file_step ? hold_step(scan, *file_step, matches->items[0].name)
                     : series_scan_steps(scan, matches, false);
}

static h5reader_status scan_layout(series_scan *scan, step_groups *groups,
                                   const int64_t *file_step) {
    if (file_step && (!groups->text || scan->layout == h5md_layout)) {
        scan->layout = pattern_layout;
        return hold_step(scan, *file_step, "/");
    }
    if (!groups->text) {
        scan->layout = h5md_layout;
        TRY(series_find_h5md_root(scan->file, &groups->text));
    }
    if (!groups->text) {
        return h5reader_fail(H5READER_ERROR_NOT_FOUND,
                             "the file is not in openPMD, H5Part or H5MD layout; name its steps "
                             "with a group pattern such as '/step_%%T'");
    }
    scan->chars_are_strings = scan->layout == h5part_layout;
    uint32_t first = scan->builder.header.step_count;
    if (groups->numbered) {
        TRY(hold_numbered(scan, groups, file_step));
    } else if (scan->layout == h5md_layout) {
        TRY(series_scan_h5md(scan, groups->text));
    } else {
        TRY(hold_step(scan, file_step ? *file_step : 0, groups->text));
    }
    series_span span = {first, scan->builder.header.step_count - first, NO_ROW};
    return strcmp(groups->text, "/") == 0 ? H5READER_OK : hold_outside(scan, groups, "/", span);
}

static h5reader_status scan_file(series_scan *scan, const char *path, const int64_t *file_step) {
    const char *earlier_layout = scan->layout;
    scan->path = path;
    scan->file = h5reader_open_file(scan->reader, path);
    if (!scan->file) {
        return h5reader_last_status();
    }
    step_groups groups = {0};
    h5reader_status status = detect_layout(scan, &groups);
    if (status == H5READER_OK) {
        status = scan_layout(scan, &groups, file_step);
    }
    if (status == H5READER_OK && earlier_layout && earlier_layout != scan->layout) {
        status = h5reader_fail(H5READER_ERROR_FORMAT,
                               "the layout of '%s' is %s, and that of the files before it is %s",
                               path, scan->layout, earlier_layout);
    }
    pattern_free_matches(&groups.matches);
    free(groups.text);
    series_close_scanned_file(scan);
    return status;
}

void series_close_scanned_file(series_scan *scan) {
    h5reader_statistics statistics = {0};
    h5reader_file_statistics(scan->file, &statistics, sizeof statistics);
    scan->builder.header.scan_requests += statistics.requests + statistics.metadata_requests;
    h5reader_close_file(scan->file);
}

h5reader_status series_scan_step(series_scan *scan, bool is_file, int64_t step, const char *name) {
    return is_file ? scan_file(scan, name, &step) : hold_step(scan, step, name);
}

static h5reader_status scan_path(series_scan *scan, const char *path) {
    step_pattern pattern;
    if (!pattern_parse(path, &pattern)) {
        return scan_file(scan, path, NULL);
    }
    step_pattern second;
    if (pattern_parse(pattern.suffix, &second)) {
        return h5reader_fail(H5READER_ERROR_ARGUMENT, "a path can have only one %%T");
    }
    step_matches files = {0};
    h5reader_status status = pattern_find_files(&pattern, &files);
    status = status == H5READER_OK ? series_scan_steps(scan, &files, true) : status;
    pattern_free_matches(&files);
    return status;
}

/* Sets `number` if the step has a single one under this name, as an attribute or a dataset. A time
 * that is there but lost is an error, since a search by time would pass over its step. */
static h5reader_status read_step_number(const series_table *table, size_t index, const char *name,
                                        double *number) {
    const series_run *run = series_find_run(series_find_key(table, "", name), index);
    if (!run) {
        run = series_find_run(series_find_key(table, name, ""), index);
    }
    if (!run) {
        return H5READER_OK;
    }
    series_form form = series_form_of(table->pool, run->value);
    bool is_number = form.refusal == H5READER_OK && form.size == 1 && form.type < H5READER_STRING;
    bool is_lost = form.refusal == H5READER_ERROR_NOT_FOUND || form.refusal == H5READER_ERROR_IO ||
                   form.refusal == H5READER_ERROR_FORMAT;
    return is_number || is_lost
               ? series_convert(table, run->value, H5READER_FLOAT64, number, sizeof *number)
               : H5READER_OK;
}

static h5reader_status fill_times(const series_scan *scan, series_table *table) {
    const char *const usual_names[] = {"time", "TimeValue", "TIME", NULL};
    const char *const given_names[] = {scan->options.time_name, NULL};
    for (size_t index = 0; index < table->header->step_count; index++) {
        double *time = &table->times[index];
        for (const char *const *name = *given_names ? given_names : usual_names;
             *name && isnan(*time); name++) {
            TRY(read_step_number(table, index, *name, time));
        }
        double unit = 1;
        if (scan->layout == openpmd_layout && !*given_names) {
            TRY(read_step_number(table, index, "timeUnitSI", &unit));
        }
        *time *= unit;
    }
    series_order_times(table);
    return H5READER_OK;
}

h5reader_status series_scan_files(h5reader *reader, const char *path,
                                  const h5reader_series_options *options, void **bytes,
                                  size_t *size) {
    series_scan scan = {.options = *options,
                        .reader = h5reader_create_local(reader),
                        .job = reader,
                        .builder = {.limit = options->max_held_bytes}};
    h5reader_status status = scan.reader ? scan_path(&scan, path) : h5reader_last_status();
    if (status == H5READER_OK) {
        status = series_intern_text(&scan.builder, scan.layout, &scan.builder.header.layout);
    }
    if (status == H5READER_OK) {
        status = series_pack(&scan.builder, bytes, size);
    }
    if (status == H5READER_OK) {
        series_table table = series_table_view(*bytes);
        status = fill_times(&scan, &table);
    }
    series_builder_free(&scan.builder);
    h5reader_destroy(scan.reader);
    if (status == H5READER_OK || scan.failed_everywhere) {
        return status;
    }
    /* Whichever collective call the other ranks are in starts with this agreement. */
    return h5reader_agree(reader, FAIL(status, "series '%s': %s", path, h5reader_error_message()),
                          NULL);
}
