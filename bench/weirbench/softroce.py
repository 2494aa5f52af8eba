"""The rows that need Soft-RoCE. All are taken in one guest, where this module is run again."""
import json
import subprocess
import sys

from .commands import Failure, column, result
from .network import EXEC, MIB, perftest, send_lat_us, ucx_am_lat_us
from .rows import Row, Samples, take_turns


def sample(rounds: int) -> Samples:
    ours = "--nic verbs --set trace=flight -o /dev/shm/bench.trace"
    return take_turns({
        "weir us": lambda: result(f"bench-messages latency 8 5000 {ours}"),
        "ucx us": lambda: ucx_am_lat_us("rc_verbs", "rxe0:1", 5000),
        "write us": lambda: column(perftest("ib_write_lat -s 8 -n 5000"), "8", 5),
        "weir MB/s": lambda: result(f"bench-messages bandwidth {MIB} 60 {ours}"),
        "write MB/s": lambda: MIB / 1e6 * column(perftest(f"ib_write_bw -s {MIB} -n 60 -t 16"),
                                                 str(MIB), 3),
        "exec us": lambda: send_lat_us(EXEC, 5000),
        "send us": lambda: send_lat_us("", 5000),
    }, rounds)


def sample_in_guest(module: str, rounds: int) -> Samples:
    guest = subprocess.run(["weir", "softroce", "--", sys.executable, "-B", "-m", module, str(rounds)],
                           stdout=subprocess.PIPE, check=False)
    if guest.returncode:
        raise Failure(f"the Soft-RoCE guest gave status {guest.returncode}")
    samples: Samples = json.loads(guest.stdout)
    return samples


def measure(rounds: int) -> list[Row]:
    got = sample_in_guest(__name__, rounds)
    latency = "8 B latency on Soft-RoCE, `flight`"
    return [Row(latency, "us", got["weir us"], "UCX rc_verbs am_lat", got["ucx us"], at_most=1),
            Row(latency, "us", got["weir us"], "ib_write_lat", got["write us"], at_most=1.25),
            Row("1 MiB bandwidth on Soft-RoCE", "MB/s", got["weir MB/s"], "ib_write_bw",
                got["write MB/s"], at_least=0.95),
            Row("ib_send_lat under `weir exec`, in the guest", "us", got["exec us"], "Soft-RoCE",
                got["send us"], at_most=1 / 3)]


if __name__ == "__main__":
    print(json.dumps(sample(int(sys.argv[1]))))
