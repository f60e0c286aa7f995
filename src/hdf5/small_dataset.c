#include "hdf5/small_dataset.h"

#include "codec/placement.h"
#include "hdf5/conversion.h"

#include <hdf5.h>

typedef struct {
    box within;                                          /* the dataset */
    hsize_t origin[H5S_MAX_RANK], extents[H5S_MAX_RANK]; /* the same, for HDF5 */
    bool is_at_edge;
} chunk_place;

bool uses_plugin_filter(const stored_dataset *d) {
    for (size_t i = 0; i < d->filters.count; i++) {
        const codec_entry *codec = d->filters.steps[i].codec;
        if (codec != NULL && codec->info.filter_id >= H5Z_FILTER_RESERVED) {
            return true;
        }
    }
    return false;
}

static chunk_place place_of(const geometry *g, uint64_t chunk) {
    chunk_place place = {0};
    geometry_chunk_origin(g, chunk, place.within.begin);
    for (size_t k = 0; k < g->axis_count; k++) {
        place.origin[k] = place.within.begin[k];
        place.extents[k] = smaller(g->chunk_shape[k], g->shape[k] - place.origin[k]);
        place.within.end[k] = place.origin[k] + place.extents[k];
        place.is_at_edge |= place.extents[k] < g->chunk_shape[k];
    }
    return place;
}

/* H5Dread gives the fill value without running a filter, or says that the index is damaged. */
static h5reader_status fill_chunk(const stored_dataset *d, const chunk_place *place, void *out) {
    hid_t space = H5Dget_space(d->id);
    h5reader_status status =
        H5Sselect_hyperslab(space, H5S_SELECT_SET, place->origin, NULL, place->extents, NULL) < 0
            ? hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot select a block of it")
            : read_spaces(d, space, space, out);
    hdf5_close(space);
    return status;
}

static h5reader_status load_chunk(const stored_dataset *d, const chunk_place *place, hsize_t bytes,
                                  buffer *room, stored_chunk *stored) {
    if (bytes > d->storage->size) {
        return FAIL(H5READER_ERROR_FORMAT, "its index of chunks is damaged");
    }
    void *data = buffer_scratch(room, bytes);
    TRY(allocated(data));
    *stored = (stored_chunk){.data = data, .bytes = bytes};
#if H5_VERSION_GE(2, 0, 0)
    herr_t result =
        H5Dread_chunk2(d->id, H5P_DEFAULT, place->origin, &stored->skipped, data, &(size_t){bytes});
#else
    herr_t result = H5Dread_chunk(d->id, H5P_DEFAULT, place->origin, &stored->skipped, data);
#endif
    stored->skipped = place->is_at_edge && d->unfiltered_edge_chunks ? UINT32_MAX : stored->skipped;
    return result < 0 ? hdf5_fail(H5READER_ERROR_FORMAT, "HDF5 cannot read it") : H5READER_OK;
}

static h5reader_status read_chunks(const stored_dataset *d, decoder *state, buffer *room,
                                   unsigned char *out) {
    const geometry *g = &d->geometry;
    const chunk_demand whole = {
        .chunk_bytes = g->unit_bytes, .element_bytes = g->element_bytes, .needs_packed = true};
    for (uint64_t chunk = 0; chunk < g->unit_count; chunk++) {
        chunk_place place = place_of(g, chunk);
        hsize_t bytes = 0;
        if (H5Dget_chunk_storage_size(d->id, place.origin, &bytes) < 0 || bytes == 0) {
            TRY(fill_chunk(d, &place, out));
            continue;
        }
        stored_chunk stored;
        fetched decoded;
        TRY(load_chunk(d, &place, bytes, room, &stored));
        TRY(decode_chunk(state, &d->filters, stored, &whole, &decoded));
        place_block((placement){g->axis_count, g->element_bytes, g->chunk_shape, g->shape,
                                place.within.begin, place.within.end},
                    decoded.data, out);
    }
    return H5READER_OK;
}

h5reader_status read_small_dataset(const stored_dataset *d, unsigned char *out) {
    if (d->route != ROUTE_FILE) {
        return read_spaces(d, H5S_ALL, H5S_ALL, out);
    }
    decoder state = {0};
    buffer room = {0};
    h5reader_status status = read_chunks(d, &state, &room, out);
    buffer_free(&room);
    decoder_free(&state);
    return status;
}
