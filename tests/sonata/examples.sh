#!/bin/sh
# Runs the programs of examples/sonata as a user would.
# usage: examples.sh PROGRAM_FOLDER RANKS [DATA_FOLDER]
set -eu
programs=$1 ranks=$2 data=${3:-}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
    echo "FAILED: $1" >&2
    cat "$work/out" >&2
    exit 1
}

launch() {
    program=$programs/$1
    shift
    if [ "$ranks" -gt 1 ]; then
        "$H5READER_LAUNCH" -n "$ranks" "$program" "$@"
    else
        "$program" "$@"
    fi
}

prints() {
    text=$1
    shift
    "$@" >"$work/out" 2>&1 || fail "$*"
    grep -qF -- "$text" "$work/out" || fail "$* did not print: $text"
}

refuses() {
    text=$1
    shift
    if "$@" >"$work/out" 2>&1; then fail "$* succeeded"; fi
    grep -qF -- "$text" "$work/out" || fail "$* did not print: $text"
}

checksum() {
    awk '$1 == "collective" { print $5 }' "$work/out"
}

make=$programs/make_circuit
"$make" --cells 50 --synapses 30 "$work/plain one.h5"
"$make" --cells 50 --synapses 30 --chunk 100 --gzip 4 "$work/packed.h5"
"$make" --cells 50 --synapses 30 --seed 2 "$work/other.h5"
refuses "not '1e3'" "$make" --cells 1e3 "$work/no.h5"
refuses "gzip needs chunks" "$make" --gzip 4 "$work/no.h5"
refuses "No such file" "$make" --cells 5 "$work/absent/no.h5"

# The checksum follows the values, and neither the storage nor the number of ranks.
prints "synapses: cells 50," "$programs/load_circuit" "$work/plain one.h5"
expected=$(checksum)
[ -n "$expected" ] || fail "no checksum"
prints "$expected" launch load_circuit "$work/packed.h5" synapses
prints "cells 50," "$programs/load_circuit" "$work/other.h5"
[ "$(checksum)" != "$expected" ] || fail "the checksum ignores the values"
refuses "it has 'synapses'" "$programs/load_circuit" "$work/other.h5" gap_junctions
refuses "has no report population" "$programs/read_report" "$work/other.h5"

if [ -n "$data" ]; then
    for file in "$data"/sonata-*/*edge*.h5; do
        case $file in
        */edges_point_A.h5) refuses contradicts launch load_circuit "$file" ;;
        *) prints checksum launch load_circuit "$file" ;;
        esac
    done
    if [ "$H5READER_READS_CIRCUITS" = 1 ]; then
        prints "inhvirt_to_cortex: cells 9, synapses 630" launch load_circuit "$data/sonata-allen/9_cells/config.json" biophys_cells
        prints "NodeB__NodeA__chemical: cells 0," "$programs/load_circuit" "$data/sonata-neurodamus/usecase3/simulation_sonata.json" nodesPopB
    fi
    prints "node 4: peak -18.6188 in element 0 at time 1986.2" launch read_report "$data/sonata-allen/membrane_potential.h5" 1000 2000 2
fi
