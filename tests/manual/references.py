#!/usr/bin/env python3
"""Checks what Markdown pages refer to: links, and the commands and options of `weir`.

This covers the commands that no test can run, such as those for a cluster."""
import functools
import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text()))
    for link in re.findall(r"\]\(([^):]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or anchor and anchor not in anchors(target):
            yield f"the link to {link} leads nowhere"


@functools.cache
def help_of(*words):
    return subprocess.run(["weir", *words, "--help"], capture_output=True, text=True).stdout


def options_of(command, rest):
    """A command's help may depend on its first word, or on a program being given."""
    text = help_of(command) + help_of(command, *re.findall(r"^ ([a-z]+)\b", rest))
    return set(re.findall(r"--[a-z][a-z-]*", text))


def unknown_words(page):
    text = page.read_text()
    code = [body for language, body in BLOCK.findall(text) if language in ("", "sh", "yaml")]
    code += re.findall(r"`([^`\n]+)`", BLOCK.sub("", text))
    calls = r"(?:^|[ (])weir ([a-z]+)\b(?!:)(?=((?:(?! -- | \| | # |&|;).)*))"
    for command, rest in re.findall(calls, "\n".join(code).replace("\\\n", ""), re.M):
        if not re.search(rf"^  {command} ", help_of(), re.M):
            yield f"there is no 'weir {command}'"
            continue
        for option in set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", rest)) - options_of(command, rest):
            yield f"'weir {command}' has no {option}"


faults = [f"{page}: {fault}" for page in map(Path, sys.argv[1:])
          for check in (broken_links, unknown_words) for fault in check(page)]
sys.exit("\n".join(faults) or None)
