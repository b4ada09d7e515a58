"""Records a run's outages, and decides when a player is given up until the next run."""

from collections import Counter

from comity.providers.outages import Fatal, Filtered, Outage
from comity.runs.jobs import Job
from comity.runs.journal import RunJournal
from comity.store.outages import add_outage, broken_jobs

# A player that breaks off this many jobs in a row is given up.
MAX_OUTAGES = 5


class OutageTally:
    """Adds to `reasons`, which say why jobs were left unfinished."""

    def __init__(self, run_journal: RunJournal, reasons: dict[str, None]) -> None:
        self._run_journal, self._reasons = run_journal, reasons
        self._broken_before = broken_jobs(run_journal.folder)
        self._in_a_row: Counter[str] = Counter()
        # For each player and game, the jobs in a row that a content filter broke off.
        self._filtered: Counter[tuple[str, str]] = Counter()

    def rules_out(self, job: Job) -> bool:
        """Whether one of its players has been given up, altogether or in this game."""
        down, game = self._run_journal.down, _game_of(job)
        return any(name in down or self._filtered[name, game] >= MAX_OUTAGES for name in job.agents)

    def note_finished(self, job: Job) -> None:
        game = _game_of(job)
        for name in job.agents:
            self._in_a_row.pop(name, None)
            self._filtered.pop((name, game), None)

    def note_outage(self, job: Job, outage: Outage) -> None:
        run_journal, name = self._run_journal, outage.player
        add_outage(run_journal.folder, job.id, outage)
        run_journal.progress.unrated += 1
        run_journal.progress.last_error = str(outage)
        # A job that fails every time must not keep a resumed run from reaching the others.
        is_new = job.id not in self._broken_before
        if isinstance(outage, Filtered):
            self._filtered[name, _game_of(job)] += is_new
            self._give_reason(f"{name} in {_game_of(job)}", outage)
            return
        self._in_a_row[name] += is_new
        if isinstance(outage, Fatal):
            run_journal.halt(str(outage))
        elif self._in_a_row[name] >= MAX_OUTAGES:
            run_journal.down.setdefault(
                name, f"{name} was given up after {MAX_OUTAGES} outages in a row"
            )
            self._reasons[run_journal.down[name]] = None
        self._give_reason(name, outage)

    def _give_reason(self, about: str, outage: Outage) -> None:
        if not any(reason.startswith(f"{about}: ") for reason in self._reasons):
            self._reasons[f"{about}: {outage.reason}"] = None


def _game_of(job: Job) -> str:
    return str(job.shape[0] if isinstance(job.shape, tuple) else job.shape)
