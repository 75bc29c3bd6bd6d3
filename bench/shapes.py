"""How time and storage grow, at ten times the size, for shapes of code and notes that invite quadratic work."""

from __future__ import annotations

import argparse
import signal
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import SIGHTLINE, Client, report

Files = dict[str, str]


def typescript_barrel(size: int) -> Files:
    member = "import {{ f{0} }} from './index';\nexport function f{1}() {{ return f{0}(); }}\n"
    files = {f"m{n}.ts": member.format((n + 1) % size, n) for n in range(size)}
    return {**files, "index.ts": "".join(f"export * from './m{n}';\n" for n in range(size))}


def python_barrel(size: int) -> Files:
    member = "from pkg import f{0}\n\ndef f{1}():\n    return f{0}()\n"
    files = {f"pkg/m{n}.py": member.format((n + 1) % size, n) for n in range(size)}
    return {**files, "pkg/__init__.py": "".join(f"from .m{n} import *\n" for n in range(size))}


def mutual_exports(size: int) -> Files:
    """Cliques of ten at most, so that the text itself grows in proportion."""

    def member(n: int) -> str:
        others = [other for other in range(n // 10 * 10, n // 10 * 10 + 10) if other != n]
        exports = "".join(f"export * from './m{other}';\n" for other in others)
        return f"{exports}import {{ absent }} from './m{others[0]}';\nexport function f{n}() {{ absent(); }}\n"

    return {f"m{n}.ts": member(n) for n in range(size)}


def go_interfaces(size: int) -> Files:
    member = (
        "package p\n\ntype I{0} interface {{ Run(); Only{0}() }}\ntype T{0} struct{{}}\n"
        "func (T{0}) Run() {{}}\nfunc (T{0}) Only{0}() {{}}\nfunc f{0}(i I{0}) {{ i.Run() }}\n"
    )
    return {"go.mod": "module p\n", **{f"m{n}.go": member.format(n) for n in range(size)}}


def csharp_partials(size: int) -> Files:
    member = (
        "namespace N;\npublic partial class Big {{ public void f{0}() {{ f{1}(); this.E{1}(); }} }}\n"
        "public static class X{0} {{ public static void E{0}(this Big big) {{ }} }}\n"
    )
    return {f"m{n}.cs": member.format(n, (n + 1) % size) for n in range(size)}


def overrides(size: int, parent: Callable[[int], int]) -> Files:
    member = "class C{0}(C{1}):\n    def run(self):\n        super().run()\n\n"
    root = "class C0:\n    def run(self):\n        pass\n\n"
    return {"m.py": root + "".join(member.format(n, parent(n)) for n in range(1, size))}


def fetched_routes(size: int) -> Files:
    route = "@app.get('/r{0}/<int:id>')\ndef r{0}(id):\n    return shared()\n\n"
    head = "from flask import Flask\n\napp = Flask(__name__)\n\ndef shared():\n    pass\n\n"
    caller = "export function c{0}(id) {{ return fetch(`/r{0}/${{id}}`); }}\n"
    return {
        "app.py": head + "".join(route.format(n) for n in range(size)),
        "web.ts": "".join(caller.format(n) for n in range(size)),
    }


def anchor_links(size: int) -> Files:
    return {"note.md": "".join(f"## Part {n}\n\nSee [[#Part {size - 1 - n}]].\n\n" for n in range(size))}


@dataclass
class Shape:
    files: Callable[[int], Files]
    size: int
    tool: str
    arguments: dict[str, Any]


FIND = ("find_node", {"query": "f1"})
SHAPES = {
    "typescript_barrel": Shape(typescript_barrel, 400, *FIND),
    "python_barrel": Shape(python_barrel, 200, *FIND),
    "mutual_exports": Shape(mutual_exports, 10, *FIND),
    "go_interfaces": Shape(go_interfaces, 300, *FIND),
    "csharp_partials": Shape(csharp_partials, 300, *FIND),
    "subclass_chain": Shape(lambda size: overrides(size, lambda n: n - 1), 200, "impact", {"targets": ["C0.run"]}),
    "sibling_overrides": Shape(lambda size: overrides(size, lambda _: 0), 1000, "impact", {"targets": ["C0.run"]}),
    "fetched_routes": Shape(fetched_routes, 300, "impact", {"targets": ["shared"]}),
    "anchor_links": Shape(anchor_links, 2000, "agent_workspace", {"action": "map"}),
}


def cost(binary: str, shape: Shape, size: int, patience_s: float) -> dict[str, float] | None:
    """From an empty store to the answer. None if that takes too long."""
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as data:
        for name, text in shape.files(size).items():
            Path(project, name).parent.mkdir(exist_ok=True)
            Path(project, name).write_text(text)
        env = {"SIGHTLINE_DATA": data, "SIGHTLINE_EMBED_PROVIDER": "none"}
        client = Client([binary, "mcp", project, "--toolsets", "all"], env)
        timer = threading.Timer(patience_s, client.process.kill)
        timer.start()
        try:
            client.call(shape.tool, **shape.arguments)
        except RuntimeError:
            client.process.terminate()
            if client.process.wait() == -signal.SIGKILL:
                return None
            raise
        finally:
            timer.cancel()
        cpu_s = client.close().cpu_s
        return {"cpu_s": cpu_s, "data_mb": sum(file.stat().st_size for file in Path(data).rglob("*")) / 1e6}


def growth(binary: str, shape: Shape, patience_s: float) -> dict[str, Any]:
    small = cost(binary, shape, shape.size, patience_s)
    large = small and cost(binary, shape, shape.size * 10, patience_s)
    ratios = {key: large[key] / small[key] for key in small} if small and large else f"over {patience_s:g} s"
    return {"small": small, "large": large, "growth": ratios}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"among {', '.join(SHAPES)}; the default is all")
    parser.add_argument("--beside", metavar="BINARY", help="another release, measured in the same run")
    parser.add_argument("--patience", type=float, default=30, metavar="SECONDS")
    options = parser.parse_args()
    binaries = {"this": SIGHTLINE, **({"beside": options.beside} if options.beside else {})}
    report(
        {
            name: {label: growth(binary, SHAPES[name], options.patience) for label, binary in binaries.items()}
            for name in options.shapes or SHAPES
        }
    )


if __name__ == "__main__":
    main()
