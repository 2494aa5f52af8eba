"""Real messages between two processes on this machine."""
import os

from .commands import column, result, served
from .rows import Row, take_turns

MIB = 1 << 20
# Loopback latency wanders by more than its targets allow, so each round asked for is several short ones.
TURNS_PER_ROUND = 3


def fi_pingpong_us(rounds: int) -> float:
    command = f"fi_pingpong -p tcp -e msg -S 8 -I {rounds}"
    return column(served(f"{command} -B PORT", f"{command} -P PORT 127.0.0.1"), "8", 6)


def ucx_am_lat_us(transport: str, device: str, rounds: int) -> float:
    command = f"ucx_perftest -t am_lat -x {transport} -d {device} -s 8 -n {rounds} -w 200 -p PORT"
    return column(served(command, f"{command} 127.0.0.1"), "Final:", 4)


def perftest(program: str, prefix: str = "") -> str:
    command = f"{prefix} {program} -F -p PORT"
    return served(command, f"{command} 127.0.0.1")


def send_lat_us(prefix: str, rounds: int) -> float:
    return column(perftest(f"ib_send_lat -s 8 -n {rounds}", prefix), "8", 5)


EXEC = f"weir exec --fabric bench-{os.getpid()} --"


def ofi(rounds: int) -> list[Row]:
    ours = "bench-messages latency 8 10000 --nic ofi --set trace="
    got = take_turns({"off": lambda: result(ours + "off"), "flight": lambda: result(ours + "flight"),
                      "seldom": lambda: result(ours + "flight --set send_slots=128 --set signal_every=64"),
                      "fi_pingpong": lambda: fi_pingpong_us(10000)}, TURNS_PER_ROUND * rounds)
    what = "8 B latency on ofi/tcp, `flight`"
    return [Row(what, "us", got["flight"], "`trace=off`", got["off"], at_most=1.03),
            Row(what, "us", got["flight"], "fi_pingpong", got["fi_pingpong"], at_most=1.10),
            Row("The same, with `send_slots=128 signal_every=64`", "us", got["seldom"], "fi_pingpong",
                got["fi_pingpong"], at_most=1.10)]


def mpi(rounds: int) -> list[Row]:
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    ours = "weir mpirun --nic ofi --"
    theirs = "mpirun --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo"
    small = "-n 2 --oversubscribe bench-mpi ping-pong 8 10000"
    large = f"-n 2 --oversubscribe bench-mpi ping-pong {MIB} 300"
    got = take_turns({"weir us": lambda: result(f"{ours} {small}"),
                      "tcp us": lambda: result(f"{theirs} {small}"),
                      "weir MB/s": lambda: MIB / result(f"{ours} {large}"),
                      "tcp MB/s": lambda: MIB / result(f"{theirs} {large}")}, TURNS_PER_ROUND * rounds)
    return [Row("MPI ping-pong over ofi/tcp, 8 B", "us", got["weir us"],
                "Open MPI's tcp BTL", got["tcp us"], at_most=1.2),
            Row("MPI ping-pong over ofi/tcp, 1 MiB", "MB/s", got["weir MB/s"],
                "Open MPI's tcp BTL", got["tcp MB/s"], at_least=0.85)]


def simulated_device(rounds: int) -> list[Row]:
    got = take_turns({"exec": lambda: send_lat_us(EXEC, 100000),
                      "ucx": lambda: ucx_am_lat_us("posix", "memory", 1000000)}, rounds)
    return [Row("ib_send_lat under `weir exec`", "us", got["exec"], "UCX posix am_lat", got["ucx"],
                at_most=10)]
