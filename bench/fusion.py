"""The baseline for `retrieval.py notes`: plain rank fusion of SQLite's BM25 and the same model under ONNX Runtime.

fusion.py SET_FOLDER MODEL_FOLDER           needs `pip install onnxruntime 'tokenizers<1'`
"""

from __future__ import annotations

import argparse
import re
import sqlite3
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy
import onnxruntime
import tokenizers
from harness import report
from retrieval import ndcg, read_lines

FUSED_DEPTH = 100
RANK_OFFSET = 60
MAX_TOKENS = 256
STOP_WORDS = (
    "a an and are as at be but by for if in into is it no not of on or such that the their then there these they this "
    "to was will with"
)


def by_keyword(documents: list[str], queries: list[str]) -> list[list[int]]:
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE documents USING fts5(text, tokenize = porter)")
    database.executemany("INSERT INTO documents (rowid, text) VALUES (?, ?)", enumerate(documents))

    def ranking(query: str) -> list[int]:
        words = [f'"{word}"' for word in re.findall(r"\w+", query.lower()) if word not in STOP_WORDS.split()]
        select = "SELECT rowid FROM documents WHERE documents MATCH ? ORDER BY rank LIMIT ?"
        return [row for (row,) in database.execute(select, (" OR ".join(words), FUSED_DEPTH))]

    return [ranking(query) for query in queries]


def by_meaning(documents: list[str], queries: list[str], model: Path) -> list[list[int]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(model / "onnx/model_quantized.onnx"), options)
    tokenizer = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)

    def vector(text: str) -> Any:
        ids = numpy.array([tokenizer.encode(text).ids], dtype=numpy.int64)
        inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        return mean / numpy.linalg.norm(mean)

    vectors = numpy.array([vector(document) for document in documents])
    return [numpy.argsort(-(vectors @ vector(query)))[:FUSED_DEPTH].tolist() for query in queries]


def fused(*rankings: list[int]) -> list[int]:
    scores: dict[int, float] = defaultdict(float)
    for ranking in rankings:
        for rank, document in enumerate(ranking, 1):
            scores[document] += 1 / (RANK_OFFSET + rank)
    return sorted(scores, key=lambda document: -scores[document])


def main(collection: Path, model: Path) -> None:
    documents, queries = read_lines(collection / "docs.jsonl"), read_lines(collection / "queries.jsonl")
    texts = [f"{document['title']} {document['text']}" for document in documents]
    asked = [query["query"] for query in queries]
    keyword, meaning = by_keyword(texts, asked), by_meaning(texts, asked, model)

    def score(rankings: list[list[int]]) -> float:
        named = ([documents[number]["id"] for number in ranking] for ranking in rankings)
        return fmean(ndcg(ids, query["relevant"]) for ids, query in zip(named, queries, strict=True))

    report({"keyword": score(keyword), "meaning": score(meaning), "fusion": score(list(map(fused, keyword, meaning)))})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collection", type=Path)
    parser.add_argument("model", type=Path)
    arguments = parser.parse_args()
    main(arguments.collection, arguments.model)
