"""Endpoints against a framework's own list, which has a line `METHOD /path` for each: endpoints.py FOLDER LIST"""

from __future__ import annotations

import re
import sys
import tempfile
from pathlib import Path

from harness import report, sightline


def plain(route: str) -> str:
    """The same however its parameters are spelt."""
    method, _, path = route.partition(" ")
    path = re.sub(r"\((?:[^()]|\([^()]*\))*\)|<[^>]*>|\{[^}]*\}|\[[^]]*\]|:\w+", "*", path)
    return f"{method} {re.sub(r'[$^]', '', path)}"


def main(folder: Path, listed: Path, data: Path) -> None:
    client = sightline(folder, data)
    nodes = client.call("find_node", query="API_ENDPOINT", limit=100_000)["result"]
    own = [node["id"] for node in nodes if not re.search(r"test", node["file"])]
    ours = {plain(it["name"]) for it in client.call("impact", targets=own, depth=0)["endpoints"]}
    client.close()
    truth = {plain(line) for line in listed.read_text().splitlines()}
    right = len(ours & truth)
    figures = {"listed": len(truth), "precision": right / len(ours), "recall": right / len(truth)}
    report({**figures, "missed": sorted(truth - ours), "added": sorted(ours - truth)})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(temporary))
