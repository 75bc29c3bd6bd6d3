"""Times the tracing of 200,000 empty calls, in Sightline and in ContextAI, and shows that memory stays flat.

Usage: python bench/trace_cost.py VENV, where VENV has contextai-mcp. Both trace with its interpreter.
"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import Client, report, sightline

CALLS = 200_000
MANY_CALLS = 5_000_000
RUNS = 5
TARGET = """
import json, os, subprocess, time

def empty():
    pass

def main():
    started = time.process_time()
    for _ in range({calls}):
        empty()
    seconds = time.process_time() - started
    # Not getrusage, whose peak starts at that of the parent process.
    kib = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())]))
    print(json.dumps({{"loop_cpu_s": seconds, "target_mib": kib / 1024}}))

if __name__ == "__main__":
    main()
"""


def trace(client: Client, project: Path, python: str, calls: int, runs: int) -> dict[str, float]:
    (project / "target.py").write_text(TARGET.format(calls=calls))
    graph = str(project.parent / "graph.json")
    client.call("build_graph", project_root=str(project), output=graph)
    arguments = {"project_root": str(project), "target": str(project / "target.py"), "static_graph": graph}

    def once() -> dict[str, Any]:
        started = time.perf_counter()
        result = client.request("tools/call", {"name": "run_trace", "arguments": {**arguments, "python": python}})
        wall_s = time.perf_counter() - started
        answer = json.loads(result["content"][0]["text"])
        if "empty" not in [step["to"] for step in answer["execution_path"]]:
            raise RuntimeError(answer)
        return {**json.loads(answer["target_stdout"]), "tool_wall_s": wall_s}

    samples = [once() for _ in range(runs)]
    return {key: statistics.median(sample[key] for sample in samples) for key in samples[0]}


def main(venv: Path) -> None:
    python = str(venv / "bin/python")
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch).resolve() / "project"
        project.mkdir()
        server, peer = sightline(project, Path(scratch) / "data"), Client([str(venv / "bin/contextai-mcp")], {})
        ours, theirs = (trace(client, project, python, CALLS, RUNS) for client in (server, peer))
        untraced = json.loads(subprocess.check_output([python, project / "target.py"]))
        many = trace(server, project, python, MANY_CALLS, 1)
        peer.close()
        server_mib = server.close().peak_mib
    report(
        {
            "untraced": untraced,
            "sightline": ours,
            "contextai": theirs,
            "ratio": {key: ours[key] / theirs[key] for key in ("loop_cpu_s", "tool_wall_s")},
            "sightline_5_million_calls": {**many, "server_peak_mib": server_mib},
        }
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
