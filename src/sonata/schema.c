#include "sonata/schema.h"

#include "sonata/names.h"

static const char library_group[] = "@library";

const char *sonata_key_name(bool is_edges, sonata_key key) {
    static const char *const names[][SONATA_KEYS] = {
        {"node_group_id", "node_group_index", "node_type_id"},
        {"edge_group_id", "edge_group_index", "edge_type_id"}};
    return names[is_edges][key];
}

/* Whether `path` is `outer`, or leads through it. */
static bool lies_in(const char *path, const char *outer) {
    const size_t length = strlen(outer);
    return strncmp(path, outer, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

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

bool sonata_is_group_name(const char *name) {
    int64_t id = 0;
    const char *rest = parse_group(name, &id);
    return rest != NULL && *rest == '\0';
}

static int compare_group_ids(const void *left, const void *right) {
    const int64_t a = *(const int64_t *)left;
    const int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

size_t sonata_group_with_id(const h5reader_population *population, int64_t id) {
    const size_t count = population->info.group_count;
    const int64_t *found = bsearch(&id, population->group_ids, count, sizeof id, compare_group_ids);
    return found != NULL ? (size_t)(found - population->group_ids) : count;
}

static h5reader_status find_groups(h5reader_population *population) {
    const sonata_tree *tree = &population->tree;
    int64_t *ids = population->group_ids;
    size_t count = 0;
    for (size_t i = 0; i < tree->member_count; i++) {
        const char *rest = parse_group(tree->members[i].name, &ids[count]);
        count += rest != NULL && *rest == '\0' && tree->members[i].kind == H5READER_OBJECT_GROUP;
    }
    qsort(ids, count, sizeof *ids, compare_group_ids);
    population->info.group_count = count;
    for (size_t i = 1; i < count; i++) {
        if (ids[i - 1] == ids[i]) {
            return FAIL(H5READER_ERROR_FORMAT, "%s has two groups numbered %lld",
                        population->tree.where, (long long)ids[i]);
        }
    }
    return H5READER_OK;
}

static h5reader_status find_library(const sonata_tree *tree, const char *path, sonata_part *part) {
    if (h5reader_describe(part->values)->element->type_class == H5READER_CLASS_STRING) {
        return H5READER_OK;
    }
    char *library =
        sonata_format("%.*s%s/%s", (int)(part->name - path), path, library_group, part->name);
    TRY(allocated(library));
    part->library = sonata_dataset(tree, library);
    free(library);
    return H5READER_OK;
}

static h5reader_status add_part(h5reader_population *population, const char *path,
                                h5reader_dataset *values) {
    sonata_part *part = &population->parts[population->part_count];
    if (strchr(path, '/') == NULL) {
        *part = (sonata_part){.name = path, .group = SONATA_NO_GROUP, .values = values};
        /* Early edge files have an index of this name, which may be as long as a column. */
        population->part_count += strcmp(path, "index_pointer") != 0;
        return H5READER_OK;
    }
    int64_t id = 0;
    const char *rest = parse_group(path, &id);
    if (rest == NULL || lies_in(rest + 1, library_group) ||
        sonata_dataset(&population->tree, rest + 1) != NULL) {
        return H5READER_OK;
    }
    *part = (sonata_part){
        .name = rest + 1, .group = sonata_group_with_id(population, id), .values = values};
    population->part_count++;
    return find_library(&population->tree, path, part);
}

static int compare_parts(const void *left, const void *right) {
    const sonata_part *a = left;
    const sonata_part *b = right;
    const int order = strcmp(a->name, b->name);
    return order != 0 ? order : (a->group > b->group) - (a->group < b->group);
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

h5reader_status sonata_find_parts(h5reader_population *population) {
    const sonata_tree *tree = &population->tree;
    population->group_ids = allocate(tree->member_count, sizeof *population->group_ids);
    TRY(allocated(population->group_ids));
    population->parts = allocate(tree->member_count, sizeof *population->parts);
    TRY(allocated(population->parts));
    TRY(find_groups(population));
    for (size_t i = 0; i < tree->member_count; i++) {
        const sonata_member *member = &tree->members[i];
        if (member->dataset != NULL && sonata_width(member->dataset) > 0) {
            TRY(add_part(population, member->name, member->dataset));
        }
    }
    qsort(population->parts, population->part_count, sizeof *population->parts, compare_parts);
    population->only_group = only_group(population);
    return H5READER_OK;
}

/* A dataset beside the groups is a column only if it has a row for each node or edge. */
static h5reader_status note_wrong_lengths(h5reader_population *population) {
    sonata_tree *tree = &population->tree;
    const failure earlier = *last_failure();
    for (size_t i = 0; i < tree->member_count; i++) {
        sonata_member *member = &tree->members[i];
        if (member->dataset != NULL && strchr(member->name, '/') == NULL &&
            sonata_require_rows(tree, member->dataset, population->info.size) != H5READER_OK) {
            TRY(sonata_note_problem(tree, member));
        }
    }
    *last_failure() = earlier;
    return H5READER_OK;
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
    if (parts->group == SONATA_NO_GROUP && sonata_rows(parts->values) != population->info.size) {
        return;
    }
    sonata_column *column = &population->columns[population->info.column_count++];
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
}

/* `column` is the file's column of the same name, or a zeroed one. */
static void join_type_column(sonata_column *column, const sonata_type_column *typed) {
    h5reader_column_info *info = &column->info;
    column->in_type_table = typed;
    if (column->part_count == 0) {
        *info = (h5reader_column_info){
            .name = typed->name, .type = typed->type, .stored_type = "text", .width = typed->width};
    } else if (!info->in_every_group && typed->type != H5READER_STRING) {
        info->type = common_type(info->type, typed->type);
    }
    info->in_every_group |= typed->is_complete;
    info->in_type_table = true;
}

static void add_type_columns(h5reader_population *population) {
    const sonata_type_table *table = &population->type_table;
    sonata_column *columns = population->columns;
    const size_t stored = population->info.column_count;
    for (size_t i = 0; i < table->column_count; i++) {
        sonata_column *column = bsearch(&table->columns[i].name, columns, stored, sizeof *columns,
                                        sonata_compare_names);
        join_type_column(column != NULL ? column : &columns[population->info.column_count++],
                         &table->columns[i]);
    }
    qsort(columns, population->info.column_count, sizeof *columns, sonata_compare_names);
}

h5reader_status sonata_make_columns(h5reader_population *population) {
    const size_t most = population->part_count + population->type_table.column_count;
    population->columns = allocate_zeroed(most, sizeof *population->columns);
    TRY(allocated(population->columns));
    population->column_infos = allocate(most, sizeof(h5reader_column_info *));
    TRY(allocated(population->column_infos));
    population->column_names = allocate(most, sizeof *population->column_names);
    TRY(allocated(population->column_names));
    TRY(note_wrong_lengths(population));

    sonata_part *parts = population->parts;
    for (size_t first = 0, i = 1; i <= population->part_count; i++) {
        if (i == population->part_count || strcmp(parts[i].name, parts[first].name) != 0) {
            add_column(population, &parts[first], i - first);
            first = i;
        }
    }
    add_type_columns(population);
    for (size_t i = 0; i < population->info.column_count; i++) {
        population->column_infos[i] = &population->columns[i].info;
        population->column_names[i] = population->columns[i].info.name;
    }
    population->info.columns = population->column_infos;
    return H5READER_OK;
}

const sonata_column *sonata_column_named(const h5reader_population *population, const char *name) {
    return bsearch(&name, population->columns, population->info.column_count,
                   sizeof *population->columns, sonata_compare_names);
}

/* Whether the member at `path` may be, or may hold, the values or the library of a column. */
static bool may_hold(const char *path, const char *name, const sonata_column *column) {
    int64_t id = 0;
    const char *rest = parse_group(path, &id);
    const bool is_stored = column != NULL && column->part_count > 0;
    if (rest == NULL || (is_stored && column->parts->group == SONATA_NO_GROUP)) {
        return strcmp(path, name) == 0;
    }
    if (*rest == '\0' || !lies_in(rest + 1, library_group)) {
        return *rest == '\0' || lies_in(name, rest + 1);
    }
    rest += 1 + strlen(library_group);
    if (*rest != '\0') {
        return lies_in(name, rest + 1);
    }
    /* With all of a group's libraries unknown, any integers may be codes. */
    return is_stored && (column->info.type < H5READER_FLOAT32 || column->info.has_library);
}

h5reader_status sonata_use_column(const h5reader_population *population, const char *name,
                                  bool is_required, const sonata_column **column) {
    const sonata_tree *tree = &population->tree;
    if (name == NULL) {
        return FAIL(H5READER_ERROR_ARGUMENT, "%s: a column's name is NULL", tree->where);
    }
    *column = sonata_column_named(population, name);
    for (size_t i = 0; tree->has_problems && i < tree->member_count; i++) {
        const sonata_member *member = &tree->members[i];
        if (member->problem != NULL && may_hold(member->name, name, *column)) {
            return FAIL(member->status, "the column '%s' cannot be read: %s", name,
                        member->problem);
        }
    }
    if (*column == NULL && is_required) {
        sonata_fail_unknown(tree->where, "column", name, population->column_names,
                            population->info.column_count);
        return H5READER_ERROR_NOT_FOUND;
    }
    return H5READER_OK;
}
