#!/usr/bin/env bash
# A dataset in a tar archive has the sum that it has outside:
#   example.sh SUM_IN_TAR SUM_DATASET MAKE_CIRCUIT
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$3" --cells 40 --synapses 30 edges.h5 >/dev/null
echo "an earlier member" >notes.txt
tar -cf all.tar notes.txt edges.h5
column=edges/synapses/target_node_id

inside=$("$1" all.tar edges.h5 "$column")
outside=$("$2" edges.h5 "$column")
echo "$inside; $outside"
[[ ${inside##* } == "${outside##* }" && ${inside##* } != 0 ]]

truncate -s 2000 all.tar
if "$1" all.tar edges.h5 "$column" 2>message; then
    exit 1
fi
grep 'the source gave' message
