/* h5reader_list_tree follows no soft or external link, and enters a group by one hard link only.
 * So each group that it leaves closed is listed here in turn. */
#include "series/tree.h"

#include "series/pattern.h"

#include <stdio.h>
#include <string.h>

/* Where each group links twice to the next, the paths double with each group. So there is a limit
 * on the links that are reached through other links. */
enum { MOST_NESTED_LINKS = 256 };

/* Whether the listing has anything below its group at `index`. */
static bool was_entered(const h5reader_listing *listing, size_t index) {
    const char *group = listing->names[index];
    size_t length = strlen(group);
    for (size_t i = index + 1; i < listing->count; i++) {
        const char *name = listing->names[i];
        if (strncmp(name, group, length) != 0 || (unsigned char)name[length] > '/') {
            return false;
        }
        if (name[length] == '/') {
            return true;
        }
    }
    return false;
}

/* If the link at `path` leads to a group above it, the way from that group down to the link can be
 * walked again and again. Each ending of the path is tried as that way. */
static h5reader_status find_loop(h5reader_file *file, const char *path, bool *loops) {
    size_t size = 3 * strlen(path) + 1;
    char *longer = allocate(size, 1);
    h5reader_status status = allocated(longer);
    for (const char *way = path; status == H5READER_OK && way && !*loops;
         way = strchr(way + 1, '/')) {
        h5reader_object_kind kind = H5READER_OBJECT_ABSENT;
        snprintf(longer, size, "%s%s%s", path, way, way);
        status = h5reader_find_object(file, longer, &kind);
        *loops = kind == H5READER_OBJECT_GROUP;
    }
    free(longer);
    return status;
}

static h5reader_status add_listing(h5reader_file *file, const char *path, const char *prefix,
                                   series_tree *tree);

static h5reader_status enter_group(h5reader_file *file, const char *path, const char *name,
                                   bool nested, series_tree *tree) {
    h5reader_listing *members = h5reader_list_group(file, path);
    if (!members) {
        return h5reader_last_status();
    }
    bool is_empty = members->count == 0;
    h5reader_listing_free(members);
    bool loops = false;
    TRY(is_empty ? H5READER_OK : find_loop(file, path, &loops));
    if (is_empty || loops) {
        return H5READER_OK;
    }
    if (nested && ++tree->nested_links > MOST_NESTED_LINKS) {
        return h5reader_fail(H5READER_ERROR_LIMIT,
                             "more than %d links to groups lie behind other links, such as '%s'",
                             MOST_NESTED_LINKS, path);
    }
    return add_listing(file, path, name, tree);
}

/* Takes `member.name`, which may be NULL after a failure. */
static h5reader_status add_member(series_tree *tree, series_member member) {
    if (!member.name || buffer_append(&tree->storage, &member, sizeof member) != H5READER_OK) {
        free(member.name);
        return H5READER_ERROR_MEMORY;
    }
    tree->members = tree->storage.data;
    tree->count++;
    return H5READER_OK;
}

static h5reader_status add_listing(h5reader_file *file, const char *path, const char *prefix,
                                   series_tree *tree) {
    h5reader_listing *listing = h5reader_list_tree(file, path);
    h5reader_status status = listing ? H5READER_OK : h5reader_last_status();
    for (size_t i = 0; listing && status == H5READER_OK && i < listing->count; i++) {
        series_member member = {series_join(prefix, listing->names[i]), listing->kinds[i]};
        status = add_member(tree, member);
        if (status == H5READER_OK && member.kind == H5READER_OBJECT_GROUP &&
            !was_entered(listing, i)) {
            char *group = series_join(path, listing->names[i]);
            status = group ? enter_group(file, group, member.name, *prefix != '\0', tree)
                           : H5READER_ERROR_MEMORY;
            free(group);
        }
    }
    h5reader_listing_free(listing);
    return status;
}

h5reader_status series_list_tree(h5reader_file *file, const char *path, series_tree *tree) {
    return add_listing(file, path, "", tree);
}

void series_tree_free(series_tree *tree) {
    for (size_t i = 0; i < tree->count; i++) {
        free(tree->members[i].name);
    }
    buffer_free(&tree->storage);
}
