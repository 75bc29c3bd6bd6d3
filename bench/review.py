"""Findings on real commits, applied whole and with one caller's file left out: review.py REPOSITORY

A whole commit is taken to be sound, so each of its findings is printed for a reader to judge. Which commits change a
name or a signature, and who calls it, is read from the text of their diffs, independently of Sightline.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import Client, report, sightline

DECLARATION = re.compile(r"\s*(?:export |async )*(?:def|function|func(?: \([^)]*\))?) (\w+)\((.*)\).*[:{]$")
CODE = ("*.py", "*.go", "*.ts", "*.tsx", "*.js", "*.jsx")


def git(folder: Path, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=folder, stdout=subprocess.PIPE).stdout.decode(errors="replace")


def changed_lines(folder: Path, commit: str) -> dict[str, dict[str, list[str]]]:
    """By each file of code that the commit modifies: its lines that start with `-`, and with `+`."""
    files: dict[str, dict[str, list[str]]] = {}
    for patch in git(folder, "show", "-U0", "--diff-filter=M", "--format=", commit, "--", *CODE).split("\n+++ b/")[1:]:
        path, *lines = patch.split("\ndiff --git")[0].split("\n")
        files[path] = {sign: [line[1:] for line in lines if line.startswith(sign)] for sign in "-+"}
    return files


def arities(lines: list[str]) -> dict[str, tuple[int, int]]:
    """The least and the most arguments of each function that the lines declare."""
    found = {}
    for match in filter(None, map(DECLARATION.match, lines)):
        text = re.sub(r"\{[^}]*\}|\[[^]]*\]|<[^>]*>|\([^)]*\)?", "", match[2].split(") (")[0])
        parameters = [part for part in text.split(",") if part.strip()]
        required = [part for part in parameters if not re.search(r"=|\?|\.\.\.|^\s*\*", part)]
        found[match[1]] = len(required), len(parameters)
    return found


def callers_to_leave_out(folder: Path, commit: str) -> Iterator[tuple[str, str]]:
    files = changed_lines(folder, commit)
    for path, lines in files.items():
        after = arities(lines["+"])
        for name, (least, most) in arities(lines["-"]).items():
            is_misfit = name in after and (after[name][0] > most or after[name][1] < least)
            if is_misfit or not git(folder, "grep", "-lw", name, commit, "--", *CODE):
                for other, own in files.items():
                    calls = any(re.search(rf"\b{name}\(", line) for line in own["-"])
                    if calls and other != path and name not in arities(own["-"]):
                        yield other, name


def findings(client: Client) -> Any:
    return client.call("impact", base="HEAD~1", depth=1)["findings"]


def main(repository: Path, whole: int, searched: int, scratch: Path) -> None:
    folder = scratch / "checkout"
    git(scratch, "clone", "-q", str(repository), str(folder))
    commits = git(folder, "rev-list", "--no-merges", f"--max-count={searched}", "HEAD", "--", *CODE).split()
    client, flagged, trials, caught = sightline(folder, scratch / "data"), 0, 0, 0
    for number, commit in enumerate(commits):
        left_out = next(callers_to_leave_out(folder, commit), None)
        if number < whole or left_out:
            git(folder, "checkout", "-qf", commit)
        if number < whole and (found := findings(client)):
            flagged += 1
            print(commit[:9], *(f"{it['file']}:{it['line']} {it['message']}" for it in found[:3]), file=sys.stderr)
        if left_out:
            git(folder, "checkout", "-q", "HEAD~1", "--", left_out[0])
            is_caught = any(it["file"] == left_out[0] for it in findings(client))
            trials, caught = trials + 1, caught + is_caught
            if not is_caught:
                print(commit[:9], "missed", *left_out, file=sys.stderr)
    client.close()
    report({"whole": min(whole, len(commits)), "with_findings": flagged, "left_out": trials, "caught": caught})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--whole", type=int, default=100, help="how many of the newest commits to apply whole")
    parser.add_argument("--searched", type=int, default=600, help="how many to search for a caller to leave out")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(options.repository.resolve(), options.whole, options.searched, Path(temporary))
