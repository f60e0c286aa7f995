#include "hdf5/listing.h"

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
    h5reader_status status;
} collection;

static herr_t collect(collection *c, h5reader_object_kind kind, const char *name) {
    c->status = listing_append(c->entries, kind, "", name);
    return c->status == H5READER_OK ? 0 : -1;
}

static herr_t collect_link(hid_t group, const char *name, const H5L_info_t *info, void *c) {
    (void)group, (void)info;
    return collect(c, H5READER_OBJECT_OTHER, name);
}

static herr_t collect_attribute(hid_t object, const char *name, const H5A_info_t *info, void *c) {
    (void)object, (void)info;
    return collect(c, H5READER_OBJECT_ATTRIBUTE, name);
}

h5reader_status hdf5_list_open(h5reader_hid object, listing_kind what, buffer *entries) {
    collection c = {entries, H5READER_OK};
    herr_t result = 0;
    if (what == LIST_ATTRIBUTES) {
        result = H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect_attribute, &c);
    } else if (what == LIST_TREE) {
        result = H5Lvisit(object, H5_INDEX_NAME, H5_ITER_NATIVE, collect_link, &c);
    } else {
        result = H5Literate(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect_link, &c);
    }
    TRY(c.status);
    if (result < 0) {
        return hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot list it");
    }
    char *first = entries->data;
    for (size_t at = 0; what != LIST_ATTRIBUTES && at < entries->size;
         at += entry_size(first + at)) {
        object_place place;
        if (locate_named(object, first + at + 1, &place)) {
            first[at] = (char)place.kind;
        }
    }
    return H5READER_OK;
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
    h5reader_status status = hdf5_list_open(object, what, entries);
    hdf5_close(object);
    return status;
}
