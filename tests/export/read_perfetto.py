#!/usr/bin/env python3
"""read_perfetto.py FILE [SCHEMA]: decodes it with protoc, holds it to the rules that Perfetto's
importer has, and prints its events as one JSON array, each with its rank and its track's path."""
import ast
import json
import subprocess
import sys
from pathlib import Path
from typing import Any, Iterator

Message = dict[str, Any]


def parse(lines: Iterator[str]) -> list[tuple[str, Any]]:
    fields: list[tuple[str, Any]] = []
    for line in lines:
        if line == "}":
            break
        name, value = line.split(" ", 1)
        assert not name[0].isdigit(), f"the schema has no such field: {line}"
        if value == "{":
            inner = parse(lines)
            fields.append((name, dict(inner)))
            if name == "debug_annotations":
                fields[-1] = (fields[-1][1].pop("name"), *fields[-1][1].values())
        elif value[0] == '"':
            fields.append((name[:-1], ast.literal_eval("b" + value).decode()))
        else:
            fields.append((name[:-1], int(value) if value.lstrip("-").isdigit() else value))
    return fields


def describe(tracks: dict[int, Message], track: Message) -> None:
    assert track["uuid"] not in tracks, "a track is described twice"
    parent = tracks[track["parent_uuid"]] if "parent_uuid" in track else {"path": [], "rank": None}
    process = track.get("process")
    tracks[track["uuid"]] = {
        "path": parent["path"] + [process["process_name"] if process else track["name"]],
        "rank": process["pid"] - 1 if process else parent["rank"],
        "counter": "counter" in track, "open": None, "t": 0,
    }


def follow(track: Message, flows: set[int], t: int, event: Message) -> Message:
    kind = event["type"].removeprefix("TYPE_").lower()
    assert (kind == "counter") == track["counter"], "a counter and its track disagree"
    if kind != "instant":
        assert t >= track["t"], "time goes back"
        track["t"] = t
    if kind.startswith("slice"):
        assert (kind == "slice_end") == bool(track["open"]), "slices do not pair up"
        track["open"] = event.get("name")
    if "flow_ids" in event:
        assert event["flow_ids"] not in flows, "a flow begins twice"
        flows.add(event["flow_ids"])
    if "terminating_flow_ids" in event:
        flows.remove(event["terminating_flow_ids"])
    return event | {"type": kind, "t": t, "rank": track["rank"], "track": track["path"]}


def main(path: str, schema: str = str(Path(__file__).with_name("perfetto.proto"))) -> None:
    with open(path, "rb") as file:
        text = subprocess.run(
            ["protoc", "--decode=perfetto.protos.Trace", f"-I{Path(schema).parent}", schema],
            stdin=file, stdout=subprocess.PIPE, check=True, text=True).stdout
    tracks: dict[int, Message] = {}
    flows: set[int] = set()
    events = []
    for _, packet in parse(line.strip() for line in text.splitlines()):
        assert packet["trusted_packet_sequence_id"]
        if "track_descriptor" in packet:
            describe(tracks, packet["track_descriptor"])
        elif event := packet.get("track_event"):
            events.append(follow(tracks[event["track_uuid"]], flows, packet["timestamp"], event))
    json.dump(events, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
