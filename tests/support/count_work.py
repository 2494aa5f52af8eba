#!/usr/bin/python3
"""count_work.py FUNCTION PROGRAM...: what the program's own code does in that function, by callgrind.

It prints one JSON object. `calls` has every library function that the program calls there, and how often.
`instructions` are the program's and those functions', and `folders` shares them out by where the program's
function is written. All leave out libfabric and libibverbs, which stand for the device.
"""
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable

DEVICE = re.compile(r"libfabric|ibverbs")


def count(lines: Iterable[str], program: str) -> dict[str, object]:
    times = 0
    folders: Counter[str] = Counter()
    calls: Counter[str] = Counter()
    now: dict[str, str] = {}
    for line in lines:
        key, _, value = line.rstrip("\n").partition("=")
        if key in ("ob", "fl", "cob", "cfn"):
            now[key] = value
        elif key == "calls":
            times = int(value.split()[0])
            now["call"] = now.pop("cob", now["ob"])
        elif line[0].isdigit():
            callee, cost = now.pop("call", None), sum(map(int, line.split()[1:2]))
            if now["ob"] != program or callee == program or DEVICE.search(os.path.basename(callee or "")):
                continue
            if callee and not times:
                continue  # It was under way before the count began.
            folders["/".join(os.path.normpath(now["fl"]).split("/")[-3:-1])] += cost
            if callee:
                calls[now["cfn"].split("@")[0]] += times
    return {"instructions": sum(folders.values()), "calls": calls, "folders": folders}


def main(function: str, program: str, *arguments: str) -> int:
    program = os.path.realpath(shutil.which(program) or program)
    with tempfile.TemporaryDirectory() as folder:
        status = subprocess.call(
            ["valgrind", "-q", "--tool=callgrind", f"--zero-before={function}", f"--dump-after={function}",
             "--fair-sched=yes", "--compress-strings=no", "--compress-pos=no",
             f"--callgrind-out-file={folder}/profile", program, *arguments], stdout=subprocess.DEVNULL)
        if status:
            return status
        with open(f"{folder}/profile.1", encoding="utf-8") as lines:
            counts = count(lines, program)
    print(json.dumps(counts))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
