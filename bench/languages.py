"""Call edges against a compiler's, and the time to index, for Sightline and codegraph on one folder.

TypeScript's oracle needs the compiler on NODE_PATH, Java's a JDK 17, and Go's the `go` command.
"""

from __future__ import annotations

import argparse
import json
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from callgraph_score import Json, Oracle
from harness import SIGHTLINE, Usage, measure, report, sightline

HERE = Path(__file__).parent / "oracles"
ORACLES = {
    "typescript": ["node", str(HERE / "typescript.cjs")],
    "java": ["java", str(HERE / "JavaOracle.java")],
    "go": ["go", "run", str(HERE / "gotypes.go")],
}


def ours(folder: Path, scratch: Path) -> tuple[Json, Usage]:
    env = {"SIGHTLINE_DATA": str(scratch / "data"), "SIGHTLINE_EMBED_PROVIDER": "none"}
    usage = measure([SIGHTLINE, "index", str(folder)], env)
    client, output = sightline(folder, scratch / "data"), folder / "graph.json"
    client.call("build_graph", project_root=str(folder), output=str(output))
    client.close()
    return json.loads(output.read_text()), usage


def codegraph(binary: str, folder: Path) -> tuple[Json, Usage]:
    usage = measure([binary, "init", str(folder)], {"DO_NOT_TRACK": "1", "CODEGRAPH_TELEMETRY": "0"})
    with closing(sqlite3.connect(folder / ".codegraph/codegraph.db")) as database:
        rows = database.execute("SELECT id, kind, name, file_path, start_line, end_line FROM nodes").fetchall()
        # It also stores a call from each declared method to its overrides, marked as heuristic. Those are left out.
        query = "SELECT source, target FROM edges WHERE kind IN ('calls', 'instantiates') AND provenance IS NOT ?"
        calls = database.execute(query, ["heuristic"]).fetchall()
    nodes = [
        {"id": key, "type": kind.upper(), "name": name, "location": {"file_path": path, "line_start": a, "line_end": b}}
        for key, kind, name, path, a, b in rows
    ]
    return {"nodes": nodes, "edges": [{"type": "CALLS", "from": a, "to": b} for a, b in calls]}, usage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--oracle", choices=ORACLES, help="without one, only the time is measured")
    parser.add_argument("--codegraph", metavar="BINARY", help="measure codegraph too")
    parser.add_argument("--show", action="store_true", help="list our wrong, missed and unjudged edges")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()

        def copy(name: str) -> Path:
            return Path(shutil.copytree(args.folder, scratch / name, ignore=shutil.ignore_patterns(".git", "target")))

        runs = {"sightline": ours(copy("ours"), scratch)}
        if args.codegraph:
            runs["codegraph"] = codegraph(args.codegraph, copy("theirs"))
    figures: Json = {name: asdict(usage) for name, (_, usage) in runs.items()}
    if args.codegraph:
        figures["times_as_fast"] = runs["codegraph"][1].wall_s / runs["sightline"][1].wall_s
    if args.oracle:
        oracle = Oracle(json.loads(subprocess.check_output([*ORACLES[args.oracle], str(args.folder.resolve())])))
        for name, (graph, _) in runs.items():
            scores, notes = oracle.score(graph)
            del scores["found_of_expected_by_target"]
            figures[name] |= scores
            if args.show and name == "sightline":
                print(*sorted(notes), sep="\n")
    report(figures)


if __name__ == "__main__":
    main()
