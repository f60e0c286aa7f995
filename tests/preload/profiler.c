/* Stands for a profiler such as Darshan: it is preloaded too, and wraps H5Dread. */
#include <dlfcn.h>
#include <hdf5.h>
#include <stdio.h>

herr_t H5Dread(hid_t dset_id, hid_t mem_type_id, hid_t mem_space_id, hid_t file_space_id,
               hid_t dxpl_id, void *buf) {
    union {
        void *address;
        herr_t (*call)(hid_t, hid_t, hid_t, hid_t, hid_t, void *);
    } next = {dlsym(RTLD_NEXT, "H5Dread")};
    fprintf(stderr, "profiled %d\n", (int)H5Iget_type(dset_id));
    return next.call(dset_id, mem_type_id, mem_space_id, file_space_id, dxpl_id, buf);
}
