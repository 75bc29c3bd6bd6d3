"""A pytest plugin that records which functions each test runs, independently of Sightline's tracer."""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

import pytest

REACHED: dict[str, set[CodeType]] = {}


def relative(code: CodeType) -> str:
    return os.path.relpath(code.co_filename)


def run_protocol(item: Any) -> Iterator[None]:
    test = f"{os.path.relpath(item.path)}::{item.function.__qualname__.replace('.', '::')}"
    codes = REACHED.setdefault(test, set())

    def note(frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            codes.add(frame.f_code)

    threading.setprofile(note)
    sys.setprofile(note)
    yield
    sys.setprofile(None)


pytest_runtest_protocol = pytest.hookimpl(hookwrapper=True)(run_protocol)


def pytest_sessionfinish() -> None:
    places = {
        test: [
            [relative(code), code.co_name, code.co_firstlineno] for code in codes if code.co_filename.endswith(".py")
        ]
        for test, codes in REACHED.items()
    }
    with open(os.environ["REACH_OUTPUT"], "w") as output:
        json.dump(places, output)
