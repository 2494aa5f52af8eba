"""A student's folder: what `start` puts there, and the little that `check` takes from it."""
import hmac
import os
import re
import shutil
import stat
from pathlib import Path

from .errors import Misuse, Wrong
from .lab import Lab
from .work import FEEDBACK_MARKER

MARKER = ".weir-lab"
MOST_BYTES = 1 << 20


def variant_of(lab: Lab, student: str, secret: bytes) -> str:
    """Names a student's variant, and tells nothing of the secret or of anyone else's."""
    return hmac.new(secret, os.fsencode(f"{lab.number} {student.lower()}"), "sha256").hexdigest()[:16]


def read_handed_in(path: Path) -> bytes:
    """Follows no link, which could lead to the instructor's files, and waits on no pipe."""
    try:
        found = path.lstat()
        if not stat.S_ISREG(found.st_mode):
            raise Wrong(f"{path.name} must be an ordinary file, and not a link or a folder.")
        if found.st_size > MOST_BYTES:
            raise Wrong(f"{path.name} is larger than {MOST_BYTES >> 20} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise Wrong(f"{path.name} must be handed in, but cannot be read: {error.strerror}.") from None


def read_marker(folder: Path) -> tuple[str, str]:
    """The lab and the variant."""
    if not folder.is_dir():
        raise Misuse(f"{folder} is not a folder")
    try:
        lab, variant = read_handed_in(folder / MARKER).decode().split()
        return lab, variant
    except (Wrong, ValueError):
        raise Misuse(f"{folder} has no readable {MARKER}, so it is not known which lab it holds; "
                     f"'weir lab start N {folder}' adds what is missing and overwrites nothing") from None


def start(lab: Lab, folder: Path, variant: str) -> tuple[list[str], list[str]]:
    """Writes the files that are not there. Gives their names, and those of the ones that were."""
    if os.path.lexists(folder / MARKER):
        name, earlier = read_marker(folder)
        if name != lab.name:
            raise Misuse(f"{folder} holds lab {name}; choose another folder")
        if lab.vary and earlier != variant:
            raise Misuse(f"{folder} holds another variant of this lab; choose another folder")
    files = {name: text.encode() for name, text in lab.starter(variant).items()}
    if (lab.folder / "README.md").exists():
        handout = (lab.folder / "README.md").read_bytes()
        files["README.md"] = re.sub(rb"(?m)^<!-- test: .*-->\n", b"", handout)
    files.update({f"pictures/{path.name}": path.read_bytes() for path in lab.folder.glob("pictures/*")})
    files[MARKER] = f"{lab.name} {variant if lab.vary else '-'}\n".encode()

    written, left = [], []
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("xb") as file:
                file.write(content)
            written.append(name)
        except FileExistsError:
            left.append(name)
        except OSError:
            if os.path.isfile(path):
                path.unlink()  # Half a file would pass for the student's own on the next try.
            raise
    return written, [name for name in left if name != MARKER]


def clear_feedback(folder: Path) -> None:
    """Removes an earlier check's feedback, but no folder that anyone else made."""
    if not os.path.lexists(folder):
        return
    if folder.is_symlink() or not (folder / FEEDBACK_MARKER).exists():
        raise Misuse(f"{folder} was not made by a check; move it away")
    shutil.rmtree(folder)
