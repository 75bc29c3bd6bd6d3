"""Records the calls between a project's functions. Needs Python 3.9 or later, and only its standard library.

`install` runs in every Python process of a trace, from `sitecustomize`. `run` starts the target of `run_trace`.

Each process writes two files, which `recording.rs` reads. Neither is buffered, so a killed process loses nothing:

- `<name>.notes`: a JSON line for each distinct call, for each function that a test runs, and for a few other events;
- `<name>.calls`, mapped into memory: the number of calls, a count for each distinct call, then the calls in order.
  The first HEAD calls are kept, and the last TAIL, so its size is fixed.
"""

from __future__ import annotations

import atexit
import importlib.machinery
import importlib.util
import json
import mmap
import opcode
import os
import sys
import threading
import time
import weakref
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any, Optional

MAX_DISTINCT, HEAD, TAIL = 1 << 18, 1 << 20, 1 << 18
FUNCTION, GENERATOR, COROUTINE, ASYNC_GENERATOR = 0x1, 0x20, 0x80, 0x200
HERE = os.path.dirname(os.path.abspath(__file__))

# A file, a qualified name and a line.
Site = tuple[str, str, int]
# Where a call came from, if from the project, and by which mechanism.
Origin = tuple[Optional[Site], str]

# Library functions that hand work on, by file and name: the role, and the argument that holds the work.
# They are watched, not patched, so the target runs the library's own code.
HANDOVERS = {
    "threading.py": {"start": ("starts thread", "self"), "_bootstrap_inner": ("runs", "self")},
    "futures/thread.py": {"__init__": ("starts pool", "self"), "run": ("runs", "self")},
    "futures/process.py": {
        "submit": ("queues", "fn"),
        "map": ("queues", "fn"),
        "_process_worker": ("works", ""),
    },
    "multiprocessing/process.py": {"start": ("starts process", "self"), "_bootstrap": ("runs", "self")},
    "multiprocessing/pool.py": {
        **dict.fromkeys(["apply_async", "_map_async", "imap", "imap_unordered"], ("queues", "func")),
        "worker": ("works", ""),
    },
    "asyncio/base_events.py": {"create_task": ("schedules", "coro")},
    "asyncio/taskgroups.py": {"create_task": ("schedules", "coro")},
    "asyncio/tasks.py": {
        **dict.fromkeys(["create_task", "run_coroutine_threadsafe"], ("schedules", "coro")),
        **dict.fromkeys(["ensure_future", "_ensure_future"], ("schedules", "coro_or_future")),
    },
    "_pytest/python.py": {"runtest": ("tests", "self")},
    "_pytest/unittest.py": {"runtest": ("tests", "self")},
    "_pytest/runner.py": dict.fromkeys(["runtestprotocol", "pytest_runtest_call"], ("opens test", "item")),
    "_pytest/fixtures.py": {"call_fixture_func": ("opens fixture", "request")},
    "unittest/case.py": {"run": ("opens case", "self")},
    "unittest/suite.py": {"_handleClassSetUp": ("opens class", "test")},
    "asyncio/events.py": {"__init__": ("defers", "self"), "_run": ("runs deferred", "self")},
}
# The asyncio function that the project called, and the mechanism that it stands for. The rest are `create_task`.
SCHEDULERS = {"gather": "gather", "ensure_future": "ensure_future", "run": "call", "run_until_complete": "call"}


class Code:
    """What is known of a code object. Holding the object keeps its id from being used again."""

    __slots__ = ("code", "site", "role", "argument", "is_call", "start", "callers", "ran_for")

    def __init__(self, code: CodeType, site: Site | None, role: str = "", argument: str = "") -> None:
        self.code, self.site, self.role, self.argument = code, site, role, argument
        # Module and class bodies, comprehensions and annotation scopes run, but nobody calls them.
        is_implicit = code.co_name == "__annotate__" or (code.co_name[0] == "<" and code.co_name != "<lambda>")
        self.is_call = site is not None and bool(code.co_flags & FUNCTION) and not is_implicit
        # For code that can be resumed: `f_lasti` when it first starts.
        self.start: int | None = None
        if code.co_flags & (GENERATOR | COROUTINE | ASYNC_GENERATOR):
            resume = opcode.opmap.get("RESUME")
            self.start = -1 if resume is None else 2 * code.co_code[::2].find(resume)
        # The number of each direct call, by the caller's code and instruction.
        self.callers: dict[tuple[int, int], int] = {}
        # The test for which it was last noted.
        self.ran_for: Site | None = None


class Log:
    """One process's two files."""

    def __init__(self, folder: str) -> None:
        self.path = os.path.join(folder, f"{time.time_ns()}-{os.getpid()}")
        self.numbers: dict[tuple[Origin, Site], int] = {}
        self.lock = threading.RLock()
        words = 8 * (1 + MAX_DISTINCT)
        with open(self.path + ".calls", "w+b") as file:
            file.truncate(words + 4 * (HEAD + TAIL))
            memory = memoryview(mmap.mmap(file.fileno(), 0))
        # Word 0 counts all calls; distinct calls are numbered from 1.
        self.counts = memory[:words].cast("Q")
        self.order = memory[words:].cast("I")
        self.is_full = False

    def note(self, **fields: object) -> None:
        # Opened each time, since daemons close the descriptors that they inherit.
        with open(self.path + ".notes", "ab", buffering=0) as file:
            file.write(json.dumps(fields).encode() + b"\n")

    def number(self, origin: Origin, callee: Site, is_async: bool) -> int:
        """Zero once the table is full."""
        with self.lock:
            number = self.numbers.get((origin, callee), 0)
            if not number and len(self.numbers) < MAX_DISTINCT:
                number = len(self.numbers) + 1
                call = {"number": number, "from": origin[0], "to": callee, "mechanism": origin[1]}
                self.note(call={**call, "is_async": is_async})
                self.numbers[origin, callee] = number
            elif not number and not self.is_full:
                self.is_full = True
                self.note(warning=f"only the first {MAX_DISTINCT} distinct calls were recorded")
            return number


class Tracer:
    def __init__(self, root: str, folder: str) -> None:
        self.root, self.folder = os.path.join(os.path.realpath(root), ""), folder
        self.log = Log(folder)
        self.codes: dict[int, Code] = {}
        self.paths: dict[str, str | None] = {}
        self.plain_libraries: set[str] = set()
        self.qualnames: dict[str, dict[tuple[str, int], str]] = {}
        # Origins of coroutines by the id of their frame, and of event-loop callbacks by the id of their handle.
        self.scheduled: dict[int, tuple[weakref.ref[Any], Origin]] = {}
        self.deferred: dict[int, Origin] = {}
        self.queued: set[tuple[Site | None, Site]] = set()
        # The test that is running, or the fixture or class that is being set up for several.
        self.test: Site | None = None

    def start(self) -> None:
        os.register_at_fork(after_in_child=self.start_own_log)
        self.monitoring = getattr(sys, "monitoring", None)
        # 3 and 4 are the ids that no kind of tool has a claim on.
        free = [tool for tool in (4, 3) if self.monitoring and self.monitoring.get_tool(tool) is None]
        if self.monitoring and free:
            self.disable = self.monitoring.DISABLE
            self.monitoring.use_tool_id(free[0], "sightline")
            self.monitoring.register_callback(free[0], self.monitoring.events.PY_START, self.on_start)
            self.monitoring.set_events(free[0], self.monitoring.events.PY_START)
        else:
            # Unlike a profile function, this is not told of returns or of calls into C.
            atexit.register(self.check_still_tracing)
            threading.settrace(self.on_call)
            sys.settrace(self.on_call)

    def start_own_log(self) -> None:
        try:
            self.log = Log(self.folder)
        except OSError:
            return  # The trace is over, and its folder gone.
        for known in self.codes.values():
            known.callers.clear()
        self.log.note(test=self.test)

    def check_still_tracing(self) -> None:
        if sys.gettrace() != self.on_call:
            self.log.note(warning="a debugger, a coverage tool or a stack overflow ended the recording early")

    def on_start(self, code: CodeType, offset: int) -> object:
        if code.co_filename in self.plain_libraries:
            return self.disable
        self.on_call(sys._getframe(1), "start", None)
        return None if id(code) in self.codes else self.disable

    def on_call(self, frame: FrameType, event: str, argument: object) -> None:
        code = frame.f_code
        if code.co_filename in self.plain_libraries:
            return
        try:
            known = self.codes.get(id(code)) or self.learn(code)
            if known is None:
                return
            if not known.is_call:
                if known.argument:
                    self.hand_over(known, frame)
                return
            if known.ran_for is not self.test:
                known.ran_for = self.test
                self.log.note(ran=known.site)
            if known.start is not None and event == "call" and frame.f_lasti != known.start:
                return
            caller = frame.f_back
            number = known.callers.get((id(caller.f_code), caller.f_lasti)) if caller else None
            if number is None:
                number = self.identify(known, frame)
            if number:
                counts = self.log.counts
                position = counts[0]
                self.log.order[position if position < HEAD else HEAD + position % TAIL] = number
                counts[0] = position + 1
                counts[number] += 1
        except Exception:
            # A full disk, a full stack or a closing interpreter costs this call, but must not break the target.
            return

    def identify(self, callee: Code, frame: FrameType) -> int:
        assert callee.site
        origin = self.origin_of(frame)
        number = self.log.number(origin, callee.site, bool(frame.f_code.co_flags & (COROUTINE | ASYNC_GENERATOR)))
        caller = frame.f_back
        known = self.codes.get(id(caller.f_code)) if caller else None
        if caller and known and known.site and id(frame) not in self.scheduled:
            callee.callers[id(caller.f_code), caller.f_lasti] = number
        return number

    def origin_of(self, start: FrameType, inherit: bool = True) -> Origin:
        """The project code that led to a frame: the nearest on its stack, or else whatever handed the work over."""
        below, frame, mechanism = start, start.f_back, "call"
        while True:
            task = self.scheduled.get(id(below)) if inherit else None
            if task and getattr(task[0](), "cr_frame", None) is below:
                return task[1]
            if frame is None:
                return None, "callback"
            known = self.codes.get(id(frame.f_code)) or self.learn(frame.f_code)
            if known and known.site:
                return (known.site[0], known.site[1], frame.f_lineno or known.site[2]), mechanism
            if known and known.role in ("runs", "runs deferred", "works"):
                origin = self.handed_to(known, frame) if inherit else (None, "callback")
                if origin:
                    return origin
            below, frame, mechanism = frame, frame.f_back, "callback"

    def handed_to(self, runner: Code, frame: FrameType) -> Origin | None:
        if runner.role == "works":
            # The work came through a queue. The reader pairs it with the `queued` note of its function.
            return None, "pool"
        work = frame.f_locals.get("self")
        return self.deferred.get(id(work)) if runner.role == "runs deferred" else getattr(work, "_traced_origin", None)

    def hand_over(self, known: Code, frame: FrameType) -> None:
        if known.role.startswith("runs"):
            return
        work = frame.f_locals.get(known.argument)
        if known.role.startswith("opens"):
            return self.open_test(known.role, work)
        site = self.origin_of(frame, inherit=known.role != "defers")[0]
        if known.role == "defers":
            self.deferred.pop(id(work), None)
            if site:
                self.deferred[id(work)] = site, "callback"
        elif known.role == "schedules":
            self.schedule(work, site, frame)
        elif known.role == "queues":
            self.queue(work, site)
        elif known.role == "tests":
            self.link_fixtures(work)
        elif work is not None:
            # On the object, so that it also reaches a spawned process.
            work._traced_origin = site, known.role[len("starts ") :]

    def open_test(self, role: str, work: Any) -> None:
        if role == "opens case":
            test = self.site_of(getattr(work, work._testMethodName, None))
        elif role == "opens class":
            test = self.site_of_class(type(work))
        elif role == "opens fixture" and work.scope != "function":
            is_for_class = work.scope == "class"
            test = self.site_of(work._fixturedef.func) or (self.site_of_class(work.cls) if is_for_class else None)
        else:
            test = self.site_of(getattr(work.node if role == "opens fixture" else work, "obj", None))
        if test != self.test:
            self.test = test
            self.log.note(test=test)

    def site_of_class(self, cls: Any) -> Site | None:
        file = getattr(sys.modules.get(getattr(cls, "__module__", "")), "__file__", None)
        path = self.project_path(file) if file else None
        return (path, cls.__qualname__, 0) if path else None

    def schedule(self, coroutine: Any, site: Site | None, frame: FrameType) -> None:
        if getattr(coroutine, "cr_frame", None) is None:
            return
        key = id(coroutine.cr_frame)
        if key in self.scheduled and self.scheduled[key][0]() is coroutine:
            return
        while frame.f_back and os.path.dirname(frame.f_back.f_code.co_filename).endswith("asyncio"):
            frame = frame.f_back

        def forget(reference: weakref.ref[Any]) -> None:
            if self.scheduled.get(key, (None,))[0] is reference:
                del self.scheduled[key]

        origin = site, SCHEDULERS.get(frame.f_code.co_name, "create_task")
        self.scheduled[key] = weakref.ref(coroutine, forget), origin

    def queue(self, function: Any, site: Site | None) -> None:
        callee = self.site_of(function)
        if callee and (site, callee) not in self.queued:
            self.queued.add((site, callee))
            self.log.note(queued={"from": site, "to": callee})

    def link_fixtures(self, item: Any) -> None:
        """A test depends on its fixtures, though pytest calls them, and calls a shared one only once."""
        test = self.site_of(item.obj)
        for fixture in filter(None, (self.site_of(used.func) for used in item._request._fixture_defs.values())):
            number = test and self.log.number((test, "fixture"), fixture, False)
            if number:
                self.log.counts[number] += 1

    def site_of(self, function: Any) -> Site | None:
        """Where a function is defined, seen through a partial and through decorators."""
        function = getattr(function, "func", function)
        for _ in range(10):
            function = getattr(function, "__wrapped__", function)
        code = getattr(function, "__code__", None)
        known = (self.codes.get(id(code)) or self.learn(code)) if code else None
        return known.site if known else None

    def learn(self, code: CodeType) -> Code | None:
        """Nothing for library code that hands no work over."""
        name = code.co_filename
        if name in self.plain_libraries:
            return None
        path = self.project_path(name)
        if path:
            known = Code(code, (path, self.qualname(code, path), code.co_firstlineno))
            return self.codes.setdefault(id(code), known)
        handovers = next((table for file, table in HANDOVERS.items() if name.endswith("/" + file)), None)
        if handovers is None and len(self.plain_libraries) < MAX_DISTINCT:
            self.plain_libraries.add(name)
        if handovers is None:
            return None
        return self.codes.setdefault(id(code), Code(code, None, *handovers.get(code.co_name, ())))

    def project_path(self, name: str) -> str | None:
        if name.startswith("<"):
            return None
        if name not in self.paths:
            # A file that is a link out of the project is still the project's, so only its folder is resolved.
            path = os.path.join(os.path.realpath(os.path.dirname(name)), os.path.basename(name))
            homes = [
                os.path.join(os.path.realpath(home), "") for home in (sys.prefix, os.path.dirname(os.__file__), HERE)
            ]
            is_installed = any(path.startswith(home) and not self.root.startswith(home) for home in homes)
            is_installed |= not {"site-packages", "dist-packages"}.isdisjoint(path[len(self.root) :].split(os.sep))
            is_python = os.path.splitext(path)[1] in (".py", ".pyw", "")
            self.paths[name] = path if path.startswith(self.root) and is_python and not is_installed else None
        return self.paths[name]

    def qualname(self, code: CodeType, path: str) -> str:
        """A comprehension goes by the name of the code that it is written in."""
        name: str | None = getattr(code, "co_qualname", None)
        if name is None:
            if path not in self.qualnames:
                self.qualnames[path] = {}
                with open(path, "rb") as file:
                    self.qualnames[path] = dict(qualnames_in(compile(file.read(), path, "exec", dont_inherit=True), ""))
            name = self.qualnames[path].get((code.co_name, code.co_firstlineno), code.co_name)
        parts = [part for part in name.split(".") if not part.endswith(("comp>", "<genexpr>"))]
        while parts[-1:] == ["<locals>"]:
            parts.pop()
        return ".".join(parts) or "<module>"


def qualnames_in(outer: CodeType, prefix: str) -> Iterator[tuple[tuple[str, int], str]]:
    """What `co_qualname` gives from Python 3.11 on."""
    for code in outer.co_consts:
        if isinstance(code, CodeType):
            yield (code.co_name, code.co_firstlineno), prefix + code.co_name
            yield from qualnames_in(code, prefix + code.co_name + (".<locals>." if code.co_flags & FUNCTION else "."))


tracer: Tracer


def install() -> None:
    global tracer
    # The interpreter's own `sitecustomize`, which ours hides, still runs.
    hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != HERE])
    if hidden and hidden.loader:
        hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
    with open(os.path.join(HERE, "root"), "rb") as file:
        tracer = Tracer(os.fsdecode(file.read()), os.path.join(HERE, "logs"))
    tracer.start()


class BadTarget(Exception):
    """The request is wrong, and not the target."""


def run() -> None:
    """Runs `RUNNER TARGET ENTRY ARGUMENT...` from the command line."""
    import faulthandler
    import signal

    runner, target, entry = sys.argv[1:4]
    sys.argv = [target, *sys.argv[4:]]
    sys.path[:] = [path for path in sys.path if path]
    sys.path.insert(0, os.path.dirname(target) if runner == "script" else os.getcwd())
    # A time-out then shows where the target was.
    faulthandler.register(signal.SIGTERM, chain=True)
    process = os.getpid()
    try:
        if runner == "pytest":
            run_pytest()
        elif entry:
            call_entry(load_file(target) if runner == "script" else importlib.import_module(found(target)), entry)
        elif runner == "module":
            importlib.import_module("runpy").run_module(found(target), run_name="__main__", alter_sys=True)
        else:
            main = vars(sys.modules["__main__"])
            main["__file__"] = target
            with open(target, "rb") as file:
                code = compile(file.read(), target, "exec", dont_inherit=True)
            exec(code, main)
    except BadTarget as error:
        tracer.log.note(bad_target=str(error))
        sys.exit(2)
    except SystemExit:
        raise
    except BaseException as error:
        if os.getpid() != process:
            raise
        note_crash(error)
        sys.exit(1)


def found(module: str) -> str:
    """Looks only for the top package: finding a submodule would run code, whose failure is the target's."""
    if importlib.util.find_spec(module.partition(".")[0]) is None:
        raise BadTarget(f"there is no file or module `{module}` for {sys.executable}")
    return module


def load_file(path: str) -> Any:
    """Imports a file under the name that the rest of its project knows it by."""
    folder, name = os.path.split(os.path.splitext(path)[0])
    parts = [] if name == "__init__" else [name]
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        parts.insert(0, package)
    if parts != [name] and all(part.isidentifier() for part in parts):
        sys.path.insert(1, folder)
        return importlib.import_module(".".join(parts))
    name = "traced_target" if name in sys.modules else name
    loader = importlib.machinery.SourceFileLoader(name, path)
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def call_entry(module: Any, entry: str) -> None:
    function = module
    for name in entry.split("."):
        function = getattr(function, name, None)
    if not callable(function):
        own = [name for name, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
        raise BadTarget(f"the target has no function `{entry}`; it defines: {', '.join(own[:30]) or 'nothing'}")
    tracer.log.note(entry=tracer.log.counts[0])
    tracer.log.counts[0] = 0
    result = function()
    if hasattr(result, "cr_frame"):
        importlib.import_module("asyncio").run(result)


def run_pytest() -> None:
    class Failures:
        def pytest_exception_interact(self, call: Any) -> None:
            note_crash(call.excinfo.value)

    sys.exit(importlib.import_module(found("pytest")).main(["-p", "no:cacheprovider", *sys.argv], [Failures()]))


def note_crash(error: BaseException) -> None:
    import traceback

    whole = traceback.TracebackException.from_exception(error)
    part: traceback.TracebackException | None = whole
    while part is not None:
        part.stack[:] = [frame for frame in part.stack if tracer.project_path(frame.filename)]
        part = part.__cause__ or part.__context__
    kind = type(error).__name__
    # The traceback module survives an exception whose `__str__` fails.
    tracer.log.note(crash={"error": f"{kind}: {whole}", "error_type": kind, "traceback": "".join(whole.format())})
