#include "hdf5/references.h"

#include "base/arithmetic.h"
#include "selection/sort.h"

#include <hdf5.h>
#include <inttypes.h>

/* What a new reference is read as if it names a region, an attribute, or an object of another file.
 */
#define NOT_AN_OBJECT (UINT64_MAX - 1)

bool is_new_reference(h5reader_hid type) {
    return H5Tget_class(type) == H5T_REFERENCE && H5Tget_size(type) > sizeof(hdset_reg_ref_t);
}

static h5reader_object_kind kind_of(H5O_type_t type) {
    if (type == H5O_TYPE_GROUP) {
        return H5READER_OBJECT_GROUP;
    }
    return type == H5O_TYPE_DATASET ? H5READER_OBJECT_DATASET : H5READER_OBJECT_OTHER;
}

#if H5_VERSION_GE(1, 12, 0)
static const char address_tag[] = "h5reader object address";

static uint64_t address_in(const unsigned char *token, size_t bytes) {
    uint64_t address = 0;
    for (size_t i = smaller(bytes, sizeof address); i-- > 0;) {
        address = address << 8 | token[i];
    }
    return address;
}

/* A stored reference starts with its kind and its flags. One to an object of the same file goes on
 * with the size of a token, and the token, which is the address. */
static uint64_t decode_reference(const unsigned char *stored, size_t bytes) {
    if (stored[0] == 0) {
        return 0;
    }
    bool is_local_object = stored[0] == H5R_OBJECT2 && stored[1] == 0 && stored[2] + 3U <= bytes;
    return is_local_object ? address_in(stored + 3, stored[2]) : NOT_AN_OBJECT;
}

/* HDF5's own form in memory owns resources, so it could be neither copied nor sent to a rank. */
static herr_t convert_to_addresses(hid_t from, hid_t to, H5T_cdata_t *step, size_t count,
                                   size_t stride, size_t background_stride, void *values,
                                   void *background, hid_t transfer) {
    (void)background_stride;
    (void)background;
    (void)transfer;
    if (step->command == H5T_CONV_INIT) {
        char *tag = H5Tget_tag(to);
        bool is_ours = tag != NULL && strcmp(tag, address_tag) == 0;
        H5free_memory(tag);
        return is_ours && H5Tget_size(from) >= sizeof(uint64_t) ? 0 : -1;
    }
    size_t bytes = step->command == H5T_CONV_CONV ? H5Tget_size(from) : 0;
    for (size_t i = 0; bytes > 0 && i < count; i++) {
        uint64_t address =
            decode_reference((unsigned char *)values + i * (stride > 0 ? stride : bytes), bytes);
        memcpy((unsigned char *)values + i * (stride > 0 ? stride : sizeof address), &address,
               sizeof address);
    }
    return 0;
}

h5reader_hid new_reference_memory_type(void) {
    static unsigned registered_in = UINT_MAX;
    hid_t address = H5Tcreate(H5T_OPAQUE, sizeof(uint64_t));
    if (H5Tset_tag(address, address_tag) < 0 ||
        (registered_in != hdf5_generation() &&
         H5Tregister(H5T_PERS_SOFT, "h5reader_reference", H5T_STD_REF, address,
                     convert_to_addresses) < 0)) {
        hdf5_close(address);
        return H5I_INVALID_HID;
    }
    registered_in = hdf5_generation();
    return address;
}

uint64_t address_of_link(const void *link) {
    const H5L_info_t *info = link;
    return address_in((const unsigned char *)&info->u.token, sizeof info->u.token);
}

/* A NULL path stands for `from` itself. */
bool locate_named(h5reader_hid from, const char *path, object_place *place) {
    H5O_info2_t info = {0};
    herr_t result = path != NULL
                        ? H5Oget_info_by_name3(from, path, &info, H5O_INFO_BASIC, H5P_DEFAULT)
                        : H5Oget_info3(from, &info, H5O_INFO_BASIC);
    *place = (object_place){info.fileno,
                            address_in((const unsigned char *)&info.token, sizeof info.token),
                            kind_of(info.type), info.rc > 1};
    return result >= 0;
}

h5reader_hid open_object_at(h5reader_hid neighbour, uint64_t address) {
    H5O_token_t token;
    return H5VLnative_addr_to_token(neighbour, address, &token) < 0
               ? H5I_INVALID_HID
               : H5Oopen_by_token(neighbour, token);
}
#else
h5reader_hid new_reference_memory_type(void) {
    return H5I_INVALID_HID;
}

uint64_t address_of_link(const void *link) {
    return ((const H5L_info_t *)link)->u.address;
}

bool locate_named(h5reader_hid from, const char *path, object_place *place) {
    H5O_info_t info = {0};
    herr_t result = path != NULL
                        ? H5Oget_info_by_name2(from, path, &info, H5O_INFO_BASIC, H5P_DEFAULT)
                        : H5Oget_info2(from, &info, H5O_INFO_BASIC);
    *place = (object_place){info.fileno, info.addr, kind_of(info.type), info.rc > 1};
    return result >= 0;
}

h5reader_hid open_object_at(h5reader_hid neighbour, uint64_t address) {
    return H5Oopen_by_addr(neighbour, address);
}
#endif

bool locate_object(h5reader_hid object, object_place *place) {
    return locate_named(object, NULL, place);
}

static bool is_null_reference(uint64_t reference) {
    return reference == 0 || reference == UINT64_MAX;
}

h5reader_status check_reference(uint64_t reference) {
    if (reference == NOT_AN_OBJECT) {
        return FAIL(
            H5READER_ERROR_UNSUPPORTED,
            "a reference names a region, an attribute or another file, not an object of this one");
    }
    return is_null_reference(reference) ? FAIL(H5READER_ERROR_NOT_FOUND, "the reference is null")
                                        : H5READER_OK;
}

typedef struct {
    path_table *table;
    h5reader_status status;
} table_builder;

static h5reader_status add_path(path_table *table, uint64_t address, const char *relative) {
    keyed entry = {address, table->paths.size};
    TRY(buffer_append(&table->paths, "/", 1));
    TRY(buffer_append(&table->paths, relative, strlen(relative) + 1));
    return buffer_append(&table->entries, &entry, sizeof entry);
}

static herr_t add_link(hid_t root, const char *name, const H5L_info_t *link, void *context) {
    (void)root;
    table_builder *builder = context;
    if (link->type == H5L_TYPE_HARD) {
        builder->status = add_path(builder->table, address_of_link(link), name);
    }
    return builder->status == H5READER_OK ? 0 : -1;
}

/* H5Rget_name walks the whole file for each reference. This walks it once. */
static h5reader_status fill_table(path_table *table, hid_t file, uint64_t root) {
    table_builder builder = {table, H5READER_OK};
    TRY(add_path(table, root, ""));
    herr_t result = H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, add_link, &builder);
    TRY(builder.status);
    if (result < 0) {
        return hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot list the file's objects");
    }
    keyed *entries = table->entries.data;
    h5reader_status status = sort_by_key(&entries, table->entries.size / sizeof *entries);
    table->entries.data = entries;
    table->entries.capacity = table->entries.size;
    return status;
}

h5reader_status path_table_load(path_table *table, h5reader_hid object) {
    hid_t file = H5Iget_file_id(object);
    object_place root = {0};
    h5reader_status status = H5READER_OK;
    if (!locate_object(file, &root)) {
        status = hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot examine the file's root");
    } else if (table->entries.size == 0 || table->file_number != root.file_number) {
        path_table_free(table);
        table->file_number = root.file_number;
        status = fill_table(table, file, root.address);
    }
    hdf5_close(file);
    if (status != H5READER_OK) {
        path_table_free(table);
    }
    return status;
}

h5reader_status path_table_find(const path_table *table, uint64_t reference, char **path) {
    const keyed *entries = table->entries.data;
    size_t count = table->entries.size / sizeof *entries;
    size_t place = first_with_key(entries, count, reference);
    const char *found = "";
    if (place < count && entries[place].key == reference) {
        found = (const char *)table->paths.data + entries[place].value;
    } else if (!is_null_reference(reference)) {
        TRY(check_reference(reference));
        return FAIL(H5READER_ERROR_NOT_FOUND,
                    "no path leads to the object that reference %" PRIu64 " names", reference);
    }
    *path = copy_text(found, strlen(found));
    return allocated(*path);
}

void path_table_free(path_table *table) {
    buffer_free(&table->entries);
    buffer_free(&table->paths);
    *table = (path_table){0};
}
