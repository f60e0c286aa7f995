/* libh5reader_wrap.a, for a program that is linked with -Wl,--wrap=H5Dread. The linker chose these
 * names. NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#include "interop/stand_in.h"

int __real_H5Dread(int64_t dataset, int64_t type, int64_t memory_space, int64_t file_space,
                   int64_t transfer_list, void *out);

int __wrap_H5Dread(int64_t dataset, int64_t type, int64_t memory_space, int64_t file_space,
                   int64_t transfer_list, void *out) {
    hdf5_reads read = {1, &dataset, &type, &memory_space, &file_space, transfer_list, &out};
    return h5reader_stand_in.serve(&read)
               ? 0
               : __real_H5Dread(dataset, type, memory_space, file_space, transfer_list, out);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
