"""A student's answers: lines of `KEY = VALUE`, with comments after `#`."""
import re
from collections.abc import Mapping, Sequence

from .errors import Wrong

BYTES = {"": 1, "b": 1, "byte": 1, "bytes": 1,
         **{prefix + suffix: 1024 ** power for power, prefix in enumerate("kmgt", 1)
            for suffix in ("", "b", "ib")}}
# The micro sign and the Greek mu look alike, and keyboards give either.
NANOSECONDS = {"ns": 1, "us": 10**3, "\u00b5s": 10**3, "\u03bcs": 10**3, "ms": 10**6, "s": 10**9}


class Answers:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.values: dict[str, list[str]] = {}
        for line in text.splitlines():
            key, equals, value = line.partition("#")[0].partition("=")
            if equals:
                self.values.setdefault(key.strip().lower(), []).append(value.strip())

    def text(self, key: str) -> str:
        given = [value for value in self.values.get(key, []) if value not in ("", "?")]
        if not given:
            raise Wrong(f"{self.name} has no answer yet for '{key}'.")
        if len(given) > 1:
            raise Wrong(f"{self.name} answers '{key}' {len(given)} times. Keep one.")
        return given[0]

    def choice(self, key: str, options: Sequence[str]) -> str:
        for option in options:
            if option.lower() == self.text(key).lower():
                return option
        raise self._unreadable(key, f"one of: {', '.join(options)}")

    def integer(self, key: str) -> int:
        """Decimal, or hexadecimal after 0x."""
        text = self.text(key).lower().replace(",", "")
        if not re.fullmatch(r"[0-9]{1,18}|0x[0-9a-f]{1,16}", text):
            raise self._unreadable(key, "a whole number")
        return int(text, 16 if "x" in text else 10)

    def number(self, key: str) -> float:
        return self._measure(key, {"": 1}, "a number, with no unit")

    def size(self, key: str) -> int:
        """In bytes. As everywhere in Weir, 1k is 1,024."""
        return round(self._measure(key, BYTES, "a size, such as 512, 4k or 1.5MiB"))

    def rate(self, key: str) -> float:
        """In bytes a second, from MB/s unless it says GB/s."""
        return self._measure(key, {"": 10**6, "mb/s": 10**6, "gb/s": 10**9}, "a rate, such as 120 MB/s")

    def time_ns(self, key: str) -> float:
        return self._measure(key, NANOSECONDS, "a time with its unit, such as 2.5us")

    def _measure(self, key: str, units: Mapping[str, int], wanted: str) -> float:
        text = re.sub(r"(?<=[0-9]),(?=[0-9]{3}(?![0-9]))", "", self.text(key).lower())
        found = re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]*)?|\.[0-9]+) *(\S*)", text)
        if not found or found[2] not in units:
            raise self._unreadable(key, wanted)
        return float(found[1]) * units[found[2]]

    def _unreadable(self, key: str, wanted: str) -> Wrong:
        return Wrong(f"In {self.name}, '{key}' is {self.text(key)[:40]!r}, but must be {wanted}.")
