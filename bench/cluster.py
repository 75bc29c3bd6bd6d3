"""Sightline's roles as separate processes on loopback, around a real nats-server."""

from __future__ import annotations

import http.client
import json
import os
import socket
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness import SIGHTLINE

TOKEN = "the-benchmarks-admin-token"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Cluster:
    """Uses SIGHTLINE_DATABASE_URL if it is set, and else one SQLite file."""

    def __init__(self, folder: Path) -> None:
        port = free_port()
        self.processes: list[subprocess.Popen[bytes]] = []
        self.env = {
            **os.environ,
            "SIGHTLINE_NATS_URL": f"nats://127.0.0.1:{port}",
            "SIGHTLINE_DATA": str(folder / "data"),
            "SIGHTLINE_ADMIN_TOKEN": TOKEN,
            "SIGHTLINE_SECRET_KEY": "00" * 32,
            "SIGHTLINE_EMBED_PROVIDER": "none",
        }
        self.spawn(["nats-server", "-a", "127.0.0.1", "-p", str(port), "-js", "-sd", str(folder / "nats")], port)

    def spawn(self, command: Sequence[str], port: int) -> None:
        self.processes.append(subprocess.Popen(command, env=self.env, stderr=subprocess.DEVNULL))
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return
            if self.processes[-1].poll() is not None:
                raise RuntimeError(f"{command} exited")
            time.sleep(0.02)

    def start(self, role: str, *folders: Path) -> int:
        """Starts a role and returns its HTTP port."""
        port = free_port()
        self.spawn([SIGHTLINE, "serve", "--role", role, "--listen", f"127.0.0.1:{port}", *map(str, folders)], port)
        probe = http.client.HTTPConnection("127.0.0.1", port)
        probe.request("GET", "/readyz")
        probe.getresponse().read()
        return port

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self.processes):
            process.terminate()
            process.wait()


class HttpClient:
    """MCP over streamable HTTP on one kept connection."""

    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def call(self, tool: str, **arguments: Any) -> Any:
        meta = {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        params = {"name": tool, "arguments": arguments, "_meta": meta}
        headers = {
            "Authorization": f"Bearer {TOKEN}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": "2026-07-28",
            "Mcp-Method": "tools/call",
            "Mcp-Name": tool,
        }
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        self.connection.request("POST", "/mcp", body.encode(), headers)
        text = self.connection.getresponse().read().decode()
        result = json.loads(text[text.index("{") : text.rindex("}") + 1]).get("result")
        if not result or result.get("isError"):
            raise RuntimeError(text)
        return result["structuredContent"]
