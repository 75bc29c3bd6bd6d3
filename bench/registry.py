"""Measures the registry: ranking on ToolE, search over 10,000 tools, and what `call_tool` adds to a call.

Usage: python bench/registry.py ranking FOLDER [EVERY] | search [builtin] | call

FOLDER holds `tools.jsonl` (name, description) and `queries.jsonl` (query, relevant). EVERY keeps each n-th query.
"""

from __future__ import annotations

import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import SIGHTLINE, Client, p50_ms, report, sightline, timed_ms

Tool = dict[str, Any]
PAGE = 500
VERBS = "create list update delete search export import approve archive merge schedule cancel send sync rank".split()
THINGS = (
    "invoice customer ticket branch deployment calendar message report dashboard alert contract shipment refund "
    "document playlist sensor booking payroll survey campaign cluster certificate recipe translation forecast"
).split()


def tool(name: str, description: str) -> Tool:
    schema = {"type": "object", "properties": {"text": {"type": "string"}, "limit": {"type": "integer"}}}
    return {"name": name, "description": description, "inputSchema": schema}


def serve(tools: Sequence[Tool]) -> None:
    """A stdio server that lists these tools and answers each call at once."""
    for line in sys.stdin:
        request = json.loads(line)
        start = int(request.get("params", {}).get("cursor", 0))
        results = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
            "tools/list": {
                "tools": tools[start : start + PAGE],
                "nextCursor": str(start + PAGE) if start + PAGE < len(tools) else None,
            },
            "tools/call": {"content": [{"type": "text", "text": "done"}]},
        }
        result = results.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "not supported"}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)


@contextmanager
def registered(servers: Sequence[Sequence[Tool]], provider: str) -> Iterator[tuple[Client, list[str]]]:
    """Sightline with these servers synced, and the command of the last."""
    with tempfile.TemporaryDirectory() as scratch:
        project, data, config = (Path(scratch) / name for name in ("project", "data", "mcp.json"))
        project.mkdir()
        entries = {}
        for number, tools in enumerate(servers):
            listing = Path(scratch) / f"{number}.json"
            listing.write_text(json.dumps(tools))
            command = [sys.executable, os.path.abspath(__file__), "serve", str(listing)]
            entries[f"server{number}"] = {"command": command[0], "args": command[1:]}
        config.write_text(json.dumps({"mcpServers": entries}))
        env = {**os.environ, "SIGHTLINE_DATA": str(data), "SIGHTLINE_EMBED_PROVIDER": "none"}
        importing = [SIGHTLINE, "registry", "import", str(config)]
        subprocess.run(importing, cwd=project, env=env, check=True, stdout=subprocess.DEVNULL)
        client = sightline(project, data, SIGHTLINE_EMBED_PROVIDER=provider)
        if warnings := client.call("find_tools", query="warm up", wait_for_embeddings=True).get("warnings"):
            raise RuntimeError(warnings)
        yield client, command
        client.close()


def ndcg(found: Sequence[str], relevant: Sequence[str]) -> float:
    gain = sum(1 / math.log2(rank + 2) for rank, name in enumerate(found) if name in relevant)
    return gain / sum(1 / math.log2(rank + 2) for rank in range(min(len(relevant), 5)))


def ranking(folder: str, every: str = "1") -> None:
    def rows(name: str) -> list[Any]:
        return [json.loads(line) for line in (Path(folder) / name).read_text().splitlines()]

    tools = [tool(row["name"], row["description"]) for row in rows("tools.jsonl")]
    queries = rows("queries.jsonl")[:: int(every)]
    figures: dict[str, Any] = {"queries": len(queries)}
    for provider in ("none", "builtin"):
        with registered([tools], provider) as (client, _):
            hits = (client.call("find_tools", query=row["query"], limit=5)["tools"] for row in queries)
            scores = [ndcg([hit["tool"] for hit in found], row["relevant"]) for found, row in zip(hits, queries)]
        figures[f"ndcg_at_5_model_{provider}"] = statistics.mean(scores)
    report(figures)


def search(provider: str = "none") -> None:
    chance = random.Random(1)

    def phrase() -> str:
        return f"{chance.choice(VERBS)} the {chance.choice(THINGS)} of a {chance.choice(THINGS)}"

    def invented(number: int) -> Tool:
        return tool(f"{chance.choice(VERBS)}_{chance.choice(THINGS)}_{number}", f"{phrase()}, then {phrase()}.")

    with registered([[invented(number) for number in range(500)] for _ in range(20)], provider) as (client, _):
        total = client.call("find_tools", query=phrase())["total"]
        report({"tools": total, "model": provider, "p50_ms": p50_ms(lambda: client.call("find_tools", query=phrase()))})


def call() -> None:
    with registered([[tool("echo", "Answers at once")]], "none") as (client, command):
        upstream, arguments = Client(command, {}), {"text": "hello", "limit": 1}
        relay = {"name": "call_tool", "arguments": {"server": "server0", "tool": "echo", "arguments": arguments}}
        if client.request("tools/call", relay).get("isError"):
            raise RuntimeError("the call failed")
        pairs = [
            (
                timed_ms(lambda: upstream.request("tools/call", {"name": "echo", "arguments": arguments})),
                timed_ms(lambda: client.request("tools/call", relay)),
            )
            for _ in range(500)
        ]
        upstream.close()
    direct, relayed = (statistics.median(times) for times in zip(*pairs))
    report({"direct_p50_ms": direct, "relayed_p50_ms": relayed, "added_ms": relayed - direct})


if __name__ == "__main__":
    if sys.argv[1:2] == ["serve"]:
        serve(json.loads(Path(sys.argv[2]).read_text()))
    else:
        modes: dict[str, Any] = {"ranking": ranking, "search": search, "call": call}
        modes.get("".join(sys.argv[1:2]), lambda: sys.exit(__doc__))(*sys.argv[2:])
