#include "mpi/mpi_file.h"

#include "mpi/source.h"

h5reader_status mpi_file_open(const storage *file, const option_set *o, mpi_file **opened) {
    return mpi_source_open((storage *)file, o, (storage **)opened);
}

h5reader_status mpi_file_read(mpi_file *f, uint64_t offset, uint64_t bytes, void *out) {
    return storage_read((storage *)f, offset, bytes, out);
}

void mpi_file_close(mpi_file *f) {
    storage_release((storage *)f);
}
