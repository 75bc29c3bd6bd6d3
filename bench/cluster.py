"""Sightline's roles as separate processes on loopback, around a real nats-server and Postgres."""

from __future__ import annotations

import contextlib
import glob
import http.client
import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import SIGHTLINE

TOKEN = "the-benchmarks-admin-token"
# Postgres refuses to run as root.
NOBODY = 65534 if os.geteuid() == 0 else None


def cpu_seconds(pid: int) -> float:
    return time.clock_gettime((~pid << 3) | 2)  # Linux's id for another process's CPU clock.


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def serving(port: int, *command: str | Path, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    try:
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None:
                raise RuntimeError(f"{command} exited")
            time.sleep(0.02)
        yield process
    finally:
        process.terminate()
        process.wait()


def start_servers(stack: contextlib.ExitStack, folder: Path) -> dict[str, str]:
    """Starts NATS and Postgres, and returns the variables that lead to them."""
    nats, port, data = free_port(), free_port(), folder / "postgres"
    stack.enter_context(serving(nats, "nats-server", "-a", "127.0.0.1", "-p", str(nats), "-js", "-sd", folder))
    programs = Path(max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=shutil.which("initdb") or "")).parent
    folder.chmod(0o777)
    initdb: list[str | Path] = [programs / "initdb", "-D", data, "-U", "postgres", "-A", "trust", "--no-sync"]
    subprocess.run(initdb, check=True, capture_output=True, user=NOBODY, cwd=folder)
    address = ["-h", "127.0.0.1", "-p", str(port)]
    options = ["-D", str(data), *address, "-k", "", "-N", "300"]
    stack.enter_context(serving(port, programs / "postgres", *options, user=NOBODY, cwd=folder))
    while subprocess.run([programs / "pg_isready", *address], capture_output=True).returncode:
        time.sleep(0.05)
    return {
        "SIGHTLINE_NATS_URL": f"nats://127.0.0.1:{nats}",
        "SIGHTLINE_DATABASE_URL": f"postgres://postgres@127.0.0.1:{port}/postgres",
    }


class Cluster(contextlib.ExitStack):
    """Embedding is off unless `env` says otherwise. `folder` is a temporary one."""

    def __init__(self, folder: Path, /, binary: str = SIGHTLINE, **env: str) -> None:
        super().__init__()
        self.folder = folder
        self.binary = binary
        self.processes: list[tuple[str, subprocess.Popen[bytes]]] = []
        self.env = {
            **os.environ,
            **start_servers(self, folder),
            "SIGHTLINE_ADMIN_TOKEN": TOKEN,
            "SIGHTLINE_SECRET_KEY": "00" * 32,
            "SIGHTLINE_EMBED_PROVIDER": "none",
            **env,
        }

    def start(self, role: str, *folders: Path) -> int:
        """Starts a role and returns its HTTP port."""
        port = free_port()
        command = [self.binary, "serve", "--role", role, "--listen", f"127.0.0.1:{port}", *map(str, folders)]
        env = {**self.env, "SIGHTLINE_DATA": str(self.folder / f"{role}-{port}")}
        self.processes.append((role, self.enter_context(serving(port, *command, env=env))))
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as probe:
            probe.request("GET", "/readyz")
            probe.getresponse().read()
        return port

    def peak_mib(self) -> dict[str, int]:
        """For each role, the most that any one of its processes has had resident. Linux only."""
        peaks: dict[str, int] = {}
        for role, process in self.processes:
            kibibytes = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
            peaks[role] = max(peaks.get(role, 0), int(kibibytes) // 1024)
        return peaks


def tool_request(token: str, tool: str, arguments: dict[str, Any]) -> tuple[dict[str, str], bytes]:
    """The headers and body of a call that needs no handshake."""
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/call",
        "Mcp-Name": tool,
    }
    params = {"name": tool, "arguments": arguments, "_meta": meta}
    return headers, json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()


def tool_result(body: bytes) -> Any:
    result = json.loads(body[body.index(b"{") : body.rindex(b"}") + 1]).get("result")
    if not result or result.get("isError"):
        raise RuntimeError(body.decode())
    return result.get("structuredContent", result["content"])


class HttpClient:
    """MCP and REST with the admin token, on one kept connection."""

    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def call(self, tool: str, **arguments: Any) -> Any:
        headers, body = tool_request(TOKEN, tool, arguments)
        self.connection.request("POST", "/mcp", body, headers)
        return tool_result(self.connection.getresponse().read())

    def post(self, path: str, /, **body: Any) -> Any:
        self.connection.request("POST", path, json.dumps(body).encode(), {"Authorization": f"Bearer {TOKEN}"})
        answer = json.loads(self.connection.getresponse().read())
        if "data" not in answer:
            raise RuntimeError(answer)
        return answer["data"]
