"""Prints the calls and field accesses in compiled Kotlin, for bench/uses.py: kotlin.py FOLDER CLASSES"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

USE = re.compile(r'^ +(\d+): (?:invoke|get|put)\w+ .*// \w+ (?:([\w/$]+)\.)?"?([^":]+)"?:(\S+)', re.MULTILINE)
MEMBER = re.compile(r"^  (\S.*)\n    descriptor: (\S+)\n((?:    .*\n)*)", re.MULTILINE)


@dataclass
class Class:
    file: str
    bases: list[str]
    # By name and descriptor: the first line, or 0 for a member with no code.
    members: dict[tuple[str, str], int] = field(default_factory=dict)
    # The line, and the class, name and descriptor used there.
    uses: list[tuple[int, str, str, str]] = field(default_factory=list)


def read(folder: Path, compiled: Path) -> dict[str, Class]:
    sources = {}
    for path in folder.rglob("*.kt"):
        package = re.search(r"^package (\S+)", path.read_text(), re.MULTILINE)
        sources[package[1] if package else "", path.name] = path.relative_to(folder).as_posix()
    listing = subprocess.check_output(["javap", "-p", "-c", "-l", "-s", *compiled.rglob("*.class")], text=True)
    classes = {}
    for text in (it.split("\n}\n")[0] + "\n" for it in listing.split('Compiled from "')[1:]):
        header = text.split("\n")[1]
        while "<" in header:
            header = re.sub(r"<[^<>]*>", "", header)
        name, *bases = re.findall(r"\w+\.[\w.$]+", header)
        one = classes[name] = Class(sources.get((name.rpartition(".")[0], text.split('"')[0]), ""), bases)
        for declared, descriptor, body in MEMBER.findall(text):
            lines = sorted((int(offset), int(line)) for line, offset in re.findall(r"line (\d+): (\d+)", body))
            member = declared.split("(")[0].rstrip(";").split()[-1]
            # Code that the compiler made up is said to be on line 1.
            first = next((line for _, line in lines[:1] if line > 1 and "access$" not in member), 0)
            one.members["<init>" if member == name else member, descriptor] = first
            for offset, owner, used, types in USE.findall(body):
                line = next((line for start, line in reversed(lines) if start <= int(offset)), 0)
                one.uses.append((line, owner.replace("/", ".") or name, used, types))
    return classes


def declarations(classes: dict[str, Class], owner: str, member: tuple[str, str]) -> Iterator[tuple[str, int]]:
    # The files that share a `@JvmMultifileClass` are its parts.
    for one in [classes[owner]] if owner in classes else [it for name, it in classes.items() if f"{owner}__" in name]:
        if member in one.members:
            yield one.file, one.members[member]
        for base in one.bases if member[0] != "<init>" else []:
            yield from declarations(classes, base, member)


def spellings(owner: str, name: str) -> set[str]:
    """How the source may write a member that the compiler has named so."""
    if name == "<init>":
        return {re.split(r"[.$]", owner)[-1]}
    name = name.removeprefix("access$").split("$")[0]
    return {name, re.sub(r"^[gs]et([A-Z])", lambda found: found[1].lower(), name)}


def main(folder: Path, compiled: Path) -> None:
    classes, uses = read(folder, compiled), []
    for one in classes.values():
        for line, owner, name, descriptor in one.uses if one.file else []:
            targets = list(declarations(classes, owner, (name, descriptor)))
            uses += [{"file": one.file, "line": line, "name": it, "targets": targets} for it in spellings(owner, name)]
    print(json.dumps(uses))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
