// Ranks take a dataset's rows in turn, and each prints the sum of its own:
//
//     mpirun -n 4 sum_rows FILE DATASET
#include <h5reader.h>

#include <iostream>
#include <memory>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace {

// Every rank gets the same error, so all of them unwind and close their handles together.
void check(h5reader_status status) {
    if (status != H5READER_OK) {
        throw std::runtime_error(h5reader_error_message());
    }
}

template <class Handle> auto own(Handle *handle, void (*close)(Handle *)) {
    check(handle ? H5READER_OK : h5reader_last_status());
    return std::unique_ptr<Handle, decltype(close)>(handle, close);
}

void print_sum(const char *path, const char *name) {
    auto reader = own(make_collective_reader(MPI_COMM_WORLD, true, true), h5reader_destroy);
    auto file = own(h5reader_open_file(reader.get(), path), h5reader_close_file);
    auto dataset = own(h5reader_open_dataset(file.get(), name), h5reader_close_dataset);

    const h5reader_dataset_info *info = h5reader_describe(dataset.get());
    if (info->axis_count == 0) {
        throw std::runtime_error(std::string(name) + " has no rows");
    }
    const uint64_t rank = h5reader_rank(reader.get());
    auto rows =
        own(h5reader_select_strided(rank, info->shape[0], h5reader_rank_count(reader.get())),
            h5reader_selection_free);

    uint64_t count = 0;
    check(h5reader_read_size(dataset.get(), rows.get(), &count));
    std::vector<double> values(count);
    check(h5reader_read_selection(dataset.get(), rows.get(), H5READER_FLOAT64, values.data(),
                                  values.size() * sizeof(double)));

    std::ostringstream line;
    line.precision(17);
    line << "rank " << rank << ": sum " << std::accumulate(values.begin(), values.end(), 0.0)
         << '\n';
    std::cout << line.str();
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 3) {
        std::cerr << "usage: sum_rows FILE DATASET\n";
        return 2;
    }
#if H5READER_USE_MPI
    MPI_Init(&argc, &argv);
#endif
    int status = 0;
    try {
        print_sum(argv[1], argv[2]);
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        status = 1;
    }
#if H5READER_USE_MPI
    MPI_Finalize();
#endif
    return status;
}
