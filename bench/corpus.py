"""Larger projects made from a real one."""

from __future__ import annotations

from pathlib import Path


def multiply(project: Path, target: Path, package: str, times: int) -> Path:
    """Copies `package` under `times` names. Every Python file differs from its twins, so none shares their facts."""
    for copy in range(times):
        name = f"{package}{copy}"
        for file in (project / package).rglob("*"):
            if file.is_file():
                data = file.read_bytes()
                if b"\0" not in data:
                    data = data.replace(package.encode(), name.encode())
                if file.suffix == ".py" and data:
                    data += f"# {name}\n".encode()
                twin = target / name / file.relative_to(project / package)
                twin.parent.mkdir(parents=True, exist_ok=True)
                twin.write_bytes(data)
    return target
