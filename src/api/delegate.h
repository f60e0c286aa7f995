#include "api/registry.h"
static inline h5reader_delegate *delegate_open(h5reader_file *file, const backend_entry *entry) {
    h5reader_status status = backend_open(file, entry);
    status = backend_opens_together(entry) ? status : group_agree(file_group(file), status, 0);
    return status == H5READER_OK ? file->backend : (file->backend = NULL);
}
