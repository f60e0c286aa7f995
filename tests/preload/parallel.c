/* A parallel HDF5 program. Each rank prints a checksum of each buffer. */
#include "checksum.h"

#include <hdf5.h>
#include <mpi.h>

typedef struct {
    double weight;
    char own;
    int id;
} particle;

/* Rank 0 wants nothing, and the others take the rows in turn. */
static void read_share(hid_t file, const char *name, hid_t type, hid_t transfer) {
    static particle values[ROWS];
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    hsize_t count = rank > 0 ? ROWS / ranks : 0;
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    hid_t space = H5Dget_space(dataset);
    hid_t memory = H5Screate_simple(1, &count, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){rank}, (hsize_t[]){ranks}, &count, NULL);
    if (rank > 0 || transfer != H5P_DEFAULT) {
#if H5_VERSION_GE(1, 14, 0)
        herr_t result = H5Dread_async(dataset, type, memory, space, transfer, values, H5ES_NONE);
#else
        herr_t result = H5Dread(dataset, type, memory, space, transfer, values);
#endif
        print_read(name, result, values, sizeof values);
    }
    H5Sclose(memory);
    H5Sclose(space);
    H5Dclose(dataset);
}

/* A further argument makes the reads independent. */
int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_all_coll_metadata_ops(access, 1);
    hid_t collective = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_dxpl_mpio(collective, H5FD_MPIO_COLLECTIVE);
    hid_t transfer = argc > 2 ? H5P_DEFAULT : collective;
    hid_t record = H5Tcreate(H5T_COMPOUND, sizeof(particle));
    H5Tinsert(record, "weight", offsetof(particle, weight), H5T_NATIVE_DOUBLE);
    H5Tinsert(record, "id", offsetof(particle, id), H5T_NATIVE_INT);

    hid_t file = H5Fopen(argv[1], H5F_ACC_RDONLY, access);
    read_share(file, "ids", H5T_NATIVE_INT, transfer);
    read_share(file, "particles", record, transfer);
    H5Tclose(record);
    H5Pclose(collective);
    H5Pclose(access);
    herr_t result = H5Fclose(file);
    printf("open %d\n", (int)H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL));
    MPI_Finalize();
    return result < 0;
}
