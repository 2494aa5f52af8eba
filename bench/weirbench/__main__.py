"""Measures Weir beside its peers, and prints the table. Run it on a machine that is otherwise idle."""
import argparse
import os
import subprocess
import sys
import tempfile
import time

from . import counts, network, recording, simulation, softroce, tracing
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
    "growth": simulation.growth,
}
NAMES = [*GROUPS, "counts"]


def main() -> int:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="how often to measure each (default 9)")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"only these, of: {' '.join(NAMES)}")
    options = parser.parse_args()
    if options.rounds < 1 or not set(options.groups) <= set(NAMES):
        parser.error(f"give at least one round, and groups from: {' '.join(NAMES)}")

    rows: list[Row] = []
    tables: list[str] = []
    status = 0
    start = time.monotonic()
    for name in options.groups or NAMES:
        print(f"{name}, at {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory(prefix="weir-bench-") as folder:
            os.chdir(folder)
            try:
                if name in GROUPS:
                    rows += GROUPS[name](options.rounds)
                else:
                    tables += counts.tables()
            except (Failure, OSError, subprocess.TimeoutExpired) as failure:
                print(f"bench/run: '{name}' was not measured: {failure}", file=sys.stderr)
                status = 1
    print("\n\n".join([table(rows), *tables] if rows else tables))
    return status


if __name__ == "__main__":
    sys.exit(main())
