"""How often `explore` shows code of a right file, beside codegraph's: explore.py QUERIES_JSONL FOLDER CODEGRAPH_PROGRAM

Each line of QUERIES_JSONL has a `query` and its `relevant` paths.
"""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import report, sightline


def main(queries: Path, source: Path, codegraph: str, scratch: Path) -> None:
    folder = Path(shutil.copytree(source, scratch / "project"))
    cases = [json.loads(line) for line in queries.read_text().splitlines()]
    client = sightline(folder, scratch / "data")
    ours = []
    for case in cases:
        result = client.request("tools/call", {"name": "explore", "arguments": {"query": case["query"]}})
        shown = {excerpt["path"] for excerpt in result["structuredContent"]["code"]}
        ours.append((bool(shown & set(case["relevant"])), len(result["content"][0]["text"].encode())))
    client.close()

    def peer(*arguments: str) -> bytes:
        env = {**os.environ, "CODEGRAPH_TELEMETRY": "0", "DO_NOT_TRACK": "1"}
        return subprocess.run([codegraph, *arguments], cwd=folder, env=env, capture_output=True, check=True).stdout

    peer("init")
    # The peer scores for naming a right file anywhere in its answer, which favours it.
    answers = [(peer("explore", "--", case["query"]), case["relevant"]) for case in cases]
    theirs = [(any(path.encode() in text for path in relevant), len(text)) for text, relevant in answers]
    report(
        {
            name: {
                "right_file": statistics.fmean(hit for hit, _ in outcomes),
                "mean_bytes": statistics.fmean(size for _, size in outcomes),
            }
            for name, outcomes in (("sightline", ours), ("codegraph", theirs))
        }
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], Path(temporary))
