"""Runs a lab's parts on one submission."""
import re
import tempfile
import textwrap
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from .errors import Unable, Wrong
from .folder import clear_feedback, read_handed_in
from .lab import Lab, Part
from .process import Limits, Runner
from .work import Work

WIDTH = 100
MARGIN = " " * 6


@dataclass
class Mark:
    part: Part
    passed: bool
    tried: bool = True
    hint: str = ""
    kept: tuple[str, ...] = ()

    @property
    def score(self) -> int:
        return self.part.points if self.passed else 0


def printable(text: str) -> str:
    """A hint may quote a student's output, which must not drive the reader's terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


def try_part(part: Part, work: Work, earlier: list[Mark]) -> Mark:
    for mark in earlier:
        if mark.part.check is part.needs and not mark.passed:
            return Mark(part, passed=False, tried=False, hint=f"This must pass first: {mark.part.title}.")
    work.kept = []
    try:
        part.check(work)
        return Mark(part, passed=True)
    except Wrong as wrong:
        return Mark(part, passed=False, hint=printable(str(wrong)), kept=tuple(work.kept))
    except Unable:
        raise
    except Exception as error:  # A slip in a check must not pass for the student's.
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise Unable(f"the check of '{part.title}' broke at {place.filename}:{place.lineno}: "
                     f"{error!r}") from error


def judge(weir: str, lab: Lab, submission: Path, variant: str, limits: Limits,
          feedback: Optional[Path]) -> list[Mark]:
    if feedback:
        clear_feedback(feedback)
    with tempfile.TemporaryDirectory(prefix="weir-lab-") as scratch:
        work = Work(weir, Path(scratch), lab.starter(variant), Runner(limits), feedback)
        for name, text in work.starter.items():
            (work.folder / name).parent.mkdir(parents=True, exist_ok=True)
            if name not in lab.hand_in:
                work.write(name, text)
        for name in lab.hand_in:
            try:
                (work.folder / name).write_bytes(read_handed_in(submission / name))
            except Wrong as wrong:
                work.missing[name] = str(wrong)
        marks: list[Mark] = []
        for part in lab.parts:
            marks.append(try_part(part, work, marks))
        return marks


def total(marks: list[Mark]) -> tuple[int, int]:
    return sum(mark.score for mark in marks), sum(mark.part.points for mark in marks)


def indented(line: str) -> list[str]:
    """A line that is indented already is a command or code, and stays whole."""
    if line.startswith(" "):
        return [MARGIN + line]
    return textwrap.wrap(line, WIDTH, initial_indent=MARGIN, subsequent_indent=MARGIN,
                         break_on_hyphens=False, break_long_words=False)


def report(lab: Lab, marks: list[Mark]) -> str:
    lines = [f"Lab {lab.number}: {lab.title}"]
    for mark in marks:
        word = "ok" if mark.passed else "FAIL" if mark.tried else "--"
        lines.append(f"{word:<5} {mark.part.title} ({mark.score}/{mark.part.points})")
        for line in mark.hint.splitlines() if mark.tried else []:
            lines += indented(line)
        if mark.kept:
            lines += indented(f"See {', '.join(mark.kept)}")
    return "\n".join([*lines, "{} of {} points.".format(*total(marks))])
