"""What `weir exec --nic verbs` adds to ib_send_lat. This module is run again in the Soft-RoCE guest."""
import json
import sys

from .commands import Failure, column, output, served
from .network import send_lat_us
from .rows import Row, Samples, take_turns
from .softroce import sample_in_guest

MESSAGES = 2000
# Emulation is noisy beside a target of 5%, so each round asked for is several.
TURNS_PER_ROUND = 3


def recorded_us() -> float:
    command = f"ib_send_lat -s 8 -n {MESSAGES} -F -p PORT"
    server, client = (f"weir exec --nic verbs -o /dev/shm/{end}.trace -- {command}"
                      for end in ("server", "client"))
    return column(served(server, f"{client} 127.0.0.1"), "8", 5)


def sample(rounds: int) -> Samples:
    """The recorded run is in the middle, whichever way the order flips."""
    got = take_turns({"before": lambda: send_lat_us("", MESSAGES), "recorded": recorded_us,
                      "after": lambda: send_lat_us("", MESSAGES)}, TURNS_PER_ROUND * rounds)
    # A recording that had silently failed would be cheap.
    for end in ("server", "client"):
        if output(f"weir dump /dev/shm/{end}.trace --kind post-send").count("post-send") < MESSAGES:
            raise Failure(f"the {end} was not recorded")
    return got


def measure(rounds: int) -> list[Row]:
    got = sample_in_guest(__name__, rounds)
    plain = [(before + after) / 2 for before, after in zip(got["before"], got["after"], strict=True)]
    return [Row("ib_send_lat on Soft-RoCE, both ends recorded", "us", got["recorded"], "unrecorded", plain,
                at_most=1.05)]


if __name__ == "__main__":
    print(json.dumps(sample(int(sys.argv[1]))))
