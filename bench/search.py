"""Indexing time, search latency and embedding speed.

search.py latency FOLDER [--model --data DIR]   indexes FOLDER, then searches for 200 of its files' names
search.py embedding FOLDER                      embeds all of FOLDER, and says how long that took
search.py throughput FOLDER MODEL_FOLDER        one core, against ONNX Runtime (pip install onnxruntime 'tokenizers<1')
"""

from __future__ import annotations

import argparse
import importlib
import random
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

from harness import report, sightline, timed_ms

PASSAGES = 400
RUNS = 5


def latency(folder: Path, data: Path, provider: str) -> dict[str, Any]:
    client = sightline(folder, data, SIGHTLINE_EMBED_PROVIDER=provider)
    indexed = client.call("index_all", wait_for_embeddings=True)
    indexing = client.close()
    names = sorted(path.stem for path in folder.rglob("*") if path.suffix in (".md", ".py"))
    client = sightline(folder, data, SIGHTLINE_EMBED_PROVIDER=provider)
    queries = random.Random(1).choices(names, k=201)
    first, *rest = [timed_ms(partial(client.call, "search", query=query, top_k=10)) for query in queries]
    return {
        "notes": indexed["notes"],
        "chunks": indexed["chunks"],
        "embedding": indexed["embedding"],
        "indexing": vars(indexing),
        "first_search_ms": first,
        "search_p50_ms": statistics.median(rest),
        "search_p95_ms": statistics.quantiles(rest, n=20)[-1],
        "searching": vars(client.close()),
    }


def embedding_cost(folder: Path, data: Path, **settings: str) -> dict[str, Any]:
    """Beyond what the keyword index takes. Loading the model is included."""
    client = sightline(folder, data)
    client.call("index_all")
    client.close()
    client = sightline(folder, data, SIGHTLINE_EMBED_PROVIDER="builtin", **settings)
    indexed = client.call("index_all", wait_for_embeddings=True)
    return {"chunks": indexed["chunks"], **indexed["embedding"], **vars(client.close())}


def onnx_runtime_cpu_s(texts: list[str], model: Path, batch: int) -> float:
    runtime, numpy, tokenizers = (importlib.import_module(name) for name in ("onnxruntime", "numpy", "tokenizers"))
    started = time.process_time()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(str(model / "onnx/model_quantized.onnx"), options)
    tokenizer = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)
    rows = sorted((tokenizer.encode(text).ids for text in texts), key=len)
    for start in range(0, len(rows), batch):
        group = rows[start : start + batch]
        ids = numpy.array([row + [0] * (len(group[-1]) - len(row)) for row in group], dtype=numpy.int64)
        session.run(None, {"input_ids": ids, "attention_mask": numpy.sign(ids), "token_type_ids": ids * 0})
    return time.process_time() - started


def throughput(folder: Path, model: Path, data: Path) -> dict[str, Any]:
    """Each passage is plain words in a file named by a number, so Sightline embeds exactly this text."""
    words = [word for note in sorted(folder.rglob("*.md")) for word in note.read_text().split() if word.isalpha()]
    chooser = random.Random(1)
    starts = chooser.sample(range(len(words) - 200), PASSAGES)
    texts = [" ".join(words[start : start + chooser.randint(20, 150)]) for start in starts]
    (data / "passages").mkdir()
    for number, text in enumerate(texts):
        (data / "passages" / f"{number}.md").write_text(text)
    settings = {"SIGHTLINE_EMBED_THREADS": "1", "SIGHTLINE_EMBED_MODEL": str(model)}
    ours, theirs = [], []
    for run in range(RUNS):
        ours.append(embedding_cost(data / "passages", data / f"store-{run}", **settings)["cpu_s"])
        theirs.append(min(onnx_runtime_cpu_s(texts, model, batch) for batch in (1, 8)))
    ratios = sorted(round(their / our, 3) for our, their in zip(ours, theirs, strict=True))
    return {
        "sightline_cpu_s": statistics.median(ours),
        "onnx_runtime_cpu_s": statistics.median(theirs),
        "throughput_ratios": ratios,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["latency", "embedding", "throughput"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("model_folder", type=Path, nargs="?")
    parser.add_argument("--model", action="store_true", help="embed with the built-in model first")
    parser.add_argument("--data", type=Path, help="keep the store here, so that a second run embeds nothing")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, data = args.folder.resolve(), (args.data or Path(scratch)).resolve()
        if args.mode == "latency":
            report(latency(folder, data, "builtin" if args.model else "none"))
        elif args.mode == "embedding":
            report(embedding_cost(folder, data))
        elif args.model_folder:
            report(throughput(folder, args.model_folder.resolve(), Path(scratch)))
        else:
            parser.error("throughput needs MODEL_FOLDER")


if __name__ == "__main__":
    main()
