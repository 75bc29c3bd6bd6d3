"""Ranking quality on labelled queries. The sets are not in this repository.

retrieval.py notes SET_FOLDER               `search` over the set's docs.jsonl, written out as Markdown notes
retrieval.py code QUERIES FOLDER            `search` over a project
retrieval.py questions QUERIES FOLDER       how often `explore` shows a right file among its first three

A line of queries.jsonl or of QUERIES has a `query` and its `relevant` files: a list of paths, or gains by document id.
A line of docs.jsonl has an `id`, a `title` and a `text`.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import math
import os
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from harness import Client, report, sightline

DEPTH = 10
FIRST_FILES = 3
# One file can have many hits, so more are asked for until there are enough files.
TOP_K_STEPS = (10, 40, 160, 640)


@dataclass(frozen=True)
class Query:
    text: str
    gains: dict[str, int]


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def note_name(document: str) -> str:
    """A hash, because neighbouring ids tend to be relevant to the same query."""
    return hashlib.sha256(document.encode()).hexdigest()[:12] + ".md"


def write_notes(collection: Path, folder: Path) -> list[Query]:
    if not folder.exists():
        folder.mkdir(parents=True)
        for document in read_lines(collection / "docs.jsonl"):
            text = f"# {document['title']}\n\n{document['text']}\n"
            (folder / note_name(document["id"])).write_text(text, encoding="utf-8")
    rows = read_lines(collection / "queries.jsonl")
    return [Query(row["query"], {note_name(key): gain for key, gain in row["relevant"].items()}) for row in rows]


def ndcg(ranking: list[str], gains: dict[str, int]) -> float:
    """With linear gains."""

    def total(values: Iterable[int]) -> float:
        return sum(gain / math.log2(rank + 2) for rank, gain in zip(range(DEPTH), values, strict=False))

    return total(gains.get(path, 0) for path in ranking) / total(sorted(gains.values(), reverse=True))


def searched(client: Client, query: Query) -> dict[str, Any]:
    for top_k in TOP_K_STEPS:
        hits = client.call("search", query=query.text, top_k=top_k)["results"]
        files = list(dict.fromkeys(hit["path"] for hit in hits))[:DEPTH]
        if len(files) == DEPTH or len(hits) < top_k:
            break
    recall = len(query.gains.keys() & files) / len(query.gains)
    return {"files": files, "ndcg_at_10": ndcg(files, query.gains), "recall_at_10": recall}


def explored(client: Client, query: Query) -> dict[str, Any]:
    answer = client.call("explore", query=query.text)
    paths = [excerpt["path"] for excerpt in answer["code"]]
    files = list(dict.fromkeys(paths))[:FIRST_FILES]
    return {
        "files": files,
        "in_first_three_files": bool(query.gains.keys() & files),
        "in_first_three_excerpts": bool(query.gains.keys() & paths[:FIRST_FILES]),
        "called_weak": answer.get("confidence") == "weak",
    }


def main(args: argparse.Namespace, data: Path) -> None:
    if args.mode == "notes":
        folder = data / "notes"
        queries = write_notes(args.labels, folder)
    else:
        folder = args.folder.resolve()
        queries = [Query(row["query"], dict.fromkeys(row["relevant"], 1)) for row in read_lines(args.labels)]
    if absent := [path for query in queries for path in query.gains if not (folder / path).is_file()]:
        sys.exit(f"{len(absent)} labelled files are not in {folder}, such as {absent[0]}")

    provider = os.environ.get("SIGHTLINE_EMBED_PROVIDER", "builtin") if args.model else "none"
    client = sightline(folder, data / "store", SIGHTLINE_EMBED_PROVIDER=provider)
    embedding = client.call("index_all", wait_for_embeddings=True)["embedding"]
    if args.model and embedding["problem"]:
        sys.exit(f"the model did not run: {embedding['problem']}")
    outcomes = [(explored if args.mode == "questions" else searched)(client, query) for query in queries]
    client.close()

    if args.each:
        rows = ({"query": query.text, **outcome} for query, outcome in zip(queries, outcomes, strict=True))
        args.each.write_text("".join(json.dumps(row) + "\n" for row in rows))
    means = {key: fmean(outcome[key] for outcome in outcomes) for key in outcomes[0] if key != "files"}
    report({"queries": len(queries), **means})
    main_figure = next(iter(means.values()))
    if main_figure < args.at_least:
        sys.exit(f"{main_figure:.3f} is below {args.at_least}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["notes", "code", "questions"])
    parser.add_argument("labels", type=Path)
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    parser.add_argument("--model", action="store_true", help="rank by meaning too, with the model that is set")
    parser.add_argument("--data", type=Path, help="keep the store here, so that a second run embeds nothing")
    parser.add_argument("--each", type=Path, help="write each query's outcome here, to see which ones a change moves")
    parser.add_argument("--at-least", type=float, default=0.0, help="fail if the first figure is lower")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments, (arguments.data or Path(scratch)).resolve())
