"""Loads the code that users name as `py:module:Name`, and tells when it has changed."""

import hashlib
import sys
import traceback
from contextlib import redirect_stdout
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from comity.errors import InputError

# For each module that has been loaded: its spec, and its file's hash at the time.
_imported: dict[str, tuple[object, str | None]] = {}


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
    refuse_stale(module)
    return getattr(module, name, None)


def refuse_stale(module: ModuleType) -> None:
    """Raises if the file changed since its import: results are filed under the file's hash."""
    on_disk = source_hash(module.__name__)
    spec, imported = _imported.get(module.__name__, (None, None))
    if spec is None or spec is not module.__spec__:  # a reload makes a new spec
        _imported[module.__name__] = module.__spec__, on_disk
    elif imported != on_disk:
        raise InputError(
            f"{module.__name__} was edited after this process imported it. Reload it with "
            "importlib.reload, or restart."
        )


def described(error: BaseException, caller: str) -> str:
    """An error of users' code and its line, unless it was raised in the `caller`'s own file."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    ours = frame.filename == caller or frame.filename.startswith("<")
    place = "" if ours else f" ({Path(frame.filename).name}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}{place}"


def source_hash(module: str) -> str | None:
    """Changes when the module's own file is edited. None if there is no such file."""
    search_working_folder()
    try:
        with redirect_stdout(sys.stderr):  # this imports the module's package, which may print
            spec = find_spec(module)
        source = Path(spec.origin).read_bytes() if spec and spec.origin else None
    except (Exception, SystemExit):  # importing its package may fail; loading it says why
        return None
    if source is None:
        return None
    return hashlib.blake2b(source.replace(b"\r\n", b"\n"), digest_size=6).hexdigest()
