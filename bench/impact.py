"""The time of `impact` at depth 3, over a seeded sample of functions: impact.py FOLDER"""

from __future__ import annotations

import random
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import report, sightline, timed_ms


def main(folder: Path, data: Path) -> None:
    client = sightline(folder, data)
    found = client.call("find_node", query="FUNCTION", limit=100_000)["result"]
    sample = random.Random(1).sample(sorted(node["id"] for node in found), 300)
    first_ms = timed_ms(partial(client.call, "impact", targets=[sample[0]]))
    totals = [client.call("impact", targets=[node])["total"] for node in sample]
    times = sorted(timed_ms(partial(client.call, "impact", targets=[node])) for node in sample)
    client.close()
    report(
        {
            "first_ms": first_ms,
            "p50_ms": statistics.median(times),
            "p99_ms": times[len(times) * 99 // 100],
            "affected": {"p50": statistics.median(totals), "max": max(totals)},
        }
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
