"""Marks, as a spreadsheet's CSV and as Gradescope's results.json."""
import csv
import io
import json
import os
import re
from pathlib import Path

from .judge import Mark, printable, total
from .lab import Lab


def text_cell(text: str) -> str:
    """Quotes alone do not stop a spreadsheet from taking =1+1, 007, 1e5 or MAR1 for something else."""
    text = " ".join(printable(text).split())
    taken = r"[^a-z]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/ .]*[0-9]"
    return "'" + text if re.match(taken, text, re.IGNORECASE) else text


def as_csv(lab: Lab, students: dict[str, list[Mark]], ungraded: dict[str, str]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["student", "lab", "score", "max_score", *(text_cell(part.title) for part in lab.parts),
                     "feedback"])
    for student, marks in students.items():
        hints = " ".join(f"{mark.part.title}: {mark.hint}" for mark in marks if mark.tried and mark.hint)
        writer.writerow([text_cell(student), lab.number, *total(marks), *(mark.score for mark in marks),
                         text_cell(hints)])
    for student, why in ungraded.items():
        writer.writerow([text_cell(student), lab.number, "", "", *("" for _ in lab.parts), text_cell(why)])
    return out.getvalue()


def as_gradescope(marks: list[Mark]) -> str:
    tests = [{"name": mark.part.title, "score": mark.score, "max_score": mark.part.points,
              "status": "passed" if mark.passed else "failed", "output": mark.hint, "output_format": "text",
              "visibility": "visible"} for mark in marks]
    return json.dumps({"score": total(marks)[0], "tests": tests}) + "\n"


def save(path: Path, text: str) -> None:
    """Whole or not at all, so that a full disk does not cost the last run's grades."""
    if path.exists() and not path.is_file():
        path.write_bytes(text.encode())
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(text.encode())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
