"""A cluster of one process per role and two gateways, under many clients or with a large workspace. Linux only.

Usage: load.py clients|size DJANGO
"""

from __future__ import annotations

import asyncio
import itertools
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from cluster import Cluster, HttpClient, tool_request, tool_result
from corpus import multiply
from harness import report, timed_ms

SERVICES = "catalog indexer embedder graph search lsp knowledge registry tracer insight lineai".split()
CLIENTS = 200
SECONDS = 60
LINES = 2_000_000

Call = tuple[str, dict[str, Any]]


def start(cluster: Cluster, project: Path) -> tuple[list[int], dict[str, Any]]:
    """The gateways' ports, and how long the project took to be answered for."""
    for role in SERVICES:
        cluster.start(role)
    ports = [cluster.start("gateway"), cluster.start("gateway")]
    client, started = HttpClient(ports[0]), time.perf_counter()
    client.post("/sources", name="project", path=str(project))
    client.call("find_node", query="get_object_or_404")
    graph = time.perf_counter() - started
    client.call("index_all")
    return ports, {"first_graph_answer_s": graph, "searchable_s": time.perf_counter() - started}


def mixed_calls(client: HttpClient, count: int) -> list[Call]:
    """Equal shares of six tools, about seeded-random functions."""
    nodes: list[dict[str, Any]] = []
    cursor = None
    while len(nodes) < 3000:
        page = client.call("find_node", query="FUNCTION", limit=1000, cursor=cursor)
        nodes += page["result"]
        if not (cursor := page["next_cursor"]):
            break
    calls: list[Call] = []
    for node in random.Random(12).sample(nodes, count):
        words = node["name"].replace("_", " ").strip() or node["name"]
        calls += [
            ("find_node", {"query": node["name"]}),
            ("get_context", {"node_id": node["id"]}),
            ("impact", {"targets": [node["id"]]}),
            ("search", {"query": words}),
            ("explore", {"query": words}),
            ("read_file", {"path": node["id"].split("::")[0], "start_line": 1, "end_line": 80}),
        ]
    return calls


async def read_body(reader: asyncio.StreamReader) -> bytes:
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    if b"content-length:" in head:
        return await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
    body = b""
    while chunk := (await reader.readexactly(int(await reader.readline(), 16) + 2))[:-2]:
        body += chunk
    return body


async def agent(port: int, token: str, calls: list[Call], times: list[float], errors: Counter[str]) -> None:
    """Goes round its calls without a pause, with a token and a connection of its own."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    end, upcoming = time.perf_counter() + SECONDS, itertools.cycle(calls)
    while (started := time.perf_counter()) < end:
        headers, body = tool_request(token, *next(upcoming))
        lines = [f"{name}: {value}\r\n" for name, value in {**headers, "Content-Length": len(body)}.items()]
        writer.write(f"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\n{''.join(lines)}\r\n".encode() + body)
        try:
            tool_result(await read_body(reader))
        except (RuntimeError, ValueError) as error:
            errors[str(error)[:300]] += 1
        times.append((time.perf_counter() - started) * 1000)
    writer.close()


async def many_clients(ports: list[int]) -> dict[str, Any]:
    admin = HttpClient(ports[0])
    calls = mixed_calls(admin, 300)
    tokens = [admin.post("/tokens", name=f"agent-{number}", scopes=["read"])["secret"] for number in range(CLIENTS)]
    times: list[float] = []
    errors: Counter[str] = Counter()
    started = time.perf_counter()
    orders = [random.Random(number).sample(calls, len(calls)) for number in range(CLIENTS)]
    await asyncio.gather(*(agent(ports[n % 2], tokens[n], orders[n], times, errors) for n in range(CLIENTS)))
    percentiles = statistics.quantiles(times, n=100)
    return {
        "calls": len(times),
        "errors": dict(errors),
        "calls_per_s": len(times) / (time.perf_counter() - started),
        "p50_ms": percentiles[49],
        "p99_ms": percentiles[98],
    }


def one_client(port: int) -> dict[str, Any]:
    client = HttpClient(port)
    times: dict[str, list[float]] = {}
    for tool, arguments in mixed_calls(client, 100):
        times.setdefault(tool, []).append(timed_ms(lambda: client.call(tool, **arguments)))  # noqa: B023
    return {"p50_ms": {tool: statistics.median(own) for tool, own in times.items()}}


def python_lines(folder: Path) -> int:
    return sum(file.read_bytes().count(b"\n") for file in folder.rglob("*.py"))


def main() -> None:
    mode, project = sys.argv[1], Path(sys.argv[2]).resolve()
    with tempfile.TemporaryDirectory() as copies, tempfile.TemporaryDirectory() as folder:
        if mode == "size":
            project = multiply(project, Path(copies), "django", -(-LINES // python_lines(project)))
        with Cluster(Path(folder), SIGHTLINE_ALLOWED_FOLDERS=str(project)) as cluster:
            ports, figures = start(cluster, project)
            figures |= one_client(ports[0]) if mode == "size" else asyncio.run(many_clients(ports))
            report({"python_lines": python_lines(project), **figures, "peak_mib": cluster.peak_mib()})


if __name__ == "__main__":
    main()
