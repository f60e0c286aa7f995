"""check_example.py rows|synapses RANKS PROGRAM...: an example prints each rank's right sum."""

import os
import re
import subprocess
import sys

from samples import CUBE, DELAYS, TARGETS, circuit, sample

job, ranks, *program = sys.argv[1:]
count = int(ranks)
launcher = [os.environ["H5READER_LAUNCH"], "-n", ranks] if count > 1 else []
if job == "rows":
    operands = [sample(), "group/cube"]
    expected = {rank: CUBE[rank::count].sum() for rank in range(count)}
else:
    operands = [circuit(), "synapses"]
    expected = {rank: DELAYS[TARGETS % count == rank].sum() for rank in range(count)}

printed = subprocess.check_output([*launcher, *program, *operands], text=True)
sums = {int(rank): float(total) for rank, total in re.findall(r"rank (\d+): sum (\S+)", printed)}
if sums != expected:
    sys.exit(f"expected {expected}, not:\n{printed}")

# As one process, because mpirun lingers after a failure.
alone = [word for word in program if word not in ("-m", "mpi4py")]
for name in ["absent", "scalar"] if job == "rows" else ["absent"]:
    failed = subprocess.run([*alone, operands[0], name], capture_output=True, text=True)
    if failed.returncode != 1 or name not in failed.stderr:
        sys.exit(f"expected a failure that names '{name}', not:\n{failed.stderr}")
