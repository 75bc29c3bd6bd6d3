"""The tests that `impact` lists, against those that really reach a function.

    selection.py PROJECT PYTHON pytest tests
    selection.py PROJECT PYTHON manage.py test

PYTHON has the project's dependencies.
"""

from __future__ import annotations

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from harness import SIGHTLINE, report, sightline


def truth(functions: list[dict[str, Any]], reached: dict[str, list[list[Any]]]) -> dict[str, set[str]]:
    """The tests that ran each function. Python counts a function from its first decorator."""
    namesakes = defaultdict(list)
    for node in sorted(functions, key=lambda node: node["line_start"]):
        namesakes[node["file"], node["name"]].append(node)
    tests = defaultdict(set)
    for test, places in reached.items():
        for file, name, line in places:
            node_id = next((node["id"] for node in namesakes[file, name] if node["line_start"] >= line), None)
            if node_id and "test" not in file and name != "<lambda>":
                tests[node_id].add(test)
    return tests


def main(project: Path, python: str, suite: list[str], scratch: Path) -> None:
    env = {**os.environ, "PYTHONPATH": str(project / "src"), "SIGHTLINE_DATA": str(scratch / "data")}
    profiled = [python, str(Path(__file__).resolve().with_name("reach.py")), str(scratch / "reach.json"), *suite]
    plain = [python, *["-m"] * (suite[0] == "pytest"), *suite]
    for command in (profiled, [SIGHTLINE, "trace", "--name", "suite", "--", *plain]):
        subprocess.run(command, cwd=project, env=env, stdout=sys.stderr)
    reached = json.loads((scratch / "reach.json").read_text())

    client = sightline(project, scratch / "data")
    expected = truth(client.call("find_node", query="FUNCTION", limit=100_000)["result"], reached)
    sample = random.Random(1).sample(sorted(expected), 100)
    figures = {}
    for mode, options in (("static", {}), ("traced", {"trace": "suite"})):
        answers = {node: client.call("impact", targets=[node], depth=-1, **options) for node in sample}
        listed = {node: {test["id"] for test in answer["tests"]} & set(reached) for node, answer in answers.items()}
        missed = {node: expected[node] - listed[node] for node in sample if expected[node] - listed[node]}
        figures[mode] = {
            "recall": statistics.mean(len(listed[node] & expected[node]) / len(expected[node]) for node in sample),
            "share_selected": statistics.mean(len(tests) / len(reached) for tests in listed.values()),
            "missed": {node: sorted(tests)[:3] for node, tests in missed.items()} if options else len(missed),
        }
    client.close()
    share = statistics.mean(len(expected[node]) / len(reached) for node in sample)
    report({"tests": len(reached), "share_that_reaches": share, **figures})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).resolve(), sys.argv[2], sys.argv[3:], Path(temporary))
