#include "interop/handle.h"

#include "base/arithmetic.h"
#include "hdf5/driver.h"
#include "hdf5/library.h"
#include "mpi/library.h"

#include <hdf5.h>

/* Opening a file and a dataset once more takes about as long as HDF5 needs to decompress this. */
#define SMALL_DATASET_BYTES (64 * KIB)

/* A read through h5reader costs about five microseconds before it moves a byte. These are the
 * sizes, in elements unless named otherwise, from which HDF5 takes several times that. */
enum {
    FEW_ELEMENTS = 16,
    FIRST_SMALL_READS = 32,      /* before a handle's storage is worth examining for them */
    MANY_PIECES = 2048,          /* blocks or points that lie close together */
    MANY_PIECES_OF_CHUNKS = 128, /* HDF5 maps each to its chunk */
    MANY_CHUNKS = 64,
    DECODED_IN_A_CALL = 128, /* by HDF5, in the time of h5reader's fixed cost */
    WIDE_SPAN = 1U << 17,    /* HDF5 reads 64 KiB around each piece */
    LARGE_BOX = 1U << 20,    /* several threads copy it faster than one */
};

handle_info *handle_if_known(handle_table *table, h5reader_hid dataset) {
    /* Within one generation HDF5 never gives out a handle twice. */
    handle_info *info = &table->entries[(uint64_t)dataset % MOST_HANDLES];
    return dataset > 0 && info->handle == dataset && info->generation == hdf5_generation() ? info
                                                                                           : NULL;
}

/* This must not ask a virtual dataset for its space, which would make it grow with its sources. */
static void examine(handle_info *info, hid_t memory_type) {
    if (H5Dget_offset(info->handle) == HADDR_UNDEF) {
        info->is_chunked = H5Dget_chunk_index_type(info->handle, &(H5D_chunk_index_t){0}) >= 0;
        if (!info->is_chunked) {
            info->obstacle = PASSED_LAYOUT;
            return;
        }
    }
    hid_t space = H5Dget_space(info->handle);
    int axis_count = H5Sget_simple_extent_ndims(space);
    info->size = (uint64_t)H5Sget_simple_extent_npoints(space);
    hdf5_close(space);
    info->obstacle = axis_count > 0 ? SERVED : PASSED_LAYOUT;
    info->is_small = info->size < SMALL_DATASET_BYTES && memory_type != 0 &&
                     saturating_product(info->size, H5Tget_size(memory_type)) < SMALL_DATASET_BYTES;
}

handle_info *handle_look_up(handle_table *table, h5reader_hid dataset, h5reader_hid memory_type) {
    handle_info *info = handle_if_known(table, dataset);
    if (info != NULL || H5Iget_type(dataset) != H5I_DATASET) {
        return info;
    }
    h5reader_lock_hdf5();
    /* The generation changes at a shutdown only once the library's driver is registered. */
    if (table->watched_generation != hdf5_generation() + 1) {
        hdf5_close(driver_file_access());
        table->watched_generation = hdf5_generation() + 1;
    }
    info = &table->entries[(uint64_t)dataset % MOST_HANDLES];
    *info = (handle_info){.handle = dataset, .generation = hdf5_generation()};
    examine(info, memory_type);
    h5reader_unlock_hdf5();
    return info;
}

static void examine_chunks(handle_info *info, hid_t creation) {
    int filter_count = H5Pget_nfilters(creation);
    info->is_filtered = filter_count > 0;
    for (int i = 0; i < filter_count; i++) {
        H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, 0, NULL, NULL);
        info->lacks_filter |= H5Zfilter_avail(filter) <= 0;
    }
    hsize_t shape[H5S_MAX_RANK];
    info->chunk_size = 1;
    for (int k = H5Pget_chunk(creation, H5S_MAX_RANK, shape); k-- > 0;) {
        info->chunk_shape[k] = (uint32_t)clamped(shape[k], 1, UINT32_MAX);
        info->chunk_size = saturating_product(info->chunk_size, info->chunk_shape[k]);
    }
    if (info->is_filtered) {
        size_t cache_bytes = 0;
        hid_t type = H5Dget_type(info->handle);
        hid_t access = H5Dget_access_plist(info->handle);
        H5Pget_chunk_cache(access, NULL, &cache_bytes, NULL);
        info->chunks_in_hdf5_cache = cache_bytes / larger(H5Tget_size(type), 1) / info->chunk_size;
        hdf5_close(access);
        hdf5_close(type);
    }
}

void handle_examine_storage(handle_info *info) {
    if (info->knows_storage) {
        return;
    }
    h5reader_lock_hdf5();
    hid_t creation = H5Dget_create_plist(info->handle);
    H5D_fill_time_t fill_time = H5D_FILL_TIME_NEVER;
    H5D_fill_value_t fill_value = H5D_FILL_VALUE_UNDEFINED;
    H5Pget_fill_time(creation, &fill_time);
    H5Pfill_value_defined(creation, &fill_value);
    info->has_no_fill = fill_time == H5D_FILL_TIME_NEVER || fill_value == H5D_FILL_VALUE_UNDEFINED;
    /* Behind a user block, H5Dget_offset gives an address even for external storage. */
    if (H5Pget_external_count(creation) != 0) {
        info->obstacle = PASSED_LAYOUT;
    } else if (info->is_chunked) {
        examine_chunks(info, creation);
    }
    hdf5_close(creation);
    info->knows_storage = true;
    h5reader_unlock_hdf5();
}

void handle_examine_file(handle_info *info) {
    if (info->knows_file) {
        return;
    }
    h5reader_lock_hdf5();
    info->file_obstacle = program_file_of(info->handle, &info->file);
    /* Unlike the calls that describe an object, this one does not load its header. */
    hobj_ref_t reference = 0;
    if (info->file_obstacle == SERVED &&
        H5Rcreate(&reference, info->handle, ".", H5R_OBJECT, H5I_INVALID_HID) < 0) {
        info->obstacle = PASSED_CANNOT_OPEN;
    }
    info->address = reference;
    info->knows_file = true;
    h5reader_unlock_hdf5();
}

/* What the bounding box of a selection shows. */
typedef struct {
    uint64_t volume;
    uint64_t span;   /* in elements, from its first to its last */
    uint64_t runs;   /* of consecutive elements */
    uint64_t chunks; /* that it touches */
    uint64_t first_chunk;
} bounding_box;

static bounding_box box_around(const handle_info *info, hid_t space, uint64_t count) {
    hsize_t shape[H5S_MAX_RANK];
    hsize_t low[H5S_MAX_RANK];
    hsize_t high[H5S_MAX_RANK];
    int axis_count = 0;
    /* HDF5 would print an error for bounds that it cannot give. */
    if (space != H5S_ALL && count > 0 && H5Iget_type(space) == H5I_DATASPACE &&
        H5Sselect_valid(space) > 0 && H5Sget_select_bounds(space, low, high) >= 0) {
        axis_count = H5Sget_simple_extent_dims(space, shape, NULL);
    }
    if (axis_count <= 0) {
        return (bounding_box){count, count, 1, divide_up(count, larger(info->chunk_size, 1)), 0};
    }
    bounding_box box = {1, 0, 1, 1, 0};
    for (int k = 0; k < axis_count; k++) {
        uint64_t chunk = larger(info->chunk_shape[k], 1);
        box.runs = high[k] - low[k] + 1 < shape[k] ? box.volume : box.runs;
        box.volume = saturating_product(box.volume, high[k] - low[k] + 1);
        box.span = box.span * shape[k] + (high[k] - low[k]);
        box.chunks = saturating_product(box.chunks, high[k] / chunk - low[k] / chunk + 1);
        box.first_chunk = box.first_chunk * divide_up(shape[k], chunk) + low[k] / chunk;
    }
    box.span++;
    return box;
}

static uint64_t piece_count(hid_t space, uint64_t count) {
    return H5Sget_select_type(space) == H5S_SEL_HYPERSLABS
               ? (uint64_t)H5Sget_select_hyper_nblocks(space)
               : count;
}

/* Under MPI-IO, HDF5 makes a request for each run of an independent read. */
static bool reads_run_by_run(handle_info *info) {
    if (info->is_chunked || !mpi_is_running()) {
        return false;
    }
    handle_examine_file(info);
    return info->file.is_mpio;
}

static outcome weigh_unfiltered(handle_info *info, hid_t memory_space, hid_t file_space,
                                uint64_t count, bool leaves_small) {
    bounding_box box = box_around(info, file_space, count);
    bool is_box = box.volume == count || count <= 1;
    uint64_t pieces = is_box ? 1 : piece_count(file_space, count);
    if (smaller(larger(box.runs, pieces), count) > FEW_ELEMENTS && reads_run_by_run(info)) {
        return SERVED;
    }
    if (!is_box) {
        bool is_sparse = pieces > FEW_ELEMENTS && box.span >= WIDE_SPAN;
        return !leaves_small || is_sparse ||
                       pieces >= (info->is_chunked ? MANY_PIECES_OF_CHUNKS : MANY_PIECES)
                   ? SERVED
                   : PASSED_SMALL_READ;
    }
    hid_t places = memory_space == H5S_ALL ? file_space : memory_space;
    return (info->is_chunked && box.chunks >= MANY_CHUNKS) ||
                   (count >= LARGE_BOX && box_around(info, places, count).span == count)
               ? SERVED
               : PASSED_PLAIN_COPY;
}

/* A small part of chunks that fit HDF5's cache is likely to be one read of a loop over them. */
static outcome weigh_filtered(const handle_info *info, hid_t file_space, uint64_t count) {
    bounding_box box = box_around(info, file_space, count);
    bool is_cheap = box.chunks <= smaller(info->chunks_in_hdf5_cache, MANY_CHUNKS / 4) &&
                    count <= box.chunks * info->chunk_size / 4 &&
                    (box.volume == count || piece_count(file_space, count) < MANY_PIECES_OF_CHUNKS);
    return is_cheap ? PASSED_SMALL_READ : SERVED;
}

/* HDF5 takes a few elements from a chunk in its cache several times as fast as h5reader, which must
 * check that the file is unchanged. But that cache is small, so it wins only while a loop seldom
 * moves to another chunk. */
static bool dwells_on_chunks(handle_info *info, hid_t file_space, uint64_t count) {
    if (count > FEW_ELEMENTS || count >= info->size || info->chunks_in_hdf5_cache == 0 ||
        info->lacks_filter) {
        return false;
    }
    bounding_box box = box_around(info, file_space, count);
    info->chunk_changes += info->element_reads++ > 0 && box.first_chunk != info->last_chunk;
    info->last_chunk = box.first_chunk;
    return box.chunks == 1 && box.volume == count &&
           info->chunk_changes * (info->chunk_size / DECODED_IN_A_CALL) < info->element_reads;
}

static outcome weigh(handle_info *info, hid_t memory_space, hid_t file_space, uint64_t count,
                     bool leaves_small) {
    if (info->is_chunked) {
        handle_examine_storage(info);
    }
    if (info->is_filtered && leaves_small) {
        return weigh_filtered(info, file_space, count);
    }
    if (info->is_filtered) {
        return dwells_on_chunks(info, file_space, count) ? PASSED_SMALL_READ : SERVED;
    }
    return leaves_small && count <= FEW_ELEMENTS
               ? PASSED_SMALL_READ
               : weigh_unfiltered(info, memory_space, file_space, count, leaves_small);
}

outcome handle_weigh_read(handle_info *info, h5reader_hid memory_space, h5reader_hid file_space,
                          leaving what) {
    bool leaves_small = what == LEAVE_COPIES_AND_SMALL_READS;
    if (info->obstacle != SERVED || info->file_obstacle != SERVED || what == LEAVE_NOTHING) {
        return info->obstacle != SERVED ? info->obstacle : info->file_obstacle;
    }
    if (leaves_small && info->is_small) {
        return PASSED_SMALL_DATASET;
    }
    uint64_t count = file_space == H5S_ALL ? info->size : UINT64_MAX;
    if (file_space != H5S_ALL &&
        (file_space == info->last_space || H5Iget_type(file_space) == H5I_DATASPACE)) {
        count = (uint64_t)H5Sget_select_npoints(file_space);
        info->last_space = file_space;
    }
    if (count == UINT64_MAX) {
        return PASSED_ARGUMENTS;
    }
    if (!leaves_small) {
        return weigh(info, memory_space, file_space, count, false);
    }
    /* The program may have opened the dataset for just these elements. */
    if (count <= FEW_ELEMENTS && info->first_small_reads < FIRST_SMALL_READS) {
        info->first_small_reads++;
        return PASSED_SMALL_READ;
    }
    /* The reads of a loop are alike, and weighing one takes half as long as HDF5 needs for it. */
    if (count != info->last_count || info->last_weight == SERVED || count >= WIDE_SPAN) {
        info->last_weight = weigh(info, memory_space, file_space, count, true);
        info->last_count = count;
    }
    return info->last_weight;
}
