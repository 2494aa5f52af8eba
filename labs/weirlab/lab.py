"""A lab is a folder, NUMBER-NAME, whose check_*.py defines LAB. This finds and loads them."""
import os
import re
import runpy
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Callable, Optional

from .errors import Misuse
from .work import Work

Check = Callable[[Work], None]
Variation = Callable[[dict[str, str], Random], None]


@dataclass
class Part:
    title: str
    points: int
    check: Check
    needs: Optional[Check]


@dataclass
class Lab:
    title: str
    hand_in: list[str]
    parts: list[Part] = field(default_factory=list)
    vary: Optional[Variation] = None
    folder: Path = Path()

    def part(self, title: str, points: int, needs: Optional[Check] = None) -> Callable[[Check], Check]:
        """Adds a function that raises Wrong or earns the points. It is not tried if `needs` failed."""
        def add(check: Check) -> Check:
            self.parts.append(Part(title, points, check, needs))
            return check
        return add

    def varies(self, vary: Variation) -> Variation:
        """Adds a function that edits the starter files, given by name, with one student's dice."""
        self.vary = vary
        return vary

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def number(self) -> int:
        return number_of(self.folder)

    def starter(self, variant: str) -> dict[str, str]:
        root = self.folder / "starter"
        files = {str(path.relative_to(root)): path.read_text(encoding="utf-8")
                 for path in sorted(root.rglob("*")) if path.is_file()}
        if self.vary:
            self.vary(files, Random(variant))
        return files


def number_of(folder: Path) -> int:
    return int(folder.name.partition("-")[0])


def folders() -> list[Path]:
    """Those in WEIR_LABS take the place of the bundled labs that have their numbers."""
    places = [Path(__file__).parent.parent]
    if own := os.environ.get("WEIR_LABS"):
        if not os.path.isdir(own):
            raise Misuse(f"WEIR_LABS names {own}, which is not a folder")
        places.append(Path(own).absolute())
    found = {number_of(folder): folder for place in places for folder in sorted(place.iterdir())
             if re.fullmatch(r"[0-9]+-.+", folder.name) and folder.is_dir()}
    return [found[number] for number in sorted(found)]


def load(folder: Path) -> Lab:
    checks = list(folder.glob("check*.py"))
    lab = runpy.run_path(str(checks[0])).get("LAB") if len(checks) == 1 else None
    if not isinstance(lab, Lab) or not lab.parts:
        raise Misuse(f"{folder} must have one check*.py, which defines LAB and its parts")
    lab.folder = folder
    return lab


def find(word: str) -> Lab:
    for folder in folders():
        if word in (folder.name, *folder.name.split("-", 1)):
            return load(folder)
    raise Misuse(f"no lab {word!r}; the labs are {', '.join(folder.name for folder in folders())}")
