"""Runs a suite under a profiler that is independent of Sightline's tracer: reach.py OUTPUT pytest|SCRIPT ARGUMENT...

It writes which functions each test ran.
"""

from __future__ import annotations

import contextlib
import importlib
import inspect
import json
import os
import runpy
import sys
import threading
import unittest
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

REACHED: dict[str, set[CodeType]] = {}


@contextlib.contextmanager
def profiled(function: Any) -> Iterator[None]:
    function = inspect.unwrap(function)
    test = f"{os.path.relpath(function.__code__.co_filename)}::{function.__qualname__.replace('.', '::')}"
    codes = REACHED.setdefault(test, set())

    def note(frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            codes.add(frame.f_code)

    threading.setprofile(note)
    sys.setprofile(note)
    yield
    sys.setprofile(None)


def run_pytest(arguments: list[str]) -> None:
    pytest = importlib.import_module("pytest")

    def protocol(_: object, item: Any) -> Iterator[None]:
        with profiled(item.function):
            yield

    plugin = type("Plugin", (), {"pytest_runtest_protocol": pytest.hookimpl(hookwrapper=True)(protocol)})
    pytest.main(arguments, [plugin()])


def run_script(arguments: list[str]) -> None:
    plain_run = unittest.TestCase.run

    def run(case: unittest.TestCase, result: Any = None) -> Any:
        with profiled(getattr(type(case), case._testMethodName)):
            return plain_run(case, result)

    unittest.TestCase.run = run  # type: ignore[method-assign, assignment]
    sys.argv = arguments
    with contextlib.suppress(SystemExit):
        runpy.run_path(arguments[0], run_name="__main__")


if __name__ == "__main__":
    output, sys.path[0] = sys.argv[1], os.getcwd()
    run_pytest(sys.argv[3:]) if sys.argv[2] == "pytest" else run_script(sys.argv[2:])
    places = {
        test: [
            [os.path.relpath(code.co_filename), code.co_name, code.co_firstlineno]
            for code in codes
            if code.co_filename.startswith(os.getcwd())
        ]
        for test, codes in REACHED.items()
    }
    with open(output, "w") as file:
        json.dump(places, file)
