"""Scores the graph's edges against a judge's list of uses, made by one of bench/oracles: uses.py FOLDER USES [--show]

A use has a file, a line, a name, and as `targets` the files and lines of the project's own declarations that it means.
An edge is judged if the judge has its target's name on its line. Recall counts the uses of other files' declarations.
"""

from __future__ import annotations

import json
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from callgraph_score import CALL_EDGES, Json, place
from harness import report, sightline

USES = CALL_EDGES | {"READS", "WRITES", "REFERENCES", "RETURNS"}
Site = tuple[str, int, str]


def main(folder: Path, listed: Path, scratch: Path) -> None:
    client = sightline(folder, scratch)
    client.call("build_graph", project_root=str(folder), output=str(folder / "graph.json"))
    client.close()
    graph = json.loads((folder / "graph.json").read_text())
    (folder / "graph.json").unlink()
    nodes = {node["id"]: node for node in graph["nodes"]}
    truth: dict[Site, set[tuple[str, int]]] = defaultdict(set)
    texts: dict[str, list[str]] = {}
    for use in json.loads(listed.read_text()):
        file, line, name = use["file"], use["line"], use["name"]
        lines = texts.setdefault(file, texts.get(file) or (folder / file).read_text().split("\n"))
        text = lines[line - 1] if 0 < line <= len(lines) else ""
        if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) and not re.match(r"\s*(import|def|\} from) ", text):
            truth[file, line, name].update(map(tuple, use["targets"]))
    overriders, found = defaultdict(list), defaultdict(set)
    for edge in graph["edges"]:
        if edge["type"] == "OVERRIDES":
            overriders[edge["to"]].append(edge["from"])
        elif edge["type"] in USES and place(nodes[edge["to"]])[1]:
            name = nodes[edge["to"]]["name"]
            file = place(nodes[edge["from"]])[0]
            # In `size = size` and `{size}` one word has two meanings, and a judge tells only the one that is read.
            twice = re.compile(r"\b{0} = .*\b{0}\b|\{{{0}\}}".format(re.escape(name)))
            for line in edge.get("lines", []) if file in texts else []:
                is_definition = place(nodes[edge["to"]])[:2] == (file, line)
                if not is_definition and (edge["type"] != "WRITES" or not twice.search(texts[file][line - 1])):
                    found[file, line, name].add(edge["to"])

    def is_right(site: Site, node: Json) -> bool:
        """A traced run sees the override that ran, and the edge leads to the method that is declared."""
        file, first, last = place(node)
        is_it = any(file == other and (not line or first <= line <= last) for other, line in truth[site])
        return is_it or any(is_right(site, nodes[other]) for other in overriders[node["id"]])

    judged = {(site, to): is_right(site, nodes[to]) for site in truth for to in found.get(site, [])}
    wanted = {site for site, targets in truth.items() if targets and all(file != site[0] for file, _ in targets)}
    missed = wanted - {site for (site, _), right in judged.items() if right}
    if "--show" in sys.argv:
        wrong = [("wrong", site, to) for (site, to), right in judged.items() if not right]
        for verdict, site, to in sorted(wrong + [("missed", site, "") for site in missed]):
            print(verdict, *site, to, sorted(truth[site])[:2], texts[site[0]][site[1] - 1].strip()[:110])
    precision, recall = sum(judged.values()) / len(judged), 1 - len(missed) / len(wanted)
    report({"edges": len(judged), "precision": precision, "uses": len(wanted), "recall": recall})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), Path(temporary))
