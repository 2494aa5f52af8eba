#!/usr/bin/env python3
"""Each of a lab 6 variant's three bugs hangs, in turn, until the model answer repairs it.

Three variants have every feature between them. With --all, the 54 are tried that have every size and
every pair of the first two rows' features.
"""
import itertools
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

LABS = Path(__file__).resolve().parents[2] / "labs"
sys.dont_write_bytecode = True
sys.path.insert(0, str(LABS))
from weirlab import Work, Wrong, lab  # noqa: E402
from weirlab.process import Limits, Runner  # noqa: E402

FOLDER = LABS / "6-deadlock-hunt"
CHECK = runpy.run_path(str(FOLDER / "check_deadlock_hunt.py"))
REPAIRS = (FOLDER / "answers/model/stream.c.sed").read_text().split("\n\n")
CAUSES = {"DUPLICATES": "credit-leaked", "NARROW_GRANTS": "credit-leaked", "SYNC": "credit-withheld",
          "FEW_SIGNALS": "unsignalled", "WHOLE_RECORDS": "credit-withheld", "GATHER": "buffer-held",
          "SLEEP": "no-progress", "PATIENT_SENDS": "credit-leaked", "PATIENT_GRANTS": "credit-leaked"}
# These end the hang by spinning on the post, which breaks the feature's promise.
SPINS = {"PATIENT_SENDS": r"s/^        if \((post_send\(fragment.*)\)$/while (!\1) {}/",
         "PATIENT_GRANTS": r"s/^    (post_send\(&grant, sizeof grant, true\));/while (!\1) {}/"}


def repair(work: Work, feature: str) -> None:
    (script,) = [edits for edits in REPAIRS if feature in edits.partition(":")[0]]
    subprocess.run(["sed", "-E", "-i", script, work.folder / "stream.c"], check=True)


def hangs_later(work: Work) -> bool:
    """A search may stop at a run that lost too few credits to hang."""
    result = work.weir_json("explore", "--runs", 24, "--keep-going", "--no-shrink", "--stall", "200ms",
                            "--fault", "no-buffer rate=0.3", "--", "./ship", "mixed")
    return any(finding["symptom"] == "hang" for finding in result["findings"])


def spinning_is_refused(work: Work, feature: str) -> None:
    given = work.text("stream.c")
    subprocess.run(["sed", "-E", "-i", SPINS[feature], work.folder / "stream.c"], check=True)
    work.compile("ship", "main.o", "link.o", "stream.c")
    try:
        with mock.patch.dict(CHECK["searched"].__globals__, RUNS=1):
            CHECK["searched"](work)
        sys.exit(f"spinning passes for a repair of {feature}")
    except Wrong as wrong:
        if f"See {feature}" not in str(wrong):
            sys.exit(f"spinning should break the promise of {feature}, but: {wrong}")
    work.write("stream.c", given)


def hunt(features: list[str], credits: int, window: int, folder: Path) -> None:
    files = lab.Lab("", [], folder=FOLDER).starter("")
    CHECK["shape"](files, set(features), credits, window)
    work = Work(shutil.which("weir") or "weir", folder, files, Runner(Limits(300, 1 << 30)), None)
    (folder / "weir").mkdir()
    for name, text in files.items():
        work.write(name, text)
    work.run("cc", "-c", "link.c", "main.c")
    parts = [CHECK["short"], CHECK["long"], CHECK["searched"]]
    settings = CHECK["searched"].__globals__
    for feature, part in zip(features, parts):
        try:
            part(work)
            sys.exit(f"{feature} does not hang")
        except Wrong as wrong:
            said = str(wrong)
            if f"({CAUSES[feature]})" not in said or not (" hangs (" in said or hangs_later(work)):
                sys.exit(f"{feature} should hang with {CAUSES[feature]}, but: {wrong}")
        if feature in SPINS:
            spinning_is_refused(work, feature)
        repair(work, feature)
        work.compile("ship", "main.o", "link.o", "stream.c")
    # The lab's own test gives one repaired variant the whole search.
    CHECK["ship"](work, "short")
    with mock.patch.dict(settings, RUNS=6):
        for part in parts[1:]:
            part(work)


def main() -> None:
    rows, sizes = CHECK["FEATURES"], list(itertools.product(CHECK["CREDITS"], CHECK["WINDOWS"]))
    every = itertools.product(range(3), range(3), range(len(sizes)))
    for first, second, size in every if "--all" in sys.argv else [(0, 1, 0), (1, 2, 3), (2, 0, 3)]:
        features = [rows[0][first], rows[1][second], rows[2][(first + second + size) % 3]]
        print(*features, *sizes[size], flush=True)
        with tempfile.TemporaryDirectory() as folder:
            hunt(features, *sizes[size], Path(folder))


main()
