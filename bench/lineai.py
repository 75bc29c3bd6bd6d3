"""Times a 3,000-node impact reply becoming a report, in Sightline and in lineai-mcp-server, against a fake host.

Usage: python bench/lineai.py PATH_OF_LINEAI_MCP_SERVER
"""

from __future__ import annotations

import json
import random
import statistics
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from harness import Client, report, sightline, timed_ms

NODES = 3000
RUNS = 7


def method(number: int) -> dict[str, Any]:
    properties = {"id": f"m{number}", "statistics.cyclomaticComplexity": number % 17, "statistics.instructionCount": 40}
    return {
        "id": f"m{number}",
        "name": f"step{number}",
        "identity": f"shop|Class{number // 10}|step{number}()",
        "primaryLabel": "JavaMethodEntity",
        "properties": properties,
    }


def replies() -> dict[str, bytes]:
    """By the last part of the path."""
    chance = random.Random(1)
    edges = [
        {"id": "null", "startId": f"m{number}", "endId": f"m{chance.randrange(number)}", "type": "INVOKES_METHOD"}
        for number in range(1, NODES)
    ]
    data = {
        "default": 42,
        "shortname": [method(0)],
        "list": {"nodes": [method(number) for number in range(NODES)], "relationships": edges},
    }
    bodies = {route: {"status": "success", "data": value} for route, value in data.items()}
    return {
        route: json.dumps(body).encode() for route, body in {**bodies, "authenticate": {"access_token": "t"}}.items()
    }


class FakeHost(BaseHTTPRequestHandler):
    bodies = replies()

    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = self.bodies[self.path.split("?")[0].rsplit("/", 1)[1]]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass


def run(client: Client) -> dict[str, float]:
    def call() -> Any:
        return client.request("tools/call", {"name": "lineai-method-impact", "arguments": {"method": "step0"}})

    first = call()
    if first.get("isError"):
        raise RuntimeError(first["content"])
    median = statistics.median(timed_ms(call) for _ in range(RUNS))
    usage = client.close()
    text_bytes = len(first["content"][0]["text"].encode())
    return {"p50_ms": median, "text_bytes": text_bytes, "process_cpu_s": usage.cpu_s, "peak_mib": usage.peak_mib}


def main(peer: str) -> None:
    host = ThreadingHTTPServer(("127.0.0.1", 0), FakeHost)
    threading.Thread(target=host.serve_forever, daemon=True).start()
    env = {
        "LINEAI_SERVER_HOST": f"http://127.0.0.1:{host.server_port}",
        "LINEAI_USERNAME": "bench",
        "LINEAI_PASSWORD": "bench",
        "LINEAI_TEST_MODE": "1",
        # Each call fetches and parses the reply again.
        "LINEAI_IMPACT_CACHE_TTL": "0",
    }
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as data:
        ours = run(sightline(Path(project), Path(data), **env))
    theirs = run(Client([peer], env))
    report({"sightline": ours, "lineai_mcp_server": theirs, "time_ratio": ours["p50_ms"] / theirs["p50_ms"]})


if __name__ == "__main__":
    main(sys.argv[1])
