/* libsonata's Python classes are pybind11's, so only a pybind11 module can return one. */
#include <h5reader/libsonata.hpp>

#include <pybind11/pybind11.h>

PYBIND11_MODULE(_adapter, module) {
    module.def("hdf5_reader", [](uintptr_t address) {
        auto *reader = reinterpret_cast<h5reader *>(address);
        return h5reader_make_libsonata_reader(h5reader_retain(reader));
    });
}
