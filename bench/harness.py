"""What the benchmarks share: the binary, a minimal MCP client over stdio, and timing."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SIGHTLINE = os.environ.get("SIGHTLINE_BIN", str(Path(__file__).parent.parent / "target/release/sightline"))


@dataclass
class Usage:
    """What a finished process used, with its children."""

    wall_s: float
    cpu_s: float
    peak_mib: float


def finish(process: subprocess.Popen[bytes], started: float) -> Usage:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{process.args!r} exited with {process.returncode}")
    peak = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    return Usage(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak)


def measure(command: Sequence[str], env: Mapping[str, str], cwd: Path | None = None) -> Usage:
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    return finish(subprocess.Popen(command, env={**os.environ, **env}, cwd=cwd, stdin=quiet, stdout=quiet), started)


class Client:
    """Speaks MCP to a server on its stdin and stdout, adding as little time as it can."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], cwd: Path | None = None) -> None:
        self.started = time.perf_counter()
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, env={**os.environ, **env}, cwd=cwd, stdin=pipe, stdout=pipe)
        self.last_id = 0
        about = {"name": "bench", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about})
        self.send({"method": "notifications/initialized"})

    def send(self, message: Mapping[str, Any]) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method: str, params: Mapping[str, Any]) -> Any:
        assert self.process.stdout
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        for line in self.process.stdout:
            message = json.loads(line)
            if message.get("id") == self.last_id and "method" not in message:
                if "error" in message:
                    raise RuntimeError(message["error"])
                return message["result"]
        raise RuntimeError("the server closed its output")

    def call(self, tool: str, **arguments: Any) -> Any:
        """The structured result, or else the content."""
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        if result.get("isError"):
            raise RuntimeError(result["content"])
        return result.get("structuredContent", result["content"])

    def close(self) -> Usage:
        assert self.process.stdin
        self.process.stdin.close()
        return finish(self.process, self.started)


def sightline(folder: Path, data: Path, **env: str) -> Client:
    """`sightline mcp` on a folder, with embedding off unless `env` says otherwise."""
    return Client(
        [SIGHTLINE, "mcp", str(folder)], {"SIGHTLINE_DATA": str(data), "SIGHTLINE_EMBED_PROVIDER": "none", **env}
    )


def timed_ms(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def p50_ms(action: Callable[[], object], runs: int = 200) -> float:
    return statistics.median(timed_ms(action) for _ in range(runs))


def report(figures: Mapping[str, Any]) -> None:
    def rounded(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: rounded(item) for key, item in value.items()}
        return round(value, 3) if isinstance(value, float) else value

    print(json.dumps(rounded(figures), indent=2))
