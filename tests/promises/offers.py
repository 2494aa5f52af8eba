#!/usr/bin/env python3
"""Prints, one on each line, everything that a program may rely on in the `weir` on the PATH.

Run it in an empty folder. Records and their fields are promised by traces/format-*/ instead."""
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
HEADERS = sorted((SOURCE / "include/weir").glob("*.h"))
# In order, since the later ones read what the earlier ones wrote.
JSON_COMMANDS = [
    "exec -- weir info --json",
    "run flood --json",
    "doctor run.trace --json",
    "run credit-withheld --json",
    "doctor run.trace --json",
    "dump run.trace --to 0ns --rank 0 --kind open --json",
    "replay run.trace --json",
    "replay run.trace --until 0:100 --json",
    "run flood credit-withheld --json",
    "explore generic --flaw gate-stuck --jobs 1 --json",
    "explore crossing.weir --exhaustive --json",
    "explore --runs 1 --json -- ibv_devinfo -i 9",
    "sweep flood --vary credits=2,4 --json",
    "exec -o exec.trace --json -- ibv_devinfo",
    "lab check work --json",
]


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout


def clang(*options):
    return output("clang", "-std=c11", f"-I{SOURCE}/include", "-xc", os.devnull,
                  *(f"-include{header}" for header in HEADERS), *options)


def stated_value(node):
    if node["kind"] == "ConstantExpr":
        return int(node["value"])
    return next((value for value in map(stated_value, node.get("inner", [])) if value is not None), None)


def declarations():
    """A field's place and type fix its offset, on any architecture."""
    for node in json.loads(clang("-fsyntax-only", "-Xclang", "-ast-dump=json"))["inner"]:
        kind, name, inner = node["kind"], node.get("name", ""), node.get("inner", [])
        if kind == "EnumDecl":
            value = -1
            for constant in (part for part in inner if part.get("name", "").startswith("WEIR_")):
                stated = stated_value(constant)
                value = value + 1 if stated is None else stated
                yield f"constant {constant['name']} {value}"
        elif not name.startswith("weir_"):
            continue
        elif kind == "RecordDecl":
            for place, field in enumerate(part for part in inner if part["kind"] == "FieldDecl"):
                yield f"field {name} {place:02} {field['name']}: {field['type']['qualType']}"
        else:
            yield f"{'type' if kind == 'TypedefDecl' else 'function'} {name}: {node['type']['qualType']}"


def macros():
    for name, body in re.findall(r"^#define (WEIR_\S+) (.+)", clang("-E", "-dM"), re.M):
        yield f"macro {name}" if name.startswith("WEIR_VERSION") else f"macro {name} {body}"


def symbols():
    for library in Path(shutil.which("weir")).parents[1].glob("*/libweir*.so.1"):
        for name in re.findall(r" T (\w+)", output("nm", "--dynamic", library)):
            yield f"symbol {library.name} {name}"


def commands(*words):
    text = output("weir", *(("explore", "--help", "--") if "--" in words else (*words, "--help")))
    for short, long, value in re.findall(r"^  (-\w)?(?:, )?(--[a-z-]+)([= ][A-Z])?", text, re.M):
        for spelling in filter(None, (short, long)):
            yield f"option {' '.join(words)} {spelling}{' VALUE' if value else ''}"
    if words in ((), ("lab",)):
        for name in re.findall(r"^ {2,4}([a-z]+)  +[A-Z]", text, re.M):
            yield f"command {' '.join((*words, name))}"
            yield from commands(*words, name)
    if words == ("explore",):
        yield from commands("explore", "--")


def names():
    info = json.loads(output("weir", "info", "--json"))
    for kind in ("setting", "flaw", "fault"):
        yield from (f"{kind} {entry['name']}" for entry in info[f"{kind}s"])
    for kind, command, pattern in (("scenario", "run", r"^  ([a-z-]+)$"),
                                   ("measure", "sweep", r"^  [* ] ([a-z][a-z0-9-]+)  ")):
        yield from (f"{kind} {name}" for name in re.findall(pattern, output("weir", command, "--help"), re.M))


def paths(value, path=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from paths(inner, f"{path}.{key}")
    elif isinstance(value, list):
        yield path
        for inner in value:
            yield from paths(inner, f"{path}[]")
    else:
        types = {bool: ": boolean", str: ": string", type(None): ""}
        yield path + types.get(type(value), ": number")


def json_fields():
    output("weir", "lab", "start", "2", "work")
    shutil.copy(SOURCE / "tests/explore/small/crossing.weir", ".")
    for line in JSON_COMMANDS:
        command = line.split(" -- weir ")[-1].split()[0]
        for path in paths(json.loads(output("weir", *line.split()))):
            # Whether memory is limited is the machine's doing.
            yield f"json {command} {path.split(':')[0] if 'locked_memory' in path else path}"


print("\n".join(sorted({*declarations(), *macros(), *symbols(), *commands(), *names(), *json_fields()})))
