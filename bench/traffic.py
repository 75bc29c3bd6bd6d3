"""A load generator that costs little, as it shares the cores: requests are encoded once, and answers are not parsed."""

from __future__ import annotations

import asyncio
import itertools
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cluster import tool_request

Call = tuple[str, dict[str, Any]]


def encoded(token: str, call: Call) -> bytes:
    headers, body = tool_request(token, *call)
    lines = [f"{name}: {value}\r\n" for name, value in {**headers, "Content-Length": len(body)}.items()]
    return f"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\n{''.join(lines)}\r\n".encode() + body


async def read_body(reader: asyncio.StreamReader) -> bytes:
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    if b"content-length:" in head:
        return await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
    body = b""
    while chunk := (await reader.readexactly(int(await reader.readline(), 16) + 2))[:-2]:
        body += chunk
    return body


def percentiles(times: Sequence[float]) -> dict[str, float]:
    ordered = sorted(times)
    return {"calls": len(times), "p50_ms": statistics.median(ordered), "p99_ms": ordered[len(ordered) * 99 // 100]}


@dataclass
class Traffic:
    """The calls of some clients, until `end` by `time.perf_counter`."""

    end: float
    times: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    errors: Counter[str] = field(default_factory=Counter)

    async def client(self, port: int, requests: Sequence[tuple[str, bytes]], pause_s: float = 0) -> None:
        """Goes round its requests, each a tool's name and its bytes, on a connection of its own."""
        reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=1 << 20)
        for tool, request in itertools.cycle(requests):
            if (started := time.perf_counter()) >= self.end:
                break
            writer.write(request)
            body = await read_body(reader)
            self.times[tool].append((time.perf_counter() - started) * 1000)
            # Inside a JSON string these quotes would be escaped.
            if b'"result":' not in body[:200] or b'"isError":true' in body:
                self.errors[body[:300].decode(errors="replace")] += 1
            if pause_s:
                await asyncio.sleep(pause_s)
        writer.close()

    def figures(self) -> dict[str, Any]:
        return {
            **percentiles([ms for own in self.times.values() for ms in own]),
            "errors": dict(self.errors.most_common(5)),
            "by_tool": {tool: percentiles(own) for tool, own in sorted(self.times.items())},
        }
