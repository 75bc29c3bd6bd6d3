"""The map's speed and quality on obsidianmd/obsidian-help.

knowledge.py speed FOLDER [--notes N] [--model --data DIR]   times `map` and `review_next` on the first N notes
knowledge.py quality FOLDER [--model --data DIR]             broken links, areas, and NMI with the folders removed
"""

from __future__ import annotations

import argparse
import math
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness import Client, report, sightline, timed_ms


def nmi(left: Sequence[str], right: Sequence[str]) -> float:
    """Mutual information over the mean of the two entropies."""

    def entropy(labels: Sequence[object]) -> float:
        return -sum(count / len(labels) * math.log(count / len(labels)) for count in Counter(labels).values())

    both = entropy(left) + entropy(right)
    return 2 * (both - entropy(list(zip(left, right, strict=True)))) / both


def copy_notes(notes: dict[str, Path], folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for name, note in notes.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(note, folder / name)


def embedded(folder: Path, data: Path, provider: str) -> Client:
    """A new process on a store that already holds the index and the vectors."""
    settings = {"SIGHTLINE_EMBED_PROVIDER": provider, "SIGHTLINE_TOOLSETS": "all"}
    first = sightline(folder, data / "store", **settings)
    first.call("index_all", wait_for_embeddings=True)
    first.close()
    return sightline(folder, data / "store", **settings)


def speed(folder: Path, count: int | None, data: Path, provider: str) -> dict[str, Any]:
    notes = {str(note.relative_to(folder)): note for note in sorted(folder.rglob("*.md"))[:count]}
    copy_notes(notes, data / "notes")
    client = embedded(data / "notes", data, provider)
    figures = {
        f"{action}_{turn}_ms": timed_ms(lambda: client.call("agent_workspace", action=action))  # noqa: B023
        for turn in ("first", "again")
        for action in ("map", "review_next")
    }
    summary = client.call("agent_workspace", action="map")["workspace_map"]["summary"]
    usage = client.close()
    return {**summary, **figures, "process_cpu_s": usage.cpu_s, "peak_mib": usage.peak_mib}


def quality(folder: Path, data: Path, provider: str) -> dict[str, Any]:
    client = embedded(folder, data, provider)
    broken = client.call("scan_vault")["summary"]["broken_links"]
    areas = [area["name"] for area in client.call("agent_workspace", action="map")["workspace_map"]["domains"]]
    client.close()

    notes: dict[str, Path] = {}
    for note in sorted(folder.rglob("*.md")):
        notes[note.name if note.name not in notes else f"{note.stem} {len(notes)}.md"] = note
    copy_notes(notes, data / "notes")
    client = embedded(data / "notes", data, provider)
    flat = client.call("draft_vault_map", max_domains=1000)["candidate_domains"]
    client.close()
    area_of = {path: area["id"] for area in flat for path in area["paths"]}
    folders = [note.relative_to(folder).parts[0] if note.parent != folder else "" for note in notes.values()]
    return {
        "broken_links": broken,
        "areas": areas,
        "areas_in_one_folder": [area["name"] for area in flat],
        "nmi_in_one_folder": nmi(folders, [area_of.get(name, "none") for name in notes]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["speed", "quality"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--notes", type=int)
    parser.add_argument("--model", action="store_true", help="embed with the built-in model first")
    parser.add_argument("--data", type=Path, help="keep the store here, so that a second run embeds nothing")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data, provider = (args.data or Path(scratch)).resolve(), "builtin" if args.model else "none"
        folder = args.folder.resolve()
        report(speed(folder, args.notes, data, provider) if args.mode == "speed" else quality(folder, data, provider))


if __name__ == "__main__":
    main()
