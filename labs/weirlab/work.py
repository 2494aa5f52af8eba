"""What a check works in: a scratch folder with the lab's own files and only those handed in."""
import json
import math
import os
import shutil
from pathlib import Path
from typing import Any, Optional

from .answers import Answers
from .errors import Unable, Wrong
from .process import Outcome, Runner

EXIT_USAGE, EXIT_MACHINE = 2, 3
# A student's WEIR_CREDITS or CPATH must not change a grade, so only these are inherited.
INHERITED = ("PATH", "LD_LIBRARY_PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS")
FEEDBACK_MARKER = ".weir-feedback"


def make_feedback(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / FEEDBACK_MARKER).write_text("The next check replaces this folder.\n")


def last_lines(text: str, count: int = 12) -> str:
    return "\n".join(line[:300] for line in text.strip().splitlines()[-count:])


class Work:
    def __init__(self, weir: str, folder: Path, starter: dict[str, str], runner: Runner,
                 feedback: Optional[Path]) -> None:
        self.folder = folder
        self.starter = starter
        """The text of each file as this student was given it."""
        self.missing: dict[str, str] = {}
        self.kept: list[str] = []
        self._weir, self._runner, self._feedback = weir, runner, feedback
        self._environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self._environment.update(LC_ALL="C", HOME=str(folder), TMPDIR=str(folder))

    def text(self, name: str) -> str:
        if name in self.missing:
            raise Wrong(self.missing[name])
        return (self.folder / name).read_text(encoding="utf-8-sig", errors="replace")

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text, encoding="utf-8")

    def answers(self, name: str = "answers.txt") -> Answers:
        return Answers(name, self.text(name))

    def run(self, *argv: object, patience_s: float = math.inf) -> Outcome:
        words = [str(word) for word in argv]
        for name in self.missing.keys() & words:
            raise Wrong(self.missing[name])
        return self._runner.run(words, self.folder, self._environment, patience_s)

    def weir(self, *argv: object, patience_s: float = math.inf) -> Outcome:
        return self.run(self._weir, *argv, patience_s=patience_s)

    def weir_json(self, command: str, *argv: object) -> Any:
        """What `weir COMMAND --json` prints; for `dump`, a list. Refused input is the student's."""
        return self.parse(command, self.weir(command, "--json", *argv))

    def parse(self, command: str, outcome: Outcome) -> Any:
        if outcome.status == EXIT_MACHINE and not outcome.out:
            raise Unable(last_lines(outcome.err))
        try:
            if command == "dump" and outcome.status != EXIT_USAGE:
                return [json.loads(line) for line in outcome.out.splitlines()]
            return json.loads(outcome.out)
        except ValueError:
            raise Wrong(last_lines(outcome.err) or f"weir {command} gave no result.") from None

    def compile(self, program: str, *arguments: str) -> None:
        """Builds a verbs program. A machine that can build none is not the student's fault."""
        compiler = os.environ.get("CC", "cc").split()
        outcome = self.run(*compiler, "-g", "-I.", *arguments, "-libverbs", "-o", program)
        if outcome.status == 0:
            return
        self.write("probe.c", "#include <infiniband/verbs.h>\nint main(void) { return 0; }\n")
        probe = self.run(*compiler, "probe.c", "-libverbs", "-o", "probe")
        if probe.status != 0:
            raise Unable(f"cannot build a verbs program; install libibverbs-dev\n{last_lines(probe.err)}")
        raise Wrong("It does not compile:\n" + "\n".join(outcome.err.splitlines()[:12]))

    def keep(self, *names: str) -> None:
        """Leaves these files or traces for the student to look at, and says where."""
        for name in names:
            source = self.folder / name
            if not self._feedback or not source.exists():
                continue
            make_feedback(self._feedback)
            place = self._feedback / source.name
            if source.is_dir():
                shutil.copytree(source, place, dirs_exist_ok=True)
            else:
                shutil.copyfile(source, place)
            self.kept.append(os.path.normpath(place))

    def show(self, trace: str, picture: str = "sequence") -> None:
        """Keeps a trace, NAME.trace, with one of `weir draw`'s pictures of it as NAME.svg."""
        if self._feedback:
            drawing = str(Path(trace).with_suffix(".svg"))
            self.weir("draw", picture, trace, "-o", drawing)
            self.keep(drawing, trace)
