"""Tries the Lineai tools on the live host that the `LINEAI_*` variables name. It only reads.

Usage: python bench/lineai_live.py METHOD [TABLE], where both exist in the host's view.

With no host, or a host without the graph routes, those checks are passed over; LINEAI_GRAPH_E2E_REQUIRED=1 makes
that a failure.
"""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import Client, sightline


def pass_over(why: str) -> None:
    if os.environ.get("LINEAI_GRAPH_E2E_REQUIRED", "").lower() in ("1", "true", "yes"):
        sys.exit(f"failed: {why}, and LINEAI_GRAPH_E2E_REQUIRED is set")
    print(f"not run: {why}")


def check(client: Client, tool: str, **arguments: Any) -> Any:
    result = client.call(f"lineai-{tool}", **arguments)
    print(f"ok: lineai-{tool}")
    return result


def check_graph(client: Client, method: str) -> None:
    probe = client.request("tools/call", {"name": "lineai-graph-capabilities", "arguments": {}})
    if probe["structuredContent"].get("code") == "not_deployed":
        return pass_over("the host has no graph routes")
    check(client, "graph-capabilities")
    nodes = check(client, "graph-search", query=method, limit=2)["response"]["data"]["nodes"]
    if not nodes:
        sys.exit(f"failed: the graph search does not find {method}")
    first, last = str(nodes[0]["id"]), str(nodes[-1]["id"])
    check(client, "graph-impact", seed_node_ids=[first], depth=1)
    check(client, "graph-path-explain", from_node_id=first, to_node_id=last)
    check(client, "graph-validate-change-scope", seed_node_ids=[first], proposed_change_summary="Rename it")
    check(client, "graph-owners", node_id=first)


def main(method: str, table: str | None = None) -> None:
    if not os.environ.get("LINEAI_SERVER_HOST"):
        return pass_over("LINEAI_SERVER_HOST is not set")
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as data:
        client = sightline(Path(project), Path(data))
        reports = [check(client, "method-impact", method=method)]
        if table:
            reports += check(client, "database-impact", entity_type="table", name=table)["hits"]
        for doubt in filter(None, (report["incomplete"] for report in reports)):
            sys.exit(f"failed: {doubt}")
        check_graph(client, method)
        client.close()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
