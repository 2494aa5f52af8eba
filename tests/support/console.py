#!/usr/bin/env python3
"""Runs the ```console blocks of Markdown pages, and holds each page to what its commands print.

A page's commands run in order in one bash, in an empty temporary folder. A command follows "$ ",
and goes on after a final backslash. It must exit with 0 and print, on its output and its error
together, the lines under it. There "..." stands for any text, and alone on a line for any lines.
Comments, each on a line of its own, say the rest:

    <!-- test: run COMMAND -->     A step that the reader does not see. It must exit with 0.
    <!-- test: status 1 -->        The next block's last command exits with 1. Or one for each: 0 1 0.
    <!-- test: same FILE PATH -->  The commands have made FILE, and the page's PATH is a copy of it.
"""
import argparse
import difflib
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional


@dataclass
class Step:
    line: int
    command: str
    status: int = 0
    shown: Optional[list[str]] = None  # None if anything will do.
    shown_from: int = 0
    indent: str = ""


@dataclass
class Page:
    path: Path
    lines: list[str]
    steps: list[Step] = field(default_factory=list)

    def fault(self, line: int, what: str) -> str:
        return f"{self.path}:{line + 1}: {what}"


def read_block(page: Page, first: int, end: int, indent: str, statuses: list[int]) -> None:
    steps: list[Step] = []
    for at in range(first, end):
        text = page.lines[at].removeprefix(indent)
        if steps and not steps[-1].shown and steps[-1].command.endswith("\\"):
            steps[-1].command += "\n" + text
            steps[-1].shown_from = at + 1
        elif text.startswith("$ "):
            steps.append(Step(at, text[2:], shown=[], shown_from=at + 1, indent=indent))
        elif steps and steps[-1].shown is not None:
            steps[-1].shown.append(text)
        else:
            sys.exit(page.fault(at, "a console block must start with '$ '"))
    if len(statuses) > 1 and len(statuses) != len(steps):
        sys.exit(page.fault(first, f"{len(statuses)} statuses for {len(steps)} commands"))
    for step, status in zip(reversed(steps), reversed(statuses)):
        step.status = status
    page.steps += steps


def read_page(path: Path, update: bool) -> Page:
    page = Page(path, path.read_text(encoding="utf-8").splitlines())
    statuses: list[int] = []
    numbered = enumerate(page.lines)
    for at, line in numbered:
        if fence := re.fullmatch(r"( *)(```+) *(\S*).*", line):
            end = next((n for n, text in numbered if text.strip() == fence[2]), None)
            if end is None:
                sys.exit(page.fault(at, "this block never ends"))
            if fence[3] == "console":
                read_block(page, at + 1, end, fence[1], statuses)
                statuses = []
        elif note := re.fullmatch(r" *<!-- test: run (.+) -->", line):
            page.steps.append(Step(at, note[1]))
        elif note := re.fullmatch(r" *<!-- test: status ([0-9 ]+) -->", line):
            statuses = [int(word) for word in note[1].split()]
        elif note := re.fullmatch(r" *<!-- test: same (\S+) (\S+) -->", line):
            copy = shlex.quote(str(path.absolute().parent / note[2]))
            page.steps.append(Step(at, f"{'cp' if update else 'cmp'} {note[1]} {copy}"))
        elif re.match(r" *<!-- *test:", line):
            sys.exit(page.fault(at, "this is not 'run', 'status' or 'same'"))
    if not page.steps:
        sys.exit(page.fault(0, "there is no command to run"))
    return page


def run_steps(page: Page, folder: Optional[Path], seconds: float) -> list[tuple[int, list[str]]]:
    """The status and output of each step that ended."""
    with tempfile.TemporaryDirectory(prefix="weir-console-") as name:
        scratch = Path(name)
        (scratch / "work").mkdir()
        script = "console_status=0\n" + "".join(
            f"(exit $console_status); eval {shlex.quote(step.command)} >{scratch}/{n}.out 2>&1\n"
            f"console_status=$?; echo $console_status >{scratch}/{n}.status\n"
            for n, step in enumerate(page.steps))
        (scratch / "script").write_text(script, encoding="utf-8")
        shell = subprocess.Popen(["bash", str(scratch / "script")], cwd=folder or scratch / "work",
                                 env={**os.environ, "LC_ALL": "C.UTF-8"}, stdin=subprocess.DEVNULL,
                                 start_new_session=True)
        try:
            with suppress(subprocess.TimeoutExpired):
                shell.wait(seconds)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()
        return [(int((scratch / f"{n}.status").read_text()),
                 (scratch / f"{n}.out").read_text(encoding="utf-8", errors="replace").splitlines())
                for n in range(len(page.steps)) if (scratch / f"{n}.status").exists()]


def pattern(line: str) -> str:
    if line.strip() == "...":
        return r"(?:.*\n)*?"
    return ".*".join(map(re.escape, line.rstrip().split("..."))) + r"\n"


def matches(shown: list[str], printed: list[str]) -> bool:
    text = "".join(line.rstrip() + "\n" for line in printed)
    return bool(re.fullmatch("".join(map(pattern, shown)), text))


def rewritten(shown: list[str], printed: list[str]) -> list[str]:
    """What was printed, but with the page's own line wherever that has a "..." and still fits."""
    loose = [line for line in shown if "..." in line and line.strip() != "..."]
    return [next((own for own in loose if matches([own], [line])), line.rstrip()) for line in printed]


def check(path: Path, given: argparse.Namespace) -> list[str]:
    page = read_page(path, given.update)
    results = run_steps(page, given.folder, given.timeout)
    faults, edits = [], []
    for step, (status, printed) in zip(page.steps, results):
        if status != step.status:
            said = "".join(f"\n  | {line}" for line in printed[-30:])
            what = f"exits with {status}, not {step.status}{said}"
            faults.append(page.fault(step.line, f"{step.command}\n  {what}"))
        elif step.shown is not None and not matches(step.shown, printed):
            fresh = rewritten(step.shown, printed)
            if given.update and "..." not in map(str.strip, step.shown):
                edits.append((step.shown_from, len(step.shown), [step.indent + line for line in fresh]))
            else:
                difference = difflib.unified_diff(step.shown, fresh, "the page", "the run", lineterm="")
                faults.append(page.fault(step.line, "\n  ".join([step.command, *difference])))
    if len(results) < len(page.steps):
        step = page.steps[len(results)]
        faults.append(page.fault(step.line, f"{step.command}\n  ended the shell, or ran out of time"))
    for first, count, lines in reversed(edits):
        page.lines[first:first + count] = lines
    if edits:
        path.write_text("\n".join(page.lines) + "\n", encoding="utf-8")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pages", metavar="PAGE.md", type=Path, nargs="+")
    parser.add_argument("--update", action="store_true",
                        help="Rewrite pictures, and outputs that have no line of '...' alone")
    parser.add_argument("--folder", type=Path, help="Run here, and not in a temporary folder")
    parser.add_argument("--timeout", type=float, default=600, help="Seconds for one page")
    given = parser.parse_args()
    faults = [fault for path in given.pages for fault in check(path, given)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
