"""Measures Weir beside its peers, and prints the table. Run it on a machine that is otherwise idle."""
import argparse
import os
import subprocess
import sys
import tempfile

from . import network, recording, simulation, softroce, tracing
from .commands import Failure
from .rows import Row, table

GROUPS = {
    "tracing": tracing.measure,
    "ofi": network.ofi,
    "softroce": softroce.measure,
    "recording": recording.measure,
    "mpi": network.mpi,
    "exec": network.simulated_device,
    "simulator": simulation.simulator,
    "explore": simulation.explorer,
    "doctor": simulation.doctor,
}


def main() -> int:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="how often to measure each (default 7)")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"only these, of: {' '.join(GROUPS)}")
    options = parser.parse_args()
    if options.rounds < 1 or not set(options.groups) <= set(GROUPS):
        parser.error(f"give at least one round, and groups from: {' '.join(GROUPS)}")

    rows: list[Row] = []
    status = 0
    for name in options.groups or GROUPS:
        print(name, file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory(prefix="weir-bench-") as folder:
            os.chdir(folder)
            try:
                rows += GROUPS[name](options.rounds)
            except (Failure, OSError, subprocess.TimeoutExpired) as failure:
                print(f"bench/run: '{name}' was not measured: {failure}", file=sys.stderr)
                status = 1
    print(table(rows))
    return status


if __name__ == "__main__":
    sys.exit(main())
