"""Starts the h5reader command that a wheel carries.

This stands outside the package so that no rank has to import NumPy first.
"""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "h5reader", "bin", "h5reader")
    if not os.path.exists(program):
        sys.exit("h5reader: the command was not built, since a library that it needs was missing; "
                 "`pip install -v` names it")
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program, ["h5reader", *sys.argv[1:]])
