"""How indexing speeds up with more indexers, each held to a quarter of a core. Linux only.

Usage: scaling.py DJANGO
"""

from __future__ import annotations

import contextlib
import os
import signal
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from cluster import Cluster, HttpClient, cpu_seconds
from corpus import multiply
from harness import report

SHARE = 0.25
# What an idle process may save up, as under a cgroup's quota with its 100 ms period.
BURST_S = 0.1 * SHARE
RUNS = 3


@contextlib.contextmanager
def throttled(pids: list[int]) -> Iterator[None]:
    """Stops each process whenever it has used more than its share. This needs no privileges."""
    done = threading.Event()

    def hold() -> None:
        used, credit, then = {pid: cpu_seconds(pid) for pid in pids}, dict.fromkeys(pids, 0.0), time.monotonic()
        while not done.wait(0.01):
            now = time.monotonic()
            for pid in pids:
                before, used[pid] = used[pid], cpu_seconds(pid)
                credit[pid] = min(BURST_S, credit[pid] + (now - then) * SHARE - (used[pid] - before))
                os.kill(pid, signal.SIGCONT if credit[pid] > 0 else signal.SIGSTOP)
            then = now
        for pid in pids:
            os.kill(pid, signal.SIGCONT)

    thread = threading.Thread(target=hold)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def index(project: Path, indexers: int) -> dict[str, float]:
    env = {"SIGHTLINE_ALLOWED_FOLDERS": str(project), "SIGHTLINE_INDEX_WORKERS": "1"}
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder), **env) as cluster:
        for role in ["catalog", "graph", *["indexer"] * indexers]:
            cluster.start(role)
        client = HttpClient(cluster.start("gateway"))
        pids = [process.pid for role, process in cluster.processes if role == "indexer"]
        with throttled(pids):
            started, cpu_before = time.perf_counter(), sum(map(cpu_seconds, pids))
            client.post("/sources", name="project", path=str(project))
            client.post("/sources/project/sync")
            published = time.perf_counter() - started
            cores = (sum(map(cpu_seconds, pids)) - cpu_before) / published / indexers
            client.call("find_node", query="get_object_or_404")
            return {"published_s": published, "answered_s": time.perf_counter() - started, "cores_each": cores}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = multiply(Path(sys.argv[1]), Path(folder), "django", 3)
        runs = [{count: index(project, count) for count in (1, 4)} for _ in range(RUNS)]
    one, four = ({key: statistics.median(run[count][key] for run in runs) for key in runs[0][1]} for count in (1, 4))
    figures: dict[str, object] = {"one": one, "four": four}
    for stage in ("published_s", "answered_s"):
        speed_up = one[stage] / four[stage]
        # Amdahl's law, solved for the share that more indexers cannot shorten.
        figures[stage.removesuffix("_s")] = {"speed_up": speed_up, "serial_share": (4 / speed_up - 1) / 3}
    report(figures)


if __name__ == "__main__":
    main()
