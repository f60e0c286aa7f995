#include "sonata/tree.h"

#include "sonata/catalog.h"
#include "sonata/names.h"

#include <inttypes.h>

enum { MOST_MEMBERS = 1 << 20, MOST_DEPTH = 32 };

typedef struct {
    sonata_tree *tree;
    sonata_group_filter *is_wanted;
    buffer members;
    const h5reader_listing *enclosing[MOST_DEPTH]; /* the groups on the way to the current one */
    size_t depth;
} tree_walk;

h5reader_status sonata_note_problem(sonata_tree *tree, sonata_member *member) {
    tree->has_problems = true;
    member->status = h5reader_last_status();
    member->problem = sonata_format("%s", h5reader_error_message());
    return allocated(member->problem);
}

/* Takes the failure of a call on one member, or with NULL on the population's group. */
static h5reader_status note_failure(sonata_tree *tree, sonata_member *member) {
    const h5reader_status status = sonata_made(NULL);
    return member != NULL && sonata_is_fault_of_object(status) ? sonata_note_problem(tree, member)
                                                               : status;
}

/* A link that leads back to a group around it shows as a group with the same members. */
static bool repeats_enclosing_group(const tree_walk *walk, const h5reader_listing *listing) {
    bool same = false;
    for (size_t level = 0; !same && level < walk->depth; level++) {
        const h5reader_listing *outer = walk->enclosing[level];
        same = outer->count == listing->count;
        for (size_t i = 0; same && i < listing->count; i++) {
            same = strcmp(outer->names[i], listing->names[i]) == 0;
        }
    }
    return same;
}

static h5reader_status add_member(tree_walk *walk, const char *group, const char *name,
                                  h5reader_object_kind kind) {
    sonata_tree *tree = walk->tree;
    if (tree->member_count == MOST_MEMBERS || walk->depth == MOST_DEPTH) {
        return FAIL(H5READER_ERROR_LIMIT, "%s holds more than %d objects, or %d levels of groups",
                    tree->where, MOST_MEMBERS, MOST_DEPTH);
    }
    sonata_member *member = buffer_extend(&walk->members, sizeof *member);
    tree->members = walk->members.data;
    TRY(allocated(member));
    *member = (sonata_member){.path = sonata_format("%s/%s", group, name), .kind = kind};
    TRY(allocated(member->path));
    member->name = member->path + strlen(tree->path) + 1;
    tree->member_count++;
    return H5READER_OK;
}

/* Lists the population's group, or the member that was added last. h5reader_list_tree would not do:
 * it follows no link, and enters a group that has two names only once. */
static h5reader_status walk_group(tree_walk *walk) {
    sonata_tree *tree = walk->tree;
    sonata_member *group = walk->depth > 0 ? &tree->members[tree->member_count - 1] : NULL;
    const char *path = group != NULL ? group->path : tree->path;
    h5reader_listing *listing = h5reader_list_group(tree->view, path);
    if (listing == NULL) {
        return note_failure(tree, group);
    }
    const size_t count = repeats_enclosing_group(walk, listing) ? 0 : listing->count;
    h5reader_status status = H5READER_OK;
    walk->enclosing[walk->depth++] = listing;
    for (size_t i = 0; status == H5READER_OK && i < count; i++) {
        status = add_member(walk, path, listing->names[i], listing->kinds[i]);
        if (status == H5READER_OK && listing->kinds[i] == H5READER_OBJECT_GROUP &&
            (walk->depth > 1 || walk->is_wanted(tree, listing->names[i]))) {
            status = walk_group(walk);
        }
    }
    walk->depth--;
    h5reader_listing_free(listing);
    return status;
}

/* Trying to open a member also tells a named type, which is harmless, from a broken link. */
static h5reader_status try_member(sonata_tree *tree, sonata_member *member, bool *is_usable) {
    h5reader_dataset *dataset = h5reader_open_dataset(tree->view, member->path);
    if (dataset == NULL) {
        return member->kind == H5READER_OBJECT_OTHER && sonata_made(NULL) == H5READER_ERROR_TYPE
                   ? H5READER_OK
                   : note_failure(tree, member);
    }
    const h5reader_dataset_info *info = h5reader_describe(dataset);
    *is_usable = info->axis_count > 0 || info->size > 0;
    h5reader_close_dataset(dataset);
    return H5READER_OK;
}

/* The datasets are opened on the file, since ranks that all hold them can share their reads. */
static h5reader_status open_members(sonata_call *call, sonata_tree *tree) {
    const char **paths = allocate(tree->member_count, sizeof *paths);
    h5reader_dataset **opened = allocate(tree->member_count, sizeof(h5reader_dataset *));
    h5reader_status status = paths != NULL ? allocated(opened) : H5READER_ERROR_MEMORY;
    size_t count = 0;
    for (size_t i = 0; status == H5READER_OK && i < tree->member_count; i++) {
        bool is_usable = false;
        if (tree->members[i].kind != H5READER_OBJECT_GROUP) {
            status = try_member(tree, &tree->members[i], &is_usable);
        }
        paths[count] = tree->members[i].path;
        count += is_usable;
    }
    if (status == H5READER_OK) {
        status = sonata_shared(call, h5reader_open_datasets(tree->file, paths, count, opened));
    }
    for (size_t i = 0, next = 0; status == H5READER_OK && next < count; i++) {
        if (tree->members[i].path == paths[next]) {
            tree->members[i].dataset = opened[next++];
        }
    }
    free(paths);
    free(opened);
    return status;
}

static h5reader_status name_tree(sonata_call *call, sonata_tree *tree) {
    tree->where =
        sonata_format("%s%s%s in %s", tree->path, tree->path[0] != '\0' ? "" : "/",
                      tree->path[0] != '\0' ? "" : tree->name, h5reader_file_path(tree->file));
    TRY(allocated(tree->where));
    void *text = tree->where;
    size_t size = strlen(tree->where);
    TRY(sonata_broadcast(call, &text, &size));
    tree->shared_where = copy_text(text, size);
    if (text != tree->where) {
        free(text);
    }
    return allocated(tree->shared_where);
}

h5reader_status sonata_open_tree(sonata_call *call, h5reader_population_kind kind, const char *name,
                                 sonata_group_filter *is_wanted, sonata_tree *tree) {
    const failure earlier = *last_failure();
    tree->file = h5reader_retain_file(call->file);
    TRY(sonata_locate(call, kind, name, &tree->name, &tree->path));
    TRY(name_tree(call, tree));
    tree->view = h5reader_open_view(tree->file, tree->path[0] != '\0' ? tree->path : "/");
    TRY(sonata_shared(call, sonata_made(tree->view)));
    TRY(walk_group(&(tree_walk){.tree = tree, .is_wanted = is_wanted}));
    if (tree->member_count > 0) {
        qsort(tree->members, tree->member_count, sizeof *tree->members, sonata_compare_names);
    }
    TRY(open_members(call, tree));
    *last_failure() = earlier; /* the members' problems are not failures of this call */
    return H5READER_OK;
}

void sonata_close_tree(sonata_tree *tree) {
    for (size_t i = 0; i < tree->member_count; i++) {
        h5reader_close_dataset(tree->members[i].dataset);
        free(tree->members[i].path);
        free(tree->members[i].problem);
    }
    free(tree->members);
    free(tree->shared_where);
    free(tree->where);
    free(tree->path);
    free(tree->name);
    h5reader_close_file(tree->view);
    h5reader_close_file(tree->file);
}

sonata_call sonata_tree_call(const sonata_tree *tree, const char *function, bool is_read) {
    h5reader *reader = h5reader_file_reader(tree->file);
    sonata_call call = sonata_collective_call(reader, tree->file, function);
    call.collective &= !is_read || h5reader_reads_are_collective(reader);
    sonata_require_same(&call, "population", tree->shared_where, NULL);
    return call;
}

static const sonata_member *find_member(const sonata_tree *tree, const char *name) {
    return tree->member_count == 0 ? NULL
                                   : bsearch(&name, tree->members, tree->member_count,
                                             sizeof *tree->members, sonata_compare_names);
}

h5reader_status sonata_check_member(const sonata_tree *tree, const char *name) {
    const sonata_member *member = find_member(tree, name);
    return member != NULL && member->problem != NULL ? FAIL(member->status, "%s", member->problem)
                                                     : H5READER_OK;
}

h5reader_dataset *sonata_dataset(const sonata_tree *tree, const char *name) {
    const sonata_member *member = find_member(tree, name);
    return member != NULL ? member->dataset : NULL;
}

h5reader_status sonata_require_dataset(const sonata_tree *tree, const char *name,
                                       const char *other_name, size_t axis_count,
                                       h5reader_dataset **dataset) {
    if (other_name != NULL && find_member(tree, name) == NULL &&
        find_member(tree, other_name) != NULL) {
        name = other_name;
    }
    TRY(sonata_check_member(tree, name));
    *dataset = sonata_dataset(tree, name);
    if (*dataset == NULL) {
        return FAIL(H5READER_ERROR_FORMAT, "%s lacks the dataset '%s'", tree->where, name);
    }
    const h5reader_dataset_info *info = h5reader_describe(*dataset);
    if (info->axis_count != axis_count) {
        return FAIL(H5READER_ERROR_FORMAT, "%s: %s has %zu axes, not %zu", tree->where, info->name,
                    info->axis_count, axis_count);
    }
    return H5READER_OK;
}

uint64_t sonata_rows(const h5reader_dataset *dataset) {
    const h5reader_dataset_info *info = h5reader_describe(dataset);
    return info->axis_count > 0 ? info->shape[0] : 0;
}

uint64_t sonata_width(const h5reader_dataset *dataset) {
    const h5reader_dataset_info *info = h5reader_describe(dataset);
    uint64_t width = info->axis_count > 0;
    for (size_t axis = 1; axis < info->axis_count; axis++) {
        width = saturating_product(width, info->shape[axis]);
    }
    return width < UINT64_MAX ? width : 0;
}

h5reader_status sonata_require_rows(const sonata_tree *tree, const h5reader_dataset *dataset,
                                    uint64_t rows) {
    if (sonata_rows(dataset) == rows) {
        return H5READER_OK;
    }
    return FAIL(H5READER_ERROR_FORMAT, "%s: %s has %" PRIu64 " rows, not %" PRIu64, tree->where,
                h5reader_describe(dataset)->name, sonata_rows(dataset), rows);
}

h5reader_status sonata_read_label(const sonata_tree *tree, const char *object, const char *name,
                                  char **label) {
    const failure earlier = *last_failure();
    h5reader_dataset *attribute = h5reader_open_attribute(tree->view, object, name);
    if (sonata_made(attribute) == H5READER_ERROR_NOT_FOUND) {
        *last_failure() = earlier;
        return H5READER_OK;
    }
    TRY(sonata_made(attribute));
    const h5reader_dataset_info *info = h5reader_describe(attribute);
    const bool is_text = info->size == 1 && (info->element->type_class == H5READER_CLASS_STRING ||
                                             info->element->type_class == H5READER_CLASS_ENUM);
    h5reader_close_dataset(attribute);
    char *text = NULL;
    TRY(is_text
            ? h5reader_read_attribute(tree->view, object, name, H5READER_STRING, &text, sizeof text)
            : H5READER_OK);
    *label = text;
    return H5READER_OK;
}
