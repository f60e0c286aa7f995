/* Times libsonata as a simulator uses it: each rank finds the synapses of its cells, and reads
 * every column of them.
 *
 *     libsonata_times CIRCUIT READER...
 *
 * CIRCUIT is from make_circuit. A READER is "default", "libsonata-mpi" or h5reader's options. Each
 * gives a line with its seconds, and a sum of the values that must be the same for all. */
#define H5READER_NO_SHORT_NAMES
#include <h5reader/libsonata.hpp>

#include <bbp/sonata/edges.h>
#ifdef HAVE_LIBSONATA_MPI
#include <bbp/sonata/hdf5_collective_reader.h>
#endif

#include <cstdio>
#include <numeric>

using namespace bbp::sonata;

namespace {

Hdf5Reader make_reader(const std::string &name) {
#ifdef HAVE_LIBSONATA_MPI
    if (name == "libsonata-mpi") {
        return make_collective_reader(MPI_COMM_WORLD, false, true);
    }
#endif
    return name == "default"
               ? Hdf5Reader()
               : h5reader_make_libsonata_reader(h5reader_create_mpi(MPI_COMM_WORLD, name.c_str()));
}

template <class T> double sum_of(const std::vector<T> &values) {
    return std::accumulate(values.begin(), values.end(), 0.0);
}

/* In the stored type, as libsonata's Python module reads it. */
double sum_of_column(const EdgePopulation &edges, const std::string &name, const Selection &rows) {
    std::string type = edges._attributeDataType(name);
    if (type == "float") {
        return sum_of(edges.getAttribute<float>(name, rows));
    }
    return type == "int32_t" ? sum_of(edges.getAttribute<int32_t>(name, rows))
                             : sum_of(edges.getAttribute<uint32_t>(name, rows));
}

double load_synapses(const char *path, const Hdf5Reader &reader, const std::vector<NodeID> &cells) {
    auto edges = EdgeStorage(path, reader).openPopulation("synapses");
    Selection rows = edges->afferentEdges(cells);
    double sum = sum_of(edges->targetNodeIDs(rows));
    sum += sum_of(edges->sourceNodeIDs(rows));
    for (const std::string &name : edges->attributeNames()) {
        sum += sum_of_column(*edges, name, rows);
    }
    return sum;
}

std::vector<NodeID> cells_of_rank(const char *path, int rank, int rank_count) {
    HighFive::File file = Hdf5Reader().openFile(path);
    size_t count = file.getDataSet("edges/synapses/indices/target_to_source/node_id_to_ranges")
                       .getDimensions()[0];
    std::vector<NodeID> cells;
    for (NodeID cell = rank; cell < count; cell += rank_count) {
        cells.push_back(cell);
    }
    return cells;
}

} // namespace

int main(int argc, char **argv) {
    int rank = 0;
    int rank_count = 0;
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    for (int i = 2; i < argc; i++) {
        std::vector<NodeID> cells = cells_of_rank(argv[1], rank, rank_count);
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        double sum = load_synapses(argv[1], make_reader(argv[i]), cells);
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        if (rank == 0) {
            std::printf("%-24s %8.3f s   sum %.12g\n", argv[i], MPI_Wtime() - start, sum);
        }
    }
    MPI_Finalize();
}
