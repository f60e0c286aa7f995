# shellcheck shell=bash
# Installing packages and building, for the scripts that do all their own set-up.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
build_packages=(build-essential cmake libdeflate-dev libopenmpi-dev openmpi-bin libhdf5-openmpi-dev
    libzstd-dev liblz4-dev liblzf-dev libblosc-dev libjansson-dev libcsv-dev)
# shellcheck disable=SC2034
test_packages=("${build_packages[@]}" pkg-config libcmocka-dev gfortran
    python3-numpy python3-h5py python3-mpi4py python3-hdf5plugin hdf5-filter-plugin
    hdf5-filter-plugin-blosc-serial bitshuffle python3-h5py-mpi libnetcdf-dev libnetcdf-mpi-dev)

have() {
    command -v "$1" >/dev/null
}

# Whether this machine has what a Debian package provides, however it got there.
is_provided() {
    case $1 in
    build-essential) have cc && have c++ && have make && cc -E -include stdio.h - </dev/null ;;
    libdeflate-dev) cc -E -include libdeflate.h - </dev/null ;;
    libcmocka-dev) pkg-config --exists cmocka ;;
    libzstd-dev | liblz4-dev | libblosc-dev | libjansson-dev | libcsv-dev)
        local name=${1#lib}
        cc -E -include "${name%-dev}.h" - </dev/null
        ;;
    liblzf-dev) cc -E -I/usr/include/liblzf -include lzf.h - </dev/null ;;
    libopenmpi-dev) have mpicc ;;
    openmpi-bin) have mpiexec ;;
    libhdf5-openmpi-dev) have h5pcc || { ! have apt-get && have h5cc; } ;;
    libhdf5-dev) pkg-config --exists hdf5-serial || { ! have apt-get && have h5cc; } ;;
    libhdf5-mpich-dev) have h5pcc.mpich ;;
    libmpich-dev) have mpicc.mpich && mpicc.mpich -E -include mpi.h - </dev/null ;;
    mpich) have mpiexec.mpich ;;
    libclang-rt-dev) compgen -G "$(clang -print-runtime-dir)/libclang_rt.fuzzer*" ;;
    # The tests use whichever of HDF5's plugins and clients they find.
    python3-hdf5plugin | hdf5-filter-plugin* | bitshuffle | python3-h5py-mpi | libnetcdf-*)
        ! have apt-get || [[ $(dpkg-query -Wf '${Status}' "$1") == *' installed' ]]
        ;;
    libsimgrid-dev) have smpicc ;;
    iproute2) have ip ;;
    moosefs-master | moosefs-chunkserver) have "mfs${1#moosefs-}" ;;
    moosefs-client) have mfsmount ;;
    abigail-tools) have abidiff ;;
    dpkg-dev) have dpkg-shlibdeps ;;
    python3-*) /usr/bin/python3 -c "import ${1#python3-}" || python3 -c "import ${1#python3-}" ;;
    *) have "$1" ;;
    esac >/dev/null 2>&1
}

# Installs those of these Debian packages that are missing, or names them and exits.
require_packages() {
    local missing=() as_root=() package
    for package in "$@"; do
        is_provided "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ! have apt-get; then
        echo "Install your system's equivalents of these Debian packages: ${missing[*]}" >&2
        exit 1
    fi
    echo "Installing with apt-get: ${missing[*]}"
    if ((EUID != 0)); then
        as_root=(sudo)
        if ! { have sudo && sudo true; }; then
            echo "That needs root. Have this run first: apt-get install ${missing[*]}" >&2
            exit 1
        fi
    fi
    # One unreachable source fails the update, though the others may hold all that is needed.
    "${as_root[@]}" apt-get update -qq || true
    quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends "${missing[@]}"
}

# Shows a command's output only if it fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1) || status=$?
    ((status == 0)) || echo "$output" >&2
    return "$status"
}

# configure FOLDER [CMAKE OPTION...]: prints which MPI and HDF5 were chosen, and any trouble.
configure() {
    cmake -S "$root" -B "$@" | sed -n 's/^-- \(h5reader: \)/\1/p'
}

# build FOLDER [TARGET...]
build() {
    local folder=$1
    shift
    echo "Building in $folder"
    quietly cmake --build "$folder" --parallel "$jobs" ${1:+--target "$@"}
}

# run_tests FOLDER [CTEST OPTION...]
run_tests() {
    ctest --parallel "$jobs" --output-on-failure --no-tests=error --test-dir "$@"
}
