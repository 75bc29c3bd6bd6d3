"""What Sightline adds to a warm hover, against asking the same language server directly.

Usage: python bench/lsp.py, with the servers of scripts/needs/lsp.sh on the path.
"""

from __future__ import annotations

import json
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness import report, sightline, timed_ms

WARM_UP, RUNS = 200, 1000
# Each file has the name `area` at line 2, column 9.
CASES = {
    "python": (["pyright-langserver", "--stdio"], "a.py", "def area(side: int) -> int: return side\nvalue = area(2)\n"),
    "typescript": (
        ["typescript-language-server", "--stdio"],
        "a.ts",
        "function area(side: number) { return side; }\nlet v = area(2);\n",
    ),
    "c": (["clangd"], "a.c", "int area(int side); void f(void) {\nint v = area(2); }\n"),
}


class Direct:
    """The least that an LSP client can be."""

    def __init__(self, command: Sequence[str], root: Path, options: Any = None) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, cwd=root, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self.last_id = 0
        capabilities = {"textDocument": {"hover": {"contentFormat": ["markdown"]}}}
        options = options or {"disableAutomaticTypingAcquisition": True, "tsserver": {"useSyntaxServer": "never"}}
        params = {"rootUri": root.as_uri(), "capabilities": capabilities, "initializationOptions": options}
        self.request("initialize", {"processId": None, **params})
        self.send(method="initialized", params={})

    def send(self, **message: Any) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def request(self, method: str, params: Any) -> Any:
        assert self.process.stdout
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        while True:
            length = int(self.process.stdout.readline().split(b":")[1])
            while self.process.stdout.readline().strip():
                pass
            message = json.loads(self.process.stdout.read(length))
            if "method" not in message:
                return message.get("result")
            if "id" in message:
                self.send(id=message["id"], result=None)


def compare(language: str, scratch: Path) -> dict[str, float]:
    command, name, text = CASES[language]
    root = scratch / language
    root.mkdir()
    (root / name).write_text(text)
    uri = (root / name).as_uri()
    direct, client = Direct(command, root), sightline(root, scratch / "data")
    document = {"uri": uri, "languageId": language, "version": 1, "text": text}
    direct.send(method="textDocument/didOpen", params={"textDocument": document})
    place = {"textDocument": {"uri": uri}, "position": {"line": 1, "character": 8}}

    def ask_directly() -> None:
        assert "side" in str(direct.request("textDocument/hover", place))

    def ask_sightline() -> None:
        assert "side" in str(client.call("get_info_on_location", file_path=name, line=2, column=9))

    # In turns, so that other load falls on both alike.
    pairs = [(timed_ms(ask_directly), timed_ms(ask_sightline)) for _ in range(WARM_UP + RUNS)][WARM_UP:]
    direct.process.terminate()
    direct.process.wait()
    client.close()
    alone, through = (statistics.median(times) for times in zip(*pairs, strict=True))
    return {"direct_ms": alone, "sightline_ms": through, "added_ms": through - alone, "ratio": through / alone}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        report({language: compare(language, Path(folder).resolve()) for language in CASES})
