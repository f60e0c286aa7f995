#include "hdf5/filter_list.h"

#include <hdf5.h>
#include <stdio.h>

enum { FILTER_NAME_CAPACITY = 64, MOST_PARAMETERS = 256 /* that HDF5 hands out */ };

typedef struct {
    H5Z_filter_t id;
    size_t parameter_count;
    char name[FILTER_NAME_CAPACITY];
} filter_entry;

static filter_entry filter_at(hid_t creation, unsigned index) {
    static const char *const built_in[] = {NULL,   "gzip", "shuffle",    "fletcher32",
                                           "szip", "nbit", "scaleoffset"};
    filter_entry f = {0};
    f.id = H5Pget_filter2(creation, index, NULL, &f.parameter_count, &(unsigned){0}, sizeof f.name,
                          f.name, NULL);
    /* Plugins tend to follow their name with "; see" and an address. */
    f.name[strcspn(f.name, ";,")] = '\0';
    if (f.id > 0 && (size_t)f.id < LENGTH_OF(built_in)) {
        (void)snprintf(f.name, sizeof f.name, "%s", built_in[f.id]);
    } else if (f.name[0] == '\0' && codec_for_filter(f.id) != NULL) {
        (void)snprintf(f.name, sizeof f.name, "%s", codec_for_filter(f.id)->name);
    } else if (f.name[0] == '\0') {
        (void)snprintf(f.name, sizeof f.name, "filter %d", f.id);
    }
    return f;
}

h5reader_status stored_read_failure(const stored_dataset *d) {
    h5reader_status status = hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot read it");
    hid_t creation = d->geometry.filtered ? H5Dget_create_plist(d->id) : H5I_INVALID_HID;
    for (int i = 0; creation >= 0 && i < H5Pget_nfilters(creation); i++) {
        filter_entry f = filter_at(creation, (unsigned)i);
        if (H5Zfilter_avail(f.id) <= 0) {
            status = FAIL(H5READER_ERROR_UNSUPPORTED,
                          "it needs the filter '%s' (id %d), which this HDF5 lacks; install its "
                          "plugin, and name the plugin's folder in HDF5_PLUGIN_PATH",
                          f.name, f.id);
        }
    }
    hdf5_close(creation);
    return status;
}

h5reader_status describe_filters(stored_dataset *d, h5reader_hid creation, bool *has_codecs) {
    int count = H5Pget_nfilters(creation);
    d->geometry.filtered = count > 0;
    d->filters.axis_count = d->geometry.axis_count;
    d->filters.chunk_shape = d->geometry.chunk_shape;
    for (unsigned i = 0; (int)i < count && i < MAX_FILTERS; i++) {
        filter_entry f = filter_at(creation, i);
        size_t used = strlen(d->filter_names);
        (void)snprintf(d->filter_names + used, sizeof d->filter_names - used, "%s%s",
                       i > 0 ? "," : "", f.name);
        unsigned parameters[MOST_PARAMETERS];
        bool has_codec =
            f.parameter_count <= MOST_PARAMETERS &&
            H5Pget_filter2(creation, i, NULL, &f.parameter_count, parameters, 0, NULL, NULL) >= 0;
        if (has_codec) {
            TRY(pipeline_add(&d->filters, f.id, parameters, f.parameter_count, &has_codec));
        }
        *has_codecs &= has_codec;
    }
    return H5READER_OK;
}
