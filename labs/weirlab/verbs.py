"""For labs in which a student writes a verbs program: running it, and searching its schedules."""
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from .errors import Wrong
from .work import Work, last_lines

STALL = "500ms"
PATIENCE_S = 60
SYMPTOMS = {"hang": "hangs", "crash": "crashes", "error": "fails", "endless": "never ends"}
RECORD_ALL = ("--set", "trace=full", "--set", "trace_limit=16MiB")


def describe(summary: str, output: str) -> str:
    """The program's own last words and the doctor's, without the process ids that no run repeats."""
    own = [line for line in output.splitlines() if re.match(r"rank \d+: ", line)]
    doctor = re.sub(r" Rank \d+ is \S+, pid \d+ on \S+\.", "", summary)
    return "\n".join([*own[:2], *([] if doctor.startswith("Every process finished") else [doctor])])


class Run:
    """One recorded run, which is the same on every machine. Nothing in it is late but what `lines` of a
    schedule file say; `when` says the same in words."""

    def __init__(self, work: Work, name: str, command: str, when: str = "",
                 lines: Sequence[str] = ()) -> None:
        self.work, self.trace, self.schedule = work, f"{name}.trace", f"{name}.schedule"
        self.title, self.plain = f"{when}, {command}" if when else command, not lines
        work.write(self.schedule, "\n".join(["weir-schedule 1", f"command {command}", f"stall {STALL}",
                                             *lines, ""]))
        outcome = work.weir("exec", "--json", "--schedule", self.schedule, *RECORD_ALL, "-o", self.trace,
                            patience_s=PATIENCE_S)
        self.verdict = work.parse("exec", outcome)
        self.output = outcome.err
        if not self.verdict["device_opened"]:
            raise Wrong(f"{command} ended before it opened the device.\n{last_lines(self.output)}")
        self.records: list[dict[str, Any]] = work.weir_json("dump", self.trace)

    def find(self, kind: str, **fields: object) -> list[dict[str, Any]]:
        return [record for record in self.records
                if record["kind"] == kind and all(record[key] == fields[key] for key in fields)]

    def fail(self, hint: str, picture: str = "sequence") -> NoReturn:
        self.work.show(self.trace, picture)
        if not self.plain:
            self.work.keep(self.schedule)
        raise Wrong(hint)

    def must_end_well(self, advice: Mapping[str, str], picture: str = "sequence") -> None:
        status, cause = self.verdict["status"], self.verdict["cause"]
        if status == 0 and self.verdict["verdict"] == "ok":
            return
        how = "hangs" if self.verdict["stalled"] else "crashes" if status > 128 else "fails"
        said = describe(self.verdict["summary"], self.output)
        for fact in self.verdict["evidence"][:2]:
            if self.verdict["cause"] != "peer-gone" and "exited with" not in fact["says"]:
                said += f"\n{fact['says']} [rank {fact['rank']} #{fact['seq']}]"
        self.fail(f"{self.title} {how}{f' ({cause})' if cause else ''}.\n{said}\n"
                  + advise(advice, f"{cause} {said}"), picture)


def advise(advice: Mapping[str, str], said: str) -> str:
    """The advice for the first pattern that is found in the cause or in what was said."""
    return next((text for pattern, text in advice.items() if re.search(pattern, said)), "")


def search(work: Work, command: str, runs: int, faults: Sequence[str], advice: Mapping[str, str],
           picture: str = "sequence") -> None:
    """Raises Wrong with the first run that `weir explore` finds fault with, and keeps its schedule."""
    options = ["--runs", str(runs), *(word for fault in faults for word in ("--fault", fault))]
    result = work.weir_json("explore", *options, "--jobs", 2, "--stall", STALL, "--no-shrink", "--quiet",
                            "-o", "findings", "--", *command.split())
    for finding in result["findings"]:
        if finding["schedule"]:
            (work.folder / finding["schedule"]).rename(work.folder / "search.schedule")
            work.keep("search.schedule")
        if work.kept and finding["symptom"] != "endless":
            work.weir("exec", "--schedule", "search.schedule", *RECORD_ALL, "-o", "search.trace")
            work.show("search.trace", picture)
        how = SYMPTOMS.get(finding["symptom"], "ends, but not cleanly")
        cause, said = finding["cause"], describe(finding["summary"], finding["output"])
        raise Wrong(f"Run {finding['run']} of this search {how}{f' ({cause})' if cause else ''}:\n"
                    f"  weir explore {shlex.join(options)} -- {command}\n"
                    f"{said}\n{advise(advice, f'{cause} {said}')}")
    if result["runs"] < runs:
        raise Wrong(f"The search was ended after {result['runs']} of its {runs} runs.")
