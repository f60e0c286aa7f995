/* libsonata's reads through h5reader. This header implements libsonata's plug-in interface:
 *
 *     auto reader = h5reader_make_libsonata_reader(h5reader_create_mpi(comm, nullptr));
 *     bbp::sonata::EdgeStorage storage("edges.h5", reader);
 *
 * It needs C++14, and libsonata and h5reader must use the same HDF5 library. In a program that also
 * uses libsonata-mpi's make_collective_reader, define H5READER_NO_SHORT_NAMES first. */
#ifndef H5READER_LIBSONATA_HPP
#define H5READER_LIBSONATA_HPP

#include <h5reader/interop.h>
#include <h5reader/layer.h>

#include <bbp/sonata/common.h>
#include <bbp/sonata/hdf5_reader.h>

#include <array>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace h5reader_libsonata_detail {

namespace sonata = bbp::sonata;

using reader_handle = std::shared_ptr<h5reader>;
using dataset_handle = std::unique_ptr<h5reader_dataset, decltype(&h5reader_close_dataset)>;
using selection_handle = std::unique_ptr<h5reader_selection, decltype(&h5reader_selection_free)>;

inline void require(bool succeeded) {
    if (!succeeded) {
        throw sonata::SonataError(h5reader_error_message());
    }
}

template <class T> constexpr h5reader_type type_of() {
    if (std::is_floating_point<T>::value) {
        return sizeof(T) == 4 ? H5READER_FLOAT32 : H5READER_FLOAT64;
    }
    int doublings = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return h5reader_type((std::is_signed<T>::value ? H5READER_INT8 : H5READER_UINT8) + doublings);
}

inline dataset_handle open(const reader_handle &reader, const HighFive::DataSet &given,
                           size_t axis_count) {
    dataset_handle dataset(h5reader_open_hdf5_dataset(reader.get(), given.getId()),
                           h5reader_close_dataset);
    require(dataset != nullptr);
    const h5reader_dataset_info *info = h5reader_describe(dataset.get());
    if (info->axis_count != axis_count) {
        throw sonata::SonataError(given.getPath() + " has " + std::to_string(info->axis_count) +
                                  " axes, where libsonata reads " + std::to_string(axis_count));
    }
    return dataset;
}

/* Null after a failure, which the read then reports on all ranks. */
inline selection_handle select(const sonata::Selection &selection) {
    using range = sonata::Selection::Range;
    static_assert(sizeof(range) == sizeof(h5reader_range), "a range is two 64-bit numbers");
    const auto &ranges = selection.ranges();
    return {h5reader_select_ranges(reinterpret_cast<const h5reader_range *>(ranges.data()),
                                   ranges.size()),
            h5reader_selection_free};
}

/* Reads values of `type`, of which a T may hold several. A rank that cannot make room for them
 * still takes part, with no buffer, so that all ranks get the error. */
template <class T>
std::vector<T> read(const dataset_handle &dataset, const selection_handle &selection,
                    h5reader_type type) {
    std::vector<T> values;
    uint64_t count = 0;
    const h5reader_selection *wanted = selection.get();
    if (h5reader_read_size(dataset.get(), wanted, &count) == H5READER_OK) {
        try {
            values.resize(count / (sizeof(T) / h5reader_type_size(type)));
        } catch (const std::exception &) {
            h5reader_fail(H5READER_ERROR_MEMORY, "no memory for the values that libsonata reads");
            wanted = nullptr;
        }
    }
    require(h5reader_read_selection(dataset.get(), wanted, type, values.data(),
                                    values.size() * sizeof(T)) == H5READER_OK);
    return values;
}

struct with_reader {
    reader_handle reader;
};

template <class T>
struct column_reader : virtual with_reader, virtual sonata::Hdf5PluginRead1DInterface<T> {
    std::vector<T> readSelection(const HighFive::DataSet &dataset,
                                 const sonata::Selection &rows) const override {
        dataset_handle column = open(reader, dataset, 1);
        return read<T>(column, select(rows), type_of<T>());
    }
};

template <>
struct column_reader<std::string> : virtual with_reader,
                                    virtual sonata::Hdf5PluginRead1DInterface<std::string> {
    std::vector<std::string> readSelection(const HighFive::DataSet &dataset,
                                           const sonata::Selection &rows) const override {
        dataset_handle column = open(reader, dataset, 1);
        std::vector<char *> texts = read<char *>(column, select(rows), H5READER_STRING);
        auto release = [&](char **first) { h5reader_free_strings(first, texts.size()); };
        std::unique_ptr<char *, decltype(release)> owner(texts.data(), release);
        return {texts.begin(), texts.end()};
    }
};

/* The tables of an edge index, whose rows are ranges. */
template <class T>
struct index_reader : virtual with_reader, virtual sonata::Hdf5PluginRead2DInterface<T> {
    std::vector<T> readSelection(const HighFive::DataSet &dataset, const sonata::Selection &rows,
                                 const sonata::Selection &columns) const override {
        dataset_handle table = open(reader, dataset, 2);
        selection_handle axes[] = {select(rows), select(columns)};
        h5reader_selection *factors[] = {axes[0].get(), axes[1].get()};
        selection_handle both(h5reader_select_product(factors, 2), h5reader_selection_free);
        if (h5reader_describe(table.get())->element->type > H5READER_INT64) {
            return read<T>(table, both, H5READER_UINT64);
        }
        /* A signed table marks a node without edges by -1. libsonata counts on reading that as 0,
         * as HDF5 does, whereas h5reader refuses to change a value. */
        std::vector<T> ranges = read<T>(table, both, H5READER_INT64);
        for (T &range : ranges) {
            for (uint64_t &end : range) {
                end = end > uint64_t(INT64_MAX) ? 0 : end;
            }
        }
        return ranges;
    }
};

/* libsonata also opens each file by itself, and HDF5 requires all opens to agree on locking. */
struct without_locking {
    void apply(hid_t access) const {
        H5Pset_file_locking(access, false, true);
    }
};

template <class Columns, class Indices> struct plugin;

template <class... Columns, class... Indices>
struct plugin<std::tuple<Columns...>, std::tuple<Indices...>> final
    : sonata::Hdf5PluginInterface<std::tuple<Columns...>, std::tuple<Indices...>>,
      column_reader<Columns>...,
      index_reader<Indices>... {
    HighFive::File openFile(const std::string &path) const override {
        std::unique_ptr<HighFive::File> file;
        h5reader_status status = H5READER_OK;
        try {
            HighFive::FileAccessProps access;
            access.add(without_locking());
            file.reset(new HighFive::File(path, HighFive::File::ReadOnly, access));
        } catch (const std::exception &error) {
            status = h5reader_fail(H5READER_ERROR_IO, "%s", error.what());
        }
        if (h5reader_reads_are_collective(this->reader.get())) {
            status = h5reader_agree(this->reader.get(), status, "libsonata's openFile");
        }
        require(status == H5READER_OK);
        return *file;
    }
};

} // namespace h5reader_libsonata_detail

/* Takes over `reader`; pass h5reader_retain(reader) to keep it as well. If it is NULL, throws the
 * error that caused that. Errors are thrown as bbp::sonata::SonataError.
 *
 * The reader is destroyed with the last copy of the result, and each storage and population holds
 * a copy. With a communicator that is collective, as are libsonata's reads unless
 * collective_transfer=false. */
inline bbp::sonata::Hdf5Reader h5reader_make_libsonata_reader(h5reader *reader) {
    namespace detail = h5reader_libsonata_detail;
    using bbp::sonata::Hdf5Reader;
    if (reader == nullptr) {
        h5reader_fail_null("the reader");
        detail::require(false);
    }
    detail::reader_handle owned(reader, h5reader_destroy);
    auto plugin = std::make_shared<
        detail::plugin<Hdf5Reader::supported_1D_types, Hdf5Reader::supported_2D_types>>();
    plugin->reader = std::move(owned);
    return Hdf5Reader(plugin);
}

#endif
