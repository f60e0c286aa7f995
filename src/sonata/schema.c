/* From a population's datasets to its groups and columns. */
#include "sonata/population.h"
#include "sonata/runs.h"

#include <stdlib.h>
#include <string.h>

static const char library_prefix[] = "@library/";

/* Parses the group number that starts a path. Gives what follows it, or NULL if there is none. */
static const char *parse_group(const char *path, int64_t *id) {
    enum { MOST_DIGITS = 18 };
    const size_t digits = strspn(path, "0123456789");
    if (digits == 0 || digits > MOST_DIGITS || (path[digits] != '\0' && path[digits] != '/')) {
        return NULL;
    }
    *id = strtoll(path, NULL, 10);
    return path + digits;
}

static int compare_group_ids(const void *left, const void *right) {
    return sonata_compare((uint64_t)(*(const int64_t *)left), (uint64_t)(*(const int64_t *)right));
}

size_t sonata_group_with_id(const h5reader_population *population, int64_t id) {
    const size_t count = population->info.group_count;
    const int64_t *found = bsearch(&id, population->group_ids, count, sizeof id, compare_group_ids);
    return found != NULL ? (size_t)(found - population->group_ids) : count;
}

static h5reader_status find_groups(h5reader_population *population) {
    const h5reader_listing *tree = population->source.tree;
    int64_t *ids = population->group_ids;
    size_t count = 0;
    for (size_t i = 0; i < tree->count; i++) {
        const char *rest = parse_group(tree->names[i], &ids[count]);
        count += rest != NULL && *rest == '\0' && tree->kinds[i] == H5READER_OBJECT_GROUP;
    }
    qsort(ids, count, sizeof *ids, compare_group_ids);
    population->info.group_count = count;
    for (size_t i = 1; i < count; i++) {
        if (ids[i - 1] == ids[i]) {
            return h5reader_fail(H5READER_ERROR_FORMAT, "%s has two groups numbered %lld",
                                 population->source.where, (long long)ids[i]);
        }
    }
    return H5READER_OK;
}

uint64_t sonata_width(const h5reader_dataset *dataset) {
    const h5reader_dataset_info *info = h5reader_describe(dataset);
    uint64_t width = info->axis_count > 0;
    for (size_t axis = 1; axis < info->axis_count; axis++) {
        if (__builtin_mul_overflow(width, info->shape[axis], &width)) {
            return 0;
        }
    }
    return width;
}

static h5reader_status find_library(const sonata_source *source, const char *path,
                                    sonata_part *part) {
    if (h5reader_describe(part->values)->element->type_class == H5READER_CLASS_STRING) {
        return H5READER_OK;
    }
    char *twin =
        sonata_format("%.*s%s%s", (int)(part->name - path), path, library_prefix, part->name);
    if (twin == NULL) {
        return sonata_made(twin);
    }
    part->library = sonata_dataset(source, twin);
    free(twin);
    return H5READER_OK;
}

static h5reader_status add_part(h5reader_population *population, const char *path,
                                h5reader_dataset *values) {
    sonata_part *part = &population->parts[population->part_count];
    if (strchr(path, '/') == NULL) {
        *part = (sonata_part){.name = path, .group = SONATA_NO_GROUP, .values = values};
        population->part_count++;
        return H5READER_OK;
    }
    int64_t id = 0;
    const char *rest = parse_group(path, &id);
    if (rest == NULL || strncmp(rest + 1, library_prefix, strlen(library_prefix)) == 0 ||
        sonata_dataset(&population->source, rest + 1) != NULL) {
        return H5READER_OK;
    }
    *part = (sonata_part){
        .name = rest + 1, .group = sonata_group_with_id(population, id), .values = values};
    population->part_count++;
    return find_library(&population->source, path, part);
}

static int compare_parts(const void *left, const void *right) {
    const sonata_part *a = left;
    const sonata_part *b = right;
    const int order = strcmp(a->name, b->name);
    return order != 0 ? order : sonata_compare(a->group, b->group);
}

static size_t only_group(const h5reader_population *population) {
    size_t only = SONATA_NO_GROUP;
    for (size_t i = 0; i < population->part_count; i++) {
        const size_t group = population->parts[i].group;
        if (only == SONATA_NO_GROUP) {
            only = group;
        } else if (group != SONATA_NO_GROUP && group != only) {
            return SONATA_NO_GROUP;
        }
    }
    return only;
}

static bool is_unsigned(h5reader_type type) {
    return type >= H5READER_UINT8 && type <= H5READER_UINT64;
}

/* A type that holds the values of two groups. */
static h5reader_type common_type(h5reader_type a, h5reader_type b) {
    if (a == b || a > H5READER_FLOAT64 || b > H5READER_FLOAT64) {
        return a > b ? a : b;
    }
    if (a >= H5READER_FLOAT32 || b >= H5READER_FLOAT32) {
        return H5READER_FLOAT64;
    }
    return is_unsigned(a) && is_unsigned(b) ? H5READER_UINT64 : H5READER_INT64;
}

static void add_column(h5reader_population *population, sonata_part *parts, size_t count) {
    const size_t place = population->info.column_count++;
    sonata_column *column = &population->columns[place];
    h5reader_column_info *info = &column->info;
    column->parts = parts;
    column->part_count = count;
    info->name = parts->name;
    info->stored_type = h5reader_describe(parts->values)->element->name;
    info->width = sonata_width(parts->values);
    info->in_every_group = parts->group == SONATA_NO_GROUP || count == population->info.group_count;
    for (size_t i = 0; i < count; i++) {
        h5reader_type type = h5reader_describe(parts[i].values)->element->type;
        if (parts[i].library != NULL) {
            type = H5READER_STRING;
            parts[i].first_code = info->library_size;
            info->has_library = true;
            info->library_size += sonata_rows(parts[i].library);
        }
        info->type = i == 0 ? type : common_type(info->type, type);
    }
    population->column_infos[place] = info;
    population->column_names[place] = info->name;
}

static void gather_columns(h5reader_population *population) {
    sonata_part *parts = population->parts;
    qsort(parts, population->part_count, sizeof *parts, compare_parts);
    for (size_t first = 0, i = 1; i <= population->part_count; i++) {
        if (i == population->part_count || strcmp(parts[i].name, parts[first].name) != 0) {
            add_column(population, &parts[first], i - first);
            first = i;
        }
    }
    population->info.columns = population->column_infos;
    population->only_group = only_group(population);
}

h5reader_status sonata_find_columns(h5reader_population *population) {
    const sonata_source *source = &population->source;
    const size_t most = source->tree->count;
    population->group_ids = sonata_allocate(most, sizeof *population->group_ids);
    population->parts = sonata_allocate(most, sizeof *population->parts);
    population->columns = sonata_allocate(most, sizeof *population->columns);
    population->column_infos = sonata_allocate(most, sizeof(h5reader_column_info *));
    population->column_names = sonata_allocate(most, sizeof *population->column_names);
    if (population->group_ids == NULL || population->parts == NULL || population->columns == NULL ||
        population->column_infos == NULL || population->column_names == NULL) {
        return sonata_made(NULL);
    }
    h5reader_status status = find_groups(population);
    for (size_t i = 0; status == H5READER_OK && i < most; i++) {
        if (source->datasets[i] != NULL && sonata_width(source->datasets[i]) > 0) {
            status = add_part(population, source->tree->names[i], source->datasets[i]);
        }
    }
    if (status == H5READER_OK) {
        gather_columns(population);
    }
    return status;
}

static int compare_name_to_column(const void *name, const void *column) {
    return strcmp(name, ((const sonata_column *)column)->info.name);
}

const sonata_column *sonata_column_named(const h5reader_population *population, const char *name) {
    return bsearch(name, population->columns, population->info.column_count,
                   sizeof *population->columns, compare_name_to_column);
}

h5reader_status sonata_fail_no_column(const h5reader_population *population, const char *name) {
    return sonata_fail_unknown(population->source.where, "column", name, population->column_names,
                               population->info.column_count);
}
