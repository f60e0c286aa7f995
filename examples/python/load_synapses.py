"""Ranks take a circuit's cells in turn, and each prints the sum of its synapses' delays:

    mpirun -n 4 python3 -m mpi4py load_synapses.py EDGES.h5 [POPULATION]

Without `-m mpi4py` it runs as one process, and needs no MPI.
"""

import sys

import numpy as np

import h5reader

SYNAPSE = np.dtype([("source_node_id", np.uint64), ("delay", np.float64),
                    ("u_hill_coefficient", np.float64)])


def world():
    if "mpi4py" not in sys.modules:
        return None
    from mpi4py import MPI
    return MPI.COMM_WORLD


def main(path, population=None):
    with h5reader.make_collective_reader(world(), False, True) as reader:
        edges = h5reader.sonata.Edges(reader.open(path), population)
        cells = range(reader.rank, edges.count_targets(), reader.rank_count)
        edge_ids = edges.afferent_edges(cells)
        synapses = np.empty(len(edge_ids), SYNAPSE)
        edges.read_many(SYNAPSE.names, edge_ids, defaults={"u_hill_coefficient": 0}, out=synapses)
    sys.stdout.write(f"rank {reader.rank}: sum {synapses['delay'].sum()}\n")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
