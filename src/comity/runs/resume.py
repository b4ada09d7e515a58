"""Chooses the folder and the seed of a run, so that the same command resumes it.

A finished run of a program or a person is not reused unasked, since they may have changed. A run
of an earlier release is neither continued nor paid for again unasked.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from comity.errors import InputError
from comity.players.config import ClassConfig
from comity.runs.config import Plan
from comity.runs.jobs import OPEN_ENDED, Work
from comity.seeds import identify, is_secret, secret_seed
from comity.store.folder import DATABASE, EmptyFolder, RunFolder, reading
from comity.store.runs import StoredRun, refuse_other_run, stored_runs
from comity.versions import VERSIONS

P = TypeVar("P", bound=Plan)

_RUNS = Path("runs")


class Placed(NamedTuple, Generic[P]):
    """A plan with its seed, and its folder. `note` tells why an earlier folder is not used."""

    plan: P
    folder: Path
    note: str | None = None


def place(plan: P, work_of: Callable[[P], Work], out: Path | None, home: Path) -> Placed[P]:
    """Finds the run's folder and seed without writing. A relative folder is meant from `home`."""
    work = work_of(plan)
    if plan.until_settled:
        work = replace(work, total=OPEN_ENDED)
    folder, note = (out, None) if out else _default_folder(work, home)
    stored = stored_runs(home / folder)
    for run in stored.values():
        if _is_older(run, work):
            raise InputError(_cannot_go_on(folder, run, "pick another --out"))
    if "seed" not in plan.model_fields_set:
        plan = _seeded(plan, work, stored.get(work.name), folder)
    return Placed(plan, folder, note)


@contextmanager
def own_folder(path: Path, work: Work) -> Iterator[RunFolder | None]:
    """Opens the run's folder to read, or gives None if it is new. Another run's is refused."""
    with ExitStack() as stack:
        folder = None
        if os.path.isfile(path / DATABASE):  # noqa: PTH113 (it never raises)
            with suppress(EmptyFolder):
                folder = stack.enter_context(reading(path))
                refuse_other_run(folder, work.name, work.settings, work.players)
        yield folder


def _seeded(plan: P, work: Work, stored: StoredRun | None, folder: Path) -> P:
    """Gives the plan its folder's secret seed, or a new one if a player could guess the default."""
    if stored and is_secret(stored.settings["seed"]):
        return plan.with_seed(stored.settings["seed"])
    programs = [config.name for config in work.players if config.remembers]
    if programs and stored:
        seed = stored.settings["seed"]
        raise InputError(
            f"{folder} is played on seed {seed}, from which {programs[0]} could work out the "
            f"secrets of its games. Pick another --out, or give --seed {seed} if you trust it."
        )
    return plan.with_seed(secret_seed()) if programs else plan


def _default_folder(work: Work, home: Path) -> tuple[Path, str | None]:
    """A folder in runs/ that is named after the settings and the players."""
    identities = sorted((config.name, config.identity) for config in work.players)
    folder, note = _RUNS / identify(work.settings, identities)[:8], None
    if any(config.remembers for config in work.players):
        folder, note = _numbered(folder, work, home)
    is_first = note is None and not os.path.lexists(home / folder)
    if is_first and not has_class(work):
        _refuse_to_repeat_older(work, home)
    return folder, note


def _numbered(stem: Path, work: Work, home: Path) -> tuple[Path, str | None]:
    """The last folder of this name if its run broke off, and otherwise the next.

    A program may play differently today, through its weights or a service that it calls.
    """

    def numbered(number: int) -> Path:
        return stem.with_name(f"{stem.name}-{number}")

    unused = next(n for n in count(1) if not os.path.lexists(home / numbered(n)))
    if unused == 1 or has_class(work):
        return numbered(unused), None
    last = numbered(unused - 1)
    run = stored_runs(home / last).get(work.name)
    if run is None or run.results < min(run.planned or 0, work.total):
        return last, None
    return numbered(unused), (
        f"{last} holds a finished run of these players. A program or person may have changed "
        f"since, so this one starts anew. To reuse or extend that run, give --out {last}."
    )


def has_class(work: Work) -> bool:
    """Whether a player was given as a class, whose run resumes only in a folder that is named."""
    return any(isinstance(config, ClassConfig) for config in work.players)


def _refuse_to_repeat_older(work: Work, home: Path) -> None:
    """Raises if runs/ holds this run from an earlier release, paid for or unfinished."""
    specs = {config.spec for config in work.players}
    if all(config.kind == "bot" for config in work.players):
        return
    for path in sorted((home / _RUNS).glob("*/")):
        run = stored_runs(path).get(work.name)
        if run is None or run.specs != specs or not _is_older(run, work):
            continue
        is_same = _outline(run.settings) == _outline(work.settings)
        if is_same and (run.has_calls or run.results < work.total):
            advice = "name a new folder with --out"
            raise InputError(_cannot_go_on(_RUNS / path.name, run, advice))


def _outline(settings: Mapping[str, Any]) -> list[object]:
    """The settings that every release stores alike."""
    shared = [settings.get(key) for key in ("seed", "sizes", "chat", "rules", "against")]
    return [sorted(settings.get("games", ())), *shared]


def _is_older(run: StoredRun, work: Work) -> bool:
    games, now = run.settings.get("games", {}), work.settings.get("games", {})
    has_other_rules = any(games[name] != now[name] for name in games.keys() & now.keys())
    return has_other_rules or run.settings.get("versions") != VERSIONS


def _cannot_go_on(folder: Path, run: StoredRun, advice: str) -> str:
    return (
        f"{folder} holds a run of Comity {run.comity}, under other versions of the prompts, "
        "plan or games, so it cannot go on here. comity leaderboard and report still read it. "
        f"To finish it, install that release. To play anew and pay again, {advice}."
    )
