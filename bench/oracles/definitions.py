"""Prints where a language server says each word of some files is defined, for bench/uses.py.

definitions.py FOLDER EXTENSION INITIALIZATION_OPTIONS SERVER...
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from urllib.parse import unquote

sys.path.append(str(Path(__file__).parent.parent))
from lsp import Direct


def main(folder: Path, extension: str, options: str, *command: str) -> None:
    server, uses = Direct(command, folder, json.loads(options)), []
    for path in sorted(folder.glob(f"src/**/*.{extension}")):
        text, document = path.read_text(), {"uri": path.as_uri()}
        opened = {**document, "languageId": extension, "version": 1, "text": text}
        server.send(method="textDocument/didOpen", params={"textDocument": opened})
        for number, line in enumerate(text.split("\n<style")[0].split("\n")):
            for word in re.finditer(r"[A-Za-z_]\w*", re.sub(r'\sclass="[^"{]*"', lambda it: " " * len(it[0]), line)):
                at = {"textDocument": document, "position": {"line": number, "character": word.start()}}
                places = []
                for found in server.request("textDocument/definition", at) or []:
                    file = Path(unquote(found.get("targetUri", found.get("uri"))).removeprefix("file://"))
                    places.append((file, found.get("targetSelectionRange", found.get("range"))["start"]["line"] + 1))
                # A word that leads to itself is a declaration, or has no type.
                if places and (path, number + 1) not in places:
                    own = [
                        (file, at) for file, at in places if folder in file.parents and "node_modules" not in file.parts
                    ]
                    targets = [(file.relative_to(folder).as_posix(), at) for file, at in own]
                    where = {"file": path.relative_to(folder).as_posix(), "line": number + 1}
                    uses.append({**where, "name": word[0], "targets": targets})
    server.process.kill()
    print(json.dumps(uses))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *sys.argv[2:])
