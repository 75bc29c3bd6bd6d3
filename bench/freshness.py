"""What edits, restarts, worktrees and idling cost: freshness.py DJANGO_FOLDER"""

from __future__ import annotations

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from corpus import multiply
from harness import SIGHTLINE, Client, report, sightline, timed_ms

EDITS = 30
IDLE_S = 60


def first_answer(folder: Path, data: Path) -> tuple[Client, float]:
    client = sightline(folder, data)
    assert client.call("find_node", query="get_object_or_404")["total"]
    return client, (time.perf_counter() - client.started) * 1000


def save_and_ask(client: Client, root: Path, file: Path, name: str) -> None:
    with file.open("a") as source:
        source.write(f"\n\ndef {name}():\n    pass\n")
    assert client.call("get_context", node_id=f"{file.relative_to(root)}::{name}", depth=1)["focal"]["name"] == name


def edit_times_ms(client: Client, root: Path, package: str) -> dict[str, float]:
    """Over a seeded sample of the package's modules, and for its most imported one."""
    modules = sorted(file for file in (root / package).rglob("*.py") if file.stat().st_size > 2000)
    files = [*random.Random(1).sample(modules, EDITS), root / package / "db/models/__init__.py"]
    times = [
        timed_ms(partial(save_and_ask, client, root, file, f"added_{number}")) for number, file in enumerate(files)
    ]
    return {"p50": statistics.median(times[:-1]), "max": max(times[:-1]), "hub": times[-1]}


def store_state(data: Path) -> list[tuple[str, int, int]]:
    files = sorted(file for file in data.rglob("*") if file.is_file())
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def git(folder: Path, *arguments: str) -> None:
    identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def main(django: Path, scratch: Path) -> None:
    folder, data = Path(shutil.copytree(django, scratch / "one")), scratch / "data"
    for command in (["init"], ["add", "-A"], ["commit", "-m", "Django"], ["worktree", "add", "../second"]):
        git(folder, *command)
    starts = []
    for _ in range(6):
        client, elapsed = first_answer(folder, data)
        starts.append(elapsed)
        client.close()
    cold_ms, restart_ms = starts[0], statistics.median(starts[1:])

    for name in ("shortcuts.py", "urls/base.py"):
        (scratch / "second/django" / name).write_text(f"# {name}\n")
    env = {**os.environ, "SIGHTLINE_DATA": str(data), "SIGHTLINE_EMBED_PROVIDER": "none"}
    worktree = json.loads(subprocess.check_output([SIGHTLINE, "index", "--json", scratch / "second"], env=env))

    client, _ = first_answer(folder, data)
    edits = edit_times_ms(client, folder, "django")
    time.sleep(20)
    before = store_state(data)
    time.sleep(IDLE_S)
    idle_changes = sorted({Path(name).name for name, _, _ in set(store_state(data)) ^ set(before)})
    client.close()

    tenfold = multiply(django, scratch / "ten", "django", 10)
    client, _ = first_answer(tenfold, scratch / "ten-data")
    large = edit_times_ms(client, tenfold, "django0")
    client.close()

    report(
        {
            "save_to_answer_ms": edits,
            "cold_ms": cold_ms,
            "restart_ms": restart_ms,
            "restart_ratio": restart_ms / cold_ms,
            "worktree": {"files_changed": 2, "parsed": worktree["parsed"]},
            "store_files_changed_while_idle": idle_changes,
            "tenfold_save_to_answer_ms": large,
            "tenfold_ratio": large["p50"] / edits["p50"],
        }
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
