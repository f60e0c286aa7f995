#!/bin/sh
# Runs the programs of examples/grid as a user would.
# usage: example.sh PROGRAM_FOLDER RANKS [DATA_FOLDER]
set -eu
programs=$1 ranks=$2 data=${3:-}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# run PROGRAM STATUS RANKS ARGUMENT...
run() {
    program=$1 expected=$2 count=$3 status=0
    shift 3
    set -- "$programs/$program" "$@"
    [ "$count" -eq 1 ] || set -- "$H5READER_LAUNCH" -n "$count" "$@"
    "$@" >"$work/out" 2>&1 || status=$?
    cat "$work/out"
    [ "$status" -eq "$expected" ]
}

printed() {
    for text; do
        grep -qF -- "$text" "$work/out" || { echo "FAILED to print: $text" && return 1; }
    done
}

"$programs/make_series" "$work/a wave.h5"
run read_mesh 0 1 "$work/a wave.h5" 110e-15
printed "step 100 " "meshes/E/x in units of 1e+09 m^1 kg^1 s^-3 A^-1" "axes: z y x" \
    "$((47 * 12 * 33 - 45 * 10 * 31)) halo cells equal"
checksum=$(grep checksum "$work/out")

run read_mesh 0 "$ranks" "$work/a wave.h5" 90e-15 meshes/E/x
printed "step 100 " "halo cells equal" "$checksum"
[ "$ranks" -eq 1 ] || printed "cells: 45 x 10 x 31, blocks: 3 x 1 x 2"

run read_mesh 1 1 "$work/a wave.h5" 1 meshes/B/x
printed "step 200, 'meshes/B/x': not found"

# The counts are NumPy's, from the wave's formula.
run count_peaks 0 "$ranks" "$work/a wave.h5" meshes/E/x
printed "step 0: 62 " "step 50: 62 " "step 100: 63 " "step 150: 63 " "step 200: 65 "

"$programs/make_series" "$work/fortran.h5" F
run read_mesh 0 1 "$work/fortran.h5" 0
printed "axes: z y x"

if [ -n "$data" ]; then
    run read_mesh 0 "$ranks" "$data/series/openpmd_femm.h5" 0
    printed "step 1 " "meshes/B/r in units of 1 kg^1 s^-2 A^-1" "axes: r z" "cells: 1 x 47 x 47" \
        "halo cells equal"
fi
