#include "hdf5/listing.h"

#include "base/arithmetic.h"
#include "selection/sort.h"

#include <hdf5.h>
#include <string.h>

h5reader_status listing_append(buffer *entries, h5reader_object_kind kind, const char *folder,
                               const char *name) {
    char *entry = buffer_extend(entries, 1 + strlen(folder) + strlen(name) + 1);
    TRY(allocated(entry));
    *entry = (char)kind;
    stpcpy(stpcpy(entry + 1, folder), name);
    return H5READER_OK;
}

static size_t entry_size(const char *entry) {
    return 1 + strlen(entry + 1) + 1;
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(*(char *const *)a + 1, *(char *const *)b + 1);
}

h5reader_status listing_create(const void *entries, size_t size, h5reader_listing **listing) {
    const char *first = entries;
    size_t count = 0;
    for (size_t at = 0; at < size; at += entry_size(first + at)) {
        count++;
    }
    h5reader_listing *l = *listing = allocate_zeroed(1, sizeof *l);
    TRY(allocated(l));
    TRY(allocated((void *)(l->names = allocate(count, sizeof *l->names))));
    TRY(allocated(l->kinds = allocate(count, sizeof *l->kinds)));
    for (size_t i = 0, at = 0; i < count; i++, at += entry_size(first + at)) {
        l->names[i] = (char *)first + at;
    }
    qsort((void *)l->names, count, sizeof *l->names, compare_entries);
    for (; l->count < count; l->count++) {
        const char *entry = l->names[l->count];
        l->kinds[l->count] = (h5reader_object_kind)*entry;
        TRY(allocated(l->names[l->count] = copy_text(entry + 1, strlen(entry + 1))));
    }
    return H5READER_OK;
}

void h5reader_listing_free(h5reader_listing *listing) {
    if (listing != NULL) {
        h5reader_free_strings(listing->names, listing->count);
        free((void *)listing->names);
        free(listing->kinds);
        free(listing);
    }
}

typedef struct {
    buffer *entries;
    buffer links; /* `keyed`: where a link leads, or 0 unless it is a hard one; and its entry */
    bool may_resize_cache; /* not under another driver, where it may be the program's own */
    h5reader_status status;
} collection;

static herr_t collect(collection *c, h5reader_object_kind kind, const char *name) {
    c->status = listing_append(c->entries, kind, "", name);
    return c->status == H5READER_OK ? 0 : -1;
}

static herr_t collect_link(hid_t group, const char *name, const H5L_info_t *info, void *context) {
    (void)group;
    collection *c = context;
    keyed link = {info->type == H5L_TYPE_HARD ? address_of_link(info) : 0, c->entries->size};
    c->status = buffer_append(&c->links, &link, sizeof link);
    return c->status == H5READER_OK ? collect(c, H5READER_OBJECT_OTHER, name) : -1;
}

static herr_t collect_attribute(hid_t object, const char *name, const H5A_info_t *info, void *c) {
    (void)object, (void)info;
    return collect(c, H5READER_OBJECT_ATTRIBUTE, name);
}

/* HDF5's cache starts small, but looking up a large group's members touches all of its index. */
static void fit_cache_to_index(hid_t group, size_t link_count) {
    enum { INDEX_BYTES_A_LINK = 100, FEWEST_LINKS = 2048 };
    if (link_count < FEWEST_LINKS) {
        return;
    }
    size_t wanted = smaller(link_count * INDEX_BYTES_A_LINK, 2 * MIB);
    hid_t file = H5Iget_file_id(group);
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Fget_mdc_config(file, &cache) >= 0 && cache.min_size < wanted &&
        wanted <= cache.max_size) {
        cache.set_initial_size = true;
        cache.initial_size = larger(cache.initial_size, wanted);
        cache.min_size = wanted;
        H5Fset_mdc_config(file, &cache);
    }
    hdf5_close(file);
}

/* A large group gives its links in the order of their hashes. Their objects are examined in the
 * order of the file, so that neighbours share a page. */
static h5reader_status find_kinds(hid_t group, collection *c) {
    size_t count = c->links.size / sizeof(keyed);
    keyed *links = c->links.data;
    h5reader_status status = count > 0 ? sort_by_key(&links, count) : H5READER_OK;
    c->links.data = links;
    if (c->may_resize_cache) {
        fit_cache_to_index(group, count);
    }
    for (size_t i = 0; i < count && status == H5READER_OK; i++) {
        char *entry = (char *)c->entries->data + links[i].value;
        object_place place;
        if (locate_named(group, entry + 1, &place)) {
            *entry = (char)place.kind;
        }
    }
    return status;
}

h5reader_status hdf5_list_open(const hdf5_file *file, h5reader_hid object, listing_kind what,
                               buffer *entries) {
    collection c = {.entries = entries, .may_resize_cache = file->has_own_driver};
    herr_t result = 0;
    if (what == LIST_ATTRIBUTES) {
        result = H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect_attribute, &c);
    } else if (what == LIST_TREE) {
        result = H5Lvisit(object, H5_INDEX_NAME, H5_ITER_NATIVE, collect_link, &c);
    } else {
        result = H5Literate(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect_link, &c);
    }
    if (c.status == H5READER_OK) {
        c.status = result < 0 ? hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot list it")
                              : find_kinds(object, &c);
    }
    buffer_free(&c.links);
    return c.status;
}

h5reader_status hdf5_list(const hdf5_file *file, const char *path, listing_kind what,
                          buffer *entries) {
    bool any_object = what == LIST_ATTRIBUTES;
    hid_t object =
        any_object ? H5Oopen(file->id, path, H5P_DEFAULT) : H5Gopen2(file->id, path, H5P_DEFAULT);
    if (object < 0) {
        return hdf5_explain_refusal(file, path,
                                    any_object ? H5READER_OBJECT_OTHER : H5READER_OBJECT_GROUP);
    }
    h5reader_status status = hdf5_list_open(file, object, what, entries);
    hdf5_close(object);
    return status;
}
