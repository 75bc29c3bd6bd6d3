"""Cold index beside codegraph, growth with size, and warm get_context: graph.py DJANGO_FOLDER CODEGRAPH_PROGRAM"""

from __future__ import annotations

import random
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from cluster import Cluster, HttpClient
from corpus import multiply
from harness import Usage, measure, report, sightline, timed_ms

RUNS = 5
SYMBOL = "get_object_or_404"


def cold(folder: Path, scratch: Path) -> Usage:
    """From starting the server on an empty store to its first answer. CPU time and memory count until its exit."""
    with tempfile.TemporaryDirectory(dir=scratch) as data:
        client = sightline(folder, Path(data))
        assert client.call("find_node", query=SYMBOL)["result"][0]["name"] == SYMBOL
        answered_s = time.perf_counter() - client.started
        return replace(client.close(), wall_s=answered_s)


def peer_cold(program: str, folder: Path) -> Usage:
    env = {"CODEGRAPH_TELEMETRY": "0", "DO_NOT_TRACK": "1"}
    index, query = measure([program, "init"], env, folder), measure([program, "query", SYMBOL], env, folder)
    shutil.rmtree(folder / ".codegraph")
    return Usage(index.wall_s + query.wall_s, index.cpu_s + query.cpu_s, max(index.peak_mib, query.peak_mib))


def median(runs: list[Usage]) -> Usage:
    return sorted(runs, key=lambda usage: usage.wall_s)[len(runs) // 2]


def warm_context_ms(call: Callable[..., Any]) -> float:
    """The median over a seeded sample of functions, each asked for once before."""
    functions = sorted(node["id"] for node in call("find_node", query="FUNCTION", limit=100_000)["result"])
    sample = random.Random(1).sample(functions, 200)
    times = [timed_ms(partial(call, "get_context", node_id=node, depth=1)) for node in sample * 2]
    return statistics.median(times[len(sample) :])


def main(django: Path, codegraph: str, scratch: Path) -> None:
    folder = Path(shutil.copytree(django, scratch / "one"))
    pairs = [(cold(folder, scratch), peer_cold(codegraph, folder)) for _ in range(RUNS)]
    ours, peer = median([pair[0] for pair in pairs]), median([pair[1] for pair in pairs])
    tenfold = multiply(django, scratch / "ten", "django", 10)
    large = median([cold(tenfold, scratch) for _ in range(3)])

    client = sightline(folder, scratch / "data")
    local_ms = warm_context_ms(client.call)
    client.close()
    with tempfile.TemporaryDirectory() as servers, Cluster(Path(servers)) as cluster:
        cluster.start("indexer")
        cluster.start("catalog", folder)
        cluster.start("graph")
        nats_ms = warm_context_ms(HttpClient(cluster.start("gateway")).call)

    report(
        {
            "sightline": asdict(ours),
            "codegraph": asdict(peer),
            "wall_ratio": ours.wall_s / peer.wall_s,
            "memory_ratio": ours.peak_mib / peer.peak_mib,
            "tenfold": {**asdict(large), "wall_ratio": large.wall_s / ours.wall_s},
            "get_context_p50_ms": {"local": local_ms, "nats": nats_ms},
        }
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), sys.argv[2], Path(temporary))
