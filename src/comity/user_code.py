"""Loads the classes and modules that users bring, and tells when their code has changed."""

import ast
import dis
import hashlib
import inspect
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from weakref import WeakKeyDictionary

from comity.errors import InputError
from comity.seeds import identify

# For each module that has been loaded: its spec, and its file's hash at the time.
_imported: dict[str, tuple[object, str]] = {}
# One entry for each run that this process is playing, and each agent that it imports or asks.
agents_at_work: list[None] = []


@contextmanager
def agent_at_work() -> Iterator[None]:
    """Refuses model calls that belong to no seat meanwhile, since no limit would hold them."""
    agents_at_work.append(None)
    try:
        yield
    finally:
        agents_at_work.pop()


def has_loaded_any() -> bool:
    """Whether this process has imported an agent or a game that a user named as py:module:Name."""
    return bool(_imported)


def search_working_folder() -> None:
    """Puts the working folder, where users keep their agents, on the import path."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def load_object(detail: str, placeholder: str) -> object:
    """What `module:Name` names, or None if the module has no such name."""
    module_name, _, name = detail.rpartition(":")
    if not module_name or not name:
        raise InputError(
            f"py:{detail} names no {placeholder.lower()}. Write py:module:{placeholder}."
        )
    search_working_folder()
    try:
        module = import_module(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Cannot import {module_name}: {described(error, __file__)}. Name a module, with dots "
            "and no .py, that is installed or lies under the working folder."
        ) from error
    refuse_stale(module_name)
    return getattr(module, name, None)


def refuse_stale(module: str) -> None:
    """Raises if its source changed since its import: results are filed under the source's hash."""
    for name, on_disk in _local_sources(module).items():
        if (loaded := sys.modules.get(name)) is None:
            continue
        spec, imported = _imported.get(name, (None, None))
        if spec is None or spec is not loaded.__spec__:  # a reload makes a new spec
            _imported[name] = loaded.__spec__, on_disk
        elif imported != on_disk:
            raise InputError(
                f"{name} was edited after this process imported it. Reload it with "
                "importlib.reload, or restart."
            )


def described(error: BaseException, caller: str) -> str:
    """An error of users' code and its line, unless it was raised in the `caller`'s own file."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    ours = frame.filename == caller or frame.filename.startswith("<")
    place = "" if ours else f" ({Path(frame.filename).name}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}{place}"


def source_hash(module: str) -> str | None:
    """Hashes a module's file and all the local modules that it imports. None if it has no file."""
    sources = _local_sources(module)
    return identify(sources)[:12] if sources else None


def is_local(module: str) -> bool:
    """Whether a module is a user's own: not part of Python, Comity or an installed package."""
    top = module.partition(".")[0]
    if top in ("comity", "__main__", *sys.stdlib_module_names) or not (spec := _spec_of(top)):
        return False
    places = [spec.origin] if spec.origin else spec.submodule_search_locations or ()
    installed = {Path(sysconfig.get_path("purelib")).name, "site-packages", "dist-packages"}
    return not any(installed.intersection(Path(place).parts) for place in places)


def _local_sources(module: str) -> dict[str, str]:
    """The hash of each file that the module may run, found without running any.

    Imports are read from the source, so those inside functions count before they have happened.
    """
    search_working_folder()
    own_package = module.partition(".")[0]
    hashes: dict[str, str] = {}
    seen, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if not name or name in seen:
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])
        is_own = name == module or name.partition(".")[0] == own_package != "comity"
        if (is_own or is_local(name)) and (spec := _spec_of(name)) and spec.origin:
            # Importing a module that cannot be read or parsed says what is wrong with it.
            with suppress(OSError, SyntaxError, ValueError, ImportError):
                source = Path(spec.origin).read_bytes().replace(b"\r\n", b"\n")
                hashes[name] = hashlib.blake2b(source, digest_size=8).hexdigest()
                waiting += _imports_in(ast.parse(source), spec.parent)
    return hashes


def _spec_of(name: str) -> ModuleSpec | None:
    """Finds a module as `find_spec` does, but without importing the packages that hold it."""
    package, _, own_name = name.rpartition(".")
    with suppress(ImportError, ValueError):
        if not package:
            return find_spec(name)
        if (parent := _spec_of(package)) and parent.submodule_search_locations:
            # By its bare name, since a namespace package's path asks for its imported parent.
            places = list(parent.submodule_search_locations)
            if found := PathFinder.find_spec(own_name, places):
                inner = found.submodule_search_locations
                found.name, found.submodule_search_locations = name, inner and list(inner)
                return found
    return None


def _imports_in(tree: ast.AST, package: str | None) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (each.name for each in names)
            case ast.ImportFrom(module, names, level):
                base = resolve_name("." * level + (module or ""), package)
                yield from (f"{base}.{each.name}" for each in names)
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name)), *_],
            ):
                yield resolve_name(name, package)


# For each class that has played: its fingerprint when the run ended, and when it began.
_played: WeakKeyDictionary[type, tuple[str, str]] = WeakKeyDictionary()


def fingerprint(value: object) -> str:
    """Hashes its code, the plain values that it refers to, and the local modules that it uses."""
    module = (value if isinstance(value, type) else type(value)).__module__
    others: set[str] = set()
    parts = _spelt_out(value, module, set(), others)
    sources = [source_hash(name) for name in sorted(others - {module}) if is_local(name)]
    return identify(parts, sources)[:12]


def agent_fingerprint(cls: type) -> str:
    """A class's fingerprint, ignoring what it changed by playing, such as a counter or a log."""
    now = fingerprint(cls)
    ended, began = _played.get(cls, (None, now))
    return began if now == ended else now


def note_play(cls: type, began: str) -> None:
    """Records that a class, whose fingerprint was `began`, has just played a run."""
    _played[cls] = fingerprint(cls), began


def _spelt_out(value: object, module: str, seen: set[int], others: set[str]) -> object:
    """The value as plain data. Adds the names of the modules that it draws on to `others`."""

    def each(values: Iterable[object]) -> list[object]:
        return [_spelt_out(part, module, seen, others) for part in tuple(values)]

    if isinstance(value, str | bytes | int | float | range | None):
        return repr(value)
    if isinstance(value, ModuleType):
        others.add(value.__name__)
        return value.__name__
    if isinstance(value, CodeType):
        others.update(op.argval for op in dis.get_instructions(value) if op.opname == "IMPORT_NAME")
        return [value.co_code.hex(), value.co_names, each(value.co_consts)]
    if isinstance(value, tuple):
        return each(value)
    if isinstance(value, set | frozenset):
        return sorted(map(str, each(value)))
    if isinstance(value, staticmethod | classmethod | property):
        return each([value.fget if isinstance(value, property) else value.__func__])
    if isinstance(value, MethodType):
        return [value.__name__, *each([value.__self__])]
    owner = value if isinstance(value, type | FunctionType) else type(value)
    if id(value) in seen or not (owner.__module__ == module or isinstance(value, list | dict)):
        # Of another module's object, such as a built-in bot, only the class and the name count.
        others.add(str(owner.__module__))
        name = inspect.getattr_static(value, "name", None)
        return [owner.__qualname__, name if isinstance(name, str) else None]
    seen.add(id(value))
    if isinstance(value, list | dict):
        return each(value.items() if isinstance(value, dict) else value)
    if isinstance(value, type):
        own = [(k, v) for k, v in vars(value).items() if callable(v) or not k.startswith("__")]
        return each([value.__bases__, *own])
    if not isinstance(value, FunctionType):
        return each([owner, *getattr(value, "__dict__", {}).items()])
    known = value.__globals__
    used = [known[name] for name in _names_in(value.__code__) if name in known]
    closed = inspect.getclosurevars(value).nonlocals.values()
    defaults = (value.__defaults__, *(value.__kwdefaults__ or {}).items())
    return each([value.__code__, defaults, *closed, *used])


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
