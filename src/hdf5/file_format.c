#include "hdf5/file_format.h"

#include <hdf5.h>

enum { WIDEST_FIELD = 32 };

h5reader_status file_format_of(h5reader_hid object, file_format *format) {
    hid_t file = H5Iget_file_id(object);
    hid_t creation = H5Fget_create_plist(file);
    hsize_t user_block = 0;
    unsigned half = 0;
    haddr_t image_address = HADDR_UNDEF;
    hsize_t image_bytes = 0;
    bool is_known = H5Pget_userblock(creation, &user_block) >= 0 &&
                    H5Pget_sizes(creation, &format->address_bytes, &format->length_bytes) >= 0 &&
                    format->length_bytes <= WIDEST_FIELD && H5Pget_istore_k(creation, &half) >= 0 &&
                    H5Fget_mdc_image_info(file, &image_address, &image_bytes) >= 0;
    h5reader_status status =
        is_known ? H5READER_OK
                 : hdf5_fail(H5READER_ERROR_FORMAT, "its file's properties cannot be read");
    format->lies_at_addresses = image_bytes == 0;
    format->base = user_block;
    format->most_tree_entries = 2 * (size_t)half;
    hdf5_close(creation);
    hdf5_close(file);
    return status;
}
