#include "hdf5/catalog.h"

#include "base/arithmetic.h"

/* The slot that holds the address, or else the free one where it would go. No object is at 0. */
static keyed *slot_for(const catalog *c, uint64_t address) {
    size_t at = (size_t)(address * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    while (c->slots[at &= c->slot_count - 1].key != address && c->slots[at].key != 0) {
        at++;
    }
    return &c->slots[at];
}

static h5reader_status make_room(catalog *c, size_t more_addresses) {
    catalog grown = {.slot_count = larger(c->slot_count, 16)};
    while (grown.slot_count < 2 * (c->address_count + more_addresses)) {
        grown.slot_count *= 2;
    }
    if (grown.slot_count == c->slot_count) {
        return H5READER_OK;
    }
    TRY(allocated(grown.slots = allocate_zeroed(grown.slot_count, sizeof *grown.slots)));
    for (size_t i = 0; i < c->slot_count; i++) {
        if (c->slots[i].key != 0) {
            *slot_for(&grown, c->slots[i].key) = c->slots[i];
        }
    }
    free(c->slots);
    c->slots = grown.slots;
    c->slot_count = grown.slot_count;
    return H5READER_OK;
}

static const object_record *record_at(const catalog *c, size_t offset) {
    return (const object_record *)((const char *)c->records.data + offset);
}

h5reader_status catalog_index(catalog *c) {
    while (c->indexed < c->records.size) {
        const object_record *object = record_at(c, c->indexed);
        TRY(make_room(c, 1 + (size_t)object->link_count));
        keyed *own = slot_for(c, object->address);
        c->address_count += own->key == 0;
        *own = (keyed){object->address, 1 + c->indexed};
        for (size_t i = 0; i < object->link_count; i++) {
            const record_entry *link = &record_entries(object)[i];
            keyed *slot = slot_for(c, link->address);
            if (link->is_hard_link && link->address != 0 && slot->key == 0) {
                slot->key = link->address;
                c->address_count++;
                TRY(buffer_append(&c->unvisited, slot, sizeof *slot));
            }
        }
        c->indexed += object->size;
    }
    return H5READER_OK;
}

void catalog_free(catalog *c) {
    free(c->group);
    buffer_free(&c->records);
    free(c->slots);
    buffer_free(&c->unvisited);
    *c = (catalog){0};
}

const object_record *catalog_at(const catalog *c, uint64_t address) {
    uint64_t place = c->slots != NULL ? slot_for(c, address)->value : 0;
    return place > 0 ? record_at(c, place - 1) : NULL;
}

static const record_entry *search(const object_record *object, const record_entry *entries,
                                  size_t count, const char *name, size_t length) {
    while (count > 0) {
        const record_entry *middle = entries + count / 2;
        const char *text = record_bytes(object, middle->name);
        int order = strncmp(text, name, length);
        if (order == 0 && text[length] == '\0') {
            return middle;
        }
        entries = order < 0 ? middle + 1 : entries;
        count = order < 0 ? count - count / 2 - 1 : count / 2;
    }
    return NULL;
}

const record_entry *record_attribute(const object_record *object, const char *name) {
    return search(object, record_entries(object) + object->link_count, object->attribute_count,
                  name, strlen(name));
}

/* Moves past slashes and ".", and gives the length of the name there; 0 at the end. */
static size_t next_name(const char **path) {
    while (**path == '/' || (**path == '.' && ((*path)[1] == '/' || (*path)[1] == '\0'))) {
        ++*path;
    }
    return strcspn(*path, "/");
}

/* Moves past the catalog's group. False if the path does not lead through it. */
static bool enter_group(const catalog *c, const char **path) {
    const char *group = c->group;
    for (size_t length = 0; (length = next_name(&group)) > 0; group += length, *path += length) {
        if (next_name(path) != length || memcmp(*path, group, length) != 0) {
            return false;
        }
    }
    return true;
}

bool catalog_find(const catalog *c, const char *path, const object_record **found) {
    if (c->indexed == 0 || !enter_group(c, &path)) {
        return false;
    }
    const object_record *object = record_at(c, 0);
    while (object != NULL && object->kind == H5READER_OBJECT_GROUP) {
        size_t length = next_name(&path);
        const record_entry *link =
            length > 0 ? search(object, record_entries(object), object->link_count, path, length)
                       : NULL;
        if (link == NULL) {
            *found = length == 0 ? object : NULL;
            return true;
        }
        object = catalog_at(c, link->address);
        path += length;
    }
    *found = object;
    return object != NULL && *path == '\0';
}

h5reader_status catalog_expect(const catalog *c, const char *path, h5reader_object_kind expected,
                               const object_record **found) {
    if (!catalog_find(c, path, found)) {
        *found = NULL;
        return H5READER_OK;
    }
    h5reader_object_kind kind = kind_of_record(*found);
    bool fits = *found != NULL && (kind == expected || expected == H5READER_OBJECT_OTHER);
    return fits ? H5READER_OK : refuse_object(kind, expected);
}

/* `folder` is the text that goes before the members' names: "", or a path and a slash. */
static h5reader_status list_links(const catalog *c, const object_record *group, const char *folder,
                                  buffer *entries, buffer *folders, bool *is_known) {
    for (size_t i = 0; i < group->link_count && *is_known; i++) {
        const record_entry *link = &record_entries(group)[i];
        const object_record *member = catalog_at(c, link->address);
        *is_known = member != NULL;
        if (member == NULL) {
            break;
        }
        size_t place = entries->size;
        TRY(listing_append(entries, (h5reader_object_kind)member->kind, folder,
                           record_bytes(group, link->name)));
        if (folders != NULL && link->is_hard_link && member->kind == H5READER_OBJECT_GROUP) {
            /* HDF5 lists such a group under only one of its names, of its own choosing. */
            *is_known = !member->has_several_links;
            TRY(buffer_append(folders, &(keyed){member->address, place}, sizeof(keyed)));
        }
    }
    return H5READER_OK;
}

static h5reader_status list_tree(const catalog *c, const object_record *top, buffer *entries,
                                 bool *is_known) {
    buffer folders = {0}; /* `keyed`: a group that is still to be listed, and its own entry */
    buffer folder = {0};
    size_t listed = 0;
    h5reader_status status = list_links(c, top, "", entries, &folders, is_known);
    while (status == H5READER_OK && *is_known && folders.size > 0) {
        folders.size -= sizeof(keyed);
        keyed next = ((const keyed *)folders.data)[folders.size / sizeof next];
        const char *path = (const char *)entries->data + next.value + 1;
        char *text = buffer_scratch(&folder, strlen(path) + 2);
        status = allocated(text);
        if (text != NULL) {
            stpcpy(stpcpy(text, path), "/");
            status = list_links(c, catalog_at(c, next.key), text, entries, &folders, is_known);
        }
        /* A damaged file may lead round in a circle whose groups all claim one link. */
        *is_known &= ++listed <= c->address_count;
    }
    buffer_free(&folder);
    buffer_free(&folders);
    return status;
}

h5reader_status catalog_list(const catalog *c, const object_record *object, listing_kind what,
                             buffer *entries, bool *is_known) {
    *is_known = true;
    if (what != LIST_ATTRIBUTES) {
        return what == LIST_TREE ? list_tree(c, object, entries, is_known)
                                 : list_links(c, object, "", entries, NULL, is_known);
    }
    for (size_t i = 0; i < object->attribute_count; i++) {
        const record_entry *attribute = &record_entries(object)[object->link_count + i];
        TRY(listing_append(entries, H5READER_OBJECT_ATTRIBUTE, "",
                           record_bytes(object, attribute->name)));
    }
    return H5READER_OK;
}
