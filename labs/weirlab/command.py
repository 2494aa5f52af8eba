"""The words of `weir lab`."""
import getpass
import os
import shlex
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Callable

from . import folder, gradebook
from .answers import Answers
from .errors import Misuse, Unable, Wrong
from .judge import Mark, judge, printable, report, total
from .lab import Lab, find, folders, load
from .process import Limits
from .work import make_feedback

WARNING = ("Grading compiles and runs students' code as you, with your files and your network. "
           "Use an account or a container that holds nothing else.")


def list_labs(_: Namespace) -> int:
    for lab in map(load, folders()):
        print(f"{lab.number}  {lab.name.partition('-')[2]:<16}{lab.title}")
    return 0


def read_secret(given: Namespace) -> bytes:
    secret: bytes = given.secret_file.read_bytes().strip() if given.secret_file else b""
    if given.secret_file and not secret:
        raise Misuse(f"{given.secret_file} is empty")
    return secret


def login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())


def start(given: Namespace) -> int:
    lab = find(given.lab)
    student = given.student or login()
    written, left = folder.start(lab, given.folder, folder.variant_of(lab, student, read_secret(given)))
    print(f"Lab {lab.number}: {lab.title}" + (f", as varied for {student}" if lab.vary else ""))
    if left:
        print(f"Left as they were: {', '.join(left)}." if written else "It was started before.")
    print(f"Read {given.folder / 'README.md'}. Hand in {' and '.join(lab.hand_in)}.")
    print(f"Next: weir lab check {shlex.quote(str(given.folder))}")
    return 0


def check(given: Namespace) -> int:
    name, variant = folder.read_marker(given.folder)
    lab = find(name)
    marks = judge(given.weir, lab, given.folder, variant, Limits(given.time_limit, given.memory_limit),
                  given.folder / "feedback")
    print(gradebook.as_gradescope(marks).strip() if given.json else report(lab, marks))
    return 0 if all(mark.passed for mark in marks) else 1


def name_students(given: Namespace) -> dict[str, Path]:
    if len(given.folders) > 1 and (given.student or given.gradescope):
        raise Misuse("--student and --gradescope are for one submission")
    students: dict[str, Path] = {}
    for path in given.folders:
        student = given.student or Path(os.path.abspath(path)).name
        if not path.is_dir():
            raise Misuse(f"{path} is not a folder")
        if student in students:
            raise Misuse(f"{students[student]} and {path} have one name, which is the student's id")
        students[student] = path
    return students


def grade_one(given: Namespace, lab: Lab, student: str, path: Path, variant: str) -> list[Mark]:
    feedback = given.feedback / student if given.feedback else None
    marks = judge(given.weir, lab, path, variant, Limits(given.time_limit, given.memory_limit), feedback)
    if feedback:
        make_feedback(feedback)
        (feedback / "report.txt").write_text(report(lab, marks) + "\n", encoding="utf-8")
    print("{}: {} of {}".format(printable(student), *total(marks)), file=sys.stderr)
    return marks


def grade(given: Namespace) -> int:
    lab, students, secret = find(given.lab), name_students(given), read_secret(given)
    for output in [path for path in (given.csv, given.gradescope) if path]:
        if not output.parent.is_dir():
            raise Misuse(f"cannot write {output}: there is no folder {output.parent}")
        if output.is_dir() or not os.access(output if output.exists() else output.parent, os.W_OK):
            raise Misuse(f"cannot write {output}")
    print(f"weir lab: warning: {WARNING}", file=sys.stderr)
    book: dict[str, list[Mark]] = {}
    ungraded: dict[str, str] = {}
    for student, path in students.items():
        try:
            book[student] = grade_one(given, lab, student, path, folder.variant_of(lab, student, secret))
        except (Unable, Misuse, OSError) as error:
            ungraded[student] = f"Not graded: {error}"
            print(printable(f"{student}: {ungraded[student]}"), file=sys.stderr)
    if given.gradescope and book:
        gradebook.save(given.gradescope, gradebook.as_gradescope(*book.values()))
    if given.csv:
        gradebook.save(given.csv, gradebook.as_csv(lab, book, ungraded))
    elif not given.gradescope:
        sys.stdout.write(gradebook.as_csv(lab, book, ungraded))
    return 3 if ungraded else 0


def positive(read: Callable[[Answers, str], float], example: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if (value := read(Answers("", f"limit={text}"), "limit")) > 0:
                return value
        except Wrong:
            pass
        raise ArgumentTypeError(f"{text!r} is not {example}")
    return parse


def student_id(text: str) -> str:
    if text.strip() in ("", ".", "..") or "/" in text:
        raise ArgumentTypeError(f"{text!r} could not name a student's folder")
    return text.strip()


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="weir lab", description="The labs of a course on RDMA flow control.",
                            epilog="WEIR_LABS may name a folder of your own labs.", allow_abbrev=False)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, action: Callable[[Namespace], int], summary: str, epilog: str = "") -> ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary + ".", epilog=epilog,
                                      allow_abbrev=False)
        command.set_defaults(action=action)
        return command

    add("list", list_labs, "List the labs")
    starting = add("start", start, "Put a lab's handout and files in a folder, and overwrite nothing")
    checking = add("check", check, "Check the work in a folder, and explain what is wrong")
    grading = add("grade", grade, "Grade submissions, each in a folder named for its student", WARNING)
    for command, default in (starting, "your login"), (grading, "the folder's name"):
        command.add_argument("lab", metavar="N", help="The lab's number or name")
        command.add_argument("--student", metavar="ID", type=student_id,
                             help=f"Whose variant it is; by default, {default}")
        command.add_argument("--secret-file", metavar="FILE", type=Path,
                             help="The instructor's secret, which varies the variants")
    for command in starting, checking:
        command.add_argument("folder", metavar="DIR", type=Path, help="The folder to work in")
    for command in checking, grading:
        command.add_argument("--time-limit", metavar="TIME", default="300s",
                             type=positive(lambda a, key: a.time_ns(key) / 1e9, "a time, such as 90s"),
                             help="For one submission; by default, %(default)s")
        command.add_argument("--memory-limit", metavar="SIZE", default="1536MiB",
                             type=positive(Answers.size, "a size, such as 512MiB"),
                             help="For all its processes together; by default, %(default)s")
    checking.add_argument("--json", action="store_true", help="Print one JSON object")
    grading.add_argument("folders", metavar="DIR", type=Path, nargs="+", help="A submission")
    grading.add_argument("--csv", metavar="FILE", type=Path, help="Write the table to a file")
    grading.add_argument("--gradescope", metavar="FILE", type=Path, help="Write Gradescope's results.json")
    grading.add_argument("--feedback", metavar="DIR", type=Path,
                         help="Leave each student's report, traces and pictures in DIR/ID")
    return parser


def main(weir: str, words: list[str]) -> int:
    given = make_parser().parse_args(words, Namespace(weir=weir))
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda caught, _: sys.exit(128 + caught))  # Unwinding ends the children.
    try:
        status: int = given.action(given)
        sys.stdout.flush()
        return status
    except (Misuse, Unable) as error:
        print(f"weir lab: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, Misuse) else 3
    except OSError as error:
        print(f"weir lab: {error.filename or 'cannot go on'}: {error.strerror or error}", file=sys.stderr)
        misused = (FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError, PermissionError)
        return 2 if isinstance(error, misused) else 3
