"""A cluster of one process per role and two gateways, under load. Linux only.

clients     many clients that never pause
embedding   the same, with search by meaning
size        one client and a large workspace
isolation   one workspace's slowest calls, beside another's find_node; and how soon a cancelled call stops
"""

from __future__ import annotations

import argparse
import asyncio
import random
import socket
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from cluster import TOKEN, Cluster, HttpClient, cpu_seconds
from corpus import multiply
from harness import SIGHTLINE, report, timed_ms
from traffic import Call, Traffic, encoded

Figures = dict[str, Any]

SERVICES = "catalog indexer embedder graph search lsp knowledge registry tracer insight lineai".split()
CALLS_OF_ONE_CLIENT = 600
NOISY_CLIENTS = 16
CALLS_IN_A_TURN = 60


def start(cluster: Cluster, project: Path, embeds: bool) -> tuple[list[int], dict[str, Any]]:
    """The gateways' ports, and how long the project took to be answered for."""
    for role in SERVICES:
        cluster.start(role)
    ports = [cluster.start("gateway"), cluster.start("gateway")]
    client, started = HttpClient(ports[0]), time.perf_counter()
    client.post("/sources", name="project", path=str(project))
    client.call("find_node", query="get_object_or_404")
    graph = time.perf_counter() - started
    client.call("index_all", wait_for_embeddings=embeds)
    return ports, {"first_graph_answer_s": graph, "searchable_s": time.perf_counter() - started}


def sample_functions(client: HttpClient, count: int) -> list[dict[str, Any]]:
    nodes: list[dict[str, Any]] = []
    cursor = None
    while len(nodes) < 3000:
        page = client.call("find_node", query="FUNCTION", limit=1000, cursor=cursor)
        nodes += [node for node in page["result"] if node["type"] == "FUNCTION"]
        if not (cursor := page["next_cursor"]):
            break
    return random.Random(12).sample(nodes, min(count, len(nodes)))


def mixed_calls(functions: list[dict[str, Any]]) -> list[Call]:
    """Equal shares of six tools."""
    calls: list[Call] = []
    for node in functions:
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


def slow_calls(functions: list[dict[str, Any]]) -> list[Call]:
    return [
        ("find_node", {"query": "e"}),
        ("find_node", {"query": "no_such_name_anywhere"}),
        ("impact", {"targets": [node["id"] for node in functions[:50]], "depth": 20}),
        ("search", {"query": " ".join(node["name"] for node in functions[:30]), "top_k": 100}),
        ("explore", {"query": " ".join(node["name"] for node in functions[:30]), "budget": 200_000}),
    ]


async def many_clients(ports: list[int], calls: list[Call], count: int, seconds: float) -> dict[str, Any]:
    admin, requests = HttpClient(ports[0]), []
    for number in range(count):
        token = admin.post("/tokens", name=f"agent-{number}", scopes=["read"])["secret"]
        own = random.Random(number).sample(calls, min(len(calls), CALLS_OF_ONE_CLIENT))
        requests.append([(call[0], encoded(token, call)) for call in own])
    started, cpu_before = time.perf_counter(), time.process_time()
    traffic = Traffic(started + seconds)
    await asyncio.gather(*(traffic.client(ports[number % 2], own) for number, own in enumerate(requests)))
    figures, elapsed = traffic.figures(), time.perf_counter() - started
    return {
        "calls_per_s": figures["calls"] / elapsed,
        "p99_over_p50": figures["p99_ms"] / figures["p50_ms"],
        "generator_cores": (time.process_time() - cpu_before) / elapsed,
        **figures,
    }


def in_turn(ports: list[int], calls: list[Call]) -> list[dict[str, float]]:
    """Each cluster's median time by tool. They take turns, so that a change in the machine's speed hits all alike."""
    clients = [HttpClient(port) for port in ports]
    times: list[dict[str, list[float]]] = [{} for _ in ports]
    for start in range(0, len(calls), CALLS_IN_A_TURN):
        for client, own in zip(clients, times, strict=True):
            for tool, arguments in calls[start : start + CALLS_IN_A_TURN]:
                own.setdefault(tool, []).append(timed_ms(partial(client.call, tool, **arguments)))
    return [{tool: statistics.median(each) for tool, each in own.items()} for own in times]


async def beside_slow_calls(port: int, project: Path, slow: list[Call], seconds: float) -> dict[str, Any]:
    admin = HttpClient(port)
    admin.post("/workspaces", name="quiet")
    admin.post("/workspaces/quiet/sources", name="project", path=str(project))
    token = admin.post("/workspaces/quiet/tokens", name="agent", scopes=["read"])["secret"]
    asked = [("find_node", encoded(token, ("find_node", {"query": "get_object_or_404"})))]
    # The first answer waits for the index.
    await Traffic(time.perf_counter() + 0.5).client(port, asked)

    end = time.perf_counter() + seconds
    quiet, noisy = Traffic(end), Traffic(end)
    requests = [(call[0], encoded(TOKEN, call)) for call in slow]
    loops = [noisy.client(port, [requests[number % len(requests)]]) for number in range(NOISY_CLIENTS)]
    await asyncio.gather(quiet.client(port, asked, pause_s=0.02), *loops)
    return {"quiet": quiet.figures(), "noisy": noisy.figures()}


def cancellation(cluster: Cluster, port: int, call: Call) -> dict[str, float]:
    """Hangs up a quarter of the way through the call, and times how long the services then keep a core busy."""

    def used_s() -> float:
        return sum(cpu_seconds(process.pid) for _, process in cluster.processes)

    # A first call also fills indexes, so a quarter of its time can outlast a whole later one.
    whole_ms = min(timed_ms(partial(HttpClient(port).call, call[0], **call[1])) for _ in range(2))
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(encoded(TOKEN, call))
        time.sleep(whole_ms / 4000)
    left = last_busy = time.perf_counter()
    while time.perf_counter() - last_busy < 0.3:
        before = used_s()
        time.sleep(0.005)
        if used_s() - before > 0.002:
            last_busy = time.perf_counter()
    return {"whole_ms": whole_ms, "stopped_after_ms": (last_busy - left) * 1000}


def python_lines(folder: Path) -> int:
    return sum(file.read_bytes().count(b"\n") for file in folder.rglob("*.py"))


@contextmanager
def running(binary: str, project: Path, options: argparse.Namespace) -> Iterator[tuple[Cluster, list[int], Figures]]:
    """A cluster that has indexed the project, its gateways' ports, and how long that took."""
    embeds = options.mode == "embedding"
    env = {
        "SIGHTLINE_ALLOWED_FOLDERS": f"{project},{options.django}",
        "SIGHTLINE_EMBED_PROVIDER": "builtin" if embeds else "none",
    }
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder), binary, **env) as cluster:
        yield cluster, *start(cluster, project, embeds)


def at_size(binaries: list[str], project: Path, options: argparse.Namespace) -> list[Figures]:
    with ExitStack() as stack:
        runs = [stack.enter_context(running(binary, project, options)) for binary in binaries]
        ports = [own[0] for _, own, _ in runs]
        medians = in_turn(ports, mixed_calls(sample_functions(HttpClient(ports[0]), 100)))
        return [
            {**figures, "p50_ms": own, "peak_mib": cluster.peak_mib()}
            for (cluster, _, figures), own in zip(runs, medians, strict=True)
        ]


def under_load(binary: str, project: Path, options: argparse.Namespace, functions: list[dict[str, Any]]) -> Figures:
    """Fills `functions` if it is empty, so that every binary gets the same calls."""
    with running(binary, project, options) as (cluster, ports, figures):
        functions[:] = functions or sample_functions(HttpClient(ports[0]), 300)
        if options.mode == "isolation":
            slow = slow_calls(functions)
            figures["cancelled"] = {
                f"{number} {call[0]}": cancellation(cluster, ports[0], call) for number, call in enumerate(slow)
            }
            figures |= asyncio.run(beside_slow_calls(ports[0], options.django, slow, options.seconds))
        else:
            figures |= asyncio.run(many_clients(ports, mixed_calls(functions), options.clients, options.seconds))
        return {**figures, "peak_mib": cluster.peak_mib()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["clients", "embedding", "size", "isolation"])
    parser.add_argument("django", type=lambda path: Path(path).resolve())
    parser.add_argument("--beside", metavar="BINARY", help="another release, measured in the same run")
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--lines", type=int, default=2_000_000, help="of the large workspace")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as copies:
        project = options.django
        if options.mode in ("size", "isolation"):
            project = multiply(project, Path(copies), "django", -(-options.lines // python_lines(project)))
        binaries = {"beside": options.beside, "this": SIGHTLINE} if options.beside else {"this": SIGHTLINE}
        if options.mode == "size":
            measured = at_size(list(binaries.values()), project, options)
        else:
            functions: list[dict[str, Any]] = []
            measured = [under_load(binary, project, options, functions) for binary in binaries.values()]
        figures: Figures = {"python_lines": python_lines(project), **dict(zip(binaries, measured, strict=True))}
    ours = figures["this"]
    if options.beside and options.mode == "size":
        figures["speed_up"] = {tool: ms / ours["p50_ms"][tool] for tool, ms in figures["beside"]["p50_ms"].items()}
    elif options.beside and options.mode != "isolation":
        figures["speed_up"] = ours["calls_per_s"] / figures["beside"]["calls_per_s"]
    report(figures)


if __name__ == "__main__":
    main()
