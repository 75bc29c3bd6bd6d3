"""Prints random call edges and call sites of a graph.json beside their source, to be checked by reading.

A call site is a name that the project defines, written before an opening parenthesis outside a definition's header.
"""

from __future__ import annotations

import argparse
import json
import random
import re
from collections import defaultdict
from pathlib import Path

from callgraph_score import CALL_EDGES, place


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("graph", type=Path)
    parser.add_argument("extension", help="such as .rs")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    graph = json.loads(args.graph.read_text())
    nodes = {node["id"]: node for node in graph["nodes"] if place(node)[0].endswith(args.extension)}
    texts = {path: (args.folder / path).read_text().split("\n") for path in {place(it)[0] for it in nodes.values()}}

    def header(key: str) -> str:
        path, line, _ = place(nodes[key])
        return f"{key} `{texts[path][line - 1].strip()[:130]}`" if "#" in key else key

    targets: dict[tuple[str, int, str], list[str]] = defaultdict(list)
    for edge in graph["edges"]:
        if edge["type"] in CALL_EDGES and edge["from"] in nodes and edge["to"] in nodes:
            for line in edge["lines"]:
                targets[place(nodes[edge["from"]])[0], line, nodes[edge["to"]]["name"]].append(header(edge["to"]))
    names = {node["name"] for node in nodes.values()}
    headers = {(*place(node)[:2], node["name"]) for node in nodes.values()}
    headers |= {(*place(node)[:2], node["id"].split("::")[-2]) for node in nodes.values()}
    sites = {
        (path, number, name)
        for path, lines in texts.items()
        for number, line in enumerate(lines, 1)
        for name in re.findall(r"(\w+)\(", line.split("//")[0])
        if name in names
    }
    edges = [(site, [target]) for site, found in sorted(targets.items()) for target in sorted(found)]
    written = [(site, targets.get(site, [])) for site in sorted(sites - headers)]
    for title, population in (("edges", edges), ("call sites", written)):
        print(f"50 of {len(population)} {title}")
        for (path, line, name), found in random.Random(args.seed).sample(population, min(50, len(population))):
            print(f"{path}:{line} [{name}] {texts[path][line - 1].strip()[:130]} => {' '.join(found) or 'none'}")


if __name__ == "__main__":
    main()
