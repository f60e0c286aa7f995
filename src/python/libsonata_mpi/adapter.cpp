/* libsonata's Python classes are pybind11's, so only a pybind11 module can return one. */
#include "meeting.h"

#include <h5reader/libsonata.hpp>

#include <pybind11/pybind11.h>

namespace {

using bbp::sonata::Hdf5Reader;
using bbp::sonata::Selection;
using bbp::sonata::SonataError;

constexpr double SECONDS_OF_PATIENCE = 2;

uint64_t reads_together = 0;
uint64_t reads_alone = 0;

Hdf5Reader adapt(uintptr_t address) {
    return h5reader_make_libsonata_reader(h5reader_retain(reinterpret_cast<h5reader *>(address)));
}

struct with_routes {
    meeting *ranks = nullptr;
    Hdf5Reader together, alone, of_libsonata;

    /* After any failure each rank tries alone, so it gets only the errors of its own read. */
    template <class T, class... Columns>
    std::vector<T> read(const HighFive::DataSet &dataset, const Selection &rows,
                        const Columns &...columns) const {
        std::vector<T> values;
        auto attempt = [&] {
            try {
                values = together.readSelection<T>(dataset, rows, columns...);
                return true;
            } catch (const std::exception &) {
                return false;
            }
        };
        auto call = [](void *context) { return (*static_cast<decltype(attempt) *>(context))(); };
        if (meeting_read_together(ranks, rows.ranges().size(), call, &attempt)) {
            reads_together++;
            return values;
        }
        reads_alone++;
        try {
            return alone.readSelection<T>(dataset, rows, columns...);
        } catch (const SonataError &) {
            if (h5reader_last_status() != H5READER_ERROR_UNSUPPORTED) {
                throw;
            }
        }
        return of_libsonata.readSelection<T>(dataset, rows, columns...);
    }
};

template <class T>
struct column_reader : virtual with_routes, virtual bbp::sonata::Hdf5PluginRead1DInterface<T> {
    std::vector<T> readSelection(const HighFive::DataSet &dataset,
                                 const Selection &rows) const override {
        return read<T>(dataset, rows);
    }
};

template <class T>
struct index_reader : virtual with_routes, virtual bbp::sonata::Hdf5PluginRead2DInterface<T> {
    std::vector<T> readSelection(const HighFive::DataSet &dataset, const Selection &rows,
                                 const Selection &columns) const override {
        return read<T>(dataset, rows, columns);
    }
};

template <class Columns, class Indices> struct stand_in;

template <class... Columns, class... Indices>
struct stand_in<std::tuple<Columns...>, std::tuple<Indices...>> final
    : bbp::sonata::Hdf5PluginInterface<std::tuple<Columns...>, std::tuple<Indices...>>,
      column_reader<Columns>...,
      index_reader<Indices>... {
    HighFive::File openFile(const std::string &path) const override {
        return this->of_libsonata.openFile(path);
    }
};

/* `together` is 0, or a reader on `comm`. */
Hdf5Reader make_stand_in(uintptr_t alone, uintptr_t together, int64_t comm) {
    auto plugin = std::make_shared<
        stand_in<Hdf5Reader::supported_1D_types, Hdf5Reader::supported_2D_types>>();
    plugin->alone = adapt(alone);
    if (together != 0) {
        /* Destroying it is collective, but ranks collect libsonata's objects at different times. */
        h5reader_retain(reinterpret_cast<h5reader *>(together));
        plugin->together = adapt(together);
        plugin->ranks = meeting_create(comm, SECONDS_OF_PATIENCE);
    }
    return Hdf5Reader(plugin);
}

} // namespace

PYBIND11_MODULE(_adapter, module) {
    module.def("hdf5_reader", adapt);
    module.def("stand_in", make_stand_in);
    module.def("default_reader", [] { return Hdf5Reader(); });
    module.def("read_counts", [] { return pybind11::make_tuple(reads_together, reads_alone); });
}
