"""check_installed.py CMAKE BUILD: the installed module finds its library after the tree moves."""

import os
import subprocess
import sys

from samples import VECTOR, sample, scratch

PROGRAM = """
import sys, h5reader
print(h5reader.Reader().open(sys.argv[1])["vector"][5])
print(*{line.split(None, 5)[5] for line in open("/proc/self/maps") if "libh5reader" in line})
"""

cmake, build = sys.argv[1:]
# Naming the default component leaves the manifest of a real installation alone.
subprocess.run([cmake, "--install", build, "--component", "Unspecified", "--prefix",
                scratch() / "first"], check=True)
moved = (scratch() / "first").rename(scratch() / "moved here").resolve()
module, = moved.rglob("h5reader/py.typed")
printed = subprocess.check_output([sys.executable, "-c", PROGRAM, sample()], text=True,
                                  env={**os.environ, "PYTHONPATH": str(module.parents[1])})
if not printed.startswith(f"{VECTOR[5]}\n{moved}/"):
    sys.exit(f"expected {VECTOR[5]} from a library in {moved}, not: {printed}")
