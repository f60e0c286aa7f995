"""Python programs that know nothing of h5reader, to run with and without the preload library."""

import h5py

from workloads import GZIP, Skipped, Workload, noise, scaled, stored


def volume(folder, scale):
    values = noise((scaled(scale, 16) * 4, 512, 512))
    return stored(folder, "volume", values, chunks=(4, 128, 128), **GZIP), values


def with_h5py(folder, scale):
    def read(path):
        with h5py.File(path) as file:
            return file["data"][:]

    return Workload(*volume(folder, scale), {"program": read}, times_opening=True)


def with_netcdf(folder, scale):
    def read(path):
        with netCDF4.Dataset(path) as file:
            file.set_auto_mask(False)
            return file["data"][:]

    try:
        import netCDF4
    except ImportError as error:
        raise Skipped("it needs a Python with netCDF4") from error
    return Workload(*volume(folder, scale), {"program": read}, times_opening=True)


WORKLOADS = {"h5py-volume": with_h5py, "netcdf-volume": with_netcdf}
